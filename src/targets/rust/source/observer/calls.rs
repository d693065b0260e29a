//! Recognizes Redis calls, and parsers that get a reply.

use std::ops::Range;

use super::variables::Value;
use super::{Argument, Call, Observer, REACH};
use crate::targets::rust::source::commands::{self, Effect};
use crate::targets::rust::source::lexer::Kind;

const CONNECTION_NAMES: &[&str] = &["con", "conn", "connection", "pipe", "pipeline", "pubsub"];

#[derive(PartialEq)]
enum Evidence {
    Type,
    Name,
}

impl Observer<'_> {
    /// The first token of the chain of calls that has a `.` at `dot`.
    pub(super) fn chain_start(&self, dot: usize) -> usize {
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

    /// What shows that the receiver before `dot` is a Redis connection or pipeline.
    fn connection_evidence(&self, dot: usize) -> Option<Evidence> {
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
        let receiver = chain().filter(|&index| !passes_on(index)).last()?;
        let name = tokens.word(receiver);
        let is_named_redis = name == "redis"
            || name.ends_with("_redis")
            || name.strip_prefix("redis_").is_some_and(|rest| CONNECTION_NAMES.contains(&rest));
        match self.variable(name, receiver).filter(|_| receiver == start) {
            Some(Value::Connection) => Some(Evidence::Type),
            Some(Value::NoConnection | Value::Key(Argument::Generated(_) | Argument::Text(_))) => {
                None
            }
            _ if self.typed_connections.contains(name) || name == "pipe" && is_called(receiver) => {
                Some(Evidence::Type)
            }
            _ => (is_named_redis || self.uses_redis && CONNECTION_NAMES.contains(&name))
                .then_some(Evidence::Name),
        }
    }

    /// The Redis call whose method, or whose `cmd`, is at `at`.
    pub(super) fn redis_call(&self, at: usize) -> Option<Call> {
        let (tokens, name) = (self.tokens, self.tokens.word(at));
        let is_method = at > 0 && tokens.is(at - 1, b'.');
        if !(self.uses_redis || is_method && self.may_be_named_redis(at - 1)) {
            return None;
        }
        let open = tokens.call_bracket(at)?;
        let after = tokens.after(open);
        let ((command, effect), key_bracket, last, evidence) = match name {
            _ if tokens.kind(open + 1) == Kind::Close => return None,
            "cmd" if tokens.kind(open + 1) == Kind::Text => {
                let has_key = tokens.is(after, b'.') && tokens.word(after + 1) == "arg";
                (
                    commands::find(&tokens.string(open + 1))?,
                    has_key.then_some(after + 2),
                    after,
                    Evidence::Type,
                )
            }
            "key" if is_method && self.is_script(at - 1) => {
                (("eval", Effect::Reads), Some(open), at + 1, Evidence::Name)
            }
            _ => {
                let command = commands::of_method(name)?;
                let evidence = match is_method {
                    false => (at >= 3 && tokens.word(at - 3) == "Cmd").then_some(Evidence::Type)?,
                    true if self.uses_redis && !commands::is_common(name) => Evidence::Type,
                    true => self.connection_evidence(at - 1)?,
                };
                (command, Some(open), at + 1, evidence)
            }
        };
        let key = key_bracket
            .filter(|_| commands::starts_with_key(command))
            .and_then(|open| self.first_item(open));
        // Settings that are called `redis` have a `get` too, but no `await` and no key with a colon.
        let is_certain = |text: &str| {
            evidence == Evidence::Type
                || text.contains(':')
                || open > at + 1
                || tokens.word(after + 1) == "await"
        };
        let argument =
            match key.clone().filter(|key| key.len() < REACH).map(|key| self.value_of(key)) {
                Some(Value::Key(Argument::Text(text))) if !is_certain(&text) => Argument::Unknown,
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

    /// The first argument or, where that is a slice or a tuple, its first item.
    fn first_item(&self, open: usize) -> Option<Range<usize>> {
        let tokens = self.tokens;
        let first = tokens.arguments(open).into_iter().next()?;
        let start = first.start + usize::from(tokens.is(first.start, b'&'));
        let is_group = matches!(tokens.kind(start), Kind::Open(b'[' | b'(', _))
            && tokens.after(start) == first.end;
        if is_group { self.first_item(start) } else { Some(first) }
    }

    fn is_script(&self, dot: usize) -> bool {
        let mut chain = self.tokens.level(self.chain_start(dot)).take_while(|&index| index < dot);
        self.uses_redis
            && chain.any(|index| self.tokens.word(index).to_lowercase().ends_with("script"))
    }

    fn may_be_named_redis(&self, dot: usize) -> bool {
        (dot.saturating_sub(6)..dot).any(|index| self.tokens.word(index).contains("redis"))
    }

    pub(super) fn parser_call(&mut self, at: usize) {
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
        if (at..open)
            .chain(statement)
            .any(|index| self.vocabulary.is_declared_type(tokens.word(index)))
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
