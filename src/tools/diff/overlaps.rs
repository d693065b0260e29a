//! Finds which new entries have the keys of each old one, with the proof that `check` uses.
//!
//! Redis sees keys and not entries, so this is what tells a split or a merge from a removal.

use foldhash::HashSet;
use keyplan_runtime::Role;
use keyplan_runtime::v3::key::Piece;

use super::pairing::{Pairs, moves_with_prefix};
use super::{Both, Side};
use crate::model::{Entry, EntryId, Registry};
use crate::proof::{self, Outcome, Witness};

/// An old entry and a new one that share keys.
pub(super) struct Overlap {
    pub ids: Both<EntryId>,
    /// One such key, unless the proof gave up or was not needed.
    pub witness: Option<Witness>,
}

pub(super) struct Overlaps<'a> {
    registries: Both<&'a Registry>,
    all: Vec<Overlap>,
    /// For each entry of each side, the indexes in `all` of its overlaps.
    by_entry: Both<Vec<Vec<usize>>>,
    /// Whether the search saw them all.
    pub is_complete: bool,
}

impl<'a> Overlaps<'a> {
    pub fn find(registries: Both<&'a Registry>, pairs: &Pairs) -> Self {
        let Both { old, new } = registries;
        // An entry that keeps its literal text is compared one parameter at a time, with no proof.
        let in_place = |id: EntryId| {
            pairs.new_of[id.0].filter(|&now| {
                old[id].is_channel() == new[now].is_channel()
                    && old[id].pattern.literals().eq(new[now].pattern.literals())
            })
        };
        // The new registry has no overlap of its own, so an entry that keeps all its keys shares none.
        let keeps_all = |id: EntryId| {
            in_place(id).is_some_and(|now| {
                keys_of(&old[id]) == keys_of(&new[now])
                    && yielded(new, now).is_subset(&yielded(old, id))
            })
        };
        let losers: Vec<_> = old.entry_ids().filter(|&id| !keeps_all(id)).collect();
        let (mut all, is_complete) = search(registries, pairs, &losers, in_place);

        // What another library takes is no concern, unless our own code goes on using some of it.
        let is_own = |id: EntryId| new[id].role() != Role::External;
        let in_use: HashSet<_> =
            all.iter().filter(|found| is_own(found.ids.new)).map(|found| found.ids.old).collect();
        all.retain(|Overlap { ids, .. }| {
            in_use.contains(&ids.old) || pairs.new_of[ids.old.0].is_some()
        });
        all.extend(old.entry_ids().filter_map(|id| {
            Some(Overlap { ids: Both { old: id, new: in_place(id)? }, witness: None })
        }));

        let by_entry = Both::each(|side| {
            let mut indexes = vec![Vec::new(); registries[side].entries.len()];
            for (index, overlap) in all.iter().enumerate() {
                indexes[overlap.ids[side].0].push(index);
            }
            indexes
        });
        Self { registries, all, by_entry, is_complete }
    }

    /// The overlaps of the entry `id` of `side`.
    pub fn of(&self, side: Side, id: EntryId) -> impl Iterator<Item = &Overlap> + Clone {
        self.by_entry[side][id.0].iter().map(|&index| &self.all[index])
    }

    /// A key of the entry `id` of `side` that no entry of the other side has.
    ///
    /// It is [`Outcome::Unknown`] if the entry shares keys with none, or only with itself in place.
    pub fn unshared_key(&self, side: Side, id: EntryId) -> Outcome {
        if !self.is_complete || self.of(side, id).all(|overlap| overlap.witness.is_none()) {
            return Outcome::Unknown;
        }
        let (own, other) = (self.registries[side], self.registries[side.other()]);
        let pattern = keys_of(&own[id]);
        let others = self.of(side, id).map(|overlap| keys_of(&other[overlap.ids[side.other()]]));
        let others: Vec<_> = others.collect();
        if is_plainly_covered(&pattern, &others) {
            return Outcome::Never;
        }
        proof::shared_key(&pattern, &pattern, &[own.refused_by(id), others].concat())
    }

    /// Whether it is proved that the other side has every key of the entry `id` of `side`.
    pub fn is_covered(&self, side: Side, id: EntryId) -> bool {
        matches!(self.unshared_key(side, id), Outcome::Never)
    }
}

/// The overlaps of the `losers` with entries other than themselves in place, and whether the search
/// saw them all.
fn search(
    registries: Both<&Registry>,
    pairs: &Pairs,
    losers: &[EntryId],
    in_place: impl Fn(EntryId) -> Option<EntryId>,
) -> (Vec<Overlap>, bool) {
    if losers.is_empty() {
        return (Vec::new(), true);
    }
    let Both { old, new } = registries;
    // A new prefix is one change, whichever old patterns the keys under it happen to fit.
    let moves = |old: Option<EntryId>, new: Option<EntryId>| {
        old.zip(new).is_some_and(|(old, new)| moves_with_prefix(registries, Both { old, new }))
    };
    let moved_losers: Vec<_> =
        losers.iter().map(|&id| moves(Some(id), pairs.new_of[id.0])).collect();
    let moved_heirs: Vec<_> =
        new.entry_ids().map(|id| moves(pairs.old_of[id.0], Some(id))).collect();
    let patterns: Vec<_> = losers.iter().map(|&id| keys_of(&old[id])).collect();
    let never_had: Vec<_> = losers.iter().map(|&id| yielded(old, id)).collect();
    let selves: Vec<_> = losers.iter().map(|&id| in_place(id)).collect();
    let heirs: Vec<_> = new.entries.iter().map(keys_of).collect();
    let found = proof::meetings(&patterns, Some(&heirs), |loser, heir| {
        let (was, now) = (&old[losers[loser]], &new.entries[heir]);
        selves[loser] != Some(EntryId(heir))
            && !(moved_losers[loser] && moved_heirs[heir])
            && was.is_channel() == now.is_channel()
            && (was.role() != Role::External || now.role() != Role::External)
            && !never_had[loser].contains(&heirs[heir])
    });
    let prove = |(loser, heir): (usize, usize)| {
        let ids = Both { old: losers[loser], new: EntryId(heir) };
        let refused = [old.refused_by(ids.old), new.refused_by(ids.new)].concat();
        match proof::shared_key(&patterns[loser], &heirs[heir], &refused) {
            Outcome::Never => None,
            outcome => Some(Overlap { ids, witness: outcome.witness() }),
        }
    };
    (found.pairs.into_iter().filter_map(prove).collect(), found.is_complete)
}

/// Whether `others` have every key of `pattern`, judged without the start and the end that all of
/// them share. Long parameters make the proof slow, and a split leaves most of them alone.
fn is_plainly_covered(pattern: &[Piece<'_>], others: &[Vec<Piece<'_>>]) -> bool {
    if others.iter().any(|other| other == pattern) {
        return true;
    }
    // A parameter keeps its name only if it repeats, and then its other places matter.
    let is_shared = |(own, theirs): &(&Piece<'_>, &Piece<'_>)| {
        own == theirs && matches!(own, Piece::Literal(_) | Piece::Param("", _))
    };
    let shortest = others.iter().map(Vec::len).fold(pattern.len(), usize::min);
    let starts = others.iter().map(|other| pattern.iter().zip(other).take_while(is_shared).count());
    let start = starts.fold(shortest - 1, usize::min);
    let ends = others
        .iter()
        .map(|other| pattern.iter().rev().zip(other.iter().rev()).take_while(is_shared).count());
    let end = ends.fold(shortest - 1 - start, usize::min);
    let middle = &pattern[start..pattern.len() - end];
    let middles: Vec<_> = others.iter().map(|it| it[start..it.len() - end].to_vec()).collect();
    matches!(proof::shared_key(middle, middle, &middles), Outcome::Never)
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
