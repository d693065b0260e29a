//! Other clients and pools, with a timeout and without a wait for each request while Redis is down.

use std::mem;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::invalidations::{Invalidations, Invalidator};
use super::node::{ConnectionState, Purpose};
use super::socket::extra_time;
use super::task::{Backoff, URGENT_RETRY_INTERVAL, within};
use crate::stats::Counters;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Refusals, Reply, Request};
use crate::{Error, ErrorKind, locked, log};

/// Carries keyplan's requests over a client of your choice. Pass it to [`Db::new`](crate::Db::new).
pub trait Transport: Send + Sync + 'static {
    /// Sends the commands in order, and returns one reply for each.
    ///
    /// - An error of the server is a [`Reply::Error`], which [`Error::server`] makes from its text.
    /// - For a transaction, send `MULTI` and `EXEC` too, and pass all replies to [`Request::results`].
    /// - It fails with [`Error::connection`] or [`Error::timeout`] when there is no reply.
    /// - After a lost reply, it may resend only what is [idempotent](Command::is_idempotent).
    /// - The future can be dropped at any moment.
    fn send(&self, request: Request<'_>) -> impl Future<Output = Result<Vec<Reply>, Error>> + Send;
}

trait AnyTransport: Send + Sync {
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>>;
}

impl<T: Transport> AnyTransport for T {
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>> {
        Box::pin(Transport::send(self, request))
    }
}

/// A transport that is probed with a `PING` whenever a request gets no reply.
pub(super) struct CircuitBreaker {
    transport: Box<dyn AnyTransport>,
    timeout: Duration,
    /// Set while the probes run.
    outage: Mutex<Option<Outage>>,
    invalidations: Invalidations,
    pub counters: Counters,
    pub refusals: Refusals,
}

#[derive(Clone)]
struct Outage {
    since: Instant,
    /// Set once a probe has failed too. No request is sent then.
    error: Option<Error>,
}

impl CircuitBreaker {
    pub fn new(transport: impl Transport, timeout: Duration) -> Self {
        let transport = Box::new(transport);
        Self {
            transport,
            timeout,
            outage: Mutex::default(),
            invalidations: Default::default(),
            counters: Counters::new(),
            refusals: Refusals::default(),
        }
    }

    /// The client does its own connecting, so it counts as up until a request gets no reply.
    pub fn state(&self) -> ConnectionState {
        match &*locked(&self.outage) {
            None => ConnectionState::Up,
            Some(Outage { error: None, .. }) => ConnectionState::Connecting,
            Some(_) => ConnectionState::Down,
        }
    }

    /// Early in an outage, a request that was not sent is tried again.
    pub async fn exchange(self: &Arc<Self>, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let started = Instant::now();
        loop {
            let outage = locked(&self.outage).clone();
            let since = outage.as_ref().map_or(started, |outage| outage.since.min(started));
            let error = match outage.and_then(|outage| outage.error) {
                Some(error) => error,
                None => match self.send_or_probe(request).await {
                    Err(error) if error.is_unsent() => error,
                    replies => return replies,
                },
            };
            let left = self.timeout.saturating_sub(since.elapsed());
            if left.is_zero() || !Purpose::Operations.may_wait(request) {
                return Err(error);
            }
            tokio::time::sleep(left.min(URGENT_RETRY_INTERVAL)).await;
        }
    }

    async fn send_or_probe(self: &Arc<Self>, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        // A caller with a shorter timeout of its own drops this future, which also counts.
        let unanswered = ProbeOnDrop(self);
        let replies = self.send(request).await;
        if !replies.as_ref().is_err_and(Error::is_unreachable) {
            mem::forget(unanswered);
        }
        replies
    }

    async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        within(self.timeout.saturating_add(extra_time(request)), self.transport.send(request)).await
    }
}

/// Pings until there is a reply, or the `Db` is gone. It also ends when its runtime shuts down.
struct Probe(Arc<CircuitBreaker>);

impl Probe {
    async fn run(self, since: Instant) {
        let (breaker, ping) = (&self.0, Command::words("PING"));
        let (mut backoff, mut has_failed) = (Backoff::default(), false);
        while Arc::strong_count(breaker) > 1
            && let Err(error) = breaker.send(Request::pipeline(&[&ping])).await
            && error.is_unreachable()
        {
            // A client that reconnects on demand fails once more for one lost connection.
            if has_failed || error.kind() == ErrorKind::Timeout {
                let error = Error::unreachable("the client's address", &error);
                log::warn(&error, "cannot connect to Redis");
                *locked(&breaker.outage) = Some(Outage { since, error: Some(error) });
            }
            has_failed = true;
            backoff.wait_in_outage(since.elapsed() < breaker.timeout).await;
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        *locked(&self.0.outage) = None;
    }
}

struct ProbeOnDrop<'a>(&'a Arc<CircuitBreaker>);

impl Drop for ProbeOnDrop<'_> {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let (mut outage, since) = (locked(&self.0.outage), Instant::now());
        if outage.is_none() {
            *outage = Some(Outage { since, error: None });
            drop(outage);
            runtime.spawn(Probe(Arc::clone(self.0)).run(since));
        }
    }
}

impl Invalidator for CircuitBreaker {
    fn invalidations(&self) -> &Invalidations {
        &self.invalidations
    }

    async fn run(self: Arc<Self>, commands: &[&Command]) -> Vec<Outcome> {
        exchange::pipeline(&mut Breaker(&self), commands).await
    }
}

struct Breaker<'a>(&'a Arc<CircuitBreaker>);

impl Connection for Breaker<'_> {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        self.0.exchange(request).await
    }
}
