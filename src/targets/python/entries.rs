//! Views of the entries, the keyspaces and the near caches.

use keyplan_runtime::Ttl;
use keyplan_runtime::v3::catalogue::{self, Kind};
use serde::Serialize;

use super::printer::{Printer, docstring, string};
use super::{names, operations};
use crate::model::{Definition, Entry, EntryId, Field, Pattern, Service};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    name: String,
    docs: String,
    key_class: String,
    bases: Vec<String>,
    /// The class that has all operations. It is `key_class`, unless some need a TTL or a rate.
    ready_class: String,
    ready_bases: Vec<String>,
    can_build: bool,
    can_select: bool,
    fields: Vec<String>,
    /// The parameters as a signature has them, as `all` has them, and as they are passed on.
    params: String,
    optional_params: String,
    arguments: String,
}

pub(super) fn entry(printer: &Printer<'_>, id: EntryId) -> String {
    let (entry, is_used) = (&printer.registry[id], printer.subset.entries.contains(&id));
    let facts = printer.registry.facts(entry);
    let can_build = is_used && facts.kind != Kind::External;
    let parts = entry.pattern.arguments().filter(|_| is_used && !entry.is_ambiguous);
    let parts = printer.tuple(&Vec::from_iter(parts.map(|param| printer.ty(&param.ty))));
    let (mut bases, ready_bases) =
        if can_build { operations::bases(printer, entry) } else { Default::default() };
    bases.insert(0, format!("_kp.Key[{parts}]"));
    let view = View {
        name: names::of(&entry.declared),
        docs: docs(entry),
        key_class: names::key_class(entry),
        bases,
        ready_class: class(printer, id),
        ready_bases,
        can_build,
        can_select: can_build && catalogue::operations(facts).any(|row| row.name == "keys"),
        fields: if can_build && facts.kind == Kind::Record {
            fields(printer, entry)
        } else {
            Vec::new()
        },
        params: params(printer, &entry.pattern, ""),
        optional_params: params(printer, &entry.pattern, " | None = None"),
        arguments: arguments(&entry.pattern),
    };
    render("python/entry", &view)
}

/// The class that the entry's keys are instances of.
pub(super) fn class(printer: &Printer<'_>, id: EntryId) -> String {
    let entry = &printer.registry[id];
    let ready = names::ready_class(entry).filter(|_| printer.subset.entries.contains(&id));
    ready.unwrap_or_else(|| names::key_class(entry))
}

fn docs(entry: &Entry) -> String {
    let facts = [
        ("Role", Some(entry.describe_role().to_owned())),
        ("Pattern", Some(entry.pattern.to_string())),
        ("TTL", (entry.expiry().ttl != Ttl::None).then(|| entry.describe_ttl())),
        ("Source of truth", entry.describe_truth().map(str::to_owned)),
        ("Owner", entry.owner.clone()),
        ("Deprecated", entry.deprecated.clone()),
    ];
    let lines =
        facts.into_iter().filter_map(|(name, fact)| Some(format!("- {name}: {}\n", fact?.trim())));
    docstring("", entry.declared.description.iter().chain([&String::from_iter(lines)]))
}

/// The parameters after `*`, each with `more` after its type.
fn params(printer: &Printer<'_>, pattern: &Pattern, more: &str) -> String {
    let params = pattern
        .arguments()
        .map(|own| format!(", {}: {}{more}", names::param(&own.name), printer.ty(&own.ty)));
    let params = String::from_iter(params);
    if params.is_empty() { params } else { format!(", *{params}") }
}

fn arguments(pattern: &Pattern) -> String {
    Vec::from_iter(pattern.arguments().map(|own| names::param(&own.name))).join(", ")
}

/// The fields that every value of a hash has.
fn fields(printer: &Printer<'_>, entry: &Entry) -> Vec<String> {
    let Some(value) = entry.value() else { return Vec::new() };
    let fields = match printer.registry.types.definition(&value.ty) {
        Some(Definition::Record(record)) => &record.fields,
        Some(Definition::Union(union)) => union.shared_fields(),
        _ => &[],
    };
    let constant = |field: &Field| {
        let (record, ty) = (printer.ty(&value.ty), printer.ty(&field.ty));
        let (name, wire) = (names::field_constant(&field.declared), string(field.name()));
        format!("{name}: _kp.Field[{record}, {ty}] = _kp.Field({wire})")
    };
    fields.iter().map(constant).collect()
}

pub(super) fn keyspace(printer: &Printer<'_>, channels: bool) -> String {
    let (name, noun) = if channels { ("AnyChannel", "channel") } else { ("AnyKey", "key") };
    let entries = printer.subset.patterns.iter().map(|&id| &printer.registry[id]);
    let classes =
        Vec::from_iter(entries.filter(|own| own.is_channel() == channels).map(names::key_class));
    #[derive(Serialize)]
    struct View {
        name: &'static str,
        noun: &'static str,
        text: String,
        classes: Vec<String>,
    }
    if classes.is_empty() {
        return String::new();
    }
    render("python/keyspace", &View { name, noun, text: printer.builtin("str"), classes })
}

pub(super) fn near_cache(printer: &Printer<'_>, place: usize, service: &Service) -> String {
    let held = service.near_cache.iter().flat_map(|cache| &cache.entries);
    let held = Vec::from_iter(held.map(|&id| &printer.registry[id]));
    let names = Vec::from_iter(held.iter().map(|entry| names::of(&entry.declared)));
    let about = [format!(
        "The near cache of the service {}. It holds {}.",
        service.name(),
        names.join(", ")
    )];
    let (name, prefix) = (names::near_cache(service), &printer.registry.prefix);
    let declare =
        |parts| format!("_kp.NearCacheDeclaration(lambda: _registry, {place}, [{parts}])");
    if !held.iter().any(|entry| entry.takes_prefix()) {
        return format!(
            "{name}: _typing.Final = {}\n{}",
            declare(String::new()),
            docstring("", about)
        );
    }
    let (params, docs) = (params(printer, prefix, ""), docstring("    ", about));
    let (params, declaration) = (params.trim_start_matches(", "), declare(arguments(prefix)));
    format!(
        "def {name}({params}) -> _kp.NearCacheDeclaration:\n    {docs}\n    return {declaration}"
    )
}
