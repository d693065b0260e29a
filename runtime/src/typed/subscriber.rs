//! The subscriber of generated channels. It decodes the engine's messages.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::Stream;

use crate::engine::subscriber::{self as engine, Target};
use crate::typed::operations::values;
use crate::{
    Error, Invalid, Key, Selection, Server, Spec, Stored, SubscriberOptions, SubscriberStats,
    Unsharded, kind, ttl,
};

/// What a [`Subscriber`] can listen to: a channel entry, or `AnyChannel`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a channel")]
pub trait Channels: Messages {}

impl<E: Stored + Deref<Target = Key<E, kind::Channel, ttl::Never>>> Channels for E {}

/// How the messages of [`Channels`] are read.
pub trait Messages: Sized + Send + Sync + 'static {
    /// The entry's value, or for `AnyChannel` the registry's `AnyChannelMessage`.
    type Message;

    #[doc(hidden)]
    const SPECS: &'static [&'static Spec];

    /// Takes a name that the engine has matched to one of `SPECS`.
    #[doc(hidden)]
    fn from_name(name: &str) -> Option<Self>;

    #[doc(hidden)]
    fn entry_spec(&self) -> &'static Spec;

    #[doc(hidden)]
    fn decode_message(&self, payload: &[u8]) -> Result<Self::Message, Invalid>;

    #[doc(hidden)]
    fn not_declared() -> Invalid {
        engine::not_declared()
    }
}

impl<E: Stored> Messages for E {
    type Message = E::Value;

    const SPECS: &'static [&'static Spec] = &[E::SPEC];

    #[inline]
    fn from_name(name: &str) -> Option<Self> {
        Some(E::from_text(name.into()))
    }

    fn entry_spec(&self) -> &'static Spec {
        E::SPEC
    }

    #[inline]
    fn decode_message(&self, payload: &[u8]) -> Result<E::Value, Invalid> {
        values::decode::<E>(payload)
    }
}

/// What a [`Subscriber`] returns.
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

/// Listens to the channels of one entry, or with `AnyChannel` to any of the registry's. It has one
/// connection of its own, or for sharded channels one for each primary.
///
/// It is a [`Stream`] of [`Event`]s that never ends. It dereferences to [`Subscriptions`], which
/// says what to listen to.
pub struct Subscriber<C: Messages> {
    engine: engine::Subscriber,
    subscriptions: Subscriptions<C>,
}

impl<C: Channels> Subscriber<C> {
    /// Connects, and listens to nothing yet. With a [`Db`](crate::Db) it also succeeds while Redis is down.
    pub async fn connect(server: impl Into<Server>) -> Result<Self, Error> {
        Self::connect_with(server, SubscriberOptions::default()).await
    }

    /// Like [`connect`](Self::connect), with other settings.
    pub async fn connect_with(
        server: impl Into<Server>,
        options: SubscriberOptions,
    ) -> Result<Self, Error> {
        let engine = engine::Subscriber::connect(C::SPECS, server.into(), options).await?;
        Ok(Self { subscriptions: Subscriptions::new(engine.subscriptions()), engine })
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
        self.engine.stats()
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Event<C, C::Message>> {
        loop {
            let event = ready!(self.engine.poll_recv(context));
            let engine::Event::Message { spec, channel, payload } = event else {
                return Poll::Ready(Event::Gap);
            };
            let Some(channel) = C::from_name(&channel) else { continue };
            match channel.decode_message(&payload) {
                Ok(message) => return Poll::Ready(Event::Message { channel, message }),
                Err(invalid) => self.engine.reject(spec, invalid),
            }
        }
    }
}

/// Changes what a [`Subscriber`] listens to. Clones can be used from other tasks.
///
/// Once a call has returned, the server has confirmed it. While the connection is down the change is
/// only noted, and the gap that follows covers it. A call that is cancelled still takes effect, and
/// any call can be repeated. It fails only if the server refuses, which changes nothing.
pub struct Subscriptions<C> {
    engine: engine::Subscriptions,
    channels: PhantomData<fn() -> C>,
}

impl<C> Subscriptions<C> {
    fn new(engine: &engine::Subscriptions) -> Self {
        Self { engine: engine.clone(), channels: PhantomData }
    }
}

impl<C: Messages> Subscriptions<C> {
    /// Starts listening to `channel`.
    pub async fn subscribe(&self, channel: &C) -> Result<(), Error>
    where
        C: AsRef<str>,
    {
        self.engine.subscribe(Target::Channel(channel.entry_spec(), channel.as_ref().into())).await
    }

    /// Stops listening to `channel`. Messages that are already queued still arrive.
    pub async fn unsubscribe(&self, channel: &C) -> Result<(), Error>
    where
        C: AsRef<str>,
    {
        let target = Target::Channel(channel.entry_spec(), channel.as_ref().into());
        self.engine.unsubscribe(target).await
    }

    /// Starts listening to all the selected channels, besides any earlier selection.
    pub async fn subscribe_all<Open>(&self, channels: Selection<C, Open>) -> Result<(), Error>
    where
        C: Unsharded,
    {
        self.subscribe_all_of(channels).await
    }

    /// Undoes a `subscribe_all` of the same selection. Other subscriptions to its channels go on.
    pub async fn unsubscribe_all<Open>(&self, channels: Selection<C, Open>) -> Result<(), Error>
    where
        C: Unsharded,
    {
        self.unsubscribe_all_of(channels).await
    }

    /// Like [`subscribe_all`](Self::subscribe_all), for one entry of `AnyChannel`.
    pub async fn subscribe_all_of<E, Open>(&self, all: Selection<E, Open>) -> Result<(), Error>
    where
        E: Unsharded + Into<C>,
    {
        self.engine.subscribe(Target::Selection(all.untyped)).await
    }

    /// Like [`unsubscribe_all`](Self::unsubscribe_all), for one entry of `AnyChannel`.
    pub async fn unsubscribe_all_of<E, Open>(&self, all: Selection<E, Open>) -> Result<(), Error>
    where
        E: Unsharded + Into<C>,
    {
        self.engine.unsubscribe(Target::Selection(all.untyped)).await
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
        self.engine.fmt(f)
    }
}

impl<C> Clone for Subscriptions<C> {
    fn clone(&self) -> Self {
        Self::new(&self.engine)
    }
}

impl<C> fmt::Debug for Subscriptions<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriptions").finish_non_exhaustive()
    }
}
