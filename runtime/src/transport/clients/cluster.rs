//! Reads a `ClusterClient`'s settings: credentials and their provider, TLS, resolver and address map.
//!
//! The client has no way to show them, and its own connections resend writes after a lost reply. But
//! it can run over any type that implements `Connect`, and hands that its settings. So it is run over
//! stand-ins, which touch no network. This relies only on what any cluster client does: it connects
//! to its seeds, and it sends a read to the node that serves the key.

use std::cell::RefCell;
use std::sync::Arc;

use redis::aio::ConnectionLike;
use redis::cluster::ClusterClient;
use redis::cluster_async::Connect;
use redis::{
    Arg, AsyncConnectionConfig, Cmd, ConnectionInfo, IntoConnectionInfo, Pipeline, RedisFuture,
    Value,
};

use super::NodeSettings;
use crate::Error;

// `Connect` passes no state of the caller's.
thread_local! {
    /// The ranges with which a stand-in answers `CLUSTER SLOTS`.
    static SLOTS: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    /// The settings that each stand-in was given.
    static OPENED: RefCell<Vec<NodeSettings>> = const { RefCell::new(Vec::new()) };
}

/// Returns the nodes that the client was built with.
pub(in crate::transport) async fn seeds(
    client: &Arc<ClusterClient>,
) -> Result<Vec<ConnectionInfo>, Error> {
    Ok(dry_run(client, None).await?.into_iter().map(|(url, _)| url).collect())
}

/// Returns the settings for a node that the cluster announces.
pub(super) async fn settings_of(
    client: &Arc<ClusterClient>,
    (host, port): (&str, u16),
) -> Result<NodeSettings, Error> {
    let host = Value::BulkString(host.into());
    let node = Value::Array(vec![host, Value::Int(port.into())]);
    let all_slots = Value::Array(vec![Value::Int(0), Value::Int(16_383), node]);
    dry_run(client, Some(all_slots)).await?.pop().ok_or_else(Error::unexpected)
}

/// Returns the settings of the stand-in that serves `range`, or without one, those of all. A runtime
/// of its own keeps the client's tasks on one thread.
async fn dry_run(
    client: &Arc<ClusterClient>,
    range: Option<Value>,
) -> Result<Vec<NodeSettings>, Error> {
    let client = Arc::clone(client);
    let run = async move {
        SLOTS.set(range.iter().cloned().collect());
        OPENED.take();
        let mut cluster = client.get_async_generic_connection::<StandIn>().await?;
        if range.is_none() {
            return Ok(OPENED.take());
        }
        let index: usize = redis::cmd("GET").arg("key").query_async(&mut cluster).await?;
        Ok(OPENED.take().get(index).cloned().into_iter().collect())
    };
    let on_own_runtime = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.map_err(Error::connection)?.block_on(run)
    };
    tokio::task::spawn_blocking(on_own_runtime).await.map_err(Error::connection)?
}

/// It holds its index in [`OPENED`], and answers a `GET` with that.
#[derive(Clone)]
struct StandIn(usize);

impl Connect for StandIn {
    fn connect_with_config<'a, T: IntoConnectionInfo + Send + 'a>(
        node: T,
        config: AsyncConnectionConfig,
    ) -> RedisFuture<'a, Self> {
        Box::pin(async {
            let settings = (node.into_connection_info()?, config);
            Ok(OPENED.with_borrow_mut(|opened| {
                opened.push(settings);
                Self(opened.len() - 1)
            }))
        })
    }
}

impl ConnectionLike for StandIn {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        let reply = match command.args_iter().next() {
            Some(Arg::Simple(b"CLUSTER")) => Value::Array(SLOTS.with_borrow(Vec::clone)),
            Some(Arg::Simple(b"GET")) => Value::Int(self.0 as i64),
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
