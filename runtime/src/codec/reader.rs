//! A cursor over a JSON document.

use std::borrow::Cow;

use super::escapes::unescape;
use super::source::{Name, Source};
use super::{Decode, one_of, utf8};
use crate::Invalid;
use crate::simd::{self, Escaped};

/// How deep arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// A cursor over a JSON document.
///
/// After an error its position means nothing.
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    deepest: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let text = utf8(bytes)?;
        // .NET may begin with a byte order mark.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Ok(Self { text, at: 0, depth: 0, deepest: 0 })
    }

    /// `bytes` as text, if all of it is a JSON number.
    pub(super) fn plain_number(bytes: &'a [u8]) -> Option<&'a str> {
        Self::new(bytes).ok()?.number().filter(|number| number.len() == bytes.len())
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Invalid> {
        match self.peek() {
            None => Ok(()),
            Some(_) => Err(Invalid::new("nothing after the JSON value")),
        }
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// Takes `token` if it is next.
    #[inline(always)]
    pub(super) fn take(&mut self, token: &str) -> bool {
        self.peek();
        let found = self.rest().starts_with(token.as_bytes());
        if found {
            self.at += token.len();
        }
        found
    }

    /// Takes the value that `parse` finds at the start of the input, with its length.
    #[inline(always)]
    pub(super) fn parse<T>(
        &mut self,
        parse: impl FnOnce(&'a [u8]) -> Option<(T, usize)>,
    ) -> Option<T> {
        self.peek();
        let (value, len) = parse(self.rest())?;
        self.at += len;
        Some(value)
    }

    /// Takes any number. One that is too large is infinite.
    #[inline(always)]
    pub(super) fn float(&mut self) -> Option<f64> {
        self.parse(|text| {
            // The library also takes `01`, `1.`, `.5` and `inf`, which are not JSON.
            let unsigned = text.strip_prefix(b"-").unwrap_or(text);
            let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let is_json = (whole == 1 || whole > 1 && unsigned[0] != b'0')
                && (unsigned.get(whole) != Some(&b'.')
                    || unsigned.get(whole + 1).is_some_and(u8::is_ascii_digit));
            fast_float2::parse_partial(text).ok().filter(|_| is_json)
        })
    }

    /// Takes any number, and gives its text.
    pub(super) fn number(&mut self) -> Option<&'a str> {
        self.peek();
        let start = self.at;
        self.float()?;
        self.text.get(start..self.at)
    }

    /// Takes a string of whole characters. If there is none, nothing is taken.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<Cow<'a, str>> {
        self.string_with(None)
    }

    /// Takes a string, with U+FFFD for each half of a surrogate pair. JavaScript writes one when
    /// it has cut an emoji.
    #[cold]
    pub(super) fn lossy_string(&mut self) -> Option<Cow<'a, str>> {
        self.string_with(Some(char::REPLACEMENT_CHARACTER))
    }

    #[inline(always)]
    fn string_with(&mut self, half: Option<char>) -> Option<Cow<'a, str>> {
        if self.peek()? != b'"' {
            return None;
        }
        let start = self.at + 1;
        let end = simd::find::<Escaped>(self.text.as_bytes(), start);
        if self.text.as_bytes().get(end) != Some(&b'"') {
            let (text, len) = unescape(self.text.get(start..)?, end - start, half)?;
            self.at = start + len;
            return Some(Cow::Owned(text));
        }
        self.at = end + 1;
        self.text.get(start..end).map(Cow::Borrowed)
    }

    #[inline(always)]
    fn descend(&mut self) -> Result<(), Invalid> {
        self.depth += 1;
        check_depth(self.depth)
    }

    /// Calls `item` at each item of an array.
    #[inline(always)]
    pub(super) fn array(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        if !self.take("[") {
            return self.other_array();
        }
        self.descend()?;
        if !self.take("]") {
            loop {
                item(self)?;
                match self.peek() {
                    Some(b',') => self.at += 1,
                    Some(b']') => break self.at += 1,
                    _ => return Err(Invalid::new("`,` or `]` in a JSON array")),
                }
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Whether the next value is `open` and `close` with nothing between.
    pub(super) fn has_empty(&self, open: &str, close: &str) -> bool {
        let mut ahead = self.clone();
        ahead.take(open) && ahead.take(close)
    }

    /// Lua has one empty table, which cjson writes as `{}`.
    #[cold]
    fn other_array(&mut self) -> Result<(), Invalid> {
        if self.has_empty("{", "}") { self.skip(false) } else { Err(self.refuse("a JSON array")) }
    }

    #[cold]
    fn refuse(&mut self, expected: &'static str) -> Invalid {
        match self.take("null") {
            true => Invalid::new(format!("{expected}, but it is `null`")),
            false => Invalid::new(expected),
        }
    }

    /// PHP has one empty array, which it writes as `[]`.
    #[cold]
    fn other_object(&mut self) -> Result<u8, Invalid> {
        if self.has_empty("[", "]") { Ok(b'[') } else { Err(self.refuse("a JSON object")) }
    }

    /// Enters an object. Its fields must then be read to the end.
    #[inline(always)]
    pub fn object(&mut self) -> Result<Object<'_, 'a>, Invalid> {
        let separator = if self.peek() == Some(b'{') { b'{' } else { self.other_object()? };
        self.descend()?;
        Ok(Object { json: self, separator })
    }

    /// Takes any value, and gives its text and how deep it nests.
    #[inline]
    pub(super) fn raw(&mut self) -> Result<(&'a str, usize), Invalid> {
        self.skip_and_give(false)
    }

    /// The same, for a field that the type does not declare.
    pub(super) fn undeclared(&mut self) -> Result<(&'a str, usize), Invalid> {
        self.skip_and_give(true)
    }

    #[inline]
    fn skip_and_give(&mut self, allows_nan: bool) -> Result<(&'a str, usize), Invalid> {
        self.peek();
        let start = self.at;
        self.deepest = self.depth;
        self.skip(allows_nan)?;
        Ok((self.text.get(start..self.at).unwrap_or_default(), self.deepest - self.depth))
    }

    #[inline(always)]
    fn skip(&mut self, allows_nan: bool) -> Result<(), Invalid> {
        let skipped = match self.peek() {
            Some(b'[' | b'{') => return self.skip_nested(allows_nan),
            Some(b'"') => self.string().is_some() || self.lossy_string().is_some(),
            Some(b't') => self.take("true"),
            Some(b'f') => self.take("false"),
            Some(b'n') => self.take("null"),
            _ => self.float().is_some(),
        };
        if skipped { Ok(()) } else { self.skip_nan(allows_nan) }
    }

    /// Python writes these words, which are not JSON.
    #[cold]
    fn skip_nan(&mut self, is_allowed: bool) -> Result<(), Invalid> {
        match ["NaN", "Infinity", "-Infinity"].into_iter().any(|word| self.take(word)) {
            true if is_allowed => Ok(()),
            true => Err(Invalid::new("a JSON value, which cannot be `NaN` or `Infinity`")),
            false => Err(Invalid::new("a JSON value")),
        }
    }

    fn skip_nested(&mut self, allows_nan: bool) -> Result<(), Invalid> {
        self.deepest = self.deepest.max(self.depth + 1);
        if self.peek() == Some(b'[') {
            return self.array(|json| json.skip(allows_nan));
        }
        let mut object = self.object()?;
        while object.next_name()?.is_some() {
            object.json.skip(allows_nan)?;
        }
        Ok(())
    }
}

#[inline(always)]
pub(super) fn check_depth(depth: usize) -> Result<(), Invalid> {
    if depth > MAX_DEPTH {
        return Err(Invalid::new("JSON that nests at most 128 deep"));
    }
    Ok(())
}

/// The fields of a JSON object.
#[derive(Debug)]
pub struct Object<'r, 'a> {
    pub(super) json: &'r mut Reader<'a>,
    /// What comes before the next name. The opening brace is left unread so that it can serve.
    separator: u8,
}

impl<'a> Object<'_, 'a> {
    #[inline(always)]
    pub(super) fn next_name(&mut self) -> Result<Option<Cow<'a, str>>, Invalid> {
        let separator = std::mem::replace(&mut self.separator, b',');
        let opening = separator != b',';
        self.json.at += usize::from(opening);
        if self.json.take("}") || separator == b'[' && self.json.take("]") {
            self.json.depth -= 1;
            return Ok(None);
        }
        if !opening && !self.json.take(",") {
            return Err(Invalid::new("`,` or `}` in a JSON object"));
        }
        match self.json.string().or_else(|| self.json.lossy_string()) {
            Some(name) if self.json.take(":") => Ok(Some(name)),
            _ => Err(Invalid::new("a quoted name and `:` in a JSON object")),
        }
    }

    #[inline(always)]
    fn read_tag<S: AsRef<str>>(&mut self, variants: &[S]) -> Result<usize, Invalid> {
        one_of(self.json.string().as_deref().map(str::as_bytes), variants)
    }
}

impl Source for Object<'_, '_> {
    #[inline(always)]
    fn take_if_next(&mut self, name: Name<'_>) -> bool {
        let Some(literal) = name.json_literal() else { return false };
        let Some((&first, rest)) = self.json.rest().split_first() else { return false };
        let name = &literal[1..];
        let len = if first != self.separator {
            return false;
        } else if rest.starts_with(name) {
            literal.len()
        } else if rest.strip_prefix(b" ").is_some_and(|rest| rest.starts_with(name)) {
            // Python puts a space after each comma.
            std::hint::cold_path();
            literal.len() + 1
        } else {
            return false;
        };
        self.json.at += len;
        self.separator = b',';
        true
    }

    #[inline(always)]
    fn take_if_end(&mut self) -> bool {
        let found = self.json.rest().first() == Some(&b'}');
        if found {
            self.json.at += 1;
            self.json.depth -= 1;
        }
        found
    }

    #[inline(always)]
    fn next_field<T>(&mut self, find: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Invalid> {
        Ok(self.next_name()?.map(|name| find(name.as_bytes())))
    }

    #[inline(always)]
    fn value<C: Decode>(&mut self, codec: &C) -> Result<C::Value, Invalid> {
        codec.read_json(self.json)
    }

    fn skip_value(&mut self) -> Result<(), Invalid> {
        self.json.skip(true)
    }

    #[inline(always)]
    fn find_tag<S: AsRef<str>>(
        &mut self,
        tag: Name<'_>,
        variants: &[S],
    ) -> Result<(usize, bool), Invalid> {
        let in_tag = |error: Invalid| error.in_field(tag.as_str());
        if self.take_if_next(tag) {
            return Ok((self.read_tag(variants).map_err(in_tag)?, true));
        }
        // Looking ahead with a second cursor spares buffering the fields before the tag.
        let mut ahead = Object { json: &mut self.json.clone(), separator: self.separator };
        while let Some(name) = ahead.next_name()? {
            if name == tag.as_str() {
                return Ok((ahead.read_tag(variants).map_err(in_tag)?, false));
            }
            ahead.skip_value()?;
        }
        Err(in_tag(Invalid::missing()))
    }
}
