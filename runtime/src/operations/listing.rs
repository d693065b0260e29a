//! Lists an entry's keys, with `SCAN` on every primary.

use std::collections::BTreeSet;

use tracing::Instrument;

use super::span;
use crate::catalogue::table::LIST_KEYS;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::key::Selection;
use crate::wire::{Command, Connection, Reply, Request, Slots, exchange, reply};
use crate::{Entry, Error};

const COUNT: usize = 1000;

impl<E: Entry + Ord, Open> Selection<E, Open> {
    /// Gives each selected key that exists, once and in order.
    ///
    /// It scans the whole keyspace of every primary, so it is for jobs and not for requests.
    pub async fn run(&self, mut redis: impl Connection) -> Result<Vec<E>, Error> {
        let (mut keys, span) = (BTreeSet::new(), span::open(LIST_KEYS.name, Some(E::SPEC.name)));
        let scanned = self.scan(&mut redis, &mut keys).instrument(span.clone()).await;
        scanned
            .map_err(|error| error.of(E::SPEC))
            .inspect_err(|error| span::record_error(&span, error))?;
        Ok(keys.into_iter().collect())
    }

    /// The same, on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<Vec<E>, Error> {
        block_on(self.run(Blocking(redis)))
    }

    async fn scan(&self, redis: &mut impl Connection, keys: &mut BTreeSet<E>) -> Result<(), Error> {
        let glob = self.glob()?;
        let slots = match exchange::command(redis, &Command::words("CLUSTER SLOTS")).await {
            Ok(reply) => Some(Slots::parse(reply)?),
            // A cluster connection could not have been made if this were refused.
            Err(error) if matches!(error.code(), Some("ERR" | "NOPERM")) => None,
            Err(error) => return Err(error),
        };
        let nodes = slots
            .as_ref()
            .map_or(vec![None], |slots| slots.primaries().into_iter().map(Some).collect());
        for node in nodes {
            let mut cursor = 0_u64;
            loop {
                let [next, names] = reply::tuple(scan_page(redis, node, cursor, &glob).await?)?;
                // A glob is wider than a pattern, so each name is parsed.
                keys.extend(
                    reply::list(names)?
                        .iter()
                        .filter_map(|name| self.pick(reply::bytes(name).ok()?)),
                );
                cursor = reply::number(&next)?;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(())
    }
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
