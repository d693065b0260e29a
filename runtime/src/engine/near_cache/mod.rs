//! The near cache: decoded values in process memory, kept current by `CLIENT TRACKING`.

mod copies;
mod counter;
mod load;
mod redirect;
mod store;
mod tracking;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use crate::operations::miss;
use crate::transport::{HEARTBEAT, Task, clock};
use crate::typed::key::AsKey;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, Connection, Reply, Request, exchange, reply};
use crate::{Entry, Error, Holds, Op, Readable, Server, Writable};
use copies::Shared;
use futures_util::future::BoxFuture;
use store::{Decoded, Loaded};
use tracking::Tracker;

/// How a near cache learns of changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrackingMode {
    /// The server reports every write under the tracking prefixes.
    Broadcast,
    /// The server remembers each key that was read, and reports its next change.
    Keys,
    /// The server reports every write to any key. This is only for measuring what the prefixes save.
    Unfiltered,
    /// Nothing is held, and every read goes to the server.
    Off,
}

/// A service's `near_cache`, as the registry declares it.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct NearSpec {
    pub service: &'static str,
    pub mode: TrackingMode,
    pub redirect: bool,
    pub write_through: bool,
    pub max_size: u64,
    pub max_age: Duration,
    pub prefixes: &'static [&'static str],
    /// These follow the registry's `Prefix`.
    pub prefixes_after: &'static [&'static str],
}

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

/// The near cache of the service `S`. Each generated near cache dereferences to one.
///
/// It is cheap to clone and to share between threads. Whenever it cannot be sure that it is being
/// told of changes, it is empty and reads go to the server.
pub struct NearCache<S> {
    tracker: Arc<Tracker>,
    _keeper: Arc<Option<Task>>,
    service: PhantomData<fn() -> S>,
}

impl<S> NearCache<S> {
    #[doc(hidden)]
    pub async fn connect(
        spec: &'static NearSpec,
        prefix: &str,
        server: Server,
        options: NearOptions,
    ) -> Result<Self, Error> {
        let (tracker, keeper) = erased(Tracker::start(spec, prefix, server, options)).await?;
        Ok(Self { tracker, _keeper: Arc::new(keeper), service: PhantomData })
    }

    /// Reads a value, from memory if it can. Absence is held too. An invalid value is never held,
    /// and is a logged miss for a cache and an error for a `kv`.
    #[inline]
    pub async fn get<E: Entry, K: Readable<E>, T>(
        &self,
        key: &impl AsKey<E, K, T>,
    ) -> Result<K::Found<Arc<K::Value>>, Error>
    where
        S: Holds<E>,
    {
        let key = key.as_key().as_str();
        let value = match self.tracker.store.get(key) {
            Some(value) => value,
            None => erased(self.fetch::<E, K>(key))
                .await
                .or_else(|error| miss(E::SPEC, error).map(|()| None))?,
        };
        K::found(value.and_then(|value| value.downcast().ok()))
    }

    async fn fetch<E: Entry, K: Readable<E>>(&self, key: &str) -> Loaded {
        let Tracker { store, link, .. } = &*self.tracker;
        store.misses.add(1);
        if let Some((session, placeholder)) = self.tracker.reserve(key, false) {
            let tracked = placeholder.shared().get_or_init(|| async {
                let asked = clock::now();
                let commands = [&Command::new(K::READ, key), &Command::new("PTTL", key)];
                let mut node = session.socket_for(key.as_bytes());
                let replies = node.send_request(Request::pipeline(&commands)).await;
                let [value, ttl] = reply::tuple(Reply::Array(
                    replies.inspect_err(|_| self.tracker.doubt(&session))?,
                ))?;
                let (value, is_absent) = decode::<E, K>(reply::unless_error(value)?)?;
                // The server reports an expiry only once it notices it, so the copy has its own deadline.
                let life = match reply::number::<i64>(&reply::unless_error(ttl)?)? {
                    -1 => None,
                    -2 if is_absent => None,
                    millis => Some(u64::try_from(millis).unwrap_or(0)),
                };
                placeholder.fill(value.clone(), asked, life);
                Ok(value.value)
            });
            match tracked.await {
                // The slot may be moving, or the connection may have failed. The link copes with both.
                Err(error) if !error.is_permanent() && error.invalid().is_none() => {}
                loaded => return loaded.clone(),
            }
        }
        let read = Command::new(K::READ, key);
        let reply = match exchange::command(&mut &*link, &read).await {
            Err(error) if error.kind() == crate::ErrorKind::Connection => {
                exchange::command(&mut &*link, &read).await
            }
            reply => reply,
        };
        Ok(decode::<E, K>(reply?)?.0.value)
    }

    /// Validates and stores a value. Once this has returned, no read through this cache sees the
    /// older one. With `write_through`, the new value is held at once.
    pub async fn set<E: Entry, K: Writable<E>, T: HasTtl>(
        &self,
        key: &impl AsKey<E, K, T>,
        value: &K::Input,
    ) -> Result<(), Error>
    where
        S: Holds<E>,
    {
        let key = key.as_key();
        let op = K::write_whole(key, value);
        // NOLOOP hides a change if this connection is the last writer, which is safe only for a
        // write that replaces everything.
        let is_plain = |set: &&Command| set.name() == "SET" && E::INVALIDATES.is_empty();
        let plain_set =
            op.plan.command.as_ref().ok().filter(is_plain).filter(|_| self.tracker.writes_through);
        if let Some((request, (session, placeholder))) =
            plain_set.and_then(|request| Some((request, self.tracker.reserve(key.as_str(), true)?)))
        {
            let asked = clock::now();
            match op.run(session.socket_for(key.as_str().as_bytes())).await {
                Ok(()) => {
                    let written =
                        Reply::Bytes(request.arguments().nth(1).unwrap_or_default().to_vec());
                    let life = request
                        .arguments()
                        .nth(3)
                        .and_then(|millis| str::from_utf8(millis).ok()?.parse().ok());
                    if let Ok((value, _)) = decode::<E, K>(written) {
                        placeholder.fill(value, asked, life);
                    }
                    return Ok(());
                }
                Err(error)
                    if matches!(error.code(), Some("MOVED" | "ASK" | "TRYAGAIN" | "READONLY")) => {}
                Err(error) => {
                    self.tracker.doubt(&session);
                    return Err(error);
                }
            }
        }
        self.run(&op).await
    }

    /// Deletes a key, and returns whether it existed.
    pub async fn delete<E: Entry, K: Readable<E>, T: TtlState>(
        &self,
        key: &impl AsKey<E, K, T>,
    ) -> Result<bool, Error>
    where
        S: Holds<E>,
    {
        self.run(&key.as_key().delete_any()).await
    }

    /// Runs any operation, and then drops the copy of its key. Use it for a change to one field, so
    /// that the next read sees that change.
    pub async fn run<R>(&self, op: &Op<R>) -> Result<R, Error> {
        let keys = op
            .plan
            .deletions
            .iter()
            .chain(&op.plan.command)
            .filter_map(|command| str::from_utf8(command.key()?).ok());
        let _evicts: Vec<_> = keys.map(|key| self.tracker.store.evict_after(key)).collect();
        op.run(&self.tracker.link).await
    }

    /// Waits until every change that the server had acknowledged, to anyone, has been applied here.
    /// Without this, another client's write takes a moment to arrive.
    pub async fn sync(&self) {
        self.tracker.sync().await;
    }

    /// The counts so far.
    pub fn stats(&self) -> NearStats {
        self.tracker.store.stats()
    }
}

/// Returns the copy to hold, and whether the key was missing.
fn decode<E: Entry, K: Readable<E>>(reply: Reply) -> Result<(Decoded, bool), Error> {
    let stored = K::decode_reply(reply)?;
    let is_absent = stored.is_none();
    let value = if is_absent { K::absent()? } else { stored };
    let size = value.as_ref().map_or(0, |value| {
        crate::schema::codec::allocation(size_of::<K::Value>() + 16) + K::heap_size(value)
    });
    Ok((
        Decoded { spec: E::SPEC, value: value.map(|value| Arc::new(value) as Shared), size },
        is_absent,
    ))
}

impl<S> Clone for NearCache<S> {
    fn clone(&self) -> Self {
        Self {
            tracker: Arc::clone(&self.tracker),
            _keeper: Arc::clone(&self._keeper),
            service: PhantomData,
        }
    }
}

impl<S> fmt::Debug for NearCache<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NearCache").field(&self.stats()).finish()
    }
}

/// Boxes a future of `redis`. Those are large, which a hit should not pay for, and their types nest
/// deeply enough to exhaust a caller's recursion limit.
fn erased<'a, T>(future: impl Future<Output = T> + Send + 'a) -> BoxFuture<'a, T> {
    Box::pin(future)
}
