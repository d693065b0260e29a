//! Follows the primary of a `SentinelClient`, which shows neither its Sentinels nor its settings.
//!
//! The client connects to the primary each time that it is asked. So one Sentinel is polled over a
//! lasting connection, and the client is asked only when that one names another primary.

use std::sync::Arc;
use std::time::Duration;

use redis::AsyncConnectionConfig;
use redis::sentinel::SentinelClient;
use tokio::sync::Mutex;

use super::{Primary, REPLY_TIMEOUT, primaries};
use crate::Error;
use crate::transport::address::Address;
use crate::transport::push::Pushes;
use crate::transport::socket::Socket;
use crate::transport::task::within;
use crate::transport::topology::Topology;

/// The client asks several Sentinels, and then the server.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

pub(in crate::transport) struct SentinelClientFinder {
    client: Arc<Mutex<SentinelClient>>,
    config: Option<AsyncConnectionConfig>,
    polled: Option<Socket>,
    current: Option<Address>,
    /// A client can also be one for replicas, which Sentinel never names as a primary.
    is_for_primary: bool,
}

impl SentinelClientFinder {
    pub fn new(client: Arc<Mutex<SentinelClient>>, config: Option<AsyncConnectionConfig>) -> Self {
        Self { client, config, polled: None, current: None, is_for_primary: false }
    }

    pub fn is_polling(&self) -> bool {
        self.polled.is_some()
    }

    pub async fn find(&mut self, after_failure: bool) -> Result<Topology, Error> {
        let named = within(REPLY_TIMEOUT * 2, self.poll()).await.ok();
        let is_named =
            |address: &Address| named.iter().flatten().any(|own| address.is(&own.host, own.port));
        let is_current =
            |address: &Address| is_named(address) || named.is_some() && !self.is_for_primary;
        let address = match self.current.clone() {
            Some(current) if is_current(&current) && !after_failure => current,
            _ => {
                let search = async { Ok(self.client.lock().await.async_get_client().await?) };
                let client = within(SEARCH_TIMEOUT, Box::pin(search)).await?;
                Address::of_client(client.get_connection_info(), self.config.as_ref())
            }
        };
        self.is_for_primary |= is_named(&address);
        self.current = Some(address.clone());
        Ok(Topology::one(address))
    }

    /// Returns the primary of each group, since the client does not tell which group is its own.
    async fn poll(&mut self) -> Result<Vec<Primary>, Error> {
        let socket = match self.polled.take() {
            Some(socket) => socket,
            None => {
                let client = Box::pin(self.client.lock().await.async_get_sentinel_client()).await?;
                let address = Address::of_client(client.get_connection_info(), None);
                Socket::open(&address, Pushes::None, REPLY_TIMEOUT).await?
            }
        };
        let primaries = primaries(&socket).await?;
        self.polled = Some(socket);
        Ok(primaries)
    }
}
