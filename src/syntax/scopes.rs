//! Reads the `scopes` section. Each scope becomes an entry, whose key holds its generation.

use keyplan_runtime::{Ttl, TtlFrom};

use super::declaration;
use super::fields::table::SCOPE;
use super::references::Names;
use super::yaml::{Node, Pair};
use crate::diagnostic::Report;
use crate::model::{Entry, EntryId, Expiry, Item, Kind, Param, Pattern, Registry, Scope};
use crate::text::quoted;

/// A cache of a scope, with the place that names it.
type Member<'a> = (&'a Entry, &'a Node);

/// Adds the scopes to the entries, whose patterns do not have the prefix yet.
pub(super) fn read(
    pairs: &[&Pair],
    names: &Names<'_>,
    registry: &mut Registry,
    report: &mut Report,
) {
    // A key's stamp lists its generations in this order, which must not depend on the files.
    let mut pairs = pairs.to_vec();
    pairs.sort_by_key(|pair| &pair.name);
    for pair in pairs {
        let first_finding = report.findings.len();
        if let Some(scope) = scope(pair, names, registry, report) {
            let id = EntryId(registry.entries.len());
            for member in scope.scope().iter().flat_map(|scope| &scope.entries) {
                if let Kind::Cache(cache) = &mut registry.entries[member.0].kind {
                    cache.scopes.push(id);
                }
            }
            registry.entries.push(scope);
        }
        report.blame_since(first_finding, &pair.name);
    }
}

fn scope(
    pair: &Pair,
    names: &Names<'_>,
    registry: &Registry,
    report: &mut Report,
) -> Option<Entry> {
    if let Some(other) = names.id(&pair.name) {
        report
            .error(
                "duplicate",
                &pair.span,
                format!("{} is the name of an entry too", quoted(&pair.name)),
            )
            .at(&registry[other].declared.span, "the entry")
            .help("rename one of them");
        return None;
    }
    let fields = pair.value.fields(&SCOPE, report)?;
    let owner = format!("the scope {}", quoted(&pair.name));
    let listed = fields.require("entries", (&pair.span, &owner), "[account, seats]", report)?;
    if listed.items().is_empty() {
        listed.expected("at least one cache", report).help("or remove the scope");
    }
    let find = |item| Some((cache(item, names, registry, report)?, item));
    let mut found: Vec<_> = listed.items().iter().filter_map(find).collect();
    found.sort_by_key(|&(id, _)| id);
    found.dedup_by_key(|&mut (id, _)| id);
    let members: Vec<Member<'_>> = found.iter().map(|&(id, item)| (&registry[id], item)).collect();
    let prefixed = members.first()?.0.prefixed;
    if let Some((_, item)) = members.iter().find(|(entry, _)| entry.prefixed != prefixed) {
        report
            .error("invalid-scope", &item.span, "only some of this scope's entries have the prefix")
            .help("put those with `prefix: false` in a scope of their own");
    }

    let mut pattern = Pattern { head: format!("keyplan:scope:{}", pair.name), params: Vec::new() };
    for item in fields.items("params") {
        let Some(name) = item.text(report) else { continue };
        let is_in_prefix = prefixed && registry.prefix.param(name).is_some();
        if !is_in_prefix && pattern.param(name).is_none() {
            let params = Vec::from_iter(param(name, item, &members, report));
            pattern = pattern.then(&Pattern { head: ":".into(), params });
        }
    }
    let life = |(entry, _): &Member<'_>| entry.longest_life().filter(|_| !entry.can_live_forever());
    let lives: Option<Vec<_>> = members.iter().map(life).collect();
    let ttl = lives.and_then(|lives| lives.into_iter().max()).map_or(Ttl::None, Ttl::Fixed);
    Some(Entry {
        declared: declaration(pair, fields, Item::Entry, report),
        kind: Kind::Scope(Scope {
            entries: found.iter().map(|&(id, _)| id).collect(),
            expiry: Expiry { ttl, from: TtlFrom::Write },
            source_lag: members.iter().filter_map(|(entry, _)| entry.loading().source_lag).max(),
        }),
        owner: None,
        deprecated: None,
        truth: None,
        pattern,
        own_pattern: Pattern::default(),
        pattern_span: pair.span.clone(),
        prefixed,
        is_ambiguous: false,
        yields_to: Vec::new(),
    })
}

fn cache(
    item: &Node,
    names: &Names<'_>,
    registry: &Registry,
    report: &mut Report,
) -> Option<EntryId> {
    let id = names.find(item, report)?;
    let help = match &registry[id].kind {
        Kind::Cache(cache) if !cache.partial => return Some(id),
        Kind::Cache(_) => {
            "a `partial` cache is never loaded whole, so no one generation is its own"
        }
        _ => "it is not a cache, so invalidating it would lose data",
    };
    let message = format!("{} cannot be in a scope", quoted(registry[id].name()));
    report.error("invalid-scope", &item.span, message).help(help);
    None
}

/// The parameter `name`, which each member must have with one type.
fn param(name: &str, item: &Node, members: &[Member<'_>], report: &mut Report) -> Option<Param> {
    let mut shared = None::<(Param, &Entry)>;
    for &(entry, _) in members {
        let Some(own) = entry.pattern.param(name) else {
            let message = format!("{} has no parameter {}", quoted(entry.name()), quoted(name));
            report
                .error("invalid-scope", &item.span, message)
                .at(&entry.pattern_span, "its pattern")
                .help("each key finds its scope by this parameter, so every entry of the scope needs it");
            return None;
        };
        let (param, first) = shared.get_or_insert_with(|| (own.clone(), entry));
        if (&param.ty, param.rule) != (&own.ty, own.rule) {
            let message = format!(
                "{} has one type in {} and another in {}",
                quoted(name),
                quoted(first.name()),
                quoted(entry.name())
            );
            report
                .error("invalid-scope", &item.span, message)
                .at(&first.pattern_span, "")
                .at(&entry.pattern_span, "")
                .help("declare it once, under the top-level `params`");
            return None;
        }
        param.sensitive |= own.sensitive || entry.declared.sensitive;
    }
    shared.map(|(param, _)| Param { then: String::new(), ..param })
}
