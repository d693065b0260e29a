//! Views of the entries and the prefix.

use keyplan_runtime::v3::catalogue::{self, Facts, Kind};
use keyplan_runtime::{Role, Ttl};
use serde::Serialize;

use super::fallible::{is_fallible, is_prefix_fallible};
use super::literals::string;
use super::names::Named;
use super::parts::Parts;
use super::printer::{Printer, Std};
use super::trait_impls::TraitImpls;
use super::{docs, keyspace, spec, types};
use crate::markdown::{cell, code};
use crate::model::{Entry, EntryId, Limit};
use crate::targets::render;
use crate::text::visible;

const NO_OPERATIONS: &str = "rt::Key<Self, kind::External, ttl::Never>";

#[derive(Serialize)]
struct View<'a> {
    std: &'a Std,
    name: String,
    docs: String,
    deprecated: Option<String>,
    noun: &'static str,
    /// The type of the key that it dereferences to.
    key: String,
    any: &'static str,
    spec: String,
    is_prefix: bool,
    is_ambiguous: bool,
    can_select: bool,
    has_helpers: bool,
    has_default: bool,
    is_fallible: bool,
    #[serde(flatten)]
    parts: Parts,
    #[serde(flatten)]
    trait_impls: TraitImpls,
}

pub(super) fn prefix(printer: &Printer<'_>) -> String {
    let prefix = &printer.registry.prefix;
    let about = format!("What comes before each key and channel: {}.", code(&prefix.to_string()));
    let view = View {
        std: &printer.std,
        name: "Prefix".into(),
        docs: docs(None, [about]),
        deprecated: None,
        noun: "prefix",
        key: NO_OPERATIONS.into(),
        any: "Self",
        spec: spec::of_prefix(printer),
        is_prefix: true,
        is_ambiguous: false,
        can_select: false,
        has_helpers: true,
        has_default: false,
        is_fallible: is_prefix_fallible(printer.registry),
        parts: Parts::of(printer, false, prefix),
        trait_impls: TraitImpls::default(),
    };
    render("rust/entry", &view)
}

pub(super) fn entry(printer: &Printer<'_>, id: EntryId) -> String {
    let registry = printer.registry;
    let (entry, is_used) = (&registry[id], printer.subset.entries.contains(&id));
    let (docs, key, trait_impls) = if is_used {
        (
            docs(entry.declared.description.as_deref(), [facts(printer, entry)]),
            key_type(entry, &registry.facts(entry)),
            TraitImpls::of(printer, entry),
        )
    } else {
        let pattern = code(&entry.pattern.to_string());
        let about = format!("{pattern}, which this service does not use.");
        (docs(None, [about]), NO_OPERATIONS.into(), TraitImpls::default())
    };
    let parts = Parts::of(printer, entry.takes_prefix(), &entry.own_pattern);
    let has_helpers = is_used && entry.role() != Role::External;
    let is_fallible = is_fallible(registry, entry);
    let view = View {
        std: &printer.std,
        name: entry.declared.rust().to_string(),
        docs,
        deprecated: entry.deprecated.as_deref().map(|reason| string(&visible(reason))),
        noun: entry.noun(),
        key,
        any: keyspace::name(entry.is_channel()),
        spec: spec::of_entry(printer, entry),
        is_prefix: false,
        is_ambiguous: entry.is_ambiguous,
        can_select: !entry.is_ambiguous && registry.facts(entry).kind != Kind::Scope,
        has_helpers,
        has_default: has_helpers && parts.is_empty() && !is_fallible,
        is_fallible,
        parts,
        trait_impls,
    };
    render("rust/entry", &view)
}

fn facts(printer: &Printer<'_>, entry: &Entry) -> String {
    let structure =
        entry.structure().filter(|_| entry.shape().is_some() || entry.role() == Role::External);
    let structure =
        structure.map(|structure| format!(", as a {}", structure.name())).unwrap_or_default();
    let operations = catalogue::operations(printer.registry.facts(entry));
    let name = |name| if name == "keys" && entry.is_channel() { "channels" } else { name };
    let operations: Vec<_> = operations.map(|operation| code(name(operation.name))).collect();
    let facts = [
        ("Role", Some(format!("`{}`{structure}", entry.describe_role()))),
        ("Pattern", Some(code(&entry.pattern.to_string()))),
        ("Value", entry.value().map(|value| types::describe(printer, &value.ty))),
        ("TTL", (entry.expiry().ttl != Ttl::None).then(|| entry.describe_ttl())),
        ("Rate", entry.limit().map(Limit::describe_rate)),
        ("Source of truth", entry.describe_truth().map(cell)),
        ("Owner", entry.owner.as_deref().map(cell)),
        ("Operations", (!operations.is_empty()).then(|| operations.join(", "))),
    ];
    facts
        .into_iter()
        .filter_map(|(name, fact)| Some(format!("- {name}: {}", fact?)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn key_type(entry: &Entry, facts: &Facts) -> String {
    let role = match facts.role {
        Role::Cache => "kind::Cache",
        _ if entry.default().is_some() => "kind::Kv<kind::OrDefault>",
        _ => "kind::Kv<kind::OrNone>",
    };
    let value = if facts.is_integer { "Integer" } else { "Value" };
    let filling = if facts.is_whole_collection() { "Whole" } else { "Piecewise" };
    let arguments = match facts.kind {
        Kind::String => format!("<{role}, kind::{value}>"),
        Kind::Record => format!("<{role}>"),
        Kind::Map => format!("<kind::{filling}, kind::{value}>"),
        Kind::Set | Kind::SortedSet | Kind::List => format!("<kind::{filling}>"),
        Kind::Stream if facts.has_groups => "<kind::Groups>".into(),
        Kind::Stream => "<kind::NoGroups>".into(),
        Kind::Limit if entry.has_caller_rate() => "<kind::CallerRate>".into(),
        Kind::Limit => "<kind::FixedRate>".into(),
        Kind::Meter | Kind::Channel | Kind::Lock | Kind::Scope | Kind::External => String::new(),
    };
    let ttl = match facts.ttl {
        // No caller may restart the TTL of a lock or a scope.
        _ if matches!(facts.kind, Kind::Lock | Kind::Scope) => "Never",
        Ttl::None => "Never",
        Ttl::Fixed(_) => "Fixed",
        Ttl::Caller { default: None, optional: false, .. } => "Required",
        Ttl::Caller { default: None, optional: true, .. } => "Optional",
        Ttl::Caller { optional: false, .. } => "Defaulted",
        Ttl::Caller { optional: true, .. } => "DefaultedOptional",
    };
    format!("rt::Key<Self, kind::{:?}{arguments}, ttl::{ttl}>", facts.kind)
}
