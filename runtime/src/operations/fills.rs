//! The scripts that store loaded values.

use std::sync::Arc;

use super::expiry::Expiry;
use super::{plan, values};
use crate::catalogue::{Facts, Kind};
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply, script};

/// One call stores no more than about this, so that it holds up the server only briefly.
const MOST_KEYS: usize = 128;
const MOST_BYTES: usize = 64 << 10;

/// A loaded value, which is stored if its lease still holds the token.
pub(super) struct Fill<'a> {
    pub key: &'a str,
    pub lease: &'a str,
    pub token: &'a [u8],
    pub expiry: Expiry,
    pub encoded: Arc<Reply>,
}

/// Returns the outcome of each call that it took.
pub(super) async fn store(
    redis: &mut impl Connection,
    entry: &Facts,
    fills: &[Fill<'_>],
) -> Vec<Outcome> {
    if entry.kind == Kind::String && fills.len() > 1 && exchange::may_merge(redis) {
        let largest = fills.iter().map(|fill| values::size(&fill.encoded)).max().unwrap_or(0);
        let per_call = (MOST_BYTES / largest.max(1)).clamp(1, MOST_KEYS);
        let calls: Vec<_> = fills.chunks(per_call).map(strings).collect();
        if let Some(outcomes) = exchange::merged(redis, &Vec::from_iter(&calls)).await {
            return outcomes;
        }
    }
    let calls: Vec<_> = match entry.kind {
        Kind::String => fills.chunks(1).map(strings).collect(),
        _ => fills.iter().map(|fill| record(entry, fill)).collect(),
    };
    exchange::pipeline(redis, &Vec::from_iter(&calls)).await
}

fn strings(fills: &[Fill<'_>]) -> Command {
    let keys = fills.iter().map(|fill| fill.key).chain(fills.iter().map(|fill| fill.lease));
    let bytes = fills.iter().map(|fill| values::size(&fill.encoded) + fill.token.len() + 20).sum();
    let call = Command::script(&script::FILL_STRINGS, &Vec::from_iter(keys));
    let call = call.reserve(3 * fills.len(), bytes);
    let add = |call: Command, fill: &Fill<'_>| {
        call.arg(fill.token).arg(fill.expiry).arg(reply::bytes(&fill.encoded).ok())
    };
    fills.iter().fold(call, add).idempotent(true).optional()
}

fn record(entry: &Facts, fill: &Fill<'_>) -> Command {
    let call = plan::call(&script::FILL_RECORD, &[fill.key, fill.lease], entry, fill.expiry);
    let parts = if let Reply::Array(parts) = &*fill.encoded { &parts[..] } else { &[] };
    let parts = parts.iter().map(|part| reply::bytes(part).ok());
    call.arg(fill.token).args(parts).idempotent(true).optional()
}
