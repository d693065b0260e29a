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
            old.iter().for_each(|id| names.old[id.0] = entry.name());
        }
        names
    }
}

/// Pairs by pattern, whatever its parameters are called, and then by name. Entries can have the same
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
    pairs.by(registries, |entry| (shape(entry), rules(entry), entry.name()));
    pairs.by(registries, |entry| (shape(entry), rules(entry)));
    pairs.by(registries, |entry| (shape(entry), entry.name()));
    pairs.by(registries, shape);
    pairs.by(registries, Entry::name);
    pairs
}

impl Pairs {
    fn by<'a, K: Hash + Eq>(
        &mut self,
        Both { old, new }: Both<&'a Registry>,
        key: impl Fn(&'a Entry) -> K,
    ) {
        let mut open: HashMap<K, EntryId> = old
            .entry_ids()
            .filter(|id| self.new_of[id.0].is_none())
            .map(|id| (key(&old[id]), id))
            .collect();
        for id in new.entry_ids() {
            if let Some(was) =
                self.old_of[id.0].is_none().then(|| open.remove(&key(&new[id]))).flatten()
            {
                (self.old_of[id.0], self.new_of[was.0]) = (Some(was), Some(id));
            }
        }
    }
}
