//! Reads many keys of one entry in one call.

use std::ops::Deref;

use redis::Value;

use super::Readable;
use crate::ops::wire::{Async, Blocking, Wire, block_on};
use crate::ops::{TtlState, batch, miss, on_keys, reply};
use crate::{Entry, Error, Key, Op, Role, TtlFrom};

/// A read of many keys of one entry.
#[must_use = "nothing is sent until the read is run"]
#[derive(Debug)]
pub struct Many<'a, E>(&'a [E]);

/// Reads many strings or hashes of one entry, in any cluster slots. The results are in the order of
/// the keys, each as `get` would give it.
pub fn get_many<E>(keys: &[E]) -> Many<'_, E> {
    Many(keys)
}

impl<E, K, T> Many<'_, E>
where
    E: Entry + Deref<Target = Key<E, K, T>>,
    K: Readable<E>,
    T: TtlState,
{
    /// Runs the read on an async connection.
    pub async fn run(
        &self,
        redis: &mut (impl redis::aio::ConnectionLike + 'static),
    ) -> Result<Vec<K::Found<K::Value>>, Error> {
        match self.in_one_command(&mut Async(redis)).await.map_err(|error| error.of(E::SPEC))? {
            Some(replies) => Self::decode(replies.into_iter().map(Ok)),
            None => Self::decode(batch(self.reads()).run(redis).await.into_iter()),
        }
    }

    /// Runs the read on a blocking connection.
    pub fn run_blocking(
        &self,
        redis: &mut impl redis::ConnectionLike,
    ) -> Result<Vec<K::Found<K::Value>>, Error> {
        match block_on(self.in_one_command(&mut Blocking(redis)))
            .map_err(|error| error.of(E::SPEC))?
        {
            Some(replies) => Self::decode(replies.into_iter().map(Ok)),
            None => Self::decode(batch(self.reads()).run_blocking(redis).into_iter()),
        }
    }

    /// The replies of `MGET`, unless that cannot stand for a `get` of each key.
    async fn in_one_command(&self, wire: &mut impl Wire) -> Result<Option<Vec<Value>>, Error> {
        if K::READ != "GET" || E::SPEC.ttl_from == TtlFrom::Access || self.0.is_empty() {
            return Ok(None);
        }
        let replies = reply::list(reply::unless_error(
            wire.command(&on_keys("MGET", self.0.iter().map(|key| key.as_str().as_bytes())))
                .await?,
        )?)?;
        if replies.len() != self.0.len() {
            return Err(Error::unexpected());
        }
        // `MGET` shows a key of another structure as missing, which for a `kv` must be an error.
        if E::SPEC.role == Role::Kv && replies.contains(&Value::Nil) {
            let missing = self.0.iter().zip(&replies).filter(|(_, reply)| **reply == Value::Nil);
            let exists = on_keys("EXISTS", missing.map(|(key, _)| key.as_str().as_bytes()));
            if reply::flag(reply::unless_error(wire.command(&exists).await?)?)? {
                return Ok(None);
            }
        }
        Ok(Some(replies))
    }

    fn reads(&self) -> Vec<Op<Value>> {
        self.0.iter().map(|key| Op::new(E::SPEC, key.query(K::READ), Ok)).collect()
    }

    fn decode(
        replies: impl ExactSizeIterator<Item = Result<Value, Error>>,
    ) -> Result<Vec<K::Found<K::Value>>, Error> {
        let mut values = Vec::with_capacity(replies.len());
        for reply in replies {
            let value =
                reply.and_then(K::decode).or_else(|error| miss(E::SPEC, error).map(|()| None))?;
            values.push(K::found(if value.is_some() { value } else { K::absent()? })?);
        }
        Ok(values)
    }
}
