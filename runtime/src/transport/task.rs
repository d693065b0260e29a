//! What the background tasks share.

use std::time::Duration;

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

/// Waits longer after each failure in a row, up to 640 ms.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
}

impl Backoff {
    pub async fn wait(&mut self) {
        let ceiling = 20 << self.failures;
        self.failures = (self.failures + 1).min(5);
        // The jitter keeps many clients from coming back at the same moment.
        tokio::time::sleep(Duration::from_millis(fastrand::u64(ceiling / 2..ceiling))).await;
    }
}
