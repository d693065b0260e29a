//! Turns tracking on, confirms it, and empties the store whenever it is in doubt.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::redirect::Listener;
use super::store::{Reservation, Store};
use super::{NearOptions, NearSpec, TrackingMode};
use crate::transport::{Backoff, Push, Reach, Session, Socket, Task, TopologyWatcher, clock};
use crate::wire::{Command, Reply, exchange, reply};
use crate::{Db, Error, Invalid, Server, Spec, locked};

pub(super) struct Tracker {
    spec: &'static NearSpec,
    pub watcher: TopologyWatcher,
    mode: TrackingMode,
    heartbeat: Duration,
    /// Sorted, and none begins with another. Empty unless the mode is broadcast.
    prefixes: Vec<String>,
    pub writes_through: bool,
    pub store: Arc<Store>,
    /// For writes, and for reads whose result is not stored.
    pub db: Db,
    current: Mutex<Option<Arc<Tracked>>>,
    sessions: AtomicU64,
}

/// A session with tracking on.
pub(super) struct Tracked {
    number: u64,
    session: Session,
    /// Under `transport: redirect`, the connection that gets the invalidations.
    listener: Option<Listener>,
    /// What [`own_slots`] returned for each primary when tracking began.
    slots: Vec<String>,
}

impl Deref for Tracked {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Tracker {
    pub async fn start(
        spec: &'static NearSpec,
        prefix: &str,
        server: Server,
        options: NearOptions,
    ) -> Result<(Arc<Self>, Option<Task>), Error> {
        let mode = options.mode.unwrap_or(spec.mode);
        let mut prefixes = Vec::new();
        if mode == TrackingMode::Broadcast {
            prefixes.extend(spec.prefixes.iter().map(|&whole| whole.to_owned()));
            prefixes.extend(spec.prefixes_after.iter().map(|own| format!("{prefix}{own}")));
        }
        prefixes.sort();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        let refuse = |expected| Err(Invalid::new(expected).of(spec.service).into());
        if mode == TrackingMode::Broadcast && prefixes.is_empty() {
            return refuse("`mode: broadcast` in the registry, which derives the prefixes for it");
        }
        let watcher = server.watcher();
        if spec.redirect && watcher.is_cluster() && mode != TrackingMode::Off {
            return refuse("`transport: resp3` for a cluster");
        }
        let tracker = Arc::new(Self {
            spec,
            db: Db::on_link(server.link(&watcher, options.heartbeat * 2)),
            watcher,
            mode,
            heartbeat: options.heartbeat,
            prefixes,
            writes_through: spec.write_through && mode == TrackingMode::Broadcast,
            store: Arc::new(Store::new(spec.max_size, spec.max_age, server.counters())),
            current: Mutex::default(),
            sessions: AtomicU64::new(0),
        });
        if mode == TrackingMode::Off {
            return Ok((tracker, None));
        }
        let tracked = match tracker.open().await {
            Err(error) if server.starts_despite(&error) => None,
            tracked => Some(tracked?),
        };
        Ok((Arc::clone(&tracker), Some(Task::spawn(tracker.keep_tracking(tracked)))))
    }

    /// The session and a reservation, if a copy of `key` could be kept current now.
    pub fn reserve<'a>(
        &'a self,
        spec: &'static Spec,
        key: &'a str,
        is_write: bool,
    ) -> Option<(Arc<Tracked>, Reservation<'a>)> {
        // A key under another `Prefix` than the one that the cache connected with is not tracked.
        let is_covered =
            self.prefixes.is_empty() || self.prefixes.iter().any(|prefix| key.starts_with(prefix));
        let tracked = locked(&self.current).clone().filter(|_| is_covered)?;
        let reservation = self.store.reserve(tracked.number, spec, key, is_write)?;
        Some((tracked, reservation))
    }

    /// Gives up a session, at once.
    pub fn abandon(&self, tracked: &Tracked) {
        self.store.end(tracked.number);
        tracked.abandon();
    }

    pub async fn sync(&self) {
        let Some(tracked) = locked(&self.current).clone() else { return };
        // The server can queue an invalidation behind a reply of the same cycle, but not behind two.
        if self.round_trip(&tracked).await.is_err() || self.round_trip(&tracked).await.is_err() {
            self.abandon(&tracked);
        }
    }

    /// Passes through every connection that invalidations come on, which renews the trust in them.
    async fn round_trip(&self, tracked: &Tracked) -> Result<(), Error> {
        let asked = clock::now();
        if let Some(listener) = &tracked.listener {
            listener.round_trip(&tracked.sockets[0]).await?;
        } else if own_slots(tracked).await? != tracked.slots {
            return Err(Error::disconnected("a slot is moving"));
        }
        self.store.extend(tracked.number, self.trust_from(asked));
        Ok(())
    }

    fn trust_from(&self, asked: u64) -> u64 {
        asked + (self.heartbeat * 3).as_millis() as u64
    }

    async fn keep_tracking(self: Arc<Self>, mut first: Option<Arc<Tracked>>) {
        loop {
            let tracked = match first.take() {
                Some(tracked) => tracked,
                None => self.reopen().await,
            };
            let error = tracked.watch(|| self.round_trip(&tracked)).await;
            self.store.end(tracked.number);
            *locked(&self.current) = None;
            tracing::warn!(service = self.spec.service, %error, "the near cache is empty until tracking is back");
        }
    }

    async fn reopen(&self) -> Arc<Tracked> {
        let mut backoff = Backoff::default();
        loop {
            backoff.wait().await;
            match self.open().await {
                Ok(tracked) => return tracked,
                Err(error) => crate::log::warn(&error, "a near cache cannot track yet"),
            }
        }
    }

    async fn open(&self) -> Result<Arc<Tracked>, Error> {
        let number = self.sessions.fetch_add(1, Ordering::Relaxed);
        let store = Arc::clone(&self.store);
        let on_push = move |push| {
            match push {
                Push::Invalidated(keys) => store.invalidate(&keys),
                Push::Closed => store.end(number),
                _ => {}
            }
            true
        };
        let session = Session::open(
            &self.watcher,
            Reach::All,
            self.heartbeat,
            (!self.spec.redirect).then(|| Arc::new(on_push) as _),
        )
        .await?;
        if session.is_replica {
            return Err(Error::disconnected(
                "the server is a replica, which can fall behind unnoticed; a near cache needs the primary",
            ));
        }
        let listener = if self.spec.redirect {
            Some(Listener::start(&session, Arc::clone(&self.store), number, self.heartbeat).await?)
        } else {
            None
        };
        let asked = clock::now();
        let target = listener.as_ref().map(|listener| listener.client_id);
        let enables: Vec<_> =
            session.sockets.iter().map(|node| self.enable(node, target)).collect();
        try_join_all(enables).await?;
        let slots = if session.is_cluster() { own_slots(&session).await? } else { Vec::new() };
        let tracked = Arc::new(Tracked { number, session, listener, slots });
        self.store.begin(number, self.trust_from(asked));
        *locked(&self.current) = Some(Arc::clone(&tracked));
        Ok(tracked)
    }

    async fn enable(&self, mut node: &Socket, redirect: Option<u64>) -> Result<(), Error> {
        let is_broadcast = self.mode != TrackingMode::Keys;
        let mut command = Command::words("CLIENT TRACKING ON")
            .arg(redirect.map(|_| "REDIRECT"))
            .arg(redirect)
            .arg(is_broadcast.then_some("BCAST"))
            .arg(self.writes_through.then_some("NOLOOP"));
        for prefix in &self.prefixes {
            command = command.arg("PREFIX").arg(prefix);
        }
        exchange::command(&mut node, &command).await?;

        let info = reply::alternating(node.ask("CLIENT TRACKINGINFO").await?)?;
        let field = |name: &[u8]| {
            info.chunks_exact(2)
                .find(|pair| reply::bytes(&pair[0]).ok() == Some(name))
                .map_or(Reply::Nil, |pair| pair[1].clone())
        };
        let words = |name| {
            let words = reply::list(field(name))?;
            words
                .iter()
                .map(|word| reply::text(word).map(str::to_owned))
                .collect::<Result<Vec<_>, _>>()
        };
        let (flags, mut prefixes) = (words(b"flags")?, words(b"prefixes")?);
        // No prefix shows as the empty one.
        prefixes.retain(|prefix| !prefix.is_empty());
        prefixes.sort();
        let has = |flag: &str| flags.iter().any(|found| found == flag);
        let is_confirmed = has("on")
            && !has("broken_redirect")
            && has("bcast") == is_broadcast
            && has("noloop") == self.writes_through
            && prefixes == self.prefixes
            && reply::number::<u64>(&field(b"redirect")).ok() == Some(redirect.unwrap_or(0));
        if !is_confirmed {
            return Err(Error::disconnected(
                "the server does not confirm the tracking that was asked for",
            ));
        }
        Ok(())
    }
}

/// Passes through each socket. In a cluster, it returns each node's slots with those that are moving.
///
/// A key that appears while its slot moves is written on another node, which may not be tracking it.
async fn own_slots(session: &Session) -> Result<Vec<String>, Error> {
    if !session.is_cluster() {
        return session.sockets[0].ask("PING").await.map(|_| Vec::new());
    }
    let asks: Vec<_> = session.sockets.iter().map(|node| node.ask("CLUSTER NODES")).collect();
    let own = |nodes: &Reply| {
        let line = reply::text(nodes)?.lines().find(|line| line.contains("myself"));
        Ok(line.and_then(|line| line.splitn(9, ' ').nth(8)).unwrap_or_default().to_owned())
    };
    try_join_all(asks).await?.iter().map(own).collect()
}
