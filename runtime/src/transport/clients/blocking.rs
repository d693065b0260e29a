//! The blocking connections of the `redis` crate. They run the same async code, which never has to
//! wait for them.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

pub use redis::ConnectionLike as BlockingConnection;

use super::convert;
use crate::Error;
use crate::wire::{Connection, Reply, Request};

pub(crate) struct Blocking<'a, C>(pub &'a mut C);

impl<C: BlockingConnection> Connection for Blocking<'_, C> {
    const IS_BLOCKING: bool = true;

    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        // A blocking cluster connection would send a whole pipeline to the node of its first key.
        let is_for_one_node = request.is_transaction || request.slot.is_some();
        if is_for_one_node || request.commands.len() > 1 && self.0.supports_pipelining() {
            let (pipeline, skip, keep) = convert::pipeline(request);
            let values = self.0.req_packed_commands(&pipeline.get_packed_pipeline(), skip, keep);
            return convert::replies(request, values);
        }
        let mut replies = Vec::with_capacity(request.commands.len());
        for command in request.commands {
            replies.push(match replies.last() {
                Some(Reply::Error(error)) if error.is_unreachable() => Reply::Error(error.clone()),
                _ => convert::reply(self.0.req_command(&convert::command(command))),
            });
        }
        Ok(replies)
    }

    async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, deadline) = (pin!(work), Instant::now() + limit);
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => return Some(output),
                Poll::Pending => {
                    thread::park_timeout(deadline.checked_duration_since(Instant::now())?)
                }
            }
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Finishes a future that runs on a [`Blocking`] connection.
#[inline]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}
