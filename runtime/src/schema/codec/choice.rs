//! Enums, and finding a text among their values or the variants of a union.

use std::marker::PhantomData;

use serde::Serializer;

use super::{Codec, Decode, Reader, STRING, Writer};
use crate::Invalid;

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

/// The index of `text` among the `values` of an enum or of a union's tag.
#[inline(always)]
pub(crate) fn one_of<S: AsRef<str>>(text: Option<&[u8]>, values: &[S]) -> Result<usize, Invalid> {
    let index = values.iter().position(|value| Some(value.as_ref().as_bytes()) == text);
    index.ok_or_else(|| Invalid::new(describe_choice(values)))
}

#[cold]
pub(crate) fn describe_choice<S: AsRef<str>>(values: &[S]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = values.iter().take(SHOWN).map(|v| format!("`{}`", v.as_ref())).collect();
    match values.len().saturating_sub(SHOWN) {
        0 => format!("one of {}", shown.join(", ")),
        more => format!("one of {} and {more} more", shown.join(", ")),
    }
}
