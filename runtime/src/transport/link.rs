//! Sends ordinary commands to whichever primary serves them now.
//!
//! It never resends after a lost reply. It follows only a cluster's redirects, after which a command
//! has certainly not run.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::time::Instant;

use super::address::Address;
use super::invalidations::{Invalidations, Invalidator};
use super::node::{ConnectionState, Node, Purpose};
use super::task::within;
use super::topology::Topology;
use super::watcher::TopologyWatcher;
use crate::stats::Counters;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{BlockingLink, Command, Connection, Refusals, Reply, Request};
use crate::{Error, locked};

/// Each redirect after the first waits 5 ms longer, so all of them take 1.4 s.
const MAX_REDIRECTS: u32 = 24;
const REDIRECT_WAIT: Duration = Duration::from_millis(5);

/// How many links are kept for later waiting pops.
const MAX_SPARES: usize = 16;

/// It connects to a primary when that is first needed. Clones share the connections.
#[derive(Clone)]
pub(crate) struct Link(Arc<Shared>);

struct Shared {
    watcher: TopologyWatcher,
    timeout: Duration,
    purpose: Purpose,
    first_used: OnceLock<Instant>,
    nodes: Mutex<Vec<Arc<Node>>>,
    spares: Mutex<Vec<Link>>,
    invalidations: Invalidations,
    counters: Counters,
    refusals: Refusals,
}

/// Where a command goes next.
#[derive(PartialEq)]
struct Hop {
    address: Address,
    is_asking: bool,
}

impl Link {
    /// A link for operations. `timeout` is how long a primary may be silent, and how long into an
    /// outage requests wait for it.
    pub fn new(watcher: TopologyWatcher, timeout: Duration) -> Self {
        Self::with_purpose(watcher, timeout, Purpose::Operations)
    }

    /// A link for one consumer. A blocking request runs on the link itself, and no request waits for
    /// a reconnect.
    pub fn dedicated(watcher: TopologyWatcher, timeout: Duration) -> Self {
        Self::with_purpose(watcher, timeout, Purpose::Consumer)
    }

    fn with_purpose(watcher: TopologyWatcher, timeout: Duration, purpose: Purpose) -> Self {
        Self(Arc::new(Shared {
            watcher,
            timeout,
            purpose,
            first_used: OnceLock::new(),
            nodes: Mutex::default(),
            spares: Mutex::default(),
            invalidations: Invalidations::default(),
            counters: Counters::new(),
            refusals: Refusals::default(),
        }))
    }

    pub(crate) fn watcher(&self) -> &TopologyWatcher {
        &self.0.watcher
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(super) fn known_refusals(&self) -> &Refusals {
        &self.0.refusals
    }

    /// The worst state of the primaries that it has used.
    pub(super) fn state(&self) -> ConnectionState {
        if let Some(Err(_)) = self.0.watcher.known() {
            return ConnectionState::Down;
        }
        let nodes = locked(&self.0.nodes);
        let states = nodes.iter().filter(|node| !node.is_retired()).map(|node| node.state());
        states.max().unwrap_or(ConnectionState::Connecting)
    }

    #[inline]
    pub(super) fn exchange<'a>(
        &'a self,
        request: Request<'a>,
    ) -> BoxFuture<'a, Result<Vec<Reply>, Error>> {
        if request.blocks.is_some() && self.0.purpose == Purpose::Operations {
            Box::pin(self.on_spare(request))
        } else {
            Box::pin(self.route(request))
        }
    }

    /// A blocking request holds up nobody on a link of its own. If it is cancelled or fails, that
    /// link closes, so that the server stops waiting for it.
    async fn on_spare(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let Shared { watcher, timeout, spares, .. } = &*self.0;
        let new = || Self::with_purpose(watcher.clone(), *timeout, Purpose::WaitingPop);
        let link = locked(spares).pop().unwrap_or_else(new);
        let replies = link.route(request).await?;
        let mut spares = locked(spares);
        if spares.len() < MAX_SPARES {
            spares.push(link);
        }
        Ok(replies)
    }

    async fn route(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        self.0.watcher.check_layout(request.commands.iter().any(|own| own.needs_single_server))?;
        let mut is_first_attempt = true;
        loop {
            let topology = match self.0.watcher.known() {
                Some(Ok(topology)) => topology,
                _ => Box::pin(self.first_topology(request)).await?,
            };
            let node = self.node(topology.primary_for(request));
            let mut replies = match node.exchange(request, false).await {
                // The primary was replaced while the request waited for it.
                Err(error) if error.is_unsent() && node.is_retired() && is_first_attempt => {
                    is_first_attempt = false;
                    continue;
                }
                replies => replies?,
            };
            if topology.slots.is_some()
                && replies.iter().any(|reply| matches!(reply, Reply::Error(_)))
            {
                replies = self.follow(request, &node.address, replies, 0).await;
                // A link never resends, so a command that the cluster still turns away has not run.
                for reply in &mut replies {
                    if let Reply::Error(error) = reply
                        && matches!(
                            error.code(),
                            Some("CLUSTERDOWN" | "TRYAGAIN" | "ASK" | "MOVED")
                        )
                    {
                        *error = Error::unreachable(&node.address, error);
                    }
                }
            }
            return request.results(replies);
        }
    }

    /// Waits for the first search for the primaries and, early in an outage, for later ones.
    async fn first_topology(&self, request: Request<'_>) -> Result<Arc<Topology>, Error> {
        let Shared { watcher, timeout, purpose, first_used, .. } = &*self.0;
        let since = *first_used.get_or_init(Instant::now);
        let left = || timeout.saturating_sub(since.elapsed());
        tokio::task::yield_now().await;
        let mut found = within(left(), watcher.topology()).await;
        if found.as_ref().is_err_and(Error::is_outage) && purpose.may_wait(request) {
            let _ = tokio::time::timeout(left(), watcher.until(|_| true)).await;
            found = watcher.known().unwrap_or(found);
        }
        found.map_err(|error| Error::unreachable("any address that was given", &error))
    }

    #[inline]
    fn node(&self, address: &Address) -> Arc<Node> {
        let Shared { watcher, timeout, purpose, nodes, .. } = &*self.0;
        let mut nodes = locked(nodes);
        if let Some(node) = nodes.iter().find(|node| node.address == *address && !node.is_retired())
        {
            return Arc::clone(node);
        }
        nodes.retain(|node| !node.is_retired());
        let node = Arc::new(Node::start(address.clone(), watcher.clone(), *timeout, *purpose));
        nodes.push(Arc::clone(&node));
        node
    }

    /// Sends on the commands that `from` has redirected, and puts their replies in place.
    fn follow<'a>(
        &'a self,
        request: Request<'a>,
        from: &'a Address,
        mut replies: Vec<Reply>,
        redirects: u32,
    ) -> BoxFuture<'a, Vec<Reply>> {
        Box::pin(async move {
            let mut hops = Vec::<(Hop, Vec<usize>)>::new();
            for (place, reply) in replies.iter().enumerate().filter(|_| redirects < MAX_REDIRECTS) {
                let Some(hop) = self.next_hop(from, request.commands[place], reply) else {
                    continue;
                };
                match hops.iter_mut().find(|(known, _)| *known == hop) {
                    Some((_, places)) => places.push(place),
                    None => hops.push((hop, vec![place])),
                }
            }
            if redirects > 0 && !hops.is_empty() {
                tokio::time::sleep(REDIRECT_WAIT * redirects).await;
            }
            let mut sends = Vec::new();
            for (Hop { address, is_asking }, places) in &hops {
                sends.push(async move {
                    let own: Vec<_> = places.iter().map(|&place| request.commands[place]).collect();
                    let request = if request.is_transaction {
                        request
                    } else {
                        Request { commands: &own, ..request }
                    };
                    match self.node(address).exchange(request, *is_asking).await {
                        Ok(replies) => self.follow(request, address, replies, redirects + 1).await,
                        Err(error) => vec![Reply::Error(error); places.len()],
                    }
                });
            }
            for ((_, places), new) in hops.iter().zip(join_all(sends).await) {
                places.iter().zip(new).for_each(|(&place, reply)| replies[place] = reply);
            }
            replies
        })
    }

    fn next_hop(&self, from: &Address, command: &Command, reply: &Reply) -> Option<Hop> {
        let Reply::Error(error) = reply else { return None };
        let mut words = error.server_line()?.split(' ');
        let code = words.next()?;
        if matches!(code, "MOVED" | "CLUSTERDOWN") {
            self.0.watcher.request_refresh();
        }
        let address = match code {
            "MOVED" | "ASK" => {
                let (host, port) = words.nth(1)?.rsplit_once(':')?;
                from.peer(host.trim_matches(['[', ']']), port.parse().ok()?)
            }
            // Its keys are on two nodes, until the slot has moved.
            "TRYAGAIN" if !command.is_optional => {
                self.0.watcher.known()?.ok()?.primary_for(Request::pipeline(&[command])).clone()
            }
            _ => return None,
        };
        Some(Hop { address, is_asking: code == "ASK" })
    }
}

impl BlockingLink for Link {
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>> {
        self.exchange(request)
    }

    fn timeout(&self) -> Duration {
        self.0.timeout
    }
}

impl Connection for &Link {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        self.exchange(request).await
    }

    fn share(&self) -> Option<Self> {
        Some(self)
    }

    fn blocking_link(&self) -> Option<Arc<dyn BlockingLink>> {
        Some(Arc::new(Link::clone(self)))
    }

    fn invalidate_later(&self, deletions: &mut dyn Iterator<Item = Command>) {
        self.0.invalidate_later(deletions);
    }

    fn counters(&self) -> &Counters {
        &self.0.counters
    }

    #[inline]
    fn is_invalidating(&self, key: &str) -> bool {
        self.0.is_invalidating(key)
    }

    fn identity(&self) -> Option<usize> {
        Some(Arc::as_ptr(&self.0).addr())
    }

    fn primary_of(&self, slot: u16) -> Option<usize> {
        let topology = self.0.watcher.is_cluster().then(|| self.0.watcher.known())??.ok()?;
        Some(topology.slots.as_ref()?.primary_of(slot))
    }
}

impl Invalidator for Shared {
    fn invalidations(&self) -> &Invalidations {
        &self.invalidations
    }

    async fn run(self: Arc<Self>, commands: &[&Command]) -> Vec<Outcome> {
        exchange::pipeline(&mut &Link(self), commands).await
    }
}
