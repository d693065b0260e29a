//! A started entry, and the ways in which it can end.

use std::sync::Arc;

use super::holdings::{Action, Origin, Pending};
use super::member::Member;
use crate::locked;

const MAX_REASON_CHARS: usize = 500;

/// A started entry. It is renewed until this is dropped, with a verdict or without.
pub(super) struct Claim {
    member: Arc<Member>,
    pub entry: Pending,
    is_handled: bool,
}

impl Claim {
    #[inline]
    pub fn new(member: &Arc<Member>, entry: Pending) -> Self {
        Self { member: Arc::clone(member), entry, is_handled: false }
    }

    #[inline]
    pub fn finish(mut self) {
        self.is_handled = true;
    }

    pub fn fail(self, reason: &str) {
        let (Member { spec, group, holdings, .. }, attempts) = (&*self.member, self.entry.attempt);
        if attempts >= group.max_attempts {
            return self.bury(attempts, &format!("out of attempts: {reason}"));
        }
        locked(holdings).stats.failed += 1;
        tracing::warn!(entry = spec.name, group = group.name, id = %self.entry.id, attempts, reason, "an entry failed, and will be retried");
        self.decide(Action::Fail, attempts);
    }

    pub fn reject(self, reason: &str) {
        let attempts = self.entry.attempt;
        self.bury(attempts, &format!("rejected: {reason}"));
    }

    pub fn bury(self, attempts: u32, reason: &str) {
        self.decide(Action::Bury(reason.chars().take(MAX_REASON_CHARS).collect()), attempts);
    }

    fn decide(self, action: Action, attempts: u32) {
        let mut holdings = locked(&self.member.holdings);
        holdings.end(&self.entry);
        holdings.verdicts.push_back(self.entry.verdict(action, attempts));
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        let mut holdings = locked(&self.member.holdings);
        holdings.end(&self.entry);
        if self.is_handled {
            holdings.stats.handled += 1;
            match self.entry.origin {
                Origin::Stream => holdings.acks.push(self.entry.place),
                Origin::Dead => holdings.verdicts.push_back(self.entry.verdict(Action::Finish, 0)),
            }
        }
    }
}
