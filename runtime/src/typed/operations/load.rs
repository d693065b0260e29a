//! `get_or_load` and `get_or_load_many`: read a cache, and on a miss the source of truth.

use std::any::TypeId;
use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tracing::{Instrument, Span};

use super::contents::{Contents, Loadable};
use crate::catalogue::table::{GET_OR_LOAD, GET_OR_LOAD_MANY, GET_OR_LOAD_WITH_TTL};
use crate::engine::cache_fill::{self, Accept, CacheFill, Loaded, Next, SharedError, Sharing};
use crate::engine::span;
use crate::stats::Counter;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::key::AsKey;
use crate::typed::kind::{self, Cache, Whole};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Connection, Reply};
use crate::{Entry, Error, Key, Members, Spread, Stored};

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

/// How a loader's error is copied to the callers that wait for it.
pub(crate) struct Copies<Failure> {
    type_id: TypeId,
    share: fn(&Failure) -> SharedError,
    take: fn(SharedError) -> Option<Failure>,
}

impl<Failure: Clone + Send + Sync + 'static> Copies<Failure> {
    fn new() -> Self {
        Self {
            type_id: TypeId::of::<Failure>(),
            share: |error| Arc::new(error.clone()),
            take: |error| error.downcast_ref().cloned(),
        }
    }
}

/// What tells the forms of `get_or_load` apart.
pub(crate) struct Options<Failure> {
    name: &'static str,
    /// Whether the loader may find nothing.
    is_optional: bool,
    copies: Option<Copies<Failure>>,
}

impl<Failure> Options<Failure> {
    pub const PLAIN: Self = Self { name: GET_OR_LOAD.name, is_optional: false, copies: None };
    pub const MANY: Self = Self { name: GET_OR_LOAD_MANY.name, is_optional: true, copies: None };

    fn sharing(&self) -> Sharing {
        let errors = self.copies.as_ref().map(|copies| copies.type_id);
        Sharing { absence: self.is_optional, errors }
    }
}

/// A loaded value, with how long it is good if the loader says so.
type Timed<V> = (V, Option<Duration>);

macro_rules! loads {
    ($(impl[$($parameters:tt)*] $kind:ty, $loaded:ty => $value:ty;)*) => {$(
        impl<$($parameters)*, T: TtlState> Key<E, $kind, T> {
            /// Reads the value. On a miss it calls `load`, stores a success, and returns it as a
            /// read would.
            ///
            /// A write that overtakes the load keeps it from being stored. Callers in one process
            /// share one load. If Redis fails or is slow, that is logged and `load` decides. With
            /// `stale`, one caller in the fleet waits for `load`, and the others get the old value.
            pub async fn get_or_load<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> Result<$value, LoadError<Failure>>
            where
                F: Future<Output = Result<$loaded, Failure>>,
                T: HasTtl,
            {
                let load = || async { Ok(Some((load().await?, None))) };
                present(self.read_or_load(redis, Options::PLAIN, load).await?)
            }

            /// Like `get_or_load`, and the callers that share a load also share its error. So a
            /// source that fails is not asked again by each of them. Any error can be put in an `Arc`.
            pub async fn get_or_load_shared<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> Result<$value, LoadError<Failure>>
            where
                F: Future<Output = Result<$loaded, Failure>>,
                Failure: Clone + Send + Sync + 'static,
                T: HasTtl,
            {
                let options = Options { copies: Some(Copies::new()), ..Options::PLAIN };
                let load = || async { Ok(Some((load().await?, None))) };
                present(self.read_or_load(redis, options, load).await?)
            }

            /// Like `get_or_load`, for a loader that may find nothing. Then nothing is stored.
            pub async fn get_or_load_optional<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> Result<Option<$value>, LoadError<Failure>>
            where
                F: Future<Output = Result<Option<$loaded>, Failure>>,
                T: HasTtl,
            {
                let options = Options { is_optional: true, ..Options::PLAIN };
                let load = || async { Ok(load().await?.map(|value| (value, None))) };
                self.read_or_load(redis, options, load).await
            }

            /// Like `get_or_load`, where `load` also says how long its value is good, as for a token
            /// that expires. The value is kept no longer than that, or than the entry's TTL allows.
            pub async fn get_or_load_with_ttl<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> Result<$value, LoadError<Failure>>
            where
                F: Future<Output = Result<($loaded, Duration), Failure>>,
            {
                let options = Options { name: GET_OR_LOAD_WITH_TTL.name, ..Options::PLAIN };
                let load = || async { load().await.map(|(value, ttl)| Some((value, Some(ttl)))) };
                present(self.read_or_load(redis, options, load).await?)
            }

            /// Like `get_or_load`, on a blocking connection and with a blocking loader.
            pub fn get_or_load_blocking<Failure>(
                &self,
                redis: &mut impl BlockingConnection,
                load: impl FnOnce() -> Result<$loaded, Failure>,
            ) -> Result<$value, LoadError<Failure>>
            where
                T: HasTtl,
            {
                block_on(self.get_or_load(Blocking(redis), || async { load() }))
            }
        }
    )*};
}

type Map<V> = std::collections::BTreeMap<String, V>;

loads! {
    impl[E: Stored, V: 'static] kind::String<Cache, V>, E::Value => E::Value;
    impl[E: Spread] kind::Record<Cache>, E::Value => E::Value;
    impl[E: Stored, V: 'static] kind::Map<Whole, V>, Map<E::Value> => Map<E::Value>;
    impl[E: Members] kind::Set<Whole>, Vec<E::Value> => Vec<E::Member>;
    impl[E: Members] kind::SortedSet<Whole>, Vec<(E::Value, f64)> => Vec<(E::Member, f64)>;
    impl[E: Stored] kind::List<Whole>, Vec<E::Value> => Vec<E::Value>;
}

fn present<V, Failure>(value: Option<V>) -> Result<V, LoadError<Failure>> {
    Ok(value.ok_or_else(Error::unexpected)?)
}

impl<E: Entry, K: Loadable<E>, T: TtlState> Key<E, K, T> {
    async fn read_or_load<F, Failure>(
        &self,
        mut redis: impl Connection,
        options: Options<Failure>,
        load: impl FnOnce() -> F,
    ) -> Result<Option<K::Value>, LoadError<Failure>>
    where
        F: Future<Output = Result<Option<Timed<K::Loaded>>, Failure>>,
    {
        let span = span::open(options.name, Some(E::SPEC.name));
        let read = cache_fill::read_one(&mut redis, &self.untyped()).instrument(span.clone()).await;
        let found = read.and_then(decode::<E, K>);
        span::record_hit(&span, matches!(found, Ok(Some(_))));
        match found {
            Ok(Some(value)) => {
                redis.counters().add(E::SPEC, Counter::Hits, 1);
                Ok(Some(value))
            }
            missed => {
                Box::pin(self.load_one(&mut redis, missed.err(), options, load))
                    .instrument(span)
                    .await
            }
        }
    }

    /// Goes on after a read that found nothing, or that failed with `error`.
    pub(crate) async fn load_one<F, Failure>(
        &self,
        redis: &mut impl Connection,
        error: Option<Error>,
        options: Options<Failure>,
        load: impl FnOnce() -> F,
    ) -> Result<Option<K::Value>, LoadError<Failure>>
    where
        F: Future<Output = Result<Option<Timed<K::Loaded>>, Failure>>,
    {
        let (mut fill, mut value) = (CacheFill::new(E::SPEC, options.sharing()), None);
        fill.add(redis, self.untyped(), error)?;
        let mut accept = |_, contents: &Reply| {
            value = Some(K::decode(contents)?);
            Ok(())
        };
        let load = |_| async {
            let loaded = load().await.map_err(LoadError::Load)?;
            Ok(loaded
                .map(|value| encode::<E, K>(0, value))
                .into_iter()
                .collect::<Result<_, _>>()?)
        };
        drive(fill, redis, &mut accept, options.copies, load).await?;
        Ok(value)
    }
}

/// Takes a cache fill through its steps. `load` gets the places of the misses that it must load.
async fn drive<F, Failure>(
    mut fill: CacheFill<'_>,
    redis: &mut impl Connection,
    accept: &mut Accept<'_>,
    copies: Option<Copies<Failure>>,
    load: impl FnOnce(Vec<usize>) -> F,
) -> Result<(), LoadError<Failure>>
where
    F: Future<Output = Result<Vec<Loaded>, LoadError<Failure>>>,
{
    let places = match fill.wait(redis, accept).await? {
        Next::Done => return Ok(()),
        Next::Load(places) => places,
        Next::Failed(error) => {
            let error = copies.and_then(|copies| (copies.take)(error));
            return Err(LoadError::Load(error.ok_or_else(Error::unexpected)?));
        }
    };
    let loaded = match fill.while_loading(redis, async { load(places).await }).await {
        Ok(loaded) => loaded,
        Err(error) => {
            let shared = match (&error, copies) {
                (LoadError::Load(error), Some(copies)) => Some((copies.share)(error)),
                _ => None,
            };
            return if fill.fail(redis, shared, accept).await { Ok(()) } else { Err(error) };
        }
    };
    Ok(fill.store(redis, loaded, accept).await?)
}

#[inline]
fn decode<E: Entry, K: Contents<E>>(contents: Option<Reply>) -> Result<Option<K::Value>, Error> {
    contents.as_ref().map(K::decode).transpose()
}

fn encode<E: Entry, K: Contents<E>>(
    place: usize,
    (value, ttl): Timed<K::Loaded>,
) -> Result<Loaded, Error> {
    let contents = K::encode(value.borrow()).map_err(|invalid| Error::refused(invalid).of(E::SPEC));
    Ok(Loaded { place, contents: contents?, ttl })
}

/// Reads many keys of one cache, and calls `load` once with those that are missing.
///
/// The results are in the order of `keys`. A key that `load` leaves out is `None`, and nothing is
/// stored for it or for a key that was not asked for. All that `get_or_load` promises holds for
/// each key. If another caller is loading some of the keys, this waits for those and loads the rest.
pub async fn get_or_load_many<E, K, T, Q, F, Failure>(
    keys: &[Q],
    redis: impl Connection,
    load: impl FnOnce(Vec<Q>) -> F,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: HasTtl,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
{
    read_or_load_many(keys, redis, Options::MANY, load).await
}

/// Like [`get_or_load_many`], and the callers that share a load also share its error.
pub async fn get_or_load_many_shared<E, K, T, Q, F, Failure>(
    keys: &[Q],
    redis: impl Connection,
    load: impl FnOnce(Vec<Q>) -> F,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: HasTtl,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
    Failure: Clone + Send + Sync + 'static,
{
    let options = Options { copies: Some(Copies::new()), ..Options::MANY };
    read_or_load_many(keys, redis, options, load).await
}

/// Like [`get_or_load_many`], on a blocking connection and with a blocking loader.
pub fn get_or_load_many_blocking<E, K, T, Q, Failure>(
    keys: &[Q],
    redis: &mut impl BlockingConnection,
    load: impl FnOnce(Vec<Q>) -> Result<Vec<(Q, K::Loaded)>, Failure>,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: HasTtl,
    Q: AsKey<E, K, T> + Clone,
{
    block_on(get_or_load_many(keys, Blocking(redis), |missing| async { load(missing) }))
}

async fn read_or_load_many<E, K, T, Q, F, Failure>(
    keys: &[Q],
    mut redis: impl Connection,
    options: Options<Failure>,
    load: impl FnOnce(Vec<Q>) -> F,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: TtlState,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
{
    let span = span::open(options.name, Some(E::SPEC.name));
    span::record_size(&span, keys.len());
    let untyped: Vec<_> = keys.iter().map(|key| key.as_key().untyped()).collect();
    let reads = cache_fill::read_many(&mut redis, E::SPEC, &untyped).instrument(span.clone()).await;
    let found: Vec<_> = reads.into_iter().map(|read| read.and_then(decode::<E, K>)).collect();
    let hits = found.iter().filter(|found| matches!(found, Ok(Some(_)))).count();
    redis.counters().add(E::SPEC, Counter::Hits, hits);
    load_many(keys, found, &mut redis, options, load, &span).instrument(span.clone()).await
}

/// Goes on from what a read of each key has `found`.
pub(crate) async fn load_many<E, K, T, Q, F, Failure>(
    keys: &[Q],
    found: Vec<Result<Option<K::Value>, Error>>,
    redis: &mut impl Connection,
    options: Options<Failure>,
    load: impl FnOnce(Vec<Q>) -> F,
    span: &Span,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: TtlState,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
{
    let mut values = Vec::with_capacity(keys.len());
    let mut fill = CacheFill::new(E::SPEC, options.sharing());
    // A key may be asked for more than once, so each miss has a list of places.
    let (mut by_name, mut places) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (key, found) in keys.iter().map(Q::as_key).zip(found) {
        match found {
            Ok(Some(value)) => values.push(Some(value)),
            missed => {
                let miss = *by_name.entry(key.as_str()).or_insert(places.len());
                if miss == places.len() {
                    fill.add(redis, key.untyped(), missed.err())?;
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
    let mut accept = |miss: usize, contents: &Reply| {
        for &place in &places[miss] {
            values[place] = Some(K::decode(contents)?);
        }
        Ok(())
    };
    let (by_name, places) = (&by_name, &places);
    let load = |wanted: Vec<usize>| async move {
        let missing = wanted.iter().map(|&miss| keys[places[miss][0]].clone()).collect();
        let mut loaded = Vec::new();
        for (key, value) in load(missing).await.map_err(LoadError::Load)? {
            let miss = by_name.get(key.as_key().as_str());
            if let Some(&miss) = miss.filter(|miss| wanted.binary_search(miss).is_ok()) {
                loaded.push(encode::<E, K>(miss, (value, None))?);
            }
        }
        Ok(loaded)
    };
    Box::pin(drive(fill, redis, &mut accept, options.copies, load)).await?;
    Ok(values)
}
