//! Where Redis is.

use std::fmt;
use std::sync::Arc;

use redis::cluster::ClusterClient;
use redis::sentinel::SentinelClient;
use redis::{AsyncConnectionConfig, Client};

use super::address::Address;
use super::cluster::ClusterFinder;
use super::sentinel::SentinelFinder;
use super::topology::Topology;
use super::watcher::{Finder, TopologyWatcher};
use crate::Error;

/// Where Redis is: one server, a Sentinel group or a cluster.
///
/// It is made from the `redis` crate's `Client`, `SentinelClient` or `ClusterClient`, and keeps all
/// their settings, or from a [`Db`](crate::Db) that `connect` has made. It is cheap to clone.
#[derive(Clone)]
pub struct Server {
    kind: Kind,
    config: Arc<AsyncConnectionConfig>,
}

#[derive(Clone)]
enum Kind {
    Standalone(Arc<Client>),
    Sentinel(Arc<tokio::sync::Mutex<SentinelClient>>),
    Cluster(Arc<ClusterClient>),
    Db(TopologyWatcher),
}

impl Server {
    fn new(kind: Kind) -> Self {
        Self { kind, config: Arc::default() }
    }

    pub(super) fn of_db(watcher: TopologyWatcher) -> Self {
        Self::new(Kind::Db(watcher))
    }

    /// Adds what a `Client` or a `SentinelClient` cannot hold: a credentials provider or a DNS
    /// resolver. A `ClusterClient` and a `Db` keep their own. The timeouts in `config` are not used.
    #[must_use]
    pub fn with_config(self, config: AsyncConnectionConfig) -> Self {
        Self { config: config.into(), ..self }
    }

    /// Whether to go on after the first attempt to connect has ended in `error`. What is made from a
    /// `Db` starts while Redis is down, as the `Db` does.
    pub(crate) fn starts_despite(&self, error: &Error) -> bool {
        matches!(self.kind, Kind::Db(_)) && error.is_outage()
    }

    /// Starts to follow the primaries, unless a `Db` already does.
    pub(crate) fn watcher(&self) -> TopologyWatcher {
        match &self.kind {
            Kind::Standalone(client) => {
                let address = Address::given(client.get_connection_info(), &self.config);
                TopologyWatcher::fixed(Ok(Topology::one(address)))
            }
            Kind::Sentinel(client) => {
                let finder = SentinelFinder::new(Arc::clone(client), (*self.config).clone());
                TopologyWatcher::start(Finder::Sentinel(finder.into()))
            }
            Kind::Cluster(client) => {
                TopologyWatcher::start(Finder::Cluster(ClusterFinder::new(Arc::clone(client))))
            }
            Kind::Db(watcher) => watcher.clone(),
        }
    }
}

impl From<Client> for Server {
    fn from(client: Client) -> Self {
        Self::new(Kind::Standalone(client.into()))
    }
}

impl From<SentinelClient> for Server {
    fn from(client: SentinelClient) -> Self {
        Self::new(Kind::Sentinel(Arc::new(client.into())))
    }
}

impl From<ClusterClient> for Server {
    fn from(client: ClusterClient) -> Self {
        Self::new(Kind::Cluster(client.into()))
    }
}

impl<T: Clone + Into<Server>> From<&T> for Server {
    fn from(client: &T) -> Self {
        client.clone().into()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            Kind::Standalone(_) => "Server::Standalone",
            Kind::Sentinel(_) => "Server::Sentinel",
            Kind::Cluster(_) => "Server::Cluster",
            Kind::Db(_) => "Server::Db",
        })
    }
}
