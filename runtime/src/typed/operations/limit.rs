//! Rate limits.

use std::time::Duration;

use super::op::{self, Op};
use crate::catalogue::table::{LIMIT_DELETE, LIMIT_TAKE};
use crate::engine::{self, Argument};
use crate::typed::kind::{self, CallerRate, FixedRate};
use crate::typed::ttl::TtlState;
use crate::wire::{Reply, reply};
use crate::{Entry, Error, Key, Rate};

/// What a limit has decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "the limit may have refused"]
pub struct Taken {
    /// Whether the cost was taken. A refusal uses up nothing.
    pub allowed: bool,
    /// How much more would be allowed now.
    pub remaining: u64,
    /// When a refused cost fits, unless others take the room first. It is zero if it was allowed.
    pub retry_after: Duration,
}

impl<E: Entry, R, T: TtlState> Key<E, kind::Limit<R>, T> {
    /// Gives all the room back, as after a successful login. Returns whether any was in use.
    pub fn delete(&self) -> Op<bool> {
        self.op(LIMIT_DELETE, &[], reply::flag)
    }
}

impl<E: Entry, T: TtlState> Key<E, kind::Limit<FixedRate>, T> {
    /// Takes `cost` if it fits. A cost of 0 only looks, and one that can never fit is invalid.
    pub fn take(&self, cost: u64) -> Op<Taken> {
        self.op(LIMIT_TAKE, &[&Argument::Cost(cost, None)], taken)
    }
}

impl<E: Entry, T: TtlState> Key<E, kind::Limit<CallerRate>, T> {
    /// The same key, ready to allow at most `count` in any time of the length `per`.
    pub fn with_rate(&self, count: u64, per: Duration) -> WithRate {
        WithRate { key: self.untyped().to_owned(), count, per, burst: None }
    }
}

/// The key of a limit, with the rate that the caller has chosen.
#[derive(Debug, Clone)]
#[must_use = "nothing is taken until `take` is run"]
pub struct WithRate {
    key: engine::Key<'static>,
    count: u64,
    per: Duration,
    burst: Option<u64>,
}

impl WithRate {
    /// Makes it a token bucket that holds `burst`, and is refilled at the rate.
    pub fn with_burst(self, burst: u64) -> Self {
        Self { burst: Some(burst), ..self }
    }

    /// Takes `cost` if it fits. A cost of 0 only looks, and one that can never fit is invalid.
    pub fn take(&self, cost: u64) -> Op<Taken> {
        let Self { count, per, burst, .. } = *self;
        let cost = Argument::Cost(cost, Some(Rate::Fixed { count, per, burst }));
        Op::new(op::plan(LIMIT_TAKE, &self.key, &[&cost]), taken)
    }
}

fn taken(reply: Reply) -> Result<Taken, Error> {
    let [allowed, remaining, retry_after] = reply::tuple(reply)?;
    Ok(Taken {
        allowed: reply::flag(allowed)?,
        remaining: reply::count(remaining)?,
        retry_after: Duration::from_millis(reply::count(retry_after)?),
    })
}
