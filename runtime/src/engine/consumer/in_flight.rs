//! The entries that one consumer holds, and what it has yet to tell the server about them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::stats::{Counter, EntryCounters};
use crate::{Reply, StreamId};

/// What a [`Consumer`](crate::Consumer) has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsumerStats {
    /// Entries that were acknowledged.
    pub handled: u64,
    /// Attempts that failed and will be repeated.
    pub failed: u64,
    /// Entries that were moved to the dead letters.
    pub dead_lettered: u64,
    /// Entries that were trimmed or deleted while they were pending.
    pub lost: u64,
}

/// Which of the two streams an entry is pending in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Stream,
    DeadLetters,
}

/// A pending entry.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pending {
    pub origin: Origin,
    pub id_in_origin: StreamId,
    /// The id that it was appended with.
    pub id: StreamId,
    /// From 1.
    pub attempt: u32,
    /// Whether it may have crashed a consumer.
    pub is_suspect: bool,
    /// When it was fetched, and later when it was started.
    pub since: Instant,
}

/// What `report.lua` can do to an entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Action {
    Renew,
    Release,
    ReleaseSuspect,
    /// After this delay, or else after its backoff.
    Retry(Option<Duration>),
    DeadLetter(String),
    Acknowledge,
}

#[derive(Debug, Clone)]
pub(super) struct Report {
    pub entry: Pending,
    pub action: Action,
    /// How many attempts the entry has used up.
    pub attempts: u32,
}

#[derive(Default)]
pub(super) struct InFlight {
    /// Whether the group has `ordered_by`, so that an acknowledgement is a report too.
    is_ordered: bool,
    /// Fetched and not started, with their fields.
    pub waiting: VecDeque<(Pending, Vec<Reply>)>,
    /// The entries that have a claim.
    pub started: BTreeMap<(Origin, StreamId), Pending>,
    last_start: Option<Instant>,
    /// When the suspect that is running was started.
    pub suspect_start: Option<Instant>,
    /// The handled entries of the stream itself, which need no script.
    pub acks: Vec<StreamId>,
    /// All else that the server is yet to be told, in order.
    pub reports: VecDeque<Report>,
    /// Whether entries went back to the group since the last search.
    pub has_released: bool,
    /// Whether an entry has ended since the last search, in a way that can make one due soon.
    pub needs_search: bool,
    /// Whether the stream has filled the server, and is not yet trimmed to its retention.
    pub was_oom: bool,
    pub stats: ConsumerStats,
    /// The counts of the `Db` that the consumer was made from.
    totals: Arc<EntryCounters>,
}

impl InFlight {
    pub fn new(is_ordered: bool, totals: Arc<EntryCounters>) -> Self {
        Self { is_ordered, totals, ..Self::default() }
    }

    /// Counts an entry, for this consumer and for the `Db`.
    #[inline]
    pub fn count(&mut self, counter: Counter) {
        self.totals.add(counter, 1);
        match counter {
            Counter::Handled => self.stats.handled += 1,
            Counter::Retried => self.stats.failed += 1,
            Counter::DeadLettered => self.stats.dead_lettered += 1,
            Counter::Lost => self.stats.lost += 1,
            _ => {}
        }
    }

    /// Whether the server has nothing more to hear from this consumer.
    pub fn is_idle(&self) -> bool {
        self.started.is_empty() && self.acks.is_empty() && self.reports.is_empty()
    }

    /// Until when the next entry must wait so that a suspect runs alone, and a crash is its own. A
    /// slow handler holds the others up for no longer than `limit`.
    #[inline]
    pub fn isolated_until(&self, is_suspect_next: bool, limit: Duration) -> Option<Instant> {
        let waits_for_all = is_suspect_next && !self.started.is_empty();
        let since = if waits_for_all { self.last_start } else { self.suspect_start };
        Some(since? + limit).filter(|end| *end > Instant::now())
    }

    /// Starts the first entry that waits.
    #[inline]
    pub fn start(&mut self) -> Option<(Pending, Vec<Reply>)> {
        let (mut entry, fields) = self.waiting.pop_front()?;
        entry.since = Instant::now();
        self.last_start = Some(entry.since);
        if entry.is_suspect {
            self.suspect_start = Some(entry.since);
        }
        self.started.insert((entry.origin, entry.id_in_origin), entry);
        Some((entry, fields))
    }

    /// Stops renewing an entry, and queues the action with the attempts that it has used up.
    #[inline]
    pub fn end(&mut self, entry: &Pending, report: Option<(Action, u32)>) {
        let key = (entry.origin, entry.id_in_origin);
        // It may have timed out, and been started again.
        let later = self.started.remove(&key).filter(|held| held.since != entry.since);
        self.started.extend(later.map(|later| (key, later)));
        self.suspect_start.take_if(|since| *since == entry.since);
        let Some((action, attempts)) = report else { return };
        match action {
            Action::Acknowledge => self.count(Counter::Handled),
            // The server would take the entry from the attempt that is running.
            Action::Retry(_) if later.is_some() => return,
            Action::Retry(_) => self.count(Counter::Retried),
            _ => {}
        }
        if action == Action::Acknowledge && entry.origin == Origin::Stream && !self.is_ordered {
            self.acks.push(entry.id);
        } else {
            self.needs_search |= self.is_ordered || matches!(action, Action::Retry(Some(_)));
            self.reports.push_back(Report { entry: *entry, action, attempts });
        }
    }

    /// Whether the entries that wait could soon look abandoned.
    pub fn has_stale(&self, retry_after: Duration) -> bool {
        self.waiting.front().is_some_and(|(entry, _)| entry.since.elapsed() >= retry_after / 2)
    }

    /// Hands every entry that waits back to the group.
    pub fn release_waiting(&mut self) {
        for (entry, _) in self.waiting.drain(..) {
            let action = if entry.is_suspect { Action::ReleaseSuspect } else { Action::Release };
            self.reports.push_back(Report { entry, action, attempts: entry.attempt - 1 });
            self.has_released = true;
        }
    }

    /// Queues `action` for every entry that has been started.
    pub fn report_started(&mut self, action: &Action) {
        for &entry in self.started.values() {
            let attempts = if entry.is_suspect { entry.attempt } else { entry.attempt - 1 };
            self.reports.push_back(Report { entry, action: action.clone(), attempts });
        }
    }
}
