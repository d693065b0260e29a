//! The inventory's section for a type.

use keyplan_runtime::v3::codec::NoneAs;

use super::{Section, Subject};
use crate::markdown::{block, cell, cell_code};
use crate::model::example::Examples;
use crate::model::{Definition, Field, Registry, Type, TypeId, Union, Unknown};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::text::visible_json;

/// A type as the registry spells it, with a link to the declared type in it.
pub(super) fn link(registry: &Registry, ty: &Type) -> String {
    let name = cell_code(&registry.types.type_name(ty));
    match ty.declared() {
        Some(id) => format!("[{name}](#{})", Subject::Type.anchor(&registry[id].declared)),
        None => name,
    }
}

/// Like `link`, followed by the constraints of the type.
pub(super) fn describe(registry: &Registry, ty: &Type) -> String {
    [vec![link(registry, ty)], ty.details(cell_code)].concat().join(", ")
}

pub(super) fn section(registry: &Registry, id: TypeId) -> String {
    let named = &registry[id];
    let mut section = Subject::Type.section(&named.declared, "type");
    match &named.definition {
        Definition::Newtype(inner) => {
            section.kind = "newtype";
            section.fact("Wraps", describe(registry, inner));
        }
        Definition::Enum(declared) => {
            let values = declared.variants.iter();
            let rows = values.map(|value| {
                vec![
                    cell_code(&value.name),
                    value.description.as_deref().map(cell).unwrap_or_default(),
                ]
            });
            section.table(None, &["Value", "Description"], rows.collect());
        }
        Definition::Record(record) => fields(&mut section, registry, None, &record.fields),
        Definition::Union(union) => variants(&mut section, registry, union),
        Definition::Extern { path, codec } => {
            section.kind = "extern";
            section.fact("Rust type", Rust.is_generated(registry).then(|| cell_code(&path.text)));
            section.fact(
                "TypeScript schema",
                named.declared.hint("typescript").map(|schema| cell_code(&schema.text)),
            );
            section.fact(
                "Encoded by",
                codec.as_ref().map_or("serde, as JSON".into(), |codec| cell_code(&codec.text)),
            );
        }
    }
    if named.declared.sensitive {
        section.blocks.push("It is sensitive.".into());
    }
    if let Some(path) = named.declared.hint("rust_type") {
        section.fact("Rust type", cell_code(&path.text));
    }
    match named.definition.records().first().map(|record| record.unknown_fields) {
        Some(Unknown::Reject) => {
            section.blocks.push("A value with any other field is invalid.".into())
        }
        Some(Unknown::Keep) => {
            section.blocks.push("Any other field is kept from a read to the next write.".into())
        }
        _ => {}
    }
    let holds_bytes = named.definition.parts().any(|ty| registry.types.is_binary(ty.leaf()));
    let example = Examples::full(registry).value(&Type::Named(id), &named.declared.name, 0);
    let example = named.declared.example.clone().or(example).or_else(|| {
        Examples::minimal(registry).within(2000).value(&Type::Named(id), &named.declared.name, 0)
    });
    let is_telling =
        named.declared.example.is_some() || !matches!(named.definition, Definition::Enum(_));
    if let Some(json) = example.filter(|_| !holds_bytes && is_telling) {
        section.blocks.push(block("json", &visible_json(&indented(&json))));
    }
    section.render(&named.declared)
}

fn variants(section: &mut Section, registry: &Registry, union: &Union) {
    let caption = match &union.tag {
        Some(tag) => format!("The field {} names the variant.", cell_code(tag)),
        None => {
            "A value is the variant's name, or an object with the variant's fields under that name."
                .into()
        }
    };
    let rows = union.variants.iter().map(|variant| {
        vec![
            cell_code(&variant.declared.name),
            variant.declared.description.as_deref().map(cell).unwrap_or_default(),
        ]
    });
    section.table(Some(caption), &["Variant", "Description"], rows.collect());
    fields(section, registry, Some("Every variant has:".into()), union.shared_fields());
    for variant in &union.variants {
        let caption = format!("{} adds:", cell_code(&variant.declared.name));
        fields(section, registry, Some(caption), &variant.record.fields[union.shared..]);
    }
}

fn fields(section: &mut Section, registry: &Registry, caption: Option<String>, fields: &[Field]) {
    let row = |field: &Field| {
        let notes = [
            field.declared.description.as_deref().map(cell),
            field.default.as_deref().map(|json| format!("The default is {}.", cell_code(json))),
            (field.none_as == NoneAs::Null).then(|| "Without a value, it is `null`.".into()),
            (field.none_as == NoneAs::Empty)
                .then(|| "Without a value, it is the empty string.".into()),
            field
                .declared
                .example
                .as_deref()
                .map(|json| format!("For example, {}.", cell_code(json))),
            field.as_json.then(|| "Always JSON.".into()),
            field.sensitive.then(|| "Sensitive.".into()),
        ];
        vec![
            cell_code(field.name()),
            describe(registry, &field.ty),
            notes.into_iter().flatten().collect::<Vec<_>>().join(" "),
        ]
    };
    section.table(caption, &["Field", "Type", "Notes"], fields.iter().map(row).collect());
}

/// Compact JSON, with each member of the outermost object on a line of its own.
fn indented(json: &str) -> String {
    if json.len() <= 80 || !json.starts_with('{') {
        return json.into();
    }
    let (mut text, mut depth, mut in_string, mut escaped) = (String::new(), 0, false, false);
    for c in json.chars() {
        let is_syntax = !in_string;
        in_string ^= c == '"' && !escaped;
        escaped = in_string && c == '\\' && !escaped;
        depth += i32::from(is_syntax && matches!(c, '{' | '['))
            - i32::from(is_syntax && matches!(c, '}' | ']'));
        text.extend((depth == 0).then_some('\n').into_iter().chain([c]));
        match c {
            '{' | ',' if is_syntax && depth == 1 => text += "\n  ",
            ':' | ',' if is_syntax => text.push(' '),
            _ => {}
        }
    }
    text
}
