//! Keys, codecs and Redis operations for the code that keyplan generates.
//!
//! ```text
//! let db = keyplan_runtime::Db::open("redis://127.0.0.1")?;
//! let product = ProductById::new(7).get().run(&db).await?;
//! ```
//!
//! Start from the page of a generated entry, which lists its operations. Each gives an `Op`, which
//! runs on a `Db` by itself, in a `batch` or in a `transaction`. A `Subscriber` listens to channels,
//! a `Consumer` handles a stream's events, and a `NearCache` holds values in memory.

mod catalogue;
mod schema;
mod typed;
#[doc(hidden)]
pub mod v3;

pub use jiff::{self, Timestamp, civil::Date};
pub use schema::codec::parts::{Json, UnknownFields};
pub use schema::codec::{self, BytesCodec};
pub use schema::invalid::Invalid;
pub use schema::spec::{Compression, Compressor, IfDown, Rate, SingleFlight, Stale};
pub use schema::spec::{Retain, Role, Spec, Ttl, TtlFrom};
pub use serde;
pub use typed::entry::{Entry, Spread, Stored};
pub use typed::key::{Key, Selection};
pub use typed::member::{AsMember, Member};
pub use typed::{kind, ttl};
pub use uuid::{self, Uuid};

pub(crate) use schema::regex::Regex;

#[cfg(feature = "redis")]
mod engine;
#[cfg(feature = "redis")]
mod error;
#[cfg(feature = "redis")]
mod log;
#[cfg(feature = "redis")]
mod stats;
#[cfg(feature = "redis")]
mod transport;
#[cfg(feature = "redis")]
mod wire;

#[cfg(feature = "redis")]
pub use {
    engine::consumer::{ConsumerOptions, ConsumerStats},
    engine::near_cache::{NearOptions, NearStats, TrackingMode},
    engine::subscriber::{SubscriberOptions, SubscriberStats},
    engine::{DeadLetter, StreamId},
    error::{Error, ErrorKind},
    redis,
    stats::EntryStats,
    transport::{ConnectionState, Credentials, Db, DbOptions, Pooled, Server, Settings, Transport},
    typed::consumer::{Consumer, Delivery, Failure},
    typed::group::Group,
    typed::near_cache::NearCache,
    typed::operations::{
        AddOrLoad, Added, Backlog, Batch, BillError, Charge, Entries, Field, Filling, Held,
        LoadError, Many, MeterOp, Op, Operations, Pages, Reset, ScriptOp, Settled, Subtracted,
        Taken, Transaction, WaitingPop, WithRate, batch, get_many, get_or_load_many,
        get_or_load_many_blocking, get_or_load_many_shared, transaction,
    },
    typed::subscriber::{Event, Subscriber, Subscriptions},
    wire::{Command, Connection, Reply, Request},
};

#[cfg(feature = "redis")]
pub(crate) use {
    typed::entry::{Deduplicated, Holds, Members, Unsharded},
    typed::operations::{Loadable, Readable, Writable},
};

#[cfg(feature = "testing")]
pub use transport::testing;

/// Locks a mutex. No lock here is held while its data is half changed, so poisoning means nothing.
#[cfg(feature = "redis")]
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
