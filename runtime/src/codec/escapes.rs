//! JSON strings that have escapes.

use crate::simd::{self, Escaped};

/// Reads a string from just after its opening quote, with one allocation of the right size.
/// The first `plain` bytes are known to be plain. It gives the text, and the bytes that it took.
/// Half of a surrogate pair reads as `half`, or else makes the string invalid.
#[inline(never)]
pub(super) fn unescape(json: &str, plain: usize, half: Option<char>) -> Option<(String, usize)> {
    let (mut end, mut dropped) = (plain, 0);
    while json.as_bytes().get(end) == Some(&b'\\') {
        dropped += if json.as_bytes().get(end + 1) == Some(&b'u') { 3 } else { 1 };
        end = simd::find::<Escaped>(json.as_bytes(), end + 2);
    }
    json.as_bytes().get(end).filter(|&&byte| byte == b'"')?;

    let mut text = String::with_capacity(end.saturating_sub(dropped));
    let (mut from, mut to) = (0, plain);
    while to < end {
        text.push_str(json.get(from..to)?);
        let (character, len) = escape(json.as_bytes().get(to..end)?, half)?;
        text.push(character);
        from = to + len;
        to = simd::find::<Escaped>(json.as_bytes(), from);
    }
    text.push_str(json.get(from..end)?);
    Some((text, end + 1))
}

/// The character of the escape that `bytes` starts with, and that escape's length.
#[inline(always)]
fn escape(bytes: &[u8], half: Option<char>) -> Option<(char, usize)> {
    let character = match bytes.get(1)? {
        &own @ (b'"' | b'\\' | b'/') => own.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let units = bytes.as_chunks().0.iter().map_while(code_unit);
            let character = char::decode_utf16(units).next()?.ok().or(half)?;
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

fn code_unit(escape: &[u8; 6]) -> Option<u16> {
    let mut digits = escape.strip_prefix(b"\\u")?.iter();
    digits.try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}
