//! `get_or_load`: fills a cache on a miss, and never with a stale value.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use redis::Value;
use tokio::sync::OnceCell;

use super::Writable;
use crate::key::Companion;
use crate::ops::wire::{Async, Blocking, Wire, block_on};
use crate::ops::{HasTtl, Request, miss, reply, script};
use crate::{Cache, Error, Key, Ttl, locked};

/// A load that takes longer than this, or than the entry's TTL, is returned but not stored.
const LEASE: Duration = Duration::from_secs(60);
/// After this many shared loads have failed, a caller stops waiting for others and loads by itself.
const SHARED_ROUNDS: usize = 2;

/// Why [`get_or_load`](Key::get_or_load) failed.
#[derive(Debug, Clone)]
pub enum LoadError<E> {
    /// The loader's own error.
    Load(E),
    /// The loaded value is invalid, or Redis refused a command.
    Cache(Error),
}

impl<E: fmt::Display> fmt::Display for LoadError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load(error) => write!(f, "the load failed: {error}"),
            Self::Cache(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> std::error::Error for LoadError<E> {}

impl<E> From<Error> for LoadError<E> {
    fn from(error: Error) -> Self {
        Self::Cache(error)
    }
}

/// What a look at the key has found.
enum Look<V> {
    Hit(V),
    Miss(Lease),
}

struct Lease {
    token: Vec<u8>,
    /// Of the invalid value that the fill may replace. Empty if the key was absent.
    fingerprint: Vec<u8>,
}

impl<E: Cache, K: Writable<E>, T: HasTtl> Key<E, K, T> {
    /// Reads the value. On a miss it calls `load`, stores a success, and gives it.
    ///
    /// A `delete` or a `set` that overtakes the load keeps it from being stored. Callers in one
    /// process share one load. If Redis cannot be reached, that is logged and `load` decides.
    pub async fn get_or_load<F, Failure>(
        &self,
        redis: &mut impl redis::aio::ConnectionLike,
        load: impl FnOnce() -> F,
    ) -> Result<K::Value, LoadError<Failure>>
    where
        F: Future<Output = Result<K::Value, Failure>>,
    {
        self.load_on(&mut Async(redis), load).await
    }

    /// The same, on a blocking connection and with a blocking loader.
    pub fn get_or_load_blocking<Failure>(
        &self,
        redis: &mut impl redis::ConnectionLike,
        load: impl FnOnce() -> Result<K::Value, Failure>,
    ) -> Result<K::Value, LoadError<Failure>> {
        block_on(self.load_on(&mut Blocking(redis), || async { load() }))
    }

    async fn load_on<F, Failure>(
        &self,
        wire: &mut impl Wire,
        load: impl FnOnce() -> F,
    ) -> Result<K::Value, LoadError<Failure>>
    where
        F: Future<Output = Result<K::Value, Failure>>,
    {
        let read = Request::new(K::READ, self.as_str(), 0).send(wire).await;
        let is_invalid = match read.and_then(reply::unless_error).and_then(K::decode) {
            Ok(Some(value)) => return Ok(value),
            Ok(None) => false,
            Err(error) if error.is_outcome_unknown() => {
                return self.load_without_redis(error, load).await;
            }
            Err(error) => miss(E::SPEC, error).map(|()| true)?,
        };
        // Joining before the lease is taken means that a load which ends in between is not missed.
        let loads = Loads::of(self.as_str());
        let lease = match self.look(wire, is_invalid).await {
            Ok(Look::Hit(value)) => return Ok(value),
            Ok(Look::Miss(lease)) => lease,
            Err(error) if error.is_outcome_unknown() => {
                return self.load_without_redis(error, load).await;
            }
            Err(error) => return Err(error.of(E::SPEC).into()),
        };
        let mut load = Some(load);
        for round in 0.. {
            let shared =
                if round < SHARED_ROUNDS { loads.under(&lease.token) } else { Arc::default() };
            let mut own = None;
            let encoded = shared.get_or_init(|| async {
                let (result, encoded) = self.load_and_fill(wire, &lease, load.take()?).await;
                own = Some(result);
                encoded.or_else(|| loads.forget(&lease.token, &shared))
            });
            let encoded = encoded.await;
            if let Some(result) = own {
                return result;
            }
            if let Some(Ok(Some(value))) = encoded.clone().map(K::decode) {
                return Ok(value);
            }
        }
        Err(Error::unexpected().into())
    }

    pub(crate) async fn load_without_redis<F, Failure>(
        &self,
        error: Error,
        load: impl FnOnce() -> F,
    ) -> Result<K::Value, LoadError<Failure>>
    where
        F: Future<Output = Result<K::Value, Failure>>,
    {
        tracing::warn!(entry = E::SPEC.name, %error, "the cache is unreachable, so the source is read");
        load().await.map_err(LoadError::Load)
    }

    async fn look(
        &self,
        wire: &mut impl Wire,
        mut is_invalid: bool,
    ) -> Result<Look<K::Value>, Error> {
        let life = if let Ttl::Fixed(ttl) = E::SPEC.ttl { ttl.min(LEASE) } else { LEASE };
        loop {
            let request = script::LEASE
                .call(&[self.as_str(), &Companion::Lease.key(self.as_str())])
                .arg(K::STRUCTURE);
            let request =
                request.arg(uuid::Uuid::new_v4().simple().to_string()).arg(life.as_millis() as u64);
            let reply = request.arg(if is_invalid { "invalid" } else { "" }).send(wire).await?;
            let [token, value, fingerprint] = reply::tuple(reply::unless_error(reply)?)?;
            match (K::decode(value), token) {
                (Ok(Some(value)), _) => return Ok(Look::Hit(value)),
                (_, Value::Nil) if !is_invalid => is_invalid = true,
                (_, token) => {
                    return Ok(Look::Miss(Lease {
                        token: reply::bytes(&token)?.to_vec(),
                        fingerprint: reply::bytes(&fingerprint)?.to_vec(),
                    }));
                }
            }
        }
    }

    /// Gives the caller's result, and the encoded value for those who share the load.
    async fn load_and_fill<F, Failure>(
        &self,
        wire: &mut impl Wire,
        lease: &Lease,
        load: impl FnOnce() -> F,
    ) -> (Result<K::Value, LoadError<Failure>>, Option<Value>)
    where
        F: Future<Output = Result<K::Value, Failure>>,
    {
        let value = match load().await {
            Ok(value) => value,
            Err(failure) => return (Err(LoadError::Load(failure)), None),
        };
        let (request, encoded) = match self
            .script(&script::FILL)
            .and_then(|request| Ok((request, K::encode(value.borrow())?)))
        {
            Ok(both) => both,
            Err(invalid) => return (Err(Error::refused(invalid).of(E::SPEC).into()), None),
        };
        let parts =
            if let Value::Array(parts) = &encoded { parts } else { std::slice::from_ref(&encoded) };
        let request = request.arg(&lease.token).arg(&lease.fingerprint);
        let request =
            parts.iter().filter_map(|part| reply::bytes(part).ok()).fold(request, Request::arg);
        let result = match request.send(wire).await.and_then(reply::unless_error) {
            Err(error) if error.is_outcome_unknown() => {
                tracing::warn!(entry = E::SPEC.name, %error, "a loaded value could not be cached");
                Ok(value)
            }
            filled => filled.map(|_| value).map_err(|error| error.of(E::SPEC).into()),
        };
        (result, Some(encoded))
    }
}

/// One shared load. It ends with the encoded value, or with `None` if it failed. If its caller is
/// cancelled, the cell hands over to a waiter.
type Shared = OnceCell<Option<Value>>;

/// The loads of one key in this process, by lease.
struct Loads {
    key: String,
    by_token: Mutex<BTreeMap<Vec<u8>, Arc<Shared>>>,
}

static LOADS: Mutex<BTreeMap<String, Weak<Loads>>> = Mutex::new(BTreeMap::new());

impl Loads {
    fn of(key: &str) -> Arc<Self> {
        let mut all = locked(&LOADS);
        all.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let loads = Arc::new(Self { key: key.to_owned(), by_token: Mutex::default() });
            all.insert(key.to_owned(), Arc::downgrade(&loads));
            loads
        })
    }

    fn under(&self, token: &[u8]) -> Arc<Shared> {
        let mut by_token = locked(&self.by_token);
        // A key that is always being loaded would otherwise keep every result.
        by_token.retain(|other, shared| other == token || Arc::strong_count(shared) > 1);
        Arc::clone(by_token.entry(token.to_vec()).or_default())
    }

    /// Lets the next caller start afresh after a failed load.
    fn forget(&self, token: &[u8], failed: &Arc<Shared>) -> Option<Value> {
        locked(&self.by_token)
            .retain(|other, shared| other != token || !Arc::ptr_eq(shared, failed));
        None
    }
}

impl Drop for Loads {
    fn drop(&mut self) {
        let mut all = locked(&LOADS);
        if all.get(&self.key).is_some_and(|loads| loads.strong_count() == 0) {
            all.remove(&self.key);
        }
    }
}
