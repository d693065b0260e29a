//! How to reach each primary of a cluster directly.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClient;
use redis::cluster_async::Connect;
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, Slot, SlotAddr};
use redis::{
    Arg, AsyncConnectionConfig, Cmd, ConnectionInfo, IntoConnectionInfo, Pipeline, RedisFuture,
    Value,
};

use super::server::Primaries;
use crate::wire::{Command, Slots, exchange};
use crate::{Error, locked};

/// A `ClusterClient` does not show its credentials, TLS settings or address map. It does hand them
/// to each node's connection, so a connection type of our own is asked for them.
pub(super) async fn locate(client: &ClusterClient) -> Result<Primaries, Error> {
    static NEXT_QUESTION: AtomicU64 = AtomicU64::new(0);
    let mut cluster = client.get_async_generic_connection::<Informant>().await?;
    let slots = Slots::parse(
        exchange::command(&mut &mut cluster, &Command::words("CLUSTER SLOTS")).await?,
    )?;
    let mut nodes = Vec::new();
    for (slot, _) in slots.primaries() {
        let question = NEXT_QUESTION.fetch_add(1, Ordering::Relaxed).to_string();
        let route =
            Route::with_slot(Slot::new(slot).ok_or_else(Error::unexpected)?, SlotAddr::Master);
        let command = redis::cmd(QUESTION).arg(&question).take();
        cluster
            .route_command(
                command,
                RoutingInfo::SingleNode(SingleNodeRoutingInfo::SpecificNode(route)),
            )
            .await?;
        nodes.push(locked(&ANSWERS).remove(question.as_bytes()).ok_or_else(Error::unexpected)?);
    }
    if nodes.is_empty() {
        return Err(Error::disconnected("the cluster has no primary that serves a slot"));
    }
    Ok(Primaries { nodes, slots: Some(slots) })
}

/// A command that is never sent: an [`Informant`] answers it in `ANSWERS`.
const QUESTION: &str = "KEYPLAN-WHERE";
static ANSWERS: Mutex<BTreeMap<Vec<u8>, ConnectionInfo>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
struct Informant {
    connection: MultiplexedConnection,
    node: ConnectionInfo,
}

impl Connect for Informant {
    fn connect_with_config<'a, T: IntoConnectionInfo + Send + 'a>(
        node: T,
        config: AsyncConnectionConfig,
    ) -> RedisFuture<'a, Self> {
        Box::pin(async move {
            let node = node.into_connection_info()?;
            Ok(Self {
                connection: MultiplexedConnection::connect_with_config(node.clone(), config)
                    .await?,
                node,
            })
        })
    }
}

impl ConnectionLike for Informant {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match command.args_iter().collect::<Vec<_>>()[..] {
            [Arg::Simple(name), Arg::Simple(question)] if name == QUESTION.as_bytes() => {
                locked(&ANSWERS).insert(question.to_vec(), self.node.clone());
                Box::pin(async { Ok(Value::Okay) })
            }
            _ => self.connection.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        skip: usize,
        keep: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        self.connection.req_packed_commands(pipeline, skip, keep)
    }

    fn get_db(&self) -> i64 {
        self.connection.get_db()
    }
}
