//! The async connections of the `redis` crate, as the caller lends them.

use std::pin::pin;
use std::time::Duration;

use redis::aio::ConnectionLike;

use super::convert;
use crate::Error;
use crate::schema::pattern::slot;
use crate::transport::task::within;
use crate::wire::{Command, Connection, Reply, Request};

/// The longest wait for a reply. A cluster connection has no timeout of its own by default.
const MAX_WAIT: Duration = Duration::from_secs(10);
const PER_COMMAND: Duration = Duration::from_millis(1);

/// Sends a request, and waits as long as the connection does.
pub(in crate::transport) async fn send<C: ConnectionLike>(
    redis: &mut C,
    request: Request<'_>,
) -> Result<Vec<Reply>, Error> {
    if let ([command], false) = (request.commands, request.is_transaction) {
        return Ok(vec![redis.req_packed_command(&convert::command(command)).await?.into()]);
    }
    if could_run_twice::<C>(request) {
        return Ok(Box::pin(send_in_turn(redis, request)).await);
    }
    let (pipeline, skip, keep) = convert::pipeline(request);
    convert::replies(request, redis.req_packed_commands(&pipeline, skip, keep).await)
}

/// While a slot migrates, a cluster connection sends a whole pipeline again if one of its commands is
/// redirected. It refuses one that spans slots. Only its type's name tells it from other connections.
fn could_run_twice<C>(request: Request<'_>) -> bool {
    let Request { commands, is_transaction, .. } = request;
    let slot_of = |command: &Command| command.key().map(slot);
    !is_transaction
        && request.slot.is_none()
        && std::any::type_name::<C>().contains("cluster")
        && commands.iter().any(|command| !command.is_read_only && !command.is_optional)
        && commands.iter().all(|command| slot_of(command) == slot_of(commands[0]))
}

/// Stops at the first command that gets no reply.
async fn send_in_turn(redis: &mut impl ConnectionLike, request: Request<'_>) -> Vec<Reply> {
    let mut replies = Vec::with_capacity(request.commands.len());
    for command in request.commands {
        replies.push(match replies.last() {
            Some(Reply::Error(error)) if error.is_unreachable() => Reply::Error(error.clone()),
            _ => convert::reply(redis.req_packed_command(&convert::command(command)).await),
        });
    }
    replies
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
