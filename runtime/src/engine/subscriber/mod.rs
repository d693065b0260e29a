//! The subscriber.

mod channels;
mod inbox;
mod keeper;
mod open;
mod receiver;
#[expect(clippy::module_inception)]
mod subscriber;
mod subscriptions;

pub use channels::{Channels, Messages};
pub use subscriber::{Event, Subscriber, SubscriberOptions, SubscriberStats};
pub use subscriptions::Subscriptions;
