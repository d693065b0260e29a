//! Turns Python's arguments into the engine's, by the parameters of a row.

use std::ops::Bound as End;

use keyplan_runtime::codec::dynamic::EntryCodec;
use keyplan_runtime::codec::{Codec, Fields};
use keyplan_runtime::v3::catalogue::{Kind, Operation, Param};
use keyplan_runtime::v3::codec::{Integer, Wide};
use keyplan_runtime::v3::engine::{self, Argument, Rewrite};
use keyplan_runtime::{Invalid, Rate, Reply, StreamId};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::errors::expected;
use crate::key::Key;
use crate::objects::{float, items, pairs, text, wide};
use crate::registry::Entry;

type Any<'py> = Bound<'py, PyAny>;

/// What an [`Argument`] borrows.
pub enum Given {
    Plain(Argument<'static>),
    Bytes(Vec<u8>),
    List(Vec<Vec<u8>>),
    Scored(Vec<(Vec<u8>, f64)>),
    Fields(Fields, Vec<&'static str>),
    Contents(Reply),
    RandomId(String),
}

impl Given {
    pub fn argument(&self) -> Argument<'_> {
        match self {
            Self::Plain(argument) => *argument,
            Self::Bytes(bytes) => Argument::Bytes(bytes),
            Self::List(items) => Argument::List(items),
            Self::Scored(members) => Argument::Scored(members),
            Self::Fields(fields, names) => Argument::Fields(fields, names),
            Self::Contents(contents) => Argument::Contents(contents),
            Self::RandomId(id) => Argument::RandomId(id),
        }
    }
}

/// A record's field, which a row's reply may be about.
pub struct NamedField {
    pub name: String,
    pub codec: EntryCodec,
}

/// Validates and encodes the arguments of one call.
pub struct Arguments {
    entry: &'static Entry,
    rate: Option<Rate>,
    pub field: Option<NamedField>,
}

impl Arguments {
    pub fn new(key: &Key) -> Self {
        Self { entry: key.entry, rate: key.rate, field: None }
    }

    pub fn all(&mut self, row: &Operation, given: &[Any<'_>]) -> Result<Vec<Given>, Invalid> {
        row.params.iter().zip(given).map(|(&param, own)| self.one(param, own)).collect()
    }

    pub fn one(&mut self, param: Param, given: &Any<'_>) -> Result<Given, Invalid> {
        let (entry, objects) = (self.entry, self.entry.objects(given.py()));
        let plain = Given::Plain;
        Ok(match param {
            Param::Value | Param::Member => Given::Bytes(self.item(given)?),
            Param::Values | Param::Members => Given::List(each(given, |own| self.item(own))?),
            Param::ScoredMembers => Given::Scored(self.scored(given)?),
            Param::Name => Given::Bytes(name(given)?),
            Param::Names => Given::List(each(given, name)?),
            Param::Items => Given::List(self.map(given)?),
            Param::Group => Given::Bytes(group(entry, given)?.name.into()),
            Param::Record | Param::Event => {
                Given::Fields(entry.whole.write_fields(&objects, given)?, entry.whole.field_names())
            }
            Param::Field => {
                let name = given.getattr("name").map_err(expected("a field"))?;
                let name = text(&name)?.to_owned();
                let codec = entry.whole.field(&name).ok_or(Invalid::new("a declared field"))?;
                Given::Bytes(self.field.insert(NamedField { name, codec }).name.as_bytes().into())
            }
            Param::FieldValue => {
                let NamedField { name, codec } =
                    self.field.as_ref().ok_or(Invalid::new("a field"))?;
                let codec = codec.with(&objects);
                if codec.omits(given, true) {
                    return Ok(plain(Argument::None));
                }
                Given::Bytes(codec.encode_plain(given).map_err(|own| own.in_field(name))?)
            }
            Param::Contents => Given::Contents(self.contents(given)?),
            Param::Score => plain(Argument::Score(float(given)?)),
            Param::Scores => plain(range(given, float, Argument::Scores)?),
            Param::Ranks => plain(range(given, natural, Argument::Ranks)?),
            Param::Id => plain(Argument::Id(stream_id(given)?)),
            Param::Ids | Param::IdsBackwards => plain(range(given, stream_id, Argument::Ids)?),
            Param::Increment => {
                let by = wide(given).and_then(i64::narrow);
                plain(Argument::Increment(by.ok_or_else(|| Invalid::new("an `int` of 64 bits"))?))
            }
            Param::OperationId => match (given.is_none(), entry.spec.dedupe) {
                (true, Some(_)) => Given::RandomId(engine::random_id()),
                (true, None) => Given::RandomId(String::new()),
                (false, Some(_)) => Given::Bytes(name(given)?),
                (false, None) => return Err(Invalid::new("no `id`, since it has `dedupe: none`")),
            },
            Param::Cost => plain(Argument::Cost(natural(given)?, self.rate)),
            Param::Start | Param::Timeout => plain(Argument::None),
            _ => plain(Argument::Count(natural(given)?)),
        })
    }

    /// A value or a member, whatever its size.
    fn item(&self, given: &Any<'_>) -> Result<Vec<u8>, Invalid> {
        let (objects, member) = (self.entry.objects(given.py()), &self.entry.types.library.member);
        let codec = self.entry.item.with(&objects);
        let Some(value) = member.is_class_of(given).then(|| member.get(given, 0)).flatten() else {
            return codec.encode_plain(given);
        };
        // A member that was read keeps its bytes, if they mean the same in this entry.
        let own = codec.encode_plain(&value)?;
        let stored = member.get(given, 1).and_then(|stored| stored.cast_into::<PyBytes>().ok());
        let is_same = |stored: &Bound<'_, PyBytes>| {
            self.entry.rewrite(stored.as_bytes()).is_ok_and(|rewritten| rewritten == own)
        };
        Ok(stored.filter(is_same).map_or(own.clone(), |stored| stored.as_bytes().into()))
    }

    fn scored(&self, given: &Any<'_>) -> Result<Vec<(Vec<u8>, f64)>, Invalid> {
        pairs(given)?.iter().map(|(own, score)| Ok((self.item(own)?, float(score)?))).collect()
    }

    /// Names and values in turn.
    fn map(&self, given: &Any<'_>) -> Result<Vec<Vec<u8>>, Invalid> {
        let mut parts = Vec::new();
        for (own, value) in pairs(given)? {
            parts.extend([name(&own)?, self.item(&value).map_err(Invalid::in_map)?]);
        }
        Ok(parts)
    }

    /// All that a key holds, whatever its size, as a read of it would reply.
    pub fn contents(&self, given: &Any<'_>) -> Result<Reply, Invalid> {
        let parts = match self.entry.spec.kind {
            Kind::Record => {
                let unbounded = EntryCodec { max_size: usize::MAX, ..self.entry.whole.clone() };
                let fields = unbounded.write_fields(&self.entry.objects(given.py()), given)?;
                fields.iter().flat_map(<[_; 2]>::from).map(Vec::from).collect()
            }
            Kind::Map => self.map(given)?,
            Kind::SortedSet => {
                let mut parts = Vec::new();
                for (member, score) in self.scored(given)? {
                    parts.extend([member, format!("{:?}", engine::finite(score)?).into()]);
                }
                parts
            }
            Kind::Set | Kind::List => each(given, |own| self.item(own))?,
            _ => return self.item(given).map(Reply::Bytes),
        };
        Ok(Reply::Array(parts.into_iter().map(Reply::Bytes).collect()))
    }
}

fn each<T>(
    given: &Any<'_>,
    read: impl Fn(&Any<'_>) -> Result<T, Invalid>,
) -> Result<Vec<T>, Invalid> {
    items(given)?.iter().map(read).collect()
}

fn name(given: &Any<'_>) -> Result<Vec<u8>, Invalid> {
    text(given).map(Vec::from)
}

pub fn natural(given: &Any<'_>) -> Result<u64, Invalid> {
    let value =
        if let Some(Wide::Natural(value)) = wide(given) { value.try_into().ok() } else { None };
    value.ok_or_else(|| Invalid::new("an `int` that is not negative, and fits 64 bits"))
}

fn stream_id(given: &Any<'_>) -> Result<StreamId, Invalid> {
    text(given)?
        .parse()
        .map_err(|_| Invalid::new("the id of a stream's entry, such as `1700000000000-0`"))
}

pub fn group(entry: &Entry, given: &Any<'_>) -> Result<keyplan_runtime::v3::GroupSpec, Invalid> {
    let name = text(given)?;
    let group = entry.declared.groups.iter().find(|group| group.name == name);
    group
        .copied()
        .ok_or_else(|| Invalid::new("a group that the stream declares").of(entry.spec.name))
}

/// Reads `(gt, gte, lt, lte)`, each of which may be `None`.
fn range<T>(
    given: &Any<'_>,
    read: impl Fn(&Any<'_>) -> Result<T, Invalid>,
    make: fn(End<T>, End<T>) -> Argument<'static>,
) -> Result<Argument<'static>, Invalid> {
    let end = |ends: &[Any<'_>]| match ends {
        [open, closed] if open.is_none() && closed.is_none() => Ok(End::Unbounded),
        [open, closed] if open.is_none() => read(closed).map(End::Included),
        [open, closed] if closed.is_none() => read(open).map(End::Excluded),
        _ => Err(Invalid::new("at most one of `gt` and `gte`, and one of `lt` and `lte`")),
    };
    let ends = items(given)?;
    let (start, last) = ends.split_at(ends.len() / 2);
    Ok(make(end(start)?, end(last)?))
}
