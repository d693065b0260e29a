//! Asks a cluster for its primaries.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use redis::cluster::ClusterClient;
use tokio::time::{Instant, timeout_at};

use super::address::Address;
use super::socket::{Protocol, Socket, within};
use super::topology::Topology;
use crate::Error;
use crate::wire::{Slots, reply};

/// How many nodes are asked at once when the usual one fails.
const SAMPLE: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
/// How long to wait for a better answer after a node has said that the cluster is down.
const SECOND_OPINION: Duration = Duration::from_millis(200);

pub(super) struct ClusterFinder {
    client: Arc<ClusterClient>,
    /// The nodes in the last answer.
    members: Vec<Address>,
    /// The node that is asked for as long as it sees a healthy cluster.
    usual: Option<(Address, Socket)>,
}

struct Answer {
    address: Address,
    socket: Socket,
    slots: Slots,
    /// A node that is cut off still answers, with old slots, but says that the cluster is down.
    is_up: bool,
}

impl ClusterFinder {
    pub fn new(client: Arc<ClusterClient>) -> Self {
        Self { client, members: Vec::new(), usual: None }
    }

    pub fn is_settled(&self) -> bool {
        self.usual.is_some()
    }

    pub async fn find(&mut self, has_found: bool) -> Result<Topology, Error> {
        let usual = match self.usual.take() {
            Some((address, socket)) => ask(address, socket).await.ok(),
            None => None,
        };
        let Answer { address, socket, slots, is_up } = match usual {
            Some(answer) if answer.is_up => answer,
            _ => self.ask_around().await?,
        };
        if has_found && !is_up {
            return Err(Error::disconnected("the cluster is down"));
        }
        self.members = slots.addresses().map(|(host, port)| address.peer(host, port)).collect();
        self.usual = is_up.then_some((address, socket));
        match self.members[..slots.primaries().len()].to_vec() {
            none if none.is_empty() => Err(Error::disconnected("no node serves a slot")),
            primaries => Ok(Topology { primaries, slots: Some(slots) }),
        }
    }

    async fn ask_around(&self) -> Result<Answer, Error> {
        let mut nodes = Address::seeds(&self.client).await?;
        nodes.retain(|seed| !self.members.contains(seed));
        nodes.extend_from_slice(&self.members);
        let mut asking = Vec::new();
        while asking.len() < SAMPLE && !nodes.is_empty() {
            let address = nodes.swap_remove(fastrand::usize(..nodes.len()));
            asking.push(Box::pin(within(CONNECT_TIMEOUT, async {
                let socket =
                    Socket::open(&address, Protocol::AsConfigured, CONNECT_TIMEOUT).await?;
                ask(address, socket.with_timeout(REPLY_TIMEOUT)).await
            })));
        }
        let (mut best, mut deadline) = (Err(Error::timeout()), Instant::now() + CONNECT_TIMEOUT);
        while !asking.is_empty() {
            let Ok((answer, _, rest)) = timeout_at(deadline, select_all(asking)).await else {
                break;
            };
            asking = rest;
            match answer {
                Ok(answer) if answer.is_up => return Ok(answer),
                Ok(answer) => {
                    (best, deadline) = (Ok(answer), deadline.min(Instant::now() + SECOND_OPINION));
                }
                // A refusal says more than a node that is down.
                Err(error) if best.as_ref().is_err_and(Error::is_unreachable) => best = Err(error),
                Err(_) => {}
            }
        }
        best
    }
}

async fn ask(address: Address, socket: Socket) -> Result<Answer, Error> {
    let (slots, is_up) = tokio::try_join!(socket.ask("CLUSTER SLOTS"), is_up(&socket))?;
    Ok(Answer { address, socket, slots: Slots::parse(slots)?, is_up })
}

/// Whether the node sees a cluster that can serve.
pub(super) async fn is_up(node: &Socket) -> Result<bool, Error> {
    Ok(reply::text(&node.ask("CLUSTER INFO").await?)?.contains("cluster_state:ok"))
}
