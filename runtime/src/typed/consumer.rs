//! The consumer of a generated stream. It decodes the engine's entries, and calls the handler.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use crate::engine::consumer::{self as engine, Claim, Outcome};
use crate::typed::operations::values;
use crate::typed::ttl::TtlState;
use crate::{ConsumerOptions, ConsumerStats, Error, Group, Key, Server, Spread, StreamId, kind};

const PANICKED: &str = "the handler panicked";

/// Why a handler did not succeed. Any error becomes a retry through `?`.
///
/// The reason is logged and kept with a dead letter, so keep secrets out of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// It may work later. The entry comes again after its backoff, until it is out of attempts.
    Retry(String),
    /// Like `Retry`, but it comes again after this delay, in place of its backoff.
    RetryAfter(Duration, String),
    /// It can never work. The entry goes to the dead letters now.
    Reject(String),
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Retry(error.to_string())
    }
}

/// A valid entry that a consumer holds. Its claim is renewed until it is finished or dropped, or
/// until the group's `timeout`. Unless it was finished, it comes again `retry_after` later.
#[must_use = "an entry that is not acknowledged is delivered again"]
pub struct Delivery<V> {
    /// The entry's id. It is the same at each attempt, so it can make a handler idempotent.
    pub id: StreamId,
    /// Which attempt this is, from 1. An attempt that a crash cut short may not be counted.
    pub attempt: u32,
    /// The event.
    pub event: V,
    claim: Claim,
}

/// One member of a consumer group, on a connection of its own.
///
/// [`run`](Self::run) calls a handler for each event. To acknowledge by hand, use
/// [`next_batch`](Self::next_batch). Either way an invalid entry goes to the dead letters unseen,
/// and a lost connection is reopened.
pub struct Consumer<E: Spread> {
    engine: engine::Consumer,
    concurrency: usize,
    /// What a cancelled `next_batch` has left.
    ready: Vec<Delivery<E::Value>>,
}

impl<E: Spread, T: TtlState> Key<E, kind::Stream<kind::Groups>, T> {
    /// Joins `group`, and creates it if it does not exist.
    ///
    /// Made from a [`Db`](crate::Db), it succeeds while Redis is down, and joins later.
    pub async fn consumer(
        &self,
        group: Group<E>,
        server: impl Into<Server>,
    ) -> Result<Consumer<E>, Error> {
        self.consumer_with(group, server, ConsumerOptions::default()).await
    }

    /// Like [`consumer`](Self::consumer), with other settings.
    pub async fn consumer_with(
        &self,
        group: Group<E>,
        server: impl Into<Server>,
        options: ConsumerOptions,
    ) -> Result<Consumer<E>, Error> {
        let concurrency = options.concurrency.max(1);
        let connect =
            engine::Consumer::connect(E::SPEC, self.as_str(), group.spec, server.into(), options);
        Ok(Consumer { engine: connect.await?, concurrency, ready: Vec::new() })
    }
}

impl<E: Spread> Consumer<E> {
    /// Calls `handler` with each event and its id, until `shutdown` ends. There is one call at a
    /// time, unless [`concurrency`](ConsumerOptions::concurrency) allows more.
    ///
    /// An entry is acknowledged once its handler has succeeded. A panic counts as a failed attempt,
    /// and so does a call that passes the group's `timeout`, which is cancelled. At shutdown the
    /// calls in progress finish, and the entries behind them go back to the group.
    pub async fn run<F>(
        self,
        shutdown: impl Future,
        mut handler: impl FnMut(StreamId, E::Value) -> F,
    ) -> Result<ConsumerStats, Error>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        self.run_with_attempt(shutdown, move |id, _, event| handler(id, event)).await
    }

    /// Like [`run`](Self::run), where `handler` takes the id, the attempt's number from 1, and the event.
    pub async fn run_with_attempt<F>(
        mut self,
        shutdown: impl Future,
        mut handler: impl FnMut(StreamId, u32, E::Value) -> F,
    ) -> Result<ConsumerStats, Error>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        let mut shutdown = pin!(shutdown.map(drop));
        let mut calls = FuturesUnordered::new();
        self.ready.reverse();
        let result = loop {
            let has_room = calls.len() < self.concurrency;
            let next = async {
                match self.ready.pop() {
                    Some(delivery) => Ok(Some(delivery)),
                    None => self.engine.next().await.map(decode::<E>),
                }
            };
            let Delivery { id, attempt, event, claim } = tokio::select! {
                biased;
                () = &mut shutdown => break Ok(()),
                Some(()) = calls.next() => continue,
                next = next, if has_room => match next {
                    Ok(Some(delivery)) => delivery,
                    Ok(None) => continue,
                    Err(error) => break Err(error),
                },
            };
            match catch_unwind(AssertUnwindSafe(|| handler(id, attempt, event))) {
                Ok(call) => calls.push(finish_after(call, claim)),
                Err(_) => claim.finish(Outcome::Retry(PANICKED.into())),
            }
        };
        tokio::join!(self.engine.stop(), calls.count());
        let closed = self.close().await;
        result.and(closed)
    }

    /// Waits for at least one entry. Cancelling this loses nothing.
    ///
    /// It fails only if trying again cannot help: the server denies access, or the key is no stream.
    pub async fn next_batch(&mut self) -> Result<Vec<Delivery<E::Value>>, Error> {
        while self.ready.is_empty() {
            let batch = self.engine.next_batch().await?;
            let count = batch.len();
            self.ready.extend(batch.into_iter().filter_map(decode::<E>));
            if self.ready.len() < count {
                self.engine.flush().await;
            }
        }
        Ok(std::mem::take(&mut self.ready))
    }

    /// Acknowledges an entry. That reaches the server with the next read, or in about 100 ms.
    pub async fn ack(&self, delivery: Delivery<E::Value>) {
        self.engine.finish(delivery.claim, Outcome::Handled).await;
    }

    /// Reports a failed attempt. The entry comes again after its backoff, or goes to the dead
    /// letters if that was its last attempt.
    pub async fn retry(&self, delivery: Delivery<E::Value>, reason: &str) {
        self.engine.finish(delivery.claim, Outcome::Retry(reason.into())).await;
    }

    /// Like [`retry`](Self::retry), but the entry comes again after `delay`.
    pub async fn retry_after(&self, delivery: Delivery<E::Value>, delay: Duration, reason: &str) {
        self.engine.finish(delivery.claim, Outcome::RetryAfter(delay, reason.into())).await;
    }

    /// Moves an entry that can never succeed to the dead letters.
    pub async fn reject(&self, delivery: Delivery<E::Value>, reason: &str) {
        self.engine.finish(delivery.claim, Outcome::Reject(reason.into())).await;
    }

    /// The counts so far.
    pub fn stats(&self) -> ConsumerStats {
        self.engine.stats()
    }

    /// Sends the last acknowledgements, and hands every unfinished entry to the rest of the group at
    /// once. Without this, both wait for `retry_after`, and acknowledged entries may come again.
    pub async fn close(self) -> Result<ConsumerStats, Error> {
        self.engine.close().await
    }
}

/// Returns `None` for an invalid entry, which becomes a dead letter.
#[inline]
fn decode<E: Spread>(delivery: engine::Delivery) -> Option<Delivery<E::Value>> {
    let engine::Delivery { fields, claim } = delivery;
    match values::decode_flat::<E>(&fields) {
        Ok(event) => Some(Delivery { id: claim.id(), attempt: claim.attempt(), event, claim }),
        Err(invalid) => {
            claim.finish(Outcome::Invalid(invalid));
            None
        }
    }
}

async fn finish_after(call: impl Future<Output = Result<(), Failure>>, claim: Claim) {
    let mut call = pin!(AssertUnwindSafe(call).catch_unwind());
    let ended = match claim.deadline() {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), &mut call).await,
        None => Ok(call.await),
    };
    claim.finish(match ended {
        Ok(Ok(Ok(()))) => Outcome::Handled,
        Ok(Ok(Err(Failure::Retry(reason)))) => Outcome::Retry(reason),
        Ok(Ok(Err(Failure::RetryAfter(delay, reason)))) => Outcome::RetryAfter(delay, reason),
        Ok(Ok(Err(Failure::Reject(reason)))) => Outcome::Reject(reason),
        Ok(Err(_)) => Outcome::Retry(PANICKED.into()),
        Err(_) => Outcome::Retry("the handler timed out".into()),
    });
}

impl<E: Spread> fmt::Debug for Consumer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(f)
    }
}

impl<V: fmt::Debug> fmt::Debug for Delivery<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("id", &self.id)
            .field("attempt", &self.attempt)
            .field("event", &self.event)
            .finish()
    }
}
