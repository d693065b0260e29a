//! Takes and renews the leases of a cache fill.

use std::convert::Infallible;
use std::time::Duration;

use super::single_flight::Token;
use super::{Accept, CacheFill, Miss, State, read_limit, sleep, tolerate, write};
use crate::Error;
use crate::catalogue::scripts::RENEW;
use crate::engine::{contents, random_id};
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply};

/// How long a lease outlives its last renewal.
const LIFE: Duration = Duration::from_secs(60);
/// Nothing can renew a lease while a blocking loader runs.
const BLOCKING_LIFE: Duration = Duration::from_secs(15 * 60);
const RENEW_INTERVAL: Duration = Duration::from_secs(20);
/// A lease that another caller took may have little time left, but a quick load should cost no renewal.
const FIRST_SHARED_RENEWAL: Duration = Duration::from_millis(100);

/// What the lease of a collection holds while that is loaded and empty.
const EMPTY: &[u8] = b"empty";

impl CacheFill<'_> {
    /// Gives each miss a token, or its value if that has come in the meantime.
    pub(super) async fn take_leases<C: Connection>(
        &mut self,
        redis: &mut C,
        accept: &mut Accept<'_>,
    ) -> Result<(), Error> {
        let (spec, own) = (self.spec, random_id());
        let is_missed = |miss: &Miss<'_>| matches!(miss.state, State::Missed);
        let asking: Vec<_> = self.misses.iter().filter(|miss| is_missed(miss)).collect();
        let answers = C::within(read_limit(2 * asking.len()), ask(redis, &asking, &own)).await;
        let timeouts = || vec![(Err(Error::timeout()), Err(Error::timeout())); asking.len()];
        let answers = answers.unwrap_or_else(timeouts);

        let asked = self.misses.iter_mut().enumerate().filter(|(_, miss)| is_missed(miss));
        for ((place, miss), (lease, value)) in asked.zip(answers) {
            let is_marked_empty = matches!(&lease, Ok(Reply::Bytes(word)) if word == EMPTY);
            let found = match value.and_then(|value| contents::found(spec, value)) {
                Ok(Some(contents)) => accept(place, &contents).map(|()| true),
                Ok(None) if is_marked_empty && spec.kind.is_collection() => {
                    accept(place, &Reply::Array(Vec::new())).map(|()| true)
                }
                missed => missed.map(|_| false),
            };
            miss.is_invalid = found.as_ref().is_err_and(Error::is_mismatch);
            miss.state = match lease {
                _ if matches!(found, Ok(true)) => State::Found,
                _ if is_marked_empty => State::Waiting(Token::without_lease(redis)),
                Ok(Reply::Bytes(shared)) => {
                    self.shares_a_lease = true;
                    State::Waiting(Token::Lease(shared))
                }
                Ok(_) => State::Waiting(Token::Lease(own.clone().into())),
                Err(error) => {
                    let message = "a lease could not be taken, so the loaded value is not cached";
                    tolerate(spec, error, message)?;
                    State::Waiting(Token::without_lease(redis))
                }
            };
        }
        Ok(())
    }

    pub(super) async fn renew_leases<C: Connection>(&self, redis: &mut C) -> Infallible {
        sleep::<C>(if self.shares_a_lease { FIRST_SHARED_RENEWAL } else { RENEW_INTERVAL }).await;
        loop {
            let mut renewals = Vec::new();
            for (miss, token) in self.leased() {
                let call = Command::script(&RENEW, &[&miss.caller.lease]).arg(token);
                renewals.push(call.arg(LIFE.as_millis() as u64).idempotent(true).optional());
            }
            let renewals = Vec::from_iter(&renewals);
            // A refusal that needs a person comes up again when the value is stored.
            let _ =
                write::<C>(self.spec, renewals.len(), exchange::pipeline(redis, &renewals)).await;
            sleep::<C>(RENEW_INTERVAL).await;
        }
    }
}

/// Takes each lease unless it stands, and then reads its key again. Returns both outcomes.
async fn ask<C: Connection>(
    redis: &mut C,
    misses: &[&Miss<'_>],
    token: &str,
) -> Vec<(Outcome, Outcome)> {
    let life = if C::IS_BLOCKING { BLOCKING_LIFE } else { LIFE };
    let mut takes = Vec::new();
    for miss in misses {
        let take = Command::with_room("SET", &miss.caller.lease, 64).arg(token);
        let take = take.args(["NX", "GET", "PX"]).arg(life.as_millis() as u64);
        takes.push(take.idempotent(true).optional());
    }
    // As a rule all are still missing, which one command can tell.
    if misses.len() > 1 && exchange::may_merge(redis) {
        let exists = Command::on_keys("EXISTS", misses.iter().map(|miss| miss.key.text.as_bytes()));
        let exists = exists.idempotent(true).read_only(true).optional();
        let commands = Vec::from_iter(takes.iter().chain([&exists]));
        if let Some(mut leases) = exchange::merged(redis, &commands).await
            && let Some(Ok(Reply::Int(0)) | Err(_)) = leases.pop()
        {
            return leases.into_iter().map(|lease| (lease, Ok(Reply::Nil))).collect();
        }
    }
    let mut reads = Vec::new();
    for miss in misses {
        reads.push(contents::read(miss.key.spec, &miss.key.text).optional());
    }
    let commands = Vec::from_iter(takes.iter().chain(&reads));
    let mut leases = exchange::pipeline(redis, &commands).await;
    let values = leases.split_off(takes.len());
    leases.into_iter().zip(values).collect()
}
