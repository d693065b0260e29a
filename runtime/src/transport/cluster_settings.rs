//! Reads a `ClusterClient`'s settings: credentials and their provider, TLS, resolver and address map.
//!
//! The client has no way to show them, but it hands them to each connection that it makes. So it is
//! run over stand-ins, which note what they were given and touch no network.

use std::cell::RefCell;
use std::sync::Arc;

use redis::aio::ConnectionLike;
use redis::cluster::ClusterClient;
use redis::cluster_async::Connect;
use redis::{
    Arg, AsyncConnectionConfig, Cmd, ConnectionInfo, IntoConnectionInfo, Pipeline, RedisFuture,
    Value,
};

use crate::Error;

/// All that it takes to connect to one node.
#[derive(Clone)]
pub(super) struct Settings {
    pub info: ConnectionInfo,
    pub config: AsyncConnectionConfig,
}

thread_local! {
    /// The ranges that a stand-in gives for `CLUSTER SLOTS`.
    static SLOTS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    /// The stand-in that took each command, in order.
    static USED: RefCell<Vec<Settings>> = const { RefCell::new(Vec::new()) };
}

/// Those for each node that the client was built with.
pub(super) async fn of_seeds(client: &Arc<ClusterClient>) -> Result<Vec<Settings>, Error> {
    let mut seeds = dry_run(client, Vec::new()).await?;
    seeds.sort_by_key(|seed| seed.info.addr().to_string());
    seeds.dedup_by_key(|seed| seed.info.addr().to_string());
    Ok(seeds)
}

/// Those for a node that the cluster announces.
pub(super) async fn of_node(
    client: &Arc<ClusterClient>,
    host: &str,
    port: u16,
) -> Result<Settings, Error> {
    let node = Value::Array(vec![Value::BulkString(host.into()), Value::Int(port.into())]);
    let all_slots = Value::Array(vec![Value::Int(0), Value::Int(16_383), node]);
    dry_run(client, vec![all_slots]).await?.pop().ok_or_else(Error::unexpected)
}

/// Connects, and reads a key if a node serves it. A runtime of its own keeps all of that on one thread.
async fn dry_run(client: &Arc<ClusterClient>, slots: Vec<Value>) -> Result<Vec<Settings>, Error> {
    let (client, is_served) = (Arc::clone(client), !slots.is_empty());
    let run = async move {
        SLOTS.set(slots);
        USED.take();
        let mut cluster = client.get_async_generic_connection::<StandIn>().await?;
        if is_served {
            redis::cmd("GET").arg("key").exec_async(&mut cluster).await?;
        }
        Ok(USED.take())
    };
    let on_own_runtime = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.map_err(Error::connection)?.block_on(run)
    };
    tokio::task::spawn_blocking(on_own_runtime).await.map_err(Error::connection)?
}

#[derive(Clone)]
struct StandIn(Arc<Settings>);

impl Connect for StandIn {
    fn connect_with_config<'a, T: IntoConnectionInfo + Send + 'a>(
        node: T,
        config: AsyncConnectionConfig,
    ) -> RedisFuture<'a, Self> {
        Box::pin(async { Ok(Self(Settings { info: node.into_connection_info()?, config }.into())) })
    }
}

impl ConnectionLike for StandIn {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        USED.with_borrow_mut(|used| used.push(Settings::clone(&self.0)));
        let reply = match command.args_iter().next() {
            Some(Arg::Simple(b"CLUSTER")) => Value::Array(SLOTS.with_borrow(Vec::clone)),
            _ => Value::Okay,
        };
        Box::pin(async { Ok(reply) })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        _: &'a Pipeline,
        _: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(async move { Ok(vec![Value::Okay; count]) })
    }

    fn get_db(&self) -> i64 {
        0
    }
}
