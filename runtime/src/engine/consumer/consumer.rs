//! A member of a consumer group, with the interface for acknowledging by hand.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::claim::Claim;
use super::holdings::{Action, ConsumerStats, Origin, Pending};
use super::member::Member;
use super::source::{LONGEST_BLOCK, Source};
use super::{Group, StreamId};
use crate::operations::values;
use crate::transport::{Link, Task};
use crate::typed::ttl::TtlState;
use crate::wire::Reply;
use crate::{Error, Invalid, Key, Server, Spread, kind, locked};

/// How long the server may take to answer, beyond the time that a read blocks.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Settings of a [`Consumer`].
#[derive(Debug, Clone)]
pub struct ConsumerOptions {
    /// The consumer's name, as `XINFO CONSUMERS` shows it. No two live consumers of a group may
    /// share one, and none may begin with `keyplan:`. The default is random.
    pub name: String,
    /// The most entries that one read takes. The default is 100.
    pub batch_size: usize,
    /// How many handler calls [`run`](Consumer::run) has in progress at once. They share its task,
    /// and above 1 they end in any order. The default is 1.
    pub concurrency: usize,
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self { name: uuid::Uuid::new_v4().simple().to_string(), batch_size: 100, concurrency: 1 }
    }
}

/// A valid entry that a consumer holds. Its claim is renewed until it is settled or dropped, or
/// until the group's `timeout`. Unless it was settled, it comes again `retry_after` later.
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
    pub(super) member: Arc<Member>,
    pub(super) source: Source,
    pub(super) concurrency: usize,
    /// What a cancelled `next_batch` has left.
    pub(super) ready: Vec<Delivery<E::Value>>,
    keeper: Task,
}

impl<E: Spread, T: TtlState> Key<E, kind::Stream<kind::Groups>, T> {
    /// Joins `group`, which is created at the start of the stream if it does not exist.
    ///
    /// Made from a [`Db`](crate::Db), it succeeds while Redis is down, and joins later.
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
        if options.name.starts_with("keyplan:") {
            let invalid = Invalid::new("a consumer name that does not begin with `keyplan:`");
            return Err(Error::refused(invalid).of(E::SPEC));
        }
        let server = server.into();
        let link = Link::new(server.clone(), LONGEST_BLOCK + TIMEOUT);
        let name = options.name.clone();
        let member = Arc::new(Member::new(E::SPEC, link, self.as_str(), group.rules, name));
        let has_joined = match member.join().await {
            Err(error) if !server.starts_despite(&error) => return Err(error),
            joined => joined.is_ok(),
        };
        Ok(Consumer {
            keeper: Task::spawn(Arc::clone(&member).keep_up()),
            source: Source::new(
                Arc::clone(&member),
                options.batch_size,
                options.concurrency,
                has_joined,
            ),
            member,
            concurrency: options.concurrency.max(1),
            ready: Vec::new(),
        })
    }
}

impl<E: Spread> Consumer<E> {
    /// Waits for at least one entry. Cancelling this loses nothing.
    ///
    /// It fails only if trying again cannot help: the server denies access, or the key is no stream.
    pub async fn next_batch(&mut self) -> Result<Vec<Delivery<E::Value>>, Error> {
        while self.ready.is_empty() {
            let mut next = Some(self.source.start(Some(Instant::now())).await?);
            let mut has_buried = false;
            while let Some(started) = next {
                let delivery = self.decode(started);
                has_buried |= delivery.is_none();
                self.ready.extend(delivery);
                next = self.source.try_start();
            }
            if has_buried {
                self.settle().await;
            }
        }
        Ok(std::mem::take(&mut self.ready))
    }

    /// Buries what no handler may see.
    #[inline]
    pub(super) fn decode(
        &self,
        (claim, fields): (Claim, Vec<Reply>),
    ) -> Option<Delivery<E::Value>> {
        let Pending { id, attempt, .. } = claim.entry;
        let reason = match values::decode_flat::<E>(&fields) {
            Ok(_) if attempt > self.member.group.max_attempts => {
                "out of attempts: the last one never ended".into()
            }
            Ok(event) => return Some(Delivery { id, attempt, event, claim }),
            Err(invalid) => format!("invalid: {invalid}"),
        };
        claim.bury(attempt - 1, &reason);
        None
    }

    /// Acknowledges an entry. That reaches the server with the next read, or in about 100 ms.
    pub async fn ack(&self, delivery: Delivery<E::Value>) {
        let origin = delivery.claim.entry.origin;
        delivery.claim.finish();
        if origin == Origin::Dead {
            Box::pin(self.settle()).await;
        }
    }

    /// Reports a failed attempt. The entry comes again after its backoff, or goes to the dead
    /// letters if that was its last attempt.
    pub async fn retry(&self, delivery: Delivery<E::Value>, reason: &str) {
        delivery.claim.fail(reason);
        self.settle().await;
    }

    /// Moves an entry that can never succeed to the dead letters.
    pub async fn reject(&self, delivery: Delivery<E::Value>, reason: &str) {
        delivery.claim.reject(reason);
        self.settle().await;
    }

    /// A failure is logged, and its entries come again.
    async fn settle(&self) {
        let _ = self.member.settle().await;
    }

    /// The counts so far.
    pub fn stats(&self) -> ConsumerStats {
        locked(&self.member.holdings).stats
    }

    /// Sends the last acknowledgements, and hands every unsettled entry to the rest of the group at
    /// once. Without this, both wait for `retry_after`, and acknowledged entries may come again.
    pub async fn close(mut self) -> Result<ConsumerStats, Error> {
        self.source.stop().await;
        // The keeper may be sending acknowledgements, which it puts back as it ends.
        self.keeper.0.abort();
        let _ = (&mut self.keeper.0).await;
        self.member.acknowledge().await?;
        locked(&self.member.holdings).act_on_started(&Action::Release);
        self.member.settle().await?;
        if locked(&self.member.holdings).was_full {
            self.member.relieve().await;
        }
        Ok(self.stats())
    }
}

impl<E: Spread> fmt::Debug for Consumer<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("entry", &E::SPEC.name)
            .field("group", &self.member.group.name)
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
