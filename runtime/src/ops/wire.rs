//! One interface over async and blocking connections, so that each exchange is written once.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use redis::{Cmd, Pipeline, RedisResult, Value};

/// An error of the server comes as a [`Value::ServerError`] or as an `Err`, depending on the connection.
pub(crate) trait Wire {
    async fn command(&mut self, command: &Cmd) -> RedisResult<Value>;

    /// One reply for each command, or for a transaction the one reply of `EXEC`.
    async fn pipeline(&mut self, pipeline: &Pipeline) -> RedisResult<Vec<Value>>;

    /// Whether a pipeline may hold several slots, as far as the connection tells in advance.
    fn may_mix_slots(&self) -> bool {
        true
    }
}

pub(crate) struct Async<'a, C>(pub &'a mut C);
pub(crate) struct Blocking<'a, C>(pub &'a mut C);

/// How many replies to pass over, and how many to keep.
fn replies(pipeline: &Pipeline) -> (usize, usize) {
    if pipeline.is_transaction() { (pipeline.len() + 1, 1) } else { (0, pipeline.len()) }
}

impl<C: redis::aio::ConnectionLike> Wire for Async<'_, C> {
    #[inline]
    async fn command(&mut self, command: &Cmd) -> RedisResult<Value> {
        self.0.req_packed_command(command).await
    }

    async fn pipeline(&mut self, pipeline: &Pipeline) -> RedisResult<Vec<Value>> {
        let (skip, keep) = replies(pipeline);
        self.0.req_packed_commands(pipeline, skip, keep).await
    }
}

impl<C: redis::ConnectionLike> Wire for Blocking<'_, C> {
    #[inline]
    async fn command(&mut self, command: &Cmd) -> RedisResult<Value> {
        self.0.req_command(command)
    }

    async fn pipeline(&mut self, pipeline: &Pipeline) -> RedisResult<Vec<Value>> {
        let (skip, keep) = replies(pipeline);
        self.0.req_packed_commands(&pipeline.get_packed_pipeline(), skip, keep)
    }

    fn may_mix_slots(&self) -> bool {
        self.0.supports_pipelining()
    }
}

/// Finishes a future whose I/O blocks. It only has to wait when it shares another caller's load.
#[inline]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let mut future = pin!(future);
    if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return output;
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
