//! The views of `AnyKey` and `AnyChannel`.

use keyplan_runtime::Role;
use serde::Serialize;

use super::names::Named;
use super::printer::Printer;
use crate::model::{Definition, Entry};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    name: &'static str,
    noun: &'static str,
    entries: Vec<String>,
    /// The channels whose messages are declared.
    messages: Vec<String>,
    /// An `extern` type need not have the usual traits.
    has_extern: bool,
}

pub(super) fn name(channels: bool) -> &'static str {
    if channels { "AnyChannel" } else { "AnyKey" }
}

pub(super) fn declaration(printer: &Printer<'_>, channels: bool) -> String {
    let Printer { registry, subset, .. } = *printer;
    let type_name = |entry: &Entry| entry.declared.rust().to_string();
    let entries = subset.patterns.iter().map(|&id| &registry[id]);
    let declared = (subset.entries.iter().map(|&id| &registry[id]))
        .filter(|entry| channels && entry.role() == Role::Pubsub);
    let is_extern = |entry: &Entry| {
        let leaf = entry.value().and_then(|value| registry.types.definition(value.ty.leaf()));
        matches!(leaf, Some(Definition::Extern { .. }))
    };
    let view = View {
        name: name(channels),
        noun: if channels { "channel" } else { "key" },
        entries: entries.filter(|entry| entry.is_channel() == channels).map(type_name).collect(),
        has_extern: declared.clone().any(is_extern),
        messages: declared.map(type_name).collect(),
    };
    render("rust/keyspace", &view)
}
