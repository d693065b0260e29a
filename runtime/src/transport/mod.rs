//! Carries commands to a server. This is the only code that names the `redis` crate.

mod blocking;
mod borrowed;
mod cluster;
mod convert;
mod db;
mod link;
mod server;
mod session;

use std::time::Duration;

pub(crate) use blocking::{Blocking, BlockingConnection, block_on};
pub use db::{Db, Transport};
pub(crate) use link::Link;
pub use server::Server;
pub(crate) use session::{Reach, Session};

/// How often an owned connection is checked, unless an option says otherwise.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);

/// Waits longer after each failure in a row.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
}

impl Backoff {
    pub async fn wait(&mut self) {
        let ceiling = 20_u64 << self.failures.min(6);
        self.failures += 1;
        // The jitter keeps many clients from coming back at the same moment.
        let jitter = uuid::Uuid::new_v4().as_u64_pair().1 % ceiling;
        tokio::time::sleep(Duration::from_millis((ceiling + jitter) / 2)).await;
    }
}

/// A background task that ends when its owner is dropped.
#[derive(Debug)]
pub(crate) struct Task<T = ()>(pub tokio::task::JoinHandle<T>);

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
