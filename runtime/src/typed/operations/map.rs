//! Hashes that hold a map.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::arguments::{items, names, value};
use super::op::{Filling, Op};
use super::pages::Pages;
use super::values;
use crate::catalogue::table::*;
use crate::schema::codec::utf8;
use crate::typed::kind::{self, Integer, Piecewise, Whole};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Reply, reply};
use crate::{Error, Key, Stored};

impl<E: Stored, F: Filling, I, T: TtlState> Key<E, kind::Map<F, I>, T> {
    /// Reads one field, which is `None` if the map lacks it.
    pub fn get(&self, field: &str) -> Op<F::Found<Option<E::Value>>> {
        F::op(self.op(MAP_GET, &[&field], values::optional::<E>))
    }

    /// How many fields there are.
    pub fn len(&self) -> Op<F::Found<u64>> {
        F::op(self.op(MAP_LEN, &[], reply::count))
    }

    /// Removes one field, and returns whether it was there.
    pub fn remove(&self, field: &str) -> Op<bool> {
        self.op(MAP_REMOVE, &[&field], reply::flag)
    }

    /// Removes the fields, and returns how many were there.
    pub fn remove_all(&self, fields: impl IntoIterator<Item = impl AsRef<str>>) -> Op<u64> {
        self.op(MAP_REMOVE_ALL, &[&names(fields)], reply::count)
    }
}

impl<E: Stored, I, T: TtlState> Key<E, kind::Map<Piecewise, I>, T> {
    /// Validates and stores one field, and returns whether it is new.
    pub fn set(&self, field: &str, new: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(MAP_SET, &[&field, &value::<E>(new)], reply::flag)
    }

    /// Stores all the fields or none, and returns how many are new.
    pub fn set_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, &'a V)>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(MAP_SET_ALL, &[&items::<E, V>(fields)], reply::count)
    }

    /// All names and values, in no order.
    pub fn all(&self) -> Pages<(String, E::Value)> {
        self.pages(MAP_ALL, all::<E, _>)
    }
}

impl<E: Stored, I, T: TtlState> Key<E, kind::Map<Whole, I>, T> {
    /// Stores one field, and returns whether it is new. A missing map stays missing, and returns `None`.
    pub fn set_if_present(&self, field: &str, new: &E::Input) -> Op<Option<bool>> {
        Whole::op(self.op(MAP_SET_IF_PRESENT, &[&field, &value::<E>(new)], reply::flag))
    }

    /// Stores all the fields or none, and returns how many are new. A missing map stays missing.
    pub fn set_all_if_present<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, &'a V)>,
    ) -> Op<Option<u64>> {
        Whole::op(self.op(MAP_SET_ALL_IF_PRESENT, &[&items::<E, V>(fields)], reply::count))
    }

    /// The whole map, or `None` for a miss.
    pub fn all(&self) -> Op<Option<BTreeMap<String, E::Value>>> {
        Whole::op(self.op(MAP_ALL_AT_ONCE, &[], all::<E, _>))
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::Map<Piecewise, Integer>, T> {
    /// Adds to a field, which counts as 0 if it is missing, and returns the sum. It fails and changes
    /// nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, field: &str, by: i64) -> Op<E::Value>
    where
        T: HasTtl,
    {
        self.op_with_codec(MAP_INCREMENT, &[&field, &by], |sum| values::value::<E>(&sum))
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::Map<Whole, Integer>, T> {
    /// Adds to a field, which counts as 0 if the map lacks it, and returns the sum. A missing map
    /// stays missing. It fails and changes nothing if the sum would not fit the type, or an `i64`.
    pub fn increment_if_present(&self, field: &str, by: i64) -> Op<Option<E::Value>> {
        let sum = |sum| values::value::<E>(&sum);
        Whole::op(self.op_with_codec(MAP_INCREMENT_IF_PRESENT, &[&field, &by], sum))
    }
}

fn all<E: Stored, C: FromIterator<(String, E::Value)>>(reply: Reply) -> Result<C, Error> {
    let item = |(name, value)| Ok((utf8(name)?.to_owned(), values::decode::<E>(value)?));
    let items: Result<C, crate::Invalid> = reply::pairs(&reply::list(reply)?).map(item).collect();
    items.map_err(|invalid| Error::stored(invalid.in_map()))
}
