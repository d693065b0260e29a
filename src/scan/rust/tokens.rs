//! A file's tokens, and ways to move among them. An index past either end is a token of no kind.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Source, Span};

/// How many tokens of one level are followed, which keeps the work linear.
pub(super) const REACH: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// A string or a byte string.
    Text,
    /// A number, a character or a lifetime.
    Other,
    Mark(u8),
    Open(u8),
    Close,
    /// Past the last token.
    End,
}

/// Twelve bytes, since `scan` holds all the tokens of a program at once.
#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    /// A token of more than 64 KiB is cut short. No key is that long.
    pub len: u16,
    pub start: u32,
    /// For an opening bracket, the index of the closing one. For any other token, the index of the
    /// opening bracket around the next token.
    pub link: u32,
}

pub(super) struct Tokens {
    pub source: Arc<Source>,
    pub list: Vec<Token>,
    pub line_comments: Vec<Range<usize>>,
}

/// The index `steps` before `index`.
pub(super) fn back(index: usize, steps: usize) -> usize {
    if index < steps { u32::MAX as usize } else { index - steps }
}

impl Tokens {
    pub fn kind(&self, index: usize) -> Kind {
        let list = self.list.as_slice();
        if index < list.len() { list[index].kind } else { Kind::End }
    }

    pub fn is(&self, index: usize, mark: u8) -> bool {
        matches!(self.kind(index), Kind::Mark(found) | Kind::Open(found) if found == mark)
    }

    pub fn is_any(&self, index: usize, marks: &[u8]) -> bool {
        matches!(self.kind(index), Kind::Mark(found) | Kind::Open(found) if marks.contains(&found))
    }

    /// Whether `::` starts here.
    pub fn is_path(&self, index: usize) -> bool {
        self.is(index, b':')
            && self.is(index + 1, b':')
            && self.list[index].start + 1 == self.list[index + 1].start
    }

    /// Whether this is a word with one colon after it, as a field or a parameter is.
    pub fn is_label(&self, index: usize) -> bool {
        matches!(self.kind(index), Kind::Word)
            && self.is(index + 1, b':')
            && !self.is_path(index + 1)
    }

    /// Whether this `=` is no part of `==`, `=>`, `<=` or the like.
    pub fn is_assignment(&self, index: usize) -> bool {
        self.is(index, b'=')
            && !self.is_any(index + 1, b"=>")
            && !self.is_any(back(index, 1), b"=!+-*/%^.")
    }

    pub fn spelling(&self, index: usize) -> &str {
        let token = &self.list[index];
        &self.source.text[token.start as usize..token.start as usize + token.len as usize]
    }

    /// The token's text if it is a word, or else nothing.
    pub fn word(&self, index: usize) -> &str {
        if matches!(self.kind(index), Kind::Word) { self.spelling(index) } else { "" }
    }

    /// The word before the `::` before this one, or else nothing.
    pub fn qualifier(&self, index: usize) -> &str {
        if self.is_path(back(index, 2)) { self.word(back(index, 3)) } else { "" }
    }

    pub fn span(&self, tokens: Range<usize>) -> Span {
        let last = self.list.len() - 1;
        let [first, last] = [tokens.start, back(tokens.end, 1)].map(|at| self.list[at.min(last)]);
        self.source.span(first.start as usize..last.start as usize + last.len as usize)
    }

    /// The opening bracket of the token's group, to which a closing bracket belongs too.
    pub fn inside(&self, index: usize) -> usize {
        let before = back(index, 1);
        match self.kind(before) {
            Kind::Open(_) => before,
            Kind::End => u32::MAX as usize,
            _ => self.list[before].link as usize,
        }
    }

    /// The index after this token, or after the whole group that it opens.
    pub fn after(&self, index: usize) -> usize {
        if let Kind::Open(_) = self.kind(index) {
            self.list[index].link as usize + 1
        } else {
            index + 1
        }
    }

    /// The token before `index`, or the opening bracket of the group that ends there.
    pub fn before(&self, index: usize) -> usize {
        let last = back(index, 1);
        if matches!(self.kind(last), Kind::Close) { self.inside(last) } else { last }
    }

    /// The indexes from `from` to the end of its group, without looking inside other groups.
    pub fn level(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(from), |&index| Some(self.after(index)))
            .take_while(|&index| !matches!(self.kind(index), Kind::Close | Kind::End))
    }

    /// The first of `marks` on this level, or else the index at which the level or the reach ends.
    pub fn until(&self, mut at: usize, marks: &[u8]) -> usize {
        for _ in 0..REACH {
            match self.kind(at) {
                Kind::Close | Kind::End => break,
                Kind::Mark(mark) | Kind::Open(mark) if marks.contains(&mark) => break,
                Kind::Open(_) => at = self.after(at),
                _ => at += 1,
            }
        }
        at
    }

    /// The index after the generic arguments that begin at `at`, if any do.
    pub fn after_generics(&self, at: usize) -> usize {
        if !self.is(at, b'<') {
            return at;
        }
        let mut depth = 0;
        let closes = |&index: &usize| {
            depth += i32::from(self.is(index, b'<'))
                - i32::from(self.is(index, b'>') && !self.is(index - 1, b'-'));
            depth == 0
        };
        self.level(at).take(REACH).find(closes).map_or(at, |close| close + 1)
    }

    /// The end of the argument, field, parameter or arm that goes on at `at`.
    pub fn item_end(&self, mut at: usize) -> usize {
        at += usize::from(self.word(at) == "move");
        if self.is(at, b'|') {
            at = self.until(at + 1, b"|");
        }
        for _ in 0..REACH {
            at = self.until(at, b",;<");
            let follows_type = self.is(back(at, 1), b':')
                || self.word(back(at, 1)).starts_with(char::is_uppercase);
            match self.is(at, b'<') {
                true if follows_type => at = self.after_generics(at).max(at + 1),
                true => at += 1,
                false => break,
            }
        }
        at
    }

    /// What commas separate in the group that opens at `open`.
    pub fn items(&self, open: usize) -> Vec<Range<usize>> {
        let (mut items, mut start) = (Vec::new(), open + 1);
        while start + 1 < self.after(open) && items.len() < REACH {
            let end = self.item_end(start);
            items.extend((start < end).then_some(start..end));
            start = self.after(end);
        }
        items
    }

    /// The pattern and the body of each arm in the braces that open at `open`.
    pub fn arms(&self, open: usize) -> Vec<(Range<usize>, Range<usize>)> {
        let (mut arms, mut start) = (Vec::new(), open + 1);
        let is_arrow = |&index: &usize| self.is(index, b'=') && self.is(index + 1, b'>');
        while let Some(arrow) = self.level(start).take(REACH).find(is_arrow) {
            let body = arrow + 2;
            let end = if self.is(body, b'{') { self.after(body) } else { self.item_end(body) };
            arms.push((start..arrow, body..end));
            start = end + usize::from(self.is_any(end, b",;"));
        }
        arms
    }

    /// The bracket of the call of the name at `name`, which may have `::<…>` in between.
    pub fn call_bracket(&self, name: usize) -> Option<usize> {
        let open = if self.is_path(name + 1) { self.after_generics(name + 3) } else { name + 1 };
        (self.is(open, b'(') && open != name + 3).then_some(open)
    }

    /// The first token of the chain of paths, fields and calls that ends before `end`.
    pub fn chain_start(&self, end: usize) -> usize {
        let mut start = end;
        for _ in 0..REACH {
            let index = self.before(start);
            let joins = start == end || self.is_any(start, b".?:!([<");
            start = match self.kind(index) {
                Kind::Word if start != end && is_keyword(self.word(index)) => break,
                Kind::Word | Kind::Text | Kind::Other | Kind::Open(b'(' | b'[')
                    if joins && self.after(index) == start =>
                {
                    index
                }
                Kind::Mark(b'.' | b'?') => index,
                Kind::Mark(b'!') if self.is_any(start, b"([") => index,
                Kind::Mark(b':') if self.is_path(back(index, 1)) => index - 1,
                Kind::Mark(b'>') => match self.turbofish_before(start) {
                    Some(colons) => colons,
                    None => break,
                },
                _ => break,
            };
        }
        start
    }

    /// Where the `::<…>` that ends before `end` begins.
    pub fn turbofish_before(&self, end: usize) -> Option<usize> {
        let earlier = std::iter::successors(Some(end), |&index| Some(self.before(index)));
        earlier
            .take(if self.is(back(end, 1), b'>') { 60 } else { 0 })
            .find(|&index| self.is_path(index) && self.is(index + 2, b'<'))
            .filter(|&index| self.after_generics(index + 2) == end)
    }

    /// The value of a string literal or a character.
    pub fn string(&self, index: usize) -> String {
        let spelling = self.spelling(index);
        let plain = spelling.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if let Some(plain) = plain.filter(|plain| !plain.contains('\\')) {
            return plain.to_owned();
        }
        match syn::parse_str(spelling) {
            Ok(syn::Lit::Str(text)) => text.value(),
            Ok(syn::Lit::ByteStr(bytes)) => String::from_utf8_lossy(&bytes.value()).into(),
            Ok(syn::Lit::Char(c)) => c.value().into(),
            _ => String::new(),
        }
    }

    /// Whether a recursive parser is safe on it. Such a parser can go one call deeper for each token
    /// of an unfinished statement, as in `- - - x`.
    pub fn is_shallow(&self) -> bool {
        let (mut starts, mut depth) = (vec![0], 0);
        (0..self.list.len()).all(|index| {
            let goes_on = matches!(self.word(index + 1), "" | "else" | "as" | "in")
                && !self.is(index + 1, b'#');
            depth += 1;
            match self.kind(index) {
                Kind::Open(_) => starts.push(depth),
                Kind::Close => depth = starts.pop().unwrap_or(0),
                _ => {}
            }
            if self.is(index, b';') || self.spelling(index) == "}" && !goes_on {
                depth = starts.last().copied().unwrap_or(0);
            }
            depth < REACH
        })
    }
}

/// Those that can stand before a bracket, and are no call.
fn is_keyword(word: &str) -> bool {
    matches!(word, "if" | "while" | "match" | "return" | "in" | "mut" | "else")
}
