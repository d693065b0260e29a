//! What one subscriber can listen to.

use std::ops::Deref;

use crate::operations::values;
use crate::typed::key;
use crate::{Invalid, Key, Spec, Stored, kind, ttl};

/// What a [`Subscriber`](crate::Subscriber) can listen to: a channel entry, or `AnyChannel`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a channel")]
pub trait Channels: Messages {}

impl<E: Stored + Deref<Target = Key<E, kind::Channel, ttl::Never>>> Channels for E {}

/// How the messages of [`Channels`] are read.
pub trait Messages: Sized + Send + Sync + 'static {
    /// The entry's value, or for `AnyChannel` the registry's `AnyChannelMessage`.
    type Message;

    #[doc(hidden)]
    const SPECS: &'static [&'static Spec];

    #[doc(hidden)]
    fn from_name(name: &str) -> Option<Self>;

    #[doc(hidden)]
    fn entry_spec(&self) -> &'static Spec;

    #[doc(hidden)]
    fn decode_message(&self, payload: &[u8]) -> Result<Self::Message, Invalid>;

    #[doc(hidden)]
    fn not_declared() -> Invalid {
        Invalid::new("a `pubsub` entry, since an external one declares no message")
    }
}

impl<E: Stored> Messages for E {
    type Message = E::Value;

    const SPECS: &'static [&'static Spec] = &[E::SPEC];

    #[inline]
    fn from_name(name: &str) -> Option<Self> {
        key::parse(name).ok()
    }

    fn entry_spec(&self) -> &'static Spec {
        E::SPEC
    }

    #[inline]
    fn decode_message(&self, payload: &[u8]) -> Result<E::Value, Invalid> {
        values::decode::<E>(payload)
    }
}
