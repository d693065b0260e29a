//! Lists an entry's keys, with `SCAN` on every primary.

use std::collections::BTreeSet;

use tracing::Instrument;

use super::span;
use crate::Error;
use crate::catalogue::table::LIST_KEYS;
use crate::schema::pattern::Companion;
use crate::schema::selection::Selection;
use crate::wire::{Command, Connection, Reply, Request, Slots, exchange, reply};

const COUNT: usize = 1000;

/// Returns each selected key that exists. With a `companion`, it also returns those of which only
/// that is left.
pub async fn list_keys(
    redis: &mut impl Connection,
    selection: &Selection,
    companion: Option<Companion>,
) -> Result<BTreeSet<String>, Error> {
    let span = span::open(LIST_KEYS.name, Some(selection.spec.name));
    let keys = scan(redis, selection, companion).instrument(span.clone()).await;
    keys.map_err(|error| error.of(selection.spec))
        .inspect_err(|error| span::record_error(&span, error))
}

async fn scan(
    redis: &mut impl Connection,
    selection: &Selection,
    companion: Option<Companion>,
) -> Result<BTreeSet<String>, Error> {
    let glob = selection.glob()?;
    // A companion's name has that of its owner in it.
    let glob = if companion.is_some() { format!("*{glob}*") } else { glob };
    let slots = match exchange::command(redis, &Command::words("CLUSTER SLOTS")).await {
        Ok(reply) => Some(Slots::parse(reply)?),
        // A cluster connection could not have been made if this were refused.
        Err(error) if matches!(error.code(), Some("ERR" | "NOPERM")) => None,
        Err(error) => return Err(error),
    };
    let nodes = match &slots {
        Some(slots) => slots.primaries().into_iter().map(Some).collect(),
        None => vec![None],
    };
    let mut keys = BTreeSet::new();
    for node in nodes {
        let mut cursor = 0_u64;
        loop {
            let [next, names] = reply::tuple(scan_page(redis, node, cursor, &glob).await?)?;
            for name in reply::list(names)?.iter().flat_map(reply::text) {
                let key = match Companion::parse(name) {
                    Some((kind, owner)) if Some(kind) == companion => owner,
                    _ => name,
                };
                // A glob is wider than a pattern, so each name is parsed.
                if selection.selects(key) {
                    keys.insert(key.to_owned());
                }
            }
            cursor = reply::number(&next)?;
            if cursor == 0 {
                break;
            }
        }
    }
    Ok(keys)
}

/// `node` is one slot of a primary, and that primary's id.
async fn scan_page(
    redis: &mut impl Connection,
    node: Option<(u16, &[u8])>,
    cursor: u64,
    glob: &str,
) -> Result<Reply, Error> {
    let scan = Command::words("SCAN").arg(cursor).args(["MATCH", glob, "COUNT"]).arg(COUNT);
    let Some((slot, id)) = node else { return exchange::command(redis, &scan).await };
    // `SCAN` names no node, so a command that names a slot steers the pipeline to one.
    let steer = Command::words("CLUSTER COUNTKEYSINSLOT").arg(u32::from(slot));
    let commands = [&steer, &Command::words("CLUSTER NODES"), &scan];
    let replies =
        redis.send_request(Request { slot: Some(slot), ..Request::pipeline(&commands) }).await?;
    let [_, nodes, page] = reply::tuple(Reply::Array(replies))?;
    let nodes = reply::unless_error(nodes)?;
    let nodes = reply::text(&nodes)?;
    let reached = nodes.lines().find(|line| line.contains("myself")).unwrap_or_default();
    if !reached.as_bytes().starts_with(id) {
        return Err(Error::disconnected(
            "the listing could not reach every primary; use a cluster connection, or try again",
        ));
    }
    reply::unless_error(page)
}
