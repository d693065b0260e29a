//! Streams: appending, reading ranges, and dead letters.

use std::ops::RangeBounds;
use std::time::Duration;

use super::arguments::{self, fields};
use super::op::{Op, either};
use super::values;
use crate::catalogue::table::*;
use crate::engine::{dead_letters, raw_entries};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Reply, reply};
use crate::{DeadLetter, Error, Group, Invalid, Key, Spread, StreamId, kind};

/// The entries of a range: each id, with its event or the reason why that is invalid.
pub type Entries<V> = Vec<(StreamId, Result<V, Invalid>)>;

/// The entries that a group has not finished.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// Entries that no consumer has been given yet. Redis may not know, after some of them were
    /// deleted by hand.
    pub lag: Option<u64>,
    /// Entries that are being handled, or that wait for a retry.
    pub pending: u64,
    /// The stream's dead letters, of all its groups.
    pub dead_letters: u64,
    /// How long ago the oldest entry was appended that is unread or pending, if there is one.
    pub oldest_age: Option<Duration>,
}

impl<E: Spread, G, T: TtlState> Key<E, kind::Stream<G>, T> {
    /// Validates and appends an event, trims the stream as the registry says, and returns the new id.
    pub fn append(&self, event: &E::Input) -> Op<StreamId>
    where
        T: HasTtl,
    {
        let row = either(E::SPEC, &[APPEND, APPEND_CAPPED, APPEND_AND_TRIM]);
        self.op(row, &[&fields::<E>(event)], |id| StreamId::from_reply(&id))
    }

    /// At most `limit` entries whose ids are in the range, oldest first.
    pub fn range(&self, ids: impl RangeBounds<StreamId>, limit: u32) -> Op<Entries<E::Value>> {
        self.op(STREAM_RANGE, &[&arguments::ids(ids), &limit], entries::<E>)
    }

    /// At most `limit` entries whose ids are in the range, newest first.
    pub fn rev_range(&self, ids: impl RangeBounds<StreamId>, limit: u32) -> Op<Entries<E::Value>> {
        self.op(STREAM_REV_RANGE, &[&arguments::ids(ids), &limit], entries::<E>)
    }

    /// How many entries the stream holds.
    pub fn len(&self) -> Op<u64> {
        self.op(STREAM_LEN, &[], reply::count)
    }
}

impl<E: Spread, T: TtlState> Key<E, kind::Stream<kind::Groups>, T> {
    /// How far behind a group is. One that does not exist yet has the whole stream before it.
    pub fn backlog(&self, group: Group<E>) -> Op<Backlog> {
        self.op(BACKLOG, &[&group.name()], |reply| {
            let [lag, pending, dead_letters, oldest_age] = reply::tuple(reply)?;
            Ok(Backlog {
                lag: reply::optional_number(lag)?,
                pending: reply::count(pending)?,
                dead_letters: reply::count(dead_letters)?,
                oldest_age: reply::optional_number(oldest_age)?.map(Duration::from_millis),
            })
        })
    }

    /// At most `limit` dead letters whose own ids are in the range, oldest first.
    pub fn dead_letters(
        &self,
        ids: impl RangeBounds<StreamId>,
        limit: u32,
    ) -> Op<Vec<DeadLetter<E::Value>>> {
        let letters = |reply| dead_letters(reply, &event::<E>);
        self.op(DEAD_LETTERS, &[&arguments::ids(ids), &limit], letters)
    }

    /// Hands a dead letter back to the group that failed, and to no other, with fresh attempts.
    /// It stays listed until it has been handled. Returns whether there is such a letter.
    pub fn retry_dead_letter(&self, id: StreamId) -> Op<bool> {
        self.op(RETRY_DEAD_LETTER, &[&id], reply::flag)
    }

    /// Deletes a dead letter, and returns whether there was one.
    pub fn discard_dead_letter(&self, id: StreamId) -> Op<bool> {
        self.op(DISCARD_DEAD_LETTER, &[&id], reply::flag)
    }
}

fn event<E: Spread>(fields: &[Reply]) -> Result<E::Value, Invalid> {
    values::decode_flat::<E>(fields).map_err(|invalid| invalid.of(E::SPEC.name))
}

fn entries<E: Spread>(reply: Reply) -> Result<Entries<E::Value>, Error> {
    Ok(raw_entries(reply)?.into_iter().map(|(id, fields)| (id, event::<E>(&fields))).collect())
}
