//! Hashes that hold a map.

use std::borrow::Borrow;

use redis::Value;

use super::whole::map_item;
use crate::ops::{HasTtl, Pages, Paging, TtlState, reply, script};
use crate::{Counts, Error, ErrorKind, Key, Op, Stored, kind};

impl<E: Stored, T: TtlState> Key<E, kind::Map, T> {
    /// Reads one field.
    pub fn get(&self, field: &str) -> Op<Option<E::Value>> {
        Op::read(
            E::SPEC,
            self.query("HGET").map(|request| request.arg(field)),
            reply::optional::<E>,
        )
    }

    /// Validates and stores one field, and gives whether it is new.
    pub fn set(&self, field: &str, value: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        Op::new(
            E::SPEC,
            self.write("HSET").and_then(|request| request.arg(field).value::<E>(value)),
            reply::flag,
        )
    }

    /// Stores all the fields or none, and gives how many are new.
    pub fn set_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, &'a V)>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.write_each(
            "HSET",
            fields,
            |request, (name, value)| request.arg(name.as_ref()).value::<E>(value.borrow()),
            self.no_change(),
        )
    }

    /// Removes one field, and gives whether it was there.
    pub fn remove(&self, field: &str) -> Op<bool> {
        Op::new(E::SPEC, self.write("HDEL").map(|request| request.arg(field)), reply::flag)
    }

    /// Removes the fields, and gives how many were there.
    pub fn remove_all(&self, fields: impl IntoIterator<Item = impl AsRef<str>>) -> Op<u64> {
        self.write_each(
            "HDEL",
            fields,
            |request, name| Ok(request.arg(name.as_ref())),
            self.no_change(),
        )
    }

    /// Adds to a field, which counts as 0 if it is missing, and gives the sum. It fails and changes
    /// nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, field: &str, by: i64) -> Op<E::Value>
    where
        E: Counts,
        T: HasTtl,
    {
        let (min, max) = (*E::BOUNDS.start(), *E::BOUNDS.end());
        let allowed_before =
            [min, max].map(|bound| (i128::from(bound) - i128::from(by)).to_string());
        let request = self
            .script(&script::INCREMENT)
            .map(|request| request.arg(field).arg(by).arg(&allowed_before).arg(min).arg(max));
        Op::new(E::SPEC, request, |reply| match reply::tuple(reply)? {
            [Value::Int(1), sum] => reply::value::<E>(&sum),
            [_, stored] => {
                reply::optional::<E>(stored)?;
                Err(Error::stated(ErrorKind::OutOfRange, "the sum would not fit the field's type"))
            }
        })
    }

    /// How many fields there are.
    pub fn len(&self) -> Op<u64> {
        Op::read(E::SPEC, self.query("HLEN"), reply::count)
    }

    /// All names and values, in no order.
    pub fn all(&self) -> Pages<(String, E::Value)> {
        Pages::new(E::SPEC, self.query("HSCAN"), Paging::Scan, (2, map_item::<E>))
    }
}
