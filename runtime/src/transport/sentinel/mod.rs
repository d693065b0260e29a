//! Asks Sentinel for the primary.

mod client;

use std::time::Duration;

use futures_util::future::join_all;

pub(super) use self::client::SentinelClientFinder;
use super::address::Address;
use super::push::Pushes;
use super::socket::Socket;
use super::topology::Topology;
use crate::Error;
use crate::wire::reply;

const REPLY_TIMEOUT: Duration = Duration::from_secs(1);

/// A primary, as one Sentinel sees it.
#[derive(Debug)]
pub struct Primary {
    /// The name under which it is watched.
    pub name: String,
    /// Its host.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// It grows with each failover.
    epoch: u64,
}

/// Polls one Sentinel. After any failure it asks them all, since one that is cut off knows of no
/// failover, and goes on with the one that has the latest news.
pub(super) struct SentinelFinder {
    sentinels: Vec<Address>,
    name: String,
    /// The primary is reached as a peer of this.
    data_node: Address,
    polled: Option<Socket>,
}

impl SentinelFinder {
    pub fn new(sentinels: Vec<Address>, name: String, data_node: Address) -> Self {
        Self { sentinels, name, data_node, polled: None }
    }

    pub async fn find(&mut self, after_failure: bool) -> Result<Topology, Error> {
        let usual = match self.polled.take() {
            Some(socket) if !after_failure => self.ask(socket).await.ok(),
            _ => None,
        };
        let (primary, socket) = match usual {
            Some(answer) => answer,
            None => self.ask_all().await?,
        };
        self.polled = Some(socket);
        Ok(Topology::one(self.data_node.peer(&primary.host, primary.port)))
    }

    async fn ask_all(&self) -> Result<(Primary, Socket), Error> {
        let mut questions = Vec::new();
        for address in &self.sentinels {
            questions.push(async move {
                let socket = Socket::open(address, Pushes::None, REPLY_TIMEOUT).await;
                self.ask(socket.map_err(|error| Error::unreachable(address, &error))?).await
            });
        }
        // An answer says more than a refusal, and that says more than a Sentinel that is down.
        let best = join_all(questions).await.into_iter().max_by_key(|answer| match answer {
            Ok((primary, _)) => (2, primary.epoch),
            Err(error) => (u8::from(!error.is_outage()), 0),
        });
        best.unwrap_or_else(|| Err(Error::unexpected()))
    }

    async fn ask(&self, socket: Socket) -> Result<(Primary, Socket), Error> {
        match primaries(&socket).await?.into_iter().find(|primary| primary.name == self.name) {
            Some(primary) => Ok((primary, socket)),
            None => Err(Error::settings(format!("Sentinel does not watch `{}`", self.name))),
        }
    }
}

/// Returns each primary that a Sentinel watches.
pub(super) async fn primaries(sentinel: &Socket) -> Result<Vec<Primary>, Error> {
    let primary = |fields| {
        let fields = reply::list(fields)?;
        let field = |name| reply::field(&fields, name).ok_or_else(Error::unexpected);
        Ok(Primary {
            name: String::from_utf8_lossy(reply::bytes(field("name")?)?).into(),
            host: reply::text(field("ip")?)?.into(),
            port: reply::number(field("port")?)?,
            epoch: reply::number(field("config-epoch")?)?,
        })
    };
    reply::list(sentinel.ask("SENTINEL MASTERS").await?)?.into_iter().map(primary).collect()
}
