//! Lists.

use std::borrow::Borrow;
use std::ops::{Bound, RangeBounds};

use super::cursor::Paging;
use super::op::Op;
use super::pages::Pages;
use super::values;
use crate::catalogue::table::*;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, reply};
use crate::{Error, Key, Stored, kind};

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

impl<E: Stored, R: 'static, T: TtlState> Key<E, kind::List<R>, T> {
    /// Validates an item, adds it at the end, and returns the new length.
    pub fn push_back(&self, item: &E::Input) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(PUSH_BACK, |command| command.value::<E>(item), reply::count)
    }

    /// Validates an item, adds it at the start, and returns the new length.
    pub fn push_front(&self, item: &E::Input) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(PUSH_FRONT, |command| command.value::<E>(item), reply::count)
    }

    /// Adds all the items at the end or none, and returns the new length.
    pub fn push_back_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        items: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            return self.len();
        }
        let add = |command: Command, item: &V| command.value::<E>(item.borrow());
        self.op(PUSH_BACK_ALL, |command| items.try_fold(command, add), reply::count)
    }

    /// Removes and returns the first item. If it is invalid, the error keeps its bytes.
    pub fn pop_front(&self) -> Op<Option<E::Value>> {
        self.op(POP_FRONT, Ok, values::removed_one::<E>).or_miss()
    }

    /// The same, for the last item.
    pub fn pop_back(&self) -> Op<Option<E::Value>> {
        self.op(POP_BACK, Ok, values::removed_one::<E>).or_miss()
    }

    /// Removes and gives up to `count` items from the start. Each has a result of its own, so that
    /// an invalid one does not lose the others.
    pub fn pop_front_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(POP_FRONT_MANY, |command| Ok(command.arg(count)), values::removed_many::<E>)
    }

    /// The same from the end, with the last item first.
    pub fn pop_back_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(POP_BACK_MANY, |command| Ok(command.arg(count)), values::removed_many::<E>)
    }

    /// The items at the given positions, from 0.
    pub fn range(&self, positions: impl RangeBounds<u64>) -> Op<Vec<E::Value>> {
        self.op(LIST_RANGE, |command| Ok(command.args(rank_range(positions))), values::list::<E>)
            .or_miss()
    }

    /// All items, in order.
    pub fn items(&self) -> Pages<E::Value> {
        self.pages(LIST_ITEMS, Paging::List, (1, |item| values::value::<E>(&item[0])))
    }

    /// Keeps only the first `count` items.
    pub fn trim_to_first(&self, count: u32) -> Op<()> {
        let kept = rank_range(..u64::from(count));
        self.op(TRIM_TO_FIRST, |command| Ok(command.args(kept)), reply::nothing)
    }

    /// Keeps only the last `count` items.
    pub fn trim_to_last(&self, count: u32) -> Op<()> {
        let kept = if count == 0 { rank_range(..0) } else { [-i64::from(count), -1] };
        self.op(TRIM_TO_LAST, |command| Ok(command.args(kept)), reply::nothing)
    }

    /// How many items there are.
    pub fn len(&self) -> Op<u64> {
        self.op(LIST_LEN, Ok, reply::count).or_miss()
    }
}
