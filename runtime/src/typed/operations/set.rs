//! Sets. Redis compares members as bytes.

use super::arguments::{member, members};
use super::op::{Filling, Op};
use super::pages::Pages;
use super::values;
use crate::catalogue::table::*;
use crate::typed::kind::{self, Piecewise, Whole};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Reply, reply};
use crate::{AsMember, Error, Key, Members};

impl<E: Members, F: Filling, T: TtlState> Key<E, kind::Set<F>, T> {
    /// Whether `wanted` is in the set.
    pub fn contains<W>(
        &self,
        wanted: &(impl AsMember<E::Input, W> + ?Sized),
    ) -> Op<F::Found<bool>> {
        F::op(self.op(SET_CONTAINS, &[&member::<E, W>(wanted)], reply::flag))
    }

    /// For each of `wanted`, whether it is in the set.
    pub fn contains_each<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        wanted: impl IntoIterator<Item = &'a V>,
    ) -> Op<F::Found<Vec<bool>>> {
        let flags = |flags| reply::list(flags)?.into_iter().map(reply::flag).collect();
        F::op(self.op(SET_CONTAINS_EACH, &[&members::<E, W, V>(wanted)], flags))
    }

    /// How many members there are.
    pub fn len(&self) -> Op<F::Found<u64>> {
        F::op(self.op(SET_LEN, &[], reply::count))
    }

    /// Removes a member, and returns whether it was there.
    pub fn remove<W>(&self, old: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool> {
        self.op(SET_REMOVE, &[&member::<E, W>(old)], reply::flag)
    }

    /// Removes the members, and returns how many were there.
    pub fn remove_all<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        old: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64> {
        self.op(SET_REMOVE_ALL, &[&members::<E, W, V>(old)], reply::count)
    }

    /// Removes and returns any one member. If it is invalid, the error keeps its bytes.
    pub fn pop(&self) -> Op<Option<E::Value>> {
        self.op(SET_POP, &[], values::removed_one::<E>)
    }

    /// Removes and returns up to `count` members. Each has a result of its own, so that an invalid
    /// one does not lose the others.
    pub fn pop_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(SET_POP_MANY, &[&count], values::removed_many::<E>)
    }
}

impl<E: Members, T: TtlState> Key<E, kind::Set<Piecewise>, T> {
    /// Validates and adds a member, and returns whether it is new.
    pub fn add<W>(&self, new: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(SET_ADD, &[&member::<E, W>(new)], reply::flag)
    }

    /// Adds all the members or none, and returns how many are new.
    pub fn add_all<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        new: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(SET_ADD_ALL, &[&members::<E, W, V>(new)], reply::count)
    }

    /// All members, in no order.
    pub fn members(&self) -> Pages<E::Member> {
        self.pages(SET_MEMBERS, all::<E>)
    }
}

impl<E: Members, T: TtlState> Key<E, kind::Set<Whole>, T> {
    /// Adds a member, and returns whether it is new. A missing set stays missing, and returns `None`.
    pub fn add_if_present<W>(
        &self,
        new: &(impl AsMember<E::Input, W> + ?Sized),
    ) -> Op<Option<bool>> {
        Whole::op(self.op(SET_ADD_IF_PRESENT, &[&member::<E, W>(new)], reply::flag))
    }

    /// Adds all the members or none, and returns how many are new. A missing set stays missing.
    pub fn add_all_if_present<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        new: impl IntoIterator<Item = &'a V>,
    ) -> Op<Option<u64>> {
        Whole::op(self.op(SET_ADD_ALL_IF_PRESENT, &[&members::<E, W, V>(new)], reply::count))
    }

    /// All members in the order of their bytes, or `None` for a miss.
    pub fn members(&self) -> Op<Option<Vec<E::Member>>> {
        Whole::op(self.op(SET_MEMBERS_AT_ONCE, &[], all::<E>))
    }
}

fn all<E: Members>(reply: Reply) -> Result<Vec<E::Member>, Error> {
    reply::list(reply)?.iter().map(values::member::<E>).collect()
}
