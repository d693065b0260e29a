//! The form in which a script returns a value: scalars as they are, and the rest as arrays or JSON.

use super::source::{Name, Source};
use super::{Decode, Form};
use crate::Invalid;

/// What a script returned, or an item of that.
pub trait Returned: Sized {
    /// What it is.
    fn shape(&self) -> Shape<'_, Self>;
}

/// The shapes of [`Returned`].
#[derive(Debug)]
pub enum Shape<'a, R> {
    /// Lua's `nil` or `false`.
    Nil,
    /// A number, or `true`.
    Int(i64),
    /// A string or a status.
    Text(&'a [u8]),
    /// A table.
    Array(&'a [R]),
    /// An error inside a table, as `redis.pcall` returns it.
    Error,
}

#[cold]
pub(super) fn refusal(expected: &str, returned: &impl Returned) -> Invalid {
    let found = match returned.shape() {
        Shape::Nil => "nil",
        Shape::Int(_) => "a number",
        Shape::Text(_) => "a string",
        Shape::Array(_) => "an array",
        Shape::Error => "an error",
    };
    Invalid::new(format!("{expected}, but found {found}"))
}

/// Reads what is no array as the plain form.
#[inline]
pub(super) fn read_single<C: Decode + ?Sized>(
    codec: &C,
    returned: &impl Returned,
) -> Result<C::Value, Invalid> {
    match returned.shape() {
        Shape::Int(number) => codec.read_plain(itoa::Buffer::new().format(number).as_bytes()),
        Shape::Text(text) => codec.read_plain(text),
        _ if codec.form() == Form::Plain => Err(refusal("a string or a number", returned)),
        _ => Err(refusal("JSON in a string", returned)),
    }
}

/// Reads a string as the plain form, and refuses all else as not what is `expected`.
#[inline]
pub(super) fn read_text<C: Decode>(
    codec: &C,
    returned: &impl Returned,
    expected: &str,
) -> Result<C::Value, Invalid> {
    match returned.shape() {
        Shape::Text(text) => codec.read_plain(text),
        _ => Err(refusal(expected, returned)),
    }
}

/// The fields of a record, from their values in declared order. Lua ends an array at its first
/// `nil`, so the last ones may be absent.
pub(super) fn by_position<'a>(
    names: &'a [&'a str],
    items: &'a [impl Returned],
) -> Result<impl Source, Invalid> {
    if items.len() > names.len() {
        return Err(Invalid::new(format!("an array of at most {} items", names.len())));
    }
    Ok(Positions { names, items, taken: 0 })
}

struct Positions<'a, R> {
    names: &'a [&'a str],
    items: &'a [R],
    taken: usize,
}

impl<R: Returned> Source for Positions<'_, R> {
    fn take_if_next(&mut self, name: Name<'_>) -> bool {
        let is_next = !self.take_if_end() && self.names[self.taken] == name.as_str();
        self.taken += usize::from(is_next);
        is_next
    }

    fn take_if_end(&mut self) -> bool {
        self.taken == self.items.len()
    }

    fn next_field<T>(&mut self, find: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Invalid> {
        let found = (!self.take_if_end()).then(|| find(self.names[self.taken].as_bytes()));
        self.taken += usize::from(found.is_some());
        Ok(found)
    }

    fn value<C: Decode>(&mut self, codec: &C) -> Result<C::Value, Invalid> {
        codec.read_returned(self.items[..self.taken].last().ok_or_else(Invalid::missing)?)
    }

    fn skip_value(&mut self) -> Result<(), Invalid> {
        Ok(())
    }

    fn find_tag<S: AsRef<str>>(&mut self, _: Name<'_>, _: &[S]) -> Result<(usize, bool), Invalid> {
        Err(Invalid::new("a union as JSON in a string, but found an array"))
    }
}
