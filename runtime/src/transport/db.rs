//! A handle to Redis that is cheap to clone, over any transport.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::Error;
use crate::wire::{Connection, Reply, Request};

/// Carries keyplan's commands over a client of your choice. [`Db::new`] takes one.
pub trait Transport: Send + Sync + 'static {
    /// Sends the request's commands together, and gives one reply for each, in order. For a
    /// transaction, those are the replies inside that of `EXEC`.
    ///
    /// It must not resend a command that is not [idempotent](crate::Command::is_idempotent).
    fn send(&self, request: Request<'_>) -> impl Future<Output = Result<Vec<Reply>, Error>> + Send;
}

trait AnyTransport: Send + Sync {
    fn send_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>>;
}

impl<T: Transport> AnyTransport for T {
    fn send_boxed<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>> {
        Box::pin(self.send(request))
    }
}

/// A handle to Redis. It is cheap to clone, and operations run on `&db`.
#[derive(Clone)]
pub struct Db(Arc<dyn AnyTransport>);

impl Db {
    /// Runs operations over `transport`.
    pub fn new(transport: impl Transport) -> Self {
        Self(Arc::new(transport))
    }
}

impl Connection for &Db {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        self.0.send_boxed(request).await
    }

    fn share(&self) -> Option<Self> {
        Some(self)
    }

    fn identity(&self) -> Option<usize> {
        Some(Arc::as_ptr(&self.0).addr())
    }
}

impl fmt::Debug for Db {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Db").finish_non_exhaustive()
    }
}
