//! String keys.

use std::borrow::Borrow;

use super::expiry::Expiry;
use super::op::Op;
use super::plan::{self, Plan};
use super::{increment, values};
use crate::catalogue::Operation;
use crate::catalogue::table::*;
use crate::schema::codec::Decode;
use crate::typed::kind::{self, Cache, Integer, Kv, OrDefault, OrNone};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, Reply, reply, script};
use crate::{Counts, Error, Invalid, Key, Stored, TtlFrom};

impl<E: Stored, V: 'static, T: TtlState> Key<E, kind::String<Cache, V>, T> {
    /// Reads the value. An invalid one is logged, and is a miss.
    #[inline]
    pub fn get(&self) -> Op<Option<E::Value>> {
        Op::new(self.read_string(), values::optional::<E>).or_miss()
    }
}

impl<E: Stored, V: 'static, T: TtlState> Key<E, kind::String<Kv<OrNone>, V>, T> {
    /// Reads the value. An invalid one is an error.
    #[inline]
    pub fn get(&self) -> Op<Option<E::Value>> {
        Op::new(self.read_string(), values::optional::<E>)
    }
}

impl<E: Stored, V: 'static, T: TtlState> Key<E, kind::String<Kv<OrDefault>, V>, T> {
    /// Reads the value, or the default if the key is missing. An invalid value is an error.
    pub fn get(&self) -> Op<E::Value> {
        Op::new(self.read_string(), |reply| {
            values::optional::<E>(reply)?
                .map_or_else(|| E::codec().absent().map_err(Error::stored), Ok)
        })
    }
}

impl<E: Stored, R: 'static, V: 'static, T: TtlState> Key<E, kind::String<R, V>, T> {
    #[inline]
    pub(super) fn read_string(&self) -> Plan {
        if E::SPEC.ttl_from != TtlFrom::Access {
            return self.plan(STRING_GET, self.start(STRING_GET));
        }
        let command = self.start(STRING_GET_SLIDING);
        self.plan(STRING_GET_SLIDING, command.and_then(|get| Ok(with_ttl(get, self.expiry()?))))
    }

    #[inline]
    fn write_string(
        &self,
        operation: &'static Operation,
        value: &E::Input,
        condition: Option<&str>,
    ) -> Plan {
        let command = self.expiry().and_then(|expiry| {
            values::encode::<E, _>(value, |bytes| {
                let (key, expiry) = (self.as_str(), expiry.for_value(E::SPEC, bytes));
                match operation.runs_script(Self::FACTS) {
                    true => plan::call(&script::SET, &[key], Self::FACTS, expiry).arg(bytes),
                    false => {
                        with_ttl(Command::with_room("SET", key, bytes.len()).arg(bytes), expiry)
                    }
                }
            })
        });
        self.plan(operation, command.map(|command| command.arg(condition)))
    }

    /// Validates the value, and stores it with its TTL.
    #[inline]
    pub fn set(&self, value: &E::Input) -> Op<()>
    where
        T: HasTtl,
    {
        Op::new(self.write_string(STRING_SET, value, None), reply::nothing)
    }

    /// Stores the value only if the key exists, and returns whether it did.
    pub fn set_if_present(&self, value: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        Op::new(self.write_string(SET_IF_PRESENT, value, Some("XX")), reply::flag)
    }
}

impl<E: Stored, D: 'static, V: 'static, T: TtlState> Key<E, kind::String<Kv<D>, V>, T> {
    /// Stores the value only if the key is missing, and returns whether it did. With a value that
    /// only the caller knows, this takes a lock.
    pub fn set_if_absent(&self, value: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        Op::new(self.write_string(SET_IF_ABSENT, value, Some("NX")), reply::flag)
    }

    /// Reads the value and deletes the key. If the value is invalid, the error keeps its bytes.
    pub fn take(&self) -> Op<Option<E::Value>> {
        self.op(TAKE, Ok, values::removed_one::<E>)
    }

    /// Deletes the key if it holds `value` in any spelling, and returns whether it did. This
    /// releases a lock.
    pub fn delete_if_equal(&self, value: &E::Input) -> Op<bool> {
        self.if_equal(DELETE_IF_EQUAL, Ok(Expiry::Untouched), "delete", value)
    }

    /// Restarts the TTL if the key holds `value` in any spelling, and returns whether it did. This
    /// keeps a lock.
    pub fn extend_if_equal(&self, value: &E::Input) -> Op<bool>
    where
        T: HasTtl,
    {
        self.if_equal(EXTEND_IF_EQUAL, self.expiry(), "extend", value)
    }

    fn if_equal(
        &self,
        operation: &'static Operation,
        expiry: Result<Expiry, Invalid>,
        action: &str,
        value: &E::Input,
    ) -> Op<bool> {
        let call = expiry
            .map(|expiry| plan::call(&script::IF_EQUAL, &[self.as_str()], Self::FACTS, expiry));
        let command = call.and_then(|call| call.arg(action).value::<E>(value));
        let expected = command.as_ref().ok().and_then(|call| call.arguments().last());
        let expected = expected.unwrap_or_default().to_vec();
        let op = Op::with(self.plan(operation, command), move |reply| match reply {
            Reply::Bytes(stored) if values::spells::<E>(&stored, &expected) => {
                Err(Error::stored(Invalid::new(
                    "keyplan's own spelling of the value; to match another, run this operation by itself",
                )))
            }
            Reply::Bytes(_) => Ok(false),
            done => reply::flag(done),
        });
        op.or_again(|call, reply| match reply {
            Reply::Bytes(stored) if values::spells::<E>(stored, call.arguments().last()?) => {
                Some(call.clone().with_last(stored))
            }
            _ => None,
        })
    }
}

impl<E: Counts, T: TtlState> Key<E, kind::String<Cache, Integer>, T> {
    /// Adds to the cached integer, and returns the sum. A missing one stays missing, since only the
    /// source knows it. It fails and changes nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, by: i64) -> Op<Option<E::Value>>
    where
        T: HasTtl,
    {
        let command =
            self.script(&script::INCREMENT).map(|call| increment::by::<E>(call, by).arg(""));
        Op::new(self.plan(STRING_INCREMENT, command), increment::sum::<E>).or_miss()
    }
}

impl<E: Counts, D: 'static, T: TtlState> Key<E, kind::String<Kv<D>, Integer>, T> {
    /// Adds to the integer, and returns the sum. A missing one counts as the default, or as 0. It
    /// fails and changes nothing if the sum would not fit the type, or an `i64`.
    pub fn increment(&self, by: i64) -> Op<E::Value>
    where
        T: HasTtl,
    {
        let call = self.script(&script::INCREMENT).map(|call| increment::by::<E>(call, by));
        let command = call.and_then(|call| match E::codec().absent() {
            Ok(default) => call.value::<E>(default.borrow()),
            Err(_) => Ok(call.arg(0)),
        });
        Op::new(self.plan(STRING_INCREMENT, command), |reply| {
            increment::sum::<E>(reply)?.ok_or_else(Error::unexpected)
        })
    }
}

#[inline]
fn with_ttl(command: Command, expiry: Expiry) -> Command {
    if let Expiry::Millis(millis) = expiry { command.arg("PX").arg(millis) } else { command }
}
