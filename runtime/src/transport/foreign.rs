//! Other clients and pools, with a timeout and without a wait for each request while Redis is down.

use std::ops::DerefMut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, mem};

use futures_util::future::BoxFuture;
use redis::aio::ConnectionLike;

use super::borrowed;
use super::socket::{extra_time, within};
use super::task::Backoff;
use crate::wire::{Command, Reply, Request};
use crate::{Error, locked, log};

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

/// A [`Transport`] over a pool of the `redis` crate's async connections, such as deadpool's or bb8's.
pub struct Pooled<P, F> {
    pool: P,
    get: F,
}

impl<P, F> Pooled<P, F> {
    /// `get` takes a connection from a clone of the pool. Its failure counts as an unreachable Redis.
    pub fn new<Get: Future>(pool: P, get: F) -> Self
    where
        F: Fn(P) -> Get,
    {
        Self { pool, get }
    }
}

impl<P, F, Get, C, E> Transport for Pooled<P, F>
where
    P: Clone + Send + Sync + 'static,
    F: Fn(P) -> Get + Send + Sync + 'static,
    Get: Future<Output = Result<C, E>> + Send,
    C: DerefMut<Target: ConnectionLike + Send> + Send,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let mut connection = (self.get)(self.pool.clone()).await.map_err(Error::connection)?;
        borrowed::send(&mut *connection, request).await
    }
}

impl<P, F> fmt::Debug for Pooled<P, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pooled").finish_non_exhaustive()
    }
}

trait AnyTransport: Send + Sync {
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>>;
}

impl<T: Transport> AnyTransport for T {
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>> {
        Box::pin(Transport::send(self, request))
    }
}

/// A transport that is tested with a `PING` whenever a request gets no reply.
pub(super) struct CircuitBreaker {
    transport: Box<dyn AnyTransport>,
    timeout: Duration,
    is_testing: AtomicBool,
    /// Why the last test failed, if it did.
    down: Mutex<Option<Error>>,
}

impl CircuitBreaker {
    pub fn new(transport: impl Transport, timeout: Duration) -> Self {
        let transport = Box::new(transport);
        Self { transport, timeout, is_testing: false.into(), down: Mutex::default() }
    }

    pub async fn exchange(self: &Arc<Self>, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        if let Some(error) = locked(&self.down).clone() {
            return Err(error);
        }
        // A caller with a shorter timeout of its own drops this future, which also counts.
        let unanswered = TestOnDrop(self);
        let replies = self.send(request).await;
        if !replies.as_ref().is_err_and(Error::is_unreachable) {
            mem::forget(unanswered);
        }
        replies
    }

    async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        within(self.timeout.saturating_add(extra_time(request)), self.transport.send(request)).await
    }

    /// Pings until there is a reply, or the `Db` is gone.
    async fn test(self: Arc<Self>) {
        let _ends = EndOnDrop(&self);
        let (mut backoff, mut failures, ping) = (Backoff::default(), 0, Command::words("PING"));
        while Arc::strong_count(&self) > 1
            && let Err(error) = self.send(Request::pipeline(&[&ping])).await
            && error.is_unreachable()
        {
            failures += 1;
            // A client that reconnects on demand fails once more for one lost connection.
            if failures > 1 || error.kind() == crate::ErrorKind::Timeout {
                let error = Error::unreachable("the client's address", &error);
                log::warn(&error, "requests fail at once until Redis answers again");
                *locked(&self.down) = Some(error);
            }
            backoff.wait().await;
        }
    }
}

/// A test also ends when its runtime shuts down, which the `Db` may outlive.
struct EndOnDrop<'a>(&'a CircuitBreaker);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        *locked(&self.0.down) = None;
        self.0.is_testing.store(false, Ordering::Release);
    }
}

struct TestOnDrop<'a>(&'a Arc<CircuitBreaker>);

impl Drop for TestOnDrop<'_> {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !self.0.is_testing.swap(true, Ordering::AcqRel)
        {
            runtime.spawn(Arc::clone(self.0).test());
        }
    }
}
