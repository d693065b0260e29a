//! Fills the misses of a cache, and never with a stale value.
//!
//! Before a load, the caller takes the key's lease or shares the one that stands. Every write
//! deletes the lease, and a result is stored only if its lease is still there.

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::Duration;

use super::expiry::Expiry;
use super::fills::{self, Fill};
use super::flights::{self, Caller, Token};
use super::op::miss;
use super::values;
use super::whole::Writable;
use crate::schema::codec::check_size;
use crate::typed::key::Companion;
use crate::typed::ttl::TtlState;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};
use crate::{Entry, Error, ErrorKind, Key, Ttl, log};

/// A load that takes longer than this, or than the entry's TTL, is returned but not stored.
const LEASE: Duration = Duration::from_secs(60);

/// How long a caller waits for the cache before it turns to the source.
pub(crate) fn read_limit(keys: usize) -> Duration {
    Duration::from_secs(1) + Duration::from_micros(100) * keys as u32
}

pub(super) enum Failure<E> {
    Source(E),
    Program(Error),
}

impl<E> From<Error> for Failure<E> {
    fn from(error: Error) -> Self {
        Self::Program(error)
    }
}

/// What the loader gave for the miss at `place`.
pub(super) struct Loaded<V> {
    pub place: usize,
    pub value: V,
    pub ttl: Option<Duration>,
}

/// Keys of one entry that a read has not found.
pub(super) struct Misses<'a, E, K: Writable<E>, T>
where
    E: Entry,
{
    misses: Vec<Miss<'a, E, K, T>>,
    /// Whether another's "the source has no such key" is no answer for this caller.
    needs_values: bool,
}

struct Miss<'a, E, K, T> {
    key: &'a Key<E, K, T>,
    caller: Caller,
    /// `None` until the server has answered or failed.
    token: Option<Token>,
    was_read: bool,
    is_invalid: bool,
}

/// A value, with its encoded form.
type Found<V> = (Option<V>, Arc<Reply>);

impl<'a, E: Entry, K: Writable<E>, T: TtlState> Misses<'a, E, K, T> {
    pub fn new(needs_values: bool) -> Self {
        Self { misses: Vec::new(), needs_values }
    }

    /// Adds a key, with the error of its read if there was one.
    pub fn add(&mut self, key: &'a Key<E, K, T>, error: Option<Error>) -> Result<(), Error> {
        let outage = error.and_then(|error| miss(E::SPEC, error).err());
        let was_read = outage.is_none();
        outage.map_or(Ok(()), |error| {
            tolerate::<E>(error, "a cache read failed, so the loader is called")
        })?;
        // Being known before the lease is taken means that a load which ends in between is not missed.
        let caller = Caller::new(Companion::Lease.key(key.as_str()));
        self.misses.push(Miss { key, caller, token: None, was_read, is_invalid: false });
        Ok(())
    }

    /// Returns a result for each key. `load` gets the places of those that nobody else has loaded.
    pub async fn load<C: Connection, F, Source>(
        mut self,
        redis: &mut C,
        load: impl FnOnce(Vec<usize>) -> F,
    ) -> Result<Vec<Found<K::Value>>, Failure<Source>>
    where
        F: Future<Output = Result<Vec<Loaded<K::Value>>, Source>>,
    {
        let nothing = Arc::new(Reply::Nil);
        let mut found: Vec<_> = self.misses.iter().map(|_| (None, Arc::clone(&nothing))).collect();
        self.take_leases(redis, &mut found).await?;

        let mut seats = Vec::new();
        for (place, miss) in self.misses.iter().enumerate() {
            seats.extend(miss.token.as_ref().map(|token| (place, miss.caller.join(token))));
        }
        let loads = flights::wait::<C>(seats, |place, encoded| {
            let value = (!encoded.is_nil()).then(|| K::parse_reply(encoded)).transpose();
            let value = value.ok().filter(|value| value.is_some() || !self.needs_values);
            value.map(|value| found[place] = (value, Arc::clone(encoded))).is_some()
        });
        let (places, loads): (Vec<_>, Vec<_>) = loads.await.into_iter().unzip();
        if places.is_empty() {
            return Ok(found);
        }

        let removals = self.removals_of_invalid(&places);
        if !removals.is_empty() {
            let removals = Vec::from_iter(&removals);
            write::<E, C>(removals.len(), exchange::pipeline(redis, &removals)).await?;
        }
        let loaded = load(places.clone()).await.map_err(Failure::Source);
        let fills = match loaded.and_then(|loaded| Ok(self.fills(&places, loaded, &mut found)?)) {
            Ok(fills) => fills,
            Err(failure) => {
                loads.into_iter().for_each(flights::Load::fail);
                return Err(failure);
            }
        };
        for (place, load) in places.into_iter().zip(loads) {
            load.succeed(Arc::clone(&found[place].1));
        }
        write::<E, C>(fills.len(), fills::store(redis, Key::<E, K, T>::FACTS, &fills)).await?;
        Ok(found)
    }

    /// Gives each miss a token, or its value if that has come in the meantime.
    async fn take_leases<C: Connection>(
        &mut self,
        redis: &mut C,
        found: &mut [Found<K::Value>],
    ) -> Result<(), Error> {
        let own = uuid::Uuid::new_v4().simple().to_string();
        let asking: Vec<_> = self.misses.iter().filter(|miss| miss.was_read).collect();
        let answers =
            C::within(read_limit(2 * asking.len()), Self::ask(redis, &asking, &own)).await;
        let timeouts = || vec![(Err(Error::timeout()), Err(Error::timeout())); asking.len()];
        let mut answers = answers.unwrap_or_else(timeouts).into_iter();
        let offline = redis.identity().map_or(Token::Private, Token::Offline);
        for (miss, found) in self.misses.iter_mut().zip(found) {
            let Some((lease, value)) = miss.was_read.then(|| answers.next()).flatten() else {
                miss.token = Some(offline.clone());
                continue;
            };
            match value.clone().and_then(K::decode_reply) {
                Ok(Some(decoded)) => *found = (Some(decoded), Arc::new(value?)),
                missed => {
                    let is_invalid =
                        |kind| matches!(kind, ErrorKind::InvalidValue | ErrorKind::WrongStructure);
                    miss.is_invalid = missed.is_err_and(|error| is_invalid(error.kind()));
                    miss.token = Some(token::<E>(lease, &own, &offline)?);
                }
            }
        }
        Ok(())
    }

    /// Takes each lease unless it stands, and then reads its key again. Returns both outcomes.
    async fn ask(
        redis: &mut impl Connection,
        misses: &[&Miss<'a, E, K, T>],
        token: &str,
    ) -> Vec<(Outcome, Outcome)> {
        let life = if let Ttl::Fixed(ttl) = E::SPEC.ttl { ttl.min(LEASE) } else { LEASE };
        let (mut takes, mut keys) = (Vec::new(), Vec::new());
        for miss in misses {
            let take = Command::with_room("SET", &miss.caller.lease, 64).arg(token);
            takes
                .push(take.args(["NX", "GET", "PX"]).arg(life.as_millis() as u64).idempotent(true));
            keys.push(miss.key.as_str());
        }
        // As a rule all are still missing, which one command can tell.
        if keys.len() > 1 && exchange::may_merge(redis) {
            let exists = Command::on_keys("EXISTS", keys.iter().map(|key| key.as_bytes()));
            let exists = exists.idempotent(true);
            let commands = Vec::from_iter(takes.iter().chain([&exists]));
            if let Some(mut leases) = exchange::merged(redis, &commands).await
                && let Some(Ok(Reply::Int(0)) | Err(_)) = leases.pop()
            {
                return leases.into_iter().map(|lease| (lease, Ok(Reply::Nil))).collect();
            }
        }
        let mut reads = Vec::new();
        for key in keys {
            reads.push(Command::new(K::READ, key).idempotent(true));
        }
        let commands = Vec::from_iter(takes.iter().chain(&reads));
        let mut leases = exchange::pipeline(redis, &commands).await;
        let values = leases.split_off(takes.len());
        leases.into_iter().zip(values).collect()
    }

    /// An invalid value goes before the load, so that a fill never has to replace anything.
    fn removals_of_invalid(&self, places: &[usize]) -> Vec<Command> {
        let misses = places.iter().map(|&place| &self.misses[place]);
        let invalid =
            misses.filter(|miss| miss.is_invalid && matches!(miss.token, Some(Token::Lease(_))));
        invalid.map(|miss| Command::new("UNLINK", miss.key.as_str()).idempotent(true)).collect()
    }

    /// Validates the loaded values of `places`, and returns those that may be stored.
    fn fills(
        &self,
        places: &[usize],
        loaded: Vec<Loaded<K::Value>>,
        found: &mut [Found<K::Value>],
    ) -> Result<Vec<Fill<'_>>, Error> {
        let refused = |invalid| Error::refused(invalid).of(E::SPEC);
        let mut fills = Vec::with_capacity(loaded.len());
        for Loaded { place, value, ttl } in loaded {
            if places.binary_search(&place).is_err() || found[place].0.is_some() {
                continue;
            }
            let Miss { key, caller, token, .. } = &self.misses[place];
            let encoded = Arc::new(K::encode_reply(value.borrow()).map_err(refused)?);
            let expiry = match ttl {
                Some(ttl) => Expiry::at_most(E::SPEC, ttl),
                None => Some(key.expiry().map_err(refused)?),
            };
            if let Err(invalid) = check_size(values::size(&encoded), E::SPEC.max_size) {
                log::warn(&refused(invalid), "a loaded value is too large to be cached");
            } else if let (Some(Token::Lease(token)), Some(expiry), false) =
                (token, expiry, encoded.is_empty())
            {
                let expiry = expiry.for_value(E::SPEC, reply::bytes(&encoded).unwrap_or_default());
                let (key, lease, encoded) = (key.as_str(), &*caller.lease, Arc::clone(&encoded));
                fills.push(Fill { key, lease, token, expiry, encoded });
            }
            found[place] = (Some(value), encoded);
        }
        Ok(fills)
    }
}

/// The caller needs no answer to these `count` writes, so it does not wait long for one.
async fn write<E: Entry, C: Connection>(
    count: usize,
    writes: impl Future<Output = Vec<Outcome>>,
) -> Result<(), Error> {
    let outcomes = C::within(read_limit(count) / 2, writes).await;
    let outcomes = outcomes.unwrap_or_else(|| vec![Err(Error::timeout())]);
    let mut errors = outcomes.into_iter().filter_map(Result::err);
    errors.try_for_each(|error| tolerate::<E>(error, "a loaded value could not be cached"))
}

fn token<E: Entry>(lease: Outcome, own: &str, offline: &Token) -> Result<Token, Error> {
    match lease {
        Ok(Reply::Bytes(shared)) => Ok(Token::Lease(shared)),
        Ok(_) => Ok(Token::Lease(own.into())),
        Err(error) => {
            // A full or read-only server may still take the deletes of others.
            let token = if error.is_unreachable() { offline.clone() } else { Token::Private };
            tolerate::<E>(error, "a lease could not be taken, so the loaded value is not cached")
                .map(|()| token)
        }
    }
}

/// Logs a failure of the cache. Only a mistake of the program stays an error.
fn tolerate<E: Entry>(error: Error, message: &'static str) -> Result<(), Error> {
    let error = error.of(E::SPEC);
    if error.is_permanent() && error.kind() != ErrorKind::WrongStructure {
        return Err(error);
    }
    log::warn(&error, message);
    Ok(())
}
