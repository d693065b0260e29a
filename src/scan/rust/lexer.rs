//! Splits Rust into tokens, in one flat list.

use crate::scan::front_end::SyntaxError;
use crate::scan::ir::Interval;

#[derive(Clone, Copy)]
pub(super) enum TokenKind {
    Word,
    /// A string, a byte string or a character.
    Text,
    Number,
    Lifetime,
    Mark(u8),
    /// Two marks that are one token, such as `::`.
    Pair(u8, u8),
    Open(u8),
    /// A closing bracket, or the end of the file.
    Close,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub bytes: Interval,
    /// The index of the token after this one, or after the whole group that it opens.
    pub next: usize,
}

/// Returns the tokens, of which the last is the end of the file, and the line comments.
pub(super) fn lex(text: &str) -> Result<(Vec<Token>, Vec<Interval>), SyntaxError> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::<Token>::with_capacity(bytes.len() / 4);
    let (mut comments, mut open) = (Vec::new(), Vec::new());
    let mut at = if text.starts_with("#!/") { line_end(bytes, 0) } else { 0 };
    while at < bytes.len() {
        let (start, byte) = (at, bytes[at]);
        let unclosed = |what: &str| (start, format!("this {what} is never closed"));
        at += 1;
        let second = if at < bytes.len() { bytes[at] } else { 0 };
        let kind = match (byte, second) {
            (b' ' | b'\t'..=b'\r', _) => continue,
            (b'/', b'/') => {
                at = line_end(bytes, at);
                comments.push(Interval { start: start as u32, end: at as u32 });
                continue;
            }
            (b'/', b'*') => {
                at = comment_end(bytes, at + 1).ok_or_else(|| unclosed("comment"))?;
                continue;
            }
            (b'"', _) => {
                at = quote_end(bytes, at, b'"').ok_or_else(|| unclosed("string"))?;
                TokenKind::Text
            }
            (b'\'', _) => {
                let one = text[at..].chars().next().map_or(0, char::len_utf8);
                if second == b'\\' || bytes.get(at + one) == Some(&b'\'') {
                    at = quote_end(bytes, at, b'\'').ok_or_else(|| unclosed("character"))?;
                    TokenKind::Text
                } else {
                    at = word_end(bytes, at);
                    TokenKind::Lifetime
                }
            }
            (b'(' | b'[' | b'{', _) => {
                open.push((tokens.len(), byte));
                TokenKind::Open(byte)
            }
            (b')' | b']' | b'}', _) => {
                let closes = |open| matches!(&[open, byte], b"()" | b"[]" | b"{}");
                let Some((index, _)) = open.pop().filter(|&(_, open)| closes(open)) else {
                    return Err((start, "this bracket closes nothing".into()));
                };
                tokens[index].next = tokens.len() + 1;
                TokenKind::Close
            }
            (b'0'..=b'9', _) => {
                at = word_end(bytes, at);
                TokenKind::Number
            }
            (b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., _) => {
                at = word_end(bytes, at);
                match prefixed_string_end(text, start, at) {
                    Some(end) => {
                        at = end.ok_or_else(|| unclosed("string"))?;
                        TokenKind::Text
                    }
                    // A raw name, such as `r#type`, is never a keyword.
                    None if byte == b'r' && second == b'#' => {
                        at = word_end(bytes, at + 1);
                        TokenKind::Word
                    }
                    None => TokenKind::Word,
                }
            }
            (b':', b':') | (b'.', b'.') | (b'=' | b'-', b'>') | (b'=' | b'!' | b'+', b'=') => {
                at += 1;
                TokenKind::Pair(byte, second)
            }
            _ => TokenKind::Mark(byte),
        };
        let bytes = Interval { start: start as u32, end: at as u32 };
        tokens.push(Token { kind, bytes, next: tokens.len() + 1 });
    }
    if let Some((index, _)) = open.pop() {
        return Err((tokens[index].bytes.start as usize, "this bracket is never closed".into()));
    }
    let bytes = Interval { start: text.len() as u32, end: text.len() as u32 };
    tokens.push(Token { kind: TokenKind::Close, bytes, next: tokens.len() });
    Ok((tokens, comments))
}

fn line_end(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() && !matches!(bytes[at], b'\n' | b'\r') {
        at += 1;
    }
    at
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
