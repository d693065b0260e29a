//! What follows a load that has failed.

use std::sync::Arc;

use super::single_flight::{Answer, SharedError, Token};
use super::turn::{self, Grant};
use super::{Accept, CacheFill, State, lease, read_limit};
use crate::engine::checks::Checks;
use crate::engine::contents;
use crate::stats::Counter;
use crate::wire::{Connection, Reply, exchange};
use crate::{Error, ErrorKind, log};

impl CacheFill<'_> {
    /// Ends the loads with the loader's error. Returns whether each of them had a stale value, which
    /// has then been accepted in its place.
    ///
    /// Waiting callers get the stale value too, or else the error if they can use that. The others
    /// load by themselves.
    pub async fn fail<C: Connection>(
        mut self,
        redis: &mut C,
        error: Option<SharedError>,
        accept: &mut Accept<'_>,
    ) -> bool {
        redis.counters().add(self.spec, Counter::FailedLoads, self.loads.len());
        let mut fallbacks = Vec::new();
        if self.takes_turns() {
            let limit = read_limit(2 * self.loads.len());
            fallbacks = C::within(limit, Box::pin(self.fallbacks(redis))).await.unwrap_or_default();
        }
        let (mut fallbacks, mut is_served) = (fallbacks.into_iter(), true);
        for (place, load) in &mut self.loads {
            match fallbacks.next().flatten().filter(|old| accept(*place, old).is_ok()) {
                Some(old) => {
                    self.misses[*place].lookup.count(Counter::StaleHits);
                    load.succeed(Answer::Stale(Arc::new(old)), false);
                }
                None => {
                    is_served = false;
                    load.fail(error.clone());
                }
            }
        }
        if is_served {
            let error = Error::stated(ErrorKind::Server, "the loader has failed").of(self.spec);
            log::warn(&error, "a stale value is served");
        }
        is_served
    }

    /// Reports the failure, and reads each key again, since it may have been deleted during the load.
    async fn fallbacks<C: Connection>(&self, redis: &mut C) -> Vec<Option<Reply>> {
        let mut calls = Vec::new();
        for miss in self.loads.iter().map(|&(place, _)| &self.misses[place]) {
            let token = match &miss.state {
                State::Waiting(Token::Lease(token)) => &token[..],
                _ => &[],
            };
            let report = turn::call("failed", &miss.key, token, lease::life::<C>());
            let read = contents::read(self.spec, &miss.key.text).optional();
            let checks = Checks::new(&miss.key, true, false).optional();
            let may_serve = self.spec.grace() > 0 && !checks.is_invalidating(redis, &miss.key.text);
            calls.push((checks, [report, read], may_serve));
        }
        let commands = calls.iter().flat_map(|(checks, own, _)| checks.commands.iter().chain(own));
        let commands: Vec<_> = commands.collect();
        let mut outcomes = exchange::pipeline(redis, &commands).await.into_iter();
        let fallback = |(checks, _, may_serve): &(Checks, _, bool)| {
            let passed = checks.pass(&mut outcomes);
            let (report, value) = (outcomes.next()?, outcomes.next()?);
            let grant = report.and_then(Grant::parse).ok()?;
            let is_usable = *may_serve && passed.ok()?;
            contents::found_or_empty(self.spec, value.ok()?, grant.is_empty)
                .ok()?
                .filter(|_| is_usable)
        };
        calls.iter().map(fallback).collect()
    }
}
