//! A type as a value.

use crate::schema::codec::{Float, Int, Len, Name, NoneAs, Text, UnixTime, Wide};

/// A type with its constraints. Each variant stands for the static codec of the same name.
#[derive(Debug, Clone)]
pub enum Schema {
    /// `string` or `segment`.
    Text(Text),
    /// `bool`.
    Bool,
    /// An integer.
    Int(Int<Wide>),
    /// An integer with `as: string`.
    Quoted(Int<Wide>),
    /// `f64`.
    Float(Float),
    /// `uuid`.
    Uuid,
    /// `timestamp`.
    Timestamp,
    /// A `timestamp` with `as: seconds` or `as: millis`.
    UnixTime(UnixTime),
    /// `date`.
    Date,
    /// `json`, or an `extern` type.
    Json,
    /// `bytes`, or an `extern` type with its own codec.
    Bytes(Len),
    /// An enum with these values.
    Enum(&'static [&'static str]),
    /// `list<T>`.
    List(Box<Schema>, Len),
    /// `map<T>`.
    Map(Box<Schema>, Len),
    /// A record.
    Record(Record),
    /// A union.
    Union(Union),
    /// `T?`.
    Optional(Box<Schema>, NoneAs),
    /// A value that reads as this JSON when it is absent.
    OrDefault(Box<Schema>, String),
    /// A value with `encoding: json`.
    AsJson(Box<Schema>),
    /// An integer that Redis itself counts or compares.
    DigitsOnly(Box<Schema>),
    /// The [`Definition`] at this index. It lets types be recursive.
    Named(usize),
}

/// A type that the registry declares.
#[derive(Debug, Clone)]
pub struct Definition {
    /// Its name in the registry.
    pub name: String,
    /// What it is.
    pub schema: Schema,
}

/// A record, or a variant of a union.
#[derive(Debug, Clone)]
pub struct Record {
    /// The fields, in declared order.
    pub fields: Vec<Field>,
    /// Whether it has `unknown_fields: reject`.
    pub rejects_unknown: bool,
    /// Whether it has `unknown_fields: keep`.
    pub keeps_unknown: bool,
}

/// A field of a record.
#[derive(Debug, Clone)]
pub struct Field {
    /// Its name on the wire.
    pub name: String,
    /// Its type, with its `none_as`, `encoding` and `default`.
    pub schema: Schema,
    literal: Option<String>,
}

impl Field {
    /// A field with this name on the wire.
    pub fn new(name: &str, schema: Schema) -> Self {
        let literal = Name::from_literal(&format!(",\"{name}\":")).json_literal().map(Into::into);
        Self { name: name.into(), schema, literal }
    }

    #[inline]
    pub(super) fn wire_name(&self) -> Name<'_> {
        Name::from_parts(&self.name, self.literal.as_deref())
    }
}

impl AsRef<str> for Field {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// A union.
#[derive(Debug, Clone)]
pub struct Union {
    /// The field that names the variant. With `tagging: external` there is none.
    pub tag: Option<String>,
    /// The name of each variant on the wire.
    pub names: &'static [&'static str],
    /// The fields of each variant, the shared ones included.
    pub variants: Vec<Record>,
}

impl Schema {
    /// The record, or each variant of a union that has a tag field.
    pub(super) fn records(&self) -> &[Record] {
        match self {
            Self::Record(record) => std::slice::from_ref(record),
            Self::Union(Union { tag: Some(_), variants, .. }) => variants,
            _ => &[],
        }
    }

    /// The field that names a union's variant.
    pub(super) fn tag(&self) -> Option<&str> {
        if let Self::Union(union) = self { union.tag.as_deref() } else { None }
    }

    /// Every field name that a value may write.
    pub(super) fn field_names(&self) -> Vec<&str> {
        let fields = self.records().iter().flat_map(|record| &record.fields);
        self.tag().into_iter().chain(fields.map(Field::as_ref)).collect()
    }
}
