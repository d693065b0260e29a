//! Writes a schema with the static codec that each of its parts stands for.

use serde::Serializer;
use serde::ser::Error;

use super::Dynamic;
use super::objects::{Inspect, Node};
use super::schema::{Field, Schema, Union};
use crate::Invalid;
use crate::schema::codec::tagged::write_tagged;
use crate::schema::codec::{
    BOOL, BYTES, Choice, Codec, DATE, Decode, Fields, Flat, I128, JSON, Name, STRING, Sink,
    TIMESTAMP, U64, U128, UUID, Wide, Writer, as_json, list, map, optional, single,
};

/// Calls one method of [`Codec`] on the static codec of the schema.
macro_rules! write {
    ($this:ident.$method:ident($object:ident, $out:ident)) => {{
        let node = match $this.schema {
            Schema::Optional(inner, none_as) if $this.objects.is_none($object) => {
                return optional($this.of(inner)).none_as(*none_as).$method(&None, $out);
            }
            Schema::Optional(inner, _)
            | Schema::OrDefault(inner, _)
            | Schema::DigitsOnly(inner) => {
                return $this.of(inner).$method($object, $out);
            }
            Schema::AsJson(inner) => return as_json($this.of(inner)).$method($object, $out),
            schema => $this.objects.inspect($this.definition, schema, $object)?,
        };
        match ($this.schema, &*node) {
            (Schema::Text(rule), Node::Text(text)) => rule.$method(text, $out),
            (Schema::Bool, Node::Bool(value)) => BOOL.$method(value, $out),
            (Schema::Int(range), Node::Int(value)) => match range.check(Some(*value))? {
                Wide::Negative(value) => I128.$method(&value, $out),
                Wide::Natural(value) => match u64::try_from(value) {
                    Ok(value) => U64.$method(&value, $out),
                    Err(_) => U128.$method(&value, $out),
                },
            },
            (Schema::Quoted(range), Node::Int(value)) => match range.check(Some(*value))? {
                Wide::Negative(value) => I128.quoted().$method(&value, $out),
                Wide::Natural(value) => U128.quoted().$method(&value, $out),
            },
            (Schema::Float(range), Node::Float(value)) => range.$method(value, $out),
            (Schema::Uuid, Node::Uuid(value)) => UUID.$method(value, $out),
            (Schema::Timestamp, Node::Timestamp(time)) => TIMESTAMP.$method(time, $out),
            (Schema::UnixTime(unit), Node::Timestamp(time)) => unit.$method(time, $out),
            (Schema::Date, Node::Date(date)) => DATE.$method(date, $out),
            (Schema::Json, Node::Json(json)) => JSON.$method(json, $out),
            (Schema::Bytes(len), Node::Bytes(bytes)) => BYTES.within(*len).$method(bytes, $out),
            (Schema::Enum(values), Node::Enum(index)) if *index < values.len() => {
                Choice(values).$method(index, $out)
            }
            (Schema::List(item, len), Node::List(items)) => {
                list($this.of(item)).within(*len).$method(items, $out)
            }
            (Schema::Map(item, len), Node::Map(items)) => {
                map($this.of(item)).within(*len).$method(items, $out)
            }
            (_, node) => $this.write_object(node, $out),
        }
    }};
}

impl<I: Inspect> Codec for Dynamic<'_, I> {
    type Input = I::Object;

    fn write_json(&self, object: &I::Object, out: &mut Writer) -> Result<(), Invalid> {
        write!(self.write_json(object, out))
    }

    fn write_plain(&self, object: &I::Object, out: &mut Writer) -> Result<(), Invalid> {
        write!(self.write_plain(object, out))
    }

    fn omits(&self, object: &I::Object, flat: bool) -> bool {
        match self.schema {
            Schema::Optional(inner, none_as) if self.objects.is_none(object) => {
                optional(self.of(inner)).none_as(*none_as).omits(&None, flat)
            }
            Schema::OrDefault(inner, _) => self.of(inner).omits(object, flat),
            _ => false,
        }
    }

    fn serialize<S: Serializer>(&self, object: &I::Object, to: S) -> Result<S::Ok, S::Error> {
        let json = self.encode_json(object).and_then(|bytes| JSON.decode_json(&bytes));
        JSON.serialize(&json.map_err(S::Error::custom)?, to)
    }
}

impl<I: Inspect> Dynamic<'_, I> {
    /// Returns the fields of a hash or of a stream entry.
    pub(super) fn encode_flat(&self, object: &I::Object) -> Result<Fields, Invalid> {
        if self.schema.records().is_empty() && !matches!(self.schema, Schema::Map(..)) {
            return single(*self).encode_flat(object);
        }
        match (self.schema, &*self.objects.inspect(self.definition, self.schema, object)?) {
            (Schema::Map(item, len), Node::Map(items)) => {
                map(self.of(item)).within(*len).encode_flat(items)
            }
            (_, node) => {
                let mut fields = Fields::with_capacity(0);
                self.write_fields(node, &mut fields)?;
                Ok(fields)
            }
        }
    }

    /// Writes a record or a union as JSON.
    fn write_object(&self, node: &Node<I::Object>, out: &mut Writer) -> Result<(), Invalid> {
        match (self.schema, node) {
            (
                Schema::Union(Union { tag: None, names, variants }),
                Node::Record { variant, unknown, .. },
            ) if *variant < variants.len() => {
                let has_fields = !variants[*variant].fields.is_empty() || !unknown.is_empty();
                write_tagged(out, names[*variant], has_fields, |out| self.write_fields(node, out))
            }
            _ => out.nest(*b"{}", |out| self.write_fields(node, out)),
        }
    }

    fn write_fields(
        &self,
        node: &Node<I::Object>,
        sink: &mut impl Sink<Error = Invalid>,
    ) -> Result<(), Invalid> {
        let mismatch = || Invalid::new("a value of the declared type");
        let Node::Record { variant, fields, unknown } = node else { return Err(mismatch()) };
        let record = match self.schema {
            Schema::Union(union) => union.variants.get(*variant),
            schema => schema.records().get(*variant),
        };
        let record =
            record.filter(|record| record.fields.len() == fields.len()).ok_or_else(mismatch)?;
        if let Schema::Union(Union { tag: Some(tag), names, .. }) = self.schema {
            sink.field(Name::new(tag), &STRING, names[*variant])?;
        }
        for (field, object) in record.fields.iter().zip(fields) {
            sink.field(field.wire_name(), &self.of(&field.schema), object)?;
        }
        if record.keeps_unknown && !unknown.is_empty() {
            let names = record.fields.iter().map(Field::as_ref).chain(self.schema.tag());
            unknown.write(sink, &names.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}
