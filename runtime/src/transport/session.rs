//! Connections that hold state on the server, such as subscriptions or tracking.
//!
//! They never reconnect by themselves, since that would lose the state unnoticed. Their owner
//! watches them, and opens a new session when one is in doubt.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ConnectionInfo, ProtocolVersion, PushInfo, PushKind};
use tokio::sync::Notify;

use super::server::{self, Kind, Primaries, Server};
use crate::Error;
use crate::key::slot;
use crate::wire::{Reply, Slots, reply};

/// Which primaries of a cluster a session connects to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Any,
    All,
}

/// Takes each push in the order of the wire, and gives whether the session is still good.
pub(crate) type OnPush = Arc<dyn Fn(PushInfo) -> bool + Send + Sync>;

pub(crate) struct Session {
    server: Server,
    primaries: Primaries,
    reach: Reach,
    pub connections: Vec<MultiplexedConnection>,
    /// Whether the server was a replica when the session began.
    pub is_replica: bool,
    heartbeat: Duration,
    broken: Arc<Notify>,
}

impl Session {
    /// Without `on_push`, the connections speak RESP2.
    pub async fn open(
        server: &Server,
        reach: Reach,
        heartbeat: Duration,
        on_push: Option<OnPush>,
    ) -> Result<Self, Error> {
        let mut primaries = server.locate().await?;
        if reach == Reach::Any {
            // A random one spreads the subscribers over the cluster.
            let chosen = uuid::Uuid::new_v4().as_u64_pair().1 as usize % primaries.nodes.len();
            primaries.nodes = vec![primaries.nodes.swap_remove(chosen)];
        }
        let broken = Arc::new(Notify::new());
        let mut config = AsyncConnectionConfig::new().set_response_timeout(Some(heartbeat * 2));
        let protocol =
            if on_push.is_some() { ProtocolVersion::RESP3 } else { ProtocolVersion::RESP2 };
        if let Some(on_push) = on_push {
            let broken = Arc::clone(&broken);
            config = config.set_push_sender(move |push: PushInfo| {
                let is_connected = push.kind != PushKind::Disconnection;
                if !(on_push(push) && is_connected) {
                    broken.notify_one();
                }
                Ok::<(), ()>(())
            });
        }
        for node in &mut primaries.nodes {
            *node = node
                .clone()
                .set_redis_settings(node.redis_settings().clone().set_protocol(protocol));
        }
        let connections =
            try_join_all(primaries.nodes.iter().map(|node| server::connect(node, config.clone())))
                .await?;
        let is_replica = is_replica(connections[0].clone()).await?;
        Ok(Self {
            server: server.clone(),
            primaries,
            reach,
            connections,
            is_replica,
            heartbeat,
            broken,
        })
    }

    /// How to reach the first primary.
    pub fn node(&self) -> &ConnectionInfo {
        &self.primaries.nodes[0]
    }

    /// The index of the connection that serves `key`.
    pub fn index_for(&self, key: &[u8]) -> usize {
        self.primaries
            .slots
            .as_ref()
            .filter(|_| self.reach == Reach::All)
            .map_or(0, |slots| slots.primary_of(slot(key)))
    }

    pub fn connection_for(&self, key: &[u8]) -> MultiplexedConnection {
        self.connections[self.index_for(key)].clone()
    }

    /// Wakes [`watch`](Self::watch) when notified.
    pub fn alarm(&self) -> Arc<Notify> {
        Arc::clone(&self.broken)
    }

    /// Runs until the session is in doubt, and gives the reason. At each heartbeat it checks the
    /// connections while `also` runs.
    pub async fn watch<F: Future<Output = Result<(), Error>>>(
        &self,
        mut also: impl FnMut() -> F,
    ) -> Error {
        let heartbeats = async {
            loop {
                tokio::time::sleep(self.heartbeat).await;
                if let Err(error) = tokio::try_join!(
                    also(),
                    try_join_all(self.connections.iter().map(|node| self.check(node.clone())))
                ) {
                    return error;
                }
            }
        };
        tokio::select! {
            () = self.broken.notified() => Error::disconnected("a connection was closed, or its slot has moved"),
            error = heartbeats => error,
            error = self.failover() => error,
        }
    }

    async fn check(&self, mut node: MultiplexedConnection) -> Result<(), Error> {
        if is_replica(node.clone()).await? != self.is_replica {
            return Err(Error::disconnected("the server has changed its role"));
        }
        let Some(slots) = &self.primaries.slots else { return Ok(()) };
        // A node that is cut off from the rest of its cluster still answers.
        let state: String = redis::cmd("CLUSTER").arg("INFO").query_async(&mut node).await?;
        if !state.contains("cluster_state:ok") {
            return Err(Error::disconnected("the cluster is down"));
        }
        if self.reach == Reach::All
            && Slots::parse(
                redis::cmd("CLUSTER")
                    .arg("SLOTS")
                    .query_async::<redis::Value>(&mut node)
                    .await?
                    .into(),
            )? != *slots
        {
            return Err(Error::disconnected("the cluster's slots have moved"));
        }
        Ok(())
    }

    /// An old primary goes on as one for some seconds after Sentinel has named another.
    async fn failover(&self) -> Error {
        while let Kind::Sentinel(_) = self.server.0 {
            tokio::time::sleep(self.heartbeat).await;
            if self.server.locate().await.is_ok_and(|now| now.nodes[0].addr() != self.node().addr())
            {
                return Error::disconnected("Sentinel has named another primary");
            }
        }
        std::future::pending().await
    }
}

/// `HELLO` tells the role, and needs no permission. A server that lacks it still shows that it is alive.
async fn is_replica(mut node: MultiplexedConnection) -> Result<bool, Error> {
    let hello = node.send_packed_command(&redis::cmd("HELLO")).await?.into();
    let fields =
        if matches!(hello, Reply::Error(_)) { Vec::new() } else { reply::alternating(hello)? };
    Ok(reply::pairs(&fields).any(|(name, value)| name == b"role" && value != b"master"))
}
