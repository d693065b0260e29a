//! Views of the entries, the prefix and the keyspaces.

use std::time::Duration;

use keyplan_runtime::v3::catalogue::Kind;
use keyplan_runtime::v3::codec::{Integer, Wide};
use keyplan_runtime::v3::key::Breadth;
use keyplan_runtime::{Rate, Retain, Role, SingleFlight, Stale, Ttl, TtlFrom};
use serde::Serialize;

use super::printer::{
    Printer, Property, array, bigint, call, flag, number, object, or_default, size, string,
};
use super::{docs, names, operations, types};
use crate::markdown::{cell, code};
use crate::model::{
    Entry, EntryId, Group, Limit, Loading, Pattern, Registry, Type, Value, Wire, role_name,
};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    name: String,
    key_type: String,
    noun: &'static str,
    docs: Vec<String>,
    /// The interfaces that the type of its keys extends.
    bases: Vec<String>,
    /// The runtime's interface of the entry, its function that makes one, and its class of the keys.
    interface: &'static str,
    function: &'static str,
    class: String,
    spec: Vec<String>,
    operations: Vec<String>,
}

pub(super) fn keyspace(printer: Printer<'_>, channels: bool) -> String {
    #[derive(Serialize)]
    struct View {
        name: &'static str,
        noun: &'static str,
        key_types: Vec<String>,
        entries: Vec<String>,
    }
    let (name, noun) = if channels { ("AnyChannel", "channel") } else { ("AnyKey", "key") };
    let mut members: Vec<_> = (printer.subset.patterns.iter())
        .map(|&id| &printer.registry[id])
        .filter(|entry| entry.is_channel() == channels)
        .collect();
    // The runtime takes the first entry that fits, and only external entries can share a key.
    members.sort_by_cached_key(|entry| {
        (entry.role() == Role::External).then(|| Breadth::of(&entry.pattern.pieces()))
    });
    let key_type = |entry: &&Entry| {
        let own = names::key_type(entry);
        if entry.is_ambiguous { format!("$.Unsplit<{own}>") } else { own }
    };
    let key_types = members.iter().map(key_type).collect();
    let entries = members.iter().map(|entry| names::of(&entry.declared)).collect();
    render("typescript/keyspace", &View { name, noun, key_types, entries })
}

pub(super) fn prefix(printer: Printer<'_>) -> Option<String> {
    let prefix = &printer.registry.prefix;
    let about =
        format!("The parts of {}, to spread into those of a key.", code(&prefix.to_string()));
    let docs = docs(None, [about], None).join("\n");
    (!prefix.params.is_empty())
        .then(|| format!("{docs}\nexport type Prefix = {};", params(printer, prefix)))
}

pub(super) fn entry(printer: Printer<'_>, id: EntryId) -> String {
    let (entry, is_used) = (&printer.registry[id], printer.subset.entries.contains(&id));
    let facts = printer.registry.facts(entry);
    let has_operations = is_used && facts.kind != Kind::External;
    let (interface, function) = match (has_operations, !entry.pattern.params.is_empty()) {
        (false, _) => ("Parser", "parser"),
        (true, true) if entry.is_ambiguous => ("AmbiguousEntry", "entry"),
        (true, true) => ("Entry", "entry"),
        (true, false) => ("FixedEntry", "entry"),
    };
    let params = is_used.then(|| format!(", {}", params(printer, &entry.pattern)));
    let mut view = View {
        name: names::of(&entry.declared),
        key_type: names::key_type(entry),
        noun: entry.noun(),
        docs: docs(
            entry.declared.description.as_deref(),
            [summary(printer.registry, entry)],
            entry.deprecated.as_deref(),
        ),
        bases: vec![format!("$.Key<{}{}>", string(entry.name()), params.unwrap_or_default())],
        interface,
        function,
        class: "$.BaseKey".into(),
        spec: (spec(printer, entry, has_operations).into_iter())
            .filter_map(|(name, value)| Some(format!("{name}: {}", value?)))
            .collect(),
        operations: Vec::new(),
    };
    if has_operations {
        view.bases.extend(operations::interfaces(printer, entry, &facts));
        view.class = operations::class(&facts);
        view.operations = operations::rows(&facts);
    }
    render("typescript/entry", &view)
}

fn summary(registry: &Registry, entry: &Entry) -> String {
    let facts = [
        ("Role", Some(code(entry.describe_role()))),
        ("Pattern", Some(code(&entry.pattern.to_string()))),
        ("Value", entry.value().map(|value| types::describe(&registry.types, &value.ty))),
        ("TTL", (entry.expiry().ttl != Ttl::None).then(|| entry.describe_ttl())),
        ("Rate", entry.limit().map(Limit::describe_rate)),
        ("Source of truth", entry.describe_truth().map(cell)),
        ("Owner", entry.owner.as_deref().map(cell)),
    ];
    let lines = facts.into_iter().filter_map(|(name, fact)| Some(format!("- {name}: {}", fact?)));
    lines.collect::<Vec<_>>().join("\n")
}

/// The type of the object that holds a pattern's parameters.
fn params(printer: Printer<'_>, pattern: &Pattern) -> String {
    let properties: Vec<_> = pattern
        .arguments()
        .map(|param| format!("{}: {}", names::param(param), printer.ty(&param.ty)))
        .collect();
    if properties.is_empty() {
        "$.Empty".into()
    } else {
        format!("{{ {} }}", properties.join("; "))
    }
}

pub(super) fn millis(duration: Duration) -> String {
    number(duration.as_millis())
}

pub(super) fn pattern(printer: Printer<'_>, Pattern { head, params }: &Pattern) -> String {
    let params = params.iter().map(|param| {
        let mut items =
            vec![string(&names::param(param)), printer.part(param), string(&param.then)];
        if param.sensitive {
            items.push(string("sensitive"));
        }
        array(items)
    });
    call("pattern", [string(head)].into_iter().chain(params).map(Some))
}

fn codec(printer: Printer<'_>, entry: &Entry, Value { ty, wire, as_json, .. }: &Value) -> String {
    let plain = |ty| printer.plain(ty, printer.own_codec(ty), *as_json);
    let resolved = printer.registry.types.resolve(ty);
    match wire {
        Wire::String if entry.has_members() && !as_json && matches!(resolved, Type::Int(..)) => {
            printer.integer(ty, true)
        }
        Wire::String => or_default(plain(ty), entry.default()),
        Wire::Items(item) => plain(item),
        Wire::Single => format!("$.single({})", plain(ty)),
        Wire::Fields => printer.own_codec(resolved),
    }
}

fn group(group: &Group) -> Option<String> {
    object([
        ("name", Some(string(&group.declared.name))),
        ("retryAfter", Some(millis(group.retry_after))),
        ("maxAttempts", Some(number(group.max_attempts))),
        ("timeout", group.timeout.map(millis)),
        ("startsAtNew", group.starts_at_new.then(|| "true".into())),
        ("orderedBy", group.ordered_by.as_ref().map(|field| string(&field.text))),
    ])
}

fn rate(limit: Limit) -> Option<String> {
    let Rate::Fixed { count, per, burst } = limit.rate else { return Some(string("caller")) };
    object([
        ("count", Some(number(count))),
        ("per", Some(millis(per))),
        ("burst", burst.map(number)),
    ])
}

/// A variant of one of the runtime's enums, as the registry spells it.
fn word(variant: impl std::fmt::Debug) -> String {
    string(&format!("{variant:?}").to_lowercase())
}

fn spec(printer: Printer<'_>, entry: &Entry, has_operations: bool) -> Vec<Property> {
    let registry = printer.registry;
    let others = |ids: &[EntryId]| {
        let names = ids.iter().map(|&id| names::of(&registry[id].declared));
        (!ids.is_empty()).then(|| format!("() => {}", array(names)))
    };
    let (codec, max_size) = match entry.value() {
        _ if !has_operations => ("null".into(), 0),
        Some(value) => (codec(printer, entry, value), value.max_size),
        None => ("$.count".into(), keyplan_runtime::Spec::DEFAULT_MAX_SIZE),
    };
    let (ttl, caller_ttl) = match entry.expiry().ttl {
        Ttl::None => (None, None),
        Ttl::Fixed(ttl) => (Some(ttl), None),
        Ttl::Caller { max, optional, default } => {
            let max = max.map_or("Infinity".into(), millis);
            (default, object([("max", Some(max)), ("optional", Some(optional.to_string()))]))
        }
    };
    let ttl_from = Some(entry.expiry().from).filter(|&from| from != TtlFrom::Write).map(word);
    let within_i64 = |bound: Wide| bigint(bound.clamp(i64::MIN.widen(), i64::MAX.widen()));
    let retain = entry.stream().and_then(|stream| match stream.retain {
        Retain::All => None,
        Retain::Len(len) => object([("len", Some(bigint(len)))]),
        Retain::Age(age) => object([("age", Some(millis(age)))]),
    });
    let groups = entry.groups();
    let Loading { stale, single_flight, source_lag } = entry.loading();
    let windows = [("whileLoading", stale.while_loading), ("ifError", stale.if_error)];
    let windows = object(windows.map(|(name, window)| (name, Some(millis(window)))));
    let compression = entry
        .compression()
        .and_then(|own| object([("with", Some(word(own.with))), ("over", Some(size(own.over)))]));
    vec![
        ("name", Some(string(entry.name()))),
        ("role", Some(string(role_name(entry.role())))),
        ("kind", Some(string(&format!("{:?}", registry.facts(entry).kind)))),
        ("pattern", Some(pattern(printer, &entry.pattern))),
        ("codec", Some(codec)),
        ("maxSize", Some(size(max_size))),
        ("ttl", ttl.map(millis)),
        ("callerTtl", caller_ttl),
        ("ttlFrom", ttl_from),
        ("jitter", (entry.jitter() > 0).then(|| number(entry.jitter()))),
        ("ttlIfNone", entry.ttl_if_none().map(millis)),
        flag("hasDefault", entry.default().is_some()),
        (
            "bounds",
            registry.integer_range(entry).map(|own| array([own.min, own.max].map(within_i64))),
        ),
        flag("isAmbiguous", entry.is_ambiguous),
        flag("hasSpellings", operations::has_spellings(printer, entry)),
        ("invalidates", others(entry.invalidates()).filter(|_| has_operations)),
        ("yieldsTo", others(&entry.yields_to)),
        ("dedupe", entry.dedupe().map(millis)),
        ("callerDedupe", entry.caller_dedupe().map(millis)),
        flag("sharded", entry.is_sharded()),
        flag("singleServer", registry.single_server),
        ("retain", retain),
        flag("lossy", entry.stream().is_some_and(|stream| stream.lossy)),
        ("groups", (!groups.is_empty()).then(|| array(groups.iter().filter_map(group)))),
        ("rate", entry.limit().and_then(rate)),
        ("ifDown", entry.limit().and_then(|limit| limit.if_down).map(word)),
        ("stale", windows.filter(|_| stale != Stale::NEVER)),
        ("singleFlight", (single_flight == SingleFlight::Fleet).then(|| word(single_flight))),
        ("sourceLag", source_lag.map(millis)),
        ("compression", compression),
        ("scopes", others(entry.scopes())),
    ]
}
