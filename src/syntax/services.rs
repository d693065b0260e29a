//! Reads the `services` section.

use std::time::Duration;

use keyplan_runtime::{Role, TtlFrom};

use super::declaration;
use super::fields::table::{MODES, NEAR_CACHE, SERVICE, TRANSPORTS};
use super::read::Fields;
use super::references::Names;
use super::yaml::{Node, Pair};
use crate::diagnostic::Report;
use crate::model::{
    EntryId, Item, Mode, NearCache, Registry, ScriptId, Service, Shape, Spanned, Tracked, Transport,
};
use crate::text::quoted;

const MAX_SIZE: u64 = 64 << 20;
const MAX_AGE: Duration = Duration::from_secs(300);

pub(super) fn read(
    pairs: &[&Pair],
    entries: &[&Pair],
    registry: &mut Registry,
    report: &mut Report,
) {
    let names = Names::new(entries, &registry.entries);
    let scripts =
        registry.scripts.iter().map(|script| script.name()).zip((0..).map(ScriptId)).collect();
    for pair in pairs {
        let fields = pair.value.fields(&SERVICE, report).unwrap_or(Fields::NONE);
        let mut ids = |field| {
            fields
                .items(field)
                .iter()
                .filter_map(|item| names.find(item, report))
                .collect::<Vec<_>>()
        };
        let (mut reads, writes) = (ids("reads"), ids("writes"));
        let lists = fields
            .items("lists")
            .iter()
            .filter_map(|item| listable(item, &names, registry, report))
            .collect();
        let near_cache =
            fields.pair("near_cache").and_then(|pair| near_cache(pair, &names, registry, report));
        reads.extend(near_cache.iter().flat_map(|cache| &cache.entries));
        let declared = declaration(pair, fields, Item::Service, report);
        registry.services.push(Service {
            declared,
            reads: reads.into_iter().collect(),
            writes: writes.into_iter().collect(),
            lists,
            runs: fields
                .items("runs")
                .iter()
                .filter_map(|item| script(item, &scripts, report))
                .collect(),
            near_cache,
        });
    }
    let ids: foldhash::HashMap<_, _> = pairs.iter().map(|pair| &*pair.name).zip(0..).collect();
    for (id, entry) in registry.entries.iter().enumerate() {
        for Spanned { text: name, span } in
            entry.groups().iter().filter_map(|group| group.service.as_ref())
        {
            match ids.get(name.as_str()) {
                Some(&service) => _ = registry.services[service as usize].reads.insert(EntryId(id)),
                None => {
                    let finding = report.unknown_name(
                        "unknown-service",
                        "service",
                        span,
                        name,
                        ids.keys().copied(),
                    );
                    finding.help.get_or_insert_with(|| "declare it under `services`".into());
                }
            }
        }
    }
}

fn script(
    item: &Node,
    ids: &foldhash::HashMap<&str, ScriptId>,
    report: &mut Report,
) -> Option<ScriptId> {
    let name = item.text(report)?;
    if !ids.contains_key(name) {
        let finding =
            report.unknown_name("unknown-script", "script", &item.span, name, ids.keys().copied());
        finding.help.get_or_insert_with(|| "declare it under `scripts`".into());
    }
    ids.get(name).copied()
}

fn listable(
    item: &Node,
    names: &Names<'_>,
    registry: &Registry,
    report: &mut Report,
) -> Option<EntryId> {
    let id = names.find(item, report)?;
    let entry = &registry.entries[id.0];
    if entry.is_channel() && entry.role() == Role::External {
        report
            .error("invalid-value", &item.span, "another library's channels cannot be listed")
            .help("to subscribe to all of its channels, put it under `reads`");
        return None;
    }
    Some(id)
}

fn near_cache(
    pair: &Pair,
    names: &Names<'_>,
    registry: &Registry,
    report: &mut Report,
) -> Option<NearCache> {
    let fields = pair.value.fields(&NEAR_CACHE, report)?;
    let listed = fields.require("entries", (&pair.span, "this near cache"), "[product]", report)?;
    if listed.items().is_empty() {
        listed.expected("at least one entry", report).help("or remove `near_cache`");
    }
    let cached: Vec<_> = listed
        .items()
        .iter()
        .filter_map(|item| Some((cacheable(item, names, registry, report)?, item)))
        .collect();
    let mut cache = NearCache {
        span: pair.span.clone(),
        entries: cached.iter().map(|&(id, _)| id).collect(),
        mode: fields
            .get("mode")
            .and_then(|node| node.word(&MODES, report))
            .unwrap_or(Mode::Broadcast),
        transport: fields
            .get("transport")
            .and_then(|node| node.word(&TRANSPORTS, report))
            .unwrap_or(Transport::Resp3),
        write_through: fields.flag("write_through", report) == Some(true),
        max_size: fields.get("max_size").and_then(|node| node.size(report)).unwrap_or(MAX_SIZE),
        max_age: fields.get("max_age").and_then(|node| node.duration(report)).unwrap_or(MAX_AGE),
        prefixes: Vec::new(),
    };
    if cache.mode == Mode::Broadcast {
        let mut scopes: Vec<_> = cached
            .iter()
            .flat_map(|&(id, item)| registry[id].scopes().iter().map(move |&scope| (scope, item)))
            .collect();
        scopes.sort_by_key(|&(id, _)| id);
        scopes.dedup_by_key(|&mut (id, _)| id);
        // A copy goes when its generation does, so that key is tracked too.
        let tracked = [cached, scopes].concat();
        cache.prefixes = match fields.get("prefixes") {
            Some(node) => listed_prefixes(node, &tracked, registry, report),
            None => derived_prefixes(&tracked, registry, report),
        };
        return Some(cache);
    }
    let broadcast_only =
        [fields.pair("prefixes"), fields.pair("write_through").filter(|_| cache.write_through)];
    for pair in broadcast_only.into_iter().flatten() {
        report
            .error(
                "near-cache",
                &pair.span,
                format!("`{}` is only for `mode: broadcast`", pair.name),
            )
            .help("remove it, or change the mode");
    }
    Some(cache)
}

fn cacheable(
    item: &Node,
    names: &Names<'_>,
    registry: &Registry,
    report: &mut Report,
) -> Option<EntryId> {
    let id = names.find(item, report)?;
    let entry = &registry.entries[id.0];
    let help = if !matches!(entry.shape(), Some(Shape::String | Shape::Record | Shape::Map)) {
        "a near cache holds only `cache` and `kv` entries that are strings or hashes"
    } else if entry.expiry().from == TtlFrom::Access {
        "it has `ttl_from: access`, and reads from memory would not restart its TTL"
    } else {
        return Some(id);
    };
    let message = format!("{} cannot be in a near cache", quoted(entry.name()));
    report.error("near-cache", &item.span, message).entry(entry.name()).help(help);
    None
}

const TOO_WIDE: &str = "so every write to the keyspace would be sent to the service";

fn derived_prefixes(
    cached: &[(EntryId, &Node)],
    registry: &Registry,
    report: &mut Report,
) -> Vec<Tracked> {
    let mut prefixes = Vec::new();
    for &(id, item) in cached {
        let tracked = Tracked::start_of(&registry.entries[id.0]);
        if tracked.is_too_wide(&registry.prefix) {
            let message = format!(
                "{} has no literal text of its own to track, {TOO_WIDE}",
                quoted(registry.entries[id.0].name())
            );
            report
                .error("near-cache-prefix", &item.span, message)
                .at(&registry.entries[id.0].pattern_span, "this begins with a parameter")
                .entry(registry.entries[id.0].name())
                .help("begin the key with literal text, or use `mode: keys`");
        } else {
            prefixes.push(tracked);
        }
    }
    prefixes.sort();
    prefixes.dedup_by(|longer, shorter| shorter.covers(longer));
    prefixes
}

fn listed_prefixes(
    node: &Node,
    cached: &[(EntryId, &Node)],
    registry: &Registry,
    report: &mut Report,
) -> Vec<Tracked> {
    let mut listed = Vec::new();
    for item in node.items() {
        let Some(text) = item.exact_text(report) else { continue };
        let own = text
            .strip_prefix(&registry.prefix.to_string())
            .filter(|_| !registry.prefix.params.is_empty());
        let text = own.unwrap_or(text).replace("{{", "{").replace("}}", "}");
        let tracked = Tracked { after_prefix: own.is_some(), text };
        if tracked.is_too_wide(&registry.prefix) {
            report
                .error("near-cache-prefix", &item.span, format!("this prefix is too short, {TOO_WIDE}"))
                .help("a tracking prefix is the registry's `prefix` and then some of an entry's own text");
        }
        listed.push((tracked, item));
    }
    listed.sort_by(|a, b| a.0.cmp(&b.0));
    listed.dedup_by(|longer, shorter| {
        let overlaps = shorter.0.covers(&longer.0);
        if overlaps && !shorter.0.is_too_wide(&registry.prefix) {
            report
                .error(
                    "near-cache-prefix",
                    &longer.1.span,
                    "Redis refuses tracking prefixes that overlap",
                )
                .at(&shorter.1.span, "this one covers it")
                .help("keep only one of them");
        }
        overlaps
    });
    let prefixes: Vec<_> = listed.into_iter().map(|(tracked, _)| tracked).collect();
    for &(id, item) in cached {
        let start = Tracked::start_of(&registry.entries[id.0]);
        if Tracked::covering(&prefixes, &start).is_none() {
            let message = format!(
                "no prefix covers {}, so its copies would go stale",
                quoted(registry.entries[id.0].name())
            );
            report
                .error("near-cache-prefix", &item.span, message)
                .at(&node.span, "in this list")
                .entry(registry.entries[id.0].name())
                .help(format!(
                    "add {}, or remove `prefixes` to have them derived",
                    quoted(&start.spell(&registry.prefix))
                ));
        }
    }
    prefixes
}
