//! Asks a cluster for its primaries.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use redis::cluster::ClusterClient;
use tokio::time::Instant;

use super::address::Address;
use super::push::Pushes;
use super::socket::Socket;
use super::topology::Topology;
use crate::Error;
use crate::wire::{Slots, reply};

/// How many nodes are asked at once when the usual one fails.
const SAMPLE: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
/// How long to wait for a better answer after a node has said that the cluster is down.
const SECOND_ANSWER_TIMEOUT: Duration = Duration::from_millis(200);

/// The nodes that the user has named.
pub(super) enum Seeds {
    At(Vec<Address>),
    OfClient(Arc<ClusterClient>),
}

pub(super) struct ClusterFinder {
    seeds: Seeds,
    /// The nodes in the last answer.
    nodes: Vec<Address>,
    /// The node that is asked for as long as it sees a healthy cluster.
    polled: Option<Socket>,
}

struct Answer {
    socket: Socket,
    slots: Slots,
    /// A node that is cut off still answers, with old slots, but says that the cluster is down.
    is_up: bool,
}

impl ClusterFinder {
    pub fn new(seeds: Seeds) -> Self {
        Self { seeds, nodes: Vec::new(), polled: None }
    }

    pub fn is_polling(&self) -> bool {
        self.polled.is_some()
    }

    pub async fn find(&mut self, has_found: bool) -> Result<Topology, Error> {
        let usual = match self.polled.take() {
            Some(socket) => ask(socket).await.ok(),
            None => None,
        };
        let Answer { socket, slots, is_up } = match usual {
            Some(answer) if answer.is_up => answer,
            _ => ask_several(self.candidates().await?).await?,
        };
        if has_found && !is_up {
            return Err(Error::disconnected("the cluster is down"));
        }
        let peer = |(host, port)| socket.address().peer(host, port);
        let primaries: Vec<_> = slots.primary_addresses().map(peer).collect();
        self.nodes = slots.replica_addresses().map(peer).chain(primaries.clone()).collect();
        self.polled = is_up.then_some(socket);
        if primaries.is_empty() {
            return Err(Error::disconnected("no node serves a slot"));
        }
        Ok(Topology { primaries, slots: Some(slots) })
    }

    /// Returns a random sample of the seeds and of the nodes that are known.
    async fn candidates(&mut self) -> Result<Vec<Address>, Error> {
        let seeds = match &self.seeds {
            Seeds::At(seeds) => seeds.clone(),
            Seeds::OfClient(client) => Address::seeds_of(client).await?,
        };
        let mut nodes = self.nodes.clone();
        nodes.extend(seeds.iter().filter(|seed| !self.nodes.contains(seed)).cloned());
        self.seeds = Seeds::At(seeds);
        Ok(fastrand::choose_multiple(nodes, SAMPLE))
    }
}

/// Returns the first answer that says that the cluster is up, or else the best other outcome.
async fn ask_several(nodes: Vec<Address>) -> Result<Answer, Error> {
    let mut questions = Vec::new();
    for address in &nodes {
        questions.push(Box::pin(async move {
            let socket = Socket::open(address, Pushes::None, CONNECT_TIMEOUT).await;
            let socket = socket.map_err(|error| Error::unreachable(address, &error))?;
            ask(socket.with_timeout(REPLY_TIMEOUT)).await
        }));
    }
    let mut best = Err(Error::timeout());
    let mut first_answered: Option<Instant> = None;
    while !questions.is_empty() {
        let left = first_answered
            .map_or(Duration::MAX, |since| SECOND_ANSWER_TIMEOUT.saturating_sub(since.elapsed()));
        let Ok((answer, _, rest)) = tokio::time::timeout(left, select_all(questions)).await else {
            break;
        };
        questions = rest;
        match answer {
            Ok(answer) if answer.is_up => return Ok(answer),
            Ok(answer) => {
                best = Ok(answer);
                first_answered.get_or_insert_with(Instant::now);
            }
            // A refusal says more than a node that is down.
            Err(error) if best.as_ref().is_err_and(Error::is_unreachable) => best = Err(error),
            Err(_) => {}
        }
    }
    best
}

async fn ask(socket: Socket) -> Result<Answer, Error> {
    let (slots, is_up) = tokio::try_join!(slots(&socket), is_up(&socket))?;
    Ok(Answer { socket, slots, is_up })
}

pub(super) async fn slots(node: &Socket) -> Result<Slots, Error> {
    Slots::parse(node.ask("CLUSTER SLOTS").await?)
}

/// Whether the node sees a cluster that can serve.
pub(super) async fn is_up(node: &Socket) -> Result<bool, Error> {
    Ok(reply::text(&node.ask("CLUSTER INFO").await?)?.contains("cluster_state:ok"))
}
