//! Turns entries into the runtime's specs, for a program that reads a registry at run time.

use std::borrow::Cow;

use keyplan_runtime::v3::key::Keyspace;
use keyplan_runtime::v3::key::Param;
use keyplan_runtime::v3::{GroupSpec, Kind, NearSpec, TrackingMode};
use keyplan_runtime::{Invalid, Role, Spec};

use super::{Entry, EntryId, Mode, Pattern, Registry, Transport};

/// What generated code would declare for a registry.
#[derive(Debug, Clone, Copy)]
pub struct Specs {
    /// Each entry, in the registry's order.
    pub entries: &'static [&'static Spec],
    /// Finds the entry of a key.
    pub keys: &'static Keyspace,
    /// Finds the entry of a channel.
    pub channels: &'static Keyspace,
}

impl Registry {
    /// The specs of its entries, for the runtime's engine. They are never freed, so call this once.
    pub fn specs(&self) -> Specs {
        let prefix =
            leak(with_pattern(Spec::new("prefix", Role::External, Kind::External), &self.prefix));
        // A spec names its scopes and those that it yields to, which need no such lists of their own.
        let rivals: Vec<_> = self.entries.iter().map(|own| leak(self.spec(own, prefix))).collect();
        let spec = |(entry, rival): (&Entry, &&Spec)| {
            let others = |ids: &[EntryId]| slice(ids.iter().map(|id| rivals[id.0]));
            leak(rival.yields_to(others(&entry.yields_to)).scopes(others(entry.scopes())))
        };
        let entries = slice(self.entries.iter().zip(&rivals).map(spec));
        let keyspace = |is_channel| {
            let all = entries.iter().zip(&self.entries);
            let own = all.filter(|(_, entry)| entry.is_channel() == is_channel);
            leak(Keyspace::new(slice(own.map(|(&spec, _)| spec))))
        };
        Specs { entries, keys: keyspace(false), channels: keyspace(true) }
    }

    /// The settings of a stream's consumer group. `None` if there is no such entry or group.
    pub fn group(&self, entry: &str, group: &str) -> Option<GroupSpec> {
        let stream = self.entries.iter().find(|own| own.name() == entry)?;
        let own = stream.groups().iter().find(|own| own.declared.name == group)?;
        Some(GroupSpec {
            name: text(group),
            retry_after: own.retry_after,
            max_attempts: own.max_attempts,
            timeout: own.timeout,
            starts_at_new: own.starts_at_new,
            ordered_by: own.ordered_by.as_ref().map(|field| text(&field.text)),
        })
    }

    /// The settings of a service's near cache. `None` if there is no such service, or it has none.
    pub fn near_spec(&self, service: &str) -> Option<&'static NearSpec> {
        let cache = self.services.iter().find(|own| own.name() == service)?.near_cache.as_ref()?;
        let prefixes = |after: bool| {
            let own = cache.prefixes.iter().filter(|prefix| prefix.after_prefix == after);
            slice(own.map(|prefix| text(&prefix.text)))
        };
        Some(leak(NearSpec {
            service: text(service),
            mode: match cache.mode {
                Mode::Broadcast => TrackingMode::Broadcast,
                Mode::Keys => TrackingMode::Keys,
            },
            redirect: cache.transport == Transport::Redirect,
            write_through: cache.write_through,
            max_size: cache.max_size,
            max_age: cache.max_age,
            prefixes: prefixes(false),
            prefixes_after: prefixes(true),
        }))
    }

    fn spec(&self, entry: &Entry, prefix: &'static Spec) -> Spec {
        let facts = self.facts(entry);
        let mut spec = Spec::new(text(entry.name()), facts.role, facts.kind);
        if entry.takes_prefix() {
            spec = spec.after(prefix);
        }
        spec.bounds = self.bounds(entry);
        spec.compression = entry.compression();
        with_pattern(spec, &entry.own_pattern)
            .rate(entry.limit().map(|limit| limit.rate))
            .if_down(entry.limit().and_then(|limit| limit.if_down))
            .stale(entry.loading().stale)
            .single_flight(entry.loading().single_flight)
            .source_lag(entry.loading().source_lag)
            .invalidates(slice(entry.invalidates().iter().map(|&id| text(self[id].name()))))
            .single_server(self.single_server)
            .partial(facts.is_partial)
            .ttl(facts.ttl)
            .ttl_from(facts.ttl_from)
            .jitter(entry.jitter())
            .ttl_if_none(entry.ttl_if_none())
            .max_size(entry.value().map_or(Spec::DEFAULT_MAX_SIZE, |value| value.max_size))
            .dedupe(entry.dedupe())
            .caller_dedupe(entry.caller_dedupe())
            .sharded(facts.is_sharded)
            .retain(facts.retain)
            .lossy(facts.is_lossy)
            .groups(slice(entry.groups().iter().map(|group| text(&group.declared.name))))
    }
}

impl Entry {
    /// The encoded value in a string key's bytes, as the runtime reads it.
    pub(crate) fn decompress<'a>(&self, stored: &'a [u8]) -> Result<Cow<'a, [u8]>, Invalid> {
        let max_size = self.value().map_or(Spec::DEFAULT_MAX_SIZE, |value| value.max_size);
        let mut spec = Spec::new("", self.role(), Kind::String).max_size(max_size);
        spec.compression = self.compression();
        spec.decompress(stored)
    }
}

fn with_pattern(spec: Spec, Pattern { head, params }: &Pattern) -> Spec {
    let params = params.iter().map(|own| Param {
        name: text(&own.name),
        rule: own.rule,
        then: text(&own.then),
        sensitive: own.sensitive,
    });
    spec.pattern(text(head), slice(params))
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn slice<T>(items: impl Iterator<Item = T>) -> &'static [T] {
    Vec::from_iter(items).leak()
}

fn text(text: &str) -> &'static str {
    text.to_owned().leak()
}
