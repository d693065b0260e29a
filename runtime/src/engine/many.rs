//! Reads many keys of one entry in one call.

use tracing::Instrument;

use super::checks::{self, Checks};
use super::finish::miss;
use super::key::Key;
use super::plan::Plan;
use super::{contents, span};
use crate::catalogue::Kind;
use crate::catalogue::table::{GET_MANY, GET_MANY_HASHES, GET_MANY_SLIDING};
use crate::stats::Counter;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};
use crate::{Error, Role, Spec, TtlFrom};

/// Reads strings or hashes. `accept` is called in turn with the [contents](super::contents) of each
/// key, or with `None` for a miss. If it finds a cached value invalid, it is called again with `None`.
pub async fn get_many(
    redis: &mut impl Connection,
    spec: &'static Spec,
    keys: &[Key<'_>],
    accept: &mut (dyn FnMut(Option<Reply>) -> Result<(), Error> + Send),
) -> Result<(), Error> {
    let span = span::open(GET_MANY.name, Some(spec.name));
    span::record_size(&span, keys.len());
    let mut hits = 0;
    let outcomes = read(redis, spec, keys, false).instrument(span.clone()).await;
    let counters = redis.counters();
    for outcome in outcomes {
        let found = outcome.and_then(|reply| contents::found(spec, reply));
        let is_found = matches!(found, Ok(Some(_)));
        match found.and_then(&mut *accept) {
            Ok(()) => hits += usize::from(is_found),
            Err(error) => {
                miss(counters, spec, error).inspect_err(|error| {
                    span::record_error(&span, error);
                    counters.add_error(spec, error);
                })?;
                accept(None)?;
            }
        }
    }
    span::record_hit(&span, hits == keys.len());
    counters.add(spec, Counter::Hits, hits);
    counters.add(spec, Counter::Misses, keys.len() - hits);
    Ok(())
}

/// Returns the reply to a read of each key. An optional read does not wait for a reconnect.
pub(super) async fn read(
    redis: &mut impl Connection,
    spec: &Spec,
    keys: &[Key<'_>],
    is_optional: bool,
) -> Vec<Outcome> {
    if Checks::are_needed(spec) {
        let read = |key: &Key<'_>| {
            let (checks, read) = (Checks::all(key), contents::read(spec, &key.text));
            if is_optional { (checks.optional(), read.optional()) } else { (checks, read) }
        };
        let reads: Vec<_> = keys.iter().map(read).collect();
        return checks::read(redis, &reads).await;
    }
    let is_invalidating = |place: &usize| redis.is_invalidating(&keys[*place].text);
    let invalidating: Vec<_> = (0..keys.len()).filter(is_invalidating).collect();
    let mut outcomes = match read_strings(redis, spec, keys, is_optional).await {
        Some(outcomes) => outcomes,
        None => read_each(redis, spec, keys, is_optional).await,
    };
    for place in invalidating {
        outcomes[place] = Ok(Reply::Nil);
    }
    outcomes
}

/// Returns `None` if each key needs a command of its own.
async fn read_strings(
    redis: &mut impl Connection,
    spec: &Spec,
    keys: &[Key<'_>],
    is_optional: bool,
) -> Option<Vec<Outcome>> {
    if spec.kind != Kind::String || spec.ttl_from == TtlFrom::Access || keys.len() < 2 {
        return None;
    }
    let names: Vec<_> = keys.iter().map(|key| key.text.as_bytes()).collect();
    let outcomes = exchange::mget(redis, &names, is_optional).await?;
    (spec.role == Role::Cache || are_absent(redis, &names, &outcomes).await).then_some(outcomes)
}

/// Whether the keys that `MGET` showed as missing are, and do not hold another structure.
async fn are_absent(redis: &mut impl Connection, keys: &[&[u8]], outcomes: &[Outcome]) -> bool {
    let missing =
        keys.iter().zip(outcomes).filter(|(_, outcome)| matches!(outcome, Ok(Reply::Nil)));
    let exists = Command::on_keys("EXISTS", missing.map(|(key, _)| *key));
    let exists = exists.idempotent(true).read_only(true);
    exists.key().is_none()
        || matches!(exchange::command(redis, &exists).await.and_then(reply::flag), Ok(false))
}

async fn read_each(
    redis: &mut impl Connection,
    spec: &Spec,
    keys: &[Key<'_>],
    is_optional: bool,
) -> Vec<Outcome> {
    let sliding = if spec.kind == Kind::String { GET_MANY_SLIDING } else { GET_MANY_HASHES };
    let read = |key: &Key<'_>| match spec.ttl_from {
        TtlFrom::Access => Plan::new(sliding, key, Ok(&[])).command,
        _ if is_optional => Ok(contents::read(spec, &key.text).optional()),
        _ => Ok(contents::read(spec, &key.text)),
    };
    match keys.iter().map(read).collect::<Result<Vec<_>, _>>() {
        Ok(reads) => exchange::pipeline(redis, &Vec::from_iter(&reads)).await,
        Err(invalid) => vec![Err(Error::refused(invalid)); keys.len()],
    }
}
