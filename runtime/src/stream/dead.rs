//! Dead letters: the entries that a group has given up on.
//!
//! Each is an entry of the companion stream. Its first four fields are `keyplan:id`, `keyplan:group`,
//! `keyplan:attempts` and `keyplan:reason`. The original fields follow.

use std::fmt;
use std::ops::RangeBounds;

use super::{StreamId, id_range, raw_entries};
use crate::catalogue::Operation;
use crate::catalogue::table::{DEAD_LETTERS, DISCARD_DEAD_LETTER, RETRY_DEAD_LETTER};
use crate::operations::values;
use crate::typed::key::Companion;
use crate::typed::ttl::TtlState;
use crate::wire::{Command, Reply, reply, script};
use crate::{Error, Invalid, Key, Op, Spread, kind};

/// An entry that a group has given up on. It stays until it is retried or discarded.
#[derive(Clone)]
#[non_exhaustive]
pub struct DeadLetter<V> {
    /// Its id among the dead letters.
    pub id: StreamId,
    /// The id that it had in the stream.
    pub original_id: StreamId,
    /// The group that failed.
    pub group: String,
    /// How often a handler was called.
    pub attempts: u32,
    /// Why it was given up.
    pub reason: String,
    /// The event, if the fields are valid now.
    pub event: Result<V, Invalid>,
    /// The names and values, exactly as they were.
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

impl<E: Spread, T: TtlState> Key<E, kind::Stream<kind::Groups>, T> {
    /// At most `limit` dead letters whose own ids are in the range, oldest first.
    pub fn dead_letters(
        &self,
        ids: impl RangeBounds<StreamId>,
        limit: u32,
    ) -> Op<Vec<DeadLetter<E::Value>>> {
        let request = Command::with_room("XRANGE", &Companion::Dead.key(self.as_str()), 100)
            .args(id_range(ids))
            .arg("COUNT")
            .arg(limit);
        Op::new(self.plan(DEAD_LETTERS, Ok(request)), |reply| {
            raw_entries(reply)?.into_iter().map(letter::<E>).collect()
        })
    }

    /// Hands a dead letter back to the group that failed, and to no other, with fresh attempts.
    /// It stays listed until it has been handled. Returns whether there is such a letter.
    pub fn retry_dead_letter(&self, id: StreamId) -> Op<bool> {
        self.revive(RETRY_DEAD_LETTER, "retry", id)
    }

    /// Deletes a dead letter, and returns whether there was one.
    pub fn discard_dead_letter(&self, id: StreamId) -> Op<bool> {
        self.revive(DISCARD_DEAD_LETTER, "discard", id)
    }

    fn revive(&self, operation: &'static Operation, action: &str, id: StreamId) -> Op<bool> {
        let call = Command::script(&script::REVIVE, &[&Companion::Dead.key(self.as_str())]);
        Op::new(self.plan(operation, Ok(call.arg(action).arg(id))), reply::flag)
    }
}

fn letter<E: Spread>((id, letter): (StreamId, Vec<Reply>)) -> Result<DeadLetter<E::Value>, Error> {
    let text = |at: usize| {
        letter
            .get(at)
            .and_then(|value| reply::bytes(value).ok())
            .map(String::from_utf8_lossy)
            .unwrap_or_default()
            .into_owned()
    };
    let (group, attempts, reason) = (text(3), text(5).parse().unwrap_or(0), text(7));
    let (original_id, fields) = open(id, letter);
    Ok(DeadLetter {
        id,
        original_id,
        group,
        attempts,
        reason,
        event: values::decode_flat::<E>(&fields).map_err(|invalid| invalid.of(E::SPEC.name)),
        fields: reply::pairs(&fields)
            .map(|(name, value)| (name.to_vec(), value.to_vec()))
            .collect(),
    })
}

/// The original id and fields of a letter. One that keyplan did not write is given as it is.
pub(crate) fn open(id: StreamId, mut letter: Vec<Reply>) -> (StreamId, Vec<Reply>) {
    let Some(original) =
        letter.get(1).filter(|_| letter.len() >= 8).and_then(|id| StreamId::from_reply(id).ok())
    else {
        return (id, letter);
    };
    let fields = letter.split_off(8);
    let packed = reply::pairs(&fields)
        .next()
        .filter(|(name, _)| *name == b"keyplan:packed")
        .map(|(_, packed)| unpack(packed));
    (original, packed.unwrap_or(fields))
}

/// Reads values that are each written as their length, `:` and themselves.
fn unpack(mut packed: &[u8]) -> Vec<Reply> {
    let next = || {
        let (len, rest) = packed.split_at(packed.iter().position(|&byte| byte == b':')?);
        let (value, rest) = rest[1..].split_at_checked(str::from_utf8(len).ok()?.parse().ok()?)?;
        packed = rest;
        Some(Reply::Bytes(value.to_vec()))
    };
    std::iter::from_fn(next).collect()
}

/// Leaves out the event and the fields, which may be sensitive.
impl<V> fmt::Debug for DeadLetter<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeadLetter")
            .field("id", &self.id)
            .field("original_id", &self.original_id)
            .field("group", &self.group)
            .field("attempts", &self.attempts)
            .field("reason", &self.reason)
            .finish_non_exhaustive()
    }
}
