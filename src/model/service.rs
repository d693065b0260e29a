//! Services and their near caches.

use std::collections::BTreeSet;
use std::time::Duration;

use keyplan_runtime::v3::key::Piece;

use super::{Declaration, Entry, EntryId, Pattern, Registry, ScriptId};
use crate::Error;
use crate::diagnostic::Span;
use crate::text::{list, nearest_first, quoted};

#[derive(Debug)]
pub(crate) struct Service {
    pub declared: Declaration,
    /// With what its near cache holds, and the streams that its groups consume.
    pub reads: BTreeSet<EntryId>,
    pub writes: BTreeSet<EntryId>,
    /// The entries whose keys it enumerates.
    pub lists: BTreeSet<EntryId>,
    pub runs: BTreeSet<ScriptId>,
    pub near_cache: Option<NearCache>,
}

#[derive(Debug)]
pub(crate) struct NearCache {
    pub span: Span,
    pub entries: BTreeSet<EntryId>,
    pub mode: Mode,
    pub transport: Transport,
    pub write_through: bool,
    pub max_size: u64,
    pub max_age: Duration,
    /// Sorted, and none covers another. Empty in `keys` mode.
    pub prefixes: Vec<Tracked>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Broadcast,
    Keys,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transport {
    Resp3,
    Redirect,
}

/// A tracking prefix.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tracked {
    /// Whether `text` follows the registry's prefix, which is only known at run time.
    pub after_prefix: bool,
    pub text: String,
}

impl Tracked {
    /// An entry's literal text up to its first own parameter.
    pub fn start_of(entry: &Entry) -> Self {
        Self { after_prefix: entry.takes_prefix(), text: entry.own_pattern.head.clone() }
    }

    /// Whether it says no more than the registry's `prefix` does.
    pub fn is_too_wide(&self, prefix: &Pattern) -> bool {
        self.text.is_empty() || !self.after_prefix && prefix.head.starts_with(&self.text)
    }

    /// As a registry with this `prefix` spells it.
    pub fn spell(&self, prefix: &Pattern) -> String {
        let prefix = if self.after_prefix { prefix.to_string() } else { String::new() };
        format!("{prefix}{}", Piece::Literal(&self.text))
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.after_prefix == other.after_prefix && other.text.starts_with(&self.text)
    }

    /// The one of the sorted `prefixes` that covers `start`.
    pub fn covering<'a>(prefixes: &'a [Self], start: &Self) -> Option<&'a Self> {
        prefixes[..prefixes.partition_point(|prefix| prefix <= start)]
            .last()
            .filter(|prefix| prefix.covers(start))
    }
}

impl Service {
    pub fn name(&self) -> &str {
        &self.declared.name
    }
}

/// The services that use one entry.
#[derive(Debug, Default, Clone)]
pub(crate) struct Users<'a> {
    pub readers: Vec<&'a Service>,
    pub writers: Vec<&'a Service>,
}

impl Registry {
    /// The service that a user has named.
    pub(crate) fn service(&self, name: &str) -> Result<&Service, Error> {
        self.services.iter().find(|service| service.name() == name).ok_or_else(|| {
            let help = if self.services.is_empty() {
                "declare it under `services`".into()
            } else {
                let names = nearest_first(name, self.services.iter().map(Service::name).collect());
                format!("the services are {}", list(names, "and"))
            };
            Error::failed(format!("there is no service {}", quoted(name)), help)
        })
    }

    /// What a service reads and what it writes, by itself or through its scripts.
    pub(crate) fn uses(&self, service: &Service) -> (BTreeSet<EntryId>, BTreeSet<EntryId>) {
        let (mut reads, mut writes) = (service.reads.clone(), service.writes.clone());
        for script in service.runs.iter().map(|&id| &self[id]) {
            reads.extend(script.reads());
            writes.extend(script.writes());
        }
        (reads, writes)
    }

    /// The users of each entry, by its index, with those that use it through a script.
    pub(crate) fn users(&self) -> Vec<Users<'_>> {
        let mut users = vec![Users::default(); self.entries.len()];
        for service in &self.services {
            let (reads, writes) = self.uses(service);
            reads.iter().for_each(|id| users[id.0].readers.push(service));
            writes.iter().for_each(|id| users[id.0].writers.push(service));
        }
        users
    }
}
