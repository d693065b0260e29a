//! The stream of a channel's valid messages.

use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::Stream;

use super::channels::{Channels, Messages};
use super::inbox::{Inbox, Item};
use super::keeper;
use super::subscriptions::Subscriptions;
use crate::transport::{HEARTBEAT, Task};
use crate::{Error, Server};

/// What a [`Subscriber`] gives.
#[derive(Debug, Clone, PartialEq)]
pub enum Event<E, V> {
    /// A valid message.
    Message {
        /// The channel that it came on.
        channel: E,
        /// The message.
        message: V,
    },
    /// Messages may have been missed, because the connection was lost or the queue was full. The
    /// subscriptions stand again, so catch up from the source now.
    Gap,
}

/// Settings of a [`Subscriber`].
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

/// What a [`Subscriber`] has seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubscriberStats {
    /// Valid messages given to the reader.
    pub messages: u64,
    /// Invalid messages, which were logged and dropped.
    pub invalid: u64,
    /// Gaps given to the reader.
    pub gaps: u64,
    /// Messages dropped because the queue was full.
    pub overflowed: u64,
    /// The bytes that wait for the reader now.
    pub queued_bytes: usize,
}

/// Listens to the channels of one entry, or with `AnyChannel` to any of the registry's. It has one
/// connection of its own, or for sharded channels one for each primary.
///
/// It is a [`Stream`] of [`Event`]s that never ends. It dereferences to [`Subscriptions`], which
/// says what to listen to.
pub struct Subscriber<C: Messages> {
    subscriptions: Subscriptions<C>,
    inbox: Arc<Inbox<C>>,
    stats: SubscriberStats,
    _keeper: Task,
}

impl<C: Channels> Subscriber<C> {
    /// Connects, and listens to nothing yet. With a [`Db`](crate::Db) it also succeeds while Redis is down.
    pub async fn connect(server: impl Into<Server>) -> Result<Self, Error> {
        Self::connect_with(server, SubscriberOptions::default()).await
    }

    /// The same, with other settings.
    pub async fn connect_with(
        server: impl Into<Server>,
        options: SubscriberOptions,
    ) -> Result<Self, Error> {
        let inbox = Arc::new(Inbox::new(options.max_queued_bytes));
        let (orders, keeper) =
            keeper::start(server.into(), options.heartbeat, inbox.clone()).await?;
        let (subscriptions, stats) = (Subscriptions { orders }, SubscriberStats::default());
        Ok(Self { subscriptions, inbox, stats, _keeper: keeper })
    }
}

impl<C: Messages> Subscriber<C> {
    /// Waits for the next event. Cancelling this loses nothing.
    pub async fn recv(&mut self) -> Event<C, C::Message> {
        std::future::poll_fn(|context| self.poll_event(context)).await
    }

    /// A handle with which other tasks can change the subscriptions.
    pub fn subscriptions(&self) -> Subscriptions<C> {
        self.subscriptions.clone()
    }

    /// The counts so far.
    pub fn stats(&self) -> SubscriberStats {
        let (queued_bytes, overflowed) = self.inbox.load();
        SubscriberStats { queued_bytes, overflowed, ..self.stats }
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Event<C, C::Message>> {
        loop {
            // A full queue must not keep the task from yielding.
            let budget = ready!(tokio::task::coop::poll_proceed(context));
            let item = ready!(self.inbox.poll(context));
            budget.made_progress();
            let Item::Message { channel, payload, .. } = item else {
                self.stats.gaps += 1;
                return Poll::Ready(Event::Gap);
            };
            match channel.decode_message(&payload) {
                Ok(message) => {
                    self.stats.messages += 1;
                    return Poll::Ready(Event::Message { channel, message });
                }
                Err(error) => {
                    self.stats.invalid += 1;
                    let entry = channel.entry_spec().name;
                    tracing::warn!(entry, %error, "an invalid message was dropped");
                }
            }
        }
    }
}

impl<C: Messages> Stream for Subscriber<C> {
    type Item = Event<C, C::Message>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_event(context).map(Some)
    }
}

impl<C: Messages> Deref for Subscriber<C> {
    type Target = Subscriptions<C>;

    fn deref(&self) -> &Subscriptions<C> {
        &self.subscriptions
    }
}

impl<C: Messages> fmt::Debug for Subscriber<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = C::SPECS.iter().map(|spec| spec.name).collect();
        f.debug_struct("Subscriber")
            .field("entries", &entries)
            .field("stats", &self.stats())
            .finish()
    }
}
