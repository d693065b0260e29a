//! Splits Lua 5.1 into tokens, and pairs its brackets and blocks. The server checks the rest of the grammar.

use std::ops::Range;

use crate::text::quoted;

/// Why a text is not Lua.
#[derive(Debug)]
pub(crate) struct Fault {
    pub at: Range<usize>,
    pub message: String,
}

/// A script without its comments, its spaces and its shebang.
#[derive(Debug)]
pub(crate) struct Tokens<'a> {
    source: &'a str,
    ranges: Vec<Range<usize>>,
    /// For each token that opens a bracket or a block, the one that closes it.
    closers: Vec<usize>,
}

/// The first line, if it begins with `#!`.
pub(crate) fn shebang(source: &str) -> Option<&str> {
    source.lines().next().filter(|line| line.starts_with("#!"))
}

impl<'a> Tokens<'a> {
    pub fn of(source: &'a str) -> Result<Self, Fault> {
        let (mut at, mut ranges) = (shebang(source).map_or(0, str::len), Vec::new());
        while let Some(first) = source[at..].chars().next() {
            let rest = &source[at..];
            let fault = |message| Fault { at: at..at + first.len_utf8(), message };
            let len = length(rest, first).map_err(fault)?;
            if !is_space(first) && !rest.starts_with("--") {
                ranges.push(at..at + len);
            }
            at += len;
        }
        let mut tokens = Self { source, closers: vec![0; ranges.len()], ranges };
        tokens.pair()?;
        Ok(tokens)
    }

    fn pair(&mut self) -> Result<(), Fault> {
        let mut open = Vec::new();
        for index in 0..self.len() {
            let text = self.text(index);
            if closer_of(text).is_some() {
                open.push(index);
            } else if matches!(text, ")" | "]" | "}" | "end" | "until") {
                match open.pop() {
                    Some(start) if closer_of(self.text(start)) == Some(text) => {
                        self.closers[start] = index;
                    }
                    Some(start) => return Err(self.unclosed(start)),
                    None => {
                        let message = format!("this `{text}` closes nothing");
                        return Err(Fault { at: self.range(index), message });
                    }
                }
            }
        }
        open.pop().map_or(Ok(()), |start| Err(self.unclosed(start)))
    }

    fn unclosed(&self, start: usize) -> Fault {
        let opener = self.text(start);
        let message = format!("this `{opener}` has no `{}`", closer_of(opener).unwrap_or_default());
        Fault { at: self.range(start), message }
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn range(&self, index: usize) -> Range<usize> {
        self.ranges[index].clone()
    }

    /// Empty for an index that has no token.
    pub fn text(&self, index: usize) -> &'a str {
        self.ranges.get(index).map_or("", |range| &self.source[range.clone()])
    }

    /// The token that is `back` places before `index`.
    pub fn before(&self, index: usize, back: usize) -> &'a str {
        index.checked_sub(back).map_or("", |index| self.text(index))
    }

    /// What a string token holds, unless it has an escape.
    pub fn string(&self, index: usize) -> Option<&'a str> {
        let text = self.text(index);
        let quotes = long_bracket(text).or(text.starts_with(['\'', '"']).then_some(1))?;
        Some(&text[quotes..text.len() - quotes]).filter(|inner| !inner.contains('\\'))
    }

    /// The table and the number, if the tokens at `start` are such as `ARGV[2]`.
    pub fn literal_index(&self, start: usize) -> Option<(&'static str, usize)> {
        let table = ["KEYS", "ARGV"].into_iter().find(|&table| table == self.text(start))?;
        let ["[", number, "]"] = [1, 2, 3].map(|ahead| self.text(start + ahead)) else {
            return None;
        };
        Some((table, number.parse().ok()?))
    }

    /// All that the server acts on.
    pub fn code(&self) -> Vec<&'a str> {
        shebang(self.source)
            .into_iter()
            .chain((0..self.len()).map(|index| self.text(index)))
            .collect()
    }

    /// The token that closes the bracket or the block at `index`, or 0 if none opens there.
    pub fn closer(&self, index: usize) -> usize {
        self.closers[index]
    }
}

fn is_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == '\x0b'
}

fn closer_of(token: &str) -> Option<&'static str> {
    Some(match token {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        "function" | "if" | "do" => "end",
        "repeat" => "until",
        _ => return None,
    })
}

/// The length of the token, comment or space that `rest` begins with.
fn length(rest: &str, first: char) -> Result<usize, String> {
    let run = |is_part: fn(char) -> bool| rest.find(|c| !is_part(c)).unwrap_or(rest.len());
    let comment = rest.strip_prefix("--");
    let body = comment.unwrap_or(rest);
    if let Some(bracket) = long_bracket(body) {
        let closing = body[..bracket].replace('[', "]");
        let end = body[bracket..].find(&closing).ok_or(format!("no `{closing}` ends this"))?;
        return Ok(rest.len() - body.len() + bracket + end + bracket);
    }
    Ok(match first {
        _ if comment.is_some() => run(|c| c != '\n'),
        '\'' | '"' => short_string(rest).ok_or("this string does not end on its line")?,
        '_' | 'a'..='z' | 'A'..='Z' | '0'..='9' => run(|c| c == '_' || c.is_ascii_alphanumeric()),
        '.' => run(|c| c == '.'),
        '=' | '~' | '<' | '>' if rest[1..].starts_with('=') => 2,
        '!' if rest.starts_with("!=") => return Err("Lua writes `!=` as `~=`".into()),
        _ if is_space(first) || "+-*/%^#=<>(){}[];:,".contains(first) => 1,
        _ => return Err(format!("{} means nothing in Lua 5.1", quoted(&first.to_string()))),
    })
}

/// The length of an opening such as `[[` or `[==[`.
fn long_bracket(text: &str) -> Option<usize> {
    let after = text.strip_prefix('[')?.trim_start_matches('=').strip_prefix('[')?;
    Some(text.len() - after.len())
}

fn short_string(rest: &str) -> Option<usize> {
    let mut bytes = rest.bytes().enumerate();
    let (_, quote) = bytes.next()?;
    loop {
        match bytes.next()? {
            (at, byte) if byte == quote => return Some(at + 1),
            (_, b'\n') => return None,
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}
