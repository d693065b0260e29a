//! Sets. Redis compares members as bytes.

use super::cursor::Paging;
use super::op::Op;
use super::pages::Pages;
use super::values;
use crate::catalogue::table::*;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::reply;
use crate::{AsMember, Error, Key, Members, kind};

impl<E: Members, R: 'static, T: TtlState> Key<E, kind::Set<R>, T> {
    /// Validates and adds a member, and returns whether it is new.
    pub fn add<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(SET_ADD, |command| command.member::<E, W>(member), reply::flag)
    }

    /// Adds all the members or none, and returns how many are new.
    pub fn add_all<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op_on_each(
            SET_ADD_ALL,
            members,
            |command, member| command.member::<E, W>(member),
            reply::count,
        )
    }

    /// Removes a member, and returns whether it was there.
    pub fn remove<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool> {
        self.op(SET_REMOVE, |command| command.member::<E, W>(member), reply::flag)
    }

    /// Removes the members, and returns how many were there.
    pub fn remove_all<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64> {
        self.op_on_each(
            SET_REMOVE_ALL,
            members,
            |command, member| command.member::<E, W>(member),
            reply::count,
        )
    }

    /// Removes and returns any one member. If it is invalid, the error keeps its bytes.
    pub fn pop(&self) -> Op<Option<E::Value>> {
        self.op(SET_POP, Ok, values::removed_one::<E>).or_miss()
    }

    /// Removes and gives up to `count` members. Each has a result of its own, so that an invalid
    /// one does not lose the others.
    pub fn pop_many(&self, count: u32) -> Op<Vec<Result<E::Value, Error>>> {
        self.op(SET_POP_MANY, |command| Ok(command.arg(count)), values::removed_many::<E>)
    }

    /// Whether `member` is in the set.
    pub fn contains<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool> {
        self.op(SET_CONTAINS, |command| command.member::<E, W>(member), reply::flag).or_miss()
    }

    /// For each of `members`, whether it is in the set.
    pub fn contains_each<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<Vec<bool>> {
        self.op_on_each(
            SET_CONTAINS_EACH,
            members,
            |command, member| command.member::<E, W>(member),
            |flags| reply::list(flags)?.into_iter().map(reply::flag).collect(),
        )
    }

    /// How many members there are.
    pub fn len(&self) -> Op<u64> {
        self.op(SET_LEN, Ok, reply::count).or_miss()
    }

    /// All members, in no order.
    pub fn members(&self) -> Pages<E::Member> {
        self.pages(SET_MEMBERS, Paging::Scan, (1, |member| values::member::<E>(&member[0])))
    }
}
