//! Compares entries: their keys, and what the changes of their values mean for a deploy.

use std::collections::BTreeSet;

use keyplan_runtime::key::Piece;
use keyplan_runtime::{Role, TtlFrom};

use super::pairing::Pairs;
use super::values::{Comparer, Difference};
use super::{Both, Change, Diff, Example, Order, Side, Verdict, settings};
use crate::model::{Entry, EntryId, Registry, Structure, Users, example, role_name};
use crate::proof::{self, Outcome};
use crate::text::{duration, list, quoted};

const NEW_KEY: &str = "add a new entry under a new key, move over, and remove this one later";

pub(super) fn compare(registries: Both<&Registry>, pairs: &Pairs, diff: &mut Diff) {
    let users = registries.map(Registry::users);
    let mut comparer = Comparer::new(registries);
    for id in registries.new.entry_ids() {
        let entry = &registries.new[id];
        let changes = match pairs.old_of[id.0] {
            None => vec![Change::new(
                Verdict::Safe,
                "",
                format!("{} is new", quoted(&entry.pattern.to_string())),
                "nothing uses it yet",
            )],
            Some(old) => {
                let ids = Both { old, new: id };
                let pair = Pair {
                    registries,
                    ids,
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
        .and_then(|key| new.keyspace(entry.is_channel).owner(&key))
        .map(|id| &new[id])
        .filter(|heir| heir.role != Role::External);
    let (verdict, advice) = match heir {
        Some(heir) => (
            Verdict::Breaking,
            format!(
                "{} would take what it holds for its own; keep the entry until that is gone",
                quoted(heir.name())
            ),
        ),
        None if entry.role == Role::External || entry.is_channel => {
            (Verdict::Safe, "nothing of ours is left behind".into())
        }
        None if entry.can_live_forever() => (
            Verdict::Breaking,
            "its data never expires, and nothing would own it; migrate or delete the keys first"
                .into(),
        ),
        None => {
            (Verdict::Safe, format!("its keys expire by themselves (TTL {})", entry.ttl_summary()))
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
}

impl<'a> Pair<'a> {
    fn changes(&self, comparer: &mut Comparer<'a>, orders: &mut Vec<Order>) -> Vec<Change> {
        let mut changes = self.key_changes();
        let roles = self.entries.map(|entry| role_name(entry.role));
        let structures = self.entries.map(|entry| entry.structure.map_or("none", Structure::name));
        if let Some((path, names)) = [("role", roles), ("structure", structures)]
            .into_iter()
            .find(|(_, names)| names.differs())
        {
            let what = format!("the {path} changes from `{}` to `{}`", names.old, names.new);
            changes.push(match path == "structure" && self.entries.new.role == Role::External {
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
        changes.extend(settings::compare(self.entries));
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

    fn key_changes(&self) -> Vec<Change> {
        let Both { old, new } = self.entries;
        if !old.pattern.literals().eq(new.pattern.literals()) {
            let spelled = self.entries.map(|entry| quoted(&entry.pattern.to_string()));
            let what = format!("the pattern changes from {} to {}", spelled.old, spelled.new);
            let change = Change::new(
                Verdict::Breaking,
                new.noun(),
                what,
                format!("old and new code would not see each other's data; {NEW_KEY}"),
            );
            return vec![Change { span: Some(new.pattern_span.clone()), ..change }];
        }
        let mut changes = Vec::new();
        let names = self.entries.map(|entry| {
            entry.pattern.params.iter().map(|param| param.name.as_str()).collect::<Vec<_>>()
        });
        if names.differs() && BTreeSet::from_iter(&names.old) == BTreeSet::from_iter(&names.new) {
            let advice = "the constructor's arguments swap places, so check that callers still build the same keys";
            changes.push(Change::new(
                Verdict::Safe,
                new.noun(),
                "the parameters swap names",
                advice,
            ));
        }
        for (index, (before, after)) in
            old.pattern.params.iter().zip(&new.pattern.params).enumerate()
        {
            let rules = Both { old: before.rule, new: after.rule };
            let only = |side: Side| {
                rules
                    .differs()
                    .then(|| proof::text_outside(rules[side], rules[side.other()]))
                    .filter(|found| !matches!(found, Outcome::Never))
            };
            let path = format!("{{{}}}", after.name);
            if let Some(lost) = only(Side::Old) {
                let advice = format!(
                    "new code could not reach some existing {}s; keep the old type, or migrate them first",
                    new.noun()
                );
                let mut change = Change::new(
                    Verdict::Breaking,
                    &path,
                    format!("the parameter {} is narrowed", quoted(&after.name)),
                    advice,
                );
                change.example = lost
                    .witness()
                    .zip(example::key(self.registries.old, self.ids.old))
                    .and_then(|(witness, mut values)| {
                        values[index] = witness.key;
                        self.lost_key(old.pattern.fill(values))
                    });
                changes.push(change);
            } else if only(Side::New).is_some() {
                let what = format!("the parameter {} is widened", quoted(&after.name));
                changes.push(match new.role {
                    Role::Pubsub => Change::new(
                        Verdict::ReadersFirst,
                        &path,
                        what,
                        "old subscribers to all of it ignore the new channels; deploy them first",
                    ),
                    _ => Change::new(
                        Verdict::Safe,
                        &path,
                        what,
                        "old code cannot reach the new keys, and its listings skip them",
                    ),
                });
            }
        }
        changes.extend(self.taken_keys());
        changes
    }

    /// Keys that the entry had, and now yields to another.
    fn taken_keys(&self) -> Vec<Change> {
        let yielded = Both::each(|side| {
            self.entries[side]
                .yields_to
                .iter()
                .map(|&id| &self.registries[side][id])
                .collect::<Vec<_>>()
        });
        let unnamed = |entry: &'a Entry| {
            let unname = |piece| {
                if let Piece::Param(_, rule) = piece { Piece::Param("", rule) } else { piece }
            };
            entry.pattern.pieces().into_iter().map(unname).collect::<Vec<_>>()
        };
        let before: foldhash::HashSet<_> = yielded.old.iter().copied().map(unnamed).collect();
        let taken = |taker: &&'a Entry| {
            let refused = proof::refused_by(self.registries.old, self.ids.old);
            let found = Some(proof::shared_key(
                &self.entries.old.pattern.pieces(),
                &taker.pattern.pieces(),
                &refused,
            ));
            let witness = found.filter(|found| !matches!(found, Outcome::Never))?.witness();
            let what = format!("{} takes some of its {}s", quoted(taker.name()), taker.noun());
            let change = Change::new(
                Verdict::Breaking,
                "yields_to",
                what,
                "old code would still use them as this entry; make sure that none is in use",
            );
            Some(Change {
                example: witness.and_then(|witness| self.lost_key(witness.key)),
                ..change
            })
        };
        yielded
            .new
            .iter()
            .filter(|taker| !before.contains(&unnamed(taker)))
            .filter_map(taken)
            .collect()
    }

    /// `key` as an example, if the old entry owns it and the new one does not.
    fn lost_key(&self, key: String) -> Option<Example> {
        let owns = Both::each(|side| {
            self.registries[side].keyspace(self.entries[side].is_channel).owner(&key)
                == Some(self.ids[side])
        });
        (owns.old && !owns.new).then_some(Example { value: key, rejected_by: Side::New })
    }

    fn judge(&self, Difference { path, what, reads, example, span, effect }: Difference) -> Change {
        let named = |services: BTreeSet<&str>, fallback: &str| {
            if services.is_empty() { fallback.into() } else { list(services, "and") }
        };
        let (readers, writers) =
            (named(self.readers(), "the readers"), named(self.writers(), "the writers"));
        let harm = match self.entries.new.role {
            Role::Cache => "miss on",
            Role::Pubsub => "drop",
            Role::Stream => "dead-letter",
            _ => "fail on",
        };
        let (verdict, advice) = match (reads.new_reads_old, reads.old_reads_new) {
            (true, true) => (Verdict::Safe, effect.into()),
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
        let (old, registry) = (self.entries.old, self.registries.old);
        // A TTL that reads or other members' writes restart may never run out.
        let is_whole = registry.is_whole(old);
        let runs_out =
            old.ttl_from == TtlFrom::Create || is_whole && old.ttl_from == TtlFrom::Write;
        old.is_channel
            || old.role == Role::Cache
            || runs_out && old.longest_ttl().is_some() && !old.can_live_forever()
    }

    fn wait(&self) -> Option<String> {
        self.entries.old.longest_ttl().map(duration)
    }

    /// Whoever writes a key reads it too, unless it is a channel or a stream.
    fn readers(&self) -> BTreeSet<&'a str> {
        let is_message = matches!(self.entries.new.role, Role::Pubsub | Role::Stream);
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
