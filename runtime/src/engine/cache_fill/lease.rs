//! Takes and renews the leases of a cache fill.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use super::single_flight::Token;
use super::turn::{self, Grant, Verdict};
use super::{Accept, CacheFill, Miss, State, read_limit, sleep, tolerate};
use crate::Error;
use crate::catalogue::scripts::RENEW;
use crate::engine::{contents, random_id, scope};
use crate::stats::Counter;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply};

/// How long a lease outlives its last renewal.
const LIFE: Duration = Duration::from_secs(60);
/// Nothing can renew a lease while a blocking loader runs.
const BLOCKING_LIFE: Duration = Duration::from_secs(15 * 60);
const RENEW_INTERVAL: Duration = Duration::from_secs(20);
/// A turn lasts only three seconds, so that others soon take over from a process that has died.
const TURN_RENEW_INTERVAL: Duration = Duration::from_secs(1);
/// A lease that another caller took may have little time left, but a quick load should cost no renewal.
const FIRST_SHARED_RENEWAL: Duration = Duration::from_millis(100);

/// How long a caller waits for the load of another process, and how often it looks meanwhile.
const FLEET_WAIT: Duration = Duration::from_secs(2);
const FLEET_POLLS: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(100));

/// What the lease of a collection holds while that is loaded and empty.
const EMPTY: &[u8] = b"empty";

const NO_LEASE: &str = "a lease could not be taken, so the loaded value is not cached";

pub(super) fn life<C: Connection>() -> Duration {
    if C::IS_BLOCKING { BLOCKING_LIFE } else { LIFE }
}

impl CacheFill<'_> {
    /// Gives each miss a token, or its value if that has come in the meantime.
    pub(super) async fn take_leases<C: Connection>(
        &mut self,
        redis: &mut C,
        accept: &mut Accept<'_>,
    ) -> Result<(), Error> {
        if !self.spec.scopes.is_empty() {
            Box::pin(self.enter_scopes(redis)).await?;
        }
        let started = Instant::now();
        loop {
            self.ask(redis, accept).await?;
            if !self.waits_for_others() || started.elapsed() >= FLEET_WAIT {
                return Ok(());
            }
            sleep::<C>((started.elapsed() / 4).clamp(FLEET_POLLS.0, FLEET_POLLS.1)).await;
            for miss in self.misses.iter_mut().filter(|miss| !miss.is_found()) {
                miss.state = State::Missed;
            }
        }
    }

    /// A caller that has a load of its own to run must not wait, or two could wait for each other.
    fn waits_for_others(&self) -> bool {
        let mut open = self.misses.iter().filter(|miss| !miss.is_found()).peekable();
        open.peek().is_some() && open.all(|miss| miss.verdict == Verdict::Wait)
    }

    async fn enter_scopes<C: Connection>(&mut self, redis: &mut C) -> Result<(), Error> {
        let mut asking: Vec<_> = self.misses.iter_mut().filter(|miss| miss.is_missed()).collect();
        let keys: Vec<_> = asking.iter().map(|miss| &miss.key).collect();
        let entered = C::within(read_limit(2 * keys.len()), scope::enter(redis, &keys, true)).await;
        let entered = entered.unwrap_or_else(|| vec![Err(Error::timeout()); asking.len()]);
        for (miss, is_lagging) in asking.iter_mut().zip(entered) {
            match is_lagging {
                Ok(false) => continue,
                Ok(true) => {}
                Err(error) => tolerate(redis, self.spec, error, NO_LEASE)?,
            }
            miss.state = State::Waiting(Token::without_lease(redis));
        }
        Ok(())
    }

    async fn ask<C: Connection>(
        &mut self,
        redis: &mut C,
        accept: &mut Accept<'_>,
    ) -> Result<(), Error> {
        let (spec, own, takes_turns) = (self.spec, random_id(), self.takes_turns());
        let asking: Vec<_> = self.misses.iter().filter(|miss| miss.is_missed()).collect();
        let sent = send(redis, &asking, &own, takes_turns);
        let answers = C::within(read_limit(2 * asking.len()), sent).await;
        let timeouts = || vec![(Err(Error::timeout()), Err(Error::timeout())); asking.len()];
        let answers = answers.unwrap_or_else(timeouts);

        let asked = self.misses.iter_mut().enumerate().filter(|(_, miss)| miss.is_missed());
        for ((place, miss), (lease, value)) in asked.zip(answers) {
            let grant = match lease {
                Ok(reply) if takes_turns => Grant::parse(reply),
                lease => lease.map(|standing| plain_grant(standing, &own)),
            };
            // Without a verdict, nothing tells whether a value that can be stale is so.
            let unknown = if spec.grace() > 0 { Verdict::Load } else { Verdict::Read };
            miss.verdict = grant.as_ref().map_or(unknown, |grant| grant.verdict);
            let is_empty = grant.as_ref().is_ok_and(|grant| grant.is_empty);
            let found = value.and_then(|value| contents::found_or_empty(spec, value, is_empty));
            let is_accepted = match (found, miss.verdict) {
                (Ok(Some(contents)), Verdict::Read | Verdict::Serve) => {
                    accept(place, &contents).map(|()| true)
                }
                (Ok(contents), Verdict::Refresh) => {
                    miss.stale = contents;
                    Ok(false)
                }
                (missed, _) => missed.map(|_| false),
            };
            miss.is_invalid = is_accepted.as_ref().is_err_and(Error::is_mismatch);
            let is_accepted = is_accepted.unwrap_or(false);
            if miss.stale.is_some() || (is_accepted && miss.verdict == Verdict::Serve) {
                miss.lookup.count(Counter::StaleHits);
            }
            miss.state = match grant.map(|grant| grant.token) {
                _ if is_accepted => State::Found,
                Ok(Some(token)) => {
                    self.shares_a_lease |= token != own.as_bytes();
                    State::Waiting(Token::Lease(token))
                }
                Ok(None) => State::Waiting(Token::without_lease(redis)),
                Err(error) => {
                    tolerate(redis, spec, error, NO_LEASE)?;
                    State::Waiting(Token::without_lease(redis))
                }
            };
        }
        Ok(())
    }

    pub(super) async fn renew_leases<C: Connection>(&self, redis: &mut C) -> Infallible {
        let interval = if self.takes_turns() { TURN_RENEW_INTERVAL } else { RENEW_INTERVAL };
        sleep::<C>(if self.shares_a_lease { FIRST_SHARED_RENEWAL } else { interval }).await;
        loop {
            let mut renewals = Vec::new();
            for (miss, token) in self.leased() {
                renewals.push(if self.takes_turns() {
                    turn::call("renew", &miss.key, token, LIFE)
                } else {
                    let call = Command::script(&RENEW, &[&miss.caller.lease]).arg(token);
                    call.arg(LIFE.as_millis() as u64).idempotent(true).optional()
                });
            }
            // A refusal that needs a person comes up again when the value is stored.
            let _ = self.write(redis, &renewals).await;
            sleep::<C>(interval).await;
        }
    }
}

/// What `SET NX GET` has said, by the token that stood before it.
fn plain_grant(standing: Reply, own: &str) -> Grant {
    let token = if let Reply::Bytes(shared) = standing { shared } else { own.into() };
    let is_empty = token == EMPTY;
    Grant { verdict: Verdict::Read, token: (!is_empty).then_some(token), is_empty }
}

/// Takes each lease unless it stands, and then reads its key again. Returns both outcomes.
async fn send<C: Connection>(
    redis: &mut C,
    misses: &[&Miss<'_>],
    token: &str,
    takes_turns: bool,
) -> Vec<(Outcome, Outcome)> {
    let mut takes = Vec::new();
    for miss in misses {
        takes.push(if takes_turns {
            turn::call("ask", &miss.key, token.as_bytes(), life::<C>())
        } else {
            let take = Command::with_room("SET", &miss.caller.lease, 64).arg(token);
            let take = take.args(["NX", "GET", "PX"]).arg(life::<C>().as_millis() as u64);
            take.idempotent(true).optional()
        });
    }
    // As a rule all are still missing, which one command can tell.
    if misses.len() > 1 && !takes_turns && exchange::may_merge(redis) {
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
