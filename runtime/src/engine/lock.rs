//! `hold`: takes a lock, keeps it while its caller works, and releases it.
//!
//! ```text
//!            acquire                    release, or a drop
//!  waiting ----------> held (renewed) ----------------------> released
//!     |                  |
//!     v                  v  the key has another token, or no renewal came in time
//!    busy               lost
//! ```
//!
//! Redis starts a TTL no earlier than the request for it was sent. So the holder counts from the
//! sending, on its own clock, and gives the lock up before the key can have expired.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::poll_fn;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::argument::Argument;
use super::expiry::Expiry;
use super::key::Key;
use super::plan::{self, Plan};
use super::random_id;
use crate::catalogue::TtlRule;
use crate::catalogue::scripts::IF_EQUAL;
use crate::catalogue::table::HOLD;
use crate::stats::Counter;
use crate::wire::{BlockingLink, Command, Connection, Reply, Request, exchange, reply};
use crate::{Error, Spec, locked, log};

const SHORTEST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A lock that this caller holds. Run [`keep`](Self::keep) beside the work, cancel the work if that
/// ends, and then call [`release`](Self::release). A drop releases it in the background.
pub struct HeldLock {
    spec: &'static Spec,
    key: String,
    token: String,
    ttl: Duration,
    fence: u64,
    /// When the last request was sent that has restarted the TTL.
    renewed: std::sync::Mutex<Instant>,
    /// What a drop releases it on, until it has been released.
    link: Option<Arc<dyn BlockingLink>>,
}

impl HeldLock {
    /// Takes the lock. Returns `None` if others have it for all of `wait`.
    pub async fn acquire(
        redis: &mut impl Connection,
        key: &Key<'_>,
        wait: Duration,
    ) -> Result<Option<Self>, Error> {
        let ttl = Expiry::required(key.spec, key.ttl).and_then(Expiry::millis);
        let (start, mut pause) = (Instant::now(), SHORTEST_PAUSE);
        // It exists before the request, so that a lost reply or a cancellation releases it too.
        let mut lock = Self {
            spec: key.spec,
            key: key.text.to_string(),
            token: random_id(),
            ttl: Duration::from_millis(ttl.map_err(|why| Error::refused(why).of(key.spec))?),
            fence: 0,
            renewed: start.into(),
            link: None,
        };
        let plan = Plan::new(HOLD, key, Ok(&[Argument::Bytes(lock.token.as_bytes())]));
        loop {
            lock.link = redis.blocking_link();
            lock.renewed = Instant::now().into();
            match plan.run(redis, &reply::optional_number).await {
                Ok(Some(fence)) => {
                    lock.fence = fence;
                    return Ok(Some(lock));
                }
                Err(error) if error.is_outcome_unknown() => return Err(error),
                refused => {
                    lock.link = None;
                    refused?;
                }
            }
            let time_left = wait.saturating_sub(start.elapsed());
            if time_left.is_zero() {
                redis.counters().add(key.spec, Counter::Refusals, 1);
                return Ok(None);
            }
            // The jitter keeps waiting callers from coming back together.
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0).min(time_left)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// A number that is greater than that of each earlier holder.
    pub fn fence(&self) -> u64 {
        self.fence
    }

    /// When the work must have stopped, unless a renewal comes first. The last tenth of the TTL is
    /// left for late timers, and for clocks that differ in speed.
    pub fn deadline(&self) -> std::time::Instant {
        (*locked(&self.renewed) + self.ttl * 9 / 10).into_std()
    }

    /// Renews the lock, and ends only when that is lost. It may be cancelled and called again.
    ///
    /// It looks at the clock whenever it is polled. So work that is polled only after it takes no
    /// further step once the process has been paused past the deadline.
    pub async fn keep(&self, redis: &mut impl Connection) {
        let mut renewals = pin!(self.renew(redis));
        poll_fn(|context| {
            if Instant::now() >= self.deadline().into() {
                return Poll::Ready(());
            }
            renewals.as_mut().poll(context)
        })
        .await;
    }

    async fn renew(&self, redis: &mut impl Connection) {
        let renewal = self.if_held("extend", Expiry::Millis(self.ttl.as_millis() as u64));
        let mut next = *locked(&self.renewed) + self.ttl / 3;
        loop {
            sleep_until(next.min(self.deadline().into())).await;
            let sent = Instant::now();
            match timeout_at(self.deadline().into(), exchange::command(redis, &renewal)).await {
                Ok(Ok(Reply::Int(1))) => {
                    *locked(&self.renewed) = sent;
                    next = sent + self.ttl / 3;
                }
                Ok(Err(error)) => {
                    redis.counters().add_error(self.spec, &error);
                    log::warn(&error.of(self.spec), "a lock could not be renewed");
                    next = Instant::now() + LONGEST_PAUSE.min(self.ttl / 10);
                }
                Ok(Ok(_)) | Err(_) => return,
            }
        }
    }

    /// Releases the lock, and returns whether it was held up to this call. If Redis cannot be told,
    /// that is logged, and the lock expires by itself.
    pub async fn release(mut self, redis: &mut impl Connection) -> bool {
        let is_in_time = Instant::now() < self.deadline().into();
        let released = exchange::command(redis, &self.if_held("delete", Expiry::Untouched)).await;
        self.link = None;
        match released {
            Ok(reply) => matches!(reply, Reply::Int(1)),
            Err(error) => {
                redis.counters().add_error(self.spec, &error);
                log::warn(&error.of(self.spec), "a lock could not be released, and will expire");
                is_in_time
            }
        }
    }

    fn if_held(&self, action: &str, expiry: Expiry) -> Command {
        let call = plan::call(&IF_EQUAL, &[&self.key], self.spec, expiry, TtlRule::Restart);
        call.arg(action).arg(&self.token).idempotent(true)
    }
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        let (Some(link), Ok(runtime)) = (self.link.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let release = self.if_held("delete", Expiry::Untouched);
        // If this fails, the lock expires by itself.
        runtime.spawn(async move { exchange::command(&mut Owned(link), &release).await.ok() });
    }
}

/// Shows only the entry.
impl std::fmt::Debug for HeldLock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HeldLock").field("entry", &self.spec.name).finish_non_exhaustive()
    }
}

/// A `Db`'s connections, which a task can own.
struct Owned(Arc<dyn BlockingLink>);

impl Connection for Owned {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        self.0.send(request).await
    }
}
