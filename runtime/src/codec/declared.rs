//! The types that a registry names.

use std::borrow::Borrow;
use std::marker::PhantomData;

use serde::{Deserializer, Serializer};

use super::field::write_through;
use super::returned::Returned;
use super::{Codec, Decode, Form, Reader, STRING, Writer, one_of};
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

/// Gives `value` back if it would pass a write.
#[doc(hidden)]
pub fn checked<T: Declared>(value: T, name: &'static str) -> Result<T, Invalid> {
    T::codec().write_plain(&value, &mut Writer::new()).map_err(|error| error.of(name))?;
    Ok(value)
}

/// A generated newtype.
pub trait Newtype {
    /// The type that it wraps.
    type Inner;

    #[doc(hidden)]
    fn from_checked(inner: Self::Inner) -> Self;

    #[doc(hidden)]
    fn inner(&self) -> &Self::Inner;
}

/// The codec of a newtype.
#[derive(Debug)]
pub struct Wrap<T, C> {
    pub(super) inner: C,
    newtype: PhantomData<fn() -> T>,
}

/// The newtype `T`, checked by `inner`, which must be at least as strict as `T` itself.
#[doc(hidden)]
pub const fn wrap<T, C>(inner: C) -> Wrap<T, C> {
    Wrap { inner, newtype: PhantomData }
}

impl<T: Newtype, C: Decode<Value = T::Inner>> Decode for Wrap<T, C> {
    type Value = T;

    fn form(&self) -> Form {
        self.inner.form()
    }

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        self.inner.read_json(json).map(T::from_checked)
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        self.inner.read_plain(bytes).map(T::from_checked)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        self.inner.read_returned(returned).map(T::from_checked)
    }
}

impl<T: Newtype, C: Codec<Value = T::Inner>> Codec for Wrap<T, C>
where
    T::Inner: Borrow<C::Input>,
{
    type Input = T;

    write_through!(|this, value| this.inner, value.inner().borrow());
}

/// A generated enum.
pub trait Enum: Copy + 'static {
    /// The values on the wire, in declared order.
    const VALUES: &'static [&'static str];
    /// The variants, in the same order.
    const VARIANTS: &'static [Self];

    /// The value on the wire.
    fn value(self) -> &'static str;
}

/// Reads one of a list of values, as its index.
#[derive(Debug, Clone, Copy)]
pub struct Choice<'a>(pub &'a [&'a str]);

impl Decode for Choice<'_> {
    type Value = usize;

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<usize, Invalid> {
        json.one_of(self.0)
    }

    #[inline(always)]
    fn read_plain(&self, bytes: &[u8]) -> Result<usize, Invalid> {
        one_of(Some(bytes), self.0)
    }
}

impl Codec for Choice<'_> {
    type Input = usize;

    fn write_json(&self, index: &usize, out: &mut Writer) -> Result<(), Invalid> {
        STRING.write_json(self.0[*index], out)
    }

    fn write_plain(&self, index: &usize, out: &mut Writer) -> Result<(), Invalid> {
        STRING.write_plain(self.0[*index], out)
    }

    fn serialize<S: Serializer>(&self, index: &usize, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self.0[*index])
    }
}

/// The codec of a generated enum.
#[derive(Debug)]
pub struct EnumCodec<T>(PhantomData<fn() -> T>);

impl<T> Default for EnumCodec<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Enum> Decode for EnumCodec<T> {
    type Value = T;

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        Choice(T::VALUES).read_json(json).map(|index| T::VARIANTS[index])
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        Choice(T::VALUES).read_plain(bytes).map(|index| T::VARIANTS[index])
    }
}

impl<T: Enum> Codec for EnumCodec<T> {
    type Input = T;

    #[inline]
    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        STRING.write_json(value.value(), out)
    }

    #[inline]
    fn write_plain(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        STRING.write_plain(value.value(), out)
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(value.value())
    }
}
