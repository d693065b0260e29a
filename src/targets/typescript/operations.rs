//! An entry's operations, from the catalogue: which its type offers, and what each one sends.

use heck::ToLowerCamelCase;
use keyplan_runtime::v3::catalogue::{self, Facts, Kind, Operation, Target, table};
use keyplan_runtime::{Role, Ttl};

use super::printer::{Printer, literals, string};
use crate::model::{Definition, Entry, Field, Wire};

fn name(operation: &Operation) -> String {
    method(operation.name)
}

/// What code calls the catalogue's operation of this name.
pub(super) fn method(name: &str) -> String {
    match name {
        "consumer" => "consume".into(),
        name => name.to_lower_camel_case(),
    }
}

/// The methods of a key that stand for one row.
fn methods(operation: &Operation) -> Vec<String> {
    match operation.name {
        // These take many keys, or a selection.
        "get_many" | "get_or_load_many" | "keys" | "subscribe_all" => Vec::new(),
        _ => vec![name(operation)],
    }
}

/// The runtime's class for the keys of an entry.
pub(super) fn class(facts: &Facts) -> String {
    format!("$.{:?}Key", facts.kind)
}

/// Whether members with different bytes can read as one value, so that a read returns a `Member`.
pub(super) fn has_spellings(printer: Printer<'_>, entry: &Entry) -> bool {
    let types = &printer.registry.types;
    entry.has_members()
        && entry.value().is_some_and(|own| !types.has_one_spelling(&own.ty, own.as_json))
}

fn type_arguments(printer: Printer<'_>, entry: &Entry, facts: &Facts) -> String {
    let Some(value) = entry.value() else {
        return if facts.kind == Kind::Meter && !facts.has_receipts { "<never>" } else { "" }
            .into();
    };
    let ty = printer.ty(if let Wire::Items(item) = &value.wire { item } else { &value.ty });
    let member = if has_spellings(printer, entry) { format!("$.Member<{ty}>") } else { ty.clone() };
    let more = match (facts.kind, printer.registry.types.definition(&value.ty)) {
        _ if facts.is_whole_collection() && entry.has_members() => format!("{member}, undefined"),
        _ if facts.is_whole_collection() => "undefined".into(),
        (Kind::String, _) if entry.default().is_some() => "never".into(),
        (Kind::String, _) if facts.role == Role::Kv && facts.is_integer => {
            "undefined, never".into()
        }
        (Kind::Record, Some(Definition::Union(union))) => {
            literals(union.shared_fields().iter().map(Field::name))
        }
        _ if member != ty => member,
        (Kind::Stream, _) => literals(entry.groups().iter().map(|group| &group.declared.name)),
        _ => return format!("<{ty}>"),
    };
    format!("<{ty}, {more}>")
}

/// The interfaces that give a key its operations. Those that need a TTL wait for `withTtl`.
pub(super) fn interfaces(printer: Printer<'_>, entry: &Entry, facts: &Facts) -> Vec<String> {
    let class = class(facts) + &type_arguments(printer, entry, facts);
    let offers = |names: Vec<String>| format!("$.Offers<{class}, {}>", literals(names));
    let all = offers(catalogue::operations(*facts).flat_map(methods).collect());
    if entry.has_caller_rate() {
        let ready = offers(vec!["delete".into()]);
        return vec![ready, format!("$.TakesRate<{all}>")];
    }
    let Ttl::Caller { optional, default, .. } = facts.ttl else { return vec![all] };
    let needs_ttl = |operation: &&Operation| default.is_none() && operation.needs_ttl();
    let (waiting, ready): (Vec<_>, Vec<_>) = catalogue::operations(*facts).partition(needs_ttl);
    let (brings_own, waiting): (Vec<_>, Vec<_>) =
        waiting.into_iter().flat_map(methods).partition(|name| name.ends_with("WithTtl"));
    let ready = ready.into_iter().flat_map(methods).chain(brings_own).collect();
    let takes = if optional { "TakesOptionalTtl" } else { "TakesTtl" };
    let mut interfaces = vec![offers(ready), format!("$.{takes}<{all}>")];
    if !waiting.is_empty() {
        interfaces.push(format!("$.NeedsTtl<{}>", literals(waiting)));
    }
    interfaces
}

/// The properties of the runtime's `Spec.operations`: each row's name, and its form for the entry.
pub(super) fn rows(facts: &Facts) -> Vec<String> {
    let all = table::ALL.iter().zip(table::CONSTANTS);
    let own = all.filter(|(row, _)| row.applies_to(facts));
    let mut rows = Vec::from_iter(own.map(|(row, constant)| (name(row), *row, *constant)));
    if facts.kind.is_collection() {
        rows.push(("noItems".into(), table::NO_ITEMS, "NO_ITEMS"));
    }
    let property = |(name, row, constant): (String, &Operation, &str)| {
        let words = [vec![constant.to_owned()], settings(row, facts)].concat();
        format!("{name}: {}", string(&words.join(" ")))
    };
    rows.into_iter().map(property).collect()
}

/// The `Settings` of the runtime's `form.ts`.
fn settings(row: &Operation, facts: &Facts) -> Vec<String> {
    let form = row.form(facts);
    let key = if let Target::Companion(kind) = form.key { kind.name() } else { "" };
    let values = [
        ("script", form.script.map_or("", |script| script.name)),
        ("key", key),
        ("secondKey", form.second_key.map_or("", |kind| kind.name())),
        ("ttlRule", if form.script.is_some() { form.ttl_rule.word() } else { "" }),
    ];
    let flags = [
        ("setsTtl", row.sets_ttl(facts)),
        ("deletesLease", form.deletes_lease),
        ("invalidates", form.invalidates),
        ("isIdempotent", form.invalidates && form.is_idempotent),
        ("checksScopes", form.checks_scopes),
        ("checksAge", form.checks_age),
        ("entersScopes", form.enters_scopes),
        ("isReadOnly", form.is_read_only),
        ("isWrapped", form.is_wrapped),
        ("reportsMiss", form.reports_miss),
        ("canMiss", form.can_miss),
    ];
    let values = values.iter().filter(|(_, value)| !value.is_empty());
    let flags = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.to_string());
    values.map(|(name, value)| format!("{name}={value}")).chain(flags).collect()
}
