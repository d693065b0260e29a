//! Compares the keys that an entry has on each side.

use std::collections::BTreeSet;

use foldhash::HashSet;
use keyplan_runtime::Role;
use keyplan_runtime::key::Piece;

use super::{NEW_KEY, Pair};
use crate::model::{Entry, example};
use crate::proof::{self, Outcome};
use crate::text::quoted;
use crate::tools::diff::{Both, Change, Example, Side, Verdict};

impl<'a> Pair<'a> {
    pub(super) fn key_changes(&self) -> Vec<Change> {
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
            let advice = "each part of an existing key would get another meaning; if only the names were wrong, rename them in two releases";
            changes.push(Change::new(
                Verdict::Breaking,
                new.noun(),
                "the parameters swap places",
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
                changes.push(match new.role() {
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
        let before: HashSet<_> = yielded.old.iter().copied().map(unnamed).collect();
        let taken = |taker: &&'a Entry| {
            let refused = self.registries.old.refused_by(self.ids.old);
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
            self.registries[side].keyspace(self.entries[side].is_channel()).owner(&key)
                == Some(self.ids[side])
        });
        (owns.old && !owns.new).then_some(Example { value: key, rejected_by: Side::New })
    }
}
