//! The traits that an entry's type implements: its value, marker traits, hash fields and consumer groups.

use keyplan_runtime::Role;
use serde::Serialize;

use super::docs;
use super::literals::{duration, string};
use super::names::Named;
use super::printer::{Printer, has_rust_type, or_default};
use crate::markdown::code;
use crate::model::{Definition, Entry, Field, Group, Shape, Type, Value, Wire};

#[derive(Serialize, Default)]
pub(super) struct TraitImpls {
    value: Option<ValueView>,
    markers: Vec<&'static str>,
    fields: Vec<FieldView>,
    groups: Vec<GroupView>,
}

#[derive(Serialize)]
struct ValueView {
    shape: &'static str,
    codec_trait: &'static str,
    ty: String,
    input: String,
    codec: String,
    /// What a read of a set or a sorted set returns.
    member: Option<&'static str>,
}

#[derive(Serialize)]
struct FieldView {
    constant: String,
    ty: String,
    input: String,
    wire: String,
    codec: String,
}

#[derive(Serialize)]
struct GroupView {
    docs: String,
    constant: String,
    wire: String,
    retry_after: String,
    max_attempts: u32,
    timeout: String,
    starts_at_new: bool,
    ordered_by: Option<String>,
}

impl TraitImpls {
    pub fn of(printer: &Printer<'_>, entry: &Entry) -> Self {
        let markers = [
            ("Deduplicated", entry.dedupe().is_some()),
            ("Unsharded", entry.role() == Role::Pubsub && !entry.is_sharded()),
        ];
        Self {
            value: entry.value().map(|own| value(printer, entry, own)),
            markers: markers
                .into_iter()
                .filter(|&(_, applies)| applies)
                .map(|(name, _)| name)
                .collect(),
            fields: fields(printer, entry),
            groups: entry.groups().iter().map(|own| group(printer, own)).collect(),
        }
    }
}

fn value(printer: &Printer<'_>, entry: &Entry, value: &Value) -> ValueView {
    let ty = if let Wire::Items(item) = &value.wire { item } else { &value.ty };
    let (plain, resolved) =
        (printer.plain_codec(ty, value.as_json), printer.registry.types.resolve(ty));
    let (shape, codec_trait, codec) = match value.wire {
        Wire::String
            if entry.has_members() && !value.as_json && matches!(resolved, Type::Int(..)) =>
        {
            ("Stored", "Codec", format!("rt::digits_only({plain})"))
        }
        Wire::String | Wire::Items(_) => ("Stored", "Codec", or_default(plain, entry.default())),
        Wire::Single => ("Spread", "Flat", format!("rt::single({plain})")),
        // A newtype's own codec is opaque, so the flat one is put together from what it wraps.
        Wire::Fields if matches!(ty, Type::Named(_)) && resolved != ty => (
            "Spread",
            "Flat",
            format!("rt::wrap::<{}, _>({})", printer.ty(ty), printer.codec(resolved)),
        ),
        Wire::Fields => ("Spread", "Flat", plain),
    };
    let is_plain = printer.registry.types.has_one_spelling(ty, value.as_json)
        && !has_rust_type(printer.registry, ty);
    let member = entry.has_members().then_some(if is_plain {
        "Self::Value"
    } else {
        "rt::Member<Self::Value>"
    });
    ValueView { member, shape, codec_trait, ty: printer.ty(ty), input: printer.input(ty), codec }
}

fn fields(printer: &Printer<'_>, entry: &Entry) -> Vec<FieldView> {
    let record = entry.value().filter(|_| entry.shape() == Some(Shape::Record));
    let Some(&Type::Named(id)) = record.map(|value| printer.registry.types.resolve(&value.ty))
    else {
        return Vec::new();
    };
    let fields = match &printer.registry[id].definition {
        Definition::Record(record) => &record.fields[..],
        Definition::Union(union) => union.shared_fields(),
        _ => &[],
    };
    let view = |field: &Field| {
        let (ty, codec) = printer.field(id, field);
        let input = if field.is_optional() { ty.clone() } else { printer.input(&field.ty) };
        FieldView {
            constant: field.declared.rust().bare().to_ascii_uppercase(),
            ty,
            input,
            wire: string(field.name()),
            codec,
        }
    };
    fields.iter().map(view).collect()
}

fn group(printer: &Printer<'_>, group: &Group) -> GroupView {
    let about = format!("The consumer group {}.", code(&group.declared.name));
    GroupView {
        docs: docs(group.declared.description.as_deref(), [about]),
        constant: group.declared.rust().to_string(),
        wire: string(&group.declared.name),
        retry_after: duration(group.retry_after),
        max_attempts: group.max_attempts,
        timeout: printer.optional_duration(group.timeout),
        starts_at_new: group.starts_at_new,
        ordered_by: group.ordered_by.as_ref().map(|field| string(&field.text)),
    }
}
