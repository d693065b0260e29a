//! Follows what each variable holds: a key, a reply or a connection.

use std::ops::Range;

use super::{Argument, Observer, REACH};
use crate::targets::rust::source::lexer::Kind;
use crate::targets::rust::source::strings;

const CONNECTION_TYPES: &[&str] = &[
    "Connection",
    "MultiplexedConnection",
    "ConnectionManager",
    "ClusterConnection",
    "ConnectionLike",
    "Commands",
    "AsyncCommands",
    "TypedCommands",
    "AsyncTypedCommands",
    "PubSub",
    "Pipeline",
    "pipe",
    "as_pubsub",
];

/// What is known of a variable.
#[derive(Clone)]
pub(super) enum Value {
    Key(Argument),
    Reply(Argument),
    Connection,
    /// A collection, whatever it is called.
    NoConnection,
}

const UNKNOWN: Value = Value::Key(Argument::Unknown);

impl Observer<'_> {
    pub(super) fn variable(&self, name: &str, at: usize) -> Option<&Value> {
        self.variables
            .get(name)?
            .iter()
            .rev()
            .take(REACH)
            .find(|(scope, _)| scope.contains(&at))
            .map(|(_, value)| value)
    }

    fn bind(&mut self, pattern: impl Iterator<Item = usize>, scope: Range<usize>, value: &Value) {
        for name in pattern
            .map(|index| self.tokens.word(index))
            .filter(|name| name.starts_with(char::is_lowercase))
        {
            // A variable of which nothing is known matters only if it hides another.
            if !matches!(value, Value::Key(Argument::Unknown)) || self.variables.contains_key(name)
            {
                self.variables.entry(name).or_default().push((scope.clone(), value.clone()));
            }
        }
    }

    fn group_end(&self) -> usize {
        self.groups.last().map_or(self.tokens.list.len(), |&open| self.tokens.after(open))
    }

    /// The tokens of `T`, if `name: T` starts at `name`.
    pub(super) fn declared_type(&self, name: usize) -> Option<Range<usize>> {
        let tokens = self.tokens;
        if tokens.kind(name) != Kind::Word
            || !tokens.is(name + 1, b':')
            || tokens.is(name + 2, b':')
        {
            return None;
        }
        let is_end = |&index: &usize| {
            matches!(
                tokens.kind(index),
                Kind::Mark(b',' | b'=' | b';' | b'|') | Kind::Open(b'{', _)
            )
        };
        let last = tokens.level(name + 2).take(40).take_while(|index| !is_end(index)).last()?;
        Some(name + 2..tokens.after(last))
    }

    pub(super) fn value_of_type(&self, ty: Range<usize>) -> Value {
        let words = || ty.clone().map(|index| self.tokens.word(index));
        if words().any(is_collection) {
            Value::NoConnection
        } else if let Some(id) = words().find_map(|word| self.vocabulary.entry_named(word)) {
            Value::Key(Argument::Generated(id))
        } else if self.uses_redis && words().any(|word| CONNECTION_TYPES.contains(&word)) {
            Value::Connection
        } else {
            UNKNOWN
        }
    }

    /// What the expression in `range` is, as far as its own level shows.
    pub(super) fn value_of(&self, range: Range<usize>) -> Value {
        let tokens = self.tokens;
        let level = || tokens.level(range.start).take_while(|&index| index < range.end).take(REACH);
        let Some(first) = level().find(|&index| {
            !tokens.is(index, b'&') && !matches!(tokens.word(index), "mut" | "match")
        }) else {
            return UNKNOWN;
        };
        let root = self.variable(tokens.word(first), first);
        if let Some(reply @ Value::Reply(_)) = root {
            return reply.clone();
        }
        let is_reply = |index: usize| match tokens.word(index) {
            "get_payload" | "get_payload_bytes" if self.uses_redis => Some(Argument::Unknown),
            "" => None,
            _ => self.redis_call(index).map(|call| call.argument),
        };
        if let Some(key) = level()
            .filter(|&index| tokens.is(index + 1, b'(') || tokens.is(index + 1, b':'))
            .find_map(is_reply)
        {
            return Value::Reply(key);
        }
        // A key stays one through `?`, `unwrap` and the like, but not through an operation.
        let stays_key = || {
            let mut methods =
                level().filter(|&index| tokens.is(index, b'.')).map(|dot| tokens.word(dot + 1));
            methods.all(|method| {
                matches!(
                    method,
                    "unwrap"
                        | "expect"
                        | "map_err"
                        | "clone"
                        | "as_str"
                        | "as_ref"
                        | "to_string"
                        | "to_owned"
                )
            })
        };
        let constructed = level()
            .filter(|&index| matches!(tokens.word(index + 3), "new" | "parse"))
            .find_map(|index| self.vocabulary.entry_named(tokens.word(index)));
        match (constructed, root) {
            (Some(id), _) | (_, Some(&Value::Key(Argument::Generated(id)))) if stays_key() => {
                return Value::Key(Argument::Generated(id));
            }
            (_, Some(Value::Connection)) if range.len() <= 6 => return Value::Connection,
            _ => {}
        }
        let opens_connection = |word: &str| {
            word == "pipe"
                || word == "as_pubsub"
                || word.starts_with("get_")
                    && (word.contains("connection") || word.ends_with("pubsub"))
        };
        let leaves_pool = |index: usize| {
            tokens.word(index).ends_with("pool")
                && tokens.word(index + 2) == "get"
                && tokens.kind(index + 4) == Kind::Close
        };
        if self.uses_redis
            && level().any(|index| opens_connection(tokens.word(index)) || leaves_pool(index))
        {
            return Value::Connection;
        }
        if level().take(12).any(|index| is_collection(tokens.word(index))) {
            return Value::NoConnection;
        }
        let built = self.build(range.start);
        if built.end == range.end && strings::has_substance(&built.text) {
            Value::Key(Argument::Text(built.text))
        } else {
            UNKNOWN
        }
    }

    pub(super) fn bind_let(&mut self, at: usize) {
        let tokens = self.tokens;
        let is_condition =
            at > 0 && (matches!(tokens.word(at - 1), "if" | "while") || tokens.is(at - 1, b'&'));
        let ends = |&index: &usize| {
            tokens.is(index, b';')
                || is_condition && tokens.is(index, b'{')
                || tokens.word(index) == "else"
        };
        let Some(equals) = tokens
            .level(at)
            .take(REACH)
            .find(|&index| tokens.is(index, b'=') || tokens.is(index, b';'))
            .filter(|&index| tokens.is(index, b'='))
        else {
            return;
        };
        let Some(end) = tokens.level(equals).take(REACH).find(ends) else { return };
        let name = at + 1 + usize::from(tokens.word(at + 1) == "mut");
        let ty = self.declared_type(name);
        let value = match (self.value_of(equals + 1..end), ty.clone()) {
            (Value::Key(Argument::Unknown), Some(ty)) => self.value_of_type(ty),
            // Only a plain variable that never changes keeps its text.
            (Value::Key(Argument::Text(_)), _)
                if name != at + 1 || ty.is_none() && equals != name + 1 =>
            {
                UNKNOWN
            }
            (value, _) => value,
        };
        let scope = end..if is_condition { tokens.after(end) } else { self.group_end() };
        self.bind(at + 1..ty.map_or(equals, |ty| ty.start), scope, &value);
    }

    /// The variables of `for x in reply` and of `match reply { Some(x) => … }` are replies too.
    pub(super) fn bind_scrutinee(&mut self, at: usize) {
        let tokens = self.tokens;
        let Some(body) = tokens.level(at).take(REACH).find(|&index| tokens.is(index, b'{')) else {
            return;
        };
        let start = (at..body)
            .take(REACH)
            .find(|&index| tokens.word(index) == "in")
            .filter(|_| tokens.word(at) == "for")
            .unwrap_or(at);
        let value = Some(self.value_of(start + 1..body))
            .filter(|value| matches!(value, Value::Reply(_)))
            .unwrap_or(UNKNOWN);
        let is_arm = |&index: &usize| {
            tokens.is(index, b'(')
                && tokens.is(tokens.after(index), b'=')
                && tokens.is(tokens.after(index) + 1, b'>')
        };
        let arms: Vec<_> = tokens
            .level(body + 1)
            .filter(|_| start == at)
            .filter(is_arm)
            .flat_map(|open| open..tokens.after(open))
            .collect();
        self.bind((at + 1..start).chain(arms), body..tokens.after(body), &value);
    }

    /// So is the parameter of `reply.map(|x| …)`.
    pub(super) fn bind_closure(&mut self, name: usize) {
        let tokens = self.tokens;
        let receiver = self
            .groups
            .last()
            .filter(|&&open| open + 2 == name && open >= 3 && tokens.is(open - 2, b'.'))
            .map(|&open| self.chain_start(open - 2)..open - 2);
        let value = receiver
            .map(|range| self.value_of(range))
            .filter(|value| matches!(value, Value::Reply(_)));
        self.bind([name].into_iter(), name..self.group_end(), &value.unwrap_or(UNKNOWN));
    }

    pub(super) fn bind_parameters(&mut self, at: usize) {
        let tokens = self.tokens;
        let find = |from, marks: &[u8]| {
            tokens
                .level(from)
                .take(REACH)
                .find(|&index| marks.iter().any(|&mark| tokens.is(index, mark)))
        };
        let Some((open, body)) = find(at, b"(").and_then(|open| Some((open, find(open, b"{;")?)))
        else {
            return;
        };
        for name in tokens.level(open + 1) {
            if let Some(ty) = self.declared_type(name) {
                self.bind([name].into_iter(), body..tokens.after(body), &self.value_of_type(ty));
            }
        }
    }
}

fn is_collection(word: &str) -> bool {
    word.len() > 2
        && word.starts_with(char::is_uppercase)
        && (word.ends_with("Map") || word.ends_with("Set") || word == "Vec")
}
