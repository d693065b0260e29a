//! Services and their near caches.

use std::collections::BTreeSet;
use std::time::Duration;

use keyplan_runtime::key::Piece;

use super::{Declaration, Entry, EntryId, Registry};
use crate::diagnostic::Span;

#[derive(Debug)]
pub(crate) struct Service {
    pub declared: Declaration,
    /// With what its near cache holds, and the streams that its groups consume.
    pub reads: BTreeSet<EntryId>,
    pub writes: BTreeSet<EntryId>,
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
    /// Whether `text` follows a `Prefix`, which is only known at run time.
    pub after_prefix: bool,
    pub text: String,
}

impl Tracked {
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

    /// The name of the generated near cache type.
    pub fn cache_type(&self) -> String {
        format!("{}Cache", self.declared.rust.bare().trim_end_matches('_'))
    }
}

/// The services that use one entry.
#[derive(Debug, Default, Clone)]
pub(crate) struct Users<'a> {
    pub readers: Vec<&'a Service>,
    pub writers: Vec<&'a Service>,
}

impl Registry {
    /// The users of each entry, by its index.
    pub(crate) fn users(&self) -> Vec<Users<'_>> {
        let mut users = vec![Users::default(); self.entries.len()];
        for service in &self.services {
            service.reads.iter().for_each(|id| users[id.0].readers.push(service));
            service.writes.iter().for_each(|id| users[id.0].writers.push(service));
        }
        users
    }

    /// An entry's literal text up to its first own parameter.
    pub(crate) fn tracked_start(&self, entry: &Entry) -> Tracked {
        Tracked {
            after_prefix: self.takes_prefix(entry),
            text: self.own_pattern(entry).0.to_owned(),
        }
    }

    /// Whether a tracking prefix says no more than the registry's own prefix does.
    pub(crate) fn is_too_wide(&self, tracked: &Tracked) -> bool {
        tracked.text.is_empty()
            || !tracked.after_prefix && self.prefix.head.starts_with(&tracked.text)
    }

    /// A tracking prefix as a registry spells it.
    pub(crate) fn spell(&self, tracked: &Tracked) -> String {
        let prefix = if tracked.after_prefix { self.prefix.to_string() } else { String::new() };
        format!("{prefix}{}", Piece::Literal(&tracked.text))
    }
}
