//! Asks Sentinel for the primary.
//!
//! A `SentinelClient` connects to the primary each time that it is asked. So one Sentinel is watched
//! over a lasting connection, and the client is asked only when that one names another primary.

use std::sync::Arc;
use std::time::Duration;

use redis::AsyncConnectionConfig;
use redis::sentinel::SentinelClient;
use tokio::sync::Mutex;

use super::address::Address;
use super::socket::{Protocol, Socket, within};
use super::topology::Topology;
use crate::Error;
use crate::wire::reply;

const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
/// The client asks several Sentinels, and then the server.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct SentinelFinder {
    client: Arc<Mutex<SentinelClient>>,
    config: AsyncConnectionConfig,
    watched: Option<Socket>,
    current: Option<Address>,
    /// A client can also be one for replicas, which Sentinel never names as a primary.
    is_for_primary: bool,
}

impl SentinelFinder {
    pub fn new(client: Arc<Mutex<SentinelClient>>, config: AsyncConnectionConfig) -> Self {
        Self { client, config, watched: None, current: None, is_for_primary: false }
    }

    pub fn is_watching(&self) -> bool {
        self.watched.is_some()
    }

    pub async fn find(&mut self, is_in_doubt: bool) -> Result<Topology, Error> {
        let named = within(REPLY_TIMEOUT * 2, self.named()).await.ok();
        let is_named =
            |address: &Address| named.iter().flatten().any(|(host, port)| address.is(host, *port));
        let stands =
            |address: &Address| is_named(address) || named.is_some() && !self.is_for_primary;
        let address = match self.current.clone() {
            Some(current) if stands(&current) && !is_in_doubt => current,
            _ => {
                let search = async { Ok(self.client.lock().await.async_get_client().await?) };
                let client = within(SEARCH_TIMEOUT, Box::pin(search)).await?;
                Address::given(client.get_connection_info(), &self.config)
            }
        };
        self.is_for_primary |= is_named(&address);
        self.current = Some(address.clone());
        Ok(Topology::one(address))
    }

    /// The primary of each group. The client does not tell which group is its own.
    async fn named(&mut self) -> Result<Vec<(String, u16)>, Error> {
        let socket = match self.watched.take() {
            Some(socket) => socket,
            None => {
                let client = Box::pin(self.client.lock().await.async_get_sentinel_client()).await?;
                let address = Address::given(client.get_connection_info(), &Default::default());
                Socket::open(&address, Protocol::AsConfigured, REPLY_TIMEOUT).await?
            }
        };
        let groups = reply::list(socket.ask("SENTINEL MASTERS").await?)?;
        self.watched = Some(socket);
        let primary = |group| {
            let fields = reply::list(group).ok()?;
            let field = |name: &str| {
                let (_, value) = reply::pairs(&fields).find(|pair| pair.0 == name.as_bytes())?;
                str::from_utf8(value).ok()
            };
            Some((field("ip")?.to_owned(), field("port")?.parse().ok()?))
        };
        Ok(groups.into_iter().filter_map(primary).collect())
    }
}
