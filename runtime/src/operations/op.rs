//! An operation: its commands, with the decoder of their reply.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use tracing::{Instrument, Span};

use super::plan::Plan;
use super::span;
use crate::catalogue::Operation;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::kind::Kind;
use crate::typed::ttl::TtlState;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply};
use crate::{Entry, Error, ErrorKind, Invalid, Key, Role, Spec, log};

/// An operation that returns a `T`.
///
/// Nothing is sent until it is run: by itself, or in a [`batch`](crate::batch) or a
/// [`transaction`](crate::transaction). It can be run more than once. An operation whose input is
/// invalid fails without sending anything.
#[must_use = "nothing is sent until the operation is run"]
pub struct Op<T> {
    pub(crate) plan: Plan,
    decode: Decode<T>,
    /// What a cache gives in place of an invalid value.
    on_miss: Option<fn() -> T>,
    again: Option<Again>,
}

/// Returns the command to send next, if the reply to the first calls for one.
type Again = fn(&Command, &Reply) -> Option<Command>;

enum Decode<T> {
    Function(fn(Reply) -> Result<T, Error>),
    Closure(Arc<dyn Fn(Reply) -> Result<T, Error> + Send + Sync>),
}

impl<T> Op<T> {
    #[inline]
    pub(crate) fn new(plan: Plan, decode: fn(Reply) -> Result<T, Error>) -> Self {
        Self { plan, decode: Decode::Function(decode), on_miss: None, again: None }
    }

    pub(crate) fn with(
        plan: Plan,
        decode: impl Fn(Reply) -> Result<T, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { plan, decode: Decode::Closure(Arc::new(decode)), on_miss: None, again: None }
    }

    /// For a cache, what is invalid is logged and reads as nothing.
    #[inline]
    pub(crate) fn or_miss(self) -> Self
    where
        T: Default,
    {
        Self { on_miss: Some(T::default), ..self }
    }

    /// A batch or a transaction has no room for the second command, so there `decode` gets the first reply.
    pub(crate) fn or_again(self, again: Again) -> Self {
        Self { again: Some(again), ..self }
    }

    /// Runs the operation on `&db`, or on `&mut` any async connection of the `redis` crate.
    pub async fn run(&self, mut redis: impl Connection) -> Result<T, Error> {
        self.run_on(&mut redis).await
    }

    /// Runs the operation on any blocking connection of the `redis` crate.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<T, Error> {
        block_on(self.run_on(&mut Blocking(redis)))
    }

    pub(crate) async fn run_on(&self, redis: &mut impl Connection) -> Result<T, Error> {
        let span = span::open(self.plan.operation.name, Some(self.plan.spec.name));
        let mut outcome = pin!(self.plan.send(redis)).instrument(span.clone()).await;
        if let (Some(again), Ok(first), Ok(reply)) = (self.again, &self.plan.command, &outcome)
            && let Some(second) = again(first, reply)
        {
            outcome = Box::pin(exchange::command(redis, &second).instrument(span.clone())).await;
        }
        self.finish(outcome, &span)
    }

    #[inline]
    pub(crate) fn finish(&self, outcome: Outcome, span: &Span) -> Result<T, Error> {
        let is_found = outcome.as_ref().is_ok_and(|reply| !reply.is_empty());
        let decoded = outcome.and_then(|reply| match &self.decode {
            Decode::Function(decode) => decode(reply),
            Decode::Closure(decode) => decode(reply),
        });
        if self.plan.operation.is_lookup {
            span::record_hit(span, is_found && decoded.is_ok());
        }
        let spec = self.plan.spec;
        let result = decoded.or_else(|error| match self.on_miss {
            Some(nothing) => miss(spec, error).map(|()| nothing()),
            None => Err(error.of(spec)),
        });
        result.inspect_err(|error| span::record_error(span, error))
    }
}

impl<E: Entry, K: Kind, T: TtlState> Key<E, K, T> {
    /// An operation of one command, to which `arguments` adds what follows the key.
    #[inline]
    pub(crate) fn op<R>(
        &self,
        operation: &'static Operation,
        arguments: impl FnOnce(Command) -> Result<Command, Invalid>,
        decode: fn(Reply) -> Result<R, Error>,
    ) -> Op<R> {
        Op::new(self.plan(operation, self.start(operation).and_then(arguments)), decode)
    }

    /// The same, with each of `items` added. Redis refuses the command without any, so then one
    /// that changes nothing stands in.
    pub(crate) fn op_on_each<I, R>(
        &self,
        operation: &'static Operation,
        items: impl IntoIterator<Item = I>,
        add: impl Fn(Command, I) -> Result<Command, Invalid>,
        decode: fn(Reply) -> Result<R, Error>,
    ) -> Op<R>
    where
        R: Default,
    {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            let plan = self.plan(operation, Ok(Command::new("EXISTS", self.as_str())));
            return Op::new(Plan { deletions: Vec::new(), ..plan }, |_| Ok(R::default()));
        }
        self.op(operation, |command| items.try_fold(command, add), decode)
    }
}

/// Passes an error on, unless it is about what a cache holds. That is only logged.
#[cold]
pub(crate) fn miss(spec: &'static Spec, error: Error) -> Result<(), Error> {
    let error = error.of(spec);
    if spec.role != Role::Cache
        || !matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::WrongStructure)
    {
        return Err(error);
    }
    log::warn(&error, "an invalid cached value counts as a miss");
    Ok(())
}

impl<T> Clone for Op<T> {
    fn clone(&self) -> Self {
        let decode = match &self.decode {
            Decode::Function(decode) => Decode::Function(*decode),
            Decode::Closure(decode) => Decode::Closure(Arc::clone(decode)),
        };
        Self { plan: self.plan.clone(), decode, on_miss: self.on_miss, again: self.again }
    }
}

/// Shows neither the key nor the value.
impl<T> fmt::Debug for Op<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Op")
            .field("entry", &self.plan.spec.name)
            .field("operation", &self.plan.operation.name)
            .finish_non_exhaustive()
    }
}
