//! Reads a large collection a page at a time.

use std::collections::HashSet;
use std::fmt;

use tracing::Instrument;

use super::cursor::{Cursor, Paging};
use super::op::miss;
use super::plan::Plan;
use super::span;
use crate::catalogue::Operation;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::kind::Kind;
use crate::typed::ttl::TtlState;
use crate::wire::{Command, Connection, Reply, exchange, reply};
use crate::{Entry, Error, Key};

/// The contents of a collection, read a page at a time so that the server is never held up.
///
/// The pages are not one snapshot, but they give each item that is there throughout. In a sorted set,
/// that is each member whose score does not fall in the meantime.
#[must_use = "nothing is read until the pages are run"]
pub struct Pages<T> {
    start: Plan,
    cursor: Cursor,
    /// How many values of the reply make one item, and how to read them.
    item: (usize, Item<T>),
}

type Item<T> = fn(&[Reply]) -> Result<T, Error>;

impl<E: Entry, K: Kind, T: TtlState> Key<E, K, T> {
    pub(super) fn pages<I>(
        &self,
        operation: &'static Operation,
        paging: Paging,
        item: (usize, Item<I>),
    ) -> Pages<I> {
        Pages {
            start: self.plan(operation, self.start(operation)),
            cursor: Cursor::new(paging),
            item,
        }
    }
}

impl<T> Pages<T> {
    /// Reads all pages, and gives each item once. For a cache, one invalid item makes all a miss.
    pub async fn run(self, mut redis: impl Connection) -> Result<Vec<T>, Error> {
        self.all(&mut redis).await
    }

    /// The same, on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl BlockingConnection) -> Result<Vec<T>, Error> {
        block_on(self.all(&mut Blocking(redis)))
    }

    /// Reads the next page, which may be empty or repeat an item. An invalid item is an error, for
    /// a cache too, and the next call goes on after its page.
    pub async fn next(&mut self, mut redis: impl Connection) -> Result<Option<Vec<T>>, Error> {
        self.page(&mut redis, |_| true).await
    }

    /// The same, on a blocking connection.
    pub fn next_blocking(
        &mut self,
        redis: &mut impl BlockingConnection,
    ) -> Result<Option<Vec<T>>, Error> {
        block_on(self.page(&mut Blocking(redis), |_| true))
    }

    async fn all(mut self, redis: &mut impl Connection) -> Result<Vec<T>, Error> {
        let items = self.collect(redis).await;
        items.or_else(|error| miss(self.start.spec, error).map(|()| Vec::new()))
    }

    async fn collect(&mut self, redis: &mut impl Connection) -> Result<Vec<T>, Error> {
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        let is_list = self.cursor.paging == Paging::List;
        while let Some(page) =
            self.page(redis, |name| is_list || seen.insert(name.to_vec())).await?
        {
            if self.cursor.has_restarted {
                // Only one read of the whole list can tell which of its items are new.
                let whole = self.send(redis, self.start.command.clone()?.args([0, -1])).await?;
                return reply::list(whole)?.chunks(1).map(self.item.1).collect();
            }
            items.extend(page);
        }
        Ok(items)
    }

    async fn page(
        &mut self,
        redis: &mut impl Connection,
        mut is_new: impl FnMut(&[u8]) -> bool,
    ) -> Result<Option<Vec<T>>, Error> {
        let (spec, (stride, item)) = (self.start.spec, self.item);
        let page = async {
            let Some(request) = self.cursor.request(self.start.command.clone()?) else {
                return Ok(None);
            };
            let reply = self.send(redis, request).await?;
            let values = self.cursor.advance(reply)?;
            let fresh = values
                .chunks_exact(stride)
                .filter(|values| is_new(reply::bytes(&values[0]).unwrap_or_default()));
            fresh.map(item).collect::<Result<_, _>>().map(Some)
        };
        page.await.map_err(|error: Error| error.of(spec))
    }

    async fn send(&self, redis: &mut impl Connection, command: Command) -> Result<Reply, Error> {
        let span = span::open(self.start.operation.name, Some(self.start.spec.name));
        let reply = exchange::command(redis, &command).instrument(span.clone()).await;
        reply.inspect_err(|error| span::record_error(&span, error))
    }
}

impl<T> fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pages").field("entry", &self.start.spec.name).finish_non_exhaustive()
    }
}
