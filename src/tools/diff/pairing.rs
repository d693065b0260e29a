//! Decides which new entry each old one has become.

use std::hash::Hash;

use foldhash::HashMap;

use super::Both;
use crate::model::{Entry, EntryId, Registry};

pub(super) struct Pairs {
    /// For each new entry, the old one that it was.
    pub old_of: Vec<Option<EntryId>>,
    /// For each old entry, the new one that it has become.
    pub new_of: Vec<Option<EntryId>>,
}

impl Pairs {
    /// The name of each entry. It goes by its new one on both sides, so that a rename changes nothing that refers to it.
    pub fn names<'a>(&self, registries: Both<&'a Registry>) -> Both<Vec<&'a str>> {
        let mut names = registries
            .map(|registry| registry.entries.iter().map(|entry| entry.name()).collect::<Vec<_>>());
        for (entry, old) in registries.new.entries.iter().zip(&self.old_of) {
            if let Some(id) = old {
                names.old[id.0] = entry.name();
            }
        }
        names
    }
}

/// Pairs by pattern, whatever its parameters are called, then by name, and then by what follows the prefix.
/// Entries can have the same
/// literal text, so names and parameter types break ties.
pub(super) fn pair(registries: Both<&Registry>) -> Pairs {
    fn shape(entry: &Entry) -> (bool, Vec<&str>) {
        (entry.is_channel(), entry.pattern.literals().collect())
    }
    let rules =
        |entry: &Entry| entry.pattern.params.iter().map(|param| param.rule).collect::<Vec<_>>();
    let mut pairs = Pairs {
        old_of: vec![None; registries.new.entries.len()],
        new_of: vec![None; registries.old.entries.len()],
    };
    pairs.by(registries, |_, entry| (shape(entry), rules(entry), entry.name()));
    pairs.by(registries, |_, entry| (shape(entry), rules(entry)));
    pairs.by(registries, |_, entry| (shape(entry), entry.name()));
    pairs.by(registries, |_, entry| shape(entry));
    pairs.by(registries, |_, entry| entry.name());
    pairs.by(registries, |registry, entry| {
        (entry.is_channel(), entry.prefixed, own_literals(registry, entry))
    });
    pairs
}

impl Pairs {
    fn by<'a, K: Hash + Eq>(
        &mut self,
        Both { old, new }: Both<&'a Registry>,
        key: impl Fn(&'a Registry, &'a Entry) -> K,
    ) {
        let mut open: HashMap<K, EntryId> = old
            .entry_ids()
            .filter(|id| self.new_of[id.0].is_none())
            .map(|id| (key(old, &old[id]), id))
            .collect();
        for id in new.entry_ids() {
            if self.old_of[id.0].is_none()
                && let Some(was) = open.remove(&key(new, &new[id]))
            {
                self.old_of[id.0] = Some(was);
                self.new_of[was.0] = Some(id);
            }
        }
    }
}

/// Whether the literal text of an entry changes, and only because that of the prefix does.
pub(super) fn moves_with_prefix(registries: Both<&Registry>, ids: Both<EntryId>) -> bool {
    let entries = registries.zip(ids).map(|(registry, id)| &registry[id]);
    entries.old.prefixed
        && entries.new.prefixed
        && !entries.old.pattern.literals().eq(entries.new.pattern.literals())
        && !Both::each(|side| own_literals(registries[side], entries[side])).differs()
}

/// The literal texts of an entry's pattern, without those of the prefix.
fn own_literals<'a>(Registry { prefix, .. }: &Registry, entry: &'a Entry) -> Vec<&'a str> {
    if !entry.prefixed {
        return entry.pattern.literals().collect();
    }
    let mut literals: Vec<_> = entry.pattern.literals().skip(prefix.params.len()).collect();
    let end_of_prefix = prefix.literals().last().unwrap_or_default();
    if let Some(first) = literals.first_mut() {
        *first = first.strip_prefix(end_of_prefix).unwrap_or(first);
    }
    literals
}
