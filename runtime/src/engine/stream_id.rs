//! The ids of stream entries.

use std::fmt;
use std::str::FromStr;

use crate::schema::codec::{Decode, U64, digits_only};
use crate::wire::{Command, Reply, Word, reply};
use crate::{Error, Invalid};

/// The id of a stream entry, written `millis-sequence`. Ids are ordered as their entries are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId {
    /// The server's time when the entry was added, in milliseconds since 1970.
    pub millis: u64,
    /// Counts the entries within one millisecond.
    pub sequence: u64,
}

impl StreamId {
    /// Before every entry.
    pub const MIN: Self = Self { millis: 0, sequence: 0 };
    /// The greatest id.
    pub const MAX: Self = Self { millis: u64::MAX, sequence: u64::MAX };

    #[inline]
    fn parse(text: &[u8]) -> Option<Self> {
        let (millis, sequence) = text.split_at(text.iter().position(|&byte| byte == b'-')?);
        Some(Self {
            millis: digits_only(U64).read_plain(millis).ok()?,
            sequence: digits_only(U64).read_plain(&sequence[1..]).ok()?,
        })
    }

    #[inline]
    #[doc(hidden)]
    pub fn from_reply(reply: &Reply) -> Result<Self, Error> {
        Self::parse(reply::bytes(reply)?).ok_or_else(Error::unexpected)
    }

    fn step(self, by: i128) -> Option<Self> {
        let both =
            (u128::from(self.millis) << 64 | u128::from(self.sequence)).checked_add_signed(by)?;
        Some(Self { millis: (both >> 64) as u64, sequence: both as u64 })
    }

    pub(super) fn next(self) -> Option<Self> {
        self.step(1)
    }

    pub(super) fn previous(self) -> Option<Self> {
        self.step(-1)
    }
}

impl FromStr for StreamId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::parse(text.as_bytes())
            .ok_or_else(|| Invalid::new("a stream id, such as 1700000000000-0"))
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.sequence)
    }
}

impl fmt::Debug for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Word for StreamId {
    fn write(&self, command: &mut Command) {
        let mut text = arrayvec::ArrayString::<41>::new();
        text.push_str(itoa::Buffer::new().format(self.millis));
        text.push('-');
        text.push_str(itoa::Buffer::new().format(self.sequence));
        command.push(text.as_bytes());
    }
}

/// Each id with its names and values in turn. The raw reply keeps repeated and binary names.
pub fn raw_entries(reply: Reply) -> Result<Vec<(StreamId, Vec<Reply>)>, Error> {
    let entry = |entry| {
        let [id, fields] = reply::tuple(entry)?;
        Ok((StreamId::from_reply(&id)?, reply::list(fields)?))
    };
    reply::list(reply)?.into_iter().map(entry).collect()
}
