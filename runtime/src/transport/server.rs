//! Finds the primaries of a deployment.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::sentinel::SentinelClient;
use redis::{AsyncConnectionConfig, Client, ConnectionInfo};

use super::cluster;
use crate::wire::Slots;
use crate::{Error, ErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Where Redis is: one server, a Sentinel group or a cluster.
///
/// It is made from the `redis` crate's `Client`, `SentinelClient` or `ClusterClient`, and keeps their
/// credentials and TLS settings. It is cheap to clone.
#[derive(Clone)]
pub struct Server(pub(super) Kind);

#[derive(Clone)]
pub(super) enum Kind {
    Standalone(Arc<Client>),
    Sentinel(Arc<tokio::sync::Mutex<SentinelClient>>),
    Cluster(Arc<ClusterClient>),
}

impl From<Client> for Server {
    fn from(client: Client) -> Self {
        Self(Kind::Standalone(client.into()))
    }
}

impl From<SentinelClient> for Server {
    fn from(client: SentinelClient) -> Self {
        Self(Kind::Sentinel(Arc::new(client.into())))
    }
}

impl From<ClusterClient> for Server {
    fn from(client: ClusterClient) -> Self {
        Self(Kind::Cluster(client.into()))
    }
}

impl<T: Clone + Into<Server>> From<&T> for Server {
    fn from(client: &T) -> Self {
        client.clone().into()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Kind::Standalone(_) => "Server::Standalone",
            Kind::Sentinel(_) => "Server::Sentinel",
            Kind::Cluster(_) => "Server::Cluster",
        })
    }
}

/// The primaries at one moment.
pub(crate) struct Primaries {
    pub nodes: Vec<ConnectionInfo>,
    /// Only for a cluster. Its primaries are in the order of `nodes`.
    pub slots: Option<Slots>,
}

impl Server {
    pub(crate) fn is_cluster(&self) -> bool {
        matches!(self.0, Kind::Cluster(_))
    }

    pub(crate) async fn locate(&self) -> Result<Primaries, Error> {
        let one = |client: &Client| Primaries {
            nodes: vec![client.get_connection_info().clone()],
            slots: None,
        };
        within(CONNECT_TIMEOUT * 2, async {
            match &self.0 {
                Kind::Standalone(client) => Ok(one(client)),
                Kind::Sentinel(sentinel) => {
                    Ok(one(&sentinel.lock().await.async_get_client().await?))
                }
                Kind::Cluster(client) => cluster::locate(client).await,
            }
        })
        .await
    }
}

pub(super) async fn connect(
    node: &ConnectionInfo,
    config: AsyncConnectionConfig,
) -> Result<MultiplexedConnection, Error> {
    let node = node.clone().set_tcp_settings(node.tcp_settings().clone().set_nodelay(true));
    let config = config.set_connection_timeout(Some(CONNECT_TIMEOUT));
    Ok(Client::open(node)?.get_multiplexed_async_connection_with_config(&config).await?)
}

pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let late = |_| Error::stated(ErrorKind::Timeout, "the server did not answer in time");
    tokio::time::timeout(limit, work).await.map_err(late)?
}
