//! Compares the keys that an entry has on each side.

use keyplan_runtime::Role;

use super::Pair;
use crate::model::{Param, example};
use crate::proof::{self, Outcome};
use crate::text::quoted;
use crate::tools::diff::change::First;
use crate::tools::diff::{Both, Change, Example, Side, Verdict};

impl Pair<'_> {
    pub(super) fn key_changes(&self) -> Vec<Change> {
        let Both { old, new } = self.entries;
        let spelled = self.entries.map(|entry| quoted(&entry.pattern.to_string()));
        let what = format!("the pattern changes from {} to {}", spelled.old, spelled.new);
        if self.is_external() {
            let change =
                Change::safe(new.noun(), what, "keyplan does not use another library's keys");
            return spelled.differs().then_some(change).into_iter().collect();
        }
        if !old.pattern.literals().eq(new.pattern.literals()) {
            let advice =
                format!("old and new code would not see each other's data; {}", self.way_around());
            let change = Change::new(Verdict::Breaking, new.noun(), what, advice);
            return vec![Change { span: Some(new.pattern_span.clone()), ..change }];
        }
        let mut changes = Vec::new();
        // For each place, the first one that holds the same parameter.
        let firsts = self.entries.map(|entry| {
            let params = &entry.pattern.params;
            let first =
                |param: &Param| params.iter().take_while(|other| other.name != param.name).count();
            params.iter().map(first).collect::<Vec<_>>()
        });
        if firsts.new.iter().zip(&firsts.old).any(|(&now, &was)| firsts.old[now] != was) {
            let advice = "new code could not reach what has different values in those places";
            changes.push(Change::new(
                Verdict::Breaking,
                new.noun(),
                "a parameter now repeats",
                advice,
            ));
        }
        let mut params = old.pattern.params.iter().zip(&new.pattern.params);
        if params.any(|(was, now)| was.name != now.name && new.pattern.param(&was.name).is_some()) {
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
            if firsts.old[index] < index && firsts.new[index] < index {
                continue;
            }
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
                        let places = values
                            .iter_mut()
                            .zip(&firsts.old)
                            .filter(|(_, first)| **first == index);
                        places.for_each(|(value, _)| value.clone_from(&witness.key));
                        self.lost_key(old.pattern.fill(values))
                    });
                changes.push(change);
            } else if only(Side::New).is_some() {
                let what = format!("the parameter {} is widened", quoted(&after.name));
                changes.push(match new.role() {
                    Role::Pubsub => Change::ordered(
                        First::Readers,
                        &path,
                        what,
                        "old subscribers to all of it ignore the new channels; deploy them first",
                    ),
                    _ => Change::safe(
                        &path,
                        what,
                        "old code cannot reach the new keys, and its listings skip them",
                    ),
                });
            }
        }

        changes
    }

    /// `key` as an example, if the old entry owns it and the new one does not.
    pub(super) fn lost_key(&self, key: String) -> Option<Example> {
        let owns = Both::each(|side| {
            self.registries[side].keyspace(self.entries[side].is_channel()).owner(&key)
                == Some(self.ids[side])
        });
        (owns.old && !owns.new).then_some(Example { value: key, rejected_by: Side::New })
    }
}
