//! Carries commands to Redis, and hides reconnects and failovers from the rest of the runtime.
//!
//! # The parts, from the bottom up
//!
//! | Part | Job |
//! |---|---|
//! | `Address` | One node, and how to connect to it. It comes from `Settings` or from a `redis` client. |
//! | `Socket` | One connection, which many requests share. It never reconnects. |
//! | `TopologyWatcher` | Knows the primaries. It polls Sentinel or the cluster, and sooner after a failure. |
//! | `Node` | Keeps a socket open to one primary, and knows when that is down. |
//! | `Link` | Sends each request to the node of its key, and follows a cluster's redirects. |
//! | `Db` | The user's handle: a link, or a `CircuitBreaker` around a pool or another client. |
//! | `Session` | Sockets that hold subscriptions or tracking. Its owner replaces it after any fault. |
//!
//! A socket speaks RESP itself, through a `Multiplexer`. The exception is a `redis` client whose TLS
//! settings, resolver or credentials cannot be read, and which therefore makes its own connections.
//! `clients` has that, and the adapters for the `redis` crate's own connections.
//!
//! # The states of a node
//!
//! ```text
//!                    connected
//!   Connecting ──────────────────▶ Up ───── closed, or READONLY ─────▶ Connecting
//!       │                         ▲  │
//!       │ failed        connected │  │ silent for `timeout`
//!       └─────────▶ Down ─────────┘  └──────▶ Down
//! ```
//!
//! For the first `timeout` of an outage, a request waits for `Up`. After that it fails at once, and
//! only the node's task keeps trying. A node is retired when its server stops being a primary.
//!
//! # Invariants
//!
//! - A request is sent again only if it certainly has not run: it never left this process, or a
//!   cluster redirected it. An error says whether the request was sent.
//! - A timeout measures silence. A request does not time out while bytes move on its connection,
//!   up to a bound.
//! - A write that got no reply does not land after a later write to its key. `LateWrites` holds the
//!   later one back until the old connection has answered or is dead.
//! - A cached key whose invalidation failed reads as a miss, until `Invalidations` has deleted it.
//! - Any future may be dropped. Its reply is then thrown away, and never reaches another caller.

mod address;
mod clients;
pub(crate) mod clock;
mod cluster;
mod credentials;
mod db;
mod dial;
mod foreign;
pub mod inspect;
mod invalidations;
mod late_writes;
mod link;
mod multiplexer;
mod node;
mod pooled;
mod push;
mod resp;
mod sentinel;
mod server;
mod session;
mod settings;
mod socket;
mod task;
#[cfg(feature = "testing")]
pub mod testing;
mod tls;
mod topology;
mod watcher;

pub(crate) use clients::{Blocking, BlockingConnection, block_on};
pub use credentials::Credentials;
pub use db::{Db, DbOptions};
pub use foreign::Transport;
pub(crate) use link::Link;
pub use node::ConnectionState;
pub use pooled::Pooled;
pub(crate) use push::Push;
pub use server::Server;
pub(crate) use session::{HEARTBEAT, Reach, Session};
pub use settings::Settings;
pub(crate) use socket::Socket;
pub(crate) use task::{Backoff, Task};
pub(crate) use watcher::TopologyWatcher;
