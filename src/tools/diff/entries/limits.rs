//! Compares the settings of limits and locks.

use keyplan_runtime::IfDown;

use super::Pair;
use super::settings::setting;
use crate::model::{Entry, Limit};
use crate::text::quoted;
use crate::tools::diff::{Both, Change, Verdict};

impl Pair<'_> {
    pub(super) fn limit_changes(&self) -> Vec<Change> {
        let Both { old: Some(old), new: Some(new) } = self.entries.map(Entry::limit) else {
            return Vec::new();
        };
        let limits = Both { old, new };
        let rate = setting(
            "rate",
            "the rate",
            limits.map(Limit::describe_rate),
            (Verdict::Safe, "during the deploy, each release applies its own rate to a shared key"),
        );
        let if_down = setting(
            "if_down",
            "a call during an outage",
            limits.map(|limit| limit.describe_if_down().into()),
            (Verdict::Safe, "it matters only while Redis is down"),
        );
        let is_note = new.if_down == Some(IfDown::Allow);
        rate.into_iter().chain(if_down.map(|change| Change { is_note, ..change })).collect()
    }

    pub(super) fn lock_ttl_change(&self) -> Option<Change> {
        let advice = "each holder renews the lock by its own TTL";
        let texts = self.entries.map(|entry| quoted(&entry.ttl_summary()));
        setting("ttl", "the TTL", texts, (Verdict::Safe, advice))
    }
}
