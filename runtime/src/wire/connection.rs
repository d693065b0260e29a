//! What an operation runs on.

use std::time::Duration;

use super::command::Request;
use super::reply::Reply;
use crate::Error;

/// What an operation runs on: `&Db`, or `&mut` any async connection of the `redis` crate. One that
/// can be cloned may also be passed as `&`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not something that an operation can run on",
    label = "pass `&db`, or `&mut` an async connection of the `redis` crate",
    note = "for a blocking connection, call `run_blocking`"
)]
#[expect(async_fn_in_trait, reason = "a future is `Send` exactly if its connection is")]
pub trait Connection: Sized {
    /// Returns one reply for each command. For a transaction, those are the replies in that of `EXEC`.
    #[doc(hidden)]
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error>;

    /// Another handle that can be used at the same time.
    #[doc(hidden)]
    fn share(&self) -> Option<Self> {
        None
    }

    /// Whether a request that blocks holds up no other caller.
    #[doc(hidden)]
    fn can_block(&self) -> bool {
        false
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
