//! Meters: exact counters from 0 to `i64::MAX`, whose operations can be repeated safely.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::vec;

use redis::Value;

use crate::codec::{Decode, U64};
use crate::key::Companion;
use crate::ops::{Decoder, HasTtl, Operations, Request, TtlState, reply, script};
use crate::{Deduplicated, Entry, Error, ErrorKind, Invalid, Key, Op, kind};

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
    /// Runs the operation on an async connection.
    pub async fn run(&self, redis: &mut impl redis::aio::ConnectionLike) -> Result<T, Error> {
        self.op.run(redis).await
    }

    /// Runs the operation on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl redis::ConnectionLike) -> Result<T, Error> {
        self.op.run_blocking(redis)
    }
}

impl<E: Deduplicated, T> MeterOp<E, T> {
    /// Replaces the random id, so that a repeat of the whole request counts once too.
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self.op.request = self.op.request.and_then(|request| {
            if !(1..=MAX_ID_BYTES).contains(&self.id.len()) {
                return Err(Invalid::new("an operation id of 1 to 512 bytes"));
            }
            let mut command = redis::Cmd::with_capacity(14, 256 + self.id.len());
            for argument in request.arguments().take(request.command.args_iter().len() - 1) {
                command.arg(argument);
            }
            Ok(Request { command, ..request }.arg(&self.id))
        });
        self
    }

    /// The id. Make whatever the result causes, such as a debit, idempotent on it.
    pub fn id(&self) -> &str {
        &self.id
    }
}

impl<E: Entry, T: TtlState> Key<E, kind::Meter, T> {
    /// Reads the count. A missing key is 0.
    pub fn get(&self) -> Op<u64> {
        Op::new(E::SPEC, Ok(Request::new("GET", self.as_str(), 0)), |reply| match reply {
            Value::Nil => Ok(0),
            reply => stored_count(reply::bytes(&reply)?),
        })
    }

    /// Adds `amount`.
    pub fn add(&self, amount: u64) -> MeterOp<E, Added>
    where
        T: HasTtl,
    {
        self.change("add", amount, 0, move |before, replayed| Added {
            total: before + amount,
            accepted: true,
            replayed,
        })
    }

    /// Adds `amount`, unless the count would then be above `limit`.
    pub fn add_within(&self, amount: u64, limit: u64) -> MeterOp<E, Added>
    where
        T: HasTtl,
    {
        self.change("within", amount, limit, move |before, replayed| {
            let accepted = before + amount <= limit;
            Added { total: if accepted { before + amount } else { before }, accepted, replayed }
        })
    }

    /// Subtracts `amount`, and stops at 0.
    pub fn subtract(&self, amount: u64) -> MeterOp<E, Subtracted>
    where
        T: HasTtl,
    {
        self.change("subtract", amount.min(MAX), 0, move |before, replayed| Subtracted {
            total: before.saturating_sub(amount),
            taken: amount.min(before),
            replayed,
        })
    }

    /// Adds `amount` and takes out every whole `unit`, in one step.
    pub fn settle(&self, amount: u64, unit: NonZeroU64) -> MeterOp<E, Settled>
    where
        T: HasTtl,
    {
        self.change("settle", amount, unit.get(), move |before, replayed| Settled {
            units: (before + amount) / unit,
            remainder: (before + amount) % unit,
            replayed,
        })
    }

    /// Reads the count and sets it to 0, in one step.
    pub fn reset(&self) -> MeterOp<E, Reset> {
        self.change("reset", 0, 0, |previous, replayed| Reset { previous, replayed })
    }

    /// `result` works out the outcome from the count before. That and `amount` are at most
    /// `i64::MAX`, so their sum fits.
    fn change<R>(
        &self,
        kind: &str,
        amount: u64,
        bound: u64,
        result: impl Fn(u64, bool) -> R + Send + Sync + 'static,
    ) -> MeterOp<E, R> {
        let id =
            E::SPEC.dedupe.map(|_| uuid::Uuid::new_v4().simple().to_string()).unwrap_or_default();
        let request = self
            .script_with(&script::METER, E::SPEC.dedupe.map(|_| Companion::Receipts))
            .and_then(|request| {
                if amount > MAX {
                    return Err(Invalid::new(format!("an amount of at most {MAX}")));
                }
                let window = E::SPEC.dedupe.unwrap_or_default().as_millis() as u64;
                Ok(request.arg(kind).arg(amount).arg(bound).arg(window).arg(&id))
            });
        let op = Op::with(E::SPEC, request, move |reply| {
            let [status, before] = reply::tuple(reply?)?;
            match reply::bytes(&status)? {
                status @ (b"done" | b"replayed") => {
                    Ok(result(stored_count(reply::bytes(&before)?)?, status == b"replayed"))
                }
                b"reused" => Err(Error::stated(
                    ErrorKind::IdReused,
                    "this operation id was already used with other arguments",
                )),
                b"overflow" => Err(Error::stated(
                    ErrorKind::OutOfRange,
                    "the count would pass the largest `i64`",
                )),
                _ => Err(Error::stored(Invalid::new(U64.max(MAX).to_string()))),
            }
        });
        MeterOp { op, id, entry: PhantomData }
    }
}

fn stored_count(bytes: &[u8]) -> Result<u64, Error> {
    U64.max(MAX).read_plain(bytes).map_err(Error::stored)
}

impl<E, T> Operations for MeterOp<E, T> {
    type Results = Result<T, Error>;
    type Decoders = Decoder<T>;

    fn split(self, requests: &mut Vec<Result<Request, Invalid>>) -> Decoder<T> {
        self.op.split(requests)
    }

    fn join(
        decoder: Decoder<T>,
        replies: &mut vec::IntoIter<Result<Value, Error>>,
    ) -> Self::Results {
        Op::join(decoder, replies)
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
