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
//! - A copy in a scope is held only until that scope's generation changes.
//! - A write through the cache evicts its keys when it ends, even if it fails or is cancelled.
//!
//! `tracking` has the sessions, `redirect` their RESP2 form, `store` the reservations, and `copies`
//! the memory.

mod copies;
mod redirect;
mod store;
mod tracking;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, try_join_all};

use self::store::Reservation;
use self::tracking::{Tracked, Tracker};
use super::checks::{self, Checks};
use super::send::CacheWrites;
use super::{Key, Plan, contents, miss};
pub use crate::schema::near::{NearSpec, TrackingMode};
use crate::stats::Counter;
use crate::transport::{HEARTBEAT, Task, clock};
use crate::wire::{Command, Connection, Reply, Request, reply};
use crate::{Db, Error, ErrorKind, Server};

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
        self.tracker.store.get(key, true)
    }

    /// Like [`get`](Self::get), for a caller that has a loader. Its cache fill counts a miss.
    #[inline]
    pub fn get_before_load(&self, key: &str) -> Option<Option<Value>> {
        self.tracker.store.get(key, false)
    }

    /// Reads `key` from the server, and holds the result if it can be kept current. Concurrent calls
    /// share one read. The future is boxed, since a hit should not pay for its size.
    pub fn fetch<'a>(
        &'a self,
        key: Key<'a>,
        decode: Decode<'a>,
    ) -> BoxFuture<'a, Result<Option<Value>, Error>> {
        Box::pin(async move {
            let (db, spec) = (self.db(), key.spec);
            let read = (Checks::all(&key), contents::read(spec, &key.text));
            let fetched = self.read(&key, read, decode).await;
            let value = fetched.or_else(|error| miss(db.counters(), spec, error).map(|()| None));
            let value = value.inspect_err(|error| db.counters().add_error(spec, error))?;
            db.counters().add(
                spec,
                if value.is_some() { Counter::Hits } else { Counter::Misses },
                1,
            );
            Ok(value)
        })
    }

    /// Like [`fetch`](Self::fetch), for a caller that has a loader. It waits for no reconnect, nor
    /// past `deadline`. Pass its error to the [`CacheFill`](super::cache_fill::CacheFill).
    pub fn fetch_before_load<'a>(
        &'a self,
        key: Key<'a>,
        deadline: Instant,
        decode: Decode<'a>,
    ) -> BoxFuture<'a, Result<Option<Value>, Error>> {
        Box::pin(async move {
            let read = contents::read(key.spec, &key.text).optional();
            let read = self.read(&key, (Checks::all(&key).optional(), read), decode);
            let value = tokio::time::timeout_at(deadline.into(), read).await;
            let value = value.map_err(|_| Error::timeout())??;
            self.db().counters().add(key.spec, Counter::Hits, value.is_some().into());
            Ok(value)
        })
    }

    async fn read(
        &self,
        key: &Key<'_>,
        read: (Checks, Command),
        decode: Decode<'_>,
    ) -> Result<Option<Value>, Error> {
        let spec = key.spec;
        self.tracker.watcher.check_layout(spec.single_server).map_err(|error| error.of(spec))?;
        let mut db = self.db();
        self.tracker.store.count(Counter::Misses);
        if read.0.is_invalidating(&db, &key.text) {
            return Ok(None);
        }
        let decode = &|reply| decode(contents::plain(spec, reply)?);
        if let Some((session, reservation)) = self.tracker.reserve(spec, &key.text, false) {
            let fill = || self.read_and_fill(&session, &reservation, &read, decode);
            match reservation.result().get_or_init(fill).await {
                // The slot may be moving, or the connection may have failed. The `Db` copes with both.
                Err(error) if !error.is_permanent() && error.invalid().is_none() => {}
                result => return result.clone(),
            }
        }
        let reads = [read];
        let mut reply = checks::read(&mut db, &reads).await.remove(0);
        if reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::Connection) {
            reply = checks::read(&mut db, &reads).await.remove(0);
        }
        Ok(decode(reply?)?.value)
    }

    async fn read_and_fill(
        &self,
        session: &Tracked,
        reservation: &Reservation<'_>,
        (checks, read): &(Checks, Command),
        decode: Decode<'_>,
    ) -> Result<Option<Value>, Error> {
        let asked = clock::now();
        let generations = reservation.watch(checks.generations());
        // Each command goes to the connection that tracks its key.
        let send = async |commands: &[&Command]| {
            let mut socket = session.socket_for(commands[0].key().unwrap_or_default());
            let replies = socket.send_request(Request::pipeline(commands)).await;
            replies.inspect_err(|_| self.tracker.abandon(session))
        };
        let (of_scopes, of_key) = checks.commands.split_at(generations.len());
        let time_left = Command::new("PTTL", reservation.key);
        let mut requests: Vec<_> = of_scopes.iter().map(|command| vec![command]).collect();
        requests.push(of_key.iter().chain([read, &time_left]).collect());
        let replies = try_join_all(requests.iter().map(|commands| send(commands))).await?;
        let outcomes = &mut replies.into_iter().flatten().map(reply::unless_error);
        let is_current = checks.pass(outcomes)?;
        let (Some(stored), Some(ttl)) = (outcomes.next(), outcomes.next()) else {
            return Err(Error::unexpected());
        };
        let stored = if is_current { stored? } else { Reply::Nil };
        let is_missing = stored.is_empty();
        let decoded = decode(stored)?;
        // The server reports an expiry only once it notices it, so the copy has its own deadline.
        let life = match reply::number::<i64>(&ttl?)? {
            -1 => None,
            -2 if is_missing => None,
            millis => Some(u64::try_from(millis).unwrap_or(0)),
        };
        reservation.fill(decoded.clone(), asked, life, generations);
        Ok(decoded.value)
    }

    /// Runs the plan of a key's `set`. With `write_through`, the new value is held at once.
    pub async fn set(&self, plan: &Plan, decode: Decode<'_>) -> Result<(), Error> {
        match self.write_through(plan, decode).await {
            Some(result) => result,
            None => self.run(plan, &reply::nothing).await,
        }
    }

    /// Returns `None` if the write has to go the usual way.
    async fn write_through(&self, plan: &Plan, decode: Decode<'_>) -> Option<Result<(), Error>> {
        // NOLOOP hides a change if this connection is the last writer, which is safe only for a
        // write that replaces everything.
        let set = plan.command.as_ref().ok().filter(|command| command.name() == "SET")?;
        let key = set.key_text()?;
        let is_alone = plan.spec.invalidates.is_empty()
            && plan.scoped.is_none()
            && !self.db().is_invalidating(key);
        if !self.tracker.writes_through || !is_alone {
            return None;
        }
        let (session, reservation) = self.tracker.reserve(plan.spec, key, true)?;
        let asked = clock::now();
        let socket = session.socket_for(key.as_bytes()).keeping_order();
        // The socket cannot finish a failed write later, so the `Db` does.
        let plans = [plan];
        let writes = CacheWrites::begin(&self.db(), &plans);
        let outcome = plan.run(&mut &socket, &Ok).await;
        let code = outcome.as_ref().err().and_then(Error::code);
        if matches!(code, Some("MOVED" | "ASK" | "TRYAGAIN" | "READONLY")) {
            writes.end([]);
            return None;
        }
        writes.end([&outcome]);
        if let Err(error) = outcome {
            self.tracker.abandon(&session);
            self.db().counters().add_error(plan.spec, &error);
            return Some(Err(error));
        }
        // The command is `SET key value [PX millis]`.
        let written = set.arguments().nth(1).unwrap_or_default();
        let life = set.arguments().nth(3).and_then(|ttl| str::from_utf8(ttl).ok()?.parse().ok());
        if let Ok(decoded) =
            contents::plain(plan.spec, Reply::Bytes(written.to_vec())).and_then(decode)
        {
            reservation.fill(decoded, asked, life, Box::default());
        }
        Some(Ok(()))
    }

    /// Runs any plan, and then evicts each key that it has changed.
    pub async fn run<T>(
        &self,
        plan: &Plan,
        decode: &(dyn Fn(Reply) -> Result<T, Error> + Sync),
    ) -> Result<T, Error> {
        let commands = plan.deletions.iter().chain(&plan.command);
        let keys = commands
            .filter_map(Command::key_text)
            .chain(plan.written_caches.iter().map(String::as_str));
        let _evicts: Vec<_> = keys.map(|key| self.evict_after(key)).collect();
        plan.run(&mut self.db(), decode).await
    }

    /// What its writes go through. Use it for a load, and hold [`evict_after`](Self::evict_after)
    /// meanwhile, so that the next read sees the loaded value.
    pub fn db(&self) -> &Db {
        &self.tracker.db
    }

    /// Evicts `key` when the result is dropped, so also if a write is cancelled.
    #[must_use]
    pub fn evict_after<'a>(&'a self, key: &'a str) -> impl Send + Sync + 'a {
        self.tracker.store.evict_after(key)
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
