//! Lists.

use std::borrow::Borrow;
use std::ops::{Bound, RangeBounds};

use crate::ops::{HasTtl, Pages, Paging, TtlState, reply};
use crate::{Key, Op, Stored, kind};

/// The first and the last rank of a range, as Redis takes them.
pub(super) fn rank_range(ranks: impl RangeBounds<u64>) -> [i64; 2] {
    let signed = |rank: &u64| i64::try_from(*rank).unwrap_or(i64::MAX);
    let first = match ranks.start_bound() {
        Bound::Included(rank) => signed(rank),
        Bound::Excluded(rank) => signed(rank).saturating_add(1),
        Bound::Unbounded => 0,
    };
    match ranks.end_bound() {
        // To Redis, -1 is the last item, so an empty range is spelled backwards.
        Bound::Excluded(0) => [1, 0],
        Bound::Excluded(rank) => [first, signed(rank) - 1],
        Bound::Included(rank) => [first, signed(rank)],
        Bound::Unbounded => [first, -1],
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::List, T> {
    /// Validates an item, adds it at the end, and gives the new length.
    pub fn push_back(&self, item: &E::Input) -> Op<u64>
    where
        T: HasTtl,
    {
        self.push_back_all([item])
    }

    /// Validates an item, adds it at the start, and gives the new length.
    pub fn push_front(&self, item: &E::Input) -> Op<u64>
    where
        T: HasTtl,
    {
        self.write_each("LPUSH", [item], |request, item| request.value::<E>(item), self.len())
    }

    /// Adds all the items at the end or none, and gives the new length.
    pub fn push_back_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        items: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.write_each(
            "RPUSH",
            items,
            |request, item| request.value::<E>(item.borrow()),
            self.len(),
        )
    }

    /// Removes and gives the first item. If it is invalid, the error keeps its bytes.
    pub fn pop_front(&self) -> Op<Option<E::Value>> {
        Op::read(E::SPEC, self.write("LPOP"), reply::removed::<E>)
    }

    /// The same, for the last item.
    pub fn pop_back(&self) -> Op<Option<E::Value>> {
        Op::read(E::SPEC, self.write("RPOP"), reply::removed::<E>)
    }

    /// The items at the given positions, from 0.
    pub fn range(&self, positions: impl RangeBounds<u64>) -> Op<Vec<E::Value>> {
        Op::read(
            E::SPEC,
            self.query("LRANGE").map(|request| request.arg(&rank_range(positions))),
            reply::values::<E>,
        )
    }

    /// All items, in order.
    pub fn items(&self) -> Pages<E::Value> {
        Pages::new(
            E::SPEC,
            self.query("LRANGE"),
            Paging::Rank,
            (1, |item| reply::value::<E>(&item[0])),
        )
    }

    /// Keeps only the first `count` items.
    pub fn trim_to_first(&self, count: u32) -> Op<()> {
        self.trim(rank_range(..u64::from(count)))
    }

    /// Keeps only the last `count` items.
    pub fn trim_to_last(&self, count: u32) -> Op<()> {
        self.trim(if count == 0 { rank_range(..0) } else { [-i64::from(count), -1] })
    }

    fn trim(&self, kept: [i64; 2]) -> Op<()> {
        Op::new(E::SPEC, self.write("LTRIM").map(|request| request.arg(&kept)), reply::nothing)
    }

    /// How many items there are.
    pub fn len(&self) -> Op<u64> {
        Op::read(E::SPEC, self.query("LLEN"), reply::count)
    }
}
