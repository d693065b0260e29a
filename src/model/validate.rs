//! Checks stored values against the registry, with the pieces that generated parsers are made of.

use keyplan_runtime::v2::codec::{
    self, Choice, Decode, FlatDecode, FlatSource, Form, Name, Pair, Reader, RecordReader, Source,
};
use keyplan_runtime::{Invalid, Role};

use super::{Definition, Entry, Field, Record, Type, Types, Union, Value, Wire};

/// The codec of any type. It keeps nothing of what it reads.
#[derive(Clone, Copy)]
pub(crate) struct Validator<'a> {
    types: &'a Types,
    ty: &'a Type,
}

/// Runs `$read` with the runtime's codec for the validator's type, or `$composite` for a record or
/// a union.
macro_rules! with_codec {
    ($this:ident, |$codec:ident| $read:expr, $composite:expr) => {{
        let of = |ty| $this.types.validator(ty);
        macro_rules! by {
            ($built:expr) => {{
                let $codec = $built;
                $read.map(drop)
            }};
        }
        match $this.ty {
            Type::Text(text) => by!(text),
            Type::Bool => by!(codec::BOOL),
            Type::Int(int, range) if int.is_quoted => by!(range.quoted()),
            Type::Int(_, range) => by!(range),
            Type::Float(range) => by!(range),
            Type::Uuid => by!(codec::UUID),
            Type::Timestamp => by!(codec::TIMESTAMP),
            Type::UnixTime(unit) => by!(unit),
            Type::Date => by!(codec::DATE),
            Type::Json => by!(codec::JSON),
            Type::Bytes(len) => by!(codec::BYTES.min_len(len.min).max_len(len.max)),
            Type::List(item, len) => by!(codec::list(of(item)).min_len(len.min).max_len(len.max)),
            Type::Map(item, len) => by!(codec::map(of(item)).min_len(len.min).max_len(len.max)),
            Type::Optional(inner) => by!(codec::optional(of(inner))),
            Type::Named(id) | Type::Narrowed(id, _) => match &$this.types[*id].definition {
                Definition::Enum(declared) => by!(Choice(declared.values)),
                Definition::Record(_) | Definition::Union(_) => $composite,
                // Only the application knows these types, so only their outer form is checked.
                Definition::Extern { codec: Some(_), .. } => by!(codec::BYTES),
                _ => by!(codec::JSON),
            },
        }
    }};
}

impl Decode for Validator<'_> {
    type Value = ();

    fn form(&self) -> Form {
        match self.ty {
            Type::List(..) | Type::Map(..) => Form::Collection,
            ty if self.types.has_plain_form(ty) => Form::Plain,
            _ => Form::Json,
        }
    }

    fn read_json(&self, json: &mut Reader<'_>) -> Result<(), Invalid> {
        with_codec!(self, |codec| codec.read_json(json), self.read_object(json))
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<(), Invalid> {
        with_codec!(self, |codec| codec.read_plain(bytes), self.decode_json(bytes))
    }
}

impl FlatDecode for Validator<'_> {
    fn read_flat<'a>(&self, pairs: impl Iterator<Item = Pair<'a>> + Clone) -> Result<(), Invalid> {
        match self.ty {
            Type::Map(item, len) => codec::map(self.types.validator(item))
                .min_len(len.min)
                .max_len(len.max)
                .read_flat(pairs)
                .map(drop),
            _ => self.read_fields(&mut FlatSource::new(pairs)),
        }
    }
}

impl Validator<'_> {
    fn read_object(&self, json: &mut Reader<'_>) -> Result<(), Invalid> {
        match self.types.definition(self.ty) {
            Some(Definition::Union(Union { tag: None, values, variants, .. })) => {
                codec::read_tagged(json, values, |fields, variant| {
                    let record = &variants[variant].record;
                    self.read_record(fields, RecordReader::record(record.rejects_unknown()), record)
                })
            }
            _ => self.read_fields(json.object()?),
        }
    }

    fn read_fields(&self, source: &mut impl Source) -> Result<(), Invalid> {
        match self.types.definition(self.ty) {
            Some(Definition::Record(record)) => {
                self.read_record(source, RecordReader::record(record.rejects_unknown()), record)
            }
            Some(Definition::Union(Union { tag: Some(tag), values, variants, .. })) => {
                let rejects = variants[0].record.rejects_unknown();
                let (reader, variant) =
                    RecordReader::union(source, Name::new(tag), values, rejects)?;
                self.read_record(source, reader, &variants[variant].record)
            }
            _ => Ok(()),
        }
    }

    fn read_record(
        &self,
        source: &mut impl Source,
        reader: RecordReader<'_>,
        Record { fields, unknown_fields, .. }: &Record,
    ) -> Result<(), Invalid> {
        // Keeping a field checks more than skipping it does.
        let mut kept = keyplan_runtime::UnknownFields::default();
        let mut reader = if *unknown_fields == super::Unknown::Keep {
            reader.keeping(&mut kept)
        } else {
            reader
        };
        let codec = |field| FieldValidator { types: self.types, field };
        let mut slots = vec![None; fields.len()];
        let mut expected = 0;
        while let Some(index) = reader.search(source, fields, expected)? {
            let field = &fields[index];
            RecordReader::fill(source, field.name(), &codec(field), &mut slots[index])?;
            expected = index + 1;
        }
        fields
            .iter()
            .zip(slots)
            .try_for_each(|(field, slot)| RecordReader::settle(field.name(), &codec(field), slot))
    }
}

/// The codec of a field: its type, with `none_as`, `encoding` and `default`.
struct FieldValidator<'a> {
    types: &'a Types,
    field: &'a Field,
}

/// Runs `$read` with the runtime's codec for a field around `$inner`.
macro_rules! with_field {
    ($field:expr, $inner:expr, |$codec:ident| $read:expr) => {
        match $field {
            field if field.is_optional() => {
                let $codec = codec::optional($inner).none_as(field.none_as);
                $read.map(drop)
            }
            Field { default: Some(json), .. } => {
                let $codec = codec::or_default($inner, json);
                $read
            }
            _ => {
                let $codec = $inner;
                $read
            }
        }
    };
}

impl Decode for FieldValidator<'_> {
    type Value = ();

    fn read_json(&self, json: &mut Reader<'_>) -> Result<(), Invalid> {
        let inner = self.types.validator(self.field.ty.required());
        with_field!(self.field, inner, |codec| codec.read_json(json))
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<(), Invalid> {
        let inner = self.types.validator(self.field.ty.required());
        match self.field.as_json {
            true => with_field!(self.field, codec::as_json(inner), |codec| codec.read_plain(bytes)),
            false => with_field!(self.field, inner, |codec| codec.read_plain(bytes)),
        }
    }

    fn absent(&self) -> Result<(), Invalid> {
        if self.field.is_required() {
            self.types.validator(&self.field.ty).absent()
        } else {
            Ok(())
        }
    }
}

impl Types {
    pub fn validator<'a>(&'a self, ty: &'a Type) -> Validator<'a> {
        Validator { types: self, ty: self.resolve(ty) }
    }

    /// Checks a string key's value, a member or a message.
    pub fn check_plain(&self, entry: &Entry, bytes: &[u8]) -> Result<(), Invalid> {
        match entry.value() {
            Some(value) => {
                codec::check_size(bytes.len(), value.max_size)?;
                let validator = self.validator(&value.ty);
                match (value.as_json, entry.default()) {
                    (true, Some(json)) => codec::or_default(validator, json).decode_json(bytes),
                    (false, Some(json)) => codec::or_default(validator, json).read_plain(bytes),
                    (true, None) => validator.decode_json(bytes),
                    (false, None)
                        if entry.has_members() && matches!(validator.ty, Type::Int(..)) =>
                    {
                        codec::digits_only(validator).read_plain(bytes)
                    }
                    (false, None) => validator.read_plain(bytes),
                }
            }
            None if entry.role() == Role::Meter => {
                codec::digits_only(codec::I64.min(0)).read_plain(bytes).map(drop)
            }
            None => Ok(()),
        }
    }

    /// Checks the fields of a hash or of a stream entry.
    pub fn check_flat(&self, entry: &Entry, pairs: &[Pair<'_>]) -> Result<(), Invalid> {
        let Some(Value { ty, wire, as_json, max_size, .. }) = entry.value() else { return Ok(()) };
        let pairs = pairs.iter().copied();
        if let Wire::Items(item) = wire {
            pairs.clone().try_for_each(|(_, value)| codec::check_size(value.len(), *max_size))?;
            return match as_json {
                true => codec::map(codec::as_json(self.validator(item))).read_flat(pairs).map(drop),
                false => codec::map(self.validator(item)).read_flat(pairs).map(drop),
            };
        }
        codec::check_size(
            pairs.clone().map(|(name, value)| name.len() + value.len()).sum(),
            *max_size,
        )?;
        match (wire, as_json) {
            (Wire::Fields, _) => self.validator(ty).read_flat(pairs),
            (_, true) => codec::single(codec::as_json(self.validator(ty))).read_flat(pairs),
            (_, false) => codec::single(self.validator(ty)).read_flat(pairs),
        }
    }
}
