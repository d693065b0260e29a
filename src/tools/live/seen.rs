//! What is found out about one key.

use std::time::Duration;

use keyplan_runtime::Reply;
use keyplan_runtime::codec::Pair;

use super::node::{refusal, text};
use crate::model::{STRUCTURES, Structure};

/// The most that is read of one key, and about the most in one exchange.
pub(crate) const MAX_READ: u64 = 4 << 20;
/// How many items of a collection are checked.
pub(crate) const SAMPLE: u64 = 100;

/// What to find out about a key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interest {
    /// Its structure and its size.
    Outline,
    /// Its TTL too, and its contents if it has this structure.
    Contents(Structure),
    /// Its TTL and its contents, whatever its structure.
    Everything,
    /// Its structure, its size and its TTL.
    Lifetime,
    /// Its structure, its size, and its length if it is a stream.
    Length,
}

impl Interest {
    pub fn has_ttl(self) -> bool {
        matches!(self, Self::Contents(_) | Self::Everything | Self::Lifetime)
    }
}

/// What was found out about a key.
pub(crate) struct Seen<T> {
    pub key: Vec<u8>,
    pub tag: T,
    pub interest: Interest,
    /// `None` for a module's type, or if the server did not say.
    pub structure: Option<Structure>,
    /// `None` if it was not asked for or not given. The inner `None` is a key that never expires.
    pub ttl: Option<Option<Duration>>,
    pub bytes: Option<u64>,
    /// Of a string in bytes, and of anything else in items. Known if the contents were wanted.
    pub len: u64,
    pub contents: Contents,
    pub groups: Vec<Group>,
    /// The code of an error that the server gave in place of an answer about this key.
    pub refusal: Option<String>,
}

impl<T> Seen<T> {
    /// Takes the reply of `TYPE`, and returns whether the key exists.
    pub fn take_type(&mut self, reply: Reply) -> bool {
        let reply = self.unless_refused(reply);
        let Some(name) = reply.as_ref().and_then(text) else { return true };
        self.structure =
            STRUCTURES.iter().find(|(known, _)| *known == name).map(|&(_, structure)| structure);
        name != "none"
    }

    /// Notes a refusal. `WRONGTYPE` does not count as one, since `TYPE` finds the structure out.
    pub fn unless_refused(&mut self, reply: Reply) -> Option<Reply> {
        let Some(code) = refusal(&reply) else { return Some(reply) };
        if code != "WRONGTYPE" {
            self.refusal = Some(code.to_owned());
        }
        None
    }
}

pub(crate) enum Contents {
    Unread,
    TooLarge,
    Value(Vec<u8>),
    Members(Vec<Vec<u8>>),
    /// Of a hash, with whether these are all.
    Fields(Fields, bool),
    /// Of a stream: the oldest and the newest.
    Entries(Vec<(Id, Fields)>),
}

/// Names and values in turn.
pub(crate) struct Fields(pub Vec<Vec<u8>>);

/// The two numbers of a stream id.
pub(crate) type Id = (u64, u64);

pub(crate) struct Group {
    pub name: String,
    pub pending: u64,
    pub lag: Option<u64>,
    pub last_delivered: Id,
    pub oldest_pending: Option<Id>,
}

impl Fields {
    pub fn pairs(&self) -> Vec<Pair<'_>> {
        self.0.chunks_exact(2).map(|pair| (&pair[0][..], &pair[1][..])).collect()
    }
}
