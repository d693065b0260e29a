//! What a `Db` remembers of its limits' refusals, so that a flood hardly reaches Redis.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::command::Command;
use super::reply::Reply;
use crate::locked;

/// Room can come back early, when somebody deletes the key.
const LONGEST: Duration = Duration::from_secs(1);
/// `limit.lua` rounds its wait up by less than this.
const ROUNDING: Duration = Duration::from_millis(2);
const MAX_KEYS: usize = 10_000;

/// The last refusal of each key.
#[derive(Default)]
pub struct Refusals(Mutex<HashMap<Box<[u8]>, Refusal>>);

struct Refusal {
    /// It has the cost and the rate. Another of either may be allowed.
    take: Command,
    remaining: i64,
    /// Until when the take would certainly be refused again.
    holds_until: Instant,
    /// From when it certainly fits.
    fits_at: Instant,
}

impl Refusals {
    /// The reply that `limit.lua` would give, if that is known to be a refusal.
    pub(crate) fn recall(&self, take: &Command) -> Option<Reply> {
        let all = locked(&self.0);
        let refusal = all.get(take.key()?)?;
        let now = Instant::now();
        if now >= refusal.holds_until || !refusal.take.arguments().eq(take.arguments()) {
            return None;
        }
        let wait = (refusal.fits_at - now).as_micros().div_ceil(1000) as i64;
        Some(Reply::Array([0, refusal.remaining, wait].map(Reply::Int).into()))
    }

    /// Keeps the reply to a take that was sent at `sent`, if it is a refusal.
    pub(crate) fn remember(&self, take: &Command, sent: Instant, reply: &Reply) {
        let (Some(key), Reply::Array(parts)) = (take.key(), reply) else { return };
        let &[Reply::Int(0), Reply::Int(remaining), Reply::Int(wait)] = &parts[..] else { return };
        let wait = Duration::from_millis(wait.unsigned_abs());
        let Some(fits_at) = Instant::now().checked_add(wait) else { return };
        let holds_until = sent + wait.saturating_sub(ROUNDING).min(LONGEST);
        let mut all = locked(&self.0);
        if all.len() >= MAX_KEYS {
            all.clear();
        }
        all.insert(key.into(), Refusal { take: take.clone(), remaining, holds_until, fits_at });
    }

    pub(crate) fn forget(&self, key: &[u8]) {
        locked(&self.0).remove(key);
    }
}

impl std::fmt::Debug for Refusals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Refusals").finish_non_exhaustive()
    }
}
