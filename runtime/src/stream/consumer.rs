//! A member of a consumer group, with the interface for acknowledging by hand.

use std::collections::VecDeque;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::StreamId;
use super::claims::{Action, Claim, Claims, ConsumerStats, Origin};
use super::source::{LONGEST_BLOCK, Raw, Source};
use crate::operations::{TtlState, values};
use crate::transport::{Backoff, Link, Task};
use crate::{Error, Key, Server, Spread, kind, locked};

/// How long the server may take to answer, beyond the time that a read blocks.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Entries are read ahead only while batches follow each other faster than this. A slower consumer
/// would hoard work that others could do.
const BRISK: Duration = Duration::from_millis(200);

/// A declared consumer group of the stream `E`. Each is a constant of the entry's type, such as
/// `BillingEvents::LEDGER`.
pub struct Group<E> {
    name: &'static str,
    retry_after: Duration,
    max_attempts: u32,
    entry: PhantomData<fn() -> E>,
}

impl<E> Group<E> {
    #[doc(hidden)]
    pub const fn new(name: &'static str, retry_after: Duration, max_attempts: u32) -> Self {
        Self { name, retry_after, max_attempts, entry: PhantomData }
    }

    /// The group's name in Redis.
    pub const fn name(&self) -> &'static str {
        self.name
    }
}

/// Settings of a [`Consumer`].
#[derive(Debug, Clone)]
pub struct ConsumerOptions {
    /// The consumer's name, as `XINFO CONSUMERS` shows it. No two live consumers of a group may
    /// share one. The default is random.
    pub name: String,
    /// The most entries that one read takes. The default is 100.
    pub batch_size: usize,
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self { name: uuid::Uuid::new_v4().simple().to_string(), batch_size: 100 }
    }
}

/// A valid entry that a consumer holds. Its claim is renewed until it is settled or dropped. A
/// dropped one is delivered again after the group's `retry_after`.
#[must_use = "an entry that is not acknowledged is delivered again"]
pub struct Delivery<V> {
    /// The entry's id. It is the same at each attempt, so it can make a handler idempotent.
    pub id: StreamId,
    /// Which attempt this is, from 1. An attempt that a crash cut short may not be counted.
    pub attempt: u32,
    /// The event.
    pub event: V,
    pub(super) claim: Claim,
}

/// One member of a consumer group, on a connection of its own.
///
/// [`run`](Self::run) calls a handler for each event. To acknowledge by hand, use
/// [`next_batch`](Self::next_batch). Either way an invalid entry goes to the dead letters unseen,
/// and a lost connection is mended.
pub struct Consumer<E: Spread> {
    pub(super) claims: Arc<Claims>,
    source: Source,
    max_attempts: u32,
    pub(super) batch_size: usize,
    /// What is left of the last fetch.
    pub(super) undecoded: VecDeque<Raw>,
    pub(super) decoded: VecDeque<Delivery<E::Value>>,
    last_batch: Instant,
    keeper: Task,
}

impl<E: Spread, T: TtlState> Key<E, kind::Stream<kind::Groups>, T> {
    /// Joins `group`, which is created at the start of the stream if it does not exist.
    pub async fn consumer(
        &self,
        group: Group<E>,
        server: impl Into<Server>,
    ) -> Result<Consumer<E>, Error> {
        self.consumer_with(group, server, ConsumerOptions::default()).await
    }

    /// The same, with other settings.
    pub async fn consumer_with(
        &self,
        group: Group<E>,
        server: impl Into<Server>,
        options: ConsumerOptions,
    ) -> Result<Consumer<E>, Error> {
        let link = Link::new(server.into(), LONGEST_BLOCK + TIMEOUT);
        let claims = Arc::new(Claims::new(
            E::SPEC,
            link,
            self.as_str(),
            group.name,
            options.name,
            group.retry_after,
        ));
        let mut source = Source::new(Arc::clone(&claims));
        source.join().await?;
        Ok(Consumer {
            keeper: Task::spawn(Arc::clone(&claims).keep()),
            claims,
            source,
            max_attempts: group.max_attempts,
            batch_size: options.batch_size.max(1),
            undecoded: VecDeque::new(),
            decoded: VecDeque::new(),
            last_batch: Instant::now(),
        })
    }
}

impl<E: Spread> Consumer<E> {
    /// Waits for at least one entry. Cancelling this loses nothing.
    ///
    /// It fails only if trying again cannot help: the server denies access, or the key is no stream.
    pub async fn next_batch(&mut self) -> Result<Vec<Delivery<E::Value>>, Error> {
        self.fill(self.batch_size).await?;
        while !self.undecoded.is_empty() {
            self.decode_next().await;
        }
        Ok(self.decoded.drain(..).collect())
    }

    /// Waits until `decoded` holds something, reading up to `count` entries at a time.
    pub(super) async fn fill(&mut self, count: usize) -> Result<(), Error> {
        let (mut backoff, is_brisk) = (Backoff::default(), self.last_batch.elapsed() < BRISK);
        loop {
            self.decode_next().await;
            if !self.decoded.is_empty() {
                self.last_batch = Instant::now();
                return Ok(());
            }
            match self.source.next(count, is_brisk).await.map_err(|error| error.of(E::SPEC)) {
                Ok(entries) => {
                    (self.undecoded, backoff) = (entries.into(), Backoff::default());
                    // A task spawned here waits for this one, so the read ahead is sent only now.
                    tokio::task::yield_now().await;
                }
                Err(error) if error.is_permanent() => return Err(error),
                Err(error) => {
                    tracing::warn!(entry = E::SPEC.name, group = self.claims.group, %error, "the consumer is trying again");
                    backoff.wait().await;
                }
            }
        }
    }

    pub(super) async fn decode_next(&mut self) {
        while let Some(Raw { claim, id, attempt, fields }) = self.undecoded.pop_front() {
            let reason = match values::decode_flat::<E>(&fields) {
                Ok(_) if attempt > self.max_attempts => {
                    "out of attempts: the last one never ended".into()
                }
                Ok(event) => {
                    return self.decoded.push_back(Delivery { id, attempt, event, claim });
                }
                Err(invalid) => format!("invalid: {invalid}"),
            };
            self.bury(claim, id, attempt - 1, &reason).await;
        }
    }

    /// Acknowledges an entry. That reaches the server with the next read, or within 100 ms.
    pub async fn ack(&self, delivery: Delivery<E::Value>) {
        self.finish(delivery.claim).await;
    }

    #[inline]
    pub(super) async fn finish(&self, mut claim: Claim) {
        claim.is_handled = true;
        if claim.place.0 == Origin::Dead {
            Box::pin(self.settle(claim, Action::Finish)).await;
        }
    }

    /// Reports a failed attempt. The entry comes again after its backoff, or goes to the dead
    /// letters if that was its last attempt.
    pub async fn retry(&self, delivery: Delivery<E::Value>, reason: &str) {
        self.fail(delivery.claim, delivery.id, delivery.attempt, reason).await;
    }

    pub(super) async fn fail(&self, claim: Claim, id: StreamId, attempts: u32, reason: &str) {
        if attempts >= self.max_attempts {
            return self.bury(claim, id, attempts, &format!("out of attempts: {reason}")).await;
        }
        locked(&self.claims.state).stats.failed += 1;
        tracing::warn!(entry = E::SPEC.name, group = self.claims.group, %id, attempts, reason, "an entry failed, and will be retried");
        self.settle(claim, Action::Fail { attempts }).await;
    }

    /// Moves an entry that can never succeed to the dead letters.
    pub async fn reject(&self, delivery: Delivery<E::Value>, reason: &str) {
        self.bury(delivery.claim, delivery.id, delivery.attempt, &format!("rejected: {reason}"))
            .await;
    }

    pub(super) async fn bury(&self, claim: Claim, id: StreamId, attempts: u32, reason: &str) {
        if self.settle(claim, Action::Bury { attempts, reason }).await {
            locked(&self.claims.state).stats.dead_lettered += 1;
            tracing::error!(entry = E::SPEC.name, group = self.claims.group, %id, attempts, reason, "an entry was moved to the dead letters");
        }
    }

    /// Gives whether it was done. If not, the entry stays pending and comes again.
    async fn settle(&self, claim: Claim, action: Action<'_>) -> bool {
        let (origin, id) = (claim.place.0, claim.place.1);
        let settled = self.claims.settle(origin, action, &[id]).await;
        settled.inspect_err(|error| tracing::error!(entry = E::SPEC.name, group = self.claims.group, %id, %error, "an entry could not be settled, and stays pending")).is_ok_and(|ids| !ids.is_empty())
    }

    /// The counts so far.
    pub fn stats(&self) -> ConsumerStats {
        locked(&self.claims.state).stats
    }

    /// Sends the last acknowledgements, and hands every unsettled entry to the rest of the group at
    /// once. Without this, both wait for `retry_after`, and acknowledged entries may come again.
    pub async fn close(mut self) -> Result<ConsumerStats, Error> {
        let _still_held = self.source.drain().await;
        self.claims.flush().await?;
        self.keeper.0.abort();
        self.claims.settle_held(Action::Release).await?;
        Ok(self.stats())
    }
}

impl<E: Spread> fmt::Debug for Consumer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("entry", &E::SPEC.name)
            .field("group", &self.claims.group)
            .finish_non_exhaustive()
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

impl<E> fmt::Debug for Group<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group").field(&self.name).finish()
    }
}
