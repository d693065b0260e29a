//! Brings a key into the current generation of its scopes, before anything is written to it.
//!
//! A scope's *generation* is a random token in a key of its own, and an invalidation deletes that
//! key. Each key in a scope has a *stamp*, with the generations that its value belongs to. A read
//! [checks](super::checks) that both agree, so losing either of them can only cause a miss.
//!
//! A key is emptied whenever its stamp changes. So the write that follows knows nothing of scopes.

use std::collections::BTreeMap;

use super::expiry::Expiry;
use super::key::Key;
use super::random_id;
use crate::catalogue::scripts::{GENERATION, STAMP};
use crate::schema::pattern::Companion;
use crate::wire::{Command, Connection, exchange, reply};
use crate::{Error, Spec};

/// A stamp is written before its value, and must outlast that.
const MARGIN_MILLIS: u64 = 60_000;

/// Returns for each key whether a scope has been invalidated within the entry's `source_lag`.
pub(super) async fn enter(
    redis: &mut impl Connection,
    keys: &[&Key<'_>],
    is_optional: bool,
) -> Vec<Result<bool, Error>> {
    let ready = |call: Command| {
        let call = call.idempotent(true);
        if is_optional { call.optional() } else { call }
    };
    let names: Vec<Vec<_>> = keys.iter().map(|key| key.generations().collect()).collect();
    let mut asks = BTreeMap::new();
    for (scope, name) in names.iter().flatten() {
        let ask = || Command::script(&GENERATION, &[name]).arg(random_id()).arg(life(scope.life()));
        asks.entry(name).or_insert_with(|| ready(ask()));
    }
    let answers = exchange::pipeline(redis, &Vec::from_iter(asks.values())).await;
    let answers: BTreeMap<_, _> = asks.into_keys().zip(answers).collect();

    let (mut results, mut stamps) = (Vec::new(), Vec::new());
    for (key, names) in keys.iter().zip(&names) {
        let generation = |(_, name): &(&Spec, String)| {
            answers[name].as_ref().map_err(Clone::clone).and_then(reply::text)
        };
        let generations: Result<Vec<_>, _> = names.iter().map(generation).collect();
        results.push(generations.map(|generations| {
            stamps.push(ready(stamp(key, &generations)));
            key.spec.source_lag.is_some() && generations.iter().any(|own| own.starts_with("lag:"))
        }));
    }
    let outcomes = exchange::pipeline(redis, &Vec::from_iter(&stamps)).await;
    for (result, outcome) in results.iter_mut().filter(|result| result.is_ok()).zip(outcomes) {
        if let Err(error) = outcome {
            *result = Err(error);
        }
    }
    results
}

fn stamp(key: &Key<'_>, generations: &[&str]) -> Command {
    let [lease, stamp] = [Companion::Lease, Companion::Stamp].map(|kind| kind.key(&key.text));
    let call = Command::script(&STAMP, &[&key.text, &lease, &stamp]);
    call.arg(generations.join(" ")).arg(life(key.spec.life()))
}

fn life(longest: Option<u64>) -> Expiry {
    longest.map_or(Expiry::Never, |millis| Expiry::Millis(millis + MARGIN_MILLIS))
}
