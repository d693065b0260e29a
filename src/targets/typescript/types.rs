//! Views of the declared types.

use serde::Serialize;

use super::externs::Import;
use super::printer::{Printer, literals, property, string, strings};
use super::{docs, input, names};
use crate::markdown::code;
use crate::model::{Definition, Field, Record, Type, TypeId, Types, Union, Unknown, Variant};
use crate::targets::render;

#[derive(Serialize)]
struct View<T> {
    name: String,
    /// The name that errors show.
    subject: String,
    docs: Vec<String>,
    /// The type of what its `parse` can accept.
    input: String,
    #[serde(flatten)]
    definition: T,
}

/// A type that fits on one line.
#[derive(Serialize)]
struct AliasView {
    ty: String,
    codec: String,
}

#[derive(Serialize)]
struct EnumView {
    ty: String,
    values: String,
}

#[derive(Serialize)]
struct RecordView {
    fields: Vec<FieldView>,
    /// The last argument of its codec, with its comma.
    unknown: &'static str,
}

#[derive(Serialize)]
struct UnionView {
    tag: Option<String>,
    tag_property: Option<String>,
    variants: Vec<VariantView>,
    /// Whether a variant without fields can still carry some.
    keeps: bool,
    unknown: &'static str,
}

#[derive(Serialize)]
struct VariantView {
    wire: String,
    docs: Vec<String>,
    fields: Vec<FieldView>,
}

#[derive(Serialize)]
struct FieldView {
    wire: String,
    docs: Vec<String>,
    /// Its name and type, as an interface has them.
    signature: String,
    codec: String,
    sensitive: bool,
}

pub(super) fn declaration(printer: Printer<'_>, id: TypeId) -> String {
    let (declared, definition) = (&printer.registry[id].declared, &printer.registry[id].definition);
    let name = names::of(declared);
    let about = match definition {
        Definition::Newtype(inner) => Some(describe(&printer.registry.types, inner) + "."),
        Definition::Extern { .. } => Some("Only the application knows its shape.".into()),
        _ => None,
    };
    let docs = docs(declared.description.as_deref(), about, None);
    let subject = string(&name);
    let input = input::of_declared(printer, id);
    macro_rules! view {
        ($template:literal, $definition:expr) => {
            render($template, &View { definition: $definition, name, subject, docs, input })
        };
    }
    let alias = |ty: &str, codec: &str| AliasView { ty: ty.into(), codec: codec.into() };
    match definition {
        Definition::Newtype(inner) => {
            // A list or a record can change after its check, so only an immutable value has a brand.
            let brand = match inner {
                Type::Text(_) | Type::Int(..) | Type::Float(_) | Type::Uuid | Type::Date => {
                    format!(" & $.Brand<{subject}>")
                }
                _ => String::new(),
            };
            view!("typescript/alias", alias(&(printer.ty(inner) + &brand), &printer.codec(inner)))
        }
        Definition::Extern { codec: Some(_), .. } => {
            view!("typescript/alias", alias("Uint8Array", "$.bytes()"))
        }
        Definition::Extern { .. } => match Import::of(declared) {
            Some(Import { export, local, .. }) => {
                let ty = format!("$.OutputOf<typeof {local}>");
                let codec = format!("$.checkedBy({}, {local})", string(export));
                view!("typescript/alias", alias(&ty, &codec))
            }
            None => view!("typescript/alias", alias("unknown", "$.extern")),
        },
        Definition::Enum(own) => {
            let values = strings(own.values);
            view!("typescript/enum", EnumView { ty: literals(own.values), values })
        }
        Definition::Record(record) => view!(
            "typescript/record",
            RecordView { fields: fields(printer, record), unknown: unknown(record) }
        ),
        Definition::Union(own) => view!("typescript/union", union(printer, own)),
    }
}

/// A type with its constraints, as Markdown.
pub(super) fn describe(types: &Types, ty: &Type) -> String {
    [code(&types.type_name(ty))].into_iter().chain(ty.details(code)).collect::<Vec<_>>().join(", ")
}

fn unknown(record: &Record) -> &'static str {
    match record.unknown_fields {
        Unknown::Ignore => "",
        Unknown::Reject => ", \"reject\"",
        Unknown::Keep => ", \"keep\"",
    }
}

fn union(printer: Printer<'_>, union: &Union) -> UnionView {
    let variant = |Variant { declared, record }: &Variant| VariantView {
        wire: string(&declared.name),
        docs: docs(declared.description.as_deref(), None, None),
        fields: fields(printer, record),
    };
    UnionView {
        tag: union.tag.as_deref().map(string),
        tag_property: union.tag.as_deref().map(property),
        variants: union.variants.iter().map(variant).collect(),
        keeps: union.variants[0].record.unknown_fields == Unknown::Keep,
        unknown: unknown(&union.variants[0].record),
    }
}

fn fields(printer: Printer<'_>, record: &Record) -> Vec<FieldView> {
    let view = |field: &Field| {
        let (name, ty) = (property(field.name()), &field.ty);
        // With a default, absence is taken, and `null` must say that there is no value.
        let signature = if field.is_optional() && field.default.is_none() {
            format!("{name}?: {} | undefined", printer.ty(ty.required()))
        } else {
            format!("{name}: {}", printer.ty(ty))
        };
        let default = field.default.as_deref().map(|json| format!(", by default {}", code(json)));
        let says_more = default.is_some()
            || !ty.details(code).is_empty()
            || matches!(ty.leaf(), Type::Int(..) | Type::Uuid | Type::Date);
        let about = describe(&printer.registry.types, ty) + &default.unwrap_or_default() + ".";
        FieldView {
            wire: string(field.name()),
            docs: docs(field.declared.description.as_deref(), says_more.then_some(about), None),
            signature,
            codec: printer.field_codec(field),
            sensitive: field.sensitive,
        }
    };
    record.fields.iter().map(view).collect()
}
