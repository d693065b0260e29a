//! The entries that one consumer holds, and what it has yet to tell the server about them.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use super::StreamId;
use crate::wire::Reply;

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
    /// A dead letter that is being retried.
    Dead,
}

/// A pending entry.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pending {
    pub origin: Origin,
    /// Its id in its origin.
    pub place: StreamId,
    /// The id that it was appended with.
    pub id: StreamId,
    /// From 1.
    pub attempt: u32,
    /// Whether it may have crashed a consumer. Its attempt is then counted before it starts.
    pub is_suspect: bool,
    /// When it was fetched, and later when it was started.
    pub since: Instant,
}

impl Pending {
    /// The attempts that the server has counted once this one has started.
    pub fn counted(&self) -> u32 {
        self.attempt - u32::from(!self.is_suspect)
    }

    pub fn verdict(&self, action: Action, attempts: u32) -> Verdict {
        Verdict { entry: *self, action, attempts }
    }
}

/// What `settle.lua` can do to an entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Action {
    Keep,
    Release,
    Suspect,
    Fail,
    Bury(String),
    Finish,
}

#[derive(Debug, Clone)]
pub(super) struct Verdict {
    pub entry: Pending,
    pub action: Action,
    pub attempts: u32,
}

#[derive(Default)]
pub(super) struct Holdings {
    /// Fetched and not started, with their fields. These are never renewed.
    pub waiting: VecDeque<(Pending, Vec<Reply>)>,
    /// In a handler's or the caller's hands. These are renewed.
    pub started: BTreeMap<(Origin, StreamId), Pending>,
    /// Handled, and not yet acknowledged on the server.
    pub acks: Vec<StreamId>,
    /// All else that the server is yet to be told, in order.
    pub verdicts: VecDeque<Verdict>,
    /// Whether entries went back to the group since the last search.
    pub has_handed_back: bool,
    /// Whether the stream has filled the server, and is not yet trimmed to its retention.
    pub was_full: bool,
    pub stats: ConsumerStats,
}

impl Holdings {
    /// Starts the first entry that waits.
    #[inline]
    pub fn start(&mut self) -> Option<(Pending, Vec<Reply>)> {
        let (mut entry, fields) = self.waiting.pop_front()?;
        entry.since = Instant::now();
        self.started.insert((entry.origin, entry.place), entry);
        Some((entry, fields))
    }

    /// Stops renewing an entry, unless it has timed out and been started again.
    #[inline]
    pub fn end(&mut self, entry: &Pending) {
        let key = (entry.origin, entry.place);
        if let Some(later) = self.started.remove(&key).filter(|held| held.since != entry.since) {
            self.started.insert(key, later);
        }
    }

    /// Returns every entry that waits back to the group, and returns how many there were.
    pub fn hand_back(&mut self) -> usize {
        let count = self.waiting.len();
        self.has_handed_back |= count > 0;
        self.verdicts.extend(self.waiting.drain(..).map(|(entry, _)| {
            let action = if entry.is_suspect { Action::Suspect } else { Action::Release };
            entry.verdict(action, entry.attempt - 1)
        }));
        count
    }

    /// Does the same with every entry that has been started.
    pub fn act_on_started(&mut self, action: &Action) {
        let verdict = |entry: &Pending| entry.verdict(action.clone(), entry.counted());
        self.verdicts.extend(self.started.values().map(verdict));
    }
}
