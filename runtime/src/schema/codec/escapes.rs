//! JSON strings that have escapes.

use std::cell::Cell;

use crate::schema::simd::{self, Escaped};

/// A buffer that has grown past this is not kept for the next string.
const MAX_SPARE: usize = 64 << 10;

thread_local! {
    /// A string's length is only known at its end, so it is gathered here and then copied.
    static SPARE: Cell<String> = const { Cell::new(String::new()) };
}

/// Reads a string from just after its opening quote, and returns what follows it too.
/// Half of a surrogate pair reads as `half`, or else makes the string invalid.
pub(super) fn unescape(json: &str, half: Option<char>) -> Option<(String, &str)> {
    let mut buffer = SPARE.try_with(Cell::take).unwrap_or_default();
    buffer.clear();
    let rest = gather(json, half, &mut buffer)?;
    if buffer.capacity() > MAX_SPARE {
        buffer.shrink_to_fit();
        return Some((buffer, rest));
    }
    let text = buffer.clone();
    let _ = SPARE.try_with(|spare| spare.set(buffer));
    Some((text, rest))
}

#[inline(never)]
fn gather<'a>(mut json: &'a str, half: Option<char>, text: &mut String) -> Option<&'a str> {
    loop {
        let (plain, rest) = json.split_at(simd::find::<Escaped>(json.as_bytes(), 0));
        text.push_str(plain);
        if let Some(after) = rest.strip_prefix("\"") {
            return Some(after);
        }
        let (character, len) = escape(rest.as_bytes(), half)?;
        text.push(character);
        // Python escapes all that is not ASCII, so most scripts come as runs of `\uXXXX`.
        let mut run = &rest.as_bytes()[len..];
        while let Some(character) = code_unit(run).and_then(|unit| char::from_u32(unit.into())) {
            text.push(character);
            run = &run[6..];
        }
        json = &rest[rest.len() - run.len()..];
    }
}

/// The character of the escape that `bytes` starts with, and that escape's length.
#[inline(always)]
fn escape(bytes: &[u8], half: Option<char>) -> Option<(char, usize)> {
    let character = match bytes.strip_prefix(b"\\")?.first()? {
        &own @ (b'"' | b'\\' | b'/') => own.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let units = bytes.chunks(6).map_while(code_unit);
            let character = char::decode_utf16(units).next()?.ok().or(half)?;
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

/// The value of each hexadecimal digit, and -1 for other bytes.
const HEX: [i8; 256] = {
    let (mut table, mut byte) = ([-1; 256], 0);
    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as i8;
        }
        byte += 1;
    }
    table
};

/// The value of the `\uXXXX` that `bytes` starts with.
#[inline(always)]
fn code_unit(bytes: &[u8]) -> Option<u16> {
    let [b'\\', b'u', digits @ ..] = bytes.first_chunk::<6>()? else { return None };
    let unit = digits.iter().fold(0, |unit, &digit| unit << 4 | i32::from(HEX[usize::from(digit)]));
    unit.try_into().ok()
}
