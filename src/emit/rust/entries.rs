//! Views of the entries, the prefix and the keyspaces.

use std::fmt::Write;

use keyplan_runtime::{Retain, Role, Spec, Ttl, TtlFrom};
use serde::Serialize;

use super::abilities::{self, Abilities};
use super::spelling::{Speller, Std, duration, number, or_default, string, strings};
use super::{docs, types};
use crate::emit::render;
use crate::markdown::{cell, code};
use crate::model::{Definition, Entry, Param, Registry, Structure, Type, role_name};
use crate::text::visible;

#[derive(Serialize)]
struct View<'a> {
    std: &'a Std,
    name: String,
    docs: Vec<String>,
    deprecated: Option<String>,
    noun: &'static str,
    kind: String,
    any: &'static str,
    spec: String,
    yields_to: Vec<String>,
    is_prefix: bool,
    has_helpers: bool,
    has_default: bool,
    is_fallible: bool,
    #[serde(flatten)]
    parts: Parts,
    value: Option<Value>,
    #[serde(flatten)]
    abilities: Abilities,
}

#[derive(Serialize)]
struct Parts {
    parts: Vec<Part>,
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
struct Value {
    shape: &'static str,
    codec_trait: &'static str,
    ty: String,
    input: String,
    codec: String,
}

pub(super) fn keyspace(registry: &Registry, channels: bool) -> String {
    #[derive(Serialize)]
    struct View {
        name: &'static str,
        noun: &'static str,
        entries: Vec<String>,
    }
    let (name, noun) = if channels { ("AnyChannel", "channel") } else { ("AnyKey", "key") };
    let entries = registry
        .ids_in(channels)
        .into_iter()
        .map(|id| registry[id].declared.rust.to_string())
        .collect();
    render("rust/keyspace", &View { name, noun, entries })
}

pub(super) fn prefix(speller: &Speller<'_>) -> String {
    let prefix = &speller.registry.prefix;
    let about = format!("What comes before each key and channel: {}.", code(&prefix.to_string()));
    let view = View {
        std: &speller.std,
        name: "Prefix".into(),
        docs: vec![docs(None, [about])],
        deprecated: None,
        noun: "prefix",
        kind: "Opaque".into(),
        any: "Self",
        yields_to: Vec::new(),
        spec: format!(
            "rt::Spec::new(\"prefix\", rt::Role::External){}",
            pattern(speller, &prefix.head, &prefix.params)
        ),
        is_prefix: true,
        has_helpers: true,
        has_default: false,
        is_fallible: speller.registry.is_prefix_fallible(),
        parts: parts(speller, false, &prefix.params),
        value: None,
        abilities: Abilities::default(),
    };
    render("rust/entry", &view)
}

pub(super) fn entry(speller: &Speller<'_>, entry: &Entry) -> String {
    let registry = speller.registry;
    let params = registry.own_pattern(entry).1;
    let parts = parts(speller, registry.takes_prefix(entry), params);
    let has_helpers = entry.role != Role::External;
    let is_fallible = registry.is_fallible(entry);
    let view = View {
        std: &speller.std,
        name: entry.declared.rust.to_string(),
        docs: docs(entry.declared.description.as_deref(), [facts(speller, entry)])
            .lines()
            .map(str::to_owned)
            .collect(),
        deprecated: entry.deprecated.as_deref().map(|reason| string(&visible(reason))),
        noun: entry.noun(),
        kind: kind(registry, entry),
        any: if entry.is_channel { "AnyChannel" } else { "AnyKey" },
        spec: spec(speller, entry),
        yields_to: entry
            .yields_to
            .iter()
            .map(|&id| speller.registry[id].declared.rust.to_string())
            .collect(),
        is_prefix: false,
        has_helpers,
        has_default: has_helpers && parts.parts.is_empty() && !is_fallible,
        is_fallible,
        parts,
        value: entry.value.as_ref().map(|ty| value(speller, entry, ty)),
        abilities: abilities::of(speller, entry),
    };
    render("rust/entry", &view)
}

fn facts(speller: &Speller<'_>, entry: &Entry) -> String {
    let structure =
        entry.structure.filter(|_| matches!(entry.role, Role::Cache | Role::Kv | Role::External));
    let structure =
        structure.map(|structure| format!(", as a {}", structure.name())).unwrap_or_default();
    let facts = [
        ("Role", Some(format!("`{}`{structure}", role_name(entry.role)))),
        ("Pattern", Some(code(&entry.pattern.to_string()))),
        ("Value", entry.value.as_ref().map(|ty| types::describe(speller, ty))),
        ("TTL", (entry.ttl != Ttl::None).then(|| entry.describe_ttl())),
        ("Source of truth", entry.describe_truth().map(cell)),
        ("Owner", entry.owner.as_deref().map(cell)),
    ];
    facts
        .into_iter()
        .filter_map(|(name, fact)| Some(format!("- {name}: {}", fact?)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn kind(registry: &Registry, entry: &Entry) -> String {
    let kind = match (entry.role, entry.structure) {
        (Role::External, _) => "Opaque",
        (Role::Meter, _) => "Meter",
        (_, None) => "Channel",
        (_, Some(Structure::String)) if entry.default.is_some() => "StringOrDefault",
        (_, Some(Structure::String)) => "String",
        (_, Some(Structure::Hash)) if registry.hash_map_item(entry).is_some() => "Map",
        (_, Some(Structure::Hash)) => "Record",
        (_, Some(Structure::Set)) => "Set",
        (_, Some(Structure::Zset)) => "SortedSet",
        (_, Some(Structure::List)) => "List",
        (_, Some(Structure::Stream)) => "Stream",
    };
    match entry.ttl {
        Ttl::Caller { optional: true, .. } => format!("{kind}, OptionalTtl"),
        Ttl::Caller { .. } => format!("{kind}, NeedsTtl"),
        _ => kind.into(),
    }
}

fn parts(speller: &Speller<'_>, takes_prefix: bool, params: &[Param]) -> Parts {
    let part = |param: &Param| {
        let ty = speller.ty(&param.ty);
        let (input, output) = match &param.ty {
            Type::Text(_) => ("&str".to_owned(), "&str".to_owned()),
            Type::Named(id) | Type::Narrowed(id, _)
                if matches!(speller.registry[*id].definition, Definition::Newtype(_)) =>
            {
                (format!("&{ty}"), ty)
            }
            _ => (ty.clone(), ty),
        };
        Part::new(param.rust.to_string(), input, output)
    };
    let mut parts: Vec<_> = params.iter().map(part).collect();
    if takes_prefix {
        let mut name = "prefix".to_owned();
        while parts.iter().any(|part| part.name == name) {
            name.push('_');
        }
        parts.insert(0, Part::new(name, "&Prefix".into(), "Prefix".into()));
    }
    let outputs = parts.iter().map(|part| part.output.as_str()).collect::<Vec<_>>().join(", ");
    Parts {
        part_names: parts.iter().map(|part| code(&part.name)).collect::<Vec<_>>().join(", "),
        borrows: parts.iter().any(|part| part.input.starts_with('&')),
        outputs: if parts.len() == 1 { outputs } else { format!("({outputs})") },
        parts,
    }
}

fn pattern(speller: &Speller<'_>, head: &str, params: &[Param]) -> String {
    let param = |param: &Param| {
        format!(
            "rt::param({}, {}, {})",
            string(&param.name),
            speller.rule(param),
            string(&param.then)
        )
    };
    format!(
        ".pattern({}, &[{}])",
        string(head),
        params.iter().map(param).collect::<Vec<_>>().join(", ")
    )
}

fn spec(speller: &Speller<'_>, entry: &Entry) -> String {
    let registry = speller.registry;
    let some = |value: String| format!("{}({value})", speller.std.some);
    let mut spec = format!("rt::Spec::new({}, rt::Role::{:?})", string(entry.name()), entry.role);
    if registry.takes_prefix(entry) {
        spec += ".after::<Prefix>()";
    }
    let (head, params) = registry.own_pattern(entry);
    spec += &pattern(speller, head, params);
    let ttl = match entry.ttl {
        Ttl::None => None,
        Ttl::Fixed(ttl) => Some(format!("rt::Ttl::Fixed({})", duration(ttl))),
        Ttl::Caller { max, optional } => {
            let max = max.map_or("::std::option::Option::None".into(), |max| some(duration(max)));
            Some(format!("rt::Ttl::Caller {{ max: {max}, optional: {optional} }}"))
        }
    };
    let retain = match entry.retain {
        Retain::All => None,
        Retain::Len(len) => Some(format!("rt::Retain::Len({})", number(len))),
        Retain::Age(age) => Some(format!("rt::Retain::Age({})", duration(age))),
    };
    let groups = strings(entry.groups.iter().map(|group| group.declared.name.as_str()));
    let settings = [
        ("ttl", ttl),
        (
            "ttl_from",
            (entry.ttl_from != TtlFrom::Write)
                .then(|| format!("rt::TtlFrom::{:?}", entry.ttl_from)),
        ),
        ("max_size", (entry.max_size != Spec::DEFAULT_MAX_SIZE).then(|| number(entry.max_size))),
        ("dedupe", entry.dedupe.map(|window| some(duration(window)))),
        ("sharded", entry.sharded.then(|| "true".into())),
        ("retain", retain),
        ("lossy", entry.lossy.then(|| "true".into())),
        ("groups", (!groups.is_empty()).then(|| format!("&[{groups}]"))),
    ];
    for (name, value) in settings.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let _ = write!(spec, ".{name}({value})");
    }
    spec
}

fn value(speller: &Speller<'_>, entry: &Entry, ty: &Type) -> Value {
    let registry = speller.registry;
    let item = registry.hash_map_item(entry);
    let ty = item.unwrap_or(ty);
    let plain = speller.plain_codec(ty, entry.as_json);
    let (shape, codec_trait, codec) = match ty {
        _ if item.is_some() || !entry.is_flat() => {
            ("Stored", "Codec", or_default(plain, entry.default.as_deref()))
        }
        _ if !registry.has_flat_form(ty) => ("Spread", "Flat", format!("rt::single({plain})")),
        // A newtype's own codec is opaque, so the flat one is put together from what it wraps.
        Type::Named(_) if registry.resolve(ty) != ty => (
            "Spread",
            "Flat",
            format!("rt::wrap::<{}, _>({})", speller.ty(ty), speller.codec(registry.resolve(ty))),
        ),
        _ => ("Spread", "Flat", plain),
    };
    Value { shape, codec_trait, ty: speller.ty(ty), input: speller.input(ty), codec }
}
