//! Whether a cached value is still current: fresh, and of its scopes' generations.
//!
//! The checks go before the read, in the same round trip. So a value is at least as new as the
//! checks that it has passed.

use super::key::Key;
use crate::catalogue::Facts;
use crate::schema::pattern::Companion;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};
use crate::{Error, Spec};

/// The commands that go before a read. Most entries have none.
#[derive(Clone, Default)]
pub(crate) struct Checks {
    /// The reads of the generations and of the stamp, and then those of the TTL.
    pub commands: Vec<Command>,
    scopes: usize,
    grace: u64,
}

impl Checks {
    /// Whether a read of the entry has any.
    #[inline]
    pub fn are_needed(spec: &Spec) -> bool {
        !spec.scopes.is_empty() || spec.grace() > 0
    }

    /// All that a read has.
    pub fn all(key: &Key<'_>) -> Self {
        Self::new(key, true, true)
    }

    #[inline]
    pub fn new(key: &Key<'_>, of_scopes: bool, of_age: bool) -> Self {
        let mut checks = Self::default();
        if of_scopes && !key.spec.scopes.is_empty() {
            checks.scopes = key.spec.scopes.len();
            key.generations().for_each(|(_, generation)| checks.add("GET", &generation));
            checks.add("GET", &Companion::Stamp.key(&key.text));
        }
        if of_age && key.spec.grace() > 0 {
            checks.grace = key.spec.grace();
            checks.add("PTTL", &key.text);
            if Facts::of(key.spec).is_whole_collection() {
                checks.add("PTTL", &Companion::Lease.key(&key.text));
            }
        }
        checks
    }

    fn add(&mut self, name: &str, key: &str) {
        self.commands.push(Command::new(name, key).idempotent(true).read_only(true));
    }

    /// Makes the checks fail at once, and not wait for a reconnect.
    pub fn optional(mut self) -> Self {
        self.commands.iter_mut().for_each(|command| command.is_optional = true);
        self
    }

    /// The keys of the generations.
    #[inline]
    pub fn generations(&self) -> impl Iterator<Item = &str> {
        self.commands[..self.scopes].iter().filter_map(Command::key_text)
    }

    /// Whether `key`, or one of its generations, is still to be deleted.
    #[inline]
    pub fn is_invalidating(&self, redis: &impl Connection, key: &str) -> bool {
        redis.is_invalidating(key) || self.generations().any(|key| redis.is_invalidating(key))
    }

    /// Takes the outcome of each command, and returns whether the value is current.
    #[inline]
    pub fn pass(&self, outcomes: &mut impl Iterator<Item = Outcome>) -> Result<bool, Error> {
        if self.commands.is_empty() {
            return Ok(true);
        }
        let outcomes: Vec<_> = outcomes.take(self.commands.len()).collect();
        let replies = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (generations, rest) = replies.split_at(self.scopes);
        let (stamp, ttls) = rest.split_at(self.scopes.min(1));
        let is_stamped = stamp.iter().all(|stamp| is_stamp_of(stamp, generations));
        // An empty collection has no key, so the TTL of its mark counts.
        let left = ttls.iter().find(|left| !matches!(left, Reply::Int(-2)));
        let is_stale = matches!(left, Some(&Reply::Int(left @ 0..)) if left as u64 <= self.grace);
        Ok(is_stamped && !is_stale)
    }
}

fn is_stamp_of(stamp: &Reply, generations: &[Reply]) -> bool {
    let Reply::Bytes(stamp) = stamp else { return false };
    let generations = generations.iter().map(|generation| reply::bytes(generation).ok());
    stamp.split(|&byte| byte == b' ').map(Some).eq(generations)
}

/// Sends each read after its checks. A value that is not current reads as missing.
pub(super) async fn read(redis: &mut impl Connection, reads: &[(Checks, Command)]) -> Vec<Outcome> {
    let (mut commands, mut are_invalidating) = (Vec::new(), Vec::new());
    for (checks, read) in reads {
        commands.extend(checks.commands.iter().chain([read]));
        are_invalidating.push(checks.is_invalidating(redis, read.key_text().unwrap_or_default()));
    }
    let mut outcomes = exchange::pipeline(redis, &commands).await.into_iter();
    let outcome = |((checks, _), is_invalidating): (&(Checks, _), bool)| {
        let passed = checks.pass(&mut outcomes);
        let outcome = outcomes.next().unwrap_or_else(|| Err(Error::unexpected()));
        if !is_invalidating && passed? { outcome } else { Ok(Reply::Nil) }
    };
    reads.iter().zip(are_invalidating).map(outcome).collect()
}
