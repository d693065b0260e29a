//! Adapts the `redis` crate: its clients, from which a `Db` can be made, and its connections and
//! pools, on which an operation can run.

mod blocking;
mod borrowed;
mod cluster;
mod connection;
mod convert;
mod pooled;
mod sentinel;

pub(crate) use blocking::{Blocking, BlockingConnection, block_on};
pub(super) use cluster::seeds;
pub(super) use connection::{Client, ClientConnection, address_of};
pub use pooled::Pooled;
pub(super) use sentinel::SentinelClientFinder;
