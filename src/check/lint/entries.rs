//! Lints on single entries.

use heck::ToSnakeCase;
use keyplan_runtime::{Role, TtlFrom};

use super::Context;
use crate::model::{Definition, Entry, Group, Kind, Registry, Truth, Type};
use crate::text::{duration, quoted};

const MONEY_WORDS: [&str; 6] = ["balance", "ledger", "order", "payment", "invoice", "wallet"];

impl Context<'_> {
    pub(super) fn fire_on(&mut self, entry: &Entry, message: String, help: &str) {
        if let Some(finding) = self.fire(&entry.declared, &entry.declared.span, message, help) {
            finding.entry(entry.name());
        }
    }
}

pub(super) fn cache_without_ttl(registry: &Registry, context: &mut Context<'_>) {
    for entry in registry
        .entries
        .iter()
        .filter(|entry| matches!(entry.kind, Kind::Cache(_)) && entry.can_live_forever())
    {
        let message = format!("the cache {} can live forever", quoted(entry.name()));
        context.fire_on(
            entry,
            message,
            "give it a `ttl`, which bounds how long a missed invalidation lasts",
        );
    }
}

pub(super) fn truth_in_redis(registry: &Registry, context: &mut Context<'_>) {
    let is_only_copy = |entry: &&Entry| {
        matches!(entry.truth, Some(Truth::Redis | Truth::Nowhere)) && entry.can_live_forever()
    };
    for entry in registry.entries.iter().filter(is_only_copy) {
        let words = format!("{} {}", entry.name(), entry.pattern).to_snake_case();
        let mut words = words
            .split(|c: char| !c.is_alphabetic())
            .map(|word| word.strip_suffix('s').unwrap_or(word));
        if let Some(word) = words.find(|word| MONEY_WORDS.contains(word)) {
            let message = format!(
                "{} looks like {word} data, and Redis holds its only copy",
                quoted(entry.name())
            );
            context.fire_on(entry, message, "Redis can lose acknowledged writes; keep the truth in a database and name it in `source`");
        }
    }
}

/// A handler that counts with its event's id counts twice, if a retry comes after the receipt has gone.
pub(super) fn dedupe_too_short(registry: &Registry, context: &mut Context<'_>) {
    for service in &registry.services {
        let consumes =
            |group: &&Group| group.service.as_ref().is_none_or(|own| own.text == service.name());
        let groups = service.reads.iter().flat_map(|&id| registry[id].groups()).filter(consumes);
        let Some(group) = groups.max_by_key(|group| group.retry_span()) else { continue };
        for meter in service.writes.iter().map(|&id| &registry[id]) {
            let Some(dedupe) = meter.caller_dedupe().filter(|&dedupe| dedupe < group.retry_span())
            else {
                continue;
            };
            // A count that is gone before its receipt cannot hold one operation twice.
            let is_window = meter.expiry().from == TtlFrom::Create;
            if is_window && meter.longest_ttl().is_some_and(|window| window <= dedupe)
                || context.is_waived(&service.declared)
            {
                continue;
            }
            let message = format!(
                "{} remembers an id for {}, but {} consumes {}, which retries for {}",
                quoted(meter.name()),
                duration(dedupe),
                quoted(service.name()),
                quoted(&group.declared.name),
                duration(group.retry_span()),
            );
            let help = "a late retry would count twice; raise the meter's `dedupe`, or lower the group's `max_attempts`";
            if let Some(finding) =
                context.fire(&meter.declared, &meter.declared.span, message, help)
            {
                finding.entry(meter.name()).at(&group.declared.span, "this group");
            }
        }
    }
}

/// The proof reports an ambiguous pattern. This finds what would parse one that is waived.
pub(super) fn parsed_although_ambiguous(registry: &Registry, context: &mut Context<'_>) {
    for id in registry.entry_ids().filter(|&id| registry[id].is_ambiguous) {
        let entry = &registry[id];
        context.is_waived(&entry.declared);
        let lister = registry.services.iter().find(|service| service.lists.contains(&id));
        let help = match lister {
            Some(service) => format!("remove it from the `lists` of {}", quoted(service.name())),
            None if entry.scopes().iter().any(|&id| !registry[id].pattern.params.is_empty()) => {
                "take it out of its scopes, which read this key's parameters".into()
            }
            None if entry.invalidates().is_empty() => continue,
            None => "remove its `invalidates`, which reads this key's parameters".into(),
        };
        let message =
            format!("{} is ambiguous, so its keys cannot be parsed", quoted(entry.name()));
        context
            .report
            .error("ambiguous-pattern", &entry.pattern_span, message)
            .entry(entry.name())
            .help(help);
    }
}

pub(super) fn missing_source(registry: &Registry, context: &mut Context<'_>) {
    for entry in registry.entries.iter().filter(|entry| entry.truth.is_none()) {
        let help = match entry.role() {
            Role::Pubsub => {
                "say where a subscriber catches up from, or `source: none` if a lost message is harmless"
            }
            Role::Kv if !entry.can_live_forever() => continue,
            Role::Kv | Role::Meter | Role::Stream => {
                "say where the truth lives, `none` if a loss is harmless, or `self` if this is the only copy"
            }
            Role::Cache | Role::Limit | Role::Lock | Role::External => continue,
        };
        context.fire_on(entry, format!("{} has no `source`", quoted(entry.name())), help);
    }
}

pub(super) fn opaque_payload(registry: &Registry, context: &mut Context<'_>) {
    for entry in
        registry.entries.iter().filter(|entry| matches!(entry.role(), Role::Pubsub | Role::Stream))
    {
        let Some(ty) = entry.value().map(|value| value.ty.required()) else { continue };
        if matches!(registry.types.resolve(ty), Type::Json | Type::Bytes(_))
            || matches!(registry.types.definition(ty), Some(Definition::Extern { .. }))
        {
            let message =
                format!("the messages of {} have no declared shape", quoted(entry.name()));
            context.fire_on(
                entry,
                message,
                "declare a record or a union, so that bad messages stop at the boundary",
            );
        }
    }
}
