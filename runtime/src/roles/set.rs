//! Sets. Members are compared by their encoded bytes.

use std::borrow::Borrow;

use crate::ops::{HasTtl, Pages, Paging, TtlState, reply};
use crate::{Key, Op, Stored, kind};

impl<E: Stored, T: TtlState> Key<E, kind::Set, T> {
    /// Validates and adds a member, and gives whether it is new.
    pub fn add(&self, member: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        Op::new(
            E::SPEC,
            self.write("SADD").and_then(|request| request.value::<E>(member)),
            reply::flag,
        )
    }

    /// Adds all the members or none, and gives how many are new.
    pub fn add_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.write_each(
            "SADD",
            members,
            |request, member| request.value::<E>(member.borrow()),
            self.no_change(),
        )
    }

    /// Removes a member, and gives whether it was there.
    pub fn remove(&self, member: &E::Input) -> Op<bool> {
        Op::new(
            E::SPEC,
            self.write("SREM").and_then(|request| request.value::<E>(member)),
            reply::flag,
        )
    }

    /// Removes the members, and gives how many were there.
    pub fn remove_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<u64> {
        self.write_each(
            "SREM",
            members,
            |request, member| request.value::<E>(member.borrow()),
            self.no_change(),
        )
    }

    /// Whether `member` is in the set.
    pub fn contains(&self, member: &E::Input) -> Op<bool> {
        Op::read(
            E::SPEC,
            self.query("SISMEMBER").and_then(|request| request.value::<E>(member)),
            reply::flag,
        )
    }

    /// How many members there are.
    pub fn len(&self) -> Op<u64> {
        Op::read(E::SPEC, self.query("SCARD"), reply::count)
    }

    /// All members, in no order.
    pub fn members(&self) -> Pages<E::Value> {
        Pages::new(
            E::SPEC,
            self.query("SSCAN"),
            Paging::Scan,
            (1, |member| reply::value::<E>(&member[0])),
        )
    }
}
