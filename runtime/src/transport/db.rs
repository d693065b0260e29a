//! The handle that a service keeps.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::foreign::{CircuitBreaker, Transport};
use super::invalidations::Invalidator;
use super::link::Link;
use super::node::ConnectionState;
use super::server::Server;
use super::settings::Settings;
use super::watcher::TopologyWatcher;
use crate::stats::{Counters, EntryStats};
use crate::wire::{BlockingLink, Command, Connection, Refusals, Reply, Request, exchange};
use crate::{Error, ErrorKind};

/// A service's way to Redis. Pass `&db` to any operation.
///
/// It is cheap to clone, and clones share their connections. It reconnects and follows failovers, and
/// each request has a timeout. It never resends a command after a lost reply.
///
/// ```
/// let db = keyplan_runtime::Db::open("redis://127.0.0.1")?;
/// # Ok::<(), keyplan_runtime::Error>(())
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
    /// How long Redis may be silent before a request fails, and how long into an outage a request
    /// waits for the reconnect. The default is two seconds.
    pub timeout: Duration,
}

impl Default for DbOptions {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(2) }
    }
}

impl Db {
    /// Opens the server at a URL, or what [`Settings`] describe: one server, Sentinel or a cluster.
    ///
    /// It only checks the settings, and connects at the first operation. So it needs no runtime yet,
    /// and succeeds while Redis is down. [`ping`](Self::ping) finds a wrong password early.
    pub fn open(settings: impl Into<Settings>) -> Result<Self, Error> {
        Self::open_with(settings, DbOptions::default())
    }

    /// Like [`open`](Self::open), with other options.
    pub fn open_with(settings: impl Into<Settings>, options: DbOptions) -> Result<Self, Error> {
        let watcher = TopologyWatcher::new(&settings.into())?;
        Ok(Self(Inner::Own(Link::new(watcher, options.timeout))))
    }

    /// Connects with the settings of the `redis` crate's `Client`, `SentinelClient` or `ClusterClient`.
    ///
    /// It succeeds while Redis is down. It fails only if Redis answers and refuses, as it does for a
    /// wrong password.
    pub async fn connect(server: impl Into<Server>) -> Result<Self, Error> {
        Self::connect_with(server, DbOptions::default()).await
    }

    /// Like [`connect`](Self::connect), with other options.
    pub async fn connect_with(
        server: impl Into<Server>,
        options: DbOptions,
    ) -> Result<Self, Error> {
        let db = Self(Inner::Own(Link::new(server.into().watcher(), options.timeout)));
        match (&db).send_request(Request::pipeline(&[&ping()])).await {
            Err(error) if !error.is_outage() => Err(error),
            _ => Ok(db),
        }
    }

    pub(crate) fn on_link(link: Link) -> Self {
        Self(Inner::Own(link))
    }

    /// Uses a pool or another client, which does its own connecting.
    pub fn new(transport: impl Transport) -> Self {
        Self::new_with(transport, DbOptions::default())
    }

    /// Like [`new`](Self::new), with other options.
    pub fn new_with(transport: impl Transport, options: DbOptions) -> Self {
        Self(Inner::Foreign(CircuitBreaker::new(transport, options.timeout).into()))
    }

    #[doc(hidden)]
    pub fn known_refusals(&self) -> &Refusals {
        match &self.0 {
            Inner::Own(link) => link.known_refusals(),
            Inner::Foreign(transport) => &transport.refusals,
        }
    }

    /// Checks that Redis answers and accepts the login. In a cluster it asks one primary. It does not
    /// wait for a reconnect.
    pub async fn ping(&self) -> Result<(), Error> {
        exchange::command(&mut &*self, &ping()).await.map(drop)
    }

    /// Whether Redis is reachable. It sends nothing.
    pub fn state(&self) -> ConnectionState {
        match &self.0 {
            Inner::Own(link) => link.state(),
            Inner::Foreign(transport) => transport.state(),
        }
    }

    /// The counts of each entry that has any, by its name. They include its clones, and the consumers
    /// and near caches that were made from it.
    pub fn stats(&self) -> BTreeMap<&'static str, EntryStats> {
        self.counters().stats()
    }

    #[doc(hidden)]
    #[inline]
    pub fn counters(&self) -> &Counters {
        match &self.0 {
            Inner::Own(link) => Link::counters(link),
            Inner::Foreign(transport) => &transport.counters,
        }
    }
}

fn ping() -> Command {
    Command::words("PING").optional()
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

    fn blocking_link(&self) -> Option<Arc<dyn BlockingLink>> {
        if let Inner::Own(link) = &self.0 { link.blocking_link() } else { None }
    }

    fn invalidate_later(&self, deletions: &mut dyn Iterator<Item = Command>) {
        match &self.0 {
            Inner::Own(link) => link.invalidate_later(deletions),
            Inner::Foreign(transport) => transport.invalidate_later(deletions),
        }
    }

    #[inline]
    fn counters(&self) -> &Counters {
        Db::counters(self)
    }

    #[inline]
    fn is_invalidating(&self, key: &str) -> bool {
        match &self.0 {
            Inner::Own(link) => link.is_invalidating(key),
            Inner::Foreign(transport) => transport.is_invalidating(key),
        }
    }

    fn refusals(&self) -> Option<&Refusals> {
        Some(self.known_refusals())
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
            Inner::Own(link) => link,
            Inner::Foreign(_) => {
                let text = "this needs a connection of its own, so pass a `Db` from `Db::open` or \
                            `Db::connect`";
                let error = Error::stated(ErrorKind::InvalidInput, text);
                Link::new(TopologyWatcher::fixed(Err(error)), Duration::ZERO)
            }
        })
    }
}

impl fmt::Debug for Db {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Db").finish_non_exhaustive()
    }
}
