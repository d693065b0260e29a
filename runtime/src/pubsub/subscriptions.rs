//! Keeps a subscriber's connection subscribed to what is wanted, across failures.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::{PushInfo, PushKind};

use super::inbox::{Inbox, Item};
use crate::key::Selection;
use crate::transport::{Backoff, Reach, Session, Task};
use crate::wire::{Reply, reply};
use crate::{Entry, Error, Server, Spec, Unsharded, locked};

/// How many channels one command names when all are subscribed again.
const CHUNK: usize = 500;

/// Changes what a [`Subscriber`](crate::Subscriber) listens to. Clones can be used from other tasks.
///
/// Once a call has returned, the server has confirmed it. While the connection is down the change is
/// only noted, and the gap that follows covers it.
pub struct Subscriptions<E> {
    pub(super) shared: Arc<Shared<E>>,
}

pub(super) struct Shared<E> {
    server: Server,
    heartbeat: Duration,
    pub inbox: Arc<Inbox>,
    channels: Arc<Mutex<HashSet<String>>>,
    pub selection: Mutex<Option<Selection<E, ()>>>,
    /// `None` while the connection is down. Holding the lock keeps changes in order.
    session: tokio::sync::Mutex<Option<Arc<Session>>>,
    entry: PhantomData<fn() -> E>,
}

impl<E: Entry> Subscriptions<E> {
    pub(super) async fn connect(
        server: Server,
        heartbeat: Duration,
        inbox: Inbox,
    ) -> Result<(Self, Task), Error> {
        let shared = Arc::new(Shared {
            server,
            heartbeat,
            inbox: inbox.into(),
            channels: Arc::default(),
            selection: Mutex::default(),
            session: Default::default(),
            entry: PhantomData,
        });
        let session = shared.open(false).await.map_err(|error| error.of(E::SPEC))?;
        Ok((Self { shared: Arc::clone(&shared) }, Task::spawn(shared.keep_open(session))))
    }

    /// Starts listening to `channel`. Doing so twice is the same as once.
    pub async fn subscribe(&self, channel: &E) -> Result<(), Error>
    where
        E: AsRef<str>,
    {
        let (session, name) = (self.shared.session.lock().await, channel.as_ref());
        let is_new = locked(&self.shared.channels).insert(name.to_owned());
        let result = send(&session, E::SPEC, "SUBSCRIBE", name).await;
        if result.is_err() && is_new {
            locked(&self.shared.channels).remove(name);
        }
        result
    }

    /// Stops listening to `channel`. Messages that are already queued still arrive.
    pub async fn unsubscribe(&self, channel: &E) -> Result<(), Error>
    where
        E: AsRef<str>,
    {
        let session = self.shared.session.lock().await;
        if !locked(&self.shared.channels).remove(channel.as_ref()) {
            return Ok(());
        }
        send(&session, E::SPEC, "UNSUBSCRIBE", channel.as_ref()).await
    }

    /// Listens to all the selected channels, in place of any earlier selection.
    pub async fn subscribe_all<Open>(&self, channels: Selection<E, Open>) -> Result<(), Error>
    where
        E: Unsharded,
    {
        let glob = channels.glob().map_err(|invalid| Error::refused(invalid).of(E::SPEC))?;
        let session = self.shared.session.lock().await;
        let earlier = locked(&self.shared.selection).replace(channels.close());
        if let Some(earlier) =
            earlier.and_then(|earlier| earlier.glob().ok()).filter(|earlier| *earlier != glob)
        {
            send(&session, E::SPEC, "PUNSUBSCRIBE", &earlier).await?;
        }
        send(&session, E::SPEC, "PSUBSCRIBE", &glob)
            .await
            .inspect_err(|_| *locked(&self.shared.selection) = None)
    }
}

/// Sends a change if there is a connection. Only a refusal is an error: any other failure is
/// mended by reconnecting.
async fn send(
    session: &Option<Arc<Session>>,
    spec: &Spec,
    command: &str,
    name: &str,
) -> Result<(), Error> {
    let Some(session) = session else { return Ok(()) };
    match exchange(session, spec, command, &[name]).await {
        Err(error) if error.is_permanent() => return Err(error.of(spec)),
        Err(_) => session.alarm().notify_one(),
        Ok(()) => {}
    }
    Ok(())
}

/// The `names` must share a slot if the channel is sharded.
async fn exchange(
    session: &Session,
    spec: &Spec,
    command: &str,
    names: &[&str],
) -> Result<(), Error> {
    let command =
        redis::cmd(&format!("{}{command}", if spec.sharded { "S" } else { "" })).arg(names).take();
    reply::unless_error(
        session.connection_for(names[0].as_bytes()).send_packed_command(&command).await?.into(),
    )
    .map(drop)
}

impl<E: Entry> Shared<E> {
    async fn keep_open(self: Arc<Self>, mut session: Arc<Session>) {
        loop {
            let error = session.watch(|| async { Ok(()) }).await;
            tracing::warn!(entry = E::SPEC.name, %error, "the subscriber is reconnecting");
            drop(session);
            *self.session.lock().await = None;
            let mut backoff = Backoff::default();
            session = loop {
                backoff.wait().await;
                match self.open(true).await {
                    Ok(session) => break session,
                    Err(error) => {
                        tracing::warn!(entry = E::SPEC.name, %error, "the subscriber cannot reconnect yet")
                    }
                }
            };
        }
    }

    /// Connects and subscribes to all that is wanted.
    async fn open(&self, after_gap: bool) -> Result<Arc<Session>, Error> {
        // Until every subscription stands, messages are dropped: the gap that follows covers them.
        let delivering = Arc::new(AtomicBool::new(false));
        let on_push =
            receiver(Arc::clone(&self.inbox), Arc::clone(&self.channels), Arc::clone(&delivering));
        let reach = if E::SPEC.sharded { Reach::All } else { Reach::Any };
        let session = Arc::new(
            Session::open(&self.server, reach, self.heartbeat, Some(Arc::new(on_push))).await?,
        );

        let mut current = self.session.lock().await;
        let channels = locked(&self.channels).clone();
        let mut groups = BTreeMap::<u16, Vec<&str>>::new();
        for name in &channels {
            let by_slot = E::SPEC.sharded && self.server.is_cluster();
            groups
                .entry(if by_slot { crate::key::slot(name.as_bytes()) } else { 0 })
                .or_default()
                .push(name);
        }
        let chunks: Vec<_> = groups.values().flat_map(|names| names.chunks(CHUNK)).collect();
        for wave in chunks.chunks(100) {
            let exchanges: Vec<_> =
                wave.iter().map(|names| exchange(&session, E::SPEC, "SUBSCRIBE", names)).collect();
            futures_util::future::try_join_all(exchanges).await?;
        }
        let glob = locked(&self.selection).as_ref().and_then(|selection| selection.glob().ok());
        if let Some(glob) = glob {
            exchange(&session, E::SPEC, "PSUBSCRIBE", &[&glob]).await?;
        }
        self.inbox.resume(after_gap, &delivering);
        *current = Some(Arc::clone(&session));
        Ok(session)
    }

    /// Closes the connection, although handles may remain.
    pub fn close(self: &Arc<Self>) {
        match (self.session.try_lock(), tokio::runtime::Handle::try_current()) {
            (Ok(mut session), _) => *session = None,
            (Err(_), Ok(runtime)) => {
                let shared = Arc::clone(self);
                runtime.spawn(async move { *shared.session.lock().await = None });
            }
            (Err(_), Err(_)) => {}
        }
    }
}

fn receiver(
    inbox: Arc<Inbox>,
    channels: Arc<Mutex<HashSet<String>>>,
    delivering: Arc<AtomicBool>,
) -> impl Fn(PushInfo) -> bool {
    move |PushInfo { kind, data }| {
        let mut data: Vec<_> = data.into_iter().map(Reply::from).collect();
        match kind {
            PushKind::Message | PushKind::SMessage | PushKind::PMessage
                if delivering.load(Ordering::Acquire) =>
            {
                if let (Some(Reply::Bytes(payload)), Some(Reply::Bytes(channel))) =
                    (data.pop(), data.pop())
                {
                    inbox.push(Item::Message {
                        channel,
                        payload,
                        by_pattern: kind == PushKind::PMessage,
                    });
                }
            }
            // The server ends a sharded subscription by itself when the slot moves.
            PushKind::SUnsubscribe => {
                let name =
                    data.first().and_then(|name| str::from_utf8(reply::bytes(name).ok()?).ok());
                return name.is_none_or(|name| !locked(&channels).contains(name));
            }
            _ => {}
        }
        true
    }
}

impl<E> Clone for Subscriptions<E> {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared) }
    }
}

impl<E: Entry> fmt::Debug for Subscriptions<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriptions").field("entry", &E::SPEC.name).finish_non_exhaustive()
    }
}
