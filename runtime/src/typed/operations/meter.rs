//! Meters: exact counters from 0 to `i64::MAX`, whose operations can be repeated safely.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::vec;

use super::batch::Operations;
use super::load::LoadError;
use super::op::{DecodeFn, Op};
use crate::catalogue::Operation;
use crate::catalogue::table::*;
use crate::engine::{self, Argument, Plan, Sent};
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Connection, Reply, reply};
use crate::{Deduplicated, Entry, Error, Key, kind};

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
    call: Call,
    entry: PhantomData<fn() -> E>,
}

/// What a meter's operation is planned from, so that it can be planned again with another id.
#[derive(Clone)]
struct Call {
    row: &'static Operation,
    key: engine::Key<'static>,
    amounts: Vec<u64>,
    id: String,
    is_random: bool,
}

impl Call {
    fn plan(&self, start: Argument<'_>) -> Plan {
        let id = if self.is_random {
            Argument::RandomId(&self.id)
        } else {
            Argument::Bytes(self.id.as_bytes())
        };
        let amounts = self.amounts.iter().copied().map(Argument::Count);
        Plan::new(self.row, &self.key, Ok(&Vec::from_iter(amounts.chain([id, start]))))
    }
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
        self.call = Call { id: id.into(), is_random: false, ..self.call };
        self.op.plan = self.call.plan(Argument::None);
        self
    }

    /// The id. Make whatever the result causes, such as a debit, idempotent on it.
    pub fn id(&self) -> &str
    where
        E: Deduplicated,
    {
        &self.call.id
    }
}

impl<E> MeterOp<E, Added> {
    /// Starts a missing count from what `load` returns, and not from 0. If several callers find it
    /// missing, each may call its loader, and only the first result is used.
    pub fn or_load<L>(self, load: L) -> AddOrLoad<L> {
        AddOrLoad { call: self.call, load }
    }
}

/// An `add` or an `add_within` that loads a missing count first.
#[must_use = "nothing is sent until the operation is run"]
pub struct AddOrLoad<L> {
    call: Call,
    load: L,
}

impl<L> AddOrLoad<L> {
    /// Runs the operation on `&db`, or on an async connection. Any failure of Redis is a
    /// [`LoadError::Cache`].
    pub async fn run<F, Failure>(
        self,
        mut redis: impl Connection,
    ) -> Result<Added, LoadError<Failure>>
    where
        L: FnOnce() -> F,
        F: Future<Output = Result<u64, Failure>>,
    {
        let unless_missing = |reply: Reply| (!reply.is_nil()).then(|| added(reply)).transpose();
        let first = self.call.plan(Argument::Unloaded);
        if let Some(added) = first.run(&mut redis, &unless_missing).await? {
            return Ok(added);
        }
        let start = (self.load)().await.map_err(LoadError::Load)?;
        Ok(self.call.plan(Argument::Count(start)).run(&mut redis, &added).await?)
    }

    /// Like `run`, on a blocking connection and with a blocking loader.
    pub fn run_blocking<Failure>(
        self,
        redis: &mut impl BlockingConnection,
    ) -> Result<Added, LoadError<Failure>>
    where
        L: FnOnce() -> Result<u64, Failure>,
    {
        let Self { call, load } = self;
        block_on(AddOrLoad { call, load: || async { load() } }.run(Blocking(redis)))
    }
}

impl<E: Entry, T: TtlState> Key<E, kind::Meter, T> {
    /// Reads the count. A missing key is 0.
    pub fn get(&self) -> Op<u64> {
        self.op(METER_GET, &[], reply::count)
    }

    /// Adds `amount`.
    pub fn add(&self, amount: u64) -> MeterOp<E, Added>
    where
        T: HasTtl,
    {
        self.change(METER_ADD, &[amount], added)
    }

    /// Adds `amount`, unless the count would then be above `limit`. A refusal stores nothing.
    pub fn add_within(&self, amount: u64, limit: u64) -> MeterOp<E, Added>
    where
        T: HasTtl,
    {
        self.change(METER_ADD_WITHIN, &[amount, limit], added)
    }

    /// Subtracts `amount`, and stops at 0.
    pub fn subtract(&self, amount: u64) -> MeterOp<E, Subtracted> {
        self.change(METER_SUBTRACT, &[amount], |reply| {
            parts(reply).map(|(total, taken, replayed)| Subtracted { total, taken, replayed })
        })
    }

    /// Adds `amount` and takes out every whole `unit`, in one step. The units are then only in the
    /// result, so to bill them, use `add` and `bill`.
    pub fn settle(&self, amount: u64, unit: NonZeroU64) -> MeterOp<E, Settled>
    where
        T: HasTtl,
    {
        self.change(METER_SETTLE, &[amount, unit.get()], |reply| {
            parts(reply).map(|(remainder, units, replayed)| Settled { units, remainder, replayed })
        })
    }

    /// Reads the count and sets it to 0, in one step.
    pub fn reset(&self) -> MeterOp<E, Reset> {
        self.change(METER_RESET, &[], |reply| {
            parts(reply).map(|(_, previous, replayed)| Reset { previous, replayed })
        })
    }

    fn change<R>(
        &self,
        row: &'static Operation,
        amounts: &[u64],
        decode: DecodeFn<R>,
    ) -> MeterOp<E, R> {
        let id = E::SPEC.dedupe.map(|_| engine::random_id()).unwrap_or_default();
        let key = self.untyped().to_owned();
        let call = Call { row, key, amounts: amounts.into(), id, is_random: true };
        MeterOp { op: Op::new(call.plan(Argument::None), decode), call, entry: PhantomData }
    }
}

fn added(reply: Reply) -> Result<Added, Error> {
    let (total, accepted, replayed) = parts(reply)?;
    Ok(Added { total, accepted: accepted == 1, replayed })
}

/// The count afterwards, the operation's own result, and whether they are remembered ones.
fn parts(reply: Reply) -> Result<(u64, u64, bool), Error> {
    let [total, own, replayed] = reply::tuple(reply)?;
    Ok((reply::count(total)?, reply::count(own)?, reply::flag(replayed)?))
}

impl<E, T> Operations for MeterOp<E, T> {
    type Results = Result<T, Error>;
    type Values = T;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        self.op.plans(plans);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Self::Results {
        self.op.results(outcomes)
    }

    fn values(results: Self::Results) -> Self::Results {
        results
    }
}

impl<E, T> Clone for MeterOp<E, T> {
    fn clone(&self) -> Self {
        Self { op: self.op.clone(), call: self.call.clone(), entry: PhantomData }
    }
}

impl<E, T> fmt::Debug for MeterOp<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op.fmt(f)
    }
}

impl<L> fmt::Debug for AddOrLoad<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AddOrLoad").field(&self.call.key).finish()
    }
}
