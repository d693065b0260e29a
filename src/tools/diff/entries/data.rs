//! Says what the differences between two values mean for a deploy.
//!
//! Three questions decide it. Does each release accept what the other stores? Does it read the same
//! meaning? And can this very registry be deployed now, or must something else be done first?

use std::collections::BTreeSet;

use keyplan_runtime::Role;
use keyplan_runtime::v3::catalogue;

use super::Pair;
use crate::text::{duration, list};
use crate::tools::diff::change::First;
use crate::tools::diff::values::{Difference, Effect};
use crate::tools::diff::{Change, Side, Verdict};

const RENAMED: &str = "another field is new, and if that is this one renamed or moved, each side would read the other's as absent; add one now and remove the other later";

impl Pair<'_> {
    pub(super) fn value_changes(&self, differences: Vec<Difference>) -> Vec<Change> {
        let adds_field = differences
            .iter()
            .any(|difference| matches!(difference.effect, Effect::FieldAdded { .. }));
        let mut changes = Vec::new();
        for difference in differences {
            let reads = difference.reads;
            let mut change = match (reads.new_reads_old, reads.old_reads_new) {
                (true, true) => self.read_by_both(&difference),
                (true, false) => self.unread_by_old(&difference),
                (false, true) => self.unread_by_new(&difference),
                (false, false) => self.unread_by_both(&difference),
            };
            if change.verdict != Verdict::Breaking {
                self.add_loss(&mut change, &difference, adds_field);
            }
            // What new code accepts from a cache, it can misread whatever old code accepts.
            let is_added = matches!(difference.effect, Effect::FieldAdded { .. });
            if is_added && self.is_cache() && reads.new_reads_old && !reads.old_reads_new {
                let (id, span) = (format!("{}.absent", difference.id), difference.span.clone());
                changes.push(Change {
                    id,
                    span,
                    reads: Some(reads),
                    ..self.read_by_both(&difference)
                });
            }
            let Difference { id, example, span, language, .. } = difference;
            changes.push(Change { id, reads: Some(reads), example, span, language, ..change });
        }
        changes
    }

    /// Each side accepts what the other stores, and may still take it for something else.
    fn read_by_both(&self, difference: &Difference) -> Change {
        let Difference { path, what, effect, is_redis_field, .. } = difference;
        let (readers, writers) = self.ends();
        let role = self.entries.new.role();
        match *effect {
            Effect::Known(verdict, ref advice) => Change::new(verdict, path, what, advice),
            Effect::Note(advice) => Change::note(path, what, advice),
            Effect::FieldAdded { is_kept: false } if self.erases(Side::Old, *is_redis_field) => {
                let advice = format!(
                    "old code that reads, changes and writes a value would erase it; release this registry to {writers} before any code sets it, or first release `unknown_fields: keep`"
                );
                Change::ordered(First::Readers, path, what, advice)
            }
            Effect::FieldAdded { .. } if role == Role::Cache && *is_redis_field => {
                self.untrusted(difference, "what old code caches lacks it or leaves it stale")
            }
            Effect::FieldAdded { .. } if role == Role::Cache => self.untrusted(
                difference,
                "what old code caches lacks it, even where the source has a value",
            ),
            Effect::FieldRemoved { is_kept: true } if self.holds_data() => Change::note(
                path,
                what,
                "what is stored in it is kept, but a value that new code creates lacks it",
            ),
            Effect::FieldRemoved { .. } => {
                let advice = format!(
                    "old code would take what new code writes for a value that has none; first release {readers} with code that no longer reads the field, then remove it and accept this"
                );
                Change::ordered(First::Readers, path, what, advice)
                    .blocked_if(!self.has_separate_ends())
            }
            Effect::DefaultChanged if role == Role::Cache => self
                .untrusted(difference, "a cached value that lacks the field changes its meaning"),
            Effect::DefaultChanged => self.default_change(difference),
            _ => Change::safe(path, what, "both sides read what the other writes"),
        }
    }

    /// A cache's field that cannot be trusted until all that old code cached has gone.
    fn untrusted(&self, difference: &Difference, harm: &str) -> Change {
        let Difference { path, what, .. } = difference;
        let (_, writers) = self.ends();
        let ttl = self.entries.old.longest_life().filter(|_| !self.entries.old.can_live_forever());
        let wait = match (ttl, self.why_old_data_stays(difference)) {
            (None, _) => "invalidate every key before any code trusts the field".to_owned(),
            (Some(ttl), None) => format!("wait {} before any code trusts the field", duration(ttl)),
            (Some(ttl), Some(why)) => format!(
                "wait {} before any code trusts the field; {why}, so invalidate the keys that are still there then",
                duration(ttl)
            ),
        };
        let advice = format!("{harm}; release this registry to {writers}, and {wait}");
        Change::ordered(First::Trust(ttl), path, what, advice)
    }

    fn default_change(&self, difference: &Difference) -> Change {
        let Difference { path, what, .. } = difference;
        let harm = "a stored value that lacks the field would change its meaning";
        if let Some(why) = self.why_old_data_stays(difference) {
            let advice = format!(
                "{harm}, and {why}; keep the default, or first write the field into every value"
            );
            return Change::new(Verdict::Breaking, path, what, advice);
        }
        let Some(ttl) = self.entries.old.longest_life() else {
            return Change::note(path, what, "this matters only for messages that lack the field");
        };
        let advice = format!(
            "{harm}; generated code always writes the field, so accept this once every writer has had it for {}",
            duration(ttl)
        );
        Change::ordered(First::Writers(Some(ttl)), path, what, advice).blocked_if(true)
    }

    fn unread_by_old(&self, difference: &Difference) -> Change {
        let Difference { path, what, effect, is_unavoidable, .. } = difference;
        let (readers, _) = self.ends();
        let harm = format!("old readers {} new values", self.harm(difference, Side::New));
        let is_blocked = *is_unavoidable && self.cannot_overlap(difference);
        let steps = match effect {
            _ if !is_blocked => format!("deploy {readers} before any is written"),
            Effect::FieldRemoved { .. } => format!(
                "first release the field as optional, with code in {readers} that no longer reads it, then remove it in a second release"
            ),
            _ => format!(
                "new code writes those from its start, so use a new field, or accept this if nothing writes until {readers} have this release"
            ),
        };
        Change::ordered(First::Readers, path, what, format!("{harm}; {steps}"))
            .blocked_if(is_blocked)
    }

    fn unread_by_new(&self, difference: &Difference) -> Change {
        let Difference { path, what, effect, .. } = difference;
        let (readers, writers) = self.ends();
        let is_added = matches!(effect, Effect::FieldAdded { .. });
        let old_values = match effect {
            Effect::Stricter => "values of earlier releases",
            _ => "old values",
        };
        let harm = format!("{} {old_values}", self.harm(difference, Side::Old));
        if let Some(why) = self.why_old_data_stays(difference) {
            let remedy = if is_added {
                "make the field optional or give it a `default`"
            } else {
                "keep accepting them"
            };
            let advice = format!(
                "{why}, and {readers} {harm}; {remedy}, or migrate them and let `audit` confirm it"
            );
            return Change::new(Verdict::Breaking, path, what, advice);
        }
        if matches!(effect, Effect::FieldRemoved { .. }) && !self.holds_data() {
            let advice = format!(
                "new readers {harm}, and old ones would take new values for ones that have none; first release {readers} with code that no longer reads the field, and without `unknown_fields: reject`"
            );
            return Change::new(Verdict::Breaking, path, what, advice);
        }
        let wait = self.entries.old.longest_life();
        let waiting =
            wait.map(|wait| format!(", wait {} without extending any key", duration(wait)));
        let waiting = waiting.unwrap_or_default();
        let steps = if self.has_separate_ends() {
            format!("have {writers} write the new form{waiting}, then deploy {readers}")
        } else if is_added {
            format!(
                "first release the field as optional and have {writers} fill it in{waiting}, then require it in a second release"
            )
        } else {
            format!(
                "first keep the old type and have {writers} write only what the new one reads{waiting}, then change the type in a second release"
            )
        };
        let is_blocked = self.cannot_overlap(difference);
        let advice = if is_blocked {
            format!("new readers {harm}; {steps}, and accept this to say that the first is done")
        } else if self.is_cache() {
            format!("new readers {harm}, and load them again; to spare the source that, {steps}")
        } else {
            format!("new readers {harm}; {steps}")
        };
        Change::ordered(First::Writers(wait), path, what, advice).blocked_if(is_blocked)
    }

    fn unread_by_both(&self, difference: &Difference) -> Change {
        let advice = format!(
            "new readers {} old values, and old readers {} new ones; use a new field or a new {}",
            self.harm(difference, Side::Old),
            self.harm(difference, Side::New),
            self.entries.new.noun()
        );
        Change::new(Verdict::Breaking, &difference.path, &difference.what, advice)
    }

    /// Makes `change` worse if stored data goes out of reach, or if a field may have been renamed.
    fn add_loss(&self, change: &mut Change, difference: &Difference, adds_field: bool) {
        let can_lose = self.holds_data() && !self.is_disposable();
        let (verdict, loss) = match difference.effect {
            Effect::FieldRemoved { is_kept: false } if can_lose => {
                (Verdict::Lossy, "what is stored in it is lost")
            }
            Effect::FieldRemoved { .. } if adds_field => (Verdict::Breaking, RENAMED),
            Effect::FieldRemoved { is_kept } if !self.entries.old.is_channel() => {
                if is_kept && self.holds_data() && change.first.is_some() {
                    change.advice.insert_str(0, "what is stored in it is kept, but ");
                }
                change.advice += "; do not use its name again while old values remain";
                return;
            }
            Effect::NoLongerKept
                if can_lose && self.erases(Side::New, difference.is_redis_field) =>
            {
                (
                    Verdict::Lossy,
                    "the next write would erase the fields that the type does not declare",
                )
            }
            _ => return,
        };
        if difference.reads.old_reads_new {
            *change = Change::new(verdict, &difference.path, &difference.what, loss);
        } else {
            change.advice = format!("{loss}; {}", change.advice);
            change.verdict = verdict;
        }
    }

    /// What the other side's readers do with the values of `writer`, as in "would drop some".
    fn harm(&self, difference: &Difference, writer: Side) -> String {
        let verb = match self.entries[writer.other()].role() {
            _ if matches!(difference.effect, Effect::Misread) => {
                return "would misread some".into();
            }
            Role::Cache if self.leaves_stale(difference) => "miss on or misread",
            Role::Cache => "miss on",
            Role::Pubsub => "drop",
            Role::Stream => "dead-letter",
            _ => "fail on",
        };
        // Only an example proves that such a value exists.
        let certainty = if difference.has_example[writer] { "would" } else { "might" };
        format!("{certainty} {verb} some")
    }

    /// Whether something fails or is misread when old and new code run side by side, in any order
    /// that this very registry can be deployed in. A miss only costs a load.
    fn cannot_overlap(&self, difference: &Difference) -> bool {
        if self.is_cache() {
            matches!(difference.effect, Effect::Misread) || self.leaves_stale(difference)
        } else {
            !self.has_separate_ends()
        }
    }

    /// Whether a `set` of a cached hash, by the side that lacks the field, leaves the field behind.
    fn leaves_stale(&self, difference: &Difference) -> bool {
        difference.is_redis_field
            && matches!(difference.effect, Effect::FieldAdded { .. } | Effect::FieldRemoved { .. })
    }

    /// The readers and the writers, in words.
    fn ends(&self) -> (String, String) {
        let named = |services: BTreeSet<&str>, fallback: &str| {
            if services.is_empty() { fallback.into() } else { list(services, "and") }
        };
        (named(self.readers(), "the readers"), named(self.writers(), "the writers"))
    }

    /// Whether Redis holds more than a copy.
    fn holds_data(&self) -> bool {
        [self.entries.old, self.entries.new]
            .iter()
            .any(|entry| matches!(entry.role(), Role::Kv | Role::Stream))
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
}
