//! Says what the differences between two values mean for a deploy, by what the entry's operations
//! do to the data that is already there.

use std::collections::BTreeSet;

use keyplan_runtime::v2::catalogue::{self, Access, Facts, Operation};
use keyplan_runtime::{Role, Ttl, TtlFrom};

use super::Pair;
use crate::model::Script;
use crate::text::{duration, list, quoted};
use crate::tools::diff::change::First;
use crate::tools::diff::values::{Difference, Effect};
use crate::tools::diff::{Change, Side, Verdict};

impl Pair<'_> {
    pub(super) fn value_changes(&self, differences: Vec<Difference>) -> Vec<Change> {
        let adds_field = differences
            .iter()
            .any(|difference| matches!(difference.effect, Effect::FieldAdded { .. }));
        let holds_data = [Side::Old, Side::New]
            .iter()
            .any(|&side| matches!(self.entries[side].role(), Role::Kv | Role::Stream));
        let judge = |difference: Difference| {
            let mut change = self.by_readers(&difference);
            let further = match difference.effect {
                _ if change.verdict == Verdict::Breaking => None,
                Effect::FieldRemoved if holds_data => {
                    Some((Verdict::Lossy, "what is stored in it is lost"))
                }
                Effect::FieldRemoved if adds_field => Some((
                    Verdict::Breaking,
                    "another field is new, and if that is this one renamed or moved, each side would read the other's as absent; add one now and remove the other later",
                )),
                Effect::NoLongerKept
                    if holds_data && self.erases(Side::New, difference.is_redis_field) =>
                {
                    Some((
                        Verdict::Lossy,
                        "the next write would erase the fields that the type does not declare",
                    ))
                }
                _ => None,
            };
            if further.is_none()
                && matches!(difference.effect, Effect::FieldRemoved)
                && self.is_cache()
            {
                change.advice += "; do not use its name again until the old values have expired";
            }
            if let Some((verdict, advice)) = further {
                change.advice = if change.first.is_some() {
                    format!("{advice}; {}", change.advice)
                } else {
                    advice.into()
                };
                change.verdict = verdict;
            }
            let Difference { id, reads, example, span, language, .. } = difference;
            Change { id, reads: Some(reads), example, span, language, ..change }
        };
        differences.into_iter().map(judge).collect()
    }

    /// Judges by whether each side can read, and write back, what the other stores.
    fn by_readers(&self, difference: &Difference) -> Change {
        let Difference { path, what, reads, effect, .. } = difference;
        let named = |services: BTreeSet<&str>, fallback: &str| {
            if services.is_empty() { fallback.into() } else { list(services, "and") }
        };
        let (readers, writers) =
            (named(self.readers(), "the readers"), named(self.writers(), "the writers"));
        let harm = match self.entries.new.role() {
            _ if matches!(effect, Effect::Misread) => "misread",
            Role::Cache => "miss on",
            Role::Pubsub => "drop",
            Role::Stream => "dead-letter",
            _ => "fail on",
        };
        let old_values = if matches!(effect, Effect::Stricter) {
            "values of earlier releases"
        } else {
            "old values"
        };
        let (first, advice) = match (reads.new_reads_old, reads.old_reads_new, effect) {
            (true, true, Effect::Known(verdict, advice)) => {
                return Change::new(*verdict, path, what, advice);
            }
            (true, true, Effect::FieldAdded { is_kept: false })
                if self.erases(Side::Old, difference.is_redis_field) =>
            {
                (
                    First::Readers,
                    format!(
                        "old code that reads, changes and writes a value would erase it; release this registry to {writers} before any code sets it, or first release `unknown_fields: keep`"
                    ),
                )
            }
            (true, true, Effect::FieldAdded { .. })
                if self.is_cache() && difference.is_redis_field =>
            {
                (
                    First::Readers,
                    format!(
                        "old code that sets the value would leave this field stale; release this registry to {writers} before any code sets it"
                    ),
                )
            }
            (true, true, Effect::FieldRemoved) if self.is_cache() && difference.is_redis_field => (
                First::Readers,
                format!(
                    "new code that sets the value would leave this field stale; stop reading it in {readers} first"
                ),
            ),
            (true, true, _) => {
                return Change::safe(path, what, "both sides read what the other writes");
            }
            (true, false, _) => (
                First::Readers,
                format!(
                    "old readers would {harm} new values; deploy {readers} before any is written"
                ),
            ),
            (false, true, _) => match self.why_old_data_stays() {
                None => {
                    let wait = self.entries.old.longest_ttl();
                    let waiting = wait
                        .map(|wait| format!(", wait {} without extending any key", duration(wait)));
                    let waiting = waiting.unwrap_or_default();
                    let are_apart =
                        !self.writers().is_empty() && self.writers().is_disjoint(&self.readers());
                    let steps = match effect {
                        _ if are_apart => format!(
                            "have {writers} write the new form{waiting}, then deploy {readers}"
                        ),
                        Effect::FieldAdded { .. } => format!(
                            "first release the field as optional and have {writers} fill it in{waiting}, then require it in a second release"
                        ),
                        _ => format!(
                            "first keep the old type and have {writers} write only what the new one reads{waiting}, then change the type in a second release"
                        ),
                    };
                    let advice = format!("new readers would {harm} {old_values}; {steps}");
                    (First::Writers(wait), advice)
                }
                Some(why) => {
                    let accept = match effect {
                        Effect::FieldAdded { .. } => {
                            "make the field optional or give it a `default`"
                        }
                        _ => "keep accepting them",
                    };
                    let advice = format!(
                        "{why}, and {readers} would {harm} {old_values}; {accept}, or migrate them and let `audit` confirm it"
                    );
                    return Change::new(Verdict::Breaking, path, what, advice);
                }
            },
            (false, false, _) => {
                let advice = format!(
                    "each version of {readers} would {harm} what the other writes; use a new field or a new {}",
                    self.entries.new.noun()
                );
                return Change::new(Verdict::Breaking, path, what, advice);
            }
        };
        Change::ordered(first, path, what, advice)
    }

    fn facts(&self, side: Side) -> Facts {
        self.registries[side].facts(self.entries[side])
    }

    /// Whether reading a value and writing it again loses a field that the type does not declare.
    /// A cache is written from its source, and an event is written once.
    fn erases(&self, side: Side, is_redis_field: bool) -> bool {
        let facts = self.facts(side);
        let replaces = || {
            catalogue::operations(facts)
                .any(|operation| operation.change == catalogue::Change::Replaces)
        };
        facts.role == Role::Kv && (!is_redis_field || replaces())
    }

    /// Why a value that is stored today may still be there after any wait.
    fn why_old_data_stays(&self) -> Option<String> {
        let old = self.entries.old;
        if old.is_channel() {
            return None;
        }
        if old.can_live_forever() || old.longest_ttl().is_none() {
            return Some("old values may never expire".into());
        }
        let renewal = [Side::Old, Side::New].into_iter().find_map(|side| {
            let facts = self.facts(side);
            // A record's `set` writes every declared field, so another operation makes the better example.
            let renewals = catalogue::operations(facts)
                .filter(|operation| keeps_old_data_alive(operation, &facts));
            renewals.min_by_key(|operation| {
                facts.kind == catalogue::Kind::Record && operation.name == "set"
            })
        });
        let script = || {
            [Side::Old, Side::New].into_iter().find_map(|side| {
                let renews = |script: &&Script| {
                    script.writes().contains(&self.ids[side])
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
