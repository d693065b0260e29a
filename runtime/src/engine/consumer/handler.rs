//! The loop that calls a handler for each event.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::claim::Claim;
use super::holdings::Pending;
use super::{Consumer, ConsumerStats, Delivery, StreamId};
use crate::{Error, Spread};

const PANICKED: &str = "the handler panicked";

/// Why a handler did not succeed. Any error becomes a retry through `?`.
///
/// The reason is logged and kept with a dead letter, so keep secrets out of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// It may work later. The entry comes again after its backoff, until it is out of attempts.
    Retry(String),
    /// It can never work. The entry goes to the dead letters now.
    Reject(String),
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Retry(error.to_string())
    }
}

impl<E: Spread> Consumer<E> {
    /// Calls `handler` with each event and its id, until `shutdown` ends. There is one call at a
    /// time, unless [`concurrency`](crate::ConsumerOptions::concurrency) allows more.
    ///
    /// An entry is acknowledged once its handler has succeeded. A panic counts as a failed attempt,
    /// and so does a call that passes the group's `timeout`, which is cancelled. At shutdown the
    /// calls in progress finish, and the entries behind them go back to the group.
    pub async fn run<F>(
        mut self,
        shutdown: impl Future,
        mut handler: impl FnMut(StreamId, E::Value) -> F,
    ) -> Result<ConsumerStats, Error>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        let (mut shutdown, mut calls) = (pin!(shutdown.map(drop)), FuturesUnordered::new());
        let timeout = self.member.group.timeout;
        // A suspect runs alone, so that a crash is its own. A slow call holds others up only this long.
        let quiet = self.member.group.retry_after / 8;
        let (mut last_start, mut suspect_start) = (Instant::now(), None::<Instant>);
        self.ready.reverse();
        self.source.adapt(self.concurrency);
        let result = loop {
            let (has_room, is_idle) = (calls.len() < self.concurrency, calls.is_empty());
            let next = async {
                if let Some(delivery) = self.ready.pop() {
                    return Ok(Some(delivery));
                }
                if let Some(end) =
                    suspect_start.map(|at| at + quiet).filter(|end| *end > Instant::now())
                {
                    tokio::time::sleep_until(end.into()).await;
                }
                let suspects_from = if is_idle { last_start } else { last_start + quiet };
                let started =
                    self.source.start(suspect_start.is_none().then_some(suspects_from)).await;
                started.map(|started| self.decode(started))
            };
            let Delivery { id, event, claim, .. } = tokio::select! {
                biased;
                () = &mut shutdown => break Ok(()),
                Some(was_suspect) = calls.next(), if !is_idle => {
                    suspect_start.take_if(|_| was_suspect);
                    continue;
                }
                next = next, if has_room => match next {
                    Ok(Some(delivery)) => delivery,
                    Ok(None) => continue,
                    Err(error) => break Err(error),
                },
            };
            let Pending { since, is_suspect, .. } = claim.entry;
            match catch_unwind(AssertUnwindSafe(|| handler(id, event))) {
                Ok(call) => {
                    (last_start, suspect_start) =
                        (since, suspect_start.or(is_suspect.then_some(since)));
                    calls.push(see_through(call, claim, timeout));
                }
                Err(_) => claim.fail(PANICKED),
            }
        };
        tokio::join!(self.source.stop(), calls.count());
        let closed = self.close().await;
        result.and(closed)
    }
}

/// Settles an entry by how its call ends, and returns whether it was a suspect.
async fn see_through(
    call: impl Future<Output = Result<(), Failure>>,
    claim: Claim,
    timeout: Option<Duration>,
) -> bool {
    let Pending { since, is_suspect, .. } = claim.entry;
    let mut call = pin!(AssertUnwindSafe(call).catch_unwind());
    let outcome = match timeout.and_then(|timeout| since.checked_add(timeout)) {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), &mut call).await,
        None => Ok(call.await),
    };
    match outcome {
        Ok(Ok(Ok(()))) => claim.finish(),
        Ok(Ok(Err(Failure::Retry(reason)))) => claim.fail(&reason),
        Ok(Ok(Err(Failure::Reject(reason)))) => claim.reject(&reason),
        Ok(Err(_)) => claim.fail(PANICKED),
        Err(_) => claim.fail("the handler timed out"),
    }
    is_suspect
}
