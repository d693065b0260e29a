//! The fields of a JSON object.
//!
//! Between fields, the cursor is on the quote of the next name or else on the closing bracket. So
//! a name is recognised by one comparison, however the object is spaced.

use std::borrow::Cow;

use super::{Decode, Name, Reader, Source, one_of};
use crate::Invalid;

#[cold]
pub(super) fn no_name() -> Invalid {
    Invalid::new("a quoted name and `:` in a JSON object")
}

impl<'a> Reader<'a> {
    /// Moves to the next field's value, and returns its name.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn next_name(&mut self) -> Result<Option<Cow<'a, str>>, Invalid> {
        if self.take_if_end() {
            return Ok(None);
        }
        match self.lossy_string() {
            Some(name) if self.take_spaced(":") => Ok(Some(name)),
            _ => Err(no_name()),
        }
    }

    /// Takes a string that is among `values`, and returns its index.
    #[inline(always)]
    pub(super) fn one_of<S: AsRef<str>>(&mut self, values: &[S]) -> Result<usize, Invalid> {
        one_of(self.string().as_deref().map(str::as_bytes), values)
    }

    /// [`Source::advance`], over any white space.
    #[inline(never)]
    fn advance_far(&mut self) -> Result<(), Invalid> {
        match (self.take_spaced(","), self.peek()) {
            (true, Some(b'"')) | (false, Some(b'}')) => Ok(()),
            (true, _) => Err(no_name()),
            (false, _) => Err(Invalid::new("`,` or `}` in a JSON object")),
        }
    }
}

impl Source for Reader<'_> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_if_next(&mut self, name: Name<'_>) -> bool {
        let Some(literal) = name.json_literal() else { return false };
        // The first letter rules out most other names, at less cost.
        let found = self.rest().get(1) == literal.as_bytes().get(2) && self.take(&literal[1..]);
        if found {
            self.skip_space();
        }
        found
    }

    #[inline(always)]
    fn take_if_end(&mut self) -> bool {
        let found = self.peek() != Some(b'"');
        if found {
            self.ascend();
        }
        found
    }

    #[inline(always)]
    fn next_field<T>(&mut self, find: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Invalid> {
        Ok(self.next_name()?.map(|name| find(name.as_bytes())))
    }

    #[inline(always)]
    fn value<C: Decode>(&mut self, codec: &C) -> Result<C::Value, Invalid> {
        codec.read_json(self)
    }

    #[inline(always)]
    fn skip_value(&mut self) -> Result<(), Invalid> {
        self.skip(true)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advance(&mut self) -> Result<(), Invalid> {
        match self.rest() {
            [b',', b'"', ..] => self.step(1),
            [b',', b' ', b'"', ..] => self.step(2),
            [b'}', ..] => {}
            _ => return self.advance_far(),
        }
        Ok(())
    }

    #[inline(always)]
    fn find_tag<S: AsRef<str>>(
        &mut self,
        tag: Name<'_>,
        variants: &[S],
    ) -> Result<(usize, bool), Invalid> {
        let in_tag = |error: Invalid| error.in_field(tag.as_str());
        if self.take_if_next(tag) {
            let variant = self.one_of(variants).map_err(in_tag)?;
            return self.advance().map(|()| (variant, true));
        }
        // Looking ahead with a second cursor spares buffering the fields before the tag.
        let mut ahead = self.clone();
        while let Some(name) = ahead.next_name()? {
            if name == tag.as_str() {
                return Ok((ahead.one_of(variants).map_err(in_tag)?, false));
            }
            ahead.skip_value()?;
            ahead.advance()?;
        }
        Err(in_tag(Invalid::missing()))
    }
}
