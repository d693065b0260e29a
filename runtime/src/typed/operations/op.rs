//! An operation: its plan, with the decoder of its reply.

use std::fmt;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::arguments::{AsArgument, Rewriter};
use crate::catalogue::{Facts, Operation};
use crate::engine::{self, Plan};
use crate::schema::keyspace::Any;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::kind::{Piecewise, Whole};
use crate::typed::ttl::TtlState;
use crate::wire::{Connection, Reply, reply};
use crate::{Entry, Error, Key, Spec, Stored};

/// An operation that returns a `T`.
///
/// Nothing is sent until it is run: by itself, or in a [`batch`](crate::batch) or a
/// [`transaction`](crate::transaction). It can be run more than once. An operation whose input is
/// invalid fails without sending anything.
#[must_use = "nothing is sent until the operation is run"]
pub struct Op<T> {
    pub(crate) plan: Plan,
    decode: Decode<T>,
}

pub(super) type DecodeFn<T> = fn(Reply) -> Result<T, Error>;

/// Most decoders need no allocation.
enum Decode<T> {
    Function(DecodeFn<T>),
    Closure(Arc<dyn Fn(Reply) -> Result<T, Error> + Send + Sync>),
}

impl<T> Op<T> {
    #[inline]
    pub(super) fn new(plan: Plan, decode: DecodeFn<T>) -> Self {
        Self { plan, decode: Decode::Function(decode) }
    }

    pub(super) fn with(
        plan: Plan,
        decode: impl Fn(Reply) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { plan, decode: Decode::Closure(Arc::new(decode)) }
    }

    /// Runs the operation on `&db`, or on `&mut` any async connection of the `redis` crate.
    pub async fn run(&self, mut redis: impl Connection) -> Result<T, Error> {
        self.plan.run(&mut redis, self.decoder()).await
    }

    /// Runs the operation on any blocking connection of the `redis` crate.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<T, Error> {
        block_on(self.run(Blocking(redis)))
    }

    #[inline]
    pub(crate) fn decoder(&self) -> &(dyn Fn(Reply) -> Result<T, Error> + Sync) {
        match &self.decode {
            Decode::Function(decode) => decode,
            Decode::Closure(decode) => &**decode,
        }
    }
}

/// How a collection is filled, which decides whether its operations can miss.
pub trait Filling: 'static {
    /// What an operation with the result `T` returns. For a [`Whole`] collection it is an
    /// `Option<T>`, which is `None` for a miss. Otherwise it is `T`, and a missing key is empty.
    type Found<T>;

    #[doc(hidden)]
    fn op<T: 'static>(op: Op<T>) -> Op<Self::Found<T>>;
}

impl Filling for Piecewise {
    type Found<T> = T;

    #[inline]
    fn op<T: 'static>(op: Op<T>) -> Op<T> {
        op
    }
}

impl Filling for Whole {
    type Found<T> = Option<T>;

    fn op<T: 'static>(op: Op<T>) -> Op<Option<T>> {
        let Op { plan, decode } = op;
        Op::with(plan, move |reply| {
            let inner = reply::list(reply)?.pop();
            match &decode {
                Decode::Function(decode) => inner.map(decode).transpose(),
                Decode::Closure(decode) => inner.map(&**decode).transpose(),
            }
        })
    }
}

impl<E: Entry, K, T: TtlState> Key<E, K, T> {
    /// The key as the engine takes it.
    #[inline]
    pub(crate) fn untyped(&self) -> engine::Key<'_> {
        engine::Key {
            spec: E::SPEC,
            keyspace: E::Any::keyspace(),
            text: self.as_str().into(),
            ttl: self.ttl_state().given(),
            codec: None,
        }
    }

    #[inline]
    pub(super) fn op<R>(
        &self,
        row: &'static Operation,
        arguments: &[&dyn AsArgument],
        decode: DecodeFn<R>,
    ) -> Op<R> {
        Op::new(plan(row, &self.untyped(), arguments), decode)
    }

    /// Like `op`, for a row that looks at the stored value.
    pub(super) fn op_with_codec<R>(
        &self,
        row: &'static Operation,
        arguments: &[&dyn AsArgument],
        decode: DecodeFn<R>,
    ) -> Op<R>
    where
        E: Stored,
    {
        let key = engine::Key { codec: Some(Rewriter::<E>::NEW), ..self.untyped() };
        Op::new(plan(row, &key, arguments), decode)
    }
}

pub(super) fn plan(
    row: &'static Operation,
    key: &engine::Key<'_>,
    arguments: &[&dyn AsArgument],
) -> Plan {
    let arguments: Result<ArrayVec<_, 4>, _> =
        arguments.iter().map(|argument| argument.as_argument()).collect();
    Plan::new(row, key, arguments.as_deref().map_err(Clone::clone))
}

/// The one of several rows with the same name that the entry has.
pub(super) fn either(spec: &Spec, rows: &[&'static Operation]) -> &'static Operation {
    let facts = Facts::of(spec);
    rows.iter().find(|row| row.applies_to(&facts)).unwrap_or(&rows[0])
}

impl<T> Clone for Op<T> {
    fn clone(&self) -> Self {
        let decode = match &self.decode {
            Decode::Function(decode) => Decode::Function(*decode),
            Decode::Closure(decode) => Decode::Closure(Arc::clone(decode)),
        };
        Self { plan: self.plan.clone(), decode }
    }
}

/// Shows neither the key nor the value.
impl<T> fmt::Debug for Op<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan.fmt(f)
    }
}
