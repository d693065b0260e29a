//! The scripts that store loaded values.

use std::sync::Arc;

use crate::Spec;
use crate::catalogue::{Kind, TtlRule, scripts};
use crate::engine::expiry::Expiry;
use crate::engine::{contents, plan};
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};

/// One call stores no more than about this, so that it holds up the server only briefly.
const MOST_KEYS: usize = 128;
const MOST_BYTES: usize = 64 << 10;

/// A loaded value, which is stored if its lease still holds the token.
pub(super) struct Fill<'a> {
    pub key: &'a str,
    pub lease: &'a str,
    pub token: &'a [u8],
    pub expiry: Expiry,
    pub contents: Arc<Reply>,
}

/// Returns the outcome of each call that it took, which is how many values that stored.
pub(super) async fn store(
    redis: &mut impl Connection,
    spec: &Spec,
    fills: &[Fill<'_>],
) -> Vec<Outcome> {
    let are_strings = spec.kind == Kind::String && spec.grace() == 0;
    let strings = |fills| strings(spec, fills);
    if are_strings && fills.len() > 1 && exchange::may_merge(redis) {
        let largest = fills.iter().map(|fill| contents::size(&fill.contents)).max().unwrap_or(0);
        let per_call = (MOST_BYTES / largest.max(1)).clamp(1, MOST_KEYS);
        let calls: Vec<_> = fills.chunks(per_call).map(strings).collect();
        if let Some(outcomes) = exchange::merged(redis, &Vec::from_iter(&calls)).await {
            return outcomes;
        }
    }
    let calls: Vec<_> = if are_strings {
        fills.chunks(1).map(strings).collect()
    } else {
        fills.iter().map(|fill| one(spec, fill)).collect()
    };
    exchange::pipeline(redis, &Vec::from_iter(&calls)).await
}

fn strings(spec: &Spec, fills: &[Fill<'_>]) -> Command {
    let keys = fills.iter().map(|fill| fill.key).chain(fills.iter().map(|fill| fill.lease));
    let bytes =
        fills.iter().map(|fill| contents::size(&fill.contents) + fill.token.len() + 20).sum();
    let call = Command::script(&scripts::FILL_STRINGS, &Vec::from_iter(keys));
    let call = call.reserve(3 * fills.len(), bytes);
    let add = |call: Command, fill: &Fill<'_>| {
        let value = spec.compress(reply::bytes(&fill.contents).unwrap_or_default());
        call.arg(fill.token).arg(fill.expiry).arg(&*value)
    };
    fills.iter().fold(call, add).idempotent(true).optional()
}

/// Stores a record, a collection, or anything that may replace a stale value.
fn one(spec: &Spec, fill: &Fill<'_>) -> Command {
    let grace = Some(spec.grace()).filter(|&grace| grace > 0);
    let script = if grace.is_some() { &scripts::REFILL } else { &scripts::FILL };
    let call = plan::call(script, &[fill.key, fill.lease], spec, fill.expiry, TtlRule::Restart);
    let call = contents::write(spec, &fill.contents, call.arg(fill.token));
    call.arg(grace).idempotent(true).optional()
}
