//! Locks.

use std::time::Duration;

use super::op::Op;
use crate::catalogue::table::LOCK_EXISTS;
use crate::engine::HeldLock;
use crate::typed::ttl::TtlState;
use crate::wire::{Connection, reply};
use crate::{Entry, Error, Key, kind};

/// How `hold` has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use = "the work may not have run"]
pub enum Held<T> {
    /// The work ran to its end under the lock, and returned this.
    Done(T),
    /// Another has the lock, so the work never started.
    Busy,
    /// The lock could not be kept. Any part of the work may have run.
    Lost,
}

impl<E: Entry, T: TtlState> Key<E, kind::Lock, T> {
    /// Runs `work` under the lock, unless another has that. The lock is renewed meanwhile, and
    /// released afterwards. If it cannot be kept, the work is cancelled before it can have passed on.
    ///
    /// `work` gets the *fence*, which grows with each holder. A database can refuse a write whose
    /// fence is lower than one that it has seen. Work that blocks its thread stops the renewals.
    pub async fn hold<F: Future>(
        &self,
        redis: impl Connection,
        work: impl FnOnce(u64) -> F,
    ) -> Result<Held<F::Output>, Error> {
        self.hold_within(redis, Duration::ZERO, work).await
    }

    /// Like `hold`, but it waits this long for the lock.
    pub async fn hold_within<F: Future>(
        &self,
        mut redis: impl Connection,
        wait: Duration,
        work: impl FnOnce(u64) -> F,
    ) -> Result<Held<F::Output>, Error> {
        let Some(lock) = HeldLock::acquire(&mut redis, &self.untyped(), wait).await? else {
            return Ok(Held::Busy);
        };
        let fence = lock.fence();
        let value = tokio::select! {
            biased;
            () = lock.keep(&mut redis) => None,
            value = async move { work(fence).await } => Some(value),
        };
        // A lost lock is released by its drop, so that an outage does not hold up the caller.
        let Some(value) = value else { return Ok(Held::Lost) };
        Ok(if lock.release(&mut redis).await { Held::Done(value) } else { Held::Lost })
    }

    /// Whether somebody has the lock.
    pub fn exists(&self) -> Op<bool> {
        self.op(LOCK_EXISTS, &[], reply::flag)
    }
}
