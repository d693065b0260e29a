//! The buffer that values are encoded into.

use std::cell::Cell;

use super::Codec;
use super::reader::check_depth;
use super::source::{Name, Sink};
use crate::Invalid;
use crate::schema::simd::{self, Escaped};

/// A buffer that has grown past this is not kept for the next value.
const MAX_SPARE: usize = 256 << 10;

thread_local! {
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// The buffer that values are encoded into.
///
/// Each thread reuses one allocation, so encoding need not guess a value's size.
#[derive(Debug)]
pub struct Writer {
    bytes: Vec<u8>,
    depth: usize,
}

impl Writer {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { bytes: SPARE.try_with(Cell::take).unwrap_or_default(), depth: 0 }
    }

    #[inline]
    pub(super) fn collect(
        write: impl FnOnce(&mut Self) -> Result<(), Invalid>,
    ) -> Result<Vec<u8>, Invalid> {
        let mut out = Self::new();
        write(&mut out)?;
        if out.bytes.len() > MAX_SPARE {
            return Ok(std::mem::take(&mut out.bytes));
        }
        Ok(out.bytes.clone())
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Writes text that needs no escapes as a JSON string.
    #[inline(always)]
    pub(super) fn quoted(&mut self, text: &[u8]) {
        self.bytes.reserve(text.len() + 2);
        self.bytes.push(b'"');
        self.raw(text);
        self.bytes.push(b'"');
    }

    #[inline(always)]
    pub(super) fn string(&mut self, text: &str) {
        if simd::contains::<Escaped>(text.as_bytes()) {
            json_escape_simd::escape_into(text, &mut self.bytes);
        } else {
            self.quoted(text.as_bytes());
        }
    }

    /// Writes finished JSON that nests `depth` deep.
    #[inline]
    pub(super) fn embed(&mut self, json: &str, depth: usize) -> Result<(), Invalid> {
        check_depth(self.depth + depth)?;
        self.raw(json.as_bytes());
        Ok(())
    }

    /// Writes an array or an object. `members` puts a comma before each member, and the first
    /// comma then becomes the opening bracket.
    #[inline(always)]
    pub(super) fn nest(
        &mut self,
        [open, close]: [u8; 2],
        members: impl FnOnce(&mut Self) -> Result<(), Invalid>,
    ) -> Result<(), Invalid> {
        self.depth += 1;
        check_depth(self.depth)?;
        let start = self.bytes.len();
        members(self)?;
        match self.bytes.get_mut(start) {
            Some(comma) => *comma = open,
            None => self.bytes.push(open),
        }
        self.bytes.push(close);
        self.depth -= 1;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn member_name(&mut self, name: &str) {
        self.bytes.push(b',');
        self.string(name);
        self.bytes.push(b':');
    }
}

impl Sink for Writer {
    type Error = Invalid;

    #[inline(always)]
    fn field<C: Codec>(
        &mut self,
        name: Name<'_>,
        codec: &C,
        value: &C::Input,
    ) -> Result<(), Invalid> {
        if codec.omits(value, false) {
            return Ok(());
        }
        match name.json_literal() {
            Some(literal) => self.raw(literal.as_bytes()),
            None => self.member_name(name.as_str()),
        }
        codec.write_json(value, self).map_err(|error| error.in_field(name.as_str()))
    }
}

impl Drop for Writer {
    #[inline]
    fn drop(&mut self) {
        if self.bytes.capacity() <= 2 * MAX_SPARE {
            self.bytes.clear();
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.bytes)));
        }
    }
}
