//! The inventory's section for an entry.

use keyplan_runtime::v3::catalogue;
use keyplan_runtime::v3::key::Companion;
use keyplan_runtime::{Role, SingleFlight, Spec};

use super::{Section, Subject, types};
use crate::markdown::{block, cell, cell_code};
use crate::model::{Entry, EntryId, Registry, Structure, Truth, Users, Value, Wire, example};
use crate::targets::{languages_of, usage};
use crate::text::{duration, size};

pub(super) fn section(
    registry: &Registry,
    id: EntryId,
    owner_link: String,
    users: &Users<'_>,
) -> String {
    let entry = &registry[id];
    let example = example::key(registry, id).map(|values| entry.pattern.fill(values));
    let has_ttl = !matches!(entry.role(), Role::Pubsub | Role::Limit | Role::External);
    let mut section = Subject::Entry.section(&entry.declared, entry.describe_role());
    section.fact("Deprecated", entry.deprecated.as_deref().map(cell));
    section.fact(
        if entry.is_channel() { "Channel" } else { "Key" },
        cell_code(&entry.pattern.to_string()),
    );
    section.fact(
        "Example",
        example.as_deref().filter(|_| !entry.pattern.params.is_empty()).map(cell_code),
    );
    for param in entry.pattern.arguments() {
        let description = param
            .description
            .as_deref()
            .map(|text| format!(". {}", cell(text)))
            .unwrap_or_default();
        section.fact(
            "Parameter",
            format!(
                "{}: {}{}{description}",
                cell_code(&param.name),
                types::describe(registry, &param.ty),
                if param.sensitive { ", sensitive" } else { "" }
            ),
        );
    }
    section.fact(
        "Yields to",
        Subject::Entry.links(entry.yields_to.iter().map(|&other| &registry[other].declared)),
    );
    section.fact(
        "Invalidates",
        Subject::Entry.links(entry.invalidates().iter().map(|&other| &registry[other].declared)),
    );
    section.fact("Structure", entry.structure().map(|structure| structure.name().to_owned()));
    section.fact("Value", value(registry, entry));
    section.fact(
        "Example value",
        entry.value().and_then(|value| value.example.as_deref()).map(cell_code),
    );
    section.fact("Default", entry.default().map(cell_code));
    section.fact(
        "Largest value",
        entry
            .value()
            .filter(|value| value.max_size != Spec::DEFAULT_MAX_SIZE)
            .map(|value| size(value.max_size as u64)),
    );
    section.fact("Delivery", entry.is_sharded().then(|| "sharded pub/sub".to_owned()));
    section.fact("TTL", has_ttl.then(|| entry.describe_ttl()));
    settings(&mut section, registry, entry);
    section.fact("Keeps", entry.stream().map(|stream| stream.describe_retention()));
    section.fact("Source of truth", entry.describe_truth().map(cell));
    section.fact("If it is lost", if_lost(entry).map(str::to_owned));
    section.fact("Owner", entry.owner.is_some().then_some(owner_link));
    section.fact(
        "Writers",
        Subject::Service.links(users.writers.iter().map(|service| &service.declared)),
    );
    section.fact(
        "Readers",
        Subject::Service.links(users.readers.iter().map(|service| &service.declared)),
    );
    if entry.role() != Role::External {
        section.spelled_fact(registry, "Operations", |language| {
            let mut names = Vec::new();
            for row in catalogue::operations(registry.facts(entry)) {
                let name = cell_code(&language.operation(row.name));
                names.extend((!names.contains(&name)).then_some(name));
            }
            names.join(", ")
        });
    }
    for kind in registry.facts(entry).companions() {
        section.fact("Companion key", example.as_ref().map(|key| companion(entry, kind, key)));
    }
    let groups = entry.groups().iter().map(|group| {
        let mut name = cell_code(&group.declared.name);
        if let Some(field) = &group.ordered_by {
            name += &format!(", in order for each {}", cell_code(&field.text));
        }
        if group.starts_at_new {
            name += ", starting at new events";
        }
        vec![
            name,
            group.service.as_ref().map(|service| cell(&service.text)).unwrap_or_default(),
            format!(
                "{}, the first retry after {}",
                group.max_attempts,
                duration(group.retry_after)
            ),
            group.timeout.map_or_else(|| "none".into(), duration),
            group.declared.description.as_deref().map(cell).unwrap_or_default(),
        ]
    });
    section.table(
        None,
        &["Group", "Service", "Attempts", "Timeout", "Description"],
        groups.collect(),
    );
    for language in languages_of(registry).filter(|_| !usage::calls(entry).is_empty()) {
        let code = language.usage(registry, entry).join("\n");
        section.blocks.push(block(&language.name().to_lowercase(), &code));
    }
    section.render(&entry.declared)
}

/// What a limit, a scope or a cache says about how it behaves.
fn settings(section: &mut Section, registry: &Registry, entry: &Entry) {
    let links =
        |ids: &[EntryId]| Subject::Entry.links(ids.iter().map(|&id| &registry[id].declared));
    let loading = entry.loading();
    section.fact("Rate", entry.limit().map(|limit| limit.describe_rate()));
    section.fact(
        "While Redis is down",
        entry.limit().map(|it| format!("A call is {}.", it.describe_if_down())),
    );
    section.fact("Covers", entry.scope().and_then(|scope| links(&scope.entries)));
    section.fact("Scopes", links(entry.scopes()));
    section.fact(
        "On a miss",
        (loading.single_flight == SingleFlight::Fleet)
            .then(|| "One process loads it, and the others wait.".to_owned()),
    );
    section.fact(
        "Source lag",
        loading.source_lag.map(|lag| {
            format!("For {} after an invalidation, a load is not stored.", duration(lag))
        }),
    );
    section.fact("Compression", entry.describe_compression());
}

/// The structure and the type in a few words.
pub(super) fn holds(registry: &Registry, entry: &Entry) -> String {
    match (entry.value().map(|value| &value.ty), entry.structure()) {
        (Some(ty), None | Some(Structure::String | Structure::Stream)) => types::link(registry, ty),
        (Some(ty), Some(structure)) => {
            format!("{} of {}", structure.name(), types::link(registry, ty))
        }
        (None, _) if entry.role() == Role::Meter => "a count".into(),
        (None, _) if entry.role() == Role::Lock => "its holder".into(),
        (None, _) if entry.scope().is_some() => "a generation".into(),
        (None, _) if let Some(limit) = entry.limit() => {
            format!("a rate: {}", limit.describe_rate())
        }
        (None, structure) => structure.map_or("", Structure::name).into(),
    }
}

fn value(registry: &Registry, entry: &Entry) -> Option<String> {
    if entry.role() == Role::Meter {
        return Some("an integer from 0 up, as plain text".into());
    }
    let Value { ty, wire, as_json, sensitive, .. } = entry.value()?;
    let form = match wire {
        Wire::Fields | Wire::Items(_) => "one Redis field for each of its fields",
        Wire::Single => "in the field `value`",
        Wire::String if registry.types.is_binary(ty) => "as bytes",
        Wire::String if registry.types.has_plain_form(ty) && !as_json => "as plain text",
        Wire::String => "as JSON",
    };
    let sensitive = if *sensitive { ", sensitive" } else { "" };
    Some(format!("{}, {form}{sensitive}", types::describe(registry, ty)))
}

fn if_lost(entry: &Entry) -> Option<&'static str> {
    Some(match (entry.role(), &entry.truth) {
        (Role::External, _) => return None,
        (Role::Limit, _) => "Its calls are counted afresh.",
        (Role::Lock, _) => {
            "Another holder can take it at once, and the first is told at its next renewal."
        }
        _ if entry.scope().is_some() => "Its caches are invalidated.",
        (Role::Cache, _) => "The next read loads it from the source.",
        (_, Some(Truth::Redis)) => "**It is gone for good.**",
        (_, Some(Truth::Nowhere)) => "No harm is done.",
        (Role::Pubsub, Some(_)) => "A subscriber that missed messages catches up from the source.",
        (Role::Meter, _) => "It counts from 0 again.",
        (Role::Kv, _) if entry.default().is_some() => {
            "It reads as its default until it is written again."
        }
        (_, Some(_)) => "It must be restored from the source.",
        (Role::Kv, None) if !entry.can_live_forever() => "It is as if it had expired early.",
        (_, None) => "The registry does not say.",
    })
}

fn companion(entry: &Entry, kind: Companion, example: &str) -> String {
    let holds = match kind {
        Companion::Lease if entry.is_whole() => "exists while a miss is being loaded".into(),
        Companion::Lease => "exists while a miss is being loaded, or the value is empty".into(),
        Companion::Turn => "says who is loading it, or that its source lags".into(),
        Companion::Stamp => "ties the value to its scopes".into(),
        Companion::Receipts => receipts(entry),
        Companion::Charges => {
            "holds the units that `bill` has taken, until the ledger has them".into()
        }
        Companion::Fence => "holds the last holder's fence, for a minute".into(),
        Companion::Dead => "holds the dead letters".into(),
    };
    format!("{} {holds}", cell_code(&kind.key(example)))
}

/// How long a meter remembers its operations, and what that costs.
fn receipts(entry: &Entry) -> String {
    /// Measured for a receipt whose id has 32 characters.
    const BYTES: f64 = 130.0;
    let [random, own] = [entry.dedupe(), entry.caller_dedupe()].map(Option::unwrap_or_default);
    let life = if own == random {
        format!("each operation for {}", duration(own))
    } else {
        format!(
            "an operation for {} if the caller passes its id, and else for {}",
            duration(own),
            duration(random)
        )
    };
    let kilobytes = (own.as_secs_f64() * BYTES / 1000.0).ceil();
    let size = if kilobytes < 1000.0 {
        format!("{kilobytes} kB")
    } else {
        format!("{:.0} MB", kilobytes / 1000.0)
    };
    format!("remembers {life}. One operation a second takes up to {size}")
}
