//! Sends one plan, and sees to it that a failed write leaves no stale cache.

use std::pin::pin;

use tracing::{Instrument, Span};

use super::plan::{Plan, unlink};
use super::{scope, span};
use crate::catalogue::{Access, Kind, Shape};
use crate::schema::pattern::Companion;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply};
use crate::{Error, ErrorKind};

impl Plan {
    /// Sends the commands, and returns what `decode` makes of the checked reply.
    pub async fn run<T>(
        &self,
        redis: &mut impl Connection,
        decode: &(dyn Fn(Reply) -> Result<T, Error> + Sync),
    ) -> Result<T, Error> {
        let span = span::open(self.operation.name, Some(self.spec.name));
        let outcome = self.send_in(redis, &span).await;
        self.conclude(outcome, &span, redis.counters(), decode)
    }

    async fn send_in(&self, redis: &mut impl Connection, span: &Span) -> Outcome {
        pin!(self.send(redis)).instrument(span.clone()).await
    }

    pub(super) async fn send(&self, redis: &mut impl Connection) -> Outcome {
        if self.spec.kind == Kind::Limit {
            return Box::pin(self.send_to_limit(redis)).await;
        }
        let is_invalidating = self.is_invalidating(redis);
        if is_invalidating && self.operation.access == Access::Read {
            return Ok(Reply::Nil);
        }
        let command = self.checked()?;
        if !self.changes_a_cache() && self.checks.commands.is_empty() && self.scoped.is_none() {
            let reply = exchange::command(redis, command).await?;
            return match self.with_stored_spelling(command, &reply) {
                Some(again) => Box::pin(exchange::command(redis, &again)).await,
                None => Ok(reply),
            };
        }
        let plans = [self];
        let writes = CacheWrites::begin(redis, &plans);
        if let Some(key) = &self.scoped
            && let Some(Err(error)) = Box::pin(scope::enter(redis, &[key], false)).await.pop()
        {
            let outcome = Err(error);
            writes.end([&outcome]);
            return outcome;
        }
        let commands: Vec<_> = self.checks.commands.iter().chain(self.commands()?).collect();
        // A cluster client sends a whole pipeline many times while its slot migrates.
        let outcomes = if commands.iter().all(|command| command.is_idempotent()) {
            exchange::pipeline(redis, &commands).await
        } else {
            exchange::in_turn(redis, &commands).await
        };
        let outcomes = &mut outcomes.into_iter();
        let outcome = self.outcome(self.checks.pass(outcomes), outcomes);
        writes.end([&outcome]);
        outcome.map(|reply| if is_invalidating { Reply::Nil } else { reply })
    }

    /// Takes the result of its checks and the outcomes of its commands. Returns the first failure,
    /// or the result.
    pub(super) fn outcome(
        &self,
        is_current: Result<bool, Error>,
        outcomes: &mut impl Iterator<Item = Outcome>,
    ) -> Outcome {
        let reply = outcomes.take(self.deletions.len() + 1).fold(Ok(Reply::Nil), Result::and)?;
        Ok(if is_current? { reply } else { Reply::Nil })
    }

    /// Whether it must be a miss, since what Redis holds is still to be deleted.
    #[inline]
    pub(super) fn is_invalidating(&self, redis: &impl Connection) -> bool {
        self.form.can_miss && self.key().is_some_and(|key| self.checks.is_invalidating(redis, key))
    }

    #[inline]
    fn changes_a_cache(&self) -> bool {
        self.form.invalidates || !self.written_caches.is_empty()
    }

    /// A comparison that found another spelling of its value is repeated with that spelling.
    #[inline]
    fn with_stored_spelling(&self, command: &Command, reply: &Reply) -> Option<Command> {
        match (self.operation.reply, reply) {
            (Shape::Matched, Reply::Bytes(stored)) if self.is_expected(stored) => {
                Some(command.clone().with_last(stored))
            }
            _ => None,
        }
    }

    /// Has the connection delete all that this may have left stale.
    #[cold]
    fn invalidate_later(&self, redis: &impl Connection) {
        let Some(key) = self.key().filter(|_| self.changes_a_cache()) else { return };
        if self.spec.kind == Kind::Scope {
            return redis.invalidate_later(&mut self.command.iter().cloned());
        }
        let lease = self.form.second_key.map(|_| Companion::Lease.key(key));
        let own = self.form.invalidates.then_some(key);
        let written = self.written_caches.iter().map(String::as_str);
        let keys = lease.as_deref().into_iter().chain(own).chain(written);
        redis.invalidate_later(&mut self.deletions.iter().cloned().chain(keys.map(unlink)));
    }
}

/// Plans that are being sent. The source of a cache has changed before its write is, so a write
/// that fails or is cancelled must still take the old value away.
pub(super) struct CacheWrites<'a, C: Connection> {
    redis: Option<C>,
    plans: &'a [&'a Plan],
}

impl<'a, C: Connection> CacheWrites<'a, C> {
    pub fn begin(redis: &C, plans: &'a [&'a Plan]) -> Self {
        Self { redis: redis.share(), plans }
    }

    /// Takes the outcome of each plan.
    pub fn end<'o>(mut self, outcomes: impl IntoIterator<Item = &'o Outcome>) {
        let Some(redis) = self.redis.take() else { return };
        let is_passing =
            |error: &Error| !error.is_permanent() && error.kind() != ErrorKind::CrossSlot;
        for (plan, outcome) in self.plans.iter().zip(outcomes) {
            if outcome.as_ref().is_err_and(is_passing) {
                plan.invalidate_later(&redis);
            }
        }
    }
}

impl<C: Connection> Drop for CacheWrites<'_, C> {
    fn drop(&mut self) {
        if let Some(redis) = &self.redis {
            self.plans.iter().for_each(|plan| plan.invalidate_later(redis));
        }
    }
}
