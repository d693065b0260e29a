//! String keys.

use super::arguments::value;
use super::op::{DecodeFn, Op, either};
use super::values;
use crate::catalogue::table::*;
use crate::schema::codec::Decode;
use crate::typed::kind::{self, Cache, Integer, Kv, OrDefault, OrNone};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::reply;
use crate::{Error, Key, Stored};

impl<E: Stored, V, T: TtlState> Key<E, kind::String<Cache, V>, T> {
    /// Reads the value. An invalid one is logged, and is a miss.
    #[inline]
    pub fn get(&self) -> Op<Option<E::Value>> {
        self.op(STRING_GET, &[], values::optional::<E>)
    }
}

impl<E: Stored, V, T: TtlState> Key<E, kind::String<Kv<OrNone>, V>, T> {
    /// Reads the value. An invalid one is an error.
    #[inline]
    pub fn get(&self) -> Op<Option<E::Value>> {
        self.read(values::optional::<E>)
    }
}

impl<E: Stored, V, T: TtlState> Key<E, kind::String<Kv<OrDefault>, V>, T> {
    /// Reads the value, or the default if the key is missing. An invalid value is an error.
    pub fn get(&self) -> Op<E::Value> {
        self.read(|reply| match values::optional::<E>(reply)? {
            Some(value) => Ok(value),
            None => E::codec().absent().map_err(Error::stored),
        })
    }
}

impl<E: Stored, R, V, T: TtlState> Key<E, kind::String<R, V>, T> {
    #[inline]
    fn read<Found>(&self, decode: DecodeFn<Found>) -> Op<Found> {
        self.op(either(E::SPEC, &[STRING_GET, STRING_GET_SLIDING]), &[], decode)
    }

    /// Validates the value, and stores it with its TTL.
    #[inline]
    pub fn set(&self, new: &E::Input) -> Op<()>
    where
        T: HasTtl,
    {
        self.op(STRING_SET, &[&value::<E>(new)], reply::nothing)
    }

    /// Stores the value only if the key exists, and returns whether it did.
    pub fn set_if_present(&self, new: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(SET_IF_PRESENT, &[&value::<E>(new)], reply::flag)
    }
}

impl<E: Stored, D, V, T: TtlState> Key<E, kind::String<Kv<D>, V>, T> {
    /// Stores the value only if the key is missing, and returns whether it did.
    pub fn set_if_absent(&self, new: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(SET_IF_ABSENT, &[&value::<E>(new)], reply::flag)
    }

    /// Reads the value and deletes the key. If the value is invalid, the error keeps its bytes.
    pub fn take(&self) -> Op<Option<E::Value>> {
        self.op(TAKE, &[], values::removed_one::<E>)
    }

    /// Deletes the key if it holds `expected` in any spelling, and returns whether it did.
    pub fn delete_if_equal(&self, expected: &E::Input) -> Op<bool> {
        self.op_with_codec(DELETE_IF_EQUAL, &[&value::<E>(expected)], reply::flag)
    }

    /// Restarts the TTL if the key holds `expected` in any spelling, and returns whether it did.
    pub fn extend_if_equal(&self, expected: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op_with_codec(EXTEND_IF_EQUAL, &[&value::<E>(expected)], reply::flag)
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::String<Cache, Integer>, T> {
    /// Adds to the cached integer, and returns the sum. A missing one stays missing, since only the
    /// source knows it. It fails and changes nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, by: i64) -> Op<Option<E::Value>> {
        self.op_with_codec(CACHED_INCREMENT, &[&by], values::optional::<E>)
    }
}

impl<E: Stored, D, T: TtlState> Key<E, kind::String<Kv<D>, Integer>, T> {
    /// Adds to the integer, and returns the sum. A missing one counts as the default, or as 0. It
    /// fails and changes nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, by: i64) -> Op<E::Value>
    where
        T: HasTtl,
    {
        self.op_with_codec(STRING_INCREMENT, &[&by], |sum| values::value::<E>(&sum))
    }
}
