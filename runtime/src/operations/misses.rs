//! Fills the misses of a cache, and never with a stale value.
//!
//! Before a load, the caller takes the key's lease or shares the one that stands. Every write
//! deletes the lease, and a result is stored only if its lease is still there.

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::Duration;

use super::expiry::Expiry;
use super::flights::{self, Caller, Token};
use super::op::miss;
use super::whole::Writable;
use super::{plan, values};
use crate::codec::check_size;
use crate::key::Companion;
use crate::ttl::TtlState;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply, script};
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
            tolerate::<E>(error, "the cache cannot be read, so the source is")
        })?;
        // Being known before the lease is taken means that a load which ends in between is not missed.
        let caller = Caller::new(Companion::Lease.key(key.as_str()));
        self.misses.push(Miss { key, caller, token: None, was_read, is_invalid: false });
        Ok(())
    }

    /// Gives a result for each key. `load` gets the places of those that nobody else has loaded.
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

        self.send(redis, self.removals_of_invalid(&places)).await?;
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
        self.send(redis, fills).await?;
        Ok(found)
    }

    /// Gives each miss a token, or its value if that has come in the meantime.
    async fn take_leases<C: Connection>(
        &mut self,
        redis: &mut C,
        found: &mut [Found<K::Value>],
    ) -> Result<(), Error> {
        let life = if let Ttl::Fixed(ttl) = E::SPEC.ttl { ttl.min(LEASE) } else { LEASE };
        let own = uuid::Uuid::new_v4().simple().to_string();
        let mut commands = Vec::new();
        for miss in self.misses.iter().filter(|miss| miss.was_read) {
            let take = Command::new("SET", &miss.caller.lease).args([&own, "NX", "GET", "PX"]);
            commands.push(take.arg(life.as_millis() as u64).idempotent(true));
            commands.push(Command::new(K::READ, miss.key.as_str()).idempotent(true));
        }
        let limit = read_limit(commands.len());
        let outcomes = send_within(redis, &commands, limit).await;
        let mut outcomes = outcomes.into_iter();
        let offline = redis.identity().map_or(Token::Private, Token::Offline);
        for (miss, found) in self.misses.iter_mut().zip(found) {
            let mut next = || miss.was_read.then(|| outcomes.next()).flatten();
            let (Some(lease), Some(value)) = (next(), next()) else {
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

    /// An invalid value goes before the load, so that a fill never has to replace anything.
    fn removals_of_invalid(&self, places: &[usize]) -> Vec<Command> {
        let misses = places.iter().map(|&place| &self.misses[place]);
        let invalid =
            misses.filter(|miss| miss.is_invalid && matches!(miss.token, Some(Token::Lease(_))));
        invalid.map(|miss| Command::new("UNLINK", miss.key.as_str()).idempotent(true)).collect()
    }

    /// Validates the loaded values of `places`, and gives the commands that store them.
    fn fills(
        &self,
        places: &[usize],
        loaded: Vec<Loaded<K::Value>>,
        found: &mut [Found<K::Value>],
    ) -> Result<Vec<Command>, Error> {
        let refused = |invalid| Error::refused(invalid).of(E::SPEC);
        let mut fills = Vec::with_capacity(loaded.len());
        for Loaded { place, value, ttl } in loaded {
            if places.binary_search(&place).is_err() || found[place].0.is_some() {
                continue;
            }
            let Miss { key, caller, token, .. } = &self.misses[place];
            let encoded = K::encode_reply(value.borrow()).map_err(refused)?;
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
                let keys = [key.as_str(), &caller.lease];
                let call =
                    plan::call(&script::FILL, &keys, Key::<E, K, T>::FACTS, expiry).arg(token);
                let parts = if let Reply::Array(parts) = &encoded {
                    parts
                } else {
                    std::slice::from_ref(&encoded)
                };
                fills.push(
                    call.args(parts.iter().map(|part| reply::bytes(part).ok())).idempotent(true),
                );
            }
            found[place] = (Some(value), Arc::new(encoded));
        }
        Ok(fills)
    }

    /// The caller needs no answer to these, so it does not wait long for one.
    async fn send(&self, redis: &mut impl Connection, writes: Vec<Command>) -> Result<(), Error> {
        let outcomes = send_within(redis, &writes, read_limit(writes.len()) / 2).await;
        let mut errors = outcomes.into_iter().filter_map(Result::err);
        errors.try_for_each(|error| tolerate::<E>(error, "a loaded value could not be cached"))
    }
}

async fn send_within<C: Connection>(
    redis: &mut C,
    commands: &[Command],
    limit: Duration,
) -> Vec<Outcome> {
    let commands: Vec<_> = commands.iter().collect();
    let outcomes = C::within(limit, exchange::pipeline(redis, &commands)).await;
    outcomes.unwrap_or_else(|| vec![Err(Error::timeout()); commands.len()])
}

fn token<E: Entry>(lease: Outcome, own: &str, offline: &Token) -> Result<Token, Error> {
    match lease {
        Ok(Reply::Bytes(shared)) => Ok(Token::Lease(shared)),
        Ok(_) => Ok(Token::Lease(own.into())),
        Err(error) => {
            // A full or read-only server may still take the deletes of others.
            let token = if error.is_outcome_unknown() { offline.clone() } else { Token::Private };
            tolerate::<E>(error, "the cache cannot be written, so the source is read")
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
