//! Pops that wait for an item.

use std::time::Duration;

use super::op::DecodeFn;
use crate::catalogue::Operation;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::ttl::TtlState;
use crate::wire::Connection;
use crate::{Entry, Error, Key, engine};

/// A pop that waits for an item, and returns `None` if none comes in time.
///
/// It holds up no other caller. A `Db` with connections of its own blocks on a separate one, and
/// puts back an item that arrives after the pop has timed out or been cancelled. Any other
/// connection is asked again and again, at least ten times a second.
#[must_use = "nothing is sent until the pop is run"]
#[derive(Debug, Clone)]
pub struct WaitingPop<T> {
    pop: engine::WaitingPop,
    decode: DecodeFn<Option<T>>,
}

impl<T> WaitingPop<T> {
    /// Runs the pop on `&db`, or on an async connection.
    pub async fn run(&self, mut redis: impl Connection) -> Result<Option<T>, Error> {
        self.pop.run(&mut redis, &self.decode).await
    }

    /// Runs the pop on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<Option<T>, Error> {
        block_on(self.run(Blocking(redis)))
    }
}

impl<E: Entry, K, T: TtlState> Key<E, K, T> {
    pub(super) fn waiting<R>(
        &self,
        row: &'static Operation,
        timeout: Duration,
        decode: DecodeFn<Option<R>>,
    ) -> WaitingPop<R> {
        WaitingPop { pop: engine::WaitingPop::new(row, &self.untyped(), timeout), decode }
    }
}
