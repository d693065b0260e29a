//! Reads through the near cache that fall back to the source.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};
use tracing::Span;

use super::copies::Shared;
use super::store::Loaded;
use super::{NearCache, erased};
use crate::operations::{load_misses, read_limit};
use crate::typed::key::AsKey;
use crate::typed::ttl::HasTtl;
use crate::{Entry, Error, Holds, LoadError, Loadable};

impl<S> NearCache<S> {
    /// Reads a value, and on a miss loads it as `get_or_load` on the key does.
    pub async fn get_or_load<E: Entry, K: Loadable<E>, T: HasTtl, F, Failure>(
        &self,
        key: &impl AsKey<E, K, T>,
        load: impl FnOnce() -> F,
    ) -> Result<Arc<K::Value>, LoadError<Failure>>
    where
        S: Holds<E>,
        F: Future<Output = Result<K::Value, Failure>>,
    {
        let key = key.as_key();
        let found = match self.tracker.store.get(key.as_str()) {
            Some(held) => Ok(held),
            None => {
                erased(self.fetch_by::<E, K>(key.as_str(), Instant::now() + read_limit(1))).await
            }
        };
        let error = match found.map(typed) {
            Ok(Some(value)) => return Ok(value),
            missed => missed.err(),
        };
        let _evicts = self.tracker.store.evict_after(key.as_str());
        let load = || async { Ok((load().await?, None)) };
        Box::pin(key.load_miss(&mut &self.tracker.link, error, load)).await.map(Arc::new)
    }

    /// Reads many keys of one cache: from memory, then from Redis, and the rest with one call of
    /// `load`, as [`get_or_load_many`](crate::get_or_load_many) does.
    pub async fn get_or_load_many<E: Entry, K: Loadable<E>, T: HasTtl, Q, F, Failure>(
        &self,
        keys: &[Q],
        load: impl FnOnce(Vec<Q>) -> F,
    ) -> Result<Vec<Option<Arc<K::Value>>>, LoadError<Failure>>
    where
        S: Holds<E>,
        Q: AsKey<E, K, T> + Clone,
        F: Future<Output = Result<Vec<(Q, K::Value)>, Failure>>,
    {
        let (store, deadline) = (&self.tracker.store, Instant::now() + read_limit(keys.len()));
        let (mut values, mut missed, mut fetches) =
            (vec![None; keys.len()], Vec::new(), Vec::new());
        for (place, key) in keys.iter().map(|key| key.as_key().as_str()).enumerate() {
            match store.get(key).map(typed) {
                Some(Some(value)) => values[place] = Some(value),
                Some(None) => missed.push((place, None)),
                None => fetches.push(erased(async move {
                    (place, self.fetch_by::<E, K>(key, deadline).await)
                })),
            }
        }
        for (place, fetched) in join_all(fetches).await {
            match fetched.map(typed) {
                Ok(Some(value)) => values[place] = Some(value),
                other => missed.push((place, other.err())),
            }
        }
        missed.sort_by_key(|&(place, _)| place);
        let (mut missing, mut found, mut evicts) = (Vec::new(), Vec::new(), Vec::new());
        for (place, error) in &missed {
            missing.push(keys[*place].clone());
            found.push(error.clone().map_or(Ok(None), Err));
            evicts.push(store.evict_after(keys[*place].as_key().as_str()));
        }
        let (mut link, span) = (&self.tracker.link, Span::none());
        let loaded =
            Box::pin(load_misses(&missing, found.into_iter(), &mut link, load, &span)).await?;
        for ((place, _), value) in missed.into_iter().zip(loaded) {
            values[place] = value.map(Arc::new);
        }
        Ok(values)
    }

    async fn fetch_by<E: Entry, K: Loadable<E>>(&self, key: &str, deadline: Instant) -> Loaded {
        timeout_at(deadline, self.fetch::<E, K>(key)).await.map_err(|_| Error::timeout())?
    }
}

fn typed<V: Send + Sync + 'static>(value: Option<Shared>) -> Option<Arc<V>> {
    value?.downcast().ok()
}
