//! Goes through one file, and notes the strings that it builds and the Redis calls that it makes.

mod calls;
mod variables;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use self::variables::Value;
use super::Vocabulary;
use super::commands::Effect;
use super::lexer::{Kind, Tokens};
use super::strings::{self, Builder, Declared};
use crate::model::EntryId;

/// The bare literals in these are messages for people, or not data at all.
const QUIET_CALLS: &str = "print println eprint eprintln writeln panic todo unimplemented \
    unreachable assert assert_eq assert_ne debug_assert debug_assert_eq \
    trace debug info warn error log event span trace_span debug_span \
    info_span warn_span error_span anyhow bail ensure eyre env option_env \
    include_str include_bytes cfg expect context counter gauge histogram \
    route nest";
/// How far a statement is followed, which keeps the work linear.
const REACH: usize = 200;

#[derive(Default)]
pub(crate) struct Observed {
    pub constants: Declared,
    /// Strings that may spell a key.
    pub strings: Vec<(Range<usize>, String)>,
    pub calls: Vec<Call>,
    /// Places where a reply goes straight to a JSON parser, with the key that it was read from.
    pub unchecked: Vec<(Range<usize>, Argument)>,
}

pub(crate) struct Call {
    pub bytes: Range<usize>,
    pub command: &'static str,
    pub effect: Effect,
    pub argument: Argument,
    pub argument_bytes: Range<usize>,
}

#[derive(Clone)]
pub(crate) enum Argument {
    Text(String),
    Generated(EntryId),
    Unknown,
}

struct Observer<'a> {
    tokens: &'a Tokens<'a>,
    vocabulary: &'a Vocabulary<'a>,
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

pub(crate) fn observe(tokens: &Tokens<'_>, vocabulary: &Vocabulary<'_>) -> Observed {
    let is_redis = |index| {
        matches!(tokens.word(index), "redis" | "deadpool_redis" | "bb8_redis" | "fred")
            && tokens.is(index + 1, b':')
            && tokens.is(index + 2, b':')
    };
    let uses_redis = (tokens.text.contains("redis") || tokens.text.contains("fred"))
        && (0..tokens.list.len()).any(is_redis);
    let mut observer = Observer {
        tokens,
        vocabulary,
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
                "String" if tokens.word(at + 3) == "from" => self.string(at),
                _ if self.starts_sum(at) => self.string(at),
                _ if tokens.is(at + 1, b'(') || tokens.is(at + 3, b'<') => {
                    self.observed.calls.extend(self.redis_call(at))
                }
                _ => {}
            },
            _ => {}
        }
        at + 1
    }

    fn build(&self, start: usize) -> strings::Built {
        let local = |name: &str| match self.variable(name, start)? {
            Value::Key(Argument::Text(text)) => Some(text.clone()),
            _ => None,
        };
        Builder { tokens: self.tokens, local: &local }.expression(start)
    }

    /// Whether `a + …` or `a.to_owned() + …` starts here.
    fn starts_sum(&self, at: usize) -> bool {
        let tokens = self.tokens;
        let is_call = tokens.is(at + 1, b'.') && tokens.is(at + 3, b'(');
        let plus = if is_call { tokens.after(at + 3) } else { at + 1 };
        tokens.is(plus, b'+') && !tokens.is(plus + 1, b'=')
    }

    fn string(&mut self, at: usize) {
        if self.consumed.remove(&at) {
            return;
        }
        let (tokens, group) = (self.tokens, self.groups.last().copied());
        let caller = group
            .filter(|&open| open >= 2)
            .map_or("", |open| tokens.word(open - 1 - usize::from(tokens.is(open - 1, b'!'))));
        // The expression may begin just before, as in `["a", b].join(":")`.
        let is_joined = |&open: &usize| {
            tokens.is(open, b'[')
                && matches!(tokens.word(tokens.after(open) + 1), "join" | "concat")
        };
        let start = group.filter(is_joined).unwrap_or(at);
        let built = self.build(start);
        self.consumed.extend(built.sources.iter().filter(|&&source| source > at));
        let is_message = || {
            tokens.kind(at) == Kind::Text
                && built.end == at + 1
                && QUIET_CALLS.split(' ').any(|quiet| quiet == caller)
        };
        if self.vocabulary.may_spell_key(&built.text) && !is_message() {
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
}
