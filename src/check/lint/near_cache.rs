//! Lints on near caches.

use std::time::Duration;

use keyplan_runtime::v3::key::Piece;

use super::Context;
use crate::model::{Entry, NearCache, Registry, Service, Tracked};
use crate::proof;
use crate::text::{duration, list, quoted};

const MAX_PREFIXES: usize = 16;
const SHORTEST_USEFUL_LIFE: Duration = Duration::from_secs(5);

fn caches(registry: &Registry) -> impl Iterator<Item = (&Service, &NearCache)> {
    registry.services.iter().filter_map(|service| Some((service, service.near_cache.as_ref()?)))
}

pub(super) fn noise(registry: &Registry, context: &mut Context<'_>) {
    for (service, cache) in caches(registry) {
        let others: Vec<_> = registry
            .ids_in(false)
            .into_iter()
            .filter(|&id| !cache.entries.contains(&id) && registry[id].scope().is_none())
            .map(|id| &registry[id])
            .collect();
        for prefix in &cache.prefixes {
            let covered: Vec<_> =
                others.iter().filter(|entry| covers(registry, prefix, entry)).collect();
            let Some(first) = covered.first() else { continue };
            let message = format!(
                "the tracking prefix {} also covers {}, which {} does not cache",
                quoted(&prefix.spell(&registry.prefix)),
                list(covered.iter().map(|entry| entry.name()), "and"),
                quoted(service.name()),
            );
            let help = "give the cached entries a start of their own, such as `profile:{id}` for `user:{id}:profile`, or use `mode: keys`";
            if let Some(finding) = context.fire(&service.declared, &cache.span, message, help) {
                finding.at(&first.pattern_span, "each write here would be sent to every instance");
            }
        }
    }
}

/// Whether some key of `entry` begins with `prefix`.
fn covers(registry: &Registry, prefix: &Tracked, entry: &Entry) -> bool {
    let text = Piece::Literal(&prefix.text);
    if prefix.after_prefix != entry.takes_prefix() {
        let start = if prefix.after_prefix { registry.prefix.pieces() } else { Vec::new() };
        return proof::may_start_with(&entry.pattern.pieces(), &[start, vec![text]].concat());
    }
    // Both follow the same prefix, or neither does, so only their own parts are compared.
    let head = &entry.own_pattern.head;
    head.starts_with(&prefix.text)
        || prefix.text.starts_with(head)
            && proof::may_start_with(&entry.own_pattern.pieces(), &[text])
}

pub(super) fn many_prefixes(registry: &Registry, context: &mut Context<'_>) {
    for (service, cache) in
        caches(registry).filter(|(_, cache)| cache.prefixes.len() > MAX_PREFIXES)
    {
        let message =
            format!("{} needs {} tracking prefixes", quoted(service.name()), cache.prefixes.len());
        let help = "the server tests every write against each prefix; give the entries a common start, or use `mode: keys`";
        context.fire(&service.declared, &cache.span, message, help);
    }
}

pub(super) fn churn(registry: &Registry, context: &mut Context<'_>) {
    for (service, cache) in caches(registry) {
        for entry in cache.entries.iter().map(|&id| &registry[id]) {
            let Some(ttl) = entry.longest_ttl().filter(|&ttl| ttl < SHORTEST_USEFUL_LIFE) else {
                continue;
            };
            if !context.is_waived(&service.declared) {
                let message = format!(
                    "{} lives for only {}, and {} holds it in memory",
                    quoted(entry.name()),
                    duration(ttl),
                    quoted(service.name())
                );
                context.fire_on(entry, message, "it would be invalidated about as often as it is read; take it out of the near cache");
            }
        }
    }
}
