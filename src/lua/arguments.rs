//! Reads the arguments of a call, as far as the script's text tells them.

use foldhash::HashMap;

use super::tokens::Tokens;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Argument<'a> {
    /// A string or a number that is written out.
    Literal(&'a str),
    /// One of `KEYS`, counted from 0.
    Key(usize),
    /// One value that is only known at run time.
    Unknown,
    /// Any number of such values.
    Spread,
}

impl<'a> Argument<'a> {
    pub fn literal(self) -> Option<&'a str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }
}

pub(super) struct ArgumentReader<'a> {
    tokens: &'a Tokens<'a>,
    /// How many keys the script declares.
    key_count: usize,
    /// The variables that stand for one of `KEYS` wherever they appear.
    aliases: HashMap<&'a str, usize>,
}

impl<'a> ArgumentReader<'a> {
    pub fn new(tokens: &'a Tokens<'a>, key_count: usize) -> Self {
        let (bindings, mut aliases) = (count_bindings(tokens), HashMap::default());
        for local in (0..tokens.len()).filter(|&index| tokens.text(index) == "local") {
            let mut last = local + 1;
            while tokens.text(last + 1) == "," {
                last += 2;
            }
            if tokens.text(last + 1) != "=" {
                continue;
            }
            let mut value = last + 2;
            for name in (local + 1..=last).step_by(2).map(|index| tokens.text(index)) {
                let Some((table, number)) = tokens.literal_index(value) else { break };
                let next = tokens.text(value + 4);
                let is_whole = matches!(next, "," | ";" | "")
                    || next.starts_with(|c: char| c == '_' || c.is_alphabetic())
                        && !matches!(next, "and" | "or");
                if is_whole && table == "KEYS" && number > 0 && bindings.get(name) == Some(&1) {
                    aliases.insert(name, number - 1);
                }
                if next != "," {
                    break;
                }
                value += 5;
            }
        }
        Self { tokens, key_count, aliases }
    }

    /// The arguments from the token `start` up to the bracket at `end`.
    pub fn read(&self, mut start: usize, end: usize) -> Vec<Argument<'a>> {
        let (tokens, mut arguments) = (self.tokens, Vec::new());
        while start < end {
            let mut after = start;
            while after < end && tokens.text(after) != "," {
                after = after.max(tokens.closer(after)) + 1;
            }
            let spells = |words: &[&str]| {
                (start..after).map(|index| tokens.text(index)).eq(words.iter().copied())
            };
            // Lua keeps only the first value of a call that is not the last argument.
            if after == end && spells(&["unpack", "(", "KEYS", ")"]) {
                arguments.extend((0..self.key_count).map(Argument::Key));
                arguments.push(Argument::Spread);
            } else if after == end && matches!(tokens.before(after, 1), ")" | "...") {
                arguments.push(Argument::Spread);
            } else {
                arguments.push(self.one(start, after - start));
            }
            start = after + 1;
        }
        arguments
    }

    fn one(&self, start: usize, len: usize) -> Argument<'a> {
        let text = self.tokens.text(start);
        match (len, self.tokens.literal_index(start)) {
            (4, Some(("KEYS", number @ 1..))) => Argument::Key(number - 1),
            (1, _) if let Some(&key) = self.aliases.get(text) => Argument::Key(key),
            (1, _) if let Some(string) = self.tokens.string(start) => Argument::Literal(string),
            (1, _) if text.parse::<usize>().is_ok() => Argument::Literal(text),
            _ => Argument::Unknown,
        }
    }
}

/// How often each name is declared or assigned. In doubt, a use counts too.
fn count_bindings<'a>(tokens: &Tokens<'a>) -> HashMap<&'a str, usize> {
    let mut binds = vec![false; tokens.len() + 2];
    for index in (0..tokens.len()).rev() {
        let next = tokens.text(index + 1);
        binds[index] = matches!(next, "=" | "in") || next == "," && binds[index + 2];
    }
    let mut is_declaring = false;
    let mut counts = HashMap::default();
    for (index, is_assigned) in binds.into_iter().enumerate() {
        if tokens.text(index) != "," {
            is_declaring = match tokens.before(index, 1) {
                "local" | "function" => true,
                "(" => [2, 3, 5, 7].iter().any(|&back| tokens.before(index, back) == "function"),
                previous => previous == "," && is_declaring,
            };
        }
        if is_declaring || is_assigned {
            *counts.entry(tokens.text(index)).or_default() += 1;
        }
    }
    counts
}
