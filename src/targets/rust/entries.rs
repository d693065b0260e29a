//! Views of the entries, the prefix and the keyspaces.

use std::fmt::Write;

use keyplan_runtime::v2::catalogue::{self, Facts, Kind};
use keyplan_runtime::{Retain, Role, Spec, Ttl, TtlFrom};
use serde::Serialize;

use super::abilities::{self, Abilities};
use super::fallible::{is_fallible, is_prefix_fallible};
use super::names::Named;
use super::printer::{Printer, Std, duration, has_rust_type, number, or_default, string, strings};
use super::{docs, types};
use crate::markdown::{cell, code};
use crate::model::{Definition, Entry, EntryId, Param, Pattern, Type, Value, Wire, role_name};
use crate::targets::render;
use crate::text::visible;

const NO_OPERATIONS: &str = "rt::Key<Self, kind::External, ttl::Never>";

#[derive(Serialize)]
struct View<'a> {
    std: &'a Std,
    name: String,
    docs: Vec<String>,
    deprecated: Option<String>,
    noun: &'static str,
    /// The type of the key that it dereferences to.
    key: String,
    any: &'static str,
    spec: String,
    yields_to: Vec<String>,
    invalidates: Vec<String>,
    is_prefix: bool,
    has_helpers: bool,
    has_default: bool,
    is_fallible: bool,
    #[serde(flatten)]
    parts: Parts,
    value: Option<ValueView>,
    #[serde(flatten)]
    abilities: Abilities,
}

#[derive(Serialize)]
struct Parts {
    parts: Vec<Part>,
    /// What is passed for each place of the pattern.
    places: Vec<String>,
    part_names: String,
    outputs: String,
    borrows: bool,
}

#[derive(Serialize)]
struct Part {
    name: String,
    input: String,
    /// The input, with the lifetime `'a` if it is a reference.
    borrowed: String,
    output: String,
}

impl Part {
    fn new(name: String, input: String, output: String) -> Self {
        Self { name, borrowed: input.replace('&', "&'a "), input, output }
    }
}

#[derive(Serialize)]
struct ValueView {
    shape: &'static str,
    codec_trait: &'static str,
    ty: String,
    input: String,
    codec: String,
    /// What a read of a set or a sorted set gives.
    member: Option<&'static str>,
}

pub(super) fn keyspace(printer: &Printer<'_>, channels: bool) -> String {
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
    let registry = printer.registry;
    let mut declared = (printer.subset.entries.iter())
        .map(|&id| &registry[id])
        .filter(|entry| channels && entry.role() == Role::Pubsub);
    let messages = declared.clone().map(|entry| entry.declared.rust().to_string()).collect();
    let has_extern = declared.any(|entry| {
        let leaf = entry.value().and_then(|value| registry.types.definition(value.ty.leaf()));
        matches!(leaf, Some(Definition::Extern { .. }))
    });
    let (name, noun) = if channels { ("AnyChannel", "channel") } else { ("AnyKey", "key") };
    let entries = (printer.subset.patterns.iter())
        .map(|&id| &printer.registry[id])
        .filter(|entry| entry.is_channel() == channels)
        .map(|entry| entry.declared.rust().to_string())
        .collect();
    render("rust/keyspace", &View { name, noun, entries, messages, has_extern })
}

pub(super) fn prefix(printer: &Printer<'_>) -> String {
    let prefix = &printer.registry.prefix;
    let about = format!("What comes before each key and channel: {}.", code(&prefix.to_string()));
    let view = View {
        std: &printer.std,
        name: "Prefix".into(),
        docs: vec![docs(None, [about])],
        deprecated: None,
        noun: "prefix",
        key: NO_OPERATIONS.into(),
        any: "Self",
        yields_to: Vec::new(),
        invalidates: Vec::new(),
        spec: format!("rt::Spec::new(\"prefix\", rt::Role::External){}", pattern(printer, prefix)),
        is_prefix: true,
        has_helpers: true,
        has_default: false,
        is_fallible: is_prefix_fallible(printer.registry),
        parts: parts(printer, false, prefix),
        value: None,
        abilities: Abilities::default(),
    };
    render("rust/entry", &view)
}

pub(super) fn entry(printer: &Printer<'_>, id: EntryId) -> String {
    let registry = printer.registry;
    let (entry, is_used) = (&registry[id], printer.subset.entries.contains(&id));
    let parts = parts(printer, entry.takes_prefix(), &entry.own_pattern);
    let has_helpers = is_used && entry.role() != Role::External;
    let is_fallible = is_fallible(registry, entry);
    let names =
        |ids: &[EntryId]| ids.iter().map(|&id| registry[id].declared.rust().to_string()).collect();
    let mut view = View {
        std: &printer.std,
        name: entry.declared.rust().to_string(),
        docs: docs(entry.declared.description.as_deref(), [facts(printer, entry)])
            .lines()
            .map(str::to_owned)
            .collect(),
        deprecated: entry.deprecated.as_deref().map(|reason| string(&visible(reason))),
        noun: entry.noun(),
        key: key_type(&registry.facts(entry), entry.default().is_some()),
        any: if entry.is_channel() { "AnyChannel" } else { "AnyKey" },
        spec: spec(printer, entry),
        yields_to: names(&entry.yields_to),
        invalidates: names(entry.invalidates()),
        is_prefix: false,
        has_helpers,
        has_default: has_helpers && parts.parts.is_empty() && !is_fallible,
        is_fallible,
        parts,
        value: entry.value().map(|own| value(printer, entry, own)),
        abilities: abilities::of(printer, entry),
    };
    if !is_used {
        let about =
            format!("{}, which this service does not use.", code(&entry.pattern.to_string()));
        view = View {
            docs: vec![docs(None, [about])],
            key: NO_OPERATIONS.into(),
            invalidates: Vec::new(),
            value: None,
            abilities: Abilities::default(),
            ..view
        };
    }
    render("rust/entry", &view)
}

fn facts(printer: &Printer<'_>, entry: &Entry) -> String {
    let structure = entry
        .structure()
        .filter(|_| matches!(entry.role(), Role::Cache | Role::Kv | Role::External));
    let structure =
        structure.map(|structure| format!(", as a {}", structure.name())).unwrap_or_default();
    let operations = catalogue::operations(printer.registry.facts(entry));
    let operations: Vec<_> = operations.map(|operation| code(operation.name)).collect();
    let facts = [
        ("Role", Some(format!("`{}`{structure}", role_name(entry.role())))),
        ("Pattern", Some(code(&entry.pattern.to_string()))),
        ("Value", entry.value().map(|value| types::describe(printer, &value.ty))),
        ("TTL", (entry.expiry().ttl != Ttl::None).then(|| entry.describe_ttl())),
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

fn key_type(entry: &Facts, has_default: bool) -> String {
    let role = match entry.role {
        Role::Cache => "kind::Cache",
        _ if has_default => "kind::Kv<kind::OrDefault>",
        _ => "kind::Kv<kind::OrNone>",
    };
    let value = if entry.is_integer { "Integer" } else { "Value" };
    let arguments = match entry.kind {
        Kind::String | Kind::Map => format!("<{role}, kind::{value}>"),
        Kind::Record | Kind::Set | Kind::SortedSet | Kind::List => format!("<{role}>"),
        Kind::Stream if entry.has_groups => "<kind::Groups>".into(),
        Kind::Stream => "<kind::NoGroups>".into(),
        Kind::Meter | Kind::Channel | Kind::External => String::new(),
    };
    let ttl = match entry.ttl {
        Ttl::None => "Never",
        Ttl::Fixed(_) => "Fixed",
        Ttl::Caller { default: None, optional: false, .. } => "Required",
        Ttl::Caller { default: None, optional: true, .. } => "Optional",
        Ttl::Caller { optional: false, .. } => "Defaulted",
        Ttl::Caller { optional: true, .. } => "DefaultedOptional",
    };
    format!("rt::Key<Self, kind::{:?}{arguments}, ttl::{ttl}>", entry.kind)
}

fn parts(printer: &Printer<'_>, takes_prefix: bool, pattern: &Pattern) -> Parts {
    let part = |param: &Param| {
        let ty = printer.ty(&param.ty);
        let (input, output) = match &param.ty {
            own if has_rust_type(printer.registry, own) => {
                return Part {
                    name: param.rust().to_string(),
                    input: format!("&{ty}"),
                    borrowed: format!("rt::Displayed<'a, {ty}>"),
                    output: format!("{}<{ty}, rt::Invalid>", printer.std.result),
                };
            }
            Type::Text(_) => ("&str".to_owned(), "&str".to_owned()),
            Type::Named(id) | Type::Narrowed(id, _)
                if matches!(printer.registry[*id].definition, Definition::Newtype(_)) =>
            {
                (format!("&{ty}"), ty)
            }
            _ => (ty.clone(), ty),
        };
        Part::new(param.rust().to_string(), input, output)
    };
    let place = |param: &Param| match has_rust_type(printer.registry, &param.ty) {
        true => format!("rt::display({})?", param.rust()),
        false => param.rust().to_string(),
    };
    let mut parts: Vec<_> = pattern.arguments().map(part).collect();
    let mut places: Vec<_> = pattern.params.iter().map(place).collect();
    if takes_prefix {
        let mut name = "prefix".to_owned();
        while parts.iter().any(|part| part.name == name) {
            name.push('_');
        }
        places.insert(0, name.clone());
        parts.insert(0, Part::new(name, "&Prefix".into(), "Prefix".into()));
    }
    let outputs = parts.iter().map(|part| part.output.as_str()).collect::<Vec<_>>().join(", ");
    Parts {
        places,
        part_names: parts.iter().map(|part| code(&part.name)).collect::<Vec<_>>().join(", "),
        borrows: parts.iter().any(|part| part.input.starts_with('&')),
        outputs: if parts.len() == 1 { outputs } else { format!("({outputs})") },
        parts,
    }
}

fn pattern(printer: &Printer<'_>, Pattern { head, params }: &Pattern) -> String {
    let param = |param: &Param| {
        format!(
            "rt::param({}, {}, {})",
            string(&param.name),
            printer.rule(param),
            string(&param.then)
        )
    };
    format!(
        ".pattern({}, &[{}])",
        string(head),
        params.iter().map(param).collect::<Vec<_>>().join(", ")
    )
}

fn spec(printer: &Printer<'_>, entry: &Entry) -> String {
    let some = |value: String| format!("{}({value})", printer.std.some);
    let mut spec = format!("rt::Spec::new({}, rt::Role::{:?})", string(entry.name()), entry.role());
    if entry.takes_prefix() {
        spec += ".after(<Prefix as rt::Entry>::SPEC)";
    }
    spec += &pattern(printer, &entry.own_pattern);
    let ttl = match entry.expiry().ttl {
        Ttl::None => None,
        Ttl::Fixed(ttl) => Some(format!("rt::Ttl::Fixed({})", duration(ttl))),
        Ttl::Caller { max, optional, default } => {
            let [max, default] = [max, default].map(|ttl| {
                ttl.map_or("::std::option::Option::None".into(), |ttl| some(duration(ttl)))
            });
            Some(format!(
                "rt::Ttl::Caller {{ max: {max}, optional: {optional}, default: {default} }}"
            ))
        }
    };
    let retain = entry.stream().and_then(|stream| match stream.retain {
        Retain::All => None,
        Retain::Len(len) => Some(format!("rt::Retain::Len({})", number(len))),
        Retain::Age(age) => Some(format!("rt::Retain::Age({})", duration(age))),
    });
    let max_size = entry.value().map(|value| value.max_size);
    let groups = strings(entry.groups().iter().map(|group| group.declared.name.as_str()));
    let settings = [
        ("ttl", ttl),
        (
            "ttl_from",
            (entry.expiry().from != TtlFrom::Write)
                .then(|| format!("rt::TtlFrom::{:?}", entry.expiry().from)),
        ),
        ("jitter", (entry.jitter() > 0).then(|| entry.jitter().to_string())),
        ("ttl_if_none", entry.ttl_if_none().map(|ttl| some(duration(ttl)))),
        ("max_size", max_size.filter(|&size| size != Spec::DEFAULT_MAX_SIZE).map(number)),
        ("dedupe", entry.dedupe().map(|window| some(duration(window)))),
        ("sharded", entry.is_sharded().then(|| "true".into())),
        ("retain", retain),
        ("lossy", entry.stream().is_some_and(|stream| stream.lossy).then(|| "true".into())),
        ("groups", (!groups.is_empty()).then(|| format!("&[{groups}]"))),
    ];
    for (name, value) in settings.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let _ = write!(spec, ".{name}({value})");
    }
    spec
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
