//! Reads replies in both protocol versions, and turns values into arguments.

use redis::Value;

use super::{Error, Request};
use crate::codec::{Codec, Decode, Fields, Flat, FlatDecode, Pair, Writer, check_size};
use crate::{Invalid, Spread, Stored};

#[inline]
pub(crate) fn unless_error(reply: Value) -> Result<Value, Error> {
    match reply {
        Value::ServerError(error) => Err(redis::RedisError::from(error).into()),
        reply => Ok(reply),
    }
}

#[inline]
pub(crate) fn bytes(reply: &Value) -> Result<&[u8], Error> {
    match reply {
        Value::BulkString(bytes) => Ok(bytes),
        Value::SimpleString(text) => Ok(text.as_bytes()),
        _ => Err(Error::unexpected()),
    }
}

pub(crate) fn nothing(_: Value) -> Result<(), Error> {
    Ok(())
}

pub(crate) fn count(reply: Value) -> Result<u64, Error> {
    convert(&reply)
}

pub(crate) fn flag(reply: Value) -> Result<bool, Error> {
    Ok(!matches!(reply, Value::Nil | Value::Int(0)))
}

/// A number or a text, in whichever form the protocol gives it.
pub(crate) fn convert<T: redis::FromRedisValue>(reply: &Value) -> Result<T, Error> {
    T::from_redis_value_ref(reply).map_err(|_| Error::unexpected())
}

#[inline]
pub(crate) fn list(reply: Value) -> Result<Vec<Value>, Error> {
    match reply {
        Value::Array(items) | Value::Set(items) => Ok(items),
        Value::Nil => Ok(Vec::new()),
        _ => Err(Error::unexpected()),
    }
}

#[inline]
pub(crate) fn tuple<const N: usize>(reply: Value) -> Result<[Value; N], Error> {
    list(reply)?.try_into().map_err(|_| Error::unexpected())
}

/// Names and values in turn, whether they come so, as a map or as pairs.
#[inline]
pub(crate) fn alternating(reply: Value) -> Result<Vec<Value>, Error> {
    match reply {
        Value::Map(pairs) => Ok(pairs.into_iter().flat_map(<[Value; 2]>::from).collect()),
        Value::Array(items) if matches!(items.first(), Some(Value::Array(_))) => {
            let mut flat = Vec::with_capacity(items.len() * 2);
            for pair in items {
                flat.append(&mut list(pair)?);
            }
            Ok(flat)
        }
        reply => list(reply),
    }
}

#[inline]
pub(crate) fn pairs(alternating: &[Value]) -> impl Iterator<Item = Pair<'_>> + Clone {
    alternating
        .as_chunks()
        .0
        .iter()
        .map(|[name, value]| (bytes(name).unwrap_or_default(), bytes(value).unwrap_or_default()))
}

#[inline]
pub(crate) fn decode<E: Stored>(bytes: &[u8]) -> Result<E::Value, Invalid> {
    check_size(bytes.len(), E::SPEC.max_size)?;
    E::codec().read_plain(bytes)
}

#[inline]
pub(crate) fn value<E: Stored>(reply: &Value) -> Result<E::Value, Error> {
    decode::<E>(bytes(reply)?).map_err(Error::stored)
}

#[inline]
pub(crate) fn optional<E: Stored>(reply: Value) -> Result<Option<E::Value>, Error> {
    if matches!(reply, Value::Nil) { Ok(None) } else { value::<E>(&reply).map(Some) }
}

/// A value that the command has removed from Redis. If it is invalid, the error keeps it.
pub(crate) fn removed<E: Stored>(reply: Value) -> Result<Option<E::Value>, Error> {
    if matches!(reply, Value::Nil) {
        return Ok(None);
    }
    value::<E>(&reply)
        .map(Some)
        .map_err(|error| error.with_removed(bytes(&reply).unwrap_or_default()))
}

pub(crate) fn values<E: Stored>(reply: Value) -> Result<Vec<E::Value>, Error> {
    list(reply)?.iter().map(value::<E>).collect()
}

#[inline]
pub(crate) fn decode_flat<E: Spread>(alternating: &[Value]) -> Result<E::Value, Invalid> {
    let pairs = pairs(alternating);
    check_size(
        pairs.clone().map(|(name, value)| name.len() + value.len()).sum(),
        E::SPEC.max_size,
    )?;
    E::codec().read_flat(pairs)
}

/// Validates and encodes a value, and lends out its bytes.
#[inline]
pub(crate) fn encode<E: Stored, T>(
    value: &E::Input,
    then: impl FnOnce(&[u8]) -> T,
) -> Result<T, Invalid> {
    let mut out = Writer::new();
    E::codec().write_plain(value, &mut out)?;
    check_size(out.as_bytes().len(), E::SPEC.max_size)?;
    Ok(then(out.as_bytes()))
}

pub(crate) fn encode_flat<E: Spread>(value: &E::Input) -> Result<Fields, Invalid> {
    let fields = E::codec().encode_flat(value)?;
    check_size(fields.size(), E::SPEC.max_size)?;
    Ok(fields)
}

impl Request {
    /// Adds a value of the entry as an argument.
    #[inline]
    pub(crate) fn value<E: Stored>(self, value: &E::Input) -> Result<Self, Invalid> {
        encode::<E, _>(value, |bytes| self.arg(bytes))
    }

    pub(crate) fn fields(self, fields: &Fields) -> Self {
        fields.iter().fold(self, |request, (name, value)| request.arg(name).arg(value))
    }
}
