//! Reads a large collection a page at a time.

use super::op::{self, DecodeFn};
use crate::catalogue::Operation;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::ttl::TtlState;
use crate::wire::Connection;
use crate::{Entry, Error, Key, engine};

/// The contents of a collection, read a page at a time so that the server is never held up.
///
/// The pages are not one snapshot, but they have each item that is there throughout. In a sorted set,
/// that is each member whose score does not fall in the meantime.
#[must_use = "nothing is read until the pages are run"]
#[derive(Debug)]
pub struct Pages<T> {
    pages: engine::Pages,
    decode: DecodeFn<Vec<T>>,
}

impl<E: Entry, K, T: TtlState> Key<E, K, T> {
    pub(super) fn pages<I>(&self, row: &'static Operation, decode: DecodeFn<Vec<I>>) -> Pages<I> {
        Pages { pages: engine::Pages::new(op::plan(row, &self.untyped(), &[])), decode }
    }
}

impl<T> Pages<T> {
    /// Reads all pages, and returns each item once. For a cache, one invalid item makes all a miss.
    pub async fn run(self, mut redis: impl Connection) -> Result<Vec<T>, Error> {
        self.pages.run(&mut redis, &self.decode).await
    }

    /// Like `run`, on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl BlockingConnection) -> Result<Vec<T>, Error> {
        block_on(self.run(Blocking(redis)))
    }

    /// Reads the next page, which may be empty or repeat an item. An invalid item is an error, for
    /// a cache too, and the next call goes on after its page.
    pub async fn next(&mut self, mut redis: impl Connection) -> Result<Option<Vec<T>>, Error> {
        self.pages.next(&mut redis, &self.decode).await
    }

    /// Like `next`, on a blocking connection.
    pub fn next_blocking(
        &mut self,
        redis: &mut impl BlockingConnection,
    ) -> Result<Option<Vec<T>>, Error> {
        block_on(self.next(Blocking(redis)))
    }
}
