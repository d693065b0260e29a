//! `get_or_load` and `get_or_load_many`: read a cache, and on a miss the source of truth.

use std::any::TypeId;
use std::borrow::Borrow;
use std::collections::HashMap;
use std::convert::identity;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tracing::{Instrument, Span};

use super::contents::{Contents, Loadable};
use super::load_steps::{self as steps, Progress, Start, Stop};
use crate::catalogue::table::{GET_OR_LOAD, GET_OR_LOAD_MANY, GET_OR_LOAD_WITH_TTL};
use crate::engine::cache_fill::{self, CacheFill, Loaded, SharedError, Sharing};
use crate::engine::span;
use crate::stats::Counter;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::key::AsKey;
use crate::typed::kind::{self, Cache, Whole};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Connection, Reply};
use crate::{Entry, Error, Invalid, Key, Members, Spec, Spread, Stored};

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
struct Copies<Failure> {
    type_id: TypeId,
    share: fn(&Failure) -> SharedError,
    take: fn(SharedError) -> Option<Failure>,
}

/// What a form of `get_or_load` does when its loader fails or finds nothing.
pub(crate) struct Failures<Failure> {
    /// Whether the loader may find nothing.
    is_optional: bool,
    copies: Option<Copies<Failure>>,
    /// The loader's error, while a stale value is looked for.
    own: Option<Failure>,
}

impl<Failure> Failures<Failure> {
    pub const PLAIN: Self = Self { is_optional: false, copies: None, own: None };
    pub const OPTIONAL: Self = Self { is_optional: true, copies: None, own: None };

    fn shared(self) -> Self
    where
        Failure: Clone + Send + Sync + 'static,
    {
        let copies = Copies {
            type_id: TypeId::of::<Failure>(),
            share: |error: &Failure| Arc::new(error.clone()),
            take: |error| error.downcast_ref().cloned(),
        };
        Self { copies: Some(copies), ..self }
    }

    fn sharing(&self) -> Sharing {
        let errors = self.copies.as_ref().map(|copies| copies.type_id);
        Sharing { absence: self.is_optional, errors }
    }

    fn keep(&mut self, failure: Failure) -> Stop {
        let shared = self.copies.as_ref().map(|copies| (copies.share)(&failure));
        self.own = Some(failure);
        Stop::Own(shared)
    }

    /// The error of a call that has stopped, or that has ended without the value that it needs.
    fn error(self, progress: Progress<'_>) -> LoadError<Failure> {
        let failure = match progress {
            Err(Stop::Cache(error)) => return LoadError::Cache(error),
            Err(Stop::Shared(error)) => self.copies.and_then(|copies| (copies.take)(error)),
            Err(Stop::Own(_)) => self.own,
            Ok(_) => None,
        };
        failure.map_or_else(|| Error::unexpected().into(), LoadError::Load)
    }
}

/// What tells the forms of `get_or_load` apart. Their loader gives an `L`, and they return an `R`.
pub(crate) struct Form<L, V, R> {
    encode: fn(L) -> Result<Vec<Loaded>, Stop>,
    /// Makes the result, if that can be done without a value.
    result: fn(Option<V>) -> Option<R>,
}

impl<L, V> Form<L, V, V> {
    pub(crate) const fn plain<E: Entry, K: Contents<E, Loaded = L>>() -> Self
    where
        L: Borrow<K::Input>,
    {
        Self { encode: |value| one(E::SPEC, K::encode(value.borrow()), None), result: identity }
    }
}

fn one(
    spec: &Spec,
    contents: Result<Reply, Invalid>,
    ttl: Option<Duration>,
) -> Result<Vec<Loaded>, Stop> {
    Ok(vec![loaded(spec, 0, contents, ttl)?])
}

fn loaded(
    spec: &Spec,
    place: usize,
    contents: Result<Reply, Invalid>,
    ttl: Option<Duration>,
) -> Result<Loaded, Stop> {
    let contents = contents.map_err(|invalid| Stop::Cache(Error::refused(invalid).of(spec)))?;
    Ok(Loaded { place, contents, ttl })
}

macro_rules! loads {
    ($(impl[$($parameters:tt)*] $kind:ty, $loaded:ty => $value:ty;)*) => {$(
        impl<$($parameters)*, T: TtlState> Key<E, $kind, T> {
            /// Reads the value. On a miss it calls `load`, stores a success, and returns it as a
            /// read would.
            ///
            /// A write that overtakes the load keeps it from being stored. Callers in one process
            /// share one load. If Redis fails or is slow, that is logged and `load` decides. With
            /// `stale`, one caller in the fleet waits for `load`, and the others get the old value.
            pub fn get_or_load<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> impl Future<Output = Result<$value, LoadError<Failure>>>
            where
                F: Future<Output = Result<$loaded, Failure>>,
                T: HasTtl,
            {
                let form = const { Form::plain::<E, $kind>() };
                self.read_or_load(redis, Start::Read(GET_OR_LOAD.name), form, Failures::PLAIN, load)
            }

            /// Like `get_or_load`, and the callers that share a load also share its error. So a
            /// source that fails is not asked again by each of them. Any error can be put in an `Arc`.
            pub fn get_or_load_shared<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> impl Future<Output = Result<$value, LoadError<Failure>>>
            where
                F: Future<Output = Result<$loaded, Failure>>,
                Failure: Clone + Send + Sync + 'static,
                T: HasTtl,
            {
                let (form, failures) = (Form::plain::<E, $kind>(), Failures::PLAIN.shared());
                self.read_or_load(redis, Start::Read(GET_OR_LOAD.name), form, failures, load)
            }

            /// Like `get_or_load`, for a loader that may find nothing. Then nothing is stored.
            pub fn get_or_load_optional<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> impl Future<Output = Result<Option<$value>, LoadError<Failure>>>
            where
                F: Future<Output = Result<Option<$loaded>, Failure>>,
                T: HasTtl,
            {
                let encode = |found: Option<$loaded>| match found {
                    Some(value) => one(E::SPEC, <$kind as Contents<E>>::encode(value.borrow()), None),
                    None => Ok(Vec::new()),
                };
                let form = Form { encode, result: Some };
                self.read_or_load(redis, Start::Read(GET_OR_LOAD.name), form, Failures::OPTIONAL, load)
            }

            /// Like `get_or_load`, where `load` also says how long its value is good, as for a token
            /// that expires. The value is kept no longer than that, or than the entry's TTL allows.
            pub fn get_or_load_with_ttl<F, Failure>(
                &self,
                redis: impl Connection,
                load: impl FnOnce() -> F,
            ) -> impl Future<Output = Result<$value, LoadError<Failure>>>
            where
                F: Future<Output = Result<($loaded, Duration), Failure>>,
            {
                let encode = |(value, ttl): ($loaded, Duration)| {
                    one(E::SPEC, <$kind as Contents<E>>::encode(value.borrow()), Some(ttl))
                };
                let (start, form) = (Start::Read(GET_OR_LOAD_WITH_TTL.name), Form { encode, result: identity });
                self.read_or_load(redis, start, form, Failures::PLAIN, load)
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

impl<E: Entry, K: Loadable<E>, T: TtlState> Key<E, K, T> {
    /// This is compiled for each call in a program, so it leaves all that it can to `load_steps`.
    pub(crate) async fn read_or_load<L, R, F, Failure>(
        &self,
        mut redis: impl Connection,
        start: Start,
        form: Form<L, K::Value, R>,
        mut failures: Failures<Failure>,
        load: impl FnOnce() -> F,
    ) -> Result<R, LoadError<Failure>>
    where
        F: Future<Output = Result<L, Failure>>,
    {
        let mut value = None;
        let mut accept = accept_into::<E, K>(&mut value);
        let sharing = failures.sharing();
        let mut progress =
            steps::begin(&mut redis, self.untyped(), start, sharing, &mut accept).await;
        if let Ok(Some(loading)) = progress {
            let loaded = match loading
                .fill
                .while_loading_in(&mut redis, &loading.span, pin!(load()))
                .await
            {
                Ok(loaded) => (form.encode)(loaded),
                Err(failure) => Err(failures.keep(failure)),
            };
            progress = steps::end(&mut redis, loading, loaded, &mut accept).await;
        }
        drop(accept);
        match (form.result)(value) {
            Some(result) if progress.is_ok() => Ok(result),
            _ => Err(failures.error(progress)),
        }
    }
}

fn accept_into<E: Entry, K: Contents<E>>(
    value: &mut Option<K::Value>,
) -> impl FnMut(usize, &Reply) -> Result<(), Error> + Send {
    |_, contents| {
        *value = Some(K::decode(contents)?);
        Ok(())
    }
}

#[inline]
fn decode<E: Entry, K: Contents<E>>(contents: Option<Reply>) -> Result<Option<K::Value>, Error> {
    contents.as_ref().map(K::decode).transpose()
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
    read_or_load_many(keys, redis, Failures::OPTIONAL, load).await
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
    read_or_load_many(keys, redis, Failures::OPTIONAL.shared(), load).await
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
    failures: Failures<Failure>,
    load: impl FnOnce(Vec<Q>) -> F,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: TtlState,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
{
    let span = span::open(GET_OR_LOAD_MANY.name, Some(E::SPEC.name));
    span::record_size(&span, keys.len());
    let untyped: Vec<_> = keys.iter().map(|key| key.as_key().untyped()).collect();
    let reads = cache_fill::read_many(&mut redis, E::SPEC, &untyped).instrument(span.clone()).await;
    let found: Vec<_> = reads.into_iter().map(|read| read.and_then(decode::<E, K>)).collect();
    let hits = found.iter().filter(|found| matches!(found, Ok(Some(_)))).count();
    redis.counters().add(E::SPEC, Counter::Hits, hits);
    load_many(keys, found, &mut redis, failures, load, span).await
}

/// Goes on from what a read of each key has `found`.
pub(crate) async fn load_many<E, K, T, Q, F, Failure>(
    keys: &[Q],
    found: Vec<Result<Option<K::Value>, Error>>,
    redis: &mut impl Connection,
    mut failures: Failures<Failure>,
    load: impl FnOnce(Vec<Q>) -> F,
    span: Span,
) -> Result<Vec<Option<K::Value>>, LoadError<Failure>>
where
    E: Entry,
    K: Loadable<E>,
    T: TtlState,
    Q: AsKey<E, K, T> + Clone,
    F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
{
    let mut values = Vec::with_capacity(keys.len());
    let mut fill = CacheFill::new(E::SPEC, failures.sharing());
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
    span::record_hit(&span, places.is_empty());
    if places.is_empty() {
        return Ok(values);
    }
    let mut accept = |miss: usize, contents: &Reply| {
        for &place in &places[miss] {
            values[place] = Some(K::decode(contents)?);
        }
        Ok(())
    };
    let mut progress = Box::pin(steps::wait(redis, fill, span, &mut accept)).await;
    if let Ok(Some(loading)) = progress {
        let missing = loading.places.iter().map(|&miss| keys[places[miss][0]].clone()).collect();
        let encode = |(key, value): (Q, K::Loaded)| {
            let miss = *by_name.get(key.as_key().as_str())?;
            loading.places.binary_search(&miss).ok()?;
            Some(loaded(E::SPEC, miss, K::encode(value.borrow()), None))
        };
        let all =
            match loading.fill.while_loading_in(redis, &loading.span, pin!(load(missing))).await {
                Ok(found) => found.into_iter().filter_map(encode).collect(),
                Err(failure) => Err(failures.keep(failure)),
            };
        progress = steps::end(redis, loading, all, &mut accept).await;
    }
    if progress.is_ok() { Ok(values) } else { Err(failures.error(progress)) }
}
