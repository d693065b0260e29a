//! The stream of a channel's valid messages.

use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::Stream;

use super::Subscriptions;
use super::inbox::{Inbox, Item};
use crate::operations::values;
use crate::transport::{HEARTBEAT, Task};
use crate::{Error, Key, Server, Stored, key, kind, locked};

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

/// Listens to channels of the entry `E`, on one connection of its own, or for sharded channels on
/// one for each primary.
///
/// It is a [`Stream`] of [`Event`]s that never ends. It dereferences to [`Subscriptions`], which
/// says what to listen to.
pub struct Subscriber<E: Stored> {
    subscriptions: Subscriptions<E>,
    stats: SubscriberStats,
    _keeper: Task,
}

impl<E: Stored + Deref<Target = Key<E, kind::Channel, crate::ttl::Never>>> Subscriber<E> {
    /// Connects, and listens to nothing yet.
    pub async fn connect(server: impl Into<Server>) -> Result<Self, Error> {
        Self::connect_with(server, SubscriberOptions::default()).await
    }

    /// The same, with other settings.
    pub async fn connect_with(
        server: impl Into<Server>,
        options: SubscriberOptions,
    ) -> Result<Self, Error> {
        let inbox = Inbox::new(options.max_queued_bytes);
        let (subscriptions, keeper) =
            Subscriptions::connect(server.into(), options.heartbeat, inbox).await?;
        Ok(Self { subscriptions, stats: SubscriberStats::default(), _keeper: keeper })
    }
}

impl<E: Stored> Subscriber<E> {
    /// Waits for the next event. Cancelling this loses nothing.
    pub async fn recv(&mut self) -> Event<E, E::Value> {
        std::future::poll_fn(|context| self.poll_event(context)).await
    }

    /// A handle with which other tasks can change the subscriptions.
    pub fn subscriptions(&self) -> Subscriptions<E> {
        self.subscriptions.clone()
    }

    /// The counts so far.
    pub fn stats(&self) -> SubscriberStats {
        let (queued_bytes, overflowed) = self.subscriptions.shared.inbox.load();
        SubscriberStats { queued_bytes, overflowed, ..self.stats }
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Event<E, E::Value>> {
        loop {
            // A full queue must not keep the task from yielding.
            let budget = ready!(tokio::task::coop::poll_proceed(context));
            let item = ready!(self.subscriptions.shared.inbox.poll(context));
            budget.made_progress();
            let Item::Message { channel, payload, by_pattern } = item else {
                self.stats.gaps += 1;
                return Poll::Ready(Event::Gap);
            };
            let Some(channel) = self.own_channel(&channel, by_pattern) else { continue };
            match values::decode::<E>(&payload) {
                Ok(message) => {
                    self.stats.messages += 1;
                    return Poll::Ready(Event::Message { channel, message });
                }
                Err(error) => {
                    self.stats.invalid += 1;
                    tracing::warn!(entry = E::SPEC.name, %error, "an invalid message was dropped");
                }
            }
        }
    }

    /// A glob also matches other entries' channels. And a channel that is both selected and
    /// subscribed to gets two copies, of which the pattern's is kept.
    fn own_channel(&self, name: &[u8], by_pattern: bool) -> Option<E> {
        let selected = locked(&self.subscriptions.shared.selection)
            .as_ref()
            .and_then(|selection| selection.pick(name));
        match selected {
            selected if by_pattern => selected,
            Some(_) => None,
            None => key::parse(str::from_utf8(name).ok()?).ok(),
        }
    }
}

impl<E: Stored> Stream for Subscriber<E> {
    type Item = Event<E, E::Value>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_event(context).map(Some)
    }
}

impl<E: Stored> Deref for Subscriber<E> {
    type Target = Subscriptions<E>;

    fn deref(&self) -> &Subscriptions<E> {
        &self.subscriptions
    }
}

impl<E: Stored> Drop for Subscriber<E> {
    fn drop(&mut self) {
        self.subscriptions.shared.close();
    }
}

impl<E: Stored> fmt::Debug for Subscriber<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriber")
            .field("entry", &E::SPEC.name)
            .field("stats", &self.stats())
            .finish()
    }
}
