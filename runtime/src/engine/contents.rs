//! All that a key holds, in the form of the reply to its kind's read command.
//!
//! A string is its bytes. A record or a map is its names and values in turn, a sorted set its
//! members and scores in turn, and a set or a list its items. A loaded value is encoded into the
//! same form, so that a miss and a hit are decoded alike.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::catalogue::Kind;
use crate::schema::codec;
use crate::wire::{Command, Reply, reply};
use crate::{Error, Invalid, Spec};

/// The command that reads all that a key holds.
pub fn read(spec: &Spec, key: &str) -> Command {
    let mut words = spec.kind.read_command().split(' ');
    let read = Command::new(words.next().unwrap_or_default(), key).args(words);
    read.idempotent(true).read_only(true).single_server(spec.single_server)
}

/// Checks the reply to that command. Returns `None` if the key is missing.
#[inline]
pub fn found(spec: &Spec, reply: Reply) -> Result<Option<Reply>, Error> {
    if reply.is_empty() {
        return Ok(None);
    }
    let contents =
        if spec.kind.is_collection() { in_order(spec.kind, reply)? } else { plain(spec, reply)? };
    check_size(spec, &contents).map_err(Error::stored)?;
    Ok(Some(contents))
}

/// Like `found`, where the key's lease has said whether it is an empty collection.
pub(super) fn found_or_empty(
    spec: &Spec,
    reply: Reply,
    is_empty: bool,
) -> Result<Option<Reply>, Error> {
    let empty = (is_empty && spec.kind.is_collection()).then(|| Reply::Array(Vec::new()));
    Ok(found(spec, reply)?.or(empty))
}

/// Decompresses a string, if it is compressed.
#[inline]
pub fn plain(spec: &Spec, reply: Reply) -> Result<Reply, Error> {
    let Reply::Bytes(stored) = &reply else { return Ok(reply) };
    match spec.decompress(stored) {
        Ok(Cow::Borrowed(_)) => Ok(reply),
        Ok(Cow::Owned(plain)) => Ok(Reply::Bytes(plain)),
        Err(invalid) => Err(Error::stored(invalid)),
    }
}

/// Puts a collection into one order without repeats, whether it was read or loaded.
pub(super) fn in_order(kind: Kind, contents: Reply) -> Result<Reply, Error> {
    let mut parts = reply::alternating(contents)?;
    match kind {
        Kind::Set => {
            parts.sort_unstable_by(|a, b| bytes(a).cmp(bytes(b)));
            parts.dedup_by(|a, b| bytes(a) == bytes(b));
        }
        Kind::SortedSet => {
            // As in Redis, the last score of a member counts, and equal scores are ordered by bytes.
            let scored = parts.as_chunks().0.iter().map(|[member, score]| (bytes(member), score));
            let mut members = Vec::new();
            for (member, score) in BTreeMap::from_iter(scored) {
                members.push((reply::number::<f64>(score)? + 0.0, member, score));
            }
            members.sort_by(|a, b| a.0.total_cmp(&b.0));
            let pairs = members
                .into_iter()
                .map(|(_, member, score)| [Reply::Bytes(member.into()), score.clone()]);
            parts = pairs.flatten().collect();
        }
        _ => {}
    }
    Ok(Reply::Array(parts))
}

/// Refuses contents that are over the entry's `max_size`. In a collection, that bounds each item.
#[inline]
pub(super) fn check_size(spec: &Spec, contents: &Reply) -> Result<(), Invalid> {
    let (first_item, stride) = match spec.kind {
        Kind::Map => (1, 2),
        Kind::SortedSet => (0, 2),
        Kind::Set | Kind::List => (0, 1),
        _ => return codec::check_size(size(contents), spec.max_size),
    };
    let items = parts(contents).iter().skip(first_item).step_by(stride);
    codec::check_size(items.map(size).max().unwrap_or(0), spec.max_size)
}

/// The bytes of a string, or of all parts.
#[inline]
pub(crate) fn size(contents: &Reply) -> usize {
    match contents {
        Reply::Bytes(bytes) => bytes.len(),
        Reply::Array(parts) => parts.iter().map(size).sum(),
        _ => 0,
    }
}

/// Adds the name of the kind's write command, and the arguments with which that stores `contents`.
pub(super) fn write(spec: &Spec, contents: &Reply, call: Command) -> Command {
    let call = call.arg(spec.kind.write_command());
    if let Reply::Bytes(value) = contents {
        return call.arg(&*spec.compress(value));
    }
    if spec.kind != Kind::SortedSet {
        return call.args(parts(contents).iter().map(bytes));
    }
    let members = parts(contents).as_chunks().0.iter();
    members.fold(call, |call, [member, score]| call.arg(bytes(score)).arg(bytes(member)))
}

/// The parts of a record or a collection.
#[inline]
pub(crate) fn parts(contents: &Reply) -> &[Reply] {
    if let Reply::Array(parts) = contents { parts } else { &[] }
}

fn bytes(part: &Reply) -> &[u8] {
    reply::bytes(part).unwrap_or_default()
}
