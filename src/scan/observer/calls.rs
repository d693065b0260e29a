//! Recognizes Redis calls, and parsers that get a reply.

use super::variables::Value;
use super::{Argument, Call, Observer, REACH};
use crate::scan::commands;
use crate::scan::lexer::Kind;

const CONNECTION_NAMES: &[&str] = &["con", "conn", "connection", "pipe", "pipeline", "pubsub"];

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
    pub(super) fn redis_call(&self, at: usize) -> Option<Call> {
        let (tokens, name) = (self.tokens, self.tokens.word(at));
        let is_method = at > 0 && tokens.is(at - 1, b'.');
        if !(self.uses_redis || is_method && self.may_be_named_redis(at - 1)) {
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
