//! Finds the keys that pass from one entry to another, with the proof that `check` uses.

use foldhash::HashSet;
use keyplan_runtime::Role;
use keyplan_runtime::v2::key::Piece;

use super::Both;
use super::pairing::Pairs;
use crate::model::{Entry, EntryId, Registry};
use crate::proof::{self, Outcome};

/// Keys of an old entry that belong to a different new one.
pub(super) struct Overlap {
    pub ids: Both<EntryId>,
    /// One of them, unless the proof gave up.
    pub key: Option<String>,
}

/// An entry's pattern without the names of its parameters, unless one of them repeats.
fn keys_of(entry: &Entry) -> Vec<Piece<'_>> {
    if entry.pattern.arguments().count() < entry.pattern.params.len() {
        return entry.pattern.pieces();
    }
    let unname =
        |piece| if let Piece::Param(_, rule) = piece { Piece::Param("", rule) } else { piece };
    entry.pattern.pieces().into_iter().map(unname).collect()
}

fn yielded(registry: &Registry, id: EntryId) -> HashSet<Vec<Piece<'_>>> {
    registry[id].yields_to.iter().map(|&other| keys_of(&registry[other])).collect()
}

/// The overlaps, and whether the search saw them all.
pub(super) fn find(Both { old, new }: Both<&Registry>, pairs: &Pairs) -> (Vec<Overlap>, bool) {
    // The new registry has no overlap of its own, so an entry that keeps all its keys shares none.
    let keeps_all = |id: EntryId| {
        pairs.new_of[id.0].is_some_and(|now| {
            keys_of(&old[id]) == keys_of(&new[now])
                && yielded(new, now).is_subset(&yielded(old, id))
        })
    };
    let losers: Vec<_> = old.entry_ids().filter(|&id| !keeps_all(id)).collect();
    if losers.is_empty() {
        return (Vec::new(), true);
    }
    let patterns: Vec<_> = losers.iter().map(|&id| keys_of(&old[id])).collect();
    let never_had: Vec<_> = losers.iter().map(|&id| yielded(old, id)).collect();
    let heirs: Vec<_> = new.entries.iter().map(keys_of).collect();
    let found = proof::meetings(&patterns, Some(&heirs), |loser, heir| {
        let (was, now) = (&old[losers[loser]], pairs.new_of[losers[loser].0]);
        // What another library takes is no concern, unless our own code goes on using it.
        let is_handed_over = new.entries[heir].role() == Role::External
            && (was.role() == Role::External || now.is_none());
        now != Some(EntryId(heir))
            && was.is_channel() == new.entries[heir].is_channel()
            && !is_handed_over
            && !never_had[loser].contains(&heirs[heir])
    });
    let prove = |(loser, heir): (usize, usize)| {
        let ids = Both { old: losers[loser], new: EntryId(heir) };
        let refused = [old.refused_by(ids.old), new.refused_by(ids.new)].concat();
        match proof::shared_key(&patterns[loser], &heirs[heir], &refused) {
            Outcome::Never => None,
            outcome => Some(Overlap { ids, key: outcome.witness().map(|witness| witness.key) }),
        }
    };
    (found.pairs.into_iter().filter_map(prove).collect(), found.is_complete)
}
