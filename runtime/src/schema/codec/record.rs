//! Records, and unions that have a tag field.

use std::marker::PhantomData;

use super::heap::measure;
use super::returned::{Returned, Shape, by_position, read_text};
use super::serde_form::serialize_fields;
use super::{Codec, Decode, Form, Reader, Sink, Source, Writer};
use crate::Invalid;

/// A generated record or union.
pub trait Record: Sized {
    /// Every field name that a value of this type may write.
    const NAMES: &'static [&'static str];

    /// Reads the fields, to their end.
    fn read<S: Source>(source: &mut S) -> Result<Self, Invalid>;

    /// Writes the fields in declared order, the tag first.
    fn write<S: Sink>(&self, sink: &mut S) -> Result<(), S::Error>;
}

/// The codec of a generated record or union.
struct RecordCodec<T>(PhantomData<fn() -> T>);

impl<T: Record> super::Declared for T {
    #[inline(always)]
    fn codec() -> impl Codec<Value = Self, Input = Self> {
        RecordCodec(PhantomData)
    }
}

impl<T: Record> Decode for RecordCodec<T> {
    type Value = T;

    fn form(&self) -> Form {
        Form::Json
    }

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        T::read(json.object()?)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        match returned.shape() {
            Shape::Array(items) => T::read(&mut by_position(T::NAMES, items)?),
            _ => read_text(self, returned, "an array or JSON"),
        }
    }
}

impl<T: Record> Codec for RecordCodec<T> {
    type Input = T;

    fn heap_size(&self, value: &T) -> usize {
        measure(|sink| value.write(sink))
    }

    #[inline]
    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        out.nest(*b"{}", |out| value.write(out))
    }

    fn serialize<S: serde::Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        serialize_fields(to, |sink| value.write(sink))
    }
}
