//! What an operation runs on.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::command::{Command, Request};
use super::refusals::Refusals;
use super::reply::Reply;
use crate::Error;
use crate::stats::Counters;

/// What an operation runs on: `&Db`, or `&mut` any async connection of the `redis` crate. One that
/// can be cloned may also be passed as `&`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not something that an operation can run on",
    label = "pass `&db`, or `&mut` an async connection of the `redis` crate",
    note = "for a blocking connection, call `run_blocking`"
)]
#[expect(async_fn_in_trait, reason = "a future is `Send` exactly if its connection is")]
pub trait Connection: Sized {
    /// Whether its caller holds the thread, so that nothing can run beside a loader.
    #[doc(hidden)]
    const IS_BLOCKING: bool = false;

    /// Returns one reply for each command. For a transaction, those are the replies in that of `EXEC`.
    #[doc(hidden)]
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error>;

    /// Another handle that can be used at the same time.
    #[doc(hidden)]
    fn share(&self) -> Option<Self> {
        None
    }

    /// What sends a request that blocks, if there is a way to hold up no other caller.
    #[doc(hidden)]
    fn blocking_link(&self) -> Option<Arc<dyn BlockingLink>> {
        None
    }

    /// Sends `deletions` in this order once Redis takes writes again, since a write to a cache has failed.
    #[doc(hidden)]
    fn invalidate_later(&self, _deletions: &mut dyn Iterator<Item = Command>) {}

    /// Where its operations are counted.
    #[doc(hidden)]
    fn counters(&self) -> &Counters {
        Counters::NONE
    }

    /// Whether `key` is still to be deleted, so that it must read as a miss.
    #[doc(hidden)]
    fn is_invalidating(&self, _key: &str) -> bool {
        false
    }

    /// What it remembers of its limits' refusals.
    #[doc(hidden)]
    fn refusals(&self) -> Option<&Refusals> {
        None
    }

    /// Tells its server from others without asking it.
    #[doc(hidden)]
    fn identity(&self) -> Option<usize> {
        None
    }

    /// Which primary of a cluster serves `slot`, if each must be sent a request of its own.
    #[doc(hidden)]
    fn primary_of(&self, _slot: u16) -> Option<usize> {
        None
    }

    /// Gives up on `work` after `limit`.
    #[doc(hidden)]
    async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout(limit, work).await.ok()
    }
}

/// Sends requests that block, each on a connection of its own. A task can own it.
pub trait BlockingLink: Send + Sync {
    /// Sends the request, and waits for its replies while the connection lives.
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Vec<Reply>, Error>>;

    /// How long a caller waits for any other request.
    fn timeout(&self) -> Duration;
}
