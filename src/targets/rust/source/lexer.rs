//! Splits Rust into the tokens that the scan needs, in one flat list.

use std::ops::Range;

const MAX_NESTING: usize = 256;
const MAX_UNFINISHED: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// A string or a byte string.
    Text,
    /// A number, a character or a lifetime.
    Other,
    Mark(u8),
    /// A bracket, with the index of the token that closes it.
    Open(u8, u32),
    Close,
    /// Past the last token.
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

pub(crate) struct Tokens<'a> {
    pub text: &'a str,
    pub list: Vec<Token>,
    pub line_comments: Vec<Range<usize>>,
}

/// Fails with an offset and a reason.
pub(crate) fn lex(text: &str) -> Result<Tokens<'_>, (usize, String)> {
    let bytes = text.as_bytes();
    let mut tokens =
        Tokens { text, list: Vec::with_capacity(bytes.len() / 6), line_comments: Vec::new() };
    let mut open = Vec::new();
    let mut at = if text.starts_with("#!/") { text.find('\n').unwrap_or(text.len()) } else { 0 };
    while at < bytes.len() {
        let (start, byte) = (at, bytes[at]);
        let unclosed = |what: &str| (start, format!("this {what} is never closed"));
        at += 1;
        let kind = match byte {
            b' ' | b'\t'..=b'\r' => continue,
            b'/' if bytes.get(at) == Some(&b'/') => {
                at = text[at..].find('\n').map_or(text.len(), |end| at + end);
                tokens.line_comments.push(start..at);
                continue;
            }
            b'/' if bytes.get(at) == Some(&b'*') => {
                at = comment_end(bytes, at + 1).ok_or_else(|| unclosed("comment"))?;
                continue;
            }
            b'"' => {
                at = quote_end(bytes, at, b'"').ok_or_else(|| unclosed("string"))?;
                Kind::Text
            }
            b'\'' => {
                let one = text[at..].chars().next().map_or(0, char::len_utf8);
                let is_character =
                    bytes.get(at) == Some(&b'\\') || bytes.get(at + one) == Some(&b'\'');
                at = if is_character {
                    quote_end(bytes, at, b'\'').ok_or_else(|| unclosed("character"))?
                } else {
                    word_end(bytes, at)
                };
                Kind::Other
            }
            b'(' | b'[' | b'{' if open.len() == MAX_NESTING => {
                return Err((start, format!("brackets nest more than {MAX_NESTING} deep")));
            }
            b'(' | b'[' | b'{' => {
                open.push(tokens.list.len());
                Kind::Open(byte, 0)
            }
            b')' | b']' | b'}' => {
                let close = tokens.list.len() as u32;
                match open.pop().map(|index| &mut tokens.list[index].kind) {
                    Some(Kind::Open(opener, end))
                        if matches!(
                            (*opener, byte),
                            (b'(', b')') | (b'[', b']') | (b'{', b'}')
                        ) =>
                    {
                        *end = close
                    }
                    _ => return Err((start, "this bracket closes nothing".into())),
                }
                Kind::Close
            }
            b'0'..=b'9' => {
                at = word_end(bytes, at);
                Kind::Other
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => {
                at = word_end(bytes, at);
                match prefixed_string_end(text, start, at) {
                    Some(end) => {
                        at = end.ok_or_else(|| unclosed("string"))?;
                        Kind::Text
                    }
                    None => Kind::Word,
                }
            }
            _ => Kind::Mark(byte),
        };
        tokens.list.push(Token { kind, start: start as u32, end: at as u32 });
    }
    match open.pop() {
        Some(index) => {
            Err((tokens.list[index].start as usize, "this bracket is never closed".into()))
        }
        None => Ok(tokens),
    }
}

fn word_end(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len()
        && matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80..)
    {
        at += 1;
    }
    at
}

fn quote_end(bytes: &[u8], mut at: usize, quote: u8) -> Option<usize> {
    while *bytes.get(at)? != quote {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn comment_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 1;
    while depth > 0 {
        (depth, at) = match bytes.get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// If the word from `start` to `at` begins a byte string or a raw string, where that ends.
fn prefixed_string_end(text: &str, start: usize, at: usize) -> Option<Option<usize>> {
    let bytes = text.as_bytes();
    if at - start > 2 || !matches!(bytes.get(at), Some(b'"' | b'#')) {
        return None;
    }
    let hashes = bytes[at..].iter().take_while(|&&byte| byte == b'#').count();
    let body = Some(at + hashes + 1).filter(|_| bytes.get(at + hashes) == Some(&b'"'))?;
    match &text[start..at] {
        "b" | "c" if hashes == 0 => Some(quote_end(bytes, body, b'"')),
        "r" | "br" | "cr" => Some(
            text[body..]
                .find(&format!("\"{}", "#".repeat(hashes)))
                .map(|end| body + end + 1 + hashes),
        ),
        _ => None,
    }
}

impl<'a> Tokens<'a> {
    /// Whether a recursive parser is safe on it. Such a parser can go one call deeper for each token
    /// of an unfinished statement, as in `- - - x`.
    pub fn is_shallow(&self) -> bool {
        let (mut starts, mut depth) = (vec![0], 0);
        (0..self.list.len()).all(|index| {
            let goes_on = matches!(self.word(index + 1), "" | "else" | "as" | "in")
                && !self.is(index + 1, b'#');
            depth += 1;
            match self.kind(index) {
                Kind::Open(..) => starts.push(depth),
                Kind::Close => depth = starts.pop().unwrap_or(0),
                _ => {}
            }
            if self.is(index, b';') || self.spelling(index) == "}" && !goes_on {
                depth = starts.last().copied().unwrap_or(0);
            }
            depth < MAX_UNFINISHED
        })
    }

    pub fn kind(&self, index: usize) -> Kind {
        if index < self.list.len() { self.list[index].kind } else { Kind::End }
    }

    pub fn is(&self, index: usize, mark: u8) -> bool {
        matches!(self.kind(index), Kind::Mark(found) | Kind::Open(found, _) if found == mark)
    }

    pub fn spelling(&self, index: usize) -> &'a str {
        &self.text[self.bytes(index..index + 1)]
    }

    /// The token's text if it is a word, or else nothing.
    pub fn word(&self, index: usize) -> &'a str {
        if matches!(self.kind(index), Kind::Word) { self.spelling(index) } else { "" }
    }

    pub fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        self.list[tokens.start].start as usize..self.list[tokens.end - 1].end as usize
    }

    /// The index after this token, or after the whole group that it opens.
    pub fn after(&self, index: usize) -> usize {
        if let Kind::Open(_, close) = self.kind(index) { close as usize + 1 } else { index + 1 }
    }

    /// The indexes from `from` to the end of its group, without looking inside other groups.
    pub fn level(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(from), |&index| Some(self.after(index)))
            .take_while(|&index| !matches!(self.kind(index), Kind::Close | Kind::End))
    }

    /// The arguments in the group that opens at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let Kind::Open(_, close) = self.kind(open) else { return Vec::new() };
        let ends =
            self.level(open + 1).filter(|&index| self.is(index, b',')).chain([close as usize]);
        let mut start = open + 1;
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end)
            .filter(|argument| !argument.is_empty())
            .collect()
    }

    /// The bracket of the call of the name at `name`, which may have `::<…>` in between.
    pub fn call_bracket(&self, name: usize) -> Option<usize> {
        let is_generic = self.is(name + 1, b':') && self.is(name + 3, b'<');
        let opens =
            |&index: &usize| self.is(index, b'(') && (!is_generic || self.is(index - 1, b'>'));
        self.level(name + 1).take(if is_generic { 60 } else { 1 }).find(opens)
    }

    /// The value of a string literal.
    pub fn string(&self, index: usize) -> String {
        let spelling = self.spelling(index);
        if let Some(plain) = spelling
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
            .filter(|plain| !plain.contains('\\'))
        {
            return plain.to_owned();
        }
        match syn::parse_str(spelling) {
            Ok(syn::Lit::Str(text)) => text.value(),
            Ok(syn::Lit::ByteStr(bytes)) => String::from_utf8_lossy(&bytes.value()).into(),
            _ => String::new(),
        }
    }
}
