//! What a `Db` has done for each entry.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::ShardedLock;

use crate::{Error, ErrorKind, Spec};

macro_rules! counters {
    ($($(#[$doc:meta])* $counter:ident $field:ident;)*) => {
        /// The exact counts of one entry, since its [`Db`](crate::Db) was made.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct EntryStats {
            $($(#[$doc])* pub $field: u64,)*
        }

        /// One of the counts.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Counter {
            $($(#[$doc])* $counter,)*
        }

        const COUNTERS: usize = [$(Counter::$counter),*].len();

        impl EntryStats {
            /// Each count with the name of its field, for an exporter.
            pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
                [$((stringify!($field), self.$field)),*].into_iter()
            }

            fn of(counts: &EntryCounters) -> Self {
                Self { $($field: counts.get(Counter::$counter),)* }
            }
        }
    };
}

counters! {
    /// Keys that a read found, fresh and valid.
    Hits hits;
    /// Keys that a read did not find.
    Misses misses;
    /// Keys for which `get_or_load` had a stale value to give. They are neither hits nor misses.
    StaleHits stale_hits;
    /// Stored values that did not fit their type.
    InvalidValues invalid_values;
    /// Keys that a loader was asked for.
    Loads loads;
    /// Those for which it failed.
    FailedLoads failed_loads;
    /// Those for which it succeeded, and nothing was stored.
    UnstoredLoads unstored_loads;
    /// Calls that a limit, a lock or a meter's `add_within` refused.
    Refusals refusals;
    /// Failures of Redis, including those that a loader or `if_down` made up for.
    Errors errors;
    /// Events whose handler succeeded.
    Handled handled;
    /// Attempts that failed, and whose event gets another.
    Retried retried;
    /// Events that went to the dead letters.
    DeadLettered dead_lettered;
    /// Events that were trimmed away before they were handled.
    Lost lost;
}

impl Counter {
    /// The one that counts this error, unless the error is the caller's own mistake.
    pub(crate) fn of_error(error: &Error) -> Option<Self> {
        match error.kind() {
            ErrorKind::InvalidValue | ErrorKind::WrongStructure => Some(Self::InvalidValues),
            ErrorKind::Timeout | ErrorKind::Connection | ErrorKind::Server => Some(Self::Errors),
            _ => None,
        }
    }
}

const STRIPES: usize = 8;

/// The counts of one entry. Threads raise stripes of their own, so they share no cache line.
#[derive(Debug, Default)]
pub(crate) struct EntryCounters([CachePadded<[AtomicU64; COUNTERS]>; STRIPES]);

impl EntryCounters {
    #[inline]
    pub fn add(&self, counter: Counter, amount: u64) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local! {
            static STRIPE: usize = THREADS.fetch_add(1, Relaxed);
        }
        let stripe = &self.0[STRIPE.with(|&stripe| stripe) % STRIPES];
        stripe[counter as usize].fetch_add(amount, Relaxed);
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.0.iter().map(|stripe| stripe[counter as usize].load(Relaxed)).sum()
    }
}

type ByEntry = BTreeMap<&'static str, Arc<EntryCounters>>;

/// The counts of all entries. Clones share them, and the default counts nothing.
#[derive(Debug, Clone, Default)]
pub struct Counters(Option<Arc<ShardedLock<ByEntry>>>);

impl Counters {
    /// For a connection that is not a `Db`.
    pub const NONE: &'static Self = &Self(None);

    pub(crate) fn new() -> Self {
        Self(Some(Arc::default()))
    }

    /// Raises one count of an entry.
    #[inline]
    pub fn add(&self, spec: &Spec, counter: Counter, amount: usize) {
        let Some(entries) = self.0.as_ref().filter(|_| amount > 0) else { return };
        let known = entries.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = known.get(spec.name) {
            return entry.add(counter, amount as u64);
        }
        drop(known);
        if let Some(entry) = self.entry(spec) {
            entry.add(counter, amount as u64);
        }
    }

    /// Counts an invalid value or a failure of Redis.
    #[cold]
    pub fn add_error(&self, spec: &Spec, error: &Error) {
        if let Some(counter) = Counter::of_error(error) {
            self.add(spec, counter, 1);
        }
    }

    /// The counts of one entry, for a caller that cannot afford to look them up each time.
    pub(crate) fn entry(&self, spec: &Spec) -> Option<Arc<EntryCounters>> {
        let mut entries = self.0.as_ref()?.write().unwrap_or_else(PoisonError::into_inner);
        Some(Arc::clone(entries.entry(spec.name).or_default()))
    }

    pub(crate) fn stats(&self) -> BTreeMap<&'static str, EntryStats> {
        let Some(entries) = &self.0 else { return BTreeMap::new() };
        let entries = entries.read().unwrap_or_else(PoisonError::into_inner);
        entries.iter().map(|(&name, counts)| (name, EntryStats::of(counts))).collect()
    }
}
