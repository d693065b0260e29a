//! Reads many keys of one entry in one call.

use std::ops::Deref;

use tracing::Instrument;

use super::op::miss;
use super::span;
use super::whole::Readable;
use crate::catalogue::table::GET_MANY;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::key::AsKey;
use crate::typed::ttl::TtlState;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};
use crate::{Entry, Error, Key, Role, TtlFrom};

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
    /// Runs the read on `&db`, or on an async connection.
    pub async fn run(&self, mut redis: impl Connection) -> Result<Vec<K::Found<K::Value>>, Error> {
        let span = span::open(GET_MANY.name, Some(E::SPEC.name));
        span::record_size(&span, self.0.len());
        let outcomes = read(&mut redis, self.0).instrument(span.clone()).await;
        let (mut values, mut is_hit) = (Vec::with_capacity(outcomes.len()), true);
        for outcome in outcomes {
            let value = outcome.and_then(K::decode_reply).or_else(|error| {
                miss(E::SPEC, error)
                    .map(|()| None)
                    .inspect_err(|error| span::record_error(&span, error))
            })?;
            is_hit &= value.is_some();
            values.push(K::found(if value.is_some() { value } else { K::absent()? })?);
        }
        span::record_hit(&span, is_hit);
        Ok(values)
    }

    /// Runs the read on a blocking connection.
    pub fn run_blocking(
        &self,
        redis: &mut impl BlockingConnection,
    ) -> Result<Vec<K::Found<K::Value>>, Error> {
        block_on(self.run(Blocking(redis)))
    }
}

/// Returns the reply to a read of each key.
pub(super) async fn read<E: Entry, K: Readable<E>, T: TtlState>(
    redis: &mut impl Connection,
    keys: &[impl AsKey<E, K, T>],
) -> Vec<Outcome> {
    if K::READ == "GET" && E::SPEC.ttl_from != TtlFrom::Access && keys.len() > 1 {
        let names: Vec<_> = keys.iter().map(|key| key.as_key().as_str().as_bytes()).collect();
        match exchange::mget(redis, &names).await {
            Some(outcomes)
                if E::SPEC.role == Role::Cache || are_absent(redis, &names, &outcomes).await =>
            {
                return outcomes;
            }
            _ => {}
        }
    }
    let reads = keys.iter().map(|key| K::plan_read(key.as_key()).command);
    match reads.collect::<Result<Vec<_>, _>>() {
        Ok(reads) => exchange::pipeline(redis, &reads.iter().collect::<Vec<_>>()).await,
        Err(invalid) => vec![Err(Error::refused(invalid)); keys.len()],
    }
}

/// Whether the keys that `MGET` showed as missing are, and do not hold another structure.
async fn are_absent(redis: &mut impl Connection, keys: &[&[u8]], outcomes: &[Outcome]) -> bool {
    let missing =
        keys.iter().zip(outcomes).filter(|(_, outcome)| matches!(outcome, Ok(Reply::Nil)));
    let exists = Command::on_keys("EXISTS", missing.map(|(key, _)| *key)).idempotent(true);
    exists.key().is_none()
        || matches!(exchange::command(redis, &exists).await.and_then(reply::flag), Ok(false))
}
