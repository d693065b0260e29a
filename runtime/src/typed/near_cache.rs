//! The near cache of a generated service. It tells the engine how to decode, and downcasts its copies.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tracing::Span;

use crate::engine::cache_fill::read_limit;
use crate::engine::near_cache::{self as engine, Decoded, NearSpec, Value};
use crate::schema::codec::allocation;
use crate::typed::key::AsKey;
use crate::typed::operations::{Failures, Form, Start, load_many};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::{
    Entry, Error, Holds, LoadError, Loadable, NearOptions, NearStats, Op, Readable, Reply, Server,
    Writable,
};

/// The near cache of the service `S`. Each generated near cache dereferences to one.
///
/// It is cheap to clone and to share between threads. Whenever it cannot be sure that it is being
/// told of changes, it is empty and reads go to the server.
pub struct NearCache<S> {
    engine: engine::NearCache,
    service: PhantomData<fn() -> S>,
}

impl<S> NearCache<S> {
    #[doc(hidden)]
    pub async fn connect(
        spec: &'static NearSpec,
        prefix: &str,
        server: Server,
        options: NearOptions,
    ) -> Result<Self, Error> {
        let engine = engine::NearCache::connect(spec, prefix, server, options).await?;
        Ok(Self { engine, service: PhantomData })
    }

    /// Reads a value, from memory if it can. Absence is held too. An invalid value is never held,
    /// and is a logged miss for a cache and an error for a `kv`.
    #[inline]
    pub async fn get<E: Entry, K: Readable<E>, T: TtlState>(
        &self,
        key: &impl AsKey<E, K, T>,
    ) -> Result<K::Found<Arc<K::Value>>, Error>
    where
        S: Holds<E>,
    {
        let key = key.as_key();
        let value = match self.engine.get(key.as_str()) {
            Some(value) => value,
            None => self.engine.fetch(key.untyped(), &decode::<E, K>).await?,
        };
        K::found(downcast(value))
    }

    /// Reads a value, and on a miss loads it as `get_or_load` on the key does.
    pub async fn get_or_load<E: Entry, K: Loadable<E> + Readable<E>, T: HasTtl, F, Failure>(
        &self,
        key: &impl AsKey<E, K, T>,
        load: impl FnOnce() -> F,
    ) -> Result<Arc<K::Value>, LoadError<Failure>>
    where
        S: Holds<E>,
        F: Future<Output = Result<K::Loaded, Failure>>,
    {
        let key = key.as_key();
        let found = match self.engine.get_before_load(key.as_str()) {
            Some(held) => Ok(held),
            None => {
                let deadline = Instant::now() + read_limit(1);
                self.engine.fetch_before_load(key.untyped(), deadline, &decode::<E, K>).await
            }
        };
        let error = match found.map(downcast) {
            Ok(Some(value)) => return Ok(value),
            missed => missed.err(),
        };
        let _evicts = self.engine.evict_after(key.as_str());
        let (db, form) = (self.engine.db(), Form::plain::<E, K>());
        let loaded = key.read_or_load(db, Start::Missed(error), form, Failures::PLAIN, load);
        Box::pin(loaded).await.map(Arc::new)
    }

    /// Reads many keys of one cache: from memory, then from Redis, and the rest with one call of
    /// `load`, as [`get_or_load_many`](crate::get_or_load_many) does.
    pub async fn get_or_load_many<
        E: Entry,
        K: Loadable<E> + Readable<E>,
        T: HasTtl,
        Q,
        F,
        Failure,
    >(
        &self,
        keys: &[Q],
        load: impl FnOnce(Vec<Q>) -> F,
    ) -> Result<Vec<Option<Arc<K::Value>>>, LoadError<Failure>>
    where
        S: Holds<E>,
        Q: AsKey<E, K, T> + Clone,
        F: Future<Output = Result<Vec<(Q, K::Loaded)>, Failure>>,
    {
        let deadline = Instant::now() + read_limit(keys.len());
        let mut values = vec![None; keys.len()];
        let (mut missed, mut fetches) = (Vec::new(), Vec::new());
        for (place, key) in keys.iter().map(Q::as_key).enumerate() {
            match self.engine.get_before_load(key.as_str()).map(downcast) {
                Some(Some(value)) => values[place] = Some(value),
                Some(None) => missed.push((place, None)),
                None => {
                    let fetch =
                        self.engine.fetch_before_load(key.untyped(), deadline, &decode::<E, K>);
                    fetches.push(fetch.map(move |fetched| (place, fetched)));
                }
            }
        }
        for (place, fetched) in join_all(fetches).await {
            match fetched.map(downcast) {
                Ok(Some(value)) => values[place] = Some(value),
                other => missed.push((place, other.err())),
            }
        }
        missed.sort_by_key(|&(place, _)| place);
        let (mut missing, mut found, mut evicts) = (Vec::new(), Vec::new(), Vec::new());
        for (place, error) in &missed {
            missing.push(keys[*place].clone());
            found.push(error.clone().map_or(Ok(None), Err));
            evicts.push(self.engine.evict_after(keys[*place].as_key().as_str()));
        }
        let (mut db, span) = (self.engine.db(), Span::none());
        let loaded =
            Box::pin(load_many(&missing, found, &mut db, Failures::OPTIONAL, load, span)).await?;
        for ((place, _), value) in missed.into_iter().zip(loaded) {
            values[place] = value.map(Arc::new);
        }
        Ok(values)
    }

    /// Validates and stores a value. Once this has returned, no read through this cache sees the
    /// older one. With `write_through`, the new value is held at once.
    pub async fn set<E: Entry, K: Writable<E>, T: HasTtl>(
        &self,
        key: &impl AsKey<E, K, T>,
        value: &K::Input,
    ) -> Result<(), Error>
    where
        S: Holds<E>,
    {
        self.engine.set(&K::write_whole(key.as_key(), value).plan, &decode::<E, K>).await
    }

    /// Deletes a key, and returns whether it existed.
    pub async fn delete<E: Entry, K: Readable<E>, T: TtlState>(
        &self,
        key: &impl AsKey<E, K, T>,
    ) -> Result<bool, Error>
    where
        S: Holds<E>,
    {
        self.run(&key.as_key().delete_any()).await
    }

    /// Runs any operation, and then drops the copy of its key. Use it for a change to one field, so
    /// that the next read sees that change.
    pub async fn run<R>(&self, op: &Op<R>) -> Result<R, Error> {
        self.engine.run(&op.plan, op.decoder()).await
    }

    /// Waits until every change that the server had acknowledged, to anyone, has been applied here.
    /// Without this, another client's write takes a moment to arrive.
    pub async fn sync(&self) {
        self.engine.sync().await;
    }

    /// The counts so far.
    pub fn stats(&self) -> NearStats {
        self.engine.stats()
    }
}

fn decode<E: Entry, K: Readable<E>>(reply: Reply) -> Result<Decoded, Error> {
    let value = match K::decode_reply(reply)? {
        None => K::absent()?,
        stored => stored,
    };
    let size = |value| allocation(size_of::<K::Value>() + 16) + K::heap_size(value);
    let size = value.as_ref().map_or(0, size);
    Ok(Decoded { value: value.map(|value| Arc::new(value) as Value), size })
}

#[inline]
fn downcast<V: Send + Sync + 'static>(value: Option<Value>) -> Option<Arc<V>> {
    value?.downcast().ok()
}

impl<S> Clone for NearCache<S> {
    fn clone(&self) -> Self {
        Self { engine: self.engine.clone(), service: PhantomData }
    }
}

impl<S> fmt::Debug for NearCache<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.fmt(f)
    }
}
