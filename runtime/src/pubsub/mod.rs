//! Channels: publishing, and the subscriber.

mod inbox;
mod subscriber;
mod subscriptions;

pub use subscriber::{Event, Subscriber, SubscriberOptions, SubscriberStats};
pub use subscriptions::Subscriptions;

use crate::ops::{Request, reply};
use crate::{Key, Op, Stored, kind};

impl<E: Stored> Key<E, kind::Channel> {
    /// Validates the message, and sends it to whoever listens now.
    ///
    /// Gives how many connections of this server heard it. In a cluster, that leaves out those
    /// on other nodes.
    pub fn publish(&self, message: &E::Input) -> Op<u64> {
        let command = if E::SPEC.sharded { "SPUBLISH" } else { "PUBLISH" };
        let request = reply::encode::<E, _>(message, |bytes| {
            Request::new(command, self.as_str(), bytes.len()).arg(bytes)
        });
        Op::new(E::SPEC, request, reply::count)
    }
}
