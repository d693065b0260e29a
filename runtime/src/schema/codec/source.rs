//! Where the fields of a record come from and go to, in any form.

use super::{Codec, Decode};
use crate::Invalid;

/// A field's name on the wire.
#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    text: &'a str,
    literal: Option<&'a str>,
}

impl<'a> Name<'a> {
    /// A name that is only known at run time.
    pub const fn new(text: &'a str) -> Self {
        Self { text, literal: None }
    }

    /// The name in `,"name":`, which is how compact JSON introduces it unless it needs an escape.
    pub const fn from_literal(literal: &'a str) -> Self {
        let text = literal.split_at(literal.len() - 2).0.split_at(2).1;
        let mut rest = text.as_bytes();
        while let [byte, tail @ ..] = rest {
            if matches!(byte, b'"' | b'\\' | ..b' ') {
                return Self::new(text);
            }
            rest = tail;
        }
        Self { text, literal: Some(literal) }
    }

    /// Puts together again what [`as_str`](Self::as_str) and `json_literal` have returned.
    #[inline(always)]
    pub(super) fn from_parts(text: &'a str, literal: Option<&'a str>) -> Self {
        Self { text, literal }
    }

    #[inline(always)]
    pub(super) fn as_str(self) -> &'a str {
        self.text
    }

    #[inline(always)]
    pub(super) fn json_literal(self) -> Option<&'a str> {
        self.literal
    }
}

/// Where fields come from: a JSON object, a hash or a stream entry.
pub trait Source {
    /// The shortcut: moves to the value of `name` if that field is plainly next.
    fn take_if_next(&mut self, name: Name<'_>) -> bool;

    /// The shortcut: takes the end of the fields if it is plainly next.
    fn take_if_end(&mut self) -> bool;

    /// Moves to the next field's value, and returns what `find` makes of its name.
    fn next_field<T>(&mut self, find: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Invalid>;

    /// Reads the current field's value.
    fn value<C: Decode>(&mut self, codec: &C) -> Result<C::Value, Invalid>;

    /// Passes over the current field's value.
    fn skip_value(&mut self) -> Result<(), Invalid>;

    /// Moves on from a value that has been read or skipped.
    #[inline(always)]
    fn advance(&mut self) -> Result<(), Invalid> {
        Ok(())
    }

    /// Returns the index of the variant that the field `tag` names, and whether that field was
    /// consumed to find out.
    fn find_tag<S: AsRef<str>>(
        &mut self,
        tag: Name<'_>,
        variants: &[S],
    ) -> Result<(usize, bool), Invalid>;
}

/// Where fields go: a JSON object, a hash, a stream entry or serde.
pub trait Sink {
    /// Why a write fails.
    type Error;

    /// Writes one field, unless its codec leaves it out.
    fn field<C: Codec>(
        &mut self,
        name: Name<'_>,
        codec: &C,
        value: &C::Input,
    ) -> Result<(), Self::Error>;
}
