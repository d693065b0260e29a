//! Streams: appending, reading ranges, and dead letters.

pub(crate) mod dead;
mod id;

use std::ops::{Bound, RangeBounds};

pub use dead::DeadLetter;
pub use id::StreamId;

use crate::catalogue::Operation;
use crate::catalogue::table::{
    APPEND, APPEND_AND_TRIM, BACKLOG, STREAM_LEN, STREAM_RANGE, STREAM_REV_RANGE,
};
use crate::operations::{Expiry, values};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, Reply, reply, script};
use crate::{Error, Group, Invalid, Key, Op, Retain, Spread, kind};

/// A script can pass on fewer than 8,000 values.
const MAX_FIELDS: usize = 3500;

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
}

impl<E: Spread, G: 'static, T: TtlState> Key<E, kind::Stream<G>, T> {
    /// Validates and appends an event, trims the stream as the registry says, and returns the new id.
    pub fn append(&self, event: &E::Input) -> Op<StreamId>
    where
        T: HasTtl,
    {
        let request = values::encode_flat::<E>(event).and_then(|fields| {
            if !(1..=MAX_FIELDS).contains(&fields.iter().len()) {
                return Err(Invalid::new(format!("a stream entry of 1 to {MAX_FIELDS} fields")));
            }
            Ok(self.start_append(fields.size())?.fields(&fields))
        });
        let operation = if E::SPEC.retain == Retain::All { APPEND } else { APPEND_AND_TRIM };
        Op::new(self.plan(operation, request), |id| StreamId::from_reply(&id))
    }

    fn start_append(&self, size: usize) -> Result<Command, Invalid> {
        let spec = E::SPEC;
        let plain = || Command::with_room("XADD", self.as_str(), size);
        let (retain, amount) = match (spec.retain, self.expiry()?) {
            (Retain::All, Expiry::Untouched) => return Ok(plain().arg("*")),
            // Approximate trimming removes a hundred entries at a time, which suits only a long stream.
            (Retain::Len(len @ 1000..), Expiry::Untouched) if spec.lossy => {
                return Ok(plain().arg("MAXLEN").arg("~").arg(len).arg("*"));
            }
            (retain, _) => retention(retain),
        };
        let lossy = if spec.lossy { "lossy" } else { "" };
        let request = self.script(&script::APPEND)?.arg(retain).arg(amount).arg(lossy);
        Ok(request.arg(spec.groups.len()).args(spec.groups))
    }

    /// At most `limit` entries whose ids are in the range, oldest first.
    pub fn range(&self, ids: impl RangeBounds<StreamId>, limit: u32) -> Op<Entries<E::Value>> {
        self.read_range(STREAM_RANGE, id_range(ids), limit)
    }

    /// The same, newest first.
    pub fn rev_range(&self, ids: impl RangeBounds<StreamId>, limit: u32) -> Op<Entries<E::Value>> {
        let [first, last] = id_range(ids);
        self.read_range(STREAM_REV_RANGE, [last, first], limit)
    }

    fn read_range(
        &self,
        operation: &'static Operation,
        ids: [String; 2],
        limit: u32,
    ) -> Op<Entries<E::Value>> {
        self.op(
            operation,
            |command| Ok(command.args(ids).arg("COUNT").arg(limit)),
            |reply| {
                let decode = |(id, fields): (_, Vec<_>)| {
                    (
                        id,
                        values::decode_flat::<E>(&fields)
                            .map_err(|invalid| invalid.of(E::SPEC.name)),
                    )
                };
                Ok(raw_entries(reply)?.into_iter().map(decode).collect())
            },
        )
    }

    /// How many entries the stream holds.
    pub fn len(&self) -> Op<u64> {
        self.op(STREAM_LEN, Ok, reply::count)
    }
}

impl<E: Spread, T: TtlState> Key<E, kind::Stream<kind::Groups>, T> {
    /// How far behind a group is. One that does not exist yet has the whole stream before it.
    pub fn backlog(&self, group: Group<E>) -> Op<Backlog> {
        let call = Command::script(&script::BACKLOG, &[self.as_str()]).arg(group.name());
        Op::new(self.plan(BACKLOG, Ok(call)), |reply| {
            let [lag, pending] = reply::tuple(reply)?;
            Ok(Backlog { lag: reply::optional_number(lag)?, pending: reply::count(pending)? })
        })
    }
}

/// As `retention.lua` takes it.
pub(crate) fn retention(retain: Retain) -> (&'static str, u64) {
    match retain {
        Retain::All => ("all", 0),
        Retain::Len(len) => ("len", len),
        Retain::Age(age) => ("age", age.as_millis() as u64),
    }
}

/// Exclusive bounds are made inclusive here, since Redis refuses one at either end of the ids.
fn id_range(ids: impl RangeBounds<StreamId>) -> [String; 2] {
    let first = match ids.start_bound() {
        Bound::Included(&id) => Some(id),
        Bound::Excluded(id) => id.next(),
        Bound::Unbounded => Some(StreamId::MIN),
    };
    let last = match ids.end_bound() {
        Bound::Included(&id) => Some(id),
        Bound::Excluded(id) => id.previous(),
        Bound::Unbounded => Some(StreamId::MAX),
    };
    first.zip(last).map_or([StreamId::MAX, StreamId::MIN], Into::into).map(|id| id.to_string())
}

/// Each id with its names and values in turn. The raw reply keeps repeated and binary names.
pub(crate) fn raw_entries(reply: Reply) -> Result<Vec<(StreamId, Vec<Reply>)>, Error> {
    let entry = |entry| {
        let [id, fields] = reply::tuple(entry)?;
        Ok((StreamId::from_reply(&id)?, reply::list(fields)?))
    };
    reply::list(reply)?.into_iter().map(entry).collect()
}
