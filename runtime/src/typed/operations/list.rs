//! Lists.

use std::borrow::Borrow;
use std::ops::RangeBounds;
use std::time::Duration;

use super::arguments::{self, ranks, value};
use super::op::{Filling, Op};
use super::pages::Pages;
use super::values;
use super::waiting::WaitingPop;
use crate::catalogue::table::*;
use crate::typed::kind::{self, Piecewise, Whole};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::reply;
use crate::{Error, Key, Stored};

impl<E: Stored, F: Filling, T: TtlState> Key<E, kind::List<F>, T> {
    /// The items at the given positions, from 0.
    pub fn range(&self, positions: impl RangeBounds<u64>) -> Op<F::Found<Vec<E::Value>>> {
        F::op(self.op(LIST_RANGE, &[&ranks(positions)], values::list::<E>))
    }

    /// How many items there are.
    pub fn len(&self) -> Op<F::Found<u64>> {
        F::op(self.op(LIST_LEN, &[], reply::count))
    }

    /// Removes and returns the first item. If it is invalid, the error keeps its bytes.
    pub fn pop_front(&self) -> Op<Option<E::Value>> {
        self.op(POP_FRONT, &[], values::removed_one::<E>)
    }

    /// Removes and returns the last item. If it is invalid, the error keeps its bytes.
    pub fn pop_back(&self) -> Op<Option<E::Value>> {
        self.op(POP_BACK, &[], values::removed_one::<E>)
    }

    /// Removes and returns up to `count` items from the start. Each has a result of its own, so that
    /// an invalid one does not lose the others.
    pub fn pop_front_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(POP_FRONT_MANY, &[&count], values::removed_many::<E>)
    }

    /// Like `pop_front_many`, from the end and with the last item first.
    pub fn pop_back_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(POP_BACK_MANY, &[&count], values::removed_many::<E>)
    }

    /// Keeps only the first `count` items.
    pub fn trim_to_first(&self, count: u32) -> Op<()> {
        self.op(TRIM_TO_FIRST, &[&count], reply::nothing)
    }

    /// Keeps only the last `count` items.
    pub fn trim_to_last(&self, count: u32) -> Op<()> {
        self.op(TRIM_TO_LAST, &[&count], reply::nothing)
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::List<Piecewise>, T> {
    /// Validates an item, adds it at the end, and returns the new length.
    pub fn push_back(&self, item: &E::Input) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(PUSH_BACK, &[&value::<E>(item)], reply::count)
    }

    /// Validates an item, adds it at the start, and returns the new length.
    pub fn push_front(&self, item: &E::Input) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(PUSH_FRONT, &[&value::<E>(item)], reply::count)
    }

    /// Adds all the items at the end or none, and returns the new length.
    pub fn push_back_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        items: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(PUSH_BACK_ALL, &[&arguments::values::<E, V>(items)], reply::count)
    }

    /// All items, in order.
    pub fn items(&self) -> Pages<E::Value> {
        self.pages(LIST_ITEMS, values::list::<E>)
    }

    /// Removes and returns the first item, and waits up to `timeout` for one to come.
    pub fn pop_front_within(&self, timeout: Duration) -> WaitingPop<E::Value> {
        self.waiting(POP_FRONT_WITHIN, timeout, values::removed_one::<E>)
    }

    /// Removes and returns the last item, and waits up to `timeout` for one to come.
    pub fn pop_back_within(&self, timeout: Duration) -> WaitingPop<E::Value> {
        self.waiting(POP_BACK_WITHIN, timeout, values::removed_one::<E>)
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::List<Whole>, T> {
    /// Adds an item at the end, and returns the new length. A missing list stays missing, and
    /// returns `None`.
    pub fn push_back_if_present(&self, item: &E::Input) -> Op<Option<u64>> {
        Whole::op(self.op(PUSH_BACK_IF_PRESENT, &[&value::<E>(item)], reply::count))
    }

    /// Adds an item at the start, and returns the new length. A missing list stays missing.
    pub fn push_front_if_present(&self, item: &E::Input) -> Op<Option<u64>> {
        Whole::op(self.op(PUSH_FRONT_IF_PRESENT, &[&value::<E>(item)], reply::count))
    }

    /// Adds all the items at the end or none, and returns the new length. A missing list stays missing.
    pub fn push_back_all_if_present<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        items: impl IntoIterator<Item = &'a V>,
    ) -> Op<Option<u64>> {
        let items = arguments::values::<E, V>(items);
        Whole::op(self.op(PUSH_BACK_ALL_IF_PRESENT, &[&items], reply::count))
    }

    /// All items in order, or `None` for a miss.
    pub fn items(&self) -> Op<Option<Vec<E::Value>>> {
        Whole::op(self.op(LIST_ITEMS_AT_ONCE, &[], values::list::<E>))
    }
}
