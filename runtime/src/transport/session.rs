//! Connections that hold state on the server, such as subscriptions or tracking.
//!
//! They never reconnect by themselves, since that would lose the state unnoticed. Their owner
//! watches them, and opens a new session after any fault.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{select_all, select_ok, try_join_all};
use tokio::sync::Notify;

use super::address::Connector;
use super::cluster;
use super::push::{INVALIDATIONS, Push, Pushes};
use super::socket::Socket;
use super::task::within;
use super::topology::Topology;
use super::watcher::TopologyWatcher;
use crate::wire::{Reply, reply};
use crate::{Error, locked};

/// How often a session is checked, unless an option says otherwise.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// After this long, a session that needs only one primary also tries a second.
const SECOND_ATTEMPT_DELAY: Duration = Duration::from_millis(300);

/// Which primaries of a cluster a session connects to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Any,
    All,
}

/// Takes each push in the order of the wire, and returns whether the session is still good.
pub(crate) type OnPush = Arc<dyn Fn(Push) -> bool + Send + Sync>;

pub(crate) struct Session {
    watcher: TopologyWatcher,
    topology: Arc<Topology>,
    reach: Reach,
    pub sockets: Vec<Socket>,
    /// Whether the server was a replica when the session began.
    pub is_replica: bool,
    /// The socket that [`Self::listen`] has opened.
    listener: Mutex<Option<Socket>>,
    heartbeat: Duration,
    broken: Arc<Notify>,
}

impl Session {
    /// With `on_push`, the connections speak RESP3.
    pub async fn open(
        watcher: &TopologyWatcher,
        reach: Reach,
        heartbeat: Duration,
        on_push: Option<OnPush>,
    ) -> Result<Self, Error> {
        let topology = watcher.topology().await?;
        let broken = Arc::<Notify>::default();
        let pushes = on_push.map_or(Pushes::None, |on_push| {
            let broken = Arc::clone(&broken);
            Pushes::Resp3(Arc::new(move |push| {
                if !on_push(push) {
                    broken.notify_one();
                }
            }))
        });
        let connect = |index: usize| {
            let (address, pushes) = (topology.primaries[index].clone(), pushes.clone());
            Box::pin(async move {
                let socket = Socket::open(&address, pushes, CONNECT_TIMEOUT).await;
                let socket = socket.map_err(|error| Error::unreachable(&address, &error))?;
                let socket = socket.with_timeout(heartbeat * 2);
                let is_replica = check(&socket, watcher.is_cluster()).await?;
                Ok::<_, Error>((socket, is_replica))
            })
        };
        let count = topology.primaries.len();
        let connect = async {
            if reach == Reach::All || count == 1 {
                return try_join_all((0..count).map(connect).collect::<Vec<_>>()).await;
            }
            // A random primary spreads the subscribers over the cluster.
            let first = fastrand::usize(..count);
            let attempt = async |step: usize| {
                tokio::time::sleep(SECOND_ATTEMPT_DELAY * step as u32).await;
                connect((first + step) % count).await
            };
            Ok(vec![select_ok([Box::pin(attempt(0)), Box::pin(attempt(1))]).await?.0])
        };
        let connected = tokio::select! {
            connected = connect => connected.inspect_err(|_| watcher.request_refresh())?,
            () = watcher.until(|now| now.primaries != topology.primaries) => return Err(moved()),
        };
        let is_replica = connected.iter().any(|&(_, is_replica)| is_replica);
        if is_replica && watcher.is_cluster() {
            watcher.request_refresh();
            return Err(moved());
        }
        Ok(Self {
            watcher: watcher.clone(),
            topology,
            reach,
            sockets: connected.into_iter().map(|(socket, _)| socket).collect(),
            is_replica,
            listener: Mutex::default(),
            heartbeat,
            broken,
        })
    }

    /// Subscribes to `channels` on another connection to the first primary, in RESP2, and returns
    /// that connection's id.
    ///
    /// `on_message` takes each channel and message until it returns `false` or the connection closes.
    /// Then it is dropped, and the session is abandoned.
    pub async fn listen(
        &self,
        channels: [String; 2],
        on_message: impl FnMut(&[u8], Reply) -> bool + Send + 'static,
    ) -> Result<u64, Error> {
        let (on_message, broken) = (Mutex::new(Some(on_message)), Arc::clone(&self.broken));
        let on_push = move |push| {
            let mut on_message = locked(&on_message);
            let goes_on = on_message.as_mut().is_some_and(|on_message| match push {
                Push::Message { channel, payload, .. } => {
                    on_message(&channel, Reply::Bytes(payload))
                }
                Push::Invalidated(keys) => on_message(INVALIDATIONS, keys),
                _ => false,
            });
            if !goes_on {
                *on_message = None;
                broken.notify_one();
            }
            goes_on
        };
        let (address, timeout) = (self.sockets[0].address(), self.heartbeat * 4);
        if let Connector::Client(client) = &address.connector {
            return within(
                timeout,
                client.listen((&address.host, address.port), channels, timeout, on_push),
            )
            .await;
        }
        let pushes = Pushes::Resp2(Arc::new(move |push| _ = on_push(push)));
        let socket = Socket::open(address, pushes, timeout).await?;
        let id = reply::number(&socket.ask("CLIENT ID").await?)?;
        for channel in channels {
            socket.ask(&format!("SUBSCRIBE {channel}")).await?;
        }
        *locked(&self.listener) = Some(socket);
        Ok(id)
    }

    pub fn is_cluster(&self) -> bool {
        self.watcher.is_cluster()
    }

    /// The index of the socket that serves `key`.
    pub fn index_for(&self, key: &[u8]) -> usize {
        if self.reach == Reach::All { self.topology.index_for(key) } else { 0 }
    }

    pub fn socket_for(&self, key: &[u8]) -> &Socket {
        &self.sockets[self.index_for(key)]
    }

    /// Ends [`watch`](Self::watch).
    pub fn abandon(&self) {
        self.broken.notify_one();
    }

    /// Runs until the session can no longer be trusted, and returns the reason. At each heartbeat it checks the
    /// connections while `also` runs.
    pub async fn watch<F: Future<Output = Result<(), Error>>>(
        &self,
        mut also: impl FnMut() -> F,
    ) -> Error {
        let heartbeats = async {
            loop {
                tokio::time::sleep(self.heartbeat).await;
                let checks = self.sockets.iter().map(|socket| check(socket, self.is_cluster()));
                match tokio::try_join!(also(), try_join_all(checks.collect::<Vec<_>>())) {
                    Ok(((), roles)) if roles.iter().all(|&role| role == self.is_replica) => {}
                    Ok(_) => return Error::disconnected("the server has changed its role"),
                    Err(error) => return error,
                }
            }
        };
        let closed = select_all(
            self.sockets.iter().map(|socket| Box::pin(socket.ended())).collect::<Vec<_>>(),
        );
        let has_moved = |now: &Arc<Topology>| match self.reach {
            Reach::Any => !now.primaries.contains(self.sockets[0].address()),
            Reach::All => *now != self.topology,
        };
        let error = tokio::select! {
            () = self.broken.notified() => Error::disconnected("a connection or a subscription has ended"),
            _ = closed => Error::disconnected("a connection has closed"),
            error = heartbeats => error,
            () = self.watcher.until(has_moved) => return moved(),
        };
        self.watcher.request_refresh();
        error
    }
}

/// A write that is still unanswered can be fenced off only once its socket is given up.
impl Drop for Session {
    fn drop(&mut self) {
        let error = Error::disconnected("the connection was given up");
        self.sockets.iter().for_each(|socket| socket.abandon(error.clone()));
    }
}

fn moved() -> Error {
    Error::disconnected("the primaries or their slots have changed")
}

/// Returns whether the node is a replica. `HELLO` tells that, and needs no permission. A server that
/// lacks it still shows that it is alive.
async fn check(node: &Socket, is_cluster: bool) -> Result<bool, Error> {
    // A node that is cut off from the rest of its cluster still answers.
    if is_cluster && !cluster::is_up(node).await? {
        return Err(Error::disconnected("the cluster is down"));
    }
    let fields = match node.ask("HELLO").await {
        Err(error) if error.code().is_some() => Vec::new(),
        hello => reply::alternating(hello?)?,
    };
    Ok(reply::pairs(&fields).any(|(name, value)| name == b"role" && value != b"master"))
}
