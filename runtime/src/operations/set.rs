//! Sets. Members are compared by their encoded bytes.

use std::borrow::Borrow;

use super::op::Op;
use super::pages::{Pages, Paging};
use super::values;
use crate::catalogue::table::*;
use crate::ttl::{HasTtl, TtlState};
use crate::wire::reply;
use crate::{Error, Key, Stored, kind};

impl<E: Stored, R: 'static, T: TtlState> Key<E, kind::Set<R>, T> {
    /// Validates and adds a member, and gives whether it is new.
    pub fn add(&self, member: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(SET_ADD, |command| command.value::<E>(member), reply::flag)
    }

    /// Adds all the members or none, and gives how many are new.
    pub fn add_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op_on_each(
            SET_ADD_ALL,
            members,
            |command, member| command.value::<E>(member.borrow()),
            reply::count,
        )
    }

    /// Removes a member, and gives whether it was there.
    pub fn remove(&self, member: &E::Input) -> Op<bool> {
        self.op(SET_REMOVE, |command| command.value::<E>(member), reply::flag)
    }

    /// Removes the members, and gives how many were there.
    pub fn remove_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64> {
        self.op_on_each(
            SET_REMOVE_ALL,
            members,
            |command, member| command.value::<E>(member.borrow()),
            reply::count,
        )
    }

    /// Removes and gives any one member. If it is invalid, the error keeps its bytes.
    pub fn pop(&self) -> Op<Option<E::Value>> {
        self.op(SET_POP, Ok, values::removed_one::<E>).or_miss()
    }

    /// Removes and gives up to `count` members. Each has a result of its own, so that an invalid
    /// one does not lose the others.
    pub fn pop_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(SET_POP_MANY, |command| Ok(command.arg(count)), values::removed_many::<E>)
    }

    /// Whether `member` is in the set.
    pub fn contains(&self, member: &E::Input) -> Op<bool> {
        self.op(SET_CONTAINS, |command| command.value::<E>(member), reply::flag).or_miss()
    }

    /// For each of `members`, whether it is in the set.
    pub fn contains_each<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<Vec<bool>> {
        self.op_on_each(
            SET_CONTAINS_EACH,
            members,
            |command, member| command.value::<E>(member.borrow()),
            |flags| reply::list(flags)?.into_iter().map(reply::flag).collect(),
        )
    }

    /// How many members there are.
    pub fn len(&self) -> Op<u64> {
        self.op(SET_LEN, Ok, reply::count).or_miss()
    }

    /// All members, in no order.
    pub fn members(&self) -> Pages<E::Value> {
        self.pages(SET_MEMBERS, Paging::Scan, (1, |member| values::value::<E>(&member[0])))
    }
}
