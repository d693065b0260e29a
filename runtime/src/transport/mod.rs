//! Carries commands to a server. This is the only code that names the `redis` crate.
//!
//! A `TopologyWatcher` follows the primaries. On it stand a `Link`, which mends itself and serves `Db` and
//! consumers, and a `Session`, which holds subscriptions or tracking and is replaced when in doubt.

mod address;
mod blocking;
mod borrowed;
pub(crate) mod clock;
mod cluster;
mod cluster_settings;
mod convert;
mod db;
mod foreign;
mod link;
mod listener;
mod node;
mod sentinel;
mod server;
mod session;
mod socket;
mod task;
#[cfg(feature = "testing")]
pub mod testing;
mod topology;
mod watcher;

pub(crate) use blocking::{Blocking, BlockingConnection, block_on};
pub use db::{Db, DbOptions};
pub use foreign::{Pooled, Transport};
pub(crate) use link::Link;
pub use server::Server;
pub(crate) use session::{HEARTBEAT, Reach, Session};
pub(crate) use socket::{Push, Socket};
pub(crate) use task::{Backoff, Task};
pub(crate) use watcher::TopologyWatcher;
