//! The loop that calls a handler for each event.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::{Consumer, ConsumerStats, Delivery, StreamId};
use crate::{Error, Spread, locked};

/// Batches are sized to take about this long, so that slow work is shared out among the group.
const BATCH_TIME: Duration = Duration::from_millis(100);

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
    /// Calls `handler` with each event and its id, one at a time, until `shutdown` ends.
    ///
    /// An entry is acknowledged once its handler has succeeded. A panic counts as a failed attempt.
    /// At shutdown the running handler finishes, and the entries behind it go back to the group.
    pub async fn run<F>(
        mut self,
        shutdown: impl Future,
        mut handler: impl FnMut(StreamId, E::Value) -> F,
    ) -> Result<ConsumerStats, Error>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        let mut shutdown = pin!(shutdown.map(drop));
        let mut count = 1;
        'run: loop {
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                filled = self.fill(count) => if let Err(error) = filled {
                    return self.close().await.and(Err(error));
                },
            }
            let (started, size) = (Instant::now(), self.decoded.len() + self.undecoded.len());
            while let Some(delivery) = self.decoded.pop_front() {
                self.handle(delivery, &mut handler).await;
                if shutdown.as_mut().now_or_never().is_some() {
                    break 'run;
                }
                // One at a time, so that each event reuses the memory of the one before.
                self.decode_next().await;
            }
            let fitting =
                BATCH_TIME.as_nanos() * size as u128 / started.elapsed().as_nanos().max(1);
            count = fitting.clamp(1, count as u128 * 8).min(self.batch_size as u128) as usize;
        }
        self.close().await
    }

    async fn handle<F>(
        &self,
        delivery: Delivery<E::Value>,
        handler: &mut impl FnMut(StreamId, E::Value) -> F,
    ) where
        F: Future<Output = Result<(), Failure>>,
    {
        let Delivery { id, attempt, event, claim } = delivery;
        // Another consumer has taken it over, after renewals did not get through.
        if !locked(&self.claims.state).held.contains(&claim.place) {
            return;
        }
        match AssertUnwindSafe(async { handler(id, event).await }).catch_unwind().await {
            Ok(Ok(())) => self.finish(claim).await,
            Ok(Err(Failure::Retry(reason))) => self.fail(claim, id, attempt, &reason).await,
            Ok(Err(Failure::Reject(reason))) => {
                self.bury(claim, id, attempt, &format!("rejected: {reason}")).await
            }
            Err(_) => self.fail(claim, id, attempt, "the handler panicked").await,
        }
    }
}
