//! Splits Rust into the tokens that the scan needs, in one flat list.

use std::sync::Arc;

use super::tokens::{Kind, Token, Tokens};
use crate::diagnostic::Source;

const MAX_NESTING: usize = 256;
const LONGEST: usize = u16::MAX as usize;

/// Fails with an offset and a reason.
pub(super) fn lex(source: &Arc<Source>) -> Result<Tokens, (usize, String)> {
    let (text, bytes) = (source.text.as_str(), source.text.as_bytes());
    let list = Vec::with_capacity(bytes.len() / 6);
    let mut tokens = Tokens { source: Arc::clone(source), list, line_comments: Vec::new() };
    let (mut open, mut inside) = (Vec::new(), u32::MAX);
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
                Kind::Open(byte)
            }
            b')' | b']' | b'}' => {
                let close = tokens.list.len() as u32;
                let opener = match byte {
                    b')' => b'(',
                    b']' => b'[',
                    _ => b'{',
                };
                match open.pop().filter(|&index| tokens.is(index, opener)) {
                    Some(index) => tokens.list[index].link = close,
                    None => return Err((start, "this bracket closes nothing".into())),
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

        if let Kind::Open(_) | Kind::Close = kind {
            inside = open.last().map_or(u32::MAX, |&index| index as u32);
        }
        let end = if at - start > LONGEST { text.floor_char_boundary(start + LONGEST) } else { at };
        tokens.list.push(Token {
            kind,
            len: (end - start) as u16,
            start: start as u32,
            link: inside,
        });
    }
    match open.pop() {
        Some(index) => {
            Err((tokens.list[index].start as usize, "this bracket is never closed".into()))
        }
        None => {
            tokens.list.shrink_to_fit();
            Ok(tokens)
        }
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
