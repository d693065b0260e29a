//! Views of the declared types.

use keyplan_runtime::v3::codec::{self, Len};
use serde::Serialize;

use super::docs;
use super::literals::string;
use super::names::{Named, unused_name};
use super::printer::{Printer, Std, primitive};
use crate::markdown::code;
use crate::model::{Declaration, Definition, Field, Record, Type, TypeId, Union, Unknown};
use crate::targets::render;

/// Every union has these methods, so a shared field of the same name gets no accessor.
const UNION_METHODS: [&str; 4] = ["tag", "from_json", "to_json", "clone"];

#[derive(Serialize)]
struct View<'a, T> {
    name: String,
    docs: String,
    std: &'a Std,
    sensitive: bool,
    #[serde(flatten)]
    definition: T,
}

#[derive(Serialize)]
struct NewtypeView {
    derives: &'static str,
    sort: &'static str,
    is_text: bool,
    is_unconstrained: bool,
    inner: String,
    codec: String,
}

#[derive(Serialize)]
struct RecordView {
    fields: Vec<FieldView>,
    reject_unknown: bool,
    keeps_unknown: bool,
    hides_fields: bool,
}

#[derive(Serialize)]
struct UnionView {
    /// How the `union!` macro is told to find the variant.
    tagging: String,
    variants: Vec<VariantView>,
    shared: Vec<FieldView>,
    reject_unknown: bool,
    keeps_unknown: bool,
    hides_fields: bool,
    /// A name for the formatter that no field has.
    formatter: String,
}

#[derive(Serialize)]
struct EnumView {
    variants: Vec<VariantView>,
}

#[derive(Serialize)]
struct ExternView<'a> {
    path: &'a str,
}

#[derive(Serialize)]
struct VariantView {
    name: String,
    wire: String,
    docs: String,
    fields: Vec<FieldView>,
}

#[derive(Serialize)]
struct FieldView {
    name: String,
    label: String,
    wire: String,
    docs: String,
    ty: String,
    codec: String,
    sensitive: bool,
}

pub(super) fn declaration(printer: &Printer<'_>, id: TypeId) -> String {
    let named = &printer.registry[id];
    let of = TypeViews { printer, id };
    if let Some(path) = named.declared.hint("rust_type") {
        let about = "The application's own type, stored as the text that it displays.";
        return of.render("rust/extern", about.into(), ExternView { path: &path.text });
    }
    match &named.definition {
        Definition::Newtype(inner) => {
            let about = format!("A checked {}.", describe(printer, inner));
            of.render("rust/newtype", about, newtype(printer, inner))
        }
        Definition::Enum(declared) => {
            let variants =
                declared.variants.iter().map(|declared| of.variant(declared, &[])).collect();
            of.render("rust/enum", "One of a fixed set of values.".into(), EnumView { variants })
        }
        Definition::Record(Record { fields, unknown_fields }) => {
            let hides_fields = fields.iter().any(|field| field.sensitive);
            let view = RecordView {
                fields: of.fields(fields),
                reject_unknown: *unknown_fields == Unknown::Reject,
                keeps_unknown: *unknown_fields == Unknown::Keep,
                hides_fields,
            };
            of.render(
                "rust/record",
                "A record, validated whenever it is read or written.".into(),
                view,
            )
        }
        Definition::Union(union) => of.render(
            "rust/union",
            match &union.tag {
                Some(tag) => format!("A union, told apart by its field {}.", code(tag)),
                None => "A union, written as the variant's name around its fields.".into(),
            },
            of.union(union),
        ),
        Definition::Extern { path, .. } => of.render(
            "rust/extern",
            "The application's own type.".into(),
            ExternView { path: &path.text },
        ),
    }
}

/// A type with its constraints, as Markdown.
pub(super) fn describe(printer: &Printer<'_>, ty: &Type) -> String {
    let name = code(&printer.registry.types.type_name(ty));
    [vec![name], ty.details(code)].concat().join(", ")
}

fn newtype(printer: &Printer<'_>, inner: &Type) -> NewtypeView {
    const ORDERED: &str = "Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash";
    let is_enum = matches!(printer.registry.types.definition(inner), Some(Definition::Enum(_)));
    let (sort, derives) = match inner {
        Type::Text(_) => ("text", "Clone, PartialEq, Eq, PartialOrd, Ord, Hash"),
        Type::Int(..) | Type::Uuid | Type::Date => ("part", ORDERED),
        Type::Bool | Type::Timestamp | Type::UnixTime(_) => ("scalar", ORDERED),
        Type::Float(_) => ("scalar", "Clone, Copy, PartialEq, PartialOrd"),
        Type::Bytes(_) | Type::Json => ("other", "Clone, PartialEq, Eq, Hash"),
        _ if is_enum => ("part", ORDERED),
        _ => ("other", "Clone, PartialEq"),
    };
    let is_unconstrained = match inner {
        Type::Text(text) => *text == codec::STRING,
        Type::Int(int, range) => primitive(int).range == *range,
        Type::Bool | Type::Uuid | Type::Json | Type::Bytes(Len::ANY) => true,
        _ => is_enum,
    };
    NewtypeView {
        derives,
        sort,
        is_text: sort == "text",
        is_unconstrained,
        inner: printer.ty(inner),
        codec: printer.codec(inner),
    }
}

struct TypeViews<'a> {
    printer: &'a Printer<'a>,
    id: TypeId,
}

impl TypeViews<'_> {
    fn render(&self, template: &str, about: String, definition: impl Serialize) -> String {
        let declared = &self.printer.registry[self.id].declared;
        let says_more =
            matches!(template, "rust/newtype" | "rust/union") || declared.description.is_none();
        let docs = docs(declared.description.as_deref(), says_more.then_some(about));
        render(
            template,
            &View {
                name: declared.rust().to_string(),
                docs,
                std: &self.printer.std,
                sensitive: declared.sensitive,
                definition,
            },
        )
    }

    fn union(&self, union: &Union) -> UnionView {
        let fields = || union.variants.iter().flat_map(|variant| &variant.record.fields);
        let mut shared = self.fields(union.shared_fields());
        shared.retain(|field| !UNION_METHODS.contains(&field.label.as_str()));
        let formatter =
            unused_name("f", |name| fields().any(|field| field.declared.rust().bare() == name));
        UnionView {
            tagging: union
                .tag
                .as_ref()
                .map_or("tagging = external".into(), |tag| format!("tag = {}", string(tag))),
            variants: union
                .variants
                .iter()
                .map(|variant| self.variant(&variant.declared, &variant.record.fields))
                .collect(),
            shared,
            reject_unknown: union.variants[0].record.rejects_unknown(),
            keeps_unknown: union.variants[0].record.unknown_fields == Unknown::Keep,
            hides_fields: fields().any(|field| field.sensitive),
            formatter,
        }
    }

    fn variant(&self, declared: &Declaration, fields: &[Field]) -> VariantView {
        VariantView {
            name: declared.rust().to_string(),
            wire: string(&declared.name),
            docs: docs(
                declared.description.as_deref(),
                [format!("{} on the wire.", code(&declared.name))],
            ),
            fields: self.fields(fields),
        }
    }

    fn fields(&self, fields: &[Field]) -> Vec<FieldView> {
        let view = |field: &Field| {
            let (ty, codec) = self.printer.field(self.id, field);
            let default =
                field.default.as_deref().map(|json| format!(", by default {}", code(json)));
            let about = format!(
                "{}: {}{}.",
                code(field.name()),
                describe(self.printer, &field.ty),
                default.unwrap_or_default()
            );
            FieldView {
                name: field.declared.rust().to_string(),
                label: field.declared.rust().bare().to_owned(),
                wire: string(field.name()),
                docs: docs(field.declared.description.as_deref(), [about]),
                ty,
                codec,
                sensitive: field.sensitive,
            }
        };
        fields.iter().map(view).collect()
    }
}
