//! Finds the commands that a script calls, and each place where it could call one unseen.

use std::ops::Range;

use foldhash::HashSet;

use super::arguments::{Argument, ArgumentReader};
use super::tokens::Tokens;
use crate::commands::{Command, Effect, Place, has_subcommands};

/// A call whose command is written out.
#[derive(Debug)]
pub(crate) struct Call {
    /// In capitals, as `GET` or `XGROUP|CREATE`.
    pub command: String,
    /// With the options that it has here.
    pub effect: Option<Effect>,
    /// Where its name is.
    pub at: Range<usize>,
    /// Where its arguments end.
    pub end: usize,
    /// The indexes, from 0, of those of `KEYS` that it is seen to write.
    pub written: Vec<usize>,
    /// Whether it writes no other key.
    is_exact: bool,
}

impl Call {
    /// Whether it may write one of these `KEYS`.
    pub fn may_write(&self, keys: &Range<usize>) -> bool {
        !self.is_exact || self.written.iter().any(|key| keys.contains(key))
    }
}

/// A read such as `ARGV[2]`.
#[derive(Debug)]
pub(crate) struct Index {
    /// `KEYS` or `ARGV`.
    pub table: &'static str,
    pub index: usize,
    pub at: Range<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Calls {
    pub known: Vec<Call>,
    /// The places that may call a command whose name is only known at run time.
    pub unknown: Vec<Range<usize>>,
    pub indexes: Vec<Index>,
}

impl Calls {
    /// `key_count` is the number of keys that the script declares.
    pub fn of(tokens: &Tokens<'_>, key_count: usize) -> Self {
        let mut calls = Self::default();
        let arguments = ArgumentReader::new(tokens, key_count);
        // The other names that `local` gives to `redis`, and to `redis.call`.
        let (mut objects, mut functions) = (HashSet::from_iter(["redis"]), HashSet::default());
        for index in 0..tokens.len() {
            let (text, next) = (tokens.text(index), tokens.text(index + 1));
            let is_member = matches!(tokens.before(index, 1), "." | ":");
            let is_variable = !is_member && next != "=";
            calls.indexes.extend(literal_index(tokens, index).filter(|_| is_variable));
            let is_function = if is_member {
                matches!(text, "call" | "pcall")
            } else {
                is_variable && functions.contains(text)
            };
            if is_function {
                let start = index.saturating_sub(if is_member { 2 } else { 0 });
                match (call(tokens, &arguments, start, index + 1), local_name(tokens, start)) {
                    (Some(call), _) => calls.known.push(call),
                    (None, Some(name)) if !begins_arguments(next) => _ = functions.insert(name),
                    (None, _) => calls.unknown.push(tokens.range(index)),
                }
            } else if is_variable && objects.contains(text) && next != "." {
                match local_name(tokens, index).filter(|_| next != "[") {
                    Some(name) => _ = objects.insert(name),
                    None => calls.unknown.push(tokens.range(index)),
                }
            } else if next == "]" && matches!(tokens.string(index), Some("call" | "pcall"))
                || is_variable && matches!(text, "loadstring" | "_G")
            {
                calls.unknown.push(tokens.range(index));
            }
        }
        calls
    }
}

fn literal_index(tokens: &Tokens<'_>, start: usize) -> Option<Index> {
    let (table, index) = tokens.literal_index(start).filter(|_| tokens.text(start + 4) != "=")?;
    Some(Index { table, index, at: tokens.range(start).start..tokens.range(start + 3).end })
}

fn begins_arguments(token: &str) -> bool {
    token.starts_with(['(', '{', '\'', '"', '['])
}

/// The variable, if the expression at `start` follows `local name =`.
fn local_name<'a>(tokens: &Tokens<'a>, start: usize) -> Option<&'a str> {
    (tokens.before(start, 3) == "local" && tokens.before(start, 1) == "=")
        .then(|| tokens.before(start, 2))
}

/// Reads `f('GET', …)` or `pcall(f, 'GET', …)`, where `f` is the tokens from `start` up to `after`.
fn call(
    tokens: &Tokens<'_>,
    reader: &ArgumentReader<'_>,
    start: usize,
    after: usize,
) -> Option<Call> {
    let is_protected = tokens.before(start, 2) == "pcall" && tokens.before(start, 1) == "(";
    let bracket = match tokens.text(after) {
        "(" => after,
        "," if is_protected => start - 1,
        _ => return None,
    };
    let mut arguments = reader.read(after + 1, tokens.closer(bracket)).into_iter();
    let mut command = arguments.next()?.literal()?.to_ascii_uppercase();
    if has_subcommands(&command) {
        command = format!("{command}|{}", arguments.next()?.literal()?.to_ascii_uppercase());
    }
    let (arguments, known) = (arguments.as_slice(), Command::named(&command));
    let (written, is_exact) = known.map(|known| written_keys(known, arguments)).unwrap_or_default();
    Some(Call {
        effect: known.map(|known| effect(known, arguments)),
        command,
        at: tokens.range(after + 1),
        end: tokens.range(tokens.closer(bracket)).start,
        written,
        is_exact,
    })
}

fn has_option(arguments: &[Argument<'_>], options: &[&str]) -> bool {
    let mut words = arguments.iter().filter_map(|argument| argument.literal());
    words.any(|word| options.iter().any(|option| option.eq_ignore_ascii_case(word)))
}

fn effect(command: &Command, arguments: &[Argument<'_>]) -> Effect {
    match command.name {
        "SET" | "MSETEX" | "INCREX"
            if has_option(arguments, &["EX", "PX", "EXAT", "PXAT", "PERSIST"]) =>
        {
            Effect::Expires
        }
        "SET" | "MSETEX" if has_option(arguments, &["KEEPTTL"]) => Effect::Changes,
        _ => command.effect,
    }
}

/// Returns those of `KEYS` that a call is seen to write, and whether it writes no other key.
fn written_keys(command: &Command, arguments: &[Argument<'_>]) -> (Vec<usize>, bool) {
    if command.name == "BITFIELD" && !has_option(arguments, &["SET", "INCRBY"]) {
        return (Vec::new(), false);
    }
    let words: Vec<_> = arguments.iter().map(|argument| argument.literal()).collect();
    let mut indexes = command.key_indexes(&words);
    indexes.retain(|&(_, is_written)| is_written);
    let key = |&(index, _): &(usize, bool)| match arguments[index] {
        Argument::Key(key) => Some(key),
        _ => None,
    };
    let written: Vec<_> = indexes.iter().filter_map(key).collect();
    let is_fixed = command.keys.iter().all(|spec| matches!(spec.place, Place::At(_)));
    let is_all_seen = is_fixed || !arguments.contains(&Argument::Spread);
    let is_exact = is_all_seen && !written.is_empty() && written.len() == indexes.len();
    (written, is_exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands that are read, and the number of places that are not.
    fn read(source: &str) -> (String, usize) {
        let calls = Calls::of(&Tokens::of(source).unwrap(), 3);
        let commands: Vec<_> = calls.known.into_iter().map(|call| call.command).collect();
        (commands.join(" "), calls.unknown.len())
    }

    #[test]
    fn reads_each_usual_way_to_call() {
        for (source, commands) in [
            ("redis.call('get', k) redis . pcall ( \"Set\" , k, 1)", "GET SET"),
            ("return server.call([==[TIME]==])", "TIME"),
            ("local rcall = redis.call\nrcall('HGET', k, f) rcall('DEL', k)", "HGET DEL"),
            ("local redis = redis local r = redis r.call('INCR', k)", "INCR"),
            ("local ok = pcall(redis.call, 'xgroup', 'create', k)", "XGROUP|CREATE"),
            ("-- redis.call('A')\n--[=[ ]] redis.call('B') ]=] return 'redis.call(\\'C\\')'", ""),
            ("#!lua\nreturn redis.error_reply('é' .. redis.call('GET', k) .. 1.5)", "GET"),
            ("return { redis = 1, call = t.redis }", ""),
        ] {
            assert_eq!(read(source), (commands.into(), 0), "{source}");
        }
    }

    #[test]
    fn notices_each_call_that_it_cannot_read() {
        for source in [
            "redis.call(ARGV[1], k)",
            "redis.call('H' .. verb, k)",
            "redis.call(unpack(words))",
            "redis.call('\\71ET', k)",
            "redis.call('XGROUP', verb, k)",
            "local reply = redis.call(name)",
            "local f = redis.call f(name)",
            "local f = redis.call each(f)",
            "local a, b = redis.call, 1",
            "local t = { f = redis.pcall }",
            "local r = redis r[name]('GET', k)",
            "local f = redis[name]",
            "server['call']('GET', k)",
            "use(redis)",
            "loadstring(ARGV[1])()",
        ] {
            assert_eq!(read(source), (String::new(), 1), "{source}");
        }
    }

    #[test]
    fn only_its_own_option_makes_set_expire() {
        let long = format!("f({}1), 'ex', 5", "1, ".repeat(300));
        for (rest, effect) in [(&*long, Effect::Expires), ("f('EX', 5)", Effect::Overwrites)] {
            let source = format!("redis.call('SET', k, {rest})");
            assert_eq!(Calls::of(&Tokens::of(&source).unwrap(), 3).known[0].effect, Some(effect));
        }
    }

    #[test]
    fn finds_the_keys_that_a_call_writes() {
        for (source, written) in [
            ("redis.call('LMOVE', KEYS[1], KEYS[3], 'LEFT', 'LEFT')", &[0, 2][..]),
            ("redis.call('BITOP', 'AND', KEYS[2], KEYS[1], KEYS[3])", &[1]),
            ("redis.call('MSET', KEYS[1], KEYS[2], KEYS[3], f(1, 2))", &[0, 2]),
            ("redis.call('ZMPOP', 2, KEYS[2], KEYS[3], 'MIN')", &[1, 2]),
            ("redis.call('SORT', KEYS[1], 'ALPHA', 'store', KEYS[2])", &[1]),
            ("redis.call('XGROUP', 'CREATE', KEYS[2], 'g', 0)", &[1]),
            ("redis.call('BITFIELD', KEYS[1], 'GET', 'u8', 0)", &[]),
            ("redis.call('DEL', unpack(KEYS))", &[0, 1, 2]),
            ("local n, to = ARGV[1], KEYS[2] redis.call('COPY', KEYS[1], to)", &[1]),
            ("local k = KEYS[1] .. ':x' redis.call('DEL', k)", &[]),
            ("local k = KEYS[1] if x then k, y = KEYS[2], 1 end redis.call('DEL', k)", &[]),
            ("local k = KEYS[1] local function f(a, k) redis.call('DEL', k) end", &[]),
        ] {
            let calls = Calls::of(&Tokens::of(source).unwrap(), 3);
            assert_eq!(calls.known[0].written, written, "{source}");
        }
    }

    #[test]
    fn no_text_causes_a_panic() {
        let pieces = [
            "redis", ".", "call", "pcall", "(", ")", "'GET'", ",", "KEYS", "[", "]", "1", "=",
            "local", " ", "\n", "--", "'", "\\", "é", "#!", "end", "do", "'XINFO'",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let mut lexed = 0;
        for _ in 0..50_000 {
            let source: String =
                (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            lexed += usize::from(Tokens::of(&source).map(|tokens| Calls::of(&tokens, 3)).is_ok());
        }
        assert!(lexed > 5000);
    }
}
