//! Listens to channels, and says whenever messages may have been missed.
//!
//! [`Subscriber::recv`] returns each message as its entry, its channel and its bytes. The caller
//! decodes it, and passes one that is invalid to [`Subscriber::reject`].
//!
//! # States
//!
//! One task owns the connection and the set of wanted [`Target`]s. It is in one of three states:
//!
//! - *Connecting*: it only notes each change, and lets its caller go on.
//! - *Restoring*: it subscribes to all that is wanted, and drops the messages that arrive meanwhile.
//!   Then it queues one gap, unless this is the first connection.
//! - *Listening*: it makes each change, and answers the caller once the server has. At each heartbeat
//!   it repeats the subscriptions that the server has refused.
//!
//! Any doubt about the connection leads back to connecting.
//!
//! # Invariants
//!
//! - A gap comes after the subscriptions stand again and before any newer message, so a reader that
//!   then catches up from the source misses nothing.
//! - On one connection a message arrives once, however many targets cover its channel.
//! - Only the task talks to the server, so a caller that is cancelled leaves nothing half done.
//!
//! `task` has the states, `connection` the commands, `router` picks the copy of a message that
//! counts, and `inbox` queues it for the reader.

mod connection;
mod inbox;
mod router;
mod task;

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use self::inbox::Inbox;
use self::task::{Change, Order};
use crate::schema::selection::Selection;
use crate::transport::{HEARTBEAT, Task};
use crate::{Error, Invalid, Role, Server, Spec, log};

/// Settings of a [`Subscriber`](crate::Subscriber).
#[derive(Debug, Clone)]
pub struct SubscriberOptions {
    /// How many bytes of messages may wait for the reader. The default is 16 MiB.
    pub max_queued_bytes: usize,
    /// How often the connection is checked. One that is silent for twice as long counts as lost.
    /// The default is one second.
    pub heartbeat: Duration,
}

impl Default for SubscriberOptions {
    fn default() -> Self {
        Self { max_queued_bytes: 16 << 20, heartbeat: HEARTBEAT }
    }
}

/// What a [`Subscriber`](crate::Subscriber) has seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubscriberStats {
    /// Valid messages given to the reader.
    pub messages: u64,
    /// Invalid messages, which were dropped.
    pub invalid: u64,
    /// Gaps given to the reader.
    pub gaps: u64,
    /// Messages dropped because the queue was full.
    pub overflowed: u64,
    /// The bytes that wait for the reader now.
    pub queued_bytes: usize,
}

/// What a subscriber can listen to.
#[derive(Debug, Clone)]
pub enum Target {
    /// One channel of an entry. The caller has checked its name.
    Channel(&'static Spec, String),
    /// All the selected channels of an entry that is not sharded.
    Selection(Selection),
}

impl Target {
    fn spec(&self) -> &'static Spec {
        match self {
            Self::Channel(spec, _) => spec,
            Self::Selection(selection) => selection.spec,
        }
    }

    fn identity(&self) -> (Option<&str>, Option<&Selection>) {
        match self {
            Self::Channel(_, name) => (Some(name), None),
            Self::Selection(selection) => (None, Some(selection)),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        match self {
            _ if self.spec().role != Role::Pubsub => Err(not_declared()),
            Self::Selection(_) if self.spec().sharded => {
                Err(Invalid::new("an entry that is not sharded, for a pattern subscription"))
            }
            Self::Selection(selection) => selection.glob().map(drop),
            Self::Channel(..) => Ok(()),
        }
    }
}

pub(crate) fn not_declared() -> Invalid {
    Invalid::new("a `pubsub` entry, since an external one declares no message")
}

/// What a [`Subscriber`] returns.
#[derive(Debug)]
pub enum Event {
    /// A message, which has not been validated.
    Message {
        /// The entry of its channel.
        spec: &'static Spec,
        /// The channel, which is one of that entry's own.
        channel: String,
        /// The bytes that were published.
        payload: Vec<u8>,
    },
    /// Messages may have been missed. The subscriptions stand again.
    Gap,
}

/// Has one connection of its own, or for sharded channels one for each primary.
pub struct Subscriber {
    subscriptions: Subscriptions,
    inbox: Arc<Inbox>,
    stats: SubscriberStats,
    _task: Task,
}

impl Subscriber {
    /// Connects, and listens to nothing yet. `entries` are those that it may be asked to listen to.
    ///
    /// Made from a [`Db`](crate::Db), it succeeds while Redis is down.
    pub async fn connect(
        entries: &[&'static Spec],
        server: Server,
        options: SubscriberOptions,
    ) -> Result<Self, Error> {
        let inbox = Arc::new(Inbox::new(options.max_queued_bytes));
        let (orders, task) = task::start(entries, server, options.heartbeat, inbox.clone()).await?;
        let subscriptions = Subscriptions { orders };
        Ok(Self { subscriptions, inbox, stats: SubscriberStats::default(), _task: task })
    }

    /// The handle that says what to listen to.
    pub fn subscriptions(&self) -> &Subscriptions {
        &self.subscriptions
    }

    /// Waits for the next event. Cancelling this loses nothing.
    pub async fn recv(&mut self) -> Event {
        std::future::poll_fn(|context| self.poll_recv(context)).await
    }

    /// Polls for the next event.
    #[inline]
    pub fn poll_recv(&mut self, context: &mut Context<'_>) -> Poll<Event> {
        // A full queue must not keep the task from yielding.
        let budget = ready!(tokio::task::coop::poll_proceed(context));
        let event = ready!(self.inbox.poll(context));
        budget.made_progress();
        match event {
            Event::Message { .. } => self.stats.messages += 1,
            Event::Gap => self.stats.gaps += 1,
        }
        Poll::Ready(event)
    }

    /// Counts the last message as invalid. That is logged at most once in ten seconds for an entry.
    #[cold]
    pub fn reject(&mut self, spec: &'static Spec, invalid: Invalid) {
        self.stats.messages = self.stats.messages.saturating_sub(1);
        self.stats.invalid += 1;
        log::warn(&Error::stored(invalid).of(spec), "an invalid message was dropped");
    }

    /// The counts so far.
    pub fn stats(&self) -> SubscriberStats {
        self.inbox.add_to(self.stats)
    }
}

/// Changes what a [`Subscriber`] listens to, with the promises of [`crate::Subscriptions`].
#[derive(Debug, Clone)]
pub struct Subscriptions {
    orders: mpsc::UnboundedSender<Order>,
}

impl Subscriptions {
    /// Starts listening to `target`.
    pub async fn subscribe(&self, target: Target) -> Result<(), Error> {
        target.check().map_err(|invalid| Error::refused(invalid).of(target.spec()))?;
        self.order(Change::Subscribe(target)).await
    }

    /// Undoes a `subscribe` of the same target. Other targets that cover its channels go on.
    pub async fn unsubscribe(&self, target: Target) -> Result<(), Error> {
        self.order(Change::Unsubscribe(target)).await
    }

    async fn order(&self, change: Change) -> Result<(), Error> {
        let (refuse, refusal) = oneshot::channel();
        let _ = self.orders.send((change, refuse));
        refusal.await.map_or(Ok(()), Err)
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Target {}

impl std::hash::Hash for Target {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Subscriber").field(&self.stats()).finish()
    }
}
