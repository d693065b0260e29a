//! Reads a large collection a page at a time.

use std::collections::HashSet;
use std::fmt;

use tracing::Instrument;

use super::op::miss;
use super::plan::Plan;
use super::span;
use crate::catalogue::Operation;
use crate::kind::Kind;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::ttl::TtlState;
use crate::wire::{Connection, Reply, exchange, reply};
use crate::{Entry, Error, Key};

const PAGE: u64 = 500;

/// The contents of a collection, read a page at a time so that the server is never held up.
///
/// The pages are not one snapshot. Under concurrent writes, a hash or a set still gives each item
/// that was there throughout, but a list or a sorted set can skip or repeat items as ranks shift.
#[must_use = "nothing is read until the pages are run"]
pub struct Pages<T> {
    start: Plan,
    paging: Paging,
    /// How many values of the reply make one item, and how to read them.
    item: (usize, Item<T>),
    /// `None` after the last page.
    cursor: Option<u64>,
}

type Item<T> = fn(&[Reply]) -> Result<T, Error>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Paging {
    Scan,
    Rank,
    RankWithScores,
}

impl<E: Entry, K: Kind, T: TtlState> Key<E, K, T> {
    pub(super) fn pages<I>(
        &self,
        operation: &'static Operation,
        paging: Paging,
        item: (usize, Item<I>),
    ) -> Pages<I> {
        Pages { start: self.plan(operation, self.start(operation)), paging, item, cursor: Some(0) }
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
        let (mut items, mut seen, may_repeat) =
            (Vec::new(), HashSet::new(), self.paging != Paging::Rank);
        loop {
            match self.page(redis, |name| !may_repeat || seen.insert(name.to_vec())).await {
                Ok(Some(page)) => items.extend(page),
                Ok(None) => return Ok(items),
                Err(error) => return miss(self.start.spec, error).map(|()| Vec::new()),
            }
        }
    }

    async fn page(
        &mut self,
        redis: &mut impl Connection,
        mut is_new: impl FnMut(&[u8]) -> bool,
    ) -> Result<Option<Vec<T>>, Error> {
        let Some(cursor) = self.cursor else { return Ok(None) };
        let (stride, item) = self.item;
        let values = self.fetch(redis, cursor).await.map_err(|error| error.of(self.start.spec))?;
        let fresh = values
            .chunks_exact(stride)
            .filter(|values| is_new(reply::bytes(&values[0]).unwrap_or_default()));
        fresh
            .map(item)
            .collect::<Result<_, _>>()
            .map(Some)
            .map_err(|error| error.of(self.start.spec))
    }

    async fn fetch(
        &mut self,
        redis: &mut impl Connection,
        cursor: u64,
    ) -> Result<Vec<Reply>, Error> {
        let command = self.start.command.clone()?.arg(cursor);
        let command = match self.paging {
            Paging::Scan => command.arg("COUNT").arg(PAGE),
            Paging::Rank => command.arg(cursor + PAGE - 1),
            Paging::RankWithScores => command.arg(cursor + PAGE - 1).arg("WITHSCORES"),
        };
        let span = span::open(self.start.operation.name, Some(self.start.spec.name));
        let page = exchange::command(redis, &command).instrument(span.clone()).await;
        let page = page.inspect_err(|error| span::record_error(&span, error))?;
        if self.paging == Paging::Scan {
            let [next, values] = reply::tuple(page)?;
            self.cursor = Some(reply::number(&next)?).filter(|&next| next != 0);
            return reply::list(values);
        }
        let values = reply::alternating(page)?;
        self.cursor = (values.len() / self.item.0 == PAGE as usize).then_some(cursor + PAGE);
        Ok(values)
    }
}

impl<T> fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pages").field("entry", &self.start.spec.name).finish_non_exhaustive()
    }
}
