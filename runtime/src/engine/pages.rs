//! Reads a large collection a page at a time.

use std::collections::HashSet;

use tracing::Instrument;

use super::cursor::Cursor;
use super::plan::Plan;
use super::span;
use crate::Error;
use crate::catalogue::Kind;
use crate::wire::{Command, Connection, Reply, exchange, reply};

/// The pages of a [paged](crate::catalogue::Operation::is_paged) row. Each has the row's shape.
#[derive(Debug)]
pub struct Pages {
    start: Plan,
    cursor: Cursor,
}

impl Pages {
    /// Starts before the first page.
    pub fn new(start: Plan) -> Self {
        Self { cursor: Cursor::new(start.spec.kind), start }
    }

    /// Reads all pages, and returns what `decode` makes of their items, of which it gets each once.
    pub async fn run<T>(
        mut self,
        redis: &mut impl Connection,
        decode: &(dyn Fn(Reply) -> Result<T, Error> + Sync),
    ) -> Result<T, Error> {
        let items = self.collect(redis).await;
        let span = tracing::Span::none();
        self.start.conclude(items.map(Reply::Array), &span, redis.counters(), decode)
    }

    /// Reads the next page, which may be empty or repeat an item.
    pub async fn next<T>(
        &mut self,
        redis: &mut impl Connection,
        decode: &(dyn Fn(Reply) -> Result<T, Error> + Sync),
    ) -> Result<Option<T>, Error> {
        let page = self.page(redis).await;
        let page = page.and_then(|page| page.map(Reply::Array).map(decode).transpose());
        page.map_err(|error| error.of(self.start.spec))
    }

    async fn collect(&mut self, redis: &mut impl Connection) -> Result<Vec<Reply>, Error> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        let kind = self.start.spec.kind;
        let has_pairs = matches!(kind, Kind::Map | Kind::SortedSet);
        while let Some(page) = self.page(redis).await? {
            if self.cursor.has_restarted {
                // Only one read of the whole list can tell which of its items are new.
                let whole = self.start.command.clone()?.args([0, -1]);
                return reply::list(self.send(redis, whole).await?);
            }
            let mut page = page.into_iter();
            while let Some(first) = page.next() {
                let is_new = kind == Kind::List || seen.insert(reply::bytes(&first)?.to_vec());
                let rest = if has_pairs { page.next() } else { None };
                if is_new {
                    parts.push(first);
                    parts.extend(rest);
                }
            }
        }
        Ok(parts)
    }

    async fn page(&mut self, redis: &mut impl Connection) -> Result<Option<Vec<Reply>>, Error> {
        let request = self.cursor.request(self.start.command.clone()?);
        let Some(request) = request.filter(|_| !self.start.is_invalidating(redis)) else {
            return Ok(None);
        };
        let reply = self.send(redis, request).await?;
        self.cursor.advance(reply).map(Some)
    }

    async fn send(&self, redis: &mut impl Connection, command: Command) -> Result<Reply, Error> {
        let span = span::open(self.start.operation.name, Some(self.start.spec.name));
        let reply = exchange::command(redis, &command).instrument(span.clone()).await;
        reply.inspect_err(|error| span::record_error(&span, error))
    }
}
