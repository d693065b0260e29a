//! Compares services and their near caches. No such change touches stored data.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::pairing::Pairs;
use super::{Both, Change, Subject};
use crate::model::{EntryId, NearCache, Registry, Service};
use crate::text::{duration, quoted, size};

pub(super) const ACL: &str = "if it has an ACL user, apply `keyplan acl` again: before the deploy for what it gains, and after it for what it loses";

pub(super) fn compare(registries: Both<&Registry>, pairs: &Pairs) -> Vec<Change> {
    let names = pairs.names(registries);
    let by_name = registries.map(|registry| {
        registry.services.iter().map(|service| (service.name(), service)).collect::<HashMap<_, _>>()
    });
    let removed =
        registries.old.services.iter().filter(|service| !by_name.new.contains_key(service.name()));
    let mut all = Vec::new();
    for service in registries.new.services.iter().chain(removed) {
        let changes = match (by_name.old.get(service.name()), by_name.new.get(service.name())) {
            (Some(&old), Some(&new)) => changes(registries, Both { old, new }, &names),
            (None, _) => {
                vec![Change::safe("", "the service is new", "`keyplan acl` gives its ACL user")]
            }
            (_, None) => vec![Change::safe(
                "",
                "the service is removed",
                "remove its ACL user, if it has one",
            )],
        };
        all.extend(changes.into_iter().map(|change| change.of(Subject::Service, service.name())));
    }
    all
}

fn changes<'a>(
    registries: Both<&Registry>,
    services: Both<&'a Service>,
    names: &Both<Vec<&str>>,
) -> Vec<Change> {
    let entries = |ids: &dyn Fn(&'a Service) -> Option<&'a BTreeSet<EntryId>>| {
        Both::each(|side| {
            ids(services[side])
                .into_iter()
                .flatten()
                .map(|id| names[side][id.0].to_owned())
                .collect()
        })
    };
    let prefixes = registries.zip(services).map(|(registry, service)| {
        service
            .near_cache
            .iter()
            .flat_map(|cache| &cache.prefixes)
            .map(|prefix| prefix.spell(&registry.prefix))
            // A change of the registry's prefix is reported once, and not for each service.
            .filter(|_| registries.old.prefix.literals().eq(registries.new.prefix.literals()))
            .collect()
    });
    let scripts = registries.zip(services).map(|(registry, service)| {
        service.runs.iter().map(|&id| registry[id].name().to_owned()).collect()
    });
    let sets: [(_, _, Both<BTreeSet<String>>, _); 6] = [
        ("reads", "reads", entries(&|service| Some(&service.reads)), ACL),
        ("writes", "writes", entries(&|service| Some(&service.writes)), ACL),
        ("lists", "lists", entries(&|service| Some(&service.lists)), ACL),
        ("runs", "runs", scripts, ACL),
        (
            "near_cache.entries",
            "holds",
            entries(&|service| Some(&service.near_cache.as_ref()?.entries)),
            "each instance starts with an empty cache",
        ),
        (
            "near_cache.prefixes",
            "tracks",
            prefixes,
            "each instance hears of every write under its prefixes",
        ),
    ];
    let differences = sets
        .into_iter()
        .filter_map(|(path, verb, names, advice)| Change::of_names(path, verb, names, advice));
    let mut changes: Vec<_> = differences.collect();
    let Both { old: Some(old), new: Some(new) } =
        services.map(|service| service.near_cache.as_ref())
    else {
        return changes;
    };
    let settings = Both { old, new }.map(|cache: &NearCache| {
        let (mode, transport) = (
            format!("{:?}", cache.mode).to_lowercase(),
            format!("{:?}", cache.transport).to_lowercase(),
        );
        [
            mode,
            transport,
            cache.write_through.to_string(),
            size(cache.max_size),
            duration(cache.max_age),
        ]
    });
    for (name, (old, new)) in ["mode", "transport", "write_through", "max_size", "max_age"]
        .iter()
        .zip(settings.old.iter().zip(&settings.new))
    {
        if old != new {
            let what = format!("`{name}` changes from {} to {}", quoted(old), quoted(new));
            let advice = "each instance takes it up when it restarts";
            changes.push(Change::safe(&format!("near_cache.{name}"), what, advice));
        }
    }
    changes
}
