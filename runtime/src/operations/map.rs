//! Hashes that hold a map.

use std::borrow::Borrow;

use super::cursor::Paging;
use super::op::Op;
use super::pages::Pages;
use super::{increment, values};
use crate::catalogue::table::*;
use crate::schema::codec::utf8;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, Reply, reply, script};
use crate::{Counts, Error, Key, Stored, kind};

impl<E: Stored, R: 'static, I: 'static, T: TtlState> Key<E, kind::Map<R, I>, T> {
    /// Reads one field.
    pub fn get(&self, field: &str) -> Op<Option<E::Value>> {
        self.op(MAP_GET, |command| Ok(command.arg(field)), values::optional::<E>).or_miss()
    }

    /// Validates and stores one field, and returns whether it is new.
    pub fn set(&self, field: &str, value: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(MAP_SET, |command| command.arg(field).value::<E>(value), reply::flag)
    }

    /// Stores all the fields or none, and returns how many are new.
    pub fn set_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, &'a V)>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op_on_each(
            MAP_SET_ALL,
            fields,
            |command, (name, value)| command.arg(name.as_ref()).value::<E>(value.borrow()),
            reply::count,
        )
    }

    /// Removes one field, and returns whether it was there.
    pub fn remove(&self, field: &str) -> Op<bool> {
        self.op(MAP_REMOVE, |command| Ok(command.arg(field)), reply::flag)
    }

    /// Removes the fields, and returns how many were there.
    pub fn remove_all(&self, fields: impl IntoIterator<Item = impl AsRef<str>>) -> Op<u64> {
        self.op_on_each(
            MAP_REMOVE_ALL,
            fields,
            |command, name| Ok(command.arg(name.as_ref())),
            reply::count,
        )
    }

    /// How many fields there are.
    pub fn len(&self) -> Op<u64> {
        self.op(MAP_LEN, Ok, reply::count).or_miss()
    }

    /// All names and values, in no order.
    pub fn all(&self) -> Pages<(String, E::Value)> {
        self.pages(MAP_ALL, Paging::Scan, (2, item::<E>))
    }
}

impl<E: Counts, R: 'static, T: TtlState> Key<E, kind::Map<R, kind::Integer>, T> {
    /// Adds to a field, which counts as 0 if it is missing, and returns the sum. It fails and changes
    /// nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, field: &str, by: i64) -> Op<E::Value>
    where
        T: HasTtl,
    {
        let arguments = |call: Command| increment::by::<E>(call, by).arg(0).arg(field);
        let command = self.script(&script::INCREMENT).map(arguments);
        Op::new(self.plan(MAP_INCREMENT, command), |reply| {
            increment::sum::<E>(reply)?.ok_or_else(Error::unexpected)
        })
    }
}

/// Reads one name and its value.
pub(super) fn item<E: Stored>(pair: &[Reply]) -> Result<(String, E::Value), Error> {
    let [name, value] = pair else { return Err(Error::unexpected()) };
    let (name, value) = (reply::bytes(name)?, reply::bytes(value)?);
    let item = utf8(name).and_then(|name| Ok((name.to_owned(), values::decode::<E>(value)?)));
    item.map_err(|invalid| Error::stored(invalid.in_map()))
}
