//! Reads a large collection a page at a time.

use std::collections::HashSet;
use std::fmt;

use redis::Value;

use super::wire::{Async, Blocking, Wire, block_on};
use super::{Error, Request, miss, reply};
use crate::{Invalid, Spec};

const PAGE: u64 = 500;

/// The contents of a collection, read a page at a time so that the server is never held up.
///
/// The pages are not one snapshot. Under concurrent writes, a hash or a set still gives each item
/// that was there throughout, but a list or a sorted set can skip or repeat items as ranks shift.
#[must_use = "nothing is read until the pages are run"]
pub struct Pages<T> {
    spec: &'static Spec,
    start: Result<Request, Invalid>,
    paging: Paging,
    /// How many values of the reply make one item, and how to read them.
    item: (usize, Item<T>),
    /// `None` after the last page.
    cursor: Option<u64>,
}

type Item<T> = fn(&[Value]) -> Result<T, Error>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Paging {
    Scan,
    Rank,
    RankWithScores,
}

impl<T> Pages<T> {
    pub(crate) fn new(
        spec: &'static Spec,
        start: Result<Request, Invalid>,
        paging: Paging,
        item: (usize, Item<T>),
    ) -> Self {
        Self { spec, start, paging, item, cursor: Some(0) }
    }

    /// Reads all pages, and gives each item once. For a cache, one invalid item makes all a miss.
    pub async fn run(self, redis: &mut impl redis::aio::ConnectionLike) -> Result<Vec<T>, Error> {
        self.all(&mut Async(redis)).await
    }

    /// The same, on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl redis::ConnectionLike) -> Result<Vec<T>, Error> {
        block_on(self.all(&mut Blocking(redis)))
    }

    /// Reads the next page, which may be empty or repeat an item. An invalid item is an error, for
    /// a cache too, and the next call goes on after its page.
    pub async fn next(
        &mut self,
        redis: &mut impl redis::aio::ConnectionLike,
    ) -> Result<Option<Vec<T>>, Error> {
        self.page(&mut Async(redis), |_| true).await
    }

    /// The same, on a blocking connection.
    pub fn next_blocking(
        &mut self,
        redis: &mut impl redis::ConnectionLike,
    ) -> Result<Option<Vec<T>>, Error> {
        block_on(self.page(&mut Blocking(redis), |_| true))
    }

    async fn all(mut self, wire: &mut impl Wire) -> Result<Vec<T>, Error> {
        let (mut items, mut seen, may_repeat) =
            (Vec::new(), HashSet::new(), self.paging != Paging::Rank);
        loop {
            match self.page(wire, |name| !may_repeat || seen.insert(name.to_vec())).await {
                Ok(Some(page)) => items.extend(page),
                Ok(None) => return Ok(items),
                Err(error) => return miss(self.spec, error).map(|()| Vec::new()),
            }
        }
    }

    async fn page(
        &mut self,
        wire: &mut impl Wire,
        mut is_new: impl FnMut(&[u8]) -> bool,
    ) -> Result<Option<Vec<T>>, Error> {
        let Some(cursor) = self.cursor else { return Ok(None) };
        let (stride, item) = self.item;
        let values = self.fetch(wire, cursor).await.map_err(|error| error.of(self.spec))?;
        let fresh = values
            .chunks_exact(stride)
            .filter(|values| is_new(reply::bytes(&values[0]).unwrap_or_default()));
        fresh.map(item).collect::<Result<_, _>>().map(Some).map_err(|error| error.of(self.spec))
    }

    async fn fetch(&mut self, wire: &mut impl Wire, cursor: u64) -> Result<Vec<Value>, Error> {
        let request = self.start.clone()?.arg(cursor);
        let request = match self.paging {
            Paging::Scan => request.arg("COUNT").arg(PAGE),
            Paging::Rank => request.arg(cursor + PAGE - 1),
            Paging::RankWithScores => request.arg(cursor + PAGE - 1).arg("WITHSCORES"),
        };
        let page = reply::unless_error(request.send(wire).await?)?;
        if self.paging == Paging::Scan {
            let [next, values] = reply::tuple(page)?;
            self.cursor = Some(reply::convert(&next)?).filter(|&next| next != 0);
            return reply::list(values);
        }
        let values = reply::alternating(page)?;
        self.cursor = (values.len() / self.item.0 == PAGE as usize).then_some(cursor + PAGE);
        Ok(values)
    }
}

impl<T> fmt::Debug for Pages<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pages").field("entry", &self.spec.name).finish_non_exhaustive()
    }
}
