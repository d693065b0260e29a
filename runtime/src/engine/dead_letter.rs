//! Dead letters: the entries that a group has given up on.
//!
//! Each is an entry of the companion stream. Its first four fields are `keyplan:id`, `keyplan:group`,
//! `keyplan:attempts` and `keyplan:reason`. The original fields follow.

use std::fmt;

use super::stream_id::{StreamId, raw_entries};
use crate::wire::{Reply, reply};
use crate::{Error, Invalid};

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

/// Reads a reply of dead letters. `decode` validates an event's names and values.
pub fn dead_letters<V>(
    reply: Reply,
    decode: &dyn Fn(&[Reply]) -> Result<V, Invalid>,
) -> Result<Vec<DeadLetter<V>>, Error> {
    Ok(raw_entries(reply)?.into_iter().map(|(id, fields)| letter(id, fields, decode)).collect())
}

fn letter<V>(
    id: StreamId,
    letter: Vec<Reply>,
    decode: &dyn Fn(&[Reply]) -> Result<V, Invalid>,
) -> DeadLetter<V> {
    let text = |at: usize| {
        let bytes = letter.get(at).and_then(|value| reply::bytes(value).ok());
        String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
    };
    let (group, attempts, reason) = (text(3), text(5).parse().unwrap_or(0), text(7));
    let (original_id, fields) = open(id, letter);
    let event = decode(&fields);
    let fields = reply::pairs(&fields).map(|(name, value)| (name.to_vec(), value.to_vec()));
    DeadLetter { id, original_id, group, attempts, reason, event, fields: fields.collect() }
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
