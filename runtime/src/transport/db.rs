//! The handle that a service keeps.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::foreign::{CircuitBreaker, Transport};
use super::link::Link;
use super::server::Server;
use super::watcher::TopologyWatcher;
use crate::wire::{Command, Connection, Reply, Request};
use crate::{Error, ErrorKind};

/// A service's way to Redis. Pass `&db` to any operation.
///
/// It is cheap to clone, and clones share their connections. Each request has a timeout. While Redis
/// is down, requests fail at once, and a background task notices when it is back.
///
/// ```no_run
/// # async fn f() -> Result<(), keyplan_runtime::Error> {
/// let client = redis::Client::open("redis://127.0.0.1")?;
/// let db = keyplan_runtime::Db::connect(&client).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Db(Inner);

#[derive(Clone)]
enum Inner {
    Own(Link),
    Foreign(Arc<CircuitBreaker>),
}

/// Settings of a [`Db`].
#[derive(Debug, Clone)]
pub struct DbOptions {
    /// How long a request may take, and how long Redis may be silent before it counts as down. A
    /// large request gets a second more for each megabyte. The default is two seconds.
    pub timeout: Duration,
}

impl Default for DbOptions {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(2) }
    }
}

impl Db {
    /// Connects to one server, a Sentinel group or a cluster, and follows its failovers.
    ///
    /// It succeeds while Redis is down. It fails only if Redis answers and refuses, as it does for a
    /// wrong password. The `Db` never resends a command after a lost reply.
    pub async fn connect(server: impl Into<Server>) -> Result<Self, Error> {
        Self::connect_with(server, DbOptions::default()).await
    }

    /// The same, with other settings.
    pub async fn connect_with(
        server: impl Into<Server>,
        options: DbOptions,
    ) -> Result<Self, Error> {
        let db = Self::lazy(server.into(), &options);
        match (&db).send_request(Request::pipeline(&[&Command::words("PING")])).await {
            Err(error) if !error.is_outage() => Err(error),
            _ => Ok(db),
        }
    }

    /// It connects when it is first used.
    pub(super) fn lazy(server: Server, options: &DbOptions) -> Self {
        Self(Inner::Own(Link::new(server, options.timeout)))
    }

    /// Uses a pool or another client, which does its own connecting.
    pub fn new(transport: impl Transport) -> Self {
        Self::new_with(transport, DbOptions::default())
    }

    /// The same, with other settings.
    pub fn new_with(transport: impl Transport, options: DbOptions) -> Self {
        Self(Inner::Foreign(CircuitBreaker::new(transport, options.timeout).into()))
    }
}

impl Connection for &Db {
    #[inline]
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        match &self.0 {
            Inner::Own(link) => link.exchange(request).await,
            Inner::Foreign(transport) => transport.exchange(request).await,
        }
    }

    fn share(&self) -> Option<Self> {
        Some(self)
    }

    fn can_block(&self) -> bool {
        matches!(self.0, Inner::Own(_))
    }

    fn identity(&self) -> Option<usize> {
        match &self.0 {
            Inner::Own(link) => link.identity(),
            Inner::Foreign(transport) => Some(Arc::as_ptr(transport).addr()),
        }
    }

    fn primary_of(&self, slot: u16) -> Option<usize> {
        if let Inner::Own(link) = &self.0 { link.primary_of(slot) } else { None }
    }
}

/// Subscribers, consumers and near caches open connections of their own to the same servers.
impl From<Db> for Server {
    fn from(db: Db) -> Self {
        Self::of_db(match db.0 {
            Inner::Own(link) => link.watcher().clone(),
            Inner::Foreign(_) => TopologyWatcher::fixed(Err(Error::stated(
                ErrorKind::InvalidInput,
                "this needs a connection of its own, so pass a client or a `Db` from `Db::connect`",
            ))),
        })
    }
}

impl fmt::Debug for Db {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Db").finish_non_exhaustive()
    }
}
