//! The types that a registry names.

use std::marker::PhantomData;

use serde::{Deserializer, Serializer};

use super::field::write_through;
use super::returned::Returned;
use super::{Codec, Decode, Form, Reader, Writer};
use crate::Invalid;

/// A generated newtype, enum, record or union.
pub trait Declared: Sized {
    /// Reads, writes and validates the type.
    fn codec() -> impl Codec<Value = Self, Input = Self>;
}

/// Refers to the codec of a declared type. Having no size, it lets types be recursive.
#[derive(Debug)]
pub struct Of<T>(PhantomData<fn() -> T>);

/// The codec of the declared type `T`.
pub const fn of<T>() -> Of<T> {
    Of(PhantomData)
}

impl<T: Declared> Decode for Of<T> {
    type Value = T;

    fn form(&self) -> Form {
        T::codec().form()
    }

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        T::codec().read_json(json)
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        T::codec().read_plain(bytes)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        T::codec().read_returned(returned)
    }
}

impl<T: Declared> Codec for Of<T> {
    type Input = T;

    write_through!(|_this, value| T::codec(), value);
}

#[doc(hidden)]
pub fn from_json<T: Declared>(json: &[u8], name: &'static str) -> Result<T, Invalid> {
    T::codec().decode_json(json).map_err(|error| error.of(name))
}

#[doc(hidden)]
pub fn from_text<T: Declared>(text: &str, name: &'static str) -> Result<T, Invalid> {
    T::codec().read_plain(text.as_bytes()).map_err(|error| error.of(name))
}

#[doc(hidden)]
pub fn to_json<T: Declared>(value: &T, name: &'static str) -> Result<Vec<u8>, Invalid> {
    T::codec().encode_json(value).map_err(|error| error.of(name))
}

#[doc(hidden)]
pub fn serialize<T: Declared, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    T::codec().serialize(value, to)
}

#[doc(hidden)]
pub fn deserialize<'de, T: Declared, D: Deserializer<'de>>(
    from: D,
    name: &'static str,
) -> Result<T, D::Error> {
    super::serde_form::through_json(from, |json| from_json(json.as_bytes(), name))
}

/// Returns `value` back if it would pass a write.
#[doc(hidden)]
pub fn checked<T: Declared>(value: T, name: &'static str) -> Result<T, Invalid> {
    T::codec().write_plain(&value, &mut Writer::new()).map_err(|error| error.of(name))?;
    Ok(value)
}
