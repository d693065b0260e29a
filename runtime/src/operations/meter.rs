//! Meters: exact counters from 0 to `i64::MAX`, whose operations can be repeated safely.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::vec;

use super::batch::Operations;
use super::op::Op;
use super::plan::{self, Plan};
use crate::catalogue::Operation;
use crate::catalogue::table::*;
use crate::schema::codec::{Decode, U64, digits_only};
use crate::transport::BlockingConnection;
use crate::typed::key::Companion;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::exchange::Outcome;
use crate::wire::{Connection, Reply, reply, script};
use crate::{Deduplicated, Entry, Error, ErrorKind, Invalid, Key, kind};

const MAX: u64 = i64::MAX as u64;
const MAX_ID_BYTES: usize = 512;

/// The result of [`add`](Key::add) and of [`add_within`](Key::add_within).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Added {
    /// The count afterwards.
    pub total: u64,
    /// `false` if the limit refused the amount.
    pub accepted: bool,
    /// Whether this is the remembered result of an earlier run.
    pub replayed: bool,
}

/// The result of [`subtract`](Key::subtract).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subtracted {
    /// The count afterwards.
    pub total: u64,
    /// How much was taken off. It is less than was asked if the count reached 0.
    pub taken: u64,
    /// Whether this is the remembered result of an earlier run.
    pub replayed: bool,
}

/// The result of [`settle`](Key::settle).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settled {
    /// The whole units that were taken out, and are now the caller's to bill.
    pub units: u64,
    /// The count afterwards, which is less than one unit.
    pub remainder: u64,
    /// Whether this is the remembered result of an earlier run.
    pub replayed: bool,
}

/// The result of [`reset`](Key::reset).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reset {
    /// The count before.
    pub previous: u64,
    /// Whether this is the remembered result of an earlier run.
    pub replayed: bool,
}

/// An operation on the meter `E`. It has an id, so within the meter's `dedupe` it counts once,
/// however often it is run or resent.
#[must_use = "nothing is sent until the operation is run"]
pub struct MeterOp<E, T> {
    op: Op<T>,
    id: String,
    entry: PhantomData<fn() -> E>,
}

impl<E, T> MeterOp<E, T> {
    /// Runs the operation on `&db`, or on an async connection.
    pub async fn run(&self, redis: impl Connection) -> Result<T, Error> {
        self.op.run(redis).await
    }

    /// Runs the operation on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<T, Error> {
        self.op.run_blocking(redis)
    }

    /// Replaces the random id, so that a repeat of the whole request counts once too.
    pub fn with_id(mut self, id: impl Into<String>) -> Self
    where
        E: Deduplicated,
    {
        self.id = id.into();
        self.op.plan.command = self.op.plan.command.and_then(|command| match self.id.len() {
            1..=MAX_ID_BYTES => Ok(command.with_last(&self.id)),
            _ => Err(Invalid::new("an operation id of 1 to 512 bytes")),
        });
        self
    }

    /// The id. Make whatever the result causes, such as a debit, idempotent on it.
    pub fn id(&self) -> &str
    where
        E: Deduplicated,
    {
        &self.id
    }
}

impl<E: Entry, T: TtlState> Key<E, kind::Meter, T> {
    /// Reads the count. A missing key is 0.
    pub fn get(&self) -> Op<u64> {
        self.op(METER_GET, Ok, |reply| match reply {
            Reply::Nil => Ok(0),
            reply => {
                digits_only(U64.max(MAX)).read_plain(reply::bytes(&reply)?).map_err(Error::stored)
            }
        })
    }

    /// Adds `amount`.
    pub fn add(&self, amount: u64) -> MeterOp<E, Added>
    where
        T: HasTtl,
    {
        self.change(METER_ADD, "add", [amount, 0], added)
    }

    /// Adds `amount`, unless the count would then be above `limit`.
    pub fn add_within(&self, amount: u64, limit: u64) -> MeterOp<E, Added>
    where
        T: HasTtl,
    {
        self.change(METER_ADD_WITHIN, "within", [amount, limit], added)
    }

    /// Subtracts `amount`, and stops at 0.
    pub fn subtract(&self, amount: u64) -> MeterOp<E, Subtracted>
    where
        T: HasTtl,
    {
        self.change(METER_SUBTRACT, "subtract", [amount.min(MAX), 0], |reply| {
            result(reply).map(|(total, taken, replayed)| Subtracted { total, taken, replayed })
        })
    }

    /// Adds `amount` and takes out every whole `unit`, in one step.
    pub fn settle(&self, amount: u64, unit: NonZeroU64) -> MeterOp<E, Settled>
    where
        T: HasTtl,
    {
        self.change(METER_SETTLE, "settle", [amount, unit.get()], |reply| {
            result(reply).map(|(remainder, units, replayed)| Settled { units, remainder, replayed })
        })
    }

    /// Reads the count and sets it to 0, in one step.
    pub fn reset(&self) -> MeterOp<E, Reset> {
        self.change(METER_RESET, "reset", [0, 0], |reply| {
            result(reply).map(|(_, previous, replayed)| Reset { previous, replayed })
        })
    }

    fn change<R>(
        &self,
        operation: &'static Operation,
        action: &str,
        [amount, bound]: [u64; 2],
        decode: fn(Reply) -> Result<R, Error>,
    ) -> MeterOp<E, R> {
        let dedupe = E::SPEC.dedupe;
        let id = dedupe.map(|_| uuid::Uuid::new_v4().simple().to_string()).unwrap_or_default();
        let command = self.expiry().and_then(|expiry| {
            if amount > MAX {
                return Err(Invalid::new(format!("an amount of at most {MAX}")));
            }
            let receipts = dedupe.map(|_| Companion::Receipts.key(self.as_str()));
            let keys: Vec<_> = [self.as_str()].into_iter().chain(receipts.as_deref()).collect();
            let life = dedupe.unwrap_or_default().as_millis() as u64;
            let call = plan::call(&script::METER, &keys, Self::FACTS, expiry);
            Ok(call.arg(action).args([amount, bound, life]).arg(&id))
        });
        MeterOp { op: Op::new(self.plan(operation, command), decode), id, entry: PhantomData }
    }
}

fn added(reply: Reply) -> Result<Added, Error> {
    result(reply).map(|(total, accepted, replayed)| Added {
        total,
        accepted: accepted == 1,
        replayed,
    })
}

/// The count afterwards, the action's own result, and whether they are remembered ones.
fn result(reply: Reply) -> Result<(u64, u64, bool), Error> {
    match &reply::list(reply)?[..] {
        [status, total, own] => {
            Ok((reply::number(total)?, reply::number(own)?, reply::bytes(status)? == b"replayed"))
        }
        [status] => Err(match reply::bytes(status)? {
            b"reused" => Error::stated(
                ErrorKind::IdReused,
                "this operation id was already used with other arguments",
            ),
            b"overflow" => {
                Error::stated(ErrorKind::OutOfRange, "the count would pass the largest `i64`")
            }
            _ => Error::stored(Invalid::new(U64.max(MAX).to_string())),
        }),
        _ => Err(Error::unexpected()),
    }
}

impl<E, T> Operations for MeterOp<E, T> {
    type Results = Result<T, Error>;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        self.op.plans(plans);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Self::Results {
        self.op.results(outcomes)
    }
}

impl<E, T> Clone for MeterOp<E, T> {
    fn clone(&self) -> Self {
        Self { op: self.op.clone(), id: self.id.clone(), entry: PhantomData }
    }
}

impl<E, T> fmt::Debug for MeterOp<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op.fmt(f)
    }
}
