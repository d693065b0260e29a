//! A cursor over a JSON document.

use std::borrow::Cow;

use super::escapes::unescape;
use super::object::no_name;
use super::{Source, Wide, utf8};
use crate::Invalid;
use crate::schema::simd::{self, Escaped};

/// How deep arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// A cursor over a JSON document.
///
/// A value is read from its first byte: what takes the punctuation before it takes the white space
/// too. After an error the position means nothing.
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    rest: &'a str,
    depth: usize,
    deepest: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let mut json = Self { rest: utf8(bytes)?, depth: 0, deepest: 0 };
        // .NET may begin with a byte order mark.
        json.take("\u{feff}");
        json.skip_space();
        Ok(json)
    }

    /// `bytes` as text, if all of it is a JSON number.
    pub(super) fn plain_number(bytes: &'a [u8]) -> Option<&'a str> {
        Self::new(bytes).ok()?.number().filter(|number| number.len() == bytes.len())
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Invalid> {
        self.skip_space();
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(Invalid::new("nothing after the JSON value"))
        }
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest.as_bytes()
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    /// Passes over `len` bytes, which must be whole characters.
    #[inline(always)]
    pub(super) fn step(&mut self, len: usize) {
        self.rest = &self.rest[len..];
    }

    #[inline(always)]
    pub(super) fn skip_space(&mut self) {
        match self.rest() {
            [b'!'..=u8::MAX, ..] | [] => {}
            // Python puts one space after each comma and colon.
            [b' ', b'!'..0x80, ..] => self.step(1),
            _ => self.rest = after_space(self.rest),
        }
    }

    /// Takes `token` if it is next.
    #[inline(always)]
    pub(super) fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Takes `mark` if it is next, and the white space on both sides of it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take_spaced(&mut self, mark: &str) -> bool {
        let found = self.take(mark) || {
            self.skip_space();
            self.take(mark)
        };
        if found {
            self.skip_space();
        }
        found
    }

    #[inline(always)]
    pub(super) fn boolean(&mut self) -> Option<bool> {
        // Which of the two it is cannot be predicted, so that takes no branch.
        let word = simd::word(self.rest());
        let value = word as u32 == u32::from_le_bytes(*b"true");
        let expected = if value { word } else { u64::from_le_bytes(*b"false\0\0\0") };
        ((word ^ expected) << 24 == 0).then(|| self.step(5 - usize::from(value))).map(|()| value)
    }

    /// Takes an integer in plain digits. If there is none, nothing is taken.
    #[inline(always)]
    pub(super) fn integer(&mut self, may_be_negative: bool) -> Option<Wide> {
        let (value, len) = Wide::parse_start(self.rest(), may_be_negative)?;
        if let Some(b'.' | b'e' | b'E') = self.rest().get(len) {
            return None;
        }
        self.step(len);
        Some(value)
    }

    /// Takes any number. One that is too large is infinite.
    #[inline]
    pub(super) fn float(&mut self) -> Option<f64> {
        // The library also takes `01`, `1.`, `.5` and `inf`, which are not JSON.
        let unsigned = self.rest().strip_prefix(b"-").unwrap_or(self.rest());
        let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let is_json = (whole == 1 || whole > 1 && unsigned[0] != b'0')
            && (unsigned.get(whole) != Some(&b'.')
                || unsigned.get(whole + 1).is_some_and(u8::is_ascii_digit));
        let (value, len) = fast_float2::parse_partial(self.rest).ok().filter(|_| is_json)?;
        self.step(len);
        Some(value)
    }

    /// Takes any number, and returns its text.
    #[inline]
    pub(super) fn number(&mut self) -> Option<&'a str> {
        let start = self.rest;
        (self.integer(true).is_some() || self.float().is_some()).then(|| self.since(start))
    }

    /// What has been taken since `start` was the rest.
    #[inline]
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    /// Takes a string that has no escapes. If there is none, nothing is taken.
    #[inline(always)]
    pub(super) fn plain_string(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix("\"")?;
        let (text, rest) = inside.split_at_checked(simd::find::<Escaped>(inside.as_bytes(), 0))?;
        self.rest = rest.strip_prefix("\"")?;
        Some(text)
    }

    /// Takes a string of whole characters. If there is none, nothing is taken.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<Cow<'a, str>> {
        match self.plain_string() {
            Some(text) => Some(Cow::Borrowed(text)),
            None => self.escaped_string(None).map(Cow::Owned),
        }
    }

    /// Takes a string, with U+FFFD for each half of a surrogate pair. JavaScript writes one when
    /// it has cut an emoji.
    #[inline(always)]
    pub(super) fn lossy_string(&mut self) -> Option<Cow<'a, str>> {
        match self.plain_string() {
            Some(text) => Some(Cow::Borrowed(text)),
            None => self.escaped_string(Some(char::REPLACEMENT_CHARACTER)).map(Cow::Owned),
        }
    }

    /// Takes any string. Half of a surrogate pair reads as `half`, or else nothing is taken.
    pub(super) fn escaped_string(&mut self, half: Option<char>) -> Option<String> {
        let (text, rest) = unescape(self.rest.strip_prefix("\"")?, half)?;
        self.rest = rest;
        Some(text)
    }

    /// Takes the bracket that begins an array or an object.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn descend(&mut self) -> Result<(), Invalid> {
        self.step(1);
        self.skip_space();
        self.depth += 1;
        check_depth(self.depth)
    }

    /// Takes the bracket that ends an array or an object.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn ascend(&mut self) {
        self.step(1);
        self.depth -= 1;
    }

    /// Calls `item` at each item of an array.
    #[inline(always)]
    pub(super) fn array(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        if self.peek() != Some(b'[') {
            return self.other_array();
        }
        self.descend()?;
        let mut has_more = self.peek() != Some(b']');
        while has_more {
            item(self)?;
            has_more = self.take_spaced(",");
        }
        if self.peek() != Some(b']') {
            return Err(Invalid::new("`,` or `]` in a JSON array"));
        }
        self.ascend();
        Ok(())
    }

    /// Whether the next value is `open` and `close` with nothing between.
    pub(super) fn has_empty(&self, open: &str, close: &str) -> bool {
        let mut ahead = self.clone();
        ahead.take_spaced(open) && ahead.take(close)
    }

    /// Lua has one empty table, which cjson writes as `{}`.
    #[cold]
    fn other_array(&mut self) -> Result<(), Invalid> {
        if self.has_empty("{", "}") { self.skip(false) } else { Err(self.refuse("a JSON array")) }
    }

    #[cold]
    fn refuse(&mut self, expected: &'static str) -> Invalid {
        if self.take("null") {
            Invalid::new(format!("{expected}, but it is `null`"))
        } else {
            Invalid::new(expected)
        }
    }

    /// Enters an object, and is then the [`Source`] of its fields. They must be read to the end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn object(&mut self) -> Result<&mut Self, Invalid> {
        if self.peek() != Some(b'{') {
            return self.other_object().map(|()| self);
        }
        self.descend()?;
        if let Some(b'"' | b'}') = self.peek() { Ok(self) } else { Err(no_name()) }
    }

    /// PHP has one empty array, which it writes as `[]`.
    #[cold]
    fn other_object(&mut self) -> Result<(), Invalid> {
        if self.has_empty("[", "]") { self.descend() } else { Err(self.refuse("a JSON object")) }
    }

    /// Takes any value, and returns its text and how deep it nests.
    #[inline]
    pub(super) fn raw(&mut self, allows_nan: bool) -> Result<(&'a str, usize), Invalid> {
        let start = self.rest;
        self.deepest = self.depth;
        self.skip(allows_nan)?;
        Ok((self.since(start), self.deepest - self.depth))
    }

    #[inline(always)]
    pub(super) fn skip(&mut self, allows_nan: bool) -> Result<(), Invalid> {
        let skipped = match self.peek() {
            Some(b'[' | b'{') => return self.skip_nested(allows_nan),
            Some(b'"') => self.lossy_string().is_some(),
            Some(b't' | b'f') => self.boolean().is_some(),
            Some(b'n') => self.take("null"),
            _ => self.number().is_some(),
        };
        if skipped { Ok(()) } else { self.skip_nan(allows_nan) }
    }

    /// Python writes these words, which are not JSON.
    #[cold]
    fn skip_nan(&mut self, is_allowed: bool) -> Result<(), Invalid> {
        if !["NaN", "Infinity", "-Infinity"].into_iter().any(|word| self.take(word)) {
            return Err(Invalid::new("a JSON value"));
        }
        if !is_allowed {
            return Err(Invalid::new("a JSON value, which cannot be `NaN` or `Infinity`"));
        }
        Ok(())
    }

    fn skip_nested(&mut self, allows_nan: bool) -> Result<(), Invalid> {
        self.deepest = self.deepest.max(self.depth + 1);
        if self.peek() == Some(b'[') {
            return self.array(|json| json.skip(allows_nan));
        }
        self.object()?;
        while self.next_name()?.is_some() {
            self.skip(allows_nan)?;
            self.advance()?;
        }
        Ok(())
    }
}

/// `text` without the white space at its start, which is most often a new line and its indent.
#[inline(never)]
fn after_space(text: &str) -> &str {
    let mut rest = text.strip_prefix("\n").unwrap_or(text);
    while let Some(after) = rest.strip_prefix("  ") {
        rest = after;
    }
    match rest.as_bytes().first() {
        Some(..=b' ') => rest.trim_start_matches([' ', '\n', '\r', '\t']),
        _ => rest,
    }
}

#[inline(always)]
pub(super) fn check_depth(depth: usize) -> Result<(), Invalid> {
    if depth > MAX_DEPTH {
        return Err(Invalid::new("JSON that nests at most 128 deep"));
    }
    Ok(())
}
