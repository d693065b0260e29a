//! Where Redis is.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use redis::cluster::ClusterClient;
use redis::sentinel::SentinelClient;
use redis::{AsyncConnectionConfig, Client};

use super::address::Address;
use super::cluster::{ClusterFinder, Seeds};
use super::link::Link;
use super::sentinel::SentinelClientFinder;
use super::topology::Topology;
use super::watcher::{Finder, TopologyWatcher};
use crate::Error;
use crate::stats::Counters;

/// What a subscriber, a consumer or a near cache connects to.
///
/// It is made from a [`Db`](crate::Db), or from the `redis` crate's `Client`, `SentinelClient` or
/// `ClusterClient`, whose settings it keeps. It is cheap to clone.
#[derive(Clone)]
pub struct Server {
    source: Source,
    config: Option<Arc<AsyncConnectionConfig>>,
}

#[derive(Clone)]
enum Source {
    Client(Arc<Client>),
    SentinelClient(Arc<tokio::sync::Mutex<SentinelClient>>),
    ClusterClient(Arc<ClusterClient>),
    Db(Link),
}

impl Server {
    fn new(source: Source) -> Self {
        Self { source, config: None }
    }

    pub(super) fn of_db(link: Link) -> Self {
        Self::new(Source::Db(link))
    }

    /// Adds what a `Client` or a `SentinelClient` cannot hold: a credentials provider or a DNS
    /// resolver. A `ClusterClient` and a `Db` keep their own. The timeouts in `config` are not used.
    #[must_use]
    pub fn with_config(self, config: AsyncConnectionConfig) -> Self {
        Self { config: Some(config.into()), ..self }
    }

    /// Whether to go on after the first attempt to connect has ended in `error`. What is made from a
    /// `Db` starts while Redis is down, as the `Db` does.
    pub(crate) fn starts_despite(&self, error: &Error) -> bool {
        matches!(self.source, Source::Db(_)) && error.is_outage()
    }

    /// Returns a link for operations. A `Db` shares its own, so that writes through both keep their
    /// order, and both know of an invalidation that has failed.
    pub(crate) fn link(&self, watcher: &TopologyWatcher, timeout: Duration) -> Link {
        match &self.source {
            Source::Db(link) => link.clone(),
            _ => Link::new(watcher.clone(), timeout),
        }
    }

    /// Where its work is counted. Only a `Db` counts.
    pub(crate) fn counters(&self) -> Counters {
        if let Source::Db(link) = &self.source {
            Link::counters(link).clone()
        } else {
            Counters::default()
        }
    }

    /// Returns a watcher of the primaries. A `Db` shares its own.
    pub(crate) fn watcher(&self) -> TopologyWatcher {
        let config = self.config.as_deref();
        match &self.source {
            Source::Client(client) => {
                let address = Address::of_client(client.get_connection_info(), config);
                TopologyWatcher::fixed(Ok(Topology::one(address)))
            }
            Source::SentinelClient(client) => {
                let finder = SentinelClientFinder::new(Arc::clone(client), config.cloned());
                TopologyWatcher::polling(Finder::SentinelClient(finder.into()))
            }
            Source::ClusterClient(client) => {
                let finder = ClusterFinder::new(Seeds::OfClient(Arc::clone(client)));
                TopologyWatcher::polling(Finder::Cluster(finder))
            }
            Source::Db(link) => link.watcher().clone(),
        }
    }
}

impl From<Client> for Server {
    fn from(client: Client) -> Self {
        Self::new(Source::Client(client.into()))
    }
}

impl From<SentinelClient> for Server {
    fn from(client: SentinelClient) -> Self {
        Self::new(Source::SentinelClient(Arc::new(client.into())))
    }
}

impl From<ClusterClient> for Server {
    fn from(client: ClusterClient) -> Self {
        Self::new(Source::ClusterClient(client.into()))
    }
}

impl<T: Clone + Into<Server>> From<&T> for Server {
    fn from(client: &T) -> Self {
        client.clone().into()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
