//! Goes through one file, and notes the strings that it builds and the Redis calls that it makes.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::commands::{self, Effect};
use super::lexer::{Kind, Tokens};
use super::rules::Judge;
use super::strings::{self, Builder, Declared};
use crate::model::EntryId;

/// The bare literals in these are messages for people, or not data at all.
const QUIET_CALLS: &[&str] = &[
    "print",
    "println",
    "eprint",
    "eprintln",
    "writeln",
    "panic",
    "todo",
    "unimplemented",
    "unreachable",
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "trace",
    "debug",
    "info",
    "warn",
    "error",
    "log",
    "event",
    "span",
    "trace_span",
    "debug_span",
    "info_span",
    "warn_span",
    "error_span",
    "anyhow",
    "bail",
    "ensure",
    "eyre",
    "env",
    "option_env",
    "include_str",
    "include_bytes",
    "cfg",
    "expect",
    "context",
    "counter",
    "gauge",
    "histogram",
    "route",
    "nest",
];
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
const CONNECTION_NAMES: &[&str] = &["con", "conn", "connection", "pipe", "pipeline", "pubsub"];
/// How far a statement is followed, which keeps the work linear.
const REACH: usize = 200;

#[derive(Default)]
pub(super) struct Observed {
    pub constants: Declared,
    /// Strings that may spell a key.
    pub strings: Vec<(Range<usize>, String)>,
    pub calls: Vec<Call>,
    /// Places where a reply goes straight to a JSON parser, with the key that it was read from.
    pub unchecked: Vec<(Range<usize>, Argument)>,
}

pub(super) struct Call {
    pub bytes: Range<usize>,
    pub command: &'static str,
    pub effect: Effect,
    pub argument: Argument,
    pub argument_bytes: Range<usize>,
}

#[derive(Clone)]
pub(super) enum Argument {
    Text(String),
    Generated(EntryId),
    Unknown,
}

/// What is known of a variable.
#[derive(Clone)]
enum Value {
    Key(Argument),
    Reply(Argument),
    Connection,
    /// A collection, whatever it is called.
    NoConnection,
}

const UNKNOWN: Value = Value::Key(Argument::Unknown);

struct Observer<'a> {
    tokens: &'a Tokens<'a>,
    judge: &'a Judge<'a>,
    uses_redis: bool,
    /// Fields and parameters whose declared type is a connection.
    typed_connections: HashSet<&'a str>,
    /// For each name, its bindings, with the tokens where each holds.
    variables: HashMap<&'a str, Vec<(Range<usize>, Value)>>,
    /// The indexes of the brackets around the current token.
    groups: Vec<usize>,
    /// Literals and macros that are part of a string that has been noted.
    consumed: HashSet<usize>,
    observed: Observed,
}

pub(super) fn observe(tokens: &Tokens<'_>, judge: &Judge<'_>) -> Observed {
    let is_redis = |index| {
        matches!(tokens.word(index), "redis" | "deadpool_redis" | "bb8_redis" | "fred")
            && tokens.is(index + 1, b':')
            && tokens.is(index + 2, b':')
    };
    let uses_redis = (tokens.text.contains("redis") || tokens.text.contains("fred"))
        && (0..tokens.list.len()).any(is_redis);
    let mut observer = Observer {
        tokens,
        judge,
        uses_redis,
        typed_connections: HashSet::default(),
        variables: HashMap::default(),
        groups: Vec::new(),
        consumed: HashSet::default(),
        observed: Observed::default(),
    };
    if uses_redis {
        let is_connection = |&name: &usize| {
            observer
                .declared_type(name)
                .is_some_and(|ty| matches!(observer.value_of_type(ty), Value::Connection))
        };
        observer.typed_connections =
            (0..tokens.list.len()).filter(is_connection).map(|name| tokens.word(name)).collect();
    }
    let mut at = 0;
    while at < tokens.list.len() {
        at = observer.step(at);
    }
    observer.observed
}

impl<'a> Observer<'a> {
    /// Looks at one token, and gives the next.
    fn step(&mut self, at: usize) -> usize {
        let tokens = self.tokens;
        match tokens.list[at].kind {
            Kind::Open(..) => self.groups.push(at),
            Kind::Close => drop(self.groups.pop()),
            Kind::Mark(b'#') if tokens.is(at + 1, b'[') => return tokens.after(at + 1),
            Kind::Mark(b'#') if tokens.is(at + 1, b'!') && tokens.is(at + 2, b'[') => {
                return tokens.after(at + 2);
            }
            Kind::Mark(b'|') if tokens.is(at + 2, b'|') && tokens.kind(at + 1) == Kind::Word => {
                self.bind_closure(at + 1)
            }
            Kind::Text => self.string(at),
            Kind::Word => match tokens.word(at) {
                "let" => self.bind_let(at),
                "for" | "match" => self.bind_scrutinee(at),
                "fn" => self.bind_parameters(at),
                "const" | "static" => self.constant(at),
                "format" | "format_args" | "concat" | "write" if tokens.is(at + 1, b'!') => {
                    self.string(at)
                }
                "from_str" | "from_slice" | "from_reader" if at >= 3 => self.parser_call(at),
                _ if tokens.is(at + 1, b'+') && !tokens.is(at + 2, b'=') => self.string(at),
                _ if tokens.is(at + 1, b'(') || tokens.is(at + 3, b'<') => {
                    self.observed.calls.extend(self.redis_call(at))
                }
                _ => {}
            },
            _ => {}
        }
        at + 1
    }

    fn variable(&self, name: &str, at: usize) -> Option<&Value> {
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

    fn build(&self, start: usize) -> strings::Built {
        let local = |name: &str| match self.variable(name, start)? {
            Value::Key(Argument::Text(text)) => Some(text.clone()),
            _ => None,
        };
        Builder { tokens: self.tokens, local: &local }.expression(start)
    }

    fn string(&mut self, at: usize) {
        if self.consumed.remove(&at) {
            return;
        }
        let (tokens, group) = (self.tokens, self.groups.last().copied());
        let caller = group
            .filter(|&open| open >= 2)
            .map_or("", |open| tokens.word(open - 1 - usize::from(tokens.is(open - 1, b'!'))));
        let is_first = group == Some(at.wrapping_sub(1));
        // The expression may begin just before, as in `String::from("a") + b` or `["a", b].join(":")`.
        let start = match group {
            Some(open)
                if tokens.is(open, b'[')
                    && matches!(tokens.word(tokens.after(open) + 1), "join" | "concat") =>
            {
                open
            }
            Some(open)
                if is_first
                    && caller == "from"
                    && open >= 4
                    && tokens.word(open - 4) == "String" =>
            {
                open - 4
            }
            _ => at,
        };
        let built = self.build(start);
        let is_message =
            tokens.kind(at) == Kind::Text && built.end == at + 1 && QUIET_CALLS.contains(&caller);
        self.consumed.extend(built.sources.iter().filter(|&&source| source > at));
        if !is_message && self.judge.may_spell_key(&built.text) {
            self.observed
                .strings
                .push((tokens.bytes(start..built.end.min(tokens.list.len())), built.text));
        }
    }

    fn constant(&mut self, at: usize) {
        let tokens = self.tokens;
        let is_text = |ty: Range<usize>| {
            ty.into_iter().any(|index| matches!(tokens.word(index), "str" | "u8"))
        };
        if let Some(ty) =
            self.declared_type(at + 1).filter(|ty| tokens.is(ty.end, b'=') && is_text(ty.clone()))
        {
            let text = self.build(ty.end + 1).text;
            strings::declare(&mut self.observed.constants, tokens.word(at + 1), Some(&text));
        }
    }

    /// The tokens of `T`, if `name: T` starts at `name`.
    fn declared_type(&self, name: usize) -> Option<Range<usize>> {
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

    fn value_of_type(&self, ty: Range<usize>) -> Value {
        let words = || ty.clone().map(|index| self.tokens.word(index));
        if words().any(is_collection) {
            Value::NoConnection
        } else if let Some(id) = words().find_map(|word| self.judge.entry_named(word)) {
            Value::Key(Argument::Generated(id))
        } else if self.uses_redis && words().any(|word| CONNECTION_TYPES.contains(&word)) {
            Value::Connection
        } else {
            UNKNOWN
        }
    }

    /// What the expression in `range` is, as far as its own level shows.
    fn value_of(&self, range: Range<usize>) -> Value {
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
            .find_map(|index| self.judge.entry_named(tokens.word(index)));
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
        if self.uses_redis && level().any(|index| opens_connection(tokens.word(index))) {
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

    fn bind_let(&mut self, at: usize) {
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
    fn bind_scrutinee(&mut self, at: usize) {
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
    fn bind_closure(&mut self, name: usize) {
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

    fn bind_parameters(&mut self, at: usize) {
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

    /// The first token of the chain of calls that has a `.` at `dot`.
    fn chain_start(&self, dot: usize) -> usize {
        let tokens = self.tokens;
        let (mut start, mut depth) = (dot, 0_usize);
        for index in (dot.saturating_sub(REACH)..dot).rev() {
            match tokens.kind(index) {
                Kind::Close if depth == 0 && tokens.spelling(index) == "}" => break,
                Kind::Close => depth += 1,
                Kind::Open(..) if depth > 0 => depth -= 1,
                _ if depth > 0 => {}
                Kind::Word if tokens.kind(index + 1) != Kind::Word => {}
                Kind::Mark(b'.' | b'?' | b':' | b'<') => {}
                Kind::Mark(b'>') if tokens.is(index + 1, b'(') => {}
                _ => break,
            }
            start = index;
        }
        start
    }

    /// Whether the receiver before `dot` is a Redis connection or pipeline.
    fn is_connection(&self, dot: usize) -> bool {
        let tokens = self.tokens;
        let start = self.chain_start(dot);
        let is_called = |index| tokens.is(index + 1, b'(');
        let chain = || {
            tokens
                .level(start)
                .take_while(|&index| index < dot)
                .filter(|&index| tokens.kind(index) == Kind::Word)
        };
        // A pipeline's commands return the pipeline, and anything else ends the chain's meaning.
        let passes_on = |index| {
            let word = tokens.word(index);
            matches!(
                word,
                "await" | "clone" | "unwrap" | "lock" | "atomic" | "ignore" | "arg" | "cmd"
            ) || is_called(index) && index > start && commands::of_method(word).is_some()
        };
        let Some(receiver) = chain().filter(|&index| !passes_on(index)).last() else {
            return false;
        };
        let name = tokens.word(receiver);
        let is_named_redis = name == "redis"
            || name.ends_with("_redis")
            || name.strip_prefix("redis_").is_some_and(|rest| CONNECTION_NAMES.contains(&rest));
        match self.variable(name, receiver).filter(|_| receiver == start) {
            Some(Value::Connection) => true,
            Some(Value::NoConnection | Value::Key(Argument::Generated(_) | Argument::Text(_))) => {
                false
            }
            _ => {
                is_named_redis
                    || self.uses_redis
                        && (CONNECTION_NAMES.contains(&name)
                            || self.typed_connections.contains(name))
            }
        }
    }

    /// The Redis call whose method, or whose `cmd`, is at `at`.
    fn redis_call(&self, at: usize) -> Option<Call> {
        let (tokens, name) = (self.tokens, self.tokens.word(at));
        let is_method = at > 0 && tokens.is(at - 1, b'.');
        if !self.uses_redis && !(is_method && self.may_be_named_redis(at - 1)) {
            return None;
        }
        let open = tokens.call_bracket(at)?;
        let ((command, effect), key_bracket, last) =
            if name == "cmd" && tokens.kind(open + 1) == Kind::Text {
                let after = tokens.after(open);
                let has_key = tokens.is(after, b'.') && tokens.word(after + 1) == "arg";
                (commands::find(&tokens.string(open + 1))?, has_key.then_some(after + 2), after)
            } else {
                let command = commands::of_method(name)
                    .filter(|_| is_method && tokens.kind(open + 1) != Kind::Close)?;
                (self.uses_redis && !commands::is_common(name) || self.is_connection(at - 1))
                    .then_some((command, Some(open), at + 1))?
            };
        let key = key_bracket
            .filter(|_| commands::starts_with_key(command))
            .and_then(|open| tokens.arguments(open).into_iter().next());
        let argument =
            match key.clone().filter(|key| key.len() < REACH).map(|key| self.value_of(key)) {
                Some(Value::Key(argument)) => argument,
                _ => Argument::Unknown,
            };
        let bytes = tokens.bytes(at..last);
        Some(Call {
            argument_bytes: key.map_or(bytes.clone(), |key| tokens.bytes(key)),
            bytes,
            command,
            effect,
            argument,
        })
    }

    fn may_be_named_redis(&self, dot: usize) -> bool {
        (dot.saturating_sub(6)..dot).any(|index| self.tokens.word(index).contains("redis"))
    }

    fn parser_call(&mut self, at: usize) {
        let tokens = self.tokens;
        let Some(open) = tokens
            .call_bracket(at)
            .filter(|_| matches!(tokens.word(at - 3), "serde_json" | "simd_json" | "sonic_rs"))
        else {
            return;
        };
        // A generated type validates in `Deserialize` too. It is named in the call, or in the `let` before.
        let statement = (at.saturating_sub(20)..at)
            .rev()
            .take_while(|&index| !tokens.is(index, b';') && !tokens.is(index, b'{'));
        if (at..open).chain(statement).any(|index| self.judge.is_declared_type(tokens.word(index)))
        {
            return;
        }
        if let Some(Value::Reply(key)) =
            tokens.arguments(open).into_iter().next().map(|argument| self.value_of(argument))
        {
            self.observed.unchecked.push((tokens.bytes(at - 3..tokens.after(open)), key));
        }
    }
}

fn is_collection(word: &str) -> bool {
    word.len() > 2
        && word.starts_with(char::is_uppercase)
        && (word.ends_with("Map") || word.ends_with("Set") || word == "Vec")
}
