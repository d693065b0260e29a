//! The async connections of the `redis` crate, as the caller lends them.

use std::pin::pin;
use std::time::Duration;

use redis::aio::ConnectionLike;

use super::convert;
use crate::Error;
use crate::transport::task::within;
use crate::wire::{Connection, Reply, Request};

/// The longest wait for a reply. A cluster connection has no timeout of its own by default.
const MAX_WAIT: Duration = Duration::from_secs(10);
const PER_COMMAND: Duration = Duration::from_millis(1);

/// Sends a request, and waits as long as the connection does.
pub(super) async fn send(
    redis: &mut (impl ConnectionLike + ?Sized),
    request: Request<'_>,
) -> Result<Vec<Reply>, Error> {
    if let ([command], false) = (request.commands, request.is_transaction) {
        return Ok(vec![redis.req_packed_command(&convert::command(command)).await?.into()]);
    }
    let (pipeline, skip, keep) = convert::pipeline(request);
    convert::replies(request, redis.req_packed_commands(&pipeline, skip, keep).await)
}

async fn send_in_time(
    redis: &mut impl ConnectionLike,
    request: Request<'_>,
) -> Result<Vec<Reply>, Error> {
    let limit = MAX_WAIT + PER_COMMAND * request.commands.len() as u32;
    within(limit, pin!(send(redis, request))).await
}

#[diagnostic::do_not_recommend]
impl<C: ConnectionLike> Connection for &mut C {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        send_in_time(*self, request).await
    }
}

#[diagnostic::do_not_recommend]
impl<C: ConnectionLike + Clone> Connection for &C {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        send_in_time(&mut C::clone(self), request).await
    }

    fn share(&self) -> Option<Self> {
        Some(self)
    }
}
