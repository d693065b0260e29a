//! String keys.

use crate::codec::Decode;
use crate::kind::{self, AnyString};
use crate::ops::{Expiry, HasTtl, Request, TtlState, reply, script};
use crate::{Error, Invalid, Key, Kv, Op, Stored, Ttl, TtlFrom};

impl<E: Stored, T: TtlState> Key<E, kind::String, T> {
    /// Reads the value. An invalid one is a logged miss for a cache, and an error for a `kv`.
    #[inline]
    pub fn get(&self) -> Op<Option<E::Value>> {
        Op::read(E::SPEC, self.read_string(), reply::optional::<E>)
    }
}

impl<E: Stored, T: TtlState> Key<E, kind::StringOrDefault, T> {
    /// Reads the value, or the default if the key is missing. An invalid value is an error.
    pub fn get(&self) -> Op<E::Value> {
        Op::new(E::SPEC, self.read_string(), |reply| {
            reply::optional::<E>(reply)?
                .map_or_else(|| E::codec().absent().map_err(Error::stored), Ok)
        })
    }
}

impl<E: Stored, K: AnyString, T: TtlState> Key<E, K, T> {
    #[inline]
    fn read_string(&self) -> Result<Request, Invalid> {
        Ok(match (E::SPEC.ttl_from, self.expiry()?) {
            (TtlFrom::Access, Expiry::Millis(millis)) => {
                Request::new("GETEX", self.as_str(), 0).arg("PX").arg(millis)
            }
            _ => Request {
                is_cache_get: E::SPEC.role == crate::Role::Cache,
                ..Request::new("GET", self.as_str(), 0)
            },
        })
    }

    #[inline]
    fn plain_set(&self, value: &E::Input) -> Result<Request, Invalid> {
        let request = reply::encode::<E, _>(value, |bytes| {
            Request::new("SET", self.as_str(), bytes.len()).arg(bytes)
        })?;
        Ok(match self.expiry()? {
            Expiry::Millis(millis) => request.arg("PX").arg(millis),
            Expiry::Untouched | Expiry::Never => request,
        })
    }

    /// Validates the value, and stores it with its TTL.
    #[inline]
    pub fn set(&self, value: &E::Input) -> Op<()>
    where
        T: HasTtl,
    {
        // A lease lasts no longer than a fixed TTL, so a plain `SET` outlives it and blocks its fill.
        let must_revoke = Self::IS_LEASED && matches!(E::SPEC.ttl, Ttl::Caller { .. });
        let request = match must_revoke || E::SPEC.ttl_from == TtlFrom::Create {
            true => self.script(&script::SET).and_then(|request| request.value::<E>(value)),
            false => self.plain_set(value),
        };
        Op::new(E::SPEC, request, reply::nothing)
    }

    /// Stores the value only if the key is missing, and gives whether it did. With a value that
    /// only the caller knows, this takes a lock.
    pub fn set_if_absent(&self, value: &E::Input) -> Op<bool>
    where
        E: Kv,
        T: HasTtl,
    {
        Op::new(E::SPEC, self.plain_set(value).map(|request| request.arg("NX")), reply::flag)
    }

    /// Reads the value and deletes the key. If the value is invalid, the error keeps its bytes.
    pub fn take(&self) -> Op<Option<E::Value>>
    where
        E: Kv,
    {
        Op::new(E::SPEC, Ok(Request::new("GETDEL", self.as_str(), 0)), reply::removed::<E>)
    }

    /// Deletes the key if it holds the same bytes as `value`, and gives whether it did. This
    /// releases a lock.
    pub fn delete_if_equal(&self, value: &E::Input) -> Op<bool>
    where
        E: Kv,
    {
        self.if_equal("delete", value)
    }

    /// Restarts the TTL if the key holds the same bytes as `value`, and gives whether it did. This
    /// keeps a lock.
    pub fn extend_if_equal(&self, value: &E::Input) -> Op<bool>
    where
        E: Kv,
        T: HasTtl,
    {
        self.if_equal("extend", value)
    }

    fn if_equal(&self, action: &str, value: &E::Input) -> Op<bool> {
        let request = self
            .script(&script::IF_EQUAL)
            .and_then(|request| request.arg(action).value::<E>(value));
        Op::new(E::SPEC, request, reply::flag)
    }
}
