//! Pops that wait for an item.

use std::future::pending;
use std::time::{Duration, Instant};

use tracing::Span;

use super::op::Op;
use crate::catalogue::Operation;
use crate::catalogue::table::*;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::ttl::TtlState;
use crate::wire::exchange::Outcome;
use crate::wire::{Command, Connection, Reply, Request, reply};
use crate::{Error, Key, Members, Stored, kind};

/// A dead server is noticed no later than this.
const LONGEST_BLOCK: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A pop that waits for an item, and returns `None` if none comes in time.
///
/// It holds up no other caller. A `Db` from `Db::connect` blocks on a connection of its own. Any
/// other connection is asked again and again, at least ten times a second.
#[must_use = "nothing is sent until the pop is run"]
#[derive(Debug, Clone)]
pub struct WaitingPop<T> {
    pop: Op<Option<T>>,
    /// The pop's blocking form, without its timeout.
    blocking: Command,
    timeout: Duration,
}

impl<T> WaitingPop<T> {
    /// Runs the pop on `&db`, or on an async connection.
    pub async fn run<C: Connection>(&self, mut redis: C) -> Result<Option<T>, Error> {
        let (start, mut pause) = (Instant::now(), SHORTEST_PAUSE);
        let mut item = self.pop.run_on(&mut redis).await?;
        loop {
            let left = self.timeout.saturating_sub(start.elapsed());
            if item.is_some() || left < SHORTEST_PAUSE {
                return Ok(item);
            }
            item = if redis.can_block() {
                // The push that ends the wait has just restarted the TTL.
                self.pop
                    .finish(self.block(&mut redis, left.min(LONGEST_BLOCK)).await, &Span::none())?
            } else {
                C::within(pause.min(left), pending::<()>()).await;
                pause = LONGEST_PAUSE.min(pause * 2);
                self.pop.run_on(&mut redis).await?
            };
        }
    }

    /// Runs the pop on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<Option<T>, Error> {
        block_on(self.run(Blocking(redis)))
    }

    /// Returns the reply that the pop would give without blocking.
    async fn block(&self, redis: &mut impl Connection, time: Duration) -> Outcome {
        let commands = [&self.blocking.clone().arg(time.as_secs_f64())];
        let request = Request { blocks: Some(time), ..Request::pipeline(&commands) };
        let popped = redis.send_request(request).await?.pop().unwrap_or_default();
        let mut parts: Vec<_> =
            reply::list(reply::unless_error(popped)?)?.into_iter().skip(1).collect();
        Ok(if parts.len() > 1 { Reply::Array(parts) } else { parts.pop().unwrap_or_default() })
    }

    fn new(
        operation: &'static Operation,
        key: &str,
        mut pop: Op<Option<T>>,
        timeout: Duration,
    ) -> Self {
        pop.plan.operation = operation;
        Self { pop, blocking: Command::new(&format!("B{}", operation.command()), key), timeout }
    }
}

impl<E: Stored, R: 'static, T: TtlState> Key<E, kind::List<R>, T> {
    /// Removes and returns the first item, and waits up to `timeout` for one to come.
    pub fn pop_front_within(&self, timeout: Duration) -> WaitingPop<E::Value> {
        WaitingPop::new(POP_FRONT_WITHIN, self.as_str(), self.pop_front(), timeout)
    }

    /// The same, for the last item.
    pub fn pop_back_within(&self, timeout: Duration) -> WaitingPop<E::Value> {
        WaitingPop::new(POP_BACK_WITHIN, self.as_str(), self.pop_back(), timeout)
    }
}

impl<E: Members, R: 'static, T: TtlState> Key<E, kind::SortedSet<R>, T> {
    /// Removes and returns the member with the lowest score, and waits up to `timeout` for one to come.
    pub fn pop_lowest_within(&self, timeout: Duration) -> WaitingPop<(E::Value, f64)> {
        WaitingPop::new(POP_LOWEST_WITHIN, self.as_str(), self.pop_lowest(), timeout)
    }

    /// The same, for the highest score.
    pub fn pop_highest_within(&self, timeout: Duration) -> WaitingPop<(E::Value, f64)> {
        WaitingPop::new(POP_HIGHEST_WITHIN, self.as_str(), self.pop_highest(), timeout)
    }
}
