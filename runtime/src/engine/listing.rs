//! Lists an entry's keys or open channels, by asking every primary.

use std::collections::BTreeSet;

use tracing::Instrument;

use super::span;
use crate::catalogue::Kind;
use crate::catalogue::table::{self, LIST_KEYS};
use crate::schema::pattern::Companion;
use crate::schema::selection::Selection;
use crate::wire::{Command, Connection, Reply, Request, Slots, exchange, reply};
use crate::{Error, Spec};

const COUNT: usize = 1000;

/// Returns each selected key that exists, or each selected channel that has a subscriber. With a
/// `companion`, it also returns the keys of which only that is left.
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
            let (next, names) = page(redis, selection.spec, node, cursor, &glob).await?;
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
            cursor = next;
            if cursor == 0 {
                break;
            }
        }
    }
    Ok(keys)
}

/// Returns the next cursor, and some names. Channels come all at once.
async fn page(
    redis: &mut impl Connection,
    spec: &Spec,
    node: Option<(u16, &[u8])>,
    cursor: u64,
    glob: &str,
) -> Result<(u64, Reply), Error> {
    if spec.kind == Kind::Channel {
        let words = table::listing(spec.kind, spec.sharded).command().replace('|', " ");
        return Ok((0, ask(redis, node, Command::words(&words).arg(glob)).await?));
    }
    let scan = Command::words("SCAN").arg(cursor).args(["MATCH", glob, "COUNT"]).arg(COUNT);
    let [next, names] = reply::tuple(ask(redis, node, scan).await?)?;
    Ok((reply::number(&next)?, names))
}

/// `node` is one slot of a primary, and that primary's id.
async fn ask(
    redis: &mut impl Connection,
    node: Option<(u16, &[u8])>,
    command: Command,
) -> Result<Reply, Error> {
    let Some((slot, id)) = node else { return exchange::command(redis, &command).await };
    // The command names no node, so a command that names a slot steers the pipeline to one.
    let steer = Command::words("CLUSTER COUNTKEYSINSLOT").arg(u32::from(slot));
    let commands = [&steer, &Command::words("CLUSTER NODES"), &command];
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
