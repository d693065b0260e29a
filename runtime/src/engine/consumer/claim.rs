//! A started entry, and the ways in which it can end.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::client::GroupClient;
use super::in_flight::{Action, Origin, Pending};
use crate::stats::Counter;
use crate::{Invalid, Reply, StreamId};

const MAX_REASON_CHARS: usize = 500;

/// An entry to handle now.
#[derive(Debug)]
pub struct Delivery {
    /// Its names and values in turn, as Redis holds them. They have not been validated.
    pub fields: Vec<Reply>,
    /// Takes the outcome.
    pub claim: Claim,
}

/// How an attempt has ended. A reason is logged, and kept with a dead letter.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// The handler has succeeded.
    Handled,
    /// The handler has failed. The entry comes again after its backoff, until it is out of attempts.
    Retry(String),
    /// Like `Retry`, with a delay in place of the backoff.
    RetryAfter(Duration, String),
    /// The handler can never succeed, so the entry becomes a dead letter.
    Reject(String),
    /// The fields are no valid event, so the entry becomes a dead letter with no handler called.
    Invalid(Invalid),
}

/// The right to handle an entry, which is renewed until this is finished or dropped, or until its
/// deadline. To drop it is like a crash. It can be sent to any thread, and needs no runtime.
#[must_use = "an entry that is not finished is delivered again"]
pub struct Claim {
    client: Arc<GroupClient>,
    entry: Pending,
    /// What the drop reports. `None` leaves the entry to be taken over.
    report: Option<(Action, u32)>,
}

impl Claim {
    #[inline]
    pub(super) fn new(client: &Arc<GroupClient>, entry: Pending) -> Self {
        Self { client: Arc::clone(client), entry, report: None }
    }

    /// The entry's id, which is the same at each attempt.
    #[inline]
    pub fn id(&self) -> StreamId {
        self.entry.id
    }

    /// Which attempt this is, from 1.
    #[inline]
    pub fn attempt(&self) -> u32 {
        self.entry.attempt
    }

    /// When the group's `timeout` ends. The caller should then cancel the handler, and finish with
    /// [`Outcome::Retry`].
    #[inline]
    pub fn deadline(&self) -> Option<Instant> {
        self.entry.since.checked_add(self.client.group.timeout?)
    }

    pub(super) fn origin(&self) -> Origin {
        self.entry.origin
    }

    /// Ends the attempt. The server is told with the next read, or in about 100 ms.
    #[inline]
    pub fn finish(mut self, outcome: Outcome) {
        let attempt = self.entry.attempt;
        match outcome {
            Outcome::Handled => self.report = Some((Action::Acknowledge, attempt)),
            Outcome::Retry(reason) => self.fail(None, &reason),
            Outcome::RetryAfter(delay, reason) => self.fail(Some(delay), &reason),
            Outcome::Reject(reason) => self.dead_letter(attempt, &format!("rejected: {reason}")),
            Outcome::Invalid(why) => {
                self.client.in_flight().count(Counter::InvalidValues);
                self.dead_letter(attempt - 1, &format!("invalid: {why}"));
            }
        }
    }

    fn fail(mut self, delay: Option<Duration>, reason: &str) {
        let GroupClient { spec, group, .. } = &*self.client;
        let attempts = self.entry.attempt;
        if attempts >= group.max_attempts {
            return self.dead_letter(attempts, &format!("out of attempts: {reason}"));
        }
        tracing::warn!(entry = spec.name, group = group.name, id = %self.entry.id, attempts, reason, "an entry failed, and will be retried");
        self.report = Some((Action::Retry(delay), attempts));
    }

    pub(super) fn dead_letter(mut self, attempts: u32, reason: &str) {
        let reason = reason.chars().take(MAX_REASON_CHARS).collect();
        self.report = Some((Action::DeadLetter(reason), attempts));
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        self.client.in_flight().end(&self.entry, self.report.take());
        self.client.claim_ended.notify_one();
    }
}

impl fmt::Debug for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Claim").field(&self.entry).finish()
    }
}
