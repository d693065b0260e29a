//! Compares how long data lives, and says how long old data can stay.

use std::time::Duration;

use keyplan_runtime::v3::catalogue::{self, Access, Facts, Operation};
use keyplan_runtime::{Role, Ttl, TtlFrom};

use super::Pair;
use super::settings::setting;
use crate::model::{Entry, Script, Shape};
use crate::text::quoted;
use crate::tools::diff::values::{Difference, Effect};
use crate::tools::diff::{Both, Change, Side, Verdict};

const KEEPS_OLD_TTL: &str = "each key keeps its old TTL until it is next written";

impl Pair<'_> {
    pub(super) fn ttl_change(&self) -> Option<Change> {
        if self.both_are(Role::Lock) {
            return self.lock_ttl_change();
        }
        let Both { old, new } = self.entries;
        let safe = |advice: &str| (Verdict::Safe, advice.to_owned());
        let is_sooner = may_expire_sooner(self.entries);
        let stops_expiring = new.can_live_forever() && !old.can_live_forever();
        let judged = if self.is_cache() && is_sooner {
            safe(&format!("{KEEPS_OLD_TTL}, so use that TTL if a later change needs a wait"))
        } else if new.expiry().ttl == Ttl::None {
            safe(
                "what was meant to end, such as a token or a lock, would last forever; keys that already have a TTL may still expire",
            )
        } else if self.is_cache() {
            safe(KEEPS_OLD_TTL)
        } else if old.expiry().ttl == Ttl::None {
            self.loses("data that was kept would start to expire")
        } else if is_sooner {
            self.loses("from its next write on, each key's data can be lost sooner")
        } else if old.expiry().from == TtlFrom::Create && new.expiry().from != TtlFrom::Create {
            safe("it is no longer a fixed window: a key in steady use never expires")
        } else {
            safe(&format!(
                "what is meant to end, such as a token or a lock, can last longer; {KEEPS_OLD_TTL}"
            ))
        };
        let texts = self.entries.map(|entry| quoted(&entry.describe_expiry()));
        let change = setting("ttl", "the TTL", texts, judged)?;
        let lasts_longer = may_expire_sooner(Both { old: new, new: old });
        let is_note = stops_expiring || lasts_longer && !is_sooner && new.role() != Role::Cache;
        Some(Change { is_note, ..change })
    }

    pub(super) fn facts(&self, side: Side) -> Facts {
        self.registries[side].facts(self.entries[side])
    }

    /// Why a value that is stored today may still be there after any wait.
    pub(super) fn why_old_data_stays(&self, difference: &Difference) -> Option<String> {
        let old = self.entries.old;
        if old.is_channel() {
            return None;
        }
        if old.can_live_forever() || old.longest_ttl().is_none() {
            return Some("old values may never expire".into());
        }
        // A record's `set` writes every declared field anew, and leaves only the others in place.
        let concerns_undeclared = old.shape() != Some(Shape::Record)
            || difference.is_redis_field
                && matches!(difference.effect, Effect::FieldRemoved { .. } | Effect::Stricter);
        let renewal = [Side::Old, Side::New].into_iter().find_map(|side| {
            let facts = self.facts(side);
            let rewrites = |operation: &Operation| {
                facts.kind == catalogue::Kind::Record
                    && operation.name == "set"
                    && !concerns_undeclared
            };
            catalogue::operations(facts)
                .find(|operation| keeps_old_data_alive(operation, &facts) && !rewrites(operation))
        });
        let script = || {
            [Side::Old, Side::New].into_iter().find_map(|side| {
                let renews = |script: &&Script| {
                    script
                        .keys
                        .iter()
                        .any(|it| it.entry == self.ids[side] && it.is_written && !it.keeps_ttl)
                        && self.facts(side).ttl_from != TtlFrom::Create
                };
                self.registries[side].scripts.iter().find(renews)
            })
        };
        let renewal = renewal.map(|operation| {
            format!("`{}` restarts the TTL and leaves old data in place", operation.name)
        });
        renewal.or_else(|| {
            Some(format!(
                "the script {} restarts the TTL and may leave old data in place",
                quoted(script()?.name())
            ))
        })
    }
}

fn keeps_old_data_alive(operation: &Operation, facts: &Facts) -> bool {
    use catalogue::Change::{Merges, None, Shrinks};
    let may_persist =
        operation.sets_ttl(facts) && matches!(facts.ttl, Ttl::Caller { optional: true, .. });
    (operation.restarts_ttl(facts) || may_persist)
        && match operation.change {
            // An operation whose whole job is to extend a key is the caller's choice, and the advice names it.
            None => operation.access == Access::Read,
            // A string has no other part that could stay.
            Merges | Shrinks => facts.kind != catalogue::Kind::String,
            _ => false,
        }
}

/// Whether some key could be gone at a time when the old TTL would have kept it.
fn may_expire_sooner(entries: Both<&Entry>) -> bool {
    let longest = entries.map(|entry| entry.longest_ttl().unwrap_or(Duration::MAX));
    // What a write gets if its caller says nothing. Without that, a caller may pass any.
    let unstated = entries.map(|entry| match entry.expiry().ttl {
        Ttl::Fixed(ttl) => Some(ttl),
        Ttl::Caller { default, .. } => default,
        Ttl::None => None,
    });
    let restarts = entries.map(|entry| match entry.expiry().from {
        TtlFrom::Create => 0,
        TtlFrom::Write => 1,
        TtlFrom::Access => 2,
    });
    longest.new < longest.old
        || unstated.new < unstated.old
        || restarts.new < restarts.old
        || entries.new.jitter() > entries.old.jitter()
        || entries.old.can_live_forever() && !entries.new.can_live_forever()
}
