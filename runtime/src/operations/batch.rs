//! Many operations in one round trip.

use std::vec;

use tracing::{Instrument, Span};

use super::op::Op;
use super::plan::Plan;
use super::span;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::key::slot;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection};
use crate::{Error, ErrorKind, Role};

/// What a [`batch`] or a [`transaction`] takes: an operation, or a `Vec` or a tuple of these.
pub trait Operations {
    /// The same shape, with a `Result` in place of each operation.
    type Results;

    #[doc(hidden)]
    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>);

    /// Takes one outcome for each plan.
    #[doc(hidden)]
    fn results(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Self::Results;
}

impl<T> Operations for Op<T> {
    type Results = Result<T, Error>;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        plans.push(&self.plan);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Self::Results {
        self.finish(outcomes.next().unwrap_or_else(|| Err(Error::unexpected())), &Span::none())
    }
}

impl<O: Operations> Operations for Vec<O> {
    type Results = Vec<O::Results>;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        plans.reserve(self.len());
        self.iter().for_each(|operation| operation.plans(plans));
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Self::Results {
        self.iter().map(|operation| operation.results(outcomes)).collect()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Operations, $($rest: Operations),*> Operations for ($first, $($rest),*) {
            type Results = ($first::Results, $($rest::Results),*);

            fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
                let ($first, $($rest),*) = self;
                $first.plans(plans);
                $($rest.plans(plans);)*
            }

            fn results(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Self::Results {
                let ($first, $($rest),*) = self;
                ($first.results(outcomes), $($rest.results(outcomes)),*)
            }
        }

        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);

fn plans_of<'a>(operations: &'a impl Operations, name: &'static str) -> (Vec<&'a Plan>, Span) {
    let (mut plans, span) = (Vec::new(), span::open(name, None));
    operations.plans(&mut plans);
    span::record_size(&span, plans.len());
    (plans, span)
}

/// Operations that are sent together, each with a result of its own.
#[must_use = "nothing is sent until the batch is run"]
#[derive(Debug, Clone)]
pub struct Batch<O>(O);

/// Sends a tuple or a `Vec` of operations together. They may be of any types and in any cluster
/// slots. Those in one slot run in order, and one that fails does not stop the others.
pub fn batch<O: Operations>(operations: O) -> Batch<O> {
    Batch(operations)
}

impl<O: Operations> Batch<O> {
    /// Runs the batch on `&db`, or on an async connection.
    pub async fn run(self, mut redis: impl Connection) -> O::Results {
        let (plans, span) = plans_of(&self.0, "batch");
        let outcomes = send_all(&mut redis, &plans).instrument(span).await;
        self.0.results(&mut outcomes.into_iter())
    }

    /// Runs the batch on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl BlockingConnection) -> O::Results {
        block_on(self.run(Blocking(redis)))
    }
}

async fn send_all(redis: &mut impl Connection, plans: &[&Plan]) -> Vec<Outcome> {
    let mut commands = Vec::with_capacity(plans.len());
    for plan in plans {
        commands.extend(plan.commands(true).into_iter().flatten());
    }
    if plans.len() > 1
        && exchange::may_merge(redis)
        && let Some(outcomes) = send_merged(redis, plans).await
    {
        return outcomes;
    }
    let mut outcomes = exchange::pipeline(redis, &commands).await.into_iter();
    let outcome = |plan: &&Plan| plan.checked(true).and_then(|_| plan.outcome(&mut outcomes));
    plans.iter().map(outcome).collect()
}

/// Plain reads of caches are one `MGET`, and plain writes share one `UNLINK` for their leases.
async fn send_merged(redis: &mut impl Connection, plans: &[&Plan]) -> Option<Vec<Outcome>> {
    let commands = plans.iter().map(|plan| plan.command.as_ref().ok());
    let mut commands = commands.collect::<Option<Vec<_>>>()?;
    let all_are = |operation: &str, command: &str, deletions: usize| {
        plans.iter().zip(&commands).all(|(plan, own)| {
            plan.spec.role == Role::Cache
                && (plan.operation.name, plan.deletions.len()) == (operation, deletions)
                && own.name() == command
        })
    };
    if all_are("get", "GET", 0) {
        let keys: Vec<_> = commands.iter().filter_map(|get| get.key()).collect();
        return exchange::mget(redis, &keys).await;
    }
    // A cluster client refuses several slots at once. It would send keys of one slot, and that
    // fails while the slot migrates.
    if !(all_are("set", "SET", 1) && spans_slots(&commands)) {
        return None;
    }
    let leases = plans.iter().map(|plan| plan.deletions[0].key().unwrap_or_default());
    let unlink = Command::on_keys("UNLINK", leases).idempotent(true);
    commands.insert(0, &unlink);
    let mut outcomes = exchange::merged(redis, &commands).await?.into_iter();
    let revoked = outcomes.next()?;
    Some(outcomes.map(|set| revoked.clone().and(set)).collect())
}

/// Operations that run with nothing in between, as `MULTI` and `EXEC`.
#[must_use = "nothing is sent until the transaction is run"]
#[derive(Debug, Clone)]
pub struct Transaction<O> {
    operations: O,
    one_slot: bool,
}

/// Runs a tuple or a `Vec` of operations with nothing in between.
///
/// Nothing is sent if one has invalid input, or if their keys are in different cluster slots. Redis
/// does not roll back, so one that fails on the server does not undo the others.
pub fn transaction<O: Operations>(operations: O) -> Transaction<O> {
    Transaction { operations, one_slot: true }
}

impl<O: Operations> Transaction<O> {
    /// Allows keys in different slots, for a program that will never run on a cluster.
    pub fn on_one_server(self) -> Self {
        Self { one_slot: false, ..self }
    }

    /// Runs the transaction on `&db`, or on an async connection.
    pub async fn run(self, mut redis: impl Connection) -> Result<O::Results, Error> {
        let (plans, span) = plans_of(&self.operations, "transaction");
        let sent =
            send_atomically(&mut redis, &plans, self.one_slot).instrument(span.clone()).await;
        let outcomes = sent.inspect_err(|error| span::record_error(&span, error))?;
        Ok(self.operations.results(&mut outcomes.into_iter()))
    }

    /// Runs the transaction on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl BlockingConnection) -> Result<O::Results, Error> {
        block_on(self.run(Blocking(redis)))
    }
}

async fn send_atomically(
    redis: &mut impl Connection,
    plans: &[&Plan],
    one_slot: bool,
) -> Result<Vec<Outcome>, Error> {
    let mut commands = Vec::with_capacity(plans.len());
    for plan in plans {
        commands.extend(plan.commands(one_slot).map_err(|error| error.of(plan.spec))?);
    }
    if one_slot && spans_slots(&commands) {
        return Err(Error::stated(
            ErrorKind::CrossSlot,
            "a transaction's keys must share a cluster slot; give them one hash tag",
        ));
    }
    let mut outcomes = exchange::transaction(redis, &commands).await?.into_iter();
    Ok(plans.iter().map(|plan| plan.outcome(&mut outcomes)).collect())
}

fn spans_slots(commands: &[&Command]) -> bool {
    let mut slots = commands.iter().filter_map(|command| command.key().map(slot));
    slots.next().is_some_and(|first| slots.any(|other| other != first))
}
