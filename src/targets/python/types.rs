//! Views of the declared types.

use serde::Serialize;

use super::printer::{Printer, docstring, string};
use super::{externs, names};
use crate::model::{
    Declaration, Definition, Enum, Field, NamedType, Record, Type, TypeId, Union, Unknown,
};
use crate::targets::render;

#[derive(Serialize)]
struct Class {
    is_dataclass: bool,
    name: String,
    base: &'static str,
    /// Its docstring, its members and theirs.
    lines: Vec<String>,
}

/// Python evaluates an alias at once, and a class's annotations never. So classes come first.
pub(super) fn rank(named: &NamedType) -> u8 {
    match named.definition {
        Definition::Newtype(_) => 1,
        _ => 0,
    }
}

pub(super) fn declaration(printer: &Printer<'_>, id: TypeId) -> String {
    let NamedType { declared, definition } = &printer.registry[id];
    match definition {
        Definition::Newtype(inner) => newtype(printer, declared, inner),
        Definition::Enum(values) => enumeration(declared, values),
        Definition::Record(own) => {
            let lines = fields(printer, id, 0, own, None);
            class(true, names::of(declared), "_kp.Record", declared, lines)
        }
        Definition::Union(own) => union(printer, id, own),
        Definition::Extern { .. } if externs::import(declared).is_some() => String::new(),
        Definition::Extern { codec: None, .. } => alias(declared, "_kp.Json"),
        Definition::Extern { .. } => alias(declared, &printer.builtin("bytes")),
    }
}

fn alias(declared: &Declaration, target: &str) -> String {
    let docs = docstring("", &declared.description);
    format!("{}: _typing.TypeAlias = {target}\n{docs}", names::of(declared))
}

/// Only a scalar can be a `NewType`, and not a `bool`.
fn newtype(printer: &Printer<'_>, declared: &Declaration, inner: &Type) -> String {
    match inner {
        Type::Bool | Type::Json | Type::Named(_) | Type::List(..) | Type::Map(..) => {
            alias(declared, &aliased(printer, inner))
        }
        _ => {
            let (name, docs) = (names::of(declared), docstring("", &declared.description));
            format!("{name} = _typing.NewType({}, {})\n{docs}", string(&name), printer.ty(inner))
        }
    }
}

/// Another newtype may be declared later, so an item that names one is in quotes.
fn aliased(printer: &Printer<'_>, ty: &Type) -> String {
    let is_late = ty.declared().is_some_and(|id| rank(&printer.registry[id]) > 0);
    match ty {
        Type::List(item, _) if is_late => printer.list(&string(&printer.ty(item))),
        Type::Map(item, _) if is_late => printer.dict(&string(&printer.ty(item))),
        _ => printer.ty(ty),
    }
}

fn class(
    is_dataclass: bool,
    name: String,
    base: &'static str,
    declared: &Declaration,
    mut lines: Vec<String>,
) -> String {
    lines.insert(0, docstring("    ", &declared.description));
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        lines.push("pass".into());
    }
    render("python/class", &Class { is_dataclass, name, base, lines }).trim_end().to_owned()
}

fn enumeration(declared: &Declaration, values: &Enum) -> String {
    let member = |own: &Declaration| {
        [format!("{} = {}", names::of(own), string(&own.name)), docstring("    ", &own.description)]
    };
    let lines = values.variants.iter().flat_map(member).collect();
    class(false, names::of(declared), "_enum.StrEnum", declared, lines)
}

fn union(printer: &Printer<'_>, id: TypeId, union: &Union) -> String {
    let declared = &printer.registry[id].declared;
    let (mut items, mut classes) = (Vec::new(), Vec::new());
    for (place, variant) in union.variants.iter().enumerate() {
        let tag = union.tag.as_deref().map(|tag| {
            let value = string(&variant.declared.name);
            format!("{}: _typing.Literal[{value}] = {value}", names::tag(tag))
        });
        let (name, lines) = (
            names::variant(declared, &variant.declared),
            fields(printer, id, place, &variant.record, tag),
        );
        items.push(class(true, name.clone(), "_kp.Variant", &variant.declared, lines));
        classes.push(name);
    }
    items.push(alias(declared, &classes.join(" | ")).trim_end().to_owned());
    let (name, data) =
        (names::of(declared), ["bytes", "str"].map(|own| printer.builtin(own)).join(" | "));
    items.push(format!(
        "def {}(data: {data}) -> {name}:\n    value: {name} = _registry.read_json({}, data)\n    return value",
        names::union_reader(declared),
        printer.index(id),
    ));
    items.join("\n\n\n")
}

/// The binding counts on this order: the declared fields, the tag, and the unknown fields.
fn fields(
    printer: &Printer<'_>,
    id: TypeId,
    variant: usize,
    record: &Record,
    tag: Option<String>,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (place, field) in record.fields.iter().enumerate() {
        let default = format!("_registry.default({}, {variant}, {place})", printer.index(id));
        let name = names::of(&field.declared);
        lines.push(format!("{name}: {}{}", printer.ty(&field.ty), initializer(field, &default)));
        lines.push(docstring("    ", &field.declared.description));
    }
    lines.extend(tag);
    if record.unknown_fields == Unknown::Keep {
        lines.push("unknown_fields: _kp.UnknownFields | None = None".into());
    }
    lines
}

fn initializer(field: &Field, default: &str) -> String {
    let value = match field.default {
        Some(_) => Some(format!("default_factory=lambda: {default}")),
        None if field.is_optional() && !field.sensitive => return " = None".into(),
        None => field.is_optional().then(|| "default=None".into()),
    };
    let settings =
        Vec::from_iter(value.into_iter().chain(field.sensitive.then(|| "repr=False".into())));
    if settings.is_empty() {
        String::new()
    } else {
        format!(" = _dataclasses.field({})", settings.join(", "))
    }
}
