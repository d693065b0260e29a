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

/// Returns the outcome of each call that it took.
pub(super) async fn store(
    redis: &mut impl Connection,
    spec: &Spec,
    fills: &[Fill<'_>],
) -> Vec<Outcome> {
    if spec.kind == Kind::String && fills.len() > 1 && exchange::may_merge(redis) {
        let largest = fills.iter().map(|fill| contents::size(&fill.contents)).max().unwrap_or(0);
        let per_call = (MOST_BYTES / largest.max(1)).clamp(1, MOST_KEYS);
        let calls: Vec<_> = fills.chunks(per_call).map(strings).collect();
        if let Some(outcomes) = exchange::merged(redis, &Vec::from_iter(&calls)).await {
            return outcomes;
        }
    }
    let calls: Vec<_> = match spec.kind {
        Kind::String => fills.chunks(1).map(strings).collect(),
        _ => fills.iter().map(|fill| parts(spec, fill)).collect(),
    };
    exchange::pipeline(redis, &Vec::from_iter(&calls)).await
}

fn strings(fills: &[Fill<'_>]) -> Command {
    let keys = fills.iter().map(|fill| fill.key).chain(fills.iter().map(|fill| fill.lease));
    let bytes =
        fills.iter().map(|fill| contents::size(&fill.contents) + fill.token.len() + 20).sum();
    let call = Command::script(&scripts::FILL_STRINGS, &Vec::from_iter(keys));
    let call = call.reserve(3 * fills.len(), bytes);
    let add = |call: Command, fill: &Fill<'_>| {
        call.arg(fill.token).arg(fill.expiry).arg(reply::bytes(&fill.contents).ok())
    };
    fills.iter().fold(call, add).idempotent(true).optional()
}

/// Stores a record or a collection.
fn parts(spec: &Spec, fill: &Fill<'_>) -> Command {
    let call =
        plan::call(&scripts::FILL, &[fill.key, fill.lease], spec, fill.expiry, TtlRule::Restart);
    contents::write(spec.kind, &fill.contents, call.arg(fill.token)).idempotent(true).optional()
}
