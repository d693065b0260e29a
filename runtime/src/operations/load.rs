//! `get_or_load` and `get_or_load_many`: read a cache, and on a miss the source of truth.

use std::collections::HashMap;
use std::fmt;
use std::pin::pin;
use std::time::Duration;

use tracing::{Instrument, Span};

use super::misses::{self, Failure, Loaded, Misses};
use super::whole::Loadable;
use super::{many, span};
use crate::catalogue::table::{STRING_LOAD, STRING_LOAD_MANY, STRING_LOAD_WITH_TTL};
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::key::AsKey;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, Connection, exchange};
use crate::{Entry, Error, Key, Spread, Stored, kind};

/// Why `get_or_load` failed. A cache that cannot be read or written is no reason.
#[derive(Debug, Clone)]
pub enum LoadError<E> {
    /// The loader's own error.
    Load(E),
    /// A mistake of the program: the loaded value is invalid, or Redis denies access.
    Cache(Error),
}

impl<E> LoadError<E> {
    /// Turns both kinds into the loader's error type, such as `anyhow::Error` or `Box<dyn Error>`.
    pub fn flatten(self) -> E
    where
        E: From<Error>,
    {
        match self {
            Self::Load(error) => error,
            Self::Cache(error) => error.into(),
        }
    }
}

impl<E: fmt::Display> fmt::Display for LoadError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load(error) => write!(f, "the load failed: {error}"),
            Self::Cache(error) => error.fmt(f),
        }
    }
}

impl<E: std::error::Error + 'static> std::error::Error for LoadError<E> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Load(error) => Some(error),
            Self::Cache(error) => Some(error),
        }
    }
}

impl<E> From<Error> for LoadError<E> {
    fn from(error: Error) -> Self {
        Self::Cache(error)
    }
}

impl<E> From<Failure<E>> for LoadError<E> {
    fn from(failure: Failure<E>) -> Self {
        match failure {
            Failure::Source(error) => Self::Load(error),
            Failure::Program(error) => Self::Cache(error),
        }
    }
}

macro_rules! loads {
    ($(impl[$($parameters:tt)*] $kind:ty;)*) => {$(
        impl<$($parameters)*, T: TtlState> Key<E, $kind, T> {
            /// Reads the value. On a miss it calls `load`, stores a success, and returns it.
            ///
            /// A `delete` or a `set` that overtakes the load keeps it from being stored. Callers in one
            /// process share one load. If Redis fails or is slow, that is logged and `load` decides.
            pub async fn get_or_load<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> Result<E::Value, LoadError<Failure>>
            where
                F: Future<Output = Result<E::Value, Failure>>,
                T: HasTtl,
            {
                self.read_or_load(STRING_LOAD.name, redis, || async { Ok((load().await?, None)) }).await
            }

            /// The same, where `load` also says how long its value is good, as for a token that expires.
            /// The value is kept no longer than that, and no longer than the entry's TTL allows.
            pub async fn get_or_load_with_ttl<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> Result<E::Value, LoadError<Failure>>
            where
                F: Future<Output = Result<(E::Value, Duration), Failure>>,
            {
                self.read_or_load(STRING_LOAD_WITH_TTL.name, redis, || async { load().await.map(|(value, ttl)| (value, Some(ttl))) })
                    .await
            }

            /// `get_or_load`, on a blocking connection and with a blocking loader.
            pub fn get_or_load_blocking<Failure>(
                &self,
                redis: &mut impl BlockingConnection,
                load: impl FnOnce() -> Result<E::Value, Failure>,
            ) -> Result<E::Value, LoadError<Failure>>
            where
                T: HasTtl,
            {
                block_on(self.get_or_load(Blocking(redis), || async { load() }))
            }
        }
    )*};
}

loads! {
    impl[E: Stored, V: 'static] kind::String<kind::Cache, V>;
    impl[E: Spread] kind::Record<kind::Cache>;
}

impl<E: Entry, K: Loadable<E>, T: TtlState> Key<E, K, T> {
    async fn read_or_load<C: Connection, F, Failure>(
        &self,
        name: &'static str,
        mut redis: C,
        load: impl FnOnce() -> F,
    ) -> Result<K::Value, LoadError<Failure>>
    where
        F: Future<Output = Result<(K::Value, Option<Duration>), Failure>>,
    {
        let span = span::open(name, Some(E::SPEC.name));
        let read = Command::new(K::READ, self.as_str()).idempotent(true);
        let outcome = C::within(misses::read_limit(1), pin!(exchange::command(&mut redis, &read)))
            .instrument(span.clone())
            .await
            .unwrap_or_else(|| Err(Error::timeout()));
        let found = outcome.and_then(K::decode_reply);
        span::record_hit(&span, matches!(found, Ok(Some(_))));
        match found {
            Ok(Some(value)) => Ok(value),
            missed => {
                Box::pin(self.load_miss(&mut redis, missed.err(), load)).instrument(span).await
            }
        }
    }

    /// Goes on after a read that found nothing, or that failed with `error`.
    pub(crate) async fn load_miss<F, Failure>(
        &self,
        redis: &mut impl Connection,
        error: Option<Error>,
        load: impl FnOnce() -> F,
    ) -> Result<K::Value, LoadError<Failure>>
    where
        F: Future<Output = Result<(K::Value, Option<Duration>), Failure>>,
    {
        let mut misses = Misses::new(true);
        misses.add(self, error)?;
        let load =
            |_| async { load().await.map(|(value, ttl)| vec![Loaded { place: 0, value, ttl }]) };
        let value = misses.load(redis, load).await?.pop().and_then(|(value, _)| value);
        Ok(value.ok_or_else(Error::unexpected)?)
    }
}

/// Reads many keys of one cache, and calls `load` once with those that are missing.
///
/// The results are in the order of `keys`. A key that `load` leaves out is `None`, and nothing is
/// stored for it or for a key that was not asked for. All that `get_or_load` promises holds for
/// each key. If another caller is loading some of the keys, this waits for those and loads the rest.
pub async fn get_or_load_many<E, K, T, Q, F, Failure>(
    keys: &[Q],
    mut redis: impl Connection,
    load: impl FnOnce(Vec<Q>) -> F,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: HasTtl,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Value)>, Failure>>,
{
    let span = span::open(STRING_LOAD_MANY.name, Some(E::SPEC.name));
    span::record_size(&span, keys.len());
    read_or_load_many(keys, &mut redis, load, &span).instrument(span.clone()).await
}

/// The same, on a blocking connection and with a blocking loader.
pub fn get_or_load_many_blocking<E, K, T, Q, Failure>(
    keys: &[Q],
    redis: &mut impl BlockingConnection,
    load: impl FnOnce(Vec<Q>) -> Result<Vec<(Q, K::Value)>, Failure>,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: HasTtl,
    Q: AsKey<E, K, T> + Clone,
{
    block_on(get_or_load_many(keys, Blocking(redis), |missing| async { load(missing) }))
}

async fn read_or_load_many<E, K, T, Q, C, F, Failure>(
    keys: &[Q],
    redis: &mut C,
    load: impl FnOnce(Vec<Q>) -> F,
    span: &Span,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: TtlState,
    Q: AsKey<E, K, T> + Clone,
    C: Connection,
    F: Future<Output = Result<Vec<(Q, K::Value)>, Failure>>,
{
    let outcomes = C::within(misses::read_limit(keys.len()), many::read(redis, keys)).await;
    let outcomes = outcomes.unwrap_or_else(|| vec![Err(Error::timeout()); keys.len()]);
    let found = outcomes.into_iter().map(|outcome| outcome.and_then(K::decode_reply));
    load_misses(keys, found, redis, load, span).await
}

/// Goes on from what a read of each key has `found`.
pub(crate) async fn load_misses<E, K, T, Q, F, Failure>(
    keys: &[Q],
    found: impl Iterator<Item = Result<Option<K::Value>, Error>>,
    redis: &mut impl Connection,
    load: impl FnOnce(Vec<Q>) -> F,
    span: &Span,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: TtlState,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Value)>, Failure>>,
{
    let (mut values, mut misses) = (Vec::with_capacity(keys.len()), Misses::new(false));
    // A key may be asked for more than once, so each miss has a list of places.
    let (mut by_name, mut places) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (key, found) in keys.iter().map(Q::as_key).zip(found) {
        match found {
            Ok(Some(value)) => values.push(Some(value)),
            missed => {
                let miss = *by_name.entry(key.as_str()).or_insert(places.len());
                if miss == places.len() {
                    misses.add(key, missed.err())?;
                    places.push(Vec::new());
                }
                places[miss].push(values.len());
                values.push(None);
            }
        }
    }
    span::record_hit(span, places.is_empty());
    if places.is_empty() {
        return Ok(values);
    }
    let load = |wanted: Vec<usize>| async {
        let mut loaded = Vec::new();
        let missing = wanted.into_iter().map(|miss| keys[places[miss][0]].clone()).collect();
        for (key, value) in load(missing).await? {
            let place = by_name.get(key.as_key().as_str());
            loaded.extend(place.map(|&place| Loaded { place, value, ttl: None }));
        }
        Ok(loaded)
    };
    let results = Box::pin(misses.load(redis, load)).await?;
    for (places, (mut value, encoded)) in places.into_iter().zip(results) {
        for place in places {
            let copy = || (!encoded.is_nil()).then(|| K::parse_reply(&encoded)).transpose();
            values[place] = value.take().map_or_else(copy, |value| Ok(Some(value)))?;
        }
    }
    Ok(values)
}
