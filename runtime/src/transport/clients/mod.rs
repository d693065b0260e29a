//! Adapts the `redis` crate: its clients, from which a `Db` can be made, and its connections, on
//! which an operation can run.

mod blocking;
mod borrowed;
mod cluster;
mod connection;
mod convert;

pub(crate) use blocking::{Blocking, BlockingConnection, block_on};
pub(super) use borrowed::send;
pub(super) use cluster::seeds;
pub(super) use connection::{Client, ClientConnection};

/// What the `redis` crate needs to connect to one node.
type NodeSettings = (redis::ConnectionInfo, redis::AsyncConnectionConfig);
