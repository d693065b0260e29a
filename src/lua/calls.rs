//! Finds the commands that a script calls, and each place where it could call one unseen.

use std::ops::Range;

use foldhash::HashSet;

use super::commands::{Effect, effect, has_subcommands};
use super::tokens::Tokens;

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
    /// The index, from 0, if its first argument is written as `KEYS[1]`.
    pub key: Option<usize>,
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
    pub fn of(tokens: &Tokens<'_>) -> Self {
        let mut calls = Self::default();
        // The other names that `local` gives to `redis`, and to `redis.call`.
        let (mut objects, mut functions) = (HashSet::from_iter(["redis"]), HashSet::default());
        for index in 0..tokens.len() {
            let (text, next) = (tokens.text(index), tokens.text(index + 1));
            let is_member = matches!(tokens.before(index, 1), "." | ":");
            let is_variable = !is_member && next != "=";
            calls.indexes.extend(literal_index(tokens, index).filter(|_| is_variable));
            let is_function = match is_member {
                true => matches!(text, "call" | "pcall"),
                false => is_variable && functions.contains(text),
            };
            if is_function {
                let start = index.saturating_sub(if is_member { 2 } else { 0 });
                match (call(tokens, start, index + 1), local_name(tokens, start)) {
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
    let table = ["KEYS", "ARGV"].into_iter().find(|&table| table == tokens.text(start))?;
    let ["[", number, "]", after] = [1, 2, 3, 4].map(|ahead| tokens.text(start + ahead)) else {
        return None;
    };
    let at = tokens.range(start).start..tokens.range(start + 3).end;
    Some(Index { table, index: number.parse().ok().filter(|_| after != "=")?, at })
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
fn call(tokens: &Tokens<'_>, start: usize, after: usize) -> Option<Call> {
    let is_protected = tokens.before(start, 2) == "pcall" && tokens.before(start, 1) == "(";
    let bracket = match tokens.text(after) {
        "(" => after,
        "," if is_protected => start - 1,
        _ => return None,
    };
    let ends_argument = |index| matches!(tokens.text(index), "," | ")");
    let word = |index| tokens.string(index).filter(|_| ends_argument(index + 1));
    let (mut command, mut first) = (word(after + 1)?.to_ascii_uppercase(), after + 3);
    if has_subcommands(&command) {
        command = format!("{command}|{}", word(first)?.to_ascii_uppercase());
        first += 2;
    }
    let is_key = tokens.before(first, 1) == ","
        && [0, 1, 3].map(|ahead| tokens.text(first + ahead)) == ["KEYS", "[", "]"]
        && ends_argument(first + 4);
    let number = tokens.text(first + 2).parse::<usize>().ok().filter(|_| is_key);
    let is_ttl =
        |word: &str| ["EX", "PX", "EXAT", "PXAT"].iter().any(|own| own.eq_ignore_ascii_case(word));
    // What stands in a bracket or a block of its own is no option of this call.
    let next = |&index: &usize| Some(index.max(tokens.closer(index)) + 1);
    let options = std::iter::successors(Some(after + 1), next)
        .take_while(|&index| index < tokens.closer(bracket));
    let sets_ttl = command == "SET" && options.filter_map(word).any(is_ttl);
    Some(Call {
        effect: if sets_ttl { Some(Effect::Expires) } else { effect(&command) },
        command,
        at: tokens.range(after + 1),
        end: tokens.range(tokens.closer(bracket)).start,
        key: number.and_then(|number| number.checked_sub(1)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands that are read, and the number of places that are not.
    fn read(source: &str) -> (String, usize) {
        let calls = Calls::of(&Tokens::of(source).unwrap());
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
            assert_eq!(Calls::of(&Tokens::of(&source).unwrap()).known[0].effect, Some(effect));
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
            lexed += usize::from(Tokens::of(&source).map(|tokens| Calls::of(&tokens)).is_ok());
        }
        assert!(lexed > 5000);
    }
}
