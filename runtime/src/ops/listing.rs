//! Lists an entry's keys, with `SCAN` on every primary.

use std::collections::BTreeSet;

use redis::{Pipeline, Value};

use super::wire::{Async, Blocking, Wire, block_on};
use super::{Error, reply};
use crate::Entry;
use crate::connection::Slots;
use crate::key::Selection;

const COUNT: usize = 1000;

impl<E: Entry + Ord, Open> Selection<E, Open> {
    /// Gives each selected key that exists, once and in order.
    ///
    /// It scans the whole keyspace of every primary, so it is for jobs and not for requests.
    pub async fn run(&self, redis: &mut impl redis::aio::ConnectionLike) -> Result<Vec<E>, Error> {
        self.collect(&mut Async(redis)).await
    }

    /// The same, on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl redis::ConnectionLike) -> Result<Vec<E>, Error> {
        block_on(self.collect(&mut Blocking(redis)))
    }

    async fn collect(&self, wire: &mut impl Wire) -> Result<Vec<E>, Error> {
        let mut keys = BTreeSet::new();
        self.scan(wire, &mut keys).await.map_err(|error| error.of(E::SPEC))?;
        Ok(keys.into_iter().collect())
    }

    async fn scan(&self, wire: &mut impl Wire, keys: &mut BTreeSet<E>) -> Result<(), Error> {
        let glob = self.glob()?;
        let slots = match wire
            .command(redis::cmd("CLUSTER").arg("SLOTS"))
            .await
            .map_err(Error::from)
            .and_then(reply::unless_error)
        {
            Ok(reply) => Some(Slots::parse(reply)?),
            // A cluster connection could not have been made if this were refused.
            Err(error) if matches!(error.code(), "ERR" | "NOPERM") => None,
            Err(error) => return Err(error),
        };
        let nodes = slots
            .as_ref()
            .map_or(vec![None], |slots| slots.primaries().into_iter().map(Some).collect());
        for node in nodes {
            let mut cursor = 0_u64;
            loop {
                let [next, names] = reply::tuple(scan_page(wire, node, cursor, &glob).await?)?;
                // A glob is wider than a pattern, so each name is parsed.
                keys.extend(
                    reply::list(names)?
                        .iter()
                        .filter_map(|name| self.pick(reply::bytes(name).ok()?)),
                );
                cursor = reply::convert(&next)?;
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
    wire: &mut impl Wire,
    node: Option<(u16, &[u8])>,
    cursor: u64,
    glob: &str,
) -> Result<Value, Error> {
    let mut pipeline = Pipeline::new();
    // `SCAN` names no node, so a command that names a slot steers the pipeline to one.
    if let Some((slot, _)) = node {
        pipeline.cmd("CLUSTER").arg("COUNTKEYSINSLOT").arg(slot).cmd("CLUSTER").arg("NODES");
    }
    pipeline.cmd("SCAN").arg(cursor).arg("MATCH").arg(glob).arg("COUNT").arg(COUNT);
    let mut replies = wire
        .pipeline(&pipeline)
        .await?
        .into_iter()
        .map(reply::unless_error)
        .collect::<Result<Vec<_>, _>>()?;
    let page = replies.pop().ok_or_else(Error::unexpected)?;
    let nodes: String = replies.last().map(reply::convert).transpose()?.unwrap_or_default();
    let reached = nodes.lines().find(|line| line.contains("myself")).unwrap_or_default();
    if node.is_some_and(|(_, id)| !reached.as_bytes().starts_with(id)) {
        return Err(Error::disconnected(
            "the listing could not reach every primary; use a cluster connection, or try again",
        ));
    }
    Ok(page)
}
