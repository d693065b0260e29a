//! Compares the keys that an entry has on each side, and what their parts stand for.

use keyplan_runtime::Role;

use super::Pair;
use crate::model::{Param, Pattern, example};
use crate::proof::{self, Outcome, Witness};
use crate::text::quoted;
use crate::tools::diff::change::First;
use crate::tools::diff::pairing::moves_with_prefix;
use crate::tools::diff::parameters::{self, Parameter, Shift};
use crate::tools::diff::{Both, Change, Example, Side, Subject, Verdict};

impl Pair<'_> {
    pub(super) fn key_changes(&self) -> Vec<Change> {
        let Both { old, new } = self.entries;
        if !old.pattern.literals().eq(new.pattern.literals()) {
            return self.text_changes();
        }
        if self.is_external() {
            return Vec::new();
        }
        let places = 0..new.pattern.params.len();
        let mut changes =
            self.meaning_changes(places.clone().map(|at| Both { old: at, new: at }).collect());
        if new.is_ambiguous && !old.is_ambiguous {
            let advice = "two sets of parameters can now build one key and share its data, and no key can be parsed or listed";
            changes.push(Change::note("allow", "it now waives `ambiguous-pattern`", advice));
        }
        let firsts = self.entries.map(|entry| first_places(&entry.pattern));
        let repeats = places.clone().any(|at| firsts.old[firsts.new[at]] != firsts.old[at]);
        if repeats && !self.is_covered(Side::Old) {
            let advice = "new code could not reach what has different values in those places";
            let what = "a parameter now repeats";
            changes.push(Change::new(Verdict::Breaking, new.noun(), what, advice));
        }
        for place in places.filter(|&at| firsts.old[at] == at || firsts.new[at] == at) {
            changes.extend(self.range_change(place).map(|change| self.locate(change, place)));
        }
        changes
    }

    /// Judges a change of the pattern's literal text.
    fn text_changes(&self) -> Vec<Change> {
        let Both { old, new } = self.entries;
        let spelled = self.entries.map(|entry| quoted(&entry.pattern.to_string()));
        let what = format!("the pattern changes from {} to {}", spelled.old, spelled.new);
        let overlap =
            self.context.overlaps.of(Side::Old, self.ids.old).find(|it| it.ids == self.ids);
        // With as many parameters as before, callers would still compile, and build other keys.
        let is_split_or_merged = overlap.is_some()
            && old.pattern.arguments().count() != new.pattern.arguments().count()
            && self.is_covered(Side::Old);
        if is_split_or_merged {
            let advice =
                format!("each old {} is still declared, so only callers change", new.noun());
            let witness = overlap.and_then(|overlap| overlap.witness.as_ref());
            let mut changes = self.meaning_changes(self.aligned_places(witness));
            changes.push(Change::safe(new.noun(), what, &advice));
            return changes;
        }
        let (verdict, harm) = if self.is_external() {
            (Verdict::Safe, "keyplan does not use another library's keys")
        } else {
            (Verdict::Breaking, "old and new code would not see each other's data")
        };
        if moves_with_prefix(self.registries, self.ids) {
            let prefixes = self.registries.map(|registry| {
                if registry.prefix.is_empty() {
                    "none".into()
                } else {
                    quoted(&registry.prefix.to_string())
                }
            });
            let what = format!("the prefix changes from {} to {}", prefixes.old, prefixes.new);
            let advice = format!(
                "every key and channel under it moves, so {harm}; keep the prefix, or stop the old code and migrate the keys"
            );
            return vec![self.of_prefix(Change::new(verdict, "prefix", what, advice))];
        }
        let advice =
            if self.is_external() { harm.into() } else { format!("{harm}; {}", self.way_around()) };
        let change = Change::new(verdict, new.noun(), what, advice);
        vec![Change { span: Some(new.pattern_span.clone()), ..change }]
    }

    /// Judges a change of the values that the parameter at `place` can hold.
    fn range_change(&self, place: usize) -> Option<Change> {
        let params = self.entries.map(|entry| &entry.pattern.params[place]);
        let rules = Some(params.map(|param| param.rule)).filter(Both::differs)?;
        let only = |side: Side| {
            Some(proof::text_outside(rules[side], rules[side.other()]))
                .filter(|found| !matches!(found, Outcome::Never))
        };
        let (name, noun) = (quoted(&params.new.name), self.entries.new.noun());
        let path = format!("{{{}}}", params.new.name);
        if let Some(lost) = only(Side::Old) {
            let what = format!("the parameter {name} is narrowed");
            if self.is_covered(Side::Old) {
                return Some(Change::safe(
                    &path,
                    what,
                    &format!("other entries have the {noun}s that it gives up"),
                ));
            }
            let advice = format!(
                "new code could not reach some existing {noun}s; keep the old type, or migrate them first"
            );
            let example = lost.witness().and_then(|witness| self.lost_key(params.old, witness.key));
            return Some(Change { example, ..Change::new(Verdict::Breaking, &path, what, advice) });
        }
        only(Side::New)?;
        let what = format!("the parameter {name} is widened");
        Some(if self.is_covered(Side::New) {
            Change::safe(&path, what, &format!("other entries had the {noun}s that it gains"))
        } else if self.entries.new.role() == Role::Pubsub {
            let advice = "old subscribers to all of it ignore the new channels; deploy them first";
            Change::ordered(First::Readers, &path, what, advice)
        } else {
            Change::safe(
                &path,
                what,
                "old code cannot reach the new keys, and its listings skip them",
            )
        })
    }

    /// Judges what the parameters in `places` stand for. Each is a place in the old pattern and one
    /// in the new that hold the same part of a key.
    pub(super) fn meaning_changes(&self, places: Vec<Both<usize>>) -> Vec<Change> {
        let all = Both::each(|side| {
            let params = places.iter().map(|at| &self.entries[side].pattern.params[at[side]]);
            params.map(|it| Parameter::new(self.registries[side], &it.name, &it.ty)).collect()
        });
        let judge = |(index, at): (usize, &Both<usize>)| {
            let shift = parameters::shift(&all, index, self.context.kept_types)?;
            let spelled = Both::each(|side| match all[side][index] {
                Parameter { name, named_type: Some(ty) } if shift != Shift::Renamed => {
                    format!("{} of {}", quoted(name), quoted(ty))
                }
                Parameter { name, .. } => quoted(name),
            });
            let what = format!("the parameter {} is now {}", spelled.old, spelled.new);
            let path = format!("{{{}}}", all.new[index].name);
            let change = match shift {
                Shift::Moved => Change::new(
                    Verdict::Breaking,
                    self.entries.new.noun(),
                    "the parameters seem to swap places",
                    "each part of an existing key would get another meaning; if only the names were wrong, accept this",
                ),
                Shift::Replaced => Change::new(
                    Verdict::Breaking,
                    &path,
                    what,
                    "if it stands for something else, new code would take the data of one for another's; use a new pattern, or accept this if it is only renamed",
                ),
                Shift::Renamed => Change {
                    id: format!("{path}.name"),
                    ..Change::safe(
                        &path,
                        what,
                        "the keys are the same, as long as it stands for the same thing",
                    )
                },
            };
            Some(self.locate(change, at.new))
        };
        places.iter().enumerate().filter_map(judge).collect()
    }

    /// The places of the two patterns that hold the same part of a key that both have.
    pub(super) fn aligned_places(&self, witness: Option<&Witness>) -> Vec<Both<usize>> {
        let Some(Witness { values: [old, new], .. }) = witness else { return Vec::new() };
        let spans = self.entries.zip(Both { old, new }).map(|(entry, values)| {
            let mut spans = Vec::new();
            let mut start = entry.pattern.head.len();
            for (param, value) in entry.pattern.params.iter().zip(values) {
                spans.push(start..start + value.len());
                start += value.len() + param.then.len();
            }
            spans
        });
        let aligned = spans.old.iter().enumerate().filter_map(|(old, span)| {
            Some(Both { old, new: spans.new.iter().position(|other| other == span)? })
        });
        aligned.collect()
    }

    /// Gives `change` to the registry if the parameter at `place` is one of its prefix.
    fn locate(&self, change: Change, place: usize) -> Change {
        let is_in_prefix = |side: Side| {
            self.entries[side].prefixed && place < self.registries[side].prefix.params.len()
        };
        if is_in_prefix(Side::Old) && is_in_prefix(Side::New) {
            self.of_prefix(Change { id: format!("prefix.{}", change.id), ..change })
        } else {
            change
        }
    }

    fn of_prefix(&self, change: Change) -> Change {
        let span = self.registries.new.prefix_span.clone();
        Change { subject: Subject::Registry, span, ..change }
    }

    fn is_covered(&self, side: Side) -> bool {
        self.context.overlaps.is_covered(side, self.ids[side])
    }

    /// An old key in which `param` is `value`, if no new entry has it.
    fn lost_key(&self, param: &Param, value: String) -> Option<Example> {
        let (pattern, is_channel) = (&self.entries.old.pattern, self.entries.old.is_channel());
        let usual = example::key(self.registries.old, self.ids.old)?;
        let values = pattern.params.iter().zip(&usual);
        let key =
            pattern.fill(values.map(|(it, own)| if it.name == param.name { &value } else { own }));
        let owners = self.registries.map(|registry| registry.keyspace(is_channel).owner(&key));
        (owners.old == Some(self.ids.old) && owners.new.is_none())
            .then_some(Example { value: key, rejected_by: Side::New })
    }
}

/// For each place, the first one that holds the same parameter.
fn first_places(pattern: &Pattern) -> Vec<usize> {
    let first =
        |param: &Param| pattern.params.iter().take_while(|it| it.name != param.name).count();
    pattern.params.iter().map(first).collect()
}
