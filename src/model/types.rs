//! Types.

use std::ops::Index;

use keyplan_runtime::v3::codec::{self, Float, Int, Len, NoneAs, UnixTime, Wide};

use super::{Declaration, Spanned};

/// The index of a declared type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TypeId(pub usize);

/// A type where it is used, with its constraints.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Type {
    Text(codec::Text),
    Bool,
    Int(IntType, Int<Wide>),
    Float(Float),
    Uuid,
    Timestamp,
    /// A `timestamp` with `as: seconds` or `as: millis`.
    UnixTime(UnixTime),
    Date,
    Json,
    Bytes(Len),
    List(Box<Type>, Len),
    Map(Box<Type>, Len),
    Optional(Box<Type>),
    Named(TypeId),
    /// A newtype under further constraints, with what it then wraps.
    Narrowed(TypeId, Box<Type>),
}

/// An integer type, such as `u32`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct IntType {
    pub name: &'static str,
    pub range: Int<Wide>,
    /// Whether it has `as: string`, which puts it in quotes in JSON.
    pub is_quoted: bool,
}

macro_rules! int_types {
    ($($type:ident)*) => {[$(IntType {
        name: stringify!($type),
        range: Int { min: Wide::signed($type::MIN as i128), max: Wide::Natural($type::MAX as u128) },
        is_quoted: false,
    }),*]};
}

impl IntType {
    /// The integers that a double holds exactly.
    pub const SAFE: Self = Self {
        name: "int",
        range: Int { min: Wide::signed(1 - (1 << 53)), max: Wide::signed((1 << 53) - 1) },
        is_quoted: false,
    };
    pub const I64: Self = int_types!(i64)[0];
    /// Those of a fixed width.
    pub const ALL: [Self; 10] = int_types!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);
}

#[derive(Debug)]
pub(crate) struct NamedType {
    pub declared: Declaration,
    pub definition: Definition,
}

#[derive(Debug)]
pub(crate) enum Definition {
    /// What it wraps is never another newtype, nor optional.
    Newtype(Type),
    Enum(Enum),
    Record(Record),
    Union(Union),
    /// A type that only the application knows, by the names that it has there. It is JSON unless
    /// it has a codec.
    Extern {
        path: Spanned,
        codec: Option<Spanned>,
    },
}

#[derive(Debug)]
pub(crate) struct Enum {
    pub values: &'static [&'static str],
    pub variants: Vec<Declaration>,
}

#[derive(Debug)]
pub(crate) struct Record {
    pub fields: Vec<Field>,
    pub unknown_fields: Unknown,
}

/// What a reader does with a field that a record does not declare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknown {
    Ignore,
    Reject,
    /// It is carried to the next write.
    Keep,
}

#[derive(Debug)]
pub(crate) struct Union {
    /// The field that names the variant. With `tagging: external` there is none.
    pub tag: Option<String>,
    /// The name of each variant.
    pub values: &'static [&'static str],
    /// How many fields at the start of each variant are common to all.
    pub shared: usize,
    /// At least one.
    pub variants: Vec<Variant>,
}

#[derive(Debug)]
pub(crate) struct Variant {
    pub declared: Declaration,
    pub record: Record,
}

#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub declared: Declaration,
    pub ty: Type,
    /// As JSON.
    pub default: Option<String>,
    pub none_as: NoneAs,
    pub sensitive: bool,
    /// Whether the field is JSON even in the flat form.
    pub as_json: bool,
}

impl Field {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    pub fn is_optional(&self) -> bool {
        matches!(self.ty, Type::Optional(_))
    }

    /// Whether a reader refuses a value that lacks the field.
    pub fn is_required(&self) -> bool {
        !self.is_optional() && self.default.is_none()
    }
}

impl AsRef<str> for Field {
    fn as_ref(&self) -> &str {
        self.name()
    }
}

impl Record {
    pub fn rejects_unknown(&self) -> bool {
        self.unknown_fields == Unknown::Reject
    }
}

impl Union {
    pub fn shared_fields(&self) -> &[Field] {
        &self.variants[0].record.fields[..self.shared]
    }
}

impl Type {
    /// What is left of the type without its lists, maps and `?`.
    pub fn leaf(&self) -> &Self {
        match self {
            Self::Optional(item) | Self::Map(item, _) | Self::List(item, _) => item.leaf(),
            _ => self,
        }
    }

    /// The declared type that is its leaf, if one is.
    pub fn declared(&self) -> Option<TypeId> {
        if let Self::Named(id) | Self::Narrowed(id, _) = self.leaf() { Some(*id) } else { None }
    }

    /// The type without its `?`.
    pub fn required(&self) -> &Self {
        if let Self::Optional(inner) = self { inner } else { self }
    }
}

impl Definition {
    /// A record, or each variant of a union.
    pub fn records(&self) -> Vec<&Record> {
        match self {
            Self::Record(record) => vec![record],
            Self::Union(union) => union.variants.iter().map(|variant| &variant.record).collect(),
            _ => Vec::new(),
        }
    }

    /// The values of an enum, or the variants of a union.
    pub fn variants(&self) -> Vec<&Declaration> {
        match self {
            Self::Enum(declared) => declared.variants.iter().collect(),
            Self::Union(union) => union.variants.iter().map(|variant| &variant.declared).collect(),
            _ => Vec::new(),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.records().into_iter().flat_map(|record| &record.fields)
    }

    pub fn fields_mut(&mut self) -> Vec<&mut Field> {
        match self {
            Self::Record(record) => record.fields.iter_mut().collect(),
            Self::Union(union) => {
                union.variants.iter_mut().flat_map(|v| &mut v.record.fields).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The types that the definition is made of.
    pub fn parts(&self) -> impl Iterator<Item = &Type> {
        let wrapped = if let Self::Newtype(inner) = self { Some(inner) } else { None };
        wrapped.into_iter().chain(self.fields().map(|field| &field.ty))
    }
}

/// The declared types.
#[derive(Debug, Default)]
pub(crate) struct Types(pub Vec<NamedType>);

impl Index<TypeId> for Types {
    type Output = NamedType;

    fn index(&self, id: TypeId) -> &NamedType {
        &self.0[id.0]
    }
}

impl Types {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &NamedType> {
        self.0.iter()
    }

    /// Looks through a newtype to what it wraps.
    pub fn resolve<'a>(&'a self, ty: &'a Type) -> &'a Type {
        match ty {
            Type::Narrowed(_, inner) => inner,
            Type::Named(id) => match &self[*id].definition {
                Definition::Newtype(inner) => inner,
                _ => ty,
            },
            _ => ty,
        }
    }

    /// The enum, record, union or extern type that `ty` is, or wraps.
    pub fn definition(&self, ty: &Type) -> Option<&Definition> {
        match self.resolve(ty) {
            Type::Named(id) => Some(&self[*id].definition),
            _ => None,
        }
    }

    /// Whether `ty` is a record, a union with a tag field or a map, which can be spread over Redis fields.
    pub fn has_flat_form(&self, ty: &Type) -> bool {
        matches!(self.resolve(ty), Type::Map(..))
            || matches!(
                self.definition(ty),
                Some(Definition::Record(_) | Definition::Union(Union { tag: Some(_), .. }))
            )
    }

    /// Whether `ty` is `bytes` or has its own codec.
    pub fn is_binary(&self, ty: &Type) -> bool {
        matches!(self.resolve(ty), Type::Bytes(_))
            || matches!(self.definition(ty), Some(Definition::Extern { codec: Some(_), .. }))
    }

    /// Whether a member that reads as some value can only have the bytes that a write gives it.
    pub fn has_one_spelling(&self, ty: &Type, as_json: bool) -> bool {
        !as_json
            && (matches!(
                self.resolve(ty),
                Type::Text(_) | Type::Bytes(_) | Type::Int(..) | Type::Date
            ) || matches!(self.definition(ty), Some(Definition::Enum(_))))
    }

    /// Whether `ty` is text, not JSON, when it is a whole Redis string.
    pub fn has_plain_form(&self, ty: &Type) -> bool {
        match self.resolve(ty) {
            Type::Json | Type::List(..) | Type::Map(..) | Type::Optional(_) => false,
            Type::Named(id) => {
                matches!(self[*id].definition, Definition::Enum(_)) || self.is_binary(ty)
            }
            _ => true,
        }
    }
}
