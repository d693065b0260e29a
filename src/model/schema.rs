//! Turns types into the runtime's schemas, which read and write them as generated code does.

use foldhash::HashMap;
use keyplan_runtime::v3::codec::dynamic::{self, Discard, Dynamic, EntryCodec, Schema};
use keyplan_runtime::v3::codec::{Decode, I64, Len, NoneAs};
use keyplan_runtime::{Invalid, Role, Spec};

use super::{Definition, Entry, Field, Record, Registry, Type, TypeId, Types, Unknown, Wire};

impl Registry {
    /// The codec of an entry's value, member, message, event or count.
    ///
    /// `None` if there is no such entry, or if it declares no value.
    pub fn codec(&self, entry: &str) -> Option<EntryCodec> {
        self.types.codec(self.entries.iter().find(|own| own.name() == entry)?)
    }

    /// The codec of what a script returns. `None` if there is no such script, or no `returns`.
    pub fn result_codec(&self, script: &str) -> Option<EntryCodec> {
        let ty = self.scripts.iter().find(|own| own.name() == script)?.returns.as_ref()?;
        Some(self.types.plain_codec(ty, false))
    }
}

impl Types {
    /// `None` for an entry that declares no value.
    pub fn codec(&self, entry: &Entry) -> Option<EntryCodec> {
        let mut schemas = Schemas::default();
        let (schema, value) = (schemas.value(self, entry)?, entry.value());
        Some(EntryCodec {
            max_size: value.map_or(Spec::DEFAULT_MAX_SIZE, |value| value.max_size),
            has_items: value.is_some_and(|value| matches!(value.wire, Wire::Items(_))),
            ..schemas.into_codec(self, schema)
        })
    }

    /// The codec of a `ty` of any size, as a whole Redis string.
    pub fn plain_codec(&self, ty: &Type, as_json: bool) -> EntryCodec {
        let mut schemas = Schemas::default();
        let schema = schemas.plain(self, ty, as_json);
        schemas.into_codec(self, schema)
    }
}

/// The schemas of the declared types that have been reached so far. Each is made once.
#[derive(Default)]
pub(crate) struct Schemas {
    /// The declared types in the order of their indexes. The last ones may await their definitions.
    reached: Vec<TypeId>,
    indexes: HashMap<TypeId, usize>,
    definitions: Vec<dynamic::Definition>,
}

impl Schemas {
    /// Begins with these types, whose indexes are then their places.
    pub fn of(types: &Types, ids: &[TypeId]) -> Self {
        let indexes = ids.iter().copied().zip(0..).collect();
        let mut schemas = Self { reached: ids.to_vec(), indexes, definitions: Vec::new() };
        schemas.define_reached(types);
        schemas
    }

    pub fn definitions(&self) -> &[dynamic::Definition] {
        &self.definitions
    }

    /// The schema of an entry's value, member, message, event or count.
    pub fn value(&mut self, types: &Types, entry: &Entry) -> Option<Schema> {
        let Some(value) = entry.value() else {
            let count = Schema::DigitsOnly(Schema::Int(I64.min(0).widen()).into());
            return (entry.role() == Role::Meter).then_some(count);
        };
        let is_integer = matches!(types.resolve(&value.ty), Type::Int(..));
        Some(match &value.wire {
            Wire::Items(item) => {
                Schema::Map(self.plain(types, item, value.as_json).into(), Len::ANY)
            }
            _ if entry.has_members() && is_integer && !value.as_json => {
                Schema::DigitsOnly(self.schema(&value.ty).into())
            }
            _ => or_default(self.plain(types, &value.ty, value.as_json), entry.default()),
        })
    }

    /// Checks that `json` is a valid `ty`.
    pub fn check_json(&mut self, types: &Types, ty: &Type, json: &str) -> Result<(), Invalid> {
        let schema = self.schema(ty);
        self.define_reached(types);
        Dynamic::new(&Discard, &self.definitions, &schema).decode_json(json.as_bytes())
    }

    fn into_codec(mut self, types: &Types, schema: Schema) -> EntryCodec {
        self.define_reached(types);
        let definitions = self.definitions.into();
        EntryCodec { definitions, schema, max_size: usize::MAX, has_items: false }
    }

    pub fn schema(&mut self, ty: &Type) -> Schema {
        match ty {
            Type::Text(text) => Schema::Text(*text),
            Type::Bool => Schema::Bool,
            Type::Int(int, range) if int.is_quoted => Schema::Quoted(*range),
            Type::Int(_, range) => Schema::Int(*range),
            Type::Float(range) => Schema::Float(*range),
            Type::Uuid => Schema::Uuid,
            Type::Timestamp => Schema::Timestamp,
            Type::UnixTime(unit) => Schema::UnixTime(*unit),
            Type::Date => Schema::Date,
            Type::Json => Schema::Json,
            Type::Bytes(len) => Schema::Bytes(*len),
            Type::List(item, len) => Schema::List(self.schema(item).into(), *len),
            Type::Map(item, len) => Schema::Map(self.schema(item).into(), *len),
            Type::Optional(inner) => Schema::Optional(self.schema(inner).into(), NoneAs::Absent),
            Type::Narrowed(_, inner) => self.schema(inner),
            Type::Named(id) => Schema::Named(*self.indexes.entry(*id).or_insert_with(|| {
                self.reached.push(*id);
                self.reached.len() - 1
            })),
        }
    }

    /// The schema of a whole Redis string.
    pub fn plain(&mut self, types: &Types, ty: &Type, as_json: bool) -> Schema {
        let schema = self.schema(ty);
        let differs = types.has_plain_form(ty) || matches!(ty, Type::Optional(_));
        if as_json && differs { Schema::AsJson(schema.into()) } else { schema }
    }

    fn define_reached(&mut self, types: &Types) {
        while let Some(&id) = self.reached.get(self.definitions.len()) {
            let schema = match &types[id].definition {
                Definition::Newtype(inner) => self.schema(inner),
                Definition::Enum(declared) => Schema::Enum(declared.values),
                Definition::Record(record) => Schema::Record(self.record(types, record)),
                Definition::Union(union) => {
                    let variants = union.variants.iter().map(|it| self.record(types, &it.record));
                    let (tag, names) = (union.tag.clone(), union.values);
                    Schema::Union(dynamic::Union { tag, names, variants: variants.collect() })
                }
                // Only the application knows these types, so only their outer form is checked.
                Definition::Extern { codec: Some(_), .. } => Schema::Bytes(Len::ANY),
                Definition::Extern { .. } => Schema::Json,
            };
            let name = types[id].declared.name.clone();
            self.definitions.push(dynamic::Definition { name, schema });
        }
    }

    fn record(&mut self, types: &Types, record: &Record) -> dynamic::Record {
        dynamic::Record {
            fields: record.fields.iter().map(|field| self.field(types, field)).collect(),
            rejects_unknown: record.unknown_fields == Unknown::Reject,
            keeps_unknown: record.unknown_fields == Unknown::Keep,
        }
    }

    fn field(&mut self, types: &Types, field: &Field) -> dynamic::Field {
        let mut schema = self.plain(types, field.ty.required(), field.as_json);
        if field.is_optional() {
            schema = Schema::Optional(schema.into(), field.none_as);
        }
        let schema = or_default(schema, field.default.as_deref());
        dynamic::Field::new(field.name(), schema)
    }
}

fn or_default(schema: Schema, json: Option<&str>) -> Schema {
    match json {
        Some(json) => Schema::OrDefault(schema.into(), json.to_owned()),
        None => schema,
    }
}
