//! Where one node is, and how to connect to it.

use std::fmt;
use std::sync::Arc;

use redis::cluster::ClusterClient;
use redis::{AsyncConnectionConfig, ConnectionAddr, ConnectionInfo};

use super::clients::{self, Client};
use super::dial::Dialer;
use super::late_writes::LateWrites;
use crate::Error;

/// One node. Two addresses are equal if their hosts and ports are.
#[derive(Clone)]
pub(super) struct Address(Arc<Inner>);

pub(super) struct Inner {
    /// For a Unix socket, the host is its path and the port is 0.
    pub host: String,
    pub port: u16,
    pub connector: Connector,
    /// All peers share it.
    pub late_writes: Arc<LateWrites>,
}

/// Who makes the connections.
#[derive(Clone)]
pub(super) enum Connector {
    Own(Arc<Dialer>),
    Client(Client),
}

impl From<Dialer> for Connector {
    fn from(dialer: Dialer) -> Self {
        Self::Own(dialer.into())
    }
}

impl Address {
    pub fn new(url: &ConnectionInfo, connector: Connector) -> Self {
        let (host, port) = Self::host_and_port(url);
        Self(Arc::new(Inner { host, port, connector, late_writes: Arc::default() }))
    }

    /// keyplan connects by itself, unless TLS or a `config` holds settings that it cannot read.
    pub fn of_client(url: &ConnectionInfo, config: Option<&AsyncConnectionConfig>) -> Self {
        if config.is_none() && !matches!(url.addr(), ConnectionAddr::TcpTls { .. }) {
            return Self::new(url, Dialer::for_url(url).into());
        }
        let settings = (url.clone(), config.cloned().unwrap_or_default());
        Self::new(url, Connector::Client(Client::Node(settings.into())))
    }

    /// Returns the nodes that the client was built with.
    pub async fn seeds_of(client: &Arc<ClusterClient>) -> Result<Vec<Self>, Error> {
        let urls = clients::seeds(client).await?;
        let connector = Connector::Client(Client::Cluster(Arc::clone(client)));
        let first = Self::new(urls.first().ok_or_else(Error::unexpected)?, connector);
        Ok(urls.iter().map(|url| first.peer_at(url)).collect())
    }

    /// Another node of the same deployment, as this one names it. An empty host means the same host.
    pub fn peer(&self, host: &str, port: u16) -> Self {
        Self(Arc::new(Inner {
            host: if host.is_empty() { &self.host } else { host }.into(),
            port,
            connector: self.connector.clone(),
            late_writes: Arc::clone(&self.late_writes),
        }))
    }

    pub fn peer_at(&self, url: &ConnectionInfo) -> Self {
        let (host, port) = Self::host_and_port(url);
        self.peer(&host, port)
    }

    pub fn host_and_port(url: &ConnectionInfo) -> (String, u16) {
        match url.addr() {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                (host.clone(), *port)
            }
            path => (path.to_string(), 0),
        }
    }

    pub fn is(&self, host: &str, port: u16) -> bool {
        self.port == port && self.host == host
    }
}

impl std::ops::Deref for Address {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.0
    }
}

impl PartialEq for Address {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.is(&other.host, other.port)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            0 => f.write_str(&self.host),
            port => write!(f, "{}:{port}", self.host),
        }
    }
}
