//! Reads and lists many keys of one entry.

use std::ops::Deref;

use super::contents::Readable;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::ttl::TtlState;
use crate::wire::{Connection, Reply};
use crate::{Entry, Error, Key, Selection, engine};

/// A read of many keys of one entry.
#[must_use = "nothing is sent until the read is run"]
#[derive(Debug)]
pub struct Many<'a, E>(&'a [E]);

/// Reads many strings or hashes of one entry, in any cluster slots. The results are in the order of
/// the keys, each as `get` would return it.
pub fn get_many<E>(keys: &[E]) -> Many<'_, E> {
    Many(keys)
}

impl<E, K, T> Many<'_, E>
where
    E: Entry + Deref<Target = Key<E, K, T>>,
    K: Readable<E>,
    T: TtlState,
{
    /// Runs the read on `&db`, or on an async connection.
    pub async fn run(&self, mut redis: impl Connection) -> Result<Vec<K::Found<K::Value>>, Error> {
        let keys: Vec<_> = self.0.iter().map(|key| key.untyped()).collect();
        let mut values = Vec::with_capacity(keys.len());
        let mut accept = |contents: Option<Reply>| {
            values.push(match contents {
                Some(contents) => Some(K::decode(&contents)?),
                None => K::absent()?,
            });
            Ok(())
        };
        engine::get_many(&mut redis, E::SPEC, &keys, &mut accept).await?;
        values.into_iter().map(K::found).collect()
    }

    /// Runs the read on a blocking connection.
    pub fn run_blocking(
        &self,
        redis: &mut impl BlockingConnection,
    ) -> Result<Vec<K::Found<K::Value>>, Error> {
        block_on(self.run(Blocking(redis)))
    }
}

impl<E: Entry, Open> Selection<E, Open> {
    /// Returns each selected key that exists, or each selected channel that has a subscriber, once
    /// and in order.
    ///
    /// It scans the whole keyspace of every primary, so it is for jobs and not for requests.
    pub async fn run(&self, mut redis: impl Connection) -> Result<Vec<E>, Error> {
        let keys = engine::list_keys(&mut redis, &self.untyped, None).await?;
        Ok(keys.iter().map(|key| E::from_text(key.as_str().into())).collect())
    }

    /// Like `run`, on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<Vec<E>, Error> {
        block_on(self.run(Blocking(redis)))
    }
}
