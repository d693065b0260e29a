//! Decides which new entry each old one has become.

use std::hash::Hash;

use foldhash::HashMap;

use super::Both;
use crate::model::{Entry, EntryId, Registry};

pub(super) struct Pairs {
    /// For each new entry, the old one that it was.
    pub old_of: Vec<Option<EntryId>>,
    /// For each old entry, whether it has become one.
    pub is_kept: Vec<bool>,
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
        is_kept: vec![false; registries.old.entries.len()],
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
            .filter(|id| !self.is_kept[id.0])
            .map(|id| (key(&old[id]), id))
            .collect();
        for (paired, entry) in
            self.old_of.iter_mut().zip(&new.entries).filter(|(paired, _)| paired.is_none())
        {
            *paired = open.remove(&key(entry)).inspect(|id| self.is_kept[id.0] = true);
        }
    }
}
