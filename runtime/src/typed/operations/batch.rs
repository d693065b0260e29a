//! Many operations in one round trip.

use std::vec;

use super::op::Op;
use crate::Error;
use crate::engine::{self, Plan, Sent};
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::wire::Connection;

/// What a [`batch`] or a [`transaction`] takes: an operation, or a `Vec` or a tuple of these.
pub trait Operations {
    /// The same shape, with a `Result` in place of each operation.
    type Results;
    /// The same shape, with a value in place of each operation.
    type Values;

    #[doc(hidden)]
    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>);

    /// Takes one outcome for each plan.
    #[doc(hidden)]
    fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Self::Results;

    #[doc(hidden)]
    fn values(results: Self::Results) -> Result<Self::Values, Error>;
}

impl<T> Operations for Op<T> {
    type Results = Result<T, Error>;
    type Values = T;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        plans.push(&self.plan);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Self::Results {
        self.plan.finish(outcomes.next().ok_or_else(Error::unexpected)?, self.decoder())
    }

    fn values(results: Self::Results) -> Self::Results {
        results
    }
}

impl<O: Operations> Operations for Vec<O> {
    type Results = Vec<O::Results>;
    type Values = Vec<O::Values>;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        plans.reserve(self.len());
        self.iter().for_each(|operation| operation.plans(plans));
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Self::Results {
        self.iter().map(|operation| operation.results(outcomes)).collect()
    }

    fn values(results: Self::Results) -> Result<Self::Values, Error> {
        results.into_iter().map(O::values).collect()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Operations, $($rest: Operations),*> Operations for ($first, $($rest),*) {
            type Results = ($first::Results, $($rest::Results),*);
            type Values = ($first::Values, $($rest::Values),*);

            fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
                let ($first, $($rest),*) = self;
                $first.plans(plans);
                $($rest.plans(plans);)*
            }

            fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Self::Results {
                let ($first, $($rest),*) = self;
                ($first.results(outcomes), $($rest.results(outcomes)),*)
            }

            fn values(($first, $($rest),*): Self::Results) -> Result<Self::Values, Error> {
                Ok(($first::values($first)?, $($rest::values($rest)?),*))
            }
        }

        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);

fn plans_of(operations: &impl Operations) -> Vec<&Plan> {
    let mut plans = Vec::new();
    operations.plans(&mut plans);
    plans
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
    #[must_use = "each operation has a result of its own; `try_run` returns the first error"]
    pub async fn run(self, mut redis: impl Connection) -> O::Results {
        let outcomes = engine::batch(&mut redis, &plans_of(&self.0)).await;
        self.0.results(&mut outcomes.into_iter())
    }

    /// Like `run`, and returns the first error, or else all values. The other operations still run.
    pub async fn try_run(self, redis: impl Connection) -> Result<O::Values, Error> {
        O::values(self.run(redis).await)
    }

    /// Like `run`, on a blocking connection.
    #[must_use = "each operation has a result of its own; `try_run_blocking` returns the first error"]
    pub fn run_blocking(self, redis: &mut impl BlockingConnection) -> O::Results {
        block_on(self.run(Blocking(redis)))
    }

    /// Like `try_run`, on a blocking connection.
    pub fn try_run_blocking(self, redis: &mut impl BlockingConnection) -> Result<O::Values, Error> {
        O::values(self.run_blocking(redis))
    }
}

/// Operations that run with nothing in between, as `MULTI` and `EXEC`.
#[must_use = "nothing is sent until the transaction is run"]
#[derive(Debug, Clone)]
pub struct Transaction<O> {
    operations: O,
}

/// Runs a tuple or a `Vec` of operations with nothing in between.
///
/// Nothing is sent if one has invalid input, or if their keys are in different cluster slots and the
/// registry does not say `cluster: false`. Redis does not roll back, so one that fails on the server
/// does not undo the others.
pub fn transaction<O: Operations>(operations: O) -> Transaction<O> {
    Transaction { operations }
}

impl<O: Operations> Transaction<O> {
    /// Runs the transaction on `&db`, or on an async connection. If it has run, each operation has
    /// a result of its own.
    pub async fn run(self, mut redis: impl Connection) -> Result<O::Results, Error> {
        let plans = plans_of(&self.operations);
        let outcomes = engine::transaction(&mut redis, &plans).await?;
        Ok(self.operations.results(&mut outcomes.into_iter()))
    }

    /// Like `run`, and returns the first error of any operation, or else all values.
    pub async fn try_run(self, redis: impl Connection) -> Result<O::Values, Error> {
        O::values(self.run(redis).await?)
    }

    /// Like `run`, on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl BlockingConnection) -> Result<O::Results, Error> {
        block_on(self.run(Blocking(redis)))
    }

    /// Like `try_run`, on a blocking connection.
    pub fn try_run_blocking(self, redis: &mut impl BlockingConnection) -> Result<O::Values, Error> {
        O::values(self.run_blocking(redis)?)
    }
}
