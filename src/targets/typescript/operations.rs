//! An entry's operations, from the catalogue: which its type offers, and what each one sends.

use heck::ToLowerCamelCase;
use keyplan_runtime::v2::catalogue::{self, Access, Change, Facts, Kind, Operation, Resend};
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
        "get_many" | "get_or_load_many" | "keys" | "subscribe_all" | "bill" => Vec::new(),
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
        return if facts.has_receipts { "" } else { "<never>" }.into();
    };
    let ty = printer.ty(if let Wire::Items(item) = &value.wire { item } else { &value.ty });
    let more = match (facts.kind, printer.registry.types.definition(&value.ty)) {
        (Kind::String, _) if entry.default().is_some() => "never".into(),
        (Kind::String, _) if facts.role == Role::Kv && facts.is_integer => {
            "undefined, never".into()
        }
        (Kind::Record, Some(Definition::Union(union))) => {
            literals(union.shared_fields().iter().map(Field::name))
        }
        _ if has_spellings(printer, entry) => format!("$.Member<{ty}>"),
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
    let Ttl::Caller { optional, default, .. } = facts.ttl else { return vec![all] };
    let needs_ttl = |operation: &&Operation| {
        default.is_none()
            && operation.access == Access::Write
            && operation.change != Change::Shrinks
            && operation.sets_ttl(facts)
    };
    let (waiting, ready): (Vec<_>, Vec<_>) = catalogue::operations(*facts).partition(needs_ttl);
    let brings_own = waiting.into_iter().flat_map(methods).filter(|name| name.ends_with("WithTtl"));
    let ready = ready.into_iter().flat_map(methods).chain(brings_own).collect();
    let takes = if optional { "TakesOptionalTtl" } else { "TakesTtl" };
    vec![offers(ready), format!("$.{takes}<{all}>")]
}

/// The properties of the runtime's `Spec.operations`.
pub(super) fn rows(facts: &Facts) -> Vec<String> {
    let row = |operation: &Operation| {
        let command = operation.command();
        let words = [
            (true, if command.is_empty() { "-" } else { command }),
            (operation.runs_script(facts), "script"),
            (operation.sets_ttl(facts), "ttl"),
            (operation.invalidates(facts), "invalidates"),
            (matches!(operation.resend(facts), Resend::Safe | Resend::Deduplicated), "repeatable"),
        ];
        let words: Vec<_> = words.iter().filter(|word| word.0).map(|word| word.1).collect();
        format!("{}: {}", name(operation), string(&words.join(" ")))
    };
    catalogue::operations(*facts).map(row).collect()
}
