//! The arguments of an operation, and the words that each is sent as.

use std::ops::{Bound, RangeBounds};
use std::time::Duration;

use super::key::Key;
use super::stream_id::StreamId;
use super::{contents, random_id, rate};
use crate::catalogue::{Kind, Param};
use crate::schema::codec::{Fields, check_size};
use crate::wire::{Command, Reply, reply};
use crate::{Invalid, Rate, Role};

/// The largest count of a meter.
pub(super) const MAX_COUNT: u64 = i64::MAX as u64;
const MAX_ID_BYTES: usize = 512;
/// A script can pass on fewer than 8,000 values.
const MAX_EVENT_FIELDS: usize = 3500;

/// What the caller passes for a [`Param`]. Values have been validated and encoded.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// An optional parameter that is left out.
    None,
    /// A value, a member, a name or an id.
    Bytes(&'a [u8]),
    /// Any number of those. For a map's items, names and values in turn.
    List(&'a [Vec<u8>]),
    /// Members with their scores.
    Scored(&'a [(Vec<u8>, f64)]),
    /// The fields of a record or an event, and the names of all that its type declares.
    Fields(&'a Fields, &'a [&'a str]),
    /// A whole collection, as a read of it would reply.
    Contents(&'a Reply),
    /// A count, or an amount of a meter.
    Count(u64),
    /// What a limit is asked for, and the rate if the caller chooses that.
    Cost(u64, Option<Rate>),
    /// What to add to an integer.
    Increment(i64),
    /// A score.
    Score(f64),
    /// A range of scores.
    Scores(Bound<f64>, Bound<f64>),
    /// A range of ranks.
    Ranks(Bound<u64>, Bound<u64>),
    /// The id of a stream's entry.
    Id(StreamId),
    /// A range of such ids.
    Ids(Bound<StreamId>, Bound<StreamId>),
    /// The id of a meter's operation, if [`random_id`] made it.
    RandomId(&'a str),
    /// Asks a meter to say that its count is missing, and not to start it from 0.
    Unloaded,
}

impl Argument<'_> {
    /// How many items it has, if it is a list.
    pub(super) fn items(&self) -> Option<usize> {
        match self {
            Self::List(items) => Some(items.len()),
            Self::Scored(members) => Some(members.len()),
            _ => None,
        }
    }

    /// About how many bytes it adds to a command.
    #[inline]
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Fields(fields, _) => fields.size(),
            _ => 0,
        }
    }

    /// Adds its words to `command`.
    pub(super) fn write(
        self,
        param: Param,
        key: &Key<'_>,
        command: Command,
    ) -> Result<Command, Invalid> {
        let max_size = key.spec.max_size;
        let value = |command: Command, bytes: &[u8]| {
            check_size(bytes.len(), max_size).map(|()| command.arg(&*key.spec.compress(bytes)))
        };
        Ok(match (param, self) {
            (Param::Value | Param::Member | Param::FieldValue, Self::Bytes(bytes)) => {
                value(command, bytes)?
            }
            (Param::Values | Param::Members, Self::List(items)) => {
                items.iter().try_fold(command, |command, item| value(command, item))?
            }
            (Param::ScoredMembers, Self::Scored(members)) => {
                members.iter().try_fold(command, |command, (member, score)| {
                    value(command.arg(finite(*score)?), member)
                })?
            }
            (Param::Name | Param::Field | Param::Group | Param::Token, Self::Bytes(name)) => {
                command.arg(name)
            }
            (Param::Names, Self::List(names)) => command.args(names),
            (Param::Items, Self::List(items)) => (items.as_chunks().0.iter())
                .try_fold(command, |command, [name, item]| value(command.arg(name), item))?,
            (Param::Record, Self::Fields(fields, declared)) => {
                let is_unset = |name: &&&str| fields.iter().all(|(set, _)| set != name.as_bytes());
                let unset: Vec<_> = declared.iter().filter(is_unset).collect();
                with_fields(command.arg(unset.len()).args(unset), fields, max_size)?
            }
            (Param::Event, Self::Fields(fields, _)) => {
                if !(1..=MAX_EVENT_FIELDS).contains(&fields.iter().len()) {
                    let expected = format!("a stream entry of 1 to {MAX_EVENT_FIELDS} fields");
                    return Err(Invalid::new(expected));
                }
                with_fields(command, fields, max_size)?
            }
            (Param::Contents, Self::Contents(parts)) => {
                contents::check_size(key.spec, parts)?;
                contents::write(key.spec, parts, command)
            }
            (Param::Stored, Self::Contents(stored)) => {
                let parts = match stored {
                    Reply::Bytes(_) => std::slice::from_ref(stored),
                    _ => contents::parts(stored),
                };
                let command = command.args(parts.iter().flat_map(reply::bytes));
                command.arg(parts.len()).arg(key.spec.kind.structure())
            }
            (Param::Cost, Self::Cost(cost, given)) => {
                rate::with_cost(command, key.spec, cost, given)?
            }
            (Param::Score, Self::Score(score)) => command.arg(finite(score)?),
            (Param::Scores, Self::Scores(start, end)) => {
                command.arg(score_bound(start, "-inf")?).arg(score_bound(end, "+inf")?)
            }
            (Param::Ranks, Self::Ranks(start, end)) => command.args(rank_range((start, end))),
            (Param::Count, Self::Count(count)) => command.arg(small(count)?),
            (Param::First, Self::Count(count)) | (Param::Last, Self::Count(count @ 0)) => {
                command.args(rank_range(..count))
            }
            (Param::Last, Self::Count(count)) => command.args([-small(count)?, -1]),
            (Param::AllButLast, Self::Count(count)) => command.args([0, -1 - small(count)?]),
            (Param::Increment, Self::Increment(by)) => with_increment(command, key, by),
            (Param::Amount | Param::Start, Self::Count(amount)) if amount > MAX_COUNT => {
                return Err(Invalid::new(format!("an amount of at most {MAX_COUNT}")));
            }
            (Param::Unit, Self::Count(0)) => return Err(Invalid::new("a unit of at least 1")),
            (Param::Amount | Param::Start | Param::Limit | Param::Unit, Self::Count(amount)) => {
                command.arg(amount)
            }
            (Param::Deduction, Self::Count(amount)) => command.arg(amount.min(MAX_COUNT)),
            (Param::Start, Self::Unloaded) => command.arg("?"),
            (Param::OperationId, Self::Bytes(id)) => {
                if !(1..=MAX_ID_BYTES).contains(&id.len()) {
                    return Err(Invalid::new("an operation id of 1 to 512 bytes"));
                }
                command.arg(millis(key.spec.caller_dedupe)).arg(id)
            }
            (Param::OperationId, Self::RandomId(id)) => {
                command.arg(millis(key.spec.dedupe)).arg(id)
            }
            (Param::OperationId, Self::None) => {
                return Argument::RandomId(&random_id()).write(param, key, command);
            }
            (Param::Id, Self::Id(id)) => command.arg(id),
            (Param::Ids, Self::Ids(start, end)) => command.args(id_range(start, end)),
            (Param::IdsBackwards, Self::Ids(start, end)) => {
                command.args(id_range(start, end).into_iter().rev())
            }
            (Param::FieldValue | Param::Start, Self::None) => command,
            _ => return Err(Invalid::new(format!("an argument of the kind {param:?}"))),
        })
    }
}

fn with_fields(command: Command, fields: &Fields, max_size: usize) -> Result<Command, Invalid> {
    check_size(fields.size(), max_size)?;
    Ok(fields.iter().fold(command, |command, (name, value)| command.arg(name).arg(value)))
}

fn with_increment(command: Command, key: &Key<'_>, by: i64) -> Command {
    let bounds: [i64; 2] = key.spec.bounds.unwrap_or((i64::MIN, i64::MAX)).into();
    let starts = bounds.map(|bound| i128::from(bound) - i128::from(by));
    let command = command.arg(by).args(bounds).args(starts);
    match (key.spec.role, key.spec.kind) {
        // Only the source knows a cached integer that is missing.
        (Role::Cache, Kind::String) => command.arg(""),
        (_, Kind::String) => {
            command.arg(key.codec.and_then(|codec| codec.default()).unwrap_or(b"0".into()))
        }
        _ => command.arg(0),
    }
}

fn millis(life: Option<Duration>) -> u64 {
    life.unwrap_or_default().as_millis() as u64
}

fn small(count: u64) -> Result<i64, Invalid> {
    let count = u32::try_from(count).map_err(|_| Invalid::new("a count below 2^32"));
    count.map(i64::from)
}

/// Refuses a score that Redis cannot keep in order.
pub fn finite(score: f64) -> Result<f64, Invalid> {
    if score.is_finite() { Ok(score) } else { Err(Invalid::new("a finite score")) }
}

fn score_bound(bound: Bound<f64>, unbounded: &str) -> Result<String, Invalid> {
    match bound {
        Bound::Included(score) | Bound::Excluded(score) if score.is_nan() => {
            Err(Invalid::new("a score that is a number"))
        }
        Bound::Included(score) => Ok(format!("{score:?}")),
        Bound::Excluded(score) => Ok(format!("({score:?}")),
        Bound::Unbounded => Ok(unbounded.to_owned()),
    }
}

/// The first and the last rank of a range, as Redis takes them.
fn rank_range(ranks: impl RangeBounds<u64>) -> [i64; 2] {
    let signed = |rank: &u64| i64::try_from(*rank).unwrap_or(i64::MAX);
    let first = match ranks.start_bound() {
        Bound::Included(rank) => signed(rank),
        Bound::Excluded(rank) => signed(rank).saturating_add(1),
        Bound::Unbounded => 0,
    };
    match ranks.end_bound() {
        // To Redis, -1 is the last item, so an empty range is spelled backwards.
        Bound::Excluded(0) => [1, 0],
        Bound::Excluded(rank) => [first, signed(rank) - 1],
        Bound::Included(rank) => [first, signed(rank)],
        Bound::Unbounded => [first, -1],
    }
}

/// Exclusive bounds are made inclusive here, since Redis refuses one at either end of the ids.
fn id_range(start: Bound<StreamId>, end: Bound<StreamId>) -> [StreamId; 2] {
    let first = match start {
        Bound::Included(id) => Some(id),
        Bound::Excluded(id) => id.next(),
        Bound::Unbounded => Some(StreamId::MIN),
    };
    let last = match end {
        Bound::Included(id) => Some(id),
        Bound::Excluded(id) => id.previous(),
        Bound::Unbounded => Some(StreamId::MAX),
    };
    first.zip(last).map_or([StreamId::MAX, StreamId::MIN], Into::into)
}
