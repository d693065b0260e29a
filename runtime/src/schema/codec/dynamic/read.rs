//! Reads a schema with the static codec that each of its parts stands for.

use super::Dynamic;
use super::objects::{Build, Node};
use super::schema::{Record, Schema, Union};
use crate::Invalid;
use crate::schema::codec::returned::{by_position, read_single, read_text};
use crate::schema::codec::{
    BOOL, BYTES, Choice, DATE, Decode, FlatDecode, FlatSource, Form, JSON, Name, Pair, Reader,
    RecordReader, Returned, Shape, Source, TIMESTAMP, UUID, UnknownFields, as_json, digits_only,
    list, map, optional, or_default, read_tagged, single,
};

/// Calls one method of [`Decode`] on the static codec of the schema, and builds the result.
macro_rules! read {
    ($this:ident.$method:ident $args:tt) => {{
        // Each arm builds for itself, so that no node is copied or matched again.
        macro_rules! build {
            ($node:expr) => {
                $this.objects.build($this.definition, $node)
            };
        }
        match $this.schema {
            Schema::Text(text) => build!(Node::Text(text.$method$args?)),
            Schema::Bool => build!(Node::Bool(BOOL.$method$args?)),
            Schema::Int(range) => build!(Node::Int(range.$method$args?)),
            Schema::Quoted(range) => build!(Node::Int(range.quoted().$method$args?)),
            Schema::Float(range) => build!(Node::Float(range.$method$args?)),
            Schema::Uuid => build!(Node::Uuid(UUID.$method$args?)),
            Schema::Timestamp => build!(Node::Timestamp(TIMESTAMP.$method$args?)),
            Schema::UnixTime(unit) => build!(Node::Timestamp(unit.$method$args?)),
            Schema::Date => build!(Node::Date(DATE.$method$args?)),
            Schema::Json => build!(Node::Json(JSON.$method$args?)),
            Schema::Bytes(len) => build!(Node::Bytes(BYTES.within(*len).$method$args?)),
            Schema::Enum(values) => build!(Node::Enum(Choice(values).$method$args?)),
            Schema::List(item, len) => {
                build!(Node::List(list($this.of(item)).within(*len).$method$args?))
            }
            Schema::Map(item, len) => {
                build!(Node::Map(map($this.of(item)).within(*len).$method$args?))
            }
            Schema::Record(_) | Schema::Union(_) => build!(Composite($this).$method$args?),
            Schema::Optional(inner, none_as) => {
                match optional($this.of(inner)).none_as(*none_as).$method$args? {
                    Some(object) => Ok(object),
                    None => build!(Node::None),
                }
            }
            Schema::OrDefault(inner, json) => or_default($this.of(inner), json).$method$args,
            Schema::AsJson(inner) => as_json($this.of(inner)).$method$args,
            Schema::DigitsOnly(inner) => digits_only($this.of(inner)).$method$args,
            Schema::Named(_) => $this.of($this.schema).$method$args,
        }
    }};
}

impl<B: Build> Decode for Dynamic<'_, B> {
    type Value = B::Object;

    fn form(&self) -> Form {
        match self.schema {
            Schema::List(..) | Schema::Map(..) => Form::Collection,
            Schema::Json | Schema::Record(_) | Schema::Union(_) => Form::Json,
            Schema::AsJson(inner) => as_json(self.of(inner)).form(),
            _ => Form::Plain,
        }
    }

    fn read_json(&self, json: &mut Reader<'_>) -> Result<B::Object, Invalid> {
        read!(self.read_json(json))
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<B::Object, Invalid> {
        read!(self.read_plain(bytes))
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<B::Object, Invalid> {
        read!(self.read_returned(returned))
    }

    fn absent(&self) -> Result<B::Object, Invalid> {
        read!(self.absent())
    }
}

impl<B: Build> FlatDecode for Dynamic<'_, B> {
    fn read_flat<'a>(
        &self,
        pairs: impl Iterator<Item = Pair<'a>> + Clone,
    ) -> Result<B::Object, Invalid> {
        let node = match self.schema {
            Schema::Map(item, len) => Node::Map(map(self.of(item)).within(*len).read_flat(pairs)?),
            schema if schema.records().is_empty() => return single(*self).read_flat(pairs),
            _ => Composite(self).read_fields(&mut FlatSource::new(pairs))?,
        };
        self.objects.build(self.definition, node)
    }
}

/// The codec of a record or a union.
struct Composite<'a, B>(&'a Dynamic<'a, B>);

impl<B: Build> Decode for Composite<'_, B> {
    type Value = Node<B::Object>;

    fn form(&self) -> Form {
        Form::Json
    }

    fn read_json(&self, json: &mut Reader<'_>) -> Result<Self::Value, Invalid> {
        let Schema::Union(Union { tag: None, names, variants }) = self.0.schema else {
            return self.read_fields(json.object()?);
        };
        read_tagged(json, names, |fields, variant| {
            let reader = RecordReader::record(variants[variant].rejects_unknown);
            self.read_record(fields, reader, variant, &variants[variant])
        })
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        let schema = self.0.schema;
        match returned.shape() {
            _ if schema.records().is_empty() => read_single(self, returned),
            Shape::Array(items) => {
                self.read_fields(&mut by_position(&schema.field_names(), items)?)
            }
            _ => read_text(self, returned, "an array or JSON"),
        }
    }
}

impl<B: Build> Composite<'_, B> {
    /// Reads a record, or a union that has a tag field.
    fn read_fields(&self, source: &mut impl Source) -> Result<Node<B::Object>, Invalid> {
        let records = self.0.schema.records();
        let rejects_unknown = records[0].rejects_unknown;
        let (reader, variant) = match self.0.schema {
            Schema::Union(Union { tag: Some(tag), names, .. }) => {
                RecordReader::union(source, Name::new(tag), names, rejects_unknown)?
            }
            _ => (RecordReader::record(rejects_unknown), 0),
        };
        self.read_record(source, reader, variant, &records[variant])
    }

    fn read_record(
        &self,
        source: &mut impl Source,
        reader: RecordReader<'_>,
        variant: usize,
        Record { fields, keeps_unknown, .. }: &Record,
    ) -> Result<Node<B::Object>, Invalid> {
        let mut unknown = UnknownFields::default();
        let mut reader = if *keeps_unknown { reader.keeping(&mut unknown) } else { reader };
        let mut slots: Vec<_> = fields.iter().map(|_| None).collect();
        let mut expected = 0;
        loop {
            let is_next =
                fields.get(expected).is_some_and(|it| source.take_if_next(it.wire_name()));
            let next =
                if is_next { Some(expected) } else { reader.search(source, fields, expected)? };
            let Some(index) = next else { break };
            let field = &fields[index];
            RecordReader::fill(source, &field.name, &self.0.of(&field.schema), &mut slots[index])?;
            expected = index + 1;
        }
        let values = slots.into_iter().zip(fields).map(|(slot, field)| {
            RecordReader::or_absent(&field.name, &self.0.of(&field.schema), slot)
        });
        Ok(Node::Record { variant, fields: values.collect::<Result<_, _>>()?, unknown })
    }
}
