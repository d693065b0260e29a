//! Decoded values in process memory, kept current by `CLIENT TRACKING`.
//!
//! The engine holds whatever its caller's [`Decode`] makes of a reply, and never looks into it. That
//! function runs only within the caller's own call.
//!
//! # States
//!
//! The cache is *tracking* from when the server has confirmed that on a session until there is any
//! doubt about the session. Then it is *empty*, and reads go to the server, until a new session is
//! confirmed. Each answered heartbeat extends the trust by three heartbeats, and a hit checks that
//! time itself, so a stalled task cannot leave old copies in use.
//!
//! A key is *absent*, *reserved* by the read or write that is in flight, or *held*. An invalidation
//! makes it absent from either state.
//!
//! # Invariants
//!
//! - A reply becomes a copy only if its own reservation still stands. So an invalidation that
//!   overtakes a reply is never lost.
//! - A copy is read on the connection that tracks it, and outlives neither its key's TTL nor `max_age`.
//! - A write through the cache evicts its keys when it ends, even if it fails or is cancelled.
//!
//! `tracking` has the sessions, `redirect` their RESP2 form, `store` the reservations, and `copies`
//! the memory.

mod copies;
mod counter;
mod redirect;
mod store;
mod tracking;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use self::store::Reservation;
use self::tracking::{Tracked, Tracker};
use crate::engine::Plan;
pub use crate::schema::near::{NearSpec, TrackingMode};
use crate::transport::{HEARTBEAT, Link, Task, clock};
use crate::wire::{Command, Connection, Reply, Request, exchange, reply};
use crate::{Error, ErrorKind, Server, Spec};

/// Settings of a near cache that are chosen when it connects.
#[derive(Debug, Clone)]
pub struct NearOptions {
    /// Replaces the registry's mode, for a canary or a rollback. `Broadcast` needs the prefixes
    /// that the registry derives only for that mode.
    pub mode: Option<TrackingMode>,
    /// How often the connections are checked. If one has not answered for three times as long,
    /// nothing is served from memory. The default is one second.
    pub heartbeat: Duration,
}

impl Default for NearOptions {
    fn default() -> Self {
        Self { mode: None, heartbeat: HEARTBEAT }
    }
}

/// What a near cache has done, and what it holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NearStats {
    /// Reads that were served from memory.
    pub hits: u64,
    /// Reads that were not.
    pub misses: u64,
    /// Keys that the server has reported as changed.
    pub invalidations: u64,
    /// Those of them that evicted a copy.
    pub relevant_invalidations: u64,
    /// How often the cache has emptied itself.
    pub flushes: u64,
    /// The copies that it holds.
    pub entries: u64,
    /// An estimate of their memory.
    pub bytes: u64,
    /// Whether tracking is confirmed now, so that reads can be served from memory.
    pub is_tracking: bool,
}

/// A decoded value, of a type that only the caller knows.
pub type Value = Arc<dyn Any + Send + Sync>;

/// What a key reads as.
#[derive(Debug, Clone)]
pub struct Decoded {
    /// `None` is a miss, which is held too.
    pub value: Option<Value>,
    /// An estimate of the value's memory, in bytes.
    pub size: usize,
}

/// Validates and decodes the reply to a key's read. An invalid value is an error, and is not held.
pub type Decode<'a> = &'a (dyn Fn(Reply) -> Result<Decoded, Error> + Sync);

/// A near cache, with connections of its own. Clones share it.
#[derive(Clone)]
pub struct NearCache {
    tracker: Arc<Tracker>,
    _task: Arc<Option<Task>>,
}

impl NearCache {
    /// Connects, turns tracking on, and confirms it. `prefix` is the text of the registry's `Prefix`.
    ///
    /// Made from a [`Db`](crate::Db), it succeeds while Redis is down.
    pub fn connect<'a>(
        spec: &'static NearSpec,
        prefix: &'a str,
        server: Server,
        options: NearOptions,
    ) -> BoxFuture<'a, Result<Self, Error>> {
        Box::pin(async move {
            let (tracker, task) = Tracker::start(spec, prefix, server, options).await?;
            Ok(Self { tracker, _task: Arc::new(task) })
        })
    }

    /// Returns the copy of `key`, if one is held. Otherwise, call [`fetch`](Self::fetch).
    #[inline]
    pub fn get(&self, key: &str) -> Option<Option<Value>> {
        self.tracker.store.get(key)
    }

    /// Reads `key` from the server, and holds the result if it can be kept current. Concurrent calls
    /// share one read. The future is boxed, since a hit should not pay for its size.
    pub fn fetch<'a>(
        &'a self,
        spec: &'static Spec,
        verb: &'static str,
        key: &'a str,
        decode: Decode<'a>,
    ) -> BoxFuture<'a, Result<Option<Value>, Error>> {
        Box::pin(async move {
            let watcher = self.tracker.link.watcher();
            watcher.check_layout(spec.single_server).map_err(|error| error.of(spec))?;
            self.tracker.store.misses.add(1);
            let read = Command::new(verb, key).read_only(true);
            if let Some((session, reservation)) = self.tracker.reserve(spec, key, false) {
                let fill = || self.read_and_fill(&session, &reservation, &read, decode);
                match reservation.result().get_or_init(fill).await {
                    // The slot may be moving, or the connection may have failed. The link copes with both.
                    Err(error) if !error.is_permanent() && error.invalid().is_none() => {}
                    result => return result.clone(),
                }
            }
            let mut link = &self.tracker.link;
            let mut reply = exchange::command(&mut link, &read).await;
            if reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::Connection) {
                reply = exchange::command(&mut link, &read).await;
            }
            Ok(decode(reply?)?.value)
        })
    }

    async fn read_and_fill(
        &self,
        session: &Tracked,
        reservation: &Reservation<'_>,
        read: &Command,
        decode: Decode<'_>,
    ) -> Result<Option<Value>, Error> {
        let asked = clock::now();
        let commands = [read, &Command::new("PTTL", reservation.key)];
        let mut socket = session.socket_for(reservation.key.as_bytes());
        let replies = socket.send_request(Request::pipeline(&commands)).await;
        let replies = replies.inspect_err(|_| self.tracker.abandon(session))?;
        let [stored, ttl] = reply::tuple(Reply::Array(replies))?;
        let is_missing = stored.is_empty();
        let decoded = decode(reply::unless_error(stored)?)?;
        // The server reports an expiry only once it notices it, so the copy has its own deadline.
        let life = match reply::number::<i64>(&reply::unless_error(ttl)?)? {
            -1 => None,
            -2 if is_missing => None,
            millis => Some(u64::try_from(millis).unwrap_or(0)),
        };
        reservation.fill(decoded.clone(), asked, life);
        Ok(decoded.value)
    }

    /// Runs the plan of a key's `set`. With `write_through`, the new value is held at once.
    pub async fn set(&self, plan: &Plan, decode: Decode<'_>) -> Result<(), Error> {
        if let Some(result) = self.write_through(plan, decode).await {
            return result;
        }
        let _evicts = self.evict_written(plan);
        plan.send(&mut self.connection()).await.map(drop).map_err(|error| error.of(plan.spec))
    }

    /// Returns `None` if the write has to go the usual way.
    async fn write_through(&self, plan: &Plan, decode: Decode<'_>) -> Option<Result<(), Error>> {
        // NOLOOP hides a change if this connection is the last writer, which is safe only for a
        // write that replaces everything.
        let set = plan.command.as_ref().ok().filter(|command| command.name() == "SET")?;
        if !self.tracker.writes_through || plan.deletions.len() > 1 {
            return None;
        }
        let key = str::from_utf8(set.key()?).ok()?;
        let (session, reservation) = self.tracker.reserve(plan.spec, key, true)?;
        let asked = clock::now();
        let socket = session.socket_for(key.as_bytes()).keeping_order();
        if let Err(error) = plan.send(&mut &socket).await {
            if matches!(error.code(), Some("MOVED" | "ASK" | "TRYAGAIN" | "READONLY")) {
                return None;
            }
            self.tracker.abandon(&session);
            return Some(Err(error.of(plan.spec)));
        }
        // The command is `SET key value [PX millis]`.
        let written = set.arguments().nth(1).unwrap_or_default();
        let life = set.arguments().nth(3).and_then(|ttl| str::from_utf8(ttl).ok()?.parse().ok());
        if let Ok(decoded) = decode(Reply::Bytes(written.to_vec())) {
            reservation.fill(decoded, asked, life);
        }
        Some(Ok(()))
    }

    /// The connection for writes and loads. Hold [`evict_written`](Self::evict_written) or
    /// [`evict_after`](Self::evict_after) while one runs, so that the next read sees it.
    pub(crate) fn connection(&self) -> &Link {
        &self.tracker.link
    }

    /// Evicts `key` when the result is dropped, so also if a write is cancelled.
    #[must_use]
    pub fn evict_after<'a>(&'a self, key: &'a str) -> impl Send + Sync + 'a {
        self.tracker.store.evict_after(key)
    }

    /// Like [`evict_after`](Self::evict_after), for each key that `plan` changes.
    #[must_use]
    pub fn evict_written<'a>(&'a self, plan: &'a Plan) -> impl Send + Sync + 'a {
        let commands = plan.deletions.iter().chain(&plan.command);
        let keys = commands.filter_map(|command| str::from_utf8(command.key()?).ok());
        keys.map(|key| self.evict_after(key)).collect::<Vec<_>>()
    }

    /// Waits until every change that the server had acknowledged, to anyone, has been applied here.
    pub async fn sync(&self) {
        self.tracker.sync().await;
    }

    /// The counts so far.
    pub fn stats(&self) -> NearStats {
        self.tracker.store.stats()
    }
}

impl fmt::Debug for NearCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NearCache").field(&self.stats()).finish()
    }
}
