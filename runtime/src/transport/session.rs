//! Connections that hold state on the server, such as subscriptions or tracking.
//!
//! They never reconnect by themselves, since that would lose the state unnoticed. Their owner
//! watches them, and opens a new session when one is in doubt.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{select_ok, try_join_all};
use tokio::sync::Notify;

use super::address::Address;
use super::cluster;
use super::socket::{Protocol, Push, Socket};
use super::topology::Topology;
use super::watcher::TopologyWatcher;
use crate::Error;
use crate::wire::reply;

/// How often a session is checked, unless an option says otherwise.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How often a RESP2 connection is looked at for a close. That sends nothing.
const CLOSE_CHECK_INTERVAL: Duration = Duration::from_millis(10);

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
    /// That of the first socket.
    pub(super) address: Address,
    pub sockets: Vec<Socket>,
    /// Whether the server was a replica when the session began.
    pub is_replica: bool,
    is_resp2: bool,
    pub(super) heartbeat: Duration,
    pub(super) broken: Arc<Notify>,
}

impl Session {
    /// Without `on_push`, the connections speak RESP2.
    pub async fn open(
        watcher: &TopologyWatcher,
        reach: Reach,
        heartbeat: Duration,
        on_push: Option<OnPush>,
    ) -> Result<Self, Error> {
        let (topology, broken) = (watcher.topology().await?, Arc::<Notify>::default());
        let is_resp2 = on_push.is_none();
        let protocol = on_push.map_or(Protocol::Resp2, |on_push| {
            let broken = Arc::clone(&broken);
            Protocol::Resp3(Arc::new(move |push| {
                let is_closed = matches!(push, Push::Closed);
                if !on_push(push) || is_closed {
                    broken.notify_one();
                }
            }))
        });
        let connect = |index: usize| {
            let (address, protocol) = (topology.primaries[index].clone(), protocol.clone());
            Box::pin(async move {
                let socket = Socket::open(&address, protocol, CONNECT_TIMEOUT).await?;
                let socket = socket.with_timeout(heartbeat * 2);
                let is_replica = check(&socket, watcher.is_cluster()).await?;
                Ok::<_, Error>((socket, (address, is_replica)))
            })
        };
        let count = topology.primaries.len();
        let connect = async {
            if reach == Reach::All || count == 1 {
                return try_join_all((0..count).map(connect).collect::<Vec<_>>()).await;
            }
            // A random one spreads the subscribers over the cluster. A second is tried if it is slow.
            let first = fastrand::usize(..count);
            let attempt = async |step: usize| {
                tokio::time::sleep(Duration::from_millis(300) * step as u32).await;
                connect((first + step) % count).await
            };
            Ok(vec![select_ok([Box::pin(attempt(0)), Box::pin(attempt(1))]).await?.0])
        };
        let connected = tokio::select! {
            connected = connect => connected.inspect_err(|_| watcher.request_refresh())?,
            () = watcher.until(|now| now.primaries != topology.primaries) => return Err(moved()),
        };
        let (sockets, mut nodes): (Vec<_>, Vec<_>) = connected.into_iter().unzip();
        let is_replica = nodes.iter().any(|&(_, is_replica)| is_replica);
        if is_replica && watcher.is_cluster() {
            watcher.request_refresh();
            return Err(moved());
        }
        let (watcher, address) = (watcher.clone(), nodes.swap_remove(0).0);
        Ok(Self {
            watcher,
            topology,
            reach,
            address,
            sockets,
            is_replica,
            is_resp2,
            heartbeat,
            broken,
        })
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

    /// Runs until the session is in doubt, and returns the reason. At each heartbeat it checks the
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
        let closed = async {
            while !self.sockets.iter().any(Socket::is_closed) {
                tokio::time::sleep(CLOSE_CHECK_INTERVAL).await;
            }
        };
        let has_moved = |now: &Arc<Topology>| match self.reach {
            Reach::Any => !now.primaries.contains(&self.address),
            Reach::All => *now != self.topology,
        };
        let error = tokio::select! {
            () = self.broken.notified() => Error::disconnected(match self.is_cluster() {
                true => "a connection has closed, or a slot has moved",
                false => "a connection has closed",
            }),
            () = closed, if self.is_resp2 => Error::disconnected("a connection has closed"),
            error = heartbeats => error,
            () = self.watcher.until(has_moved) => return moved(),
        };
        self.watcher.request_refresh();
        error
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
