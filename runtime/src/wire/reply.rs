//! Replies, in one form for both protocol versions.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::schema::codec::Pair;

/// What the server answered to one command.
#[derive(Clone, Default)]
pub enum Reply {
    /// Nothing.
    #[default]
    Nil,
    /// An integer. A boolean is 0 or 1.
    Int(i64),
    /// A string or a status. A double is its text.
    Bytes(Vec<u8>),
    /// An array or a set. A map is its names and values in turn.
    Array(Vec<Reply>),
    /// Why this one command failed. [`Error::server`] makes it from the server's error line.
    Error(Error),
}

impl Reply {
    #[inline]
    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// Whether it says that a key or a field is missing.
    pub(crate) fn is_empty(&self) -> bool {
        self.is_nil() || matches!(self, Self::Array(items) if items.is_empty())
    }
}

/// Shows no data.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nil => "Nil",
            Self::Int(_) => "Int(..)",
            Self::Bytes(_) => "Bytes(..)",
            Self::Array(_) => "Array(..)",
            Self::Error(_) => "Error(..)",
        })
    }
}

#[inline]
pub(crate) fn unless_error(reply: Reply) -> Result<Reply, Error> {
    match reply {
        Reply::Error(error) => Err(error),
        reply => Ok(reply),
    }
}

#[inline]
pub(crate) fn bytes(reply: &Reply) -> Result<&[u8], Error> {
    if let Reply::Bytes(bytes) = reply { Ok(bytes) } else { Err(Error::unexpected()) }
}

pub(crate) fn text(reply: &Reply) -> Result<&str, Error> {
    str::from_utf8(bytes(reply)?).map_err(|_| Error::unexpected())
}

/// A number, whether it comes as one or as text.
pub(crate) fn number<T: FromStr>(reply: &Reply) -> Result<T, Error> {
    let parsed = match reply {
        Reply::Int(number) => itoa::Buffer::new().format(*number).parse(),
        reply => text(reply)?.parse(),
    };
    parsed.map_err(|_| Error::unexpected())
}

pub(crate) fn optional_number<T: FromStr>(reply: Reply) -> Result<Option<T>, Error> {
    (!reply.is_nil()).then(|| number(&reply)).transpose()
}

pub(crate) fn nothing(_: Reply) -> Result<(), Error> {
    Ok(())
}

/// A miss counts as 0.
pub(crate) fn count(reply: Reply) -> Result<u64, Error> {
    if reply.is_nil() { Ok(0) } else { number(&reply) }
}

pub(crate) fn flag(reply: Reply) -> Result<bool, Error> {
    Ok(!matches!(reply, Reply::Nil | Reply::Int(0)))
}

#[inline]
pub(crate) fn list(reply: Reply) -> Result<Vec<Reply>, Error> {
    match reply {
        Reply::Array(items) => Ok(items),
        Reply::Nil => Ok(Vec::new()),
        _ => Err(Error::unexpected()),
    }
}

#[inline]
pub(crate) fn tuple<const N: usize>(reply: Reply) -> Result<[Reply; N], Error> {
    list(reply)?.try_into().map_err(|_| Error::unexpected())
}

/// Names and values in turn, whether they come so or as pairs.
#[inline]
pub(crate) fn alternating(reply: Reply) -> Result<Vec<Reply>, Error> {
    let items = list(reply)?;
    if !matches!(items.first(), Some(Reply::Array(_))) {
        return Ok(items);
    }
    let mut flat = Vec::with_capacity(items.len() * 2);
    for pair in items {
        flat.append(&mut list(pair)?);
    }
    Ok(flat)
}

#[inline]
pub(crate) fn pairs(alternating: &[Reply]) -> impl Iterator<Item = Pair<'_>> + Clone {
    let pairs = alternating.as_chunks().0.iter();
    pairs.map(|[name, value]| (bytes(name).unwrap_or_default(), bytes(value).unwrap_or_default()))
}

/// The value that follows `name`, in a reply that has names and values in turn.
pub fn field<'a>(alternating: &'a [Reply], name: &str) -> Option<&'a Reply> {
    let mut pairs = alternating.as_chunks().0.iter();
    pairs
        .find(|[own, _]| bytes(own).is_ok_and(|own| own == name.as_bytes()))
        .map(|[_, value]| value)
}
