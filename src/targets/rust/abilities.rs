//! What an entry's type can do beyond its kind: marker traits, hash fields and consumer groups.

use keyplan_runtime::Role;
use keyplan_runtime::v2::codec::{Integer, Wide};
use serde::Serialize;

use super::docs;
use super::names::Named;
use super::printer::{Printer, duration, number, string};
use crate::markdown::code;
use crate::model::{Definition, Entry, Field, Group, Shape, Type};

#[derive(Serialize, Default)]
pub(super) struct Abilities {
    markers: Vec<&'static str>,
    /// Of the integers that the entry can increment.
    bounds: Option<String>,
    fields: Vec<FieldView>,
    groups: Vec<GroupView>,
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
    docs: Vec<String>,
    constant: String,
    wire: String,
    retry_after: String,
    max_attempts: u32,
    timeout: String,
}

pub(super) fn of(printer: &Printer<'_>, entry: &Entry) -> Abilities {
    let registry = printer.registry;
    let markers = [
        ("Deduplicated", entry.dedupe().is_some()),
        ("Unsharded", entry.role() == Role::Pubsub && !entry.is_sharded()),
    ];
    let bounds = registry.integer_range(entry).map(|range| {
        let within_i64 = |bound: Wide| match bound {
            _ if bound <= i64::MIN.widen() => "i64::MIN".into(),
            _ if bound >= i64::MAX.widen() => "i64::MAX".into(),
            _ => number(bound),
        };
        format!("{}..={}", within_i64(range.min), within_i64(range.max))
    });
    Abilities {
        markers: markers
            .into_iter()
            .filter(|&(_, applies)| applies)
            .map(|(name, _)| name)
            .collect(),
        bounds,
        fields: fields(printer, entry),
        groups: entry.groups().iter().map(group).collect(),
    }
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

fn group(group: &Group) -> GroupView {
    let about = format!("The consumer group {}.", code(&group.declared.name));
    GroupView {
        docs: docs(group.declared.description.as_deref(), [about])
            .lines()
            .map(str::to_owned)
            .collect(),
        constant: group.declared.rust().to_string(),
        wire: string(&group.declared.name),
        retry_after: duration(group.retry_after),
        max_attempts: group.max_attempts,
        timeout: group.timeout.map_or("::std::option::Option::None".into(), |timeout| {
            format!("::std::option::Option::Some({})", duration(timeout))
        }),
    }
}
