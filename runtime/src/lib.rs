//! The behaviour behind the code that keyplan generates.
//!
//! Generated code only declares: it gives each entry a [`Spec`] and each payload type a
//! [`codec`]. This crate builds and parses the keys, validates the values and talks to Redis.
//! An entry's type dereferences to [`Key`], which is where its operations are listed.

#[doc(hidden)]
pub mod catalogue;
pub mod codec;
mod entry;
mod invalid;
pub mod key;
mod keyspace;
pub mod kind;
mod macros;
mod member;
mod pattern;
mod regex;
mod simd;
mod spec;
pub mod ttl;

pub use codec::{BytesCodec, Json, UnknownFields};
pub use entry::{Counts, Deduplicated, Entry, Holds, Members, Spread, Stored, Unsharded};
pub use invalid::Invalid;
pub use jiff::{self, Timestamp, civil::Date};
pub use key::{Key, Selection};
pub use member::{AsMember, Member};
pub use regex::{Regex, RegexError};
pub use serde;
pub use spec::{Retain, Role, Spec, Ttl, TtlFrom};
pub use ttl::{HasTtl, TtlState};
pub use uuid::{self, Uuid};

#[cfg(feature = "redis")]
mod error;
#[cfg(feature = "redis")]
mod log;
#[cfg(feature = "redis")]
mod near;
#[cfg(feature = "redis")]
mod operations;
#[cfg(feature = "redis")]
mod pubsub;
#[cfg(feature = "redis")]
mod stream;
#[cfg(feature = "redis")]
mod transport;
#[cfg(feature = "redis")]
mod wire;

#[cfg(feature = "redis")]
pub use {
    error::{Error, ErrorKind},
    near::{NearCache, NearOptions, NearSpec, NearStats, TrackingMode},
    operations::{
        Added, Batch, Field, LoadError, Loadable, Many, MeterOp, Op, Operations, Pages, Readable,
        Reset, ScriptOp, Settled, Subtracted, Transaction, WaitingPop, WithTtl, Writable, batch,
        get_many, get_or_load_many, get_or_load_many_blocking, transaction,
    },
    pubsub::{
        Channels, Event, Messages, Subscriber, SubscriberOptions, SubscriberStats, Subscriptions,
    },
    redis,
    stream::{
        Backlog, Consumer, ConsumerOptions, ConsumerStats, DeadLetter, Delivery, Entries, Failure,
        Group, StreamId,
    },
    transport::{Db, DbOptions, Pooled, Server, Transport},
    wire::{Command, Connection, Reply, Request},
};

#[cfg(feature = "testing")]
pub use transport::testing;

/// Locks a mutex. No lock here is held while its data is half changed, so poisoning means nothing.
#[cfg(feature = "redis")]
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The vocabulary of generated code.
///
/// The name carries the version of that vocabulary, so code from a generator that this runtime
/// does not match fails to compile. Run `keyplan gen` again when that happens.
#[doc(hidden)]
pub mod v2 {
    pub use crate::codec::*;
    pub use crate::key::{Displayed, Rule, build, param, try_build};
    #[cfg(feature = "redis")]
    pub use crate::operations::script::{DeclaredScript, returned};
    pub use crate::*;
    pub use std::collections::BTreeMap;
    pub use std::time::Duration;

    /// Stands for a `sensitive` field in `Debug`.
    pub struct Hidden;

    impl std::fmt::Debug for Hidden {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("<hidden>")
        }
    }
}
