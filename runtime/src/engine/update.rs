//! `update`: reads a string or a record, and writes it only if nobody has changed it meanwhile.
//!
//! The comparison is with the bytes that were read, so any spelling of a value will do.

use std::future::pending;
use std::time::Duration;

use super::argument::Argument;
use super::contents;
use super::key::Key;
use super::plan::Plan;
use super::undeclared::keep_undeclared;
use crate::catalogue::Kind;
use crate::catalogue::table::{RECORD_UPDATE, STRING_UPDATE};
use crate::wire::{Connection, Reply, exchange, reply};
use crate::{Error, ErrorKind};

const MAX_ATTEMPTS: u32 = 50;
/// The longest pause after a conflict is two to this power, in milliseconds.
const MAX_DOUBLINGS: u32 = 7;

/// One call of `update`. The caller repeats [`read`](Self::read), its own function and
/// [`write`](Self::write), until that returns `true`.
#[derive(Debug)]
pub struct Update<'a> {
    key: Key<'a>,
    /// What the last read found, as Redis holds it.
    stored: Reply,
    attempts: u32,
}

impl<'a> Update<'a> {
    /// The key of a string needs its codec.
    pub fn new(key: Key<'a>) -> Self {
        Self { key, stored: Reply::Nil, attempts: 0 }
    }

    /// Returns the key's [contents](super::contents), or `None` if it is missing. After a conflict
    /// it first waits a little, and after too many it fails.
    pub async fn read<C: Connection>(&mut self, redis: &mut C) -> Result<Option<Reply>, Error> {
        let spec = self.key.spec;
        if self.attempts == MAX_ATTEMPTS {
            let text = format!("others changed the key during each of {MAX_ATTEMPTS} attempts");
            return Err(Error::stated(ErrorKind::Conflict, text).of(spec));
        }
        if self.attempts > 0 {
            let pause = fastrand::u64(..=1 << self.attempts.min(MAX_DOUBLINGS));
            C::within(Duration::from_millis(pause), pending::<()>()).await;
        }
        self.attempts += 1;
        let read = exchange::command(redis, &contents::read(spec, &self.key.text)).await;
        let contents = read.and_then(|stored| {
            self.stored = stored;
            self.contents()
        });
        contents.map_err(|error| {
            redis.counters().add_error(spec, &error);
            // Nothing has been written, whatever became of the read.
            error.unsent().of(spec)
        })
    }

    /// Stores a string's bytes or a record's fields. Returns `false` if the key has changed.
    pub async fn write(
        &self,
        redis: &mut impl Connection,
        value: Argument<'_>,
    ) -> Result<bool, Error> {
        let merged = self.with_undeclared(value);
        let value = merged.as_deref().map_or(value, Argument::Bytes);
        let row = if self.key.spec.kind == Kind::Record { RECORD_UPDATE } else { STRING_UPDATE };
        let plan = Plan::new(row, &self.key, Ok(&[value, Argument::Contents(&self.stored)]));
        plan.run(redis, &|reply| Ok(!matches!(reply::bytes(&reply), Ok(b"changed")))).await
    }

    fn contents(&self) -> Result<Option<Reply>, Error> {
        contents::found(self.key.spec, self.stored.clone())
    }

    /// A string's new value with the undeclared fields of the old one. A hash keeps them by itself.
    fn with_undeclared(&self, value: Argument<'_>) -> Option<Vec<u8>> {
        let (Argument::Bytes(new), Ok(Some(Reply::Bytes(stored)))) = (value, self.contents())
        else {
            return None;
        };
        let codec = self.key.codec?;
        let merged = keep_undeclared(&stored, &codec.rewrite(&stored).ok()?, new);
        // The old variant of a union may have ignored a field that the new one declares. A value
        // that is too large is left for the write to refuse.
        let is_same = || codec.rewrite(&merged).is_ok_and(|own| own == new);
        (merged != new && (merged.len() > self.key.spec.max_size || is_same())).then_some(merged)
    }
}
