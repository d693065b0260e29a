//! Unions with `tagging: external`: `{"Paid":{…}}`, or `"Refunded"` for a variant without fields.

use std::marker::PhantomData;

use serde::ser::{Serialize, Serializer};

use super::heap::measure;
use super::serde_form::serialize_fields;
use super::{Codec, Decode, Form, Reader, Sink, Source, Writer, one_of};
use crate::Invalid;

/// A generated union with `tagging: external`.
pub trait ExternallyTagged: Sized {
    /// The name of each variant on the wire.
    const VARIANTS: &'static [&'static str];

    /// Reads the fields of the variant at that index, to their end.
    fn read<S: Source>(source: &mut S, variant: usize) -> Result<Self, Invalid>;

    /// Writes the variant's fields in declared order.
    fn write<S: Sink>(&self, sink: &mut S) -> Result<(), S::Error>;

    /// The variant's name, and whether it has fields.
    fn variant(&self) -> (&'static str, bool);
}

/// Finds which of `variants` comes next, and lets `read` take its fields.
pub fn read_tagged<T>(
    json: &mut Reader<'_>,
    variants: &[&str],
    read: impl Fn(&mut Reader<'_>, usize) -> Result<T, Invalid>,
) -> Result<T, Invalid> {
    let read = |json: &mut Reader<'_>, variant: usize| {
        let value = json.object().and_then(|fields| read(fields, variant));
        value.map_err(|error| error.in_field(variants[variant]))
    };
    let without_fields = |variant| read(&mut Reader::new(b"{}")?, variant);
    if json.peek() != Some(b'{') {
        return without_fields(json.one_of(variants)?);
    }
    let variant = one_of(json.object()?.next_name()?.as_deref().map(str::as_bytes), variants)?;
    let value = if json.take("null") { without_fields(variant)? } else { read(json, variant)? };
    json.advance()?;
    match json.next_name()? {
        None => Ok(value),
        Some(_) => Err(Invalid::new("an object with one field, which names the variant")),
    }
}

/// Writes the variant `name`, around the fields that `write` writes if it has any.
pub(super) fn write_tagged(
    out: &mut Writer,
    name: &str,
    has_fields: bool,
    write: impl FnOnce(&mut Writer) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    if !has_fields {
        out.string(name);
        return Ok(());
    }
    out.nest(*b"{}", |out| {
        out.member_name(name);
        out.nest(*b"{}", write).map_err(|error| error.in_field(name))
    })
}

/// The codec of a generated union with `tagging: external`.
#[derive(Debug)]
pub struct TaggedCodec<T>(PhantomData<fn() -> T>);

/// The codec of the union `T`.
pub const fn tagged<T>() -> TaggedCodec<T> {
    TaggedCodec(PhantomData)
}

impl<T: ExternallyTagged> Decode for TaggedCodec<T> {
    type Value = T;

    fn form(&self) -> Form {
        Form::Json
    }

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        read_tagged(json, T::VARIANTS, |fields, variant| T::read(fields, variant))
    }
}

impl<T: ExternallyTagged> Codec for TaggedCodec<T> {
    type Input = T;

    fn heap_size(&self, value: &T) -> usize {
        measure(|sink| value.write(sink))
    }

    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        let (name, has_fields) = value.variant();
        write_tagged(out, name, has_fields, |out| value.write(out))
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        match value.variant() {
            (name, true) => to.collect_map([(name, FieldsOf(value))]),
            (name, false) => to.serialize_str(name),
        }
    }
}

struct FieldsOf<'a, T>(&'a T);

impl<T: ExternallyTagged> Serialize for FieldsOf<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serialize_fields(to, |sink| self.0.write(sink))
    }
}
