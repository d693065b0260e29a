//! What the background tasks share.

use std::time::Duration;

use futures_util::FutureExt;

use crate::Error;

/// The longest pause between attempts to connect, while requests wait for one to succeed.
pub(super) const URGENT_RETRY_INTERVAL: Duration = Duration::from_millis(100);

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

    /// Like [`Self::wait`], but only briefly while requests wait for the outage to end.
    pub(super) async fn wait_in_outage(&mut self, is_awaited: bool) {
        let limit = if is_awaited { URGENT_RETRY_INTERVAL } else { Duration::MAX };
        let _ = tokio::time::timeout(limit, self.wait()).await;
    }
}

/// Fails with a timeout if `work` takes longer than `limit`.
#[inline]
pub(super) fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> impl Future<Output = Result<T, Error>> {
    tokio::time::timeout(limit, work).map(|done| done.map_err(|_| Error::timeout())?)
}
