//! Compares entries, and says what the changes of their values mean for a deploy.

mod keys;

use std::collections::BTreeSet;

use foldhash::HashSet;
use keyplan_runtime::{Role, TtlFrom};

use super::pairing::Pairs;
use super::values::{Comparer, Difference, Effect};
use super::{Both, Change, Diff, Order, Verdict, settings};
use crate::model::{Entry, EntryId, Registry, Structure, Users, example, role_name};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::text::{duration, list, quoted};

const NEW_KEY: &str = "add a new entry under a new key, move over, and remove this one later";

pub(super) fn compare(registries: Both<&Registry>, pairs: &Pairs, diff: &mut Diff) {
    let users = registries.map(Registry::users);
    let rust_names =
        registries.new.entries.iter().map(|entry| Rust.identifier(&entry.declared)).collect();
    let mut comparer = Comparer::new(registries);
    for id in registries.new.entry_ids() {
        let entry = &registries.new[id];
        let changes = match pairs.old_of[id.0] {
            None => vec![Change::new(
                Verdict::Safe,
                "",
                format!("{} is new", quoted(&entry.pattern.to_string())),
                "it starts empty, and old code does not see it",
            )],
            Some(old) => {
                let ids = Both { old, new: id };
                let pair = Pair {
                    registries,
                    ids,
                    rust_names: &rust_names,
                    entries: registries.zip(ids).map(|(registry, id)| &registry[id]),
                    users: Both::each(|side| &users[side][ids[side].0]),
                };
                pair.changes(&mut comparer, &mut diff.orders)
            }
        };
        let locate = |change: Change| Change {
            entry: Some(entry.name().into()),
            span: change.span.or(Some(entry.declared.span.clone())),
            ..change
        };
        diff.changes.extend(changes.into_iter().map(locate));
    }
    for id in registries.old.entry_ids().filter(|id| !pairs.is_kept[id.0]) {
        diff.changes.push(Change {
            entry: Some(registries.old[id].name().into()),
            ..removal(registries, id)
        });
    }
}

fn removal(Both { old, new }: Both<&Registry>, id: EntryId) -> Change {
    let entry = &old[id];
    let what = format!("{} is removed", quoted(&entry.pattern.to_string()));
    let key = example::key(old, id).map(|values| entry.pattern.fill(values));
    let heir = key
        .and_then(|key| new.keyspace(entry.is_channel()).owner(&key))
        .map(|id| &new[id])
        .filter(|heir| heir.role() != Role::External);
    let (verdict, advice) = match heir {
        Some(heir) => (
            Verdict::Breaking,
            format!(
                "{} would take what it holds for its own; keep the entry until that is gone",
                quoted(heir.name())
            ),
        ),
        None if entry.role() == Role::External => {
            (Verdict::Safe, "nothing of ours is left behind".into())
        }
        None if entry.is_channel() => {
            (Verdict::Safe, "old subscribers hear nothing from new code".into())
        }
        None if entry.can_live_forever() => (
            Verdict::Breaking,
            "its data never expires, and nothing would own it; migrate or delete the keys first"
                .into(),
        ),
        None => {
            let unseen =
                if entry.role() == Role::Meter { "counts, so settle them first" } else { "keys" };
            let ttl = entry.ttl_summary();
            (
                Verdict::Safe,
                format!(
                    "new code does not see its {unseen}; they expire by themselves (TTL {ttl})"
                ),
            )
        }
    };
    Change::new(verdict, "", what, advice)
}

/// One entry on both sides.
struct Pair<'a> {
    registries: Both<&'a Registry>,
    ids: Both<EntryId>,
    entries: Both<&'a Entry>,
    users: Both<&'a Users<'a>>,
    /// Of all new entries.
    rust_names: &'a HashSet<String>,
}

impl<'a> Pair<'a> {
    fn changes(&self, comparer: &mut Comparer<'a>, orders: &mut Vec<Order>) -> Vec<Change> {
        let mut changes = self.key_changes();
        let roles = self.entries.map(|entry| role_name(entry.role()));
        let structures =
            self.entries.map(|entry| entry.structure().map_or("none", Structure::name));
        if let Some((path, names)) = [("role", roles), ("structure", structures)]
            .into_iter()
            .find(|(_, names)| names.differs())
        {
            let what = format!("the {path} changes from `{}` to `{}`", names.old, names.new);
            changes.push(match path == "structure" && self.entries.new.role() == Role::External {
                true => Change::new(Verdict::Safe, path, what, "only `audit` looks at it"),
                false => Change::new(
                    Verdict::Breaking,
                    path,
                    what,
                    format!("old and new code would treat one key in two ways; {NEW_KEY}"),
                ),
            });
            return changes;
        }
        changes.extend(settings::compare(self.entries, self.rust_names));
        changes.extend(
            comparer.compare(self.entries).into_iter().map(|difference| self.judge(difference)),
        );
        let has = |verdict| changes.iter().any(|change| change.verdict == verdict);
        match (has(Verdict::ReadersFirst), has(Verdict::WritersFirst)) {
            (true, true) => changes.push(Change::new(
                Verdict::Breaking,
                "",
                "one change needs the readers first, and another the writers",
                "no deploy order works; make them in two releases",
            )),
            (readers, writers) if (readers || writers) && !has(Verdict::Breaking) => {
                orders.push(self.order(readers))
            }
            _ => {}
        }
        changes
    }

    fn judge(&self, Difference { path, what, reads, example, span, effect }: Difference) -> Change {
        let named = |services: BTreeSet<&str>, fallback: &str| {
            if services.is_empty() { fallback.into() } else { list(services, "and") }
        };
        let (readers, writers) =
            (named(self.readers(), "the readers"), named(self.writers(), "the writers"));
        let harm = match self.entries.new.role() {
            Role::Cache => "miss on",
            Role::Pubsub => "drop",
            Role::Stream => "dead-letter",
            _ => "fail on",
        };
        let (verdict, advice) = match (reads.new_reads_old, reads.old_reads_new) {
            (true, true) => match effect {
                Effect::Harmless(advice) => (Verdict::Safe, advice.into()),
                Effect::Misread(advice) => (Verdict::Breaking, advice.into()),
            },
            (true, false) => (
                Verdict::ReadersFirst,
                format!(
                    "old readers would {harm} new values; deploy {readers} before any is written"
                ),
            ),
            (false, true) if self.old_data_goes_away() => {
                let wait = self.wait().map(|wait| format!(", wait {wait}")).unwrap_or_default();
                (
                    Verdict::WritersFirst,
                    format!(
                        "new readers would {harm} old values; have {writers} write the new form{wait}, then deploy {readers}"
                    ),
                )
            }
            (false, true) => (
                Verdict::Breaking,
                format!(
                    "old values may never go away, and {readers} would {harm} them; keep accepting them, or migrate them first"
                ),
            ),
            (false, false) => (
                Verdict::Breaking,
                format!(
                    "each version of {readers} would {harm} what the other writes; use a new field or a new {}",
                    self.entries.new.noun()
                ),
            ),
        };
        Change { reads: Some(reads), example, span, ..Change::new(verdict, &path, what, advice) }
    }

    fn old_data_goes_away(&self) -> bool {
        let old = self.entries.old;
        // A TTL that reads or other members' writes restart may never run out.
        let is_whole = old.is_whole();
        let runs_out =
            old.expiry().from == TtlFrom::Create || is_whole && old.expiry().from == TtlFrom::Write;
        old.is_channel()
            || old.role() == Role::Cache
            || runs_out && old.longest_ttl().is_some() && !old.can_live_forever()
    }

    fn wait(&self) -> Option<String> {
        self.entries.old.longest_ttl().map(duration)
    }

    /// Whoever writes a key reads it too, unless it is a channel or a stream.
    fn readers(&self) -> BTreeSet<&'a str> {
        let is_message = matches!(self.entries.new.role(), Role::Pubsub | Role::Stream);
        let readers = [self.users.old, self.users.new]
            .into_iter()
            .flat_map(|users| &users.readers)
            .map(|service| service.name());
        readers.chain(self.writers().into_iter().filter(|_| !is_message)).collect()
    }

    fn writers(&self) -> BTreeSet<&'a str> {
        [self.users.old, self.users.new]
            .into_iter()
            .flat_map(|users| &users.writers)
            .map(|service| service.name())
            .collect()
    }

    fn order(&self, readers_first: bool) -> Order {
        let (readers, writers) = (self.readers(), self.writers());
        let both = &readers & &writers;
        let names = |services: BTreeSet<&str>| services.into_iter().map(str::to_owned).collect();
        let (verdict, first, then, wait) = match readers_first {
            true => (Verdict::ReadersFirst, readers, writers, None),
            false => (Verdict::WritersFirst, writers, readers, self.wait()),
        };
        Order {
            entry: self.entries.new.name().into(),
            first: names(first),
            wait,
            then: names(then),
            both: names(both),
            verdict,
        }
    }
}
