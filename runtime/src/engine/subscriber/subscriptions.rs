//! Says what a subscriber listens to.

use std::fmt;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::channels::Messages;
use super::keeper::{Change, Order};
use super::receiver::Pattern;
use crate::typed::key::Selection;
use crate::{Error, Role, Unsharded};

/// Changes what a [`Subscriber`](crate::Subscriber) listens to. Clones can be used from other tasks.
///
/// Once a call has returned, the server has confirmed it. While the connection is down the change is
/// only noted, and the gap that follows covers it. A call that is cancelled still takes effect, and
/// any call can be repeated. It fails only if the server refuses, which changes nothing.
pub struct Subscriptions<C> {
    pub(super) orders: mpsc::UnboundedSender<Order<C>>,
}

impl<C: Messages> Subscriptions<C> {
    /// Starts listening to `channel`.
    pub async fn subscribe(&self, channel: &C) -> Result<(), Error>
    where
        C: AsRef<str>,
    {
        let spec = channel.entry_spec();
        if spec.role != Role::Pubsub {
            return Err(Error::refused(C::not_declared()).of(spec));
        }
        self.order(Change::Subscribe(channel.as_ref().into(), spec)).await
    }

    /// Stops listening to `channel`. Messages that are already queued still arrive.
    pub async fn unsubscribe(&self, channel: &C) -> Result<(), Error>
    where
        C: AsRef<str>,
    {
        self.order(Change::Unsubscribe(channel.as_ref().into())).await
    }

    /// Listens to all the selected channels, in place of any earlier selection.
    pub async fn subscribe_all<Open>(&self, channels: Selection<C, Open>) -> Result<(), Error>
    where
        C: Unsharded,
    {
        self.subscribe_all_of(channels).await
    }

    /// The same for one entry of `AnyChannel`. Each entry has a selection of its own.
    pub async fn subscribe_all_of<E, Open>(&self, channels: Selection<E, Open>) -> Result<(), Error>
    where
        E: Unsharded + Into<C>,
    {
        let refused = |invalid| Error::refused(invalid).of(E::SPEC);
        let channels = channels.close();
        let (glob, acl_glob) = (channels.glob(), channels.only_prefix().glob());
        let (glob, acl_glob) = (glob.map_err(refused)?, acl_glob.map_err(refused)?);
        let pick = Arc::new(move |name: &[u8]| channels.pick(name).map(E::into));
        self.order(Change::Select(Pattern { spec: E::SPEC, glob, acl_glob, pick })).await
    }

    async fn order(&self, change: Change<C>) -> Result<(), Error> {
        let (refuse, refusal) = oneshot::channel();
        let _ = self.orders.send((change, refuse));
        refusal.await.map_or(Ok(()), Err)
    }
}

impl<C> Clone for Subscriptions<C> {
    fn clone(&self) -> Self {
        Self { orders: self.orders.clone() }
    }
}

impl<C> fmt::Debug for Subscriptions<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriptions").finish_non_exhaustive()
    }
}
