//! Where one node is, and the settings with which to reach it.

use std::fmt;
use std::sync::Arc;

use redis::cluster::ClusterClient;
use redis::{AsyncConnectionConfig, ConnectionAddr, ConnectionInfo};

use super::cluster_settings::{self, Settings};
use crate::Error;

/// One node. Two addresses are equal if their hosts and ports are.
#[derive(Clone)]
pub(super) struct Address(Arc<Inner>);

struct Inner {
    host: String,
    port: u16,
    source: Source,
}

enum Source {
    Given(Box<Settings>),
    Cluster(Arc<ClusterClient>),
}

impl Address {
    pub fn given(info: &ConnectionInfo, config: &AsyncConnectionConfig) -> Self {
        let (host, port) = host_and_port(info);
        let settings = Settings { info: info.clone(), config: config.clone() };
        Self(Arc::new(Inner { host, port, source: Source::Given(settings.into()) }))
    }

    /// The nodes that the client was built with.
    pub async fn seeds(client: &Arc<ClusterClient>) -> Result<Vec<Self>, Error> {
        let seed = |settings: Settings| {
            let (host, port) = host_and_port(&settings.info);
            Self(Arc::new(Inner { host, port, source: Source::Cluster(Arc::clone(client)) }))
        };
        Ok(cluster_settings::of_seeds(client).await?.into_iter().map(seed).collect())
    }

    /// Another node of the cluster, as this one names it. One with no host is on the same host.
    pub fn peer(&self, host: &str, port: u16) -> Self {
        let Source::Cluster(client) = &self.0.source else { return self.clone() };
        let host = if host.is_empty() { &self.0.host } else { host };
        Self(Arc::new(Inner { host: host.into(), port, source: Source::Cluster(client.clone()) }))
    }

    pub fn is(&self, host: &str, port: u16) -> bool {
        self.0.port == port && self.0.host == host
    }

    pub async fn settings(&self) -> Result<Settings, Error> {
        match &self.0.source {
            Source::Given(settings) => Ok(Settings::clone(settings)),
            Source::Cluster(client) => {
                cluster_settings::of_node(client, &self.0.host, self.0.port).await
            }
        }
    }
}

fn host_and_port(info: &ConnectionInfo) -> (String, u16) {
    match info.addr() {
        ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
            (host.clone(), *port)
        }
        socket => (socket.to_string(), 0),
    }
}

impl PartialEq for Address {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.is(&other.0.host, other.0.port)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.port {
            0 => f.write_str(&self.0.host),
            port => write!(f, "{}:{port}", self.0.host),
        }
    }
}
