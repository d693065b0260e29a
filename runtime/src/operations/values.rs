//! Turns replies into an entry's values, and values into arguments.

use std::any::TypeId;
use std::borrow::Borrow;

use crate::schema::codec::{Codec, Decode, Fields, Flat, FlatDecode, Writer, check_size};
use crate::typed::member::{FromStored, Origin};
use crate::wire::{Command, Reply, reply};
use crate::{AsMember, Error, Invalid, Members, Spread, Stored};

#[inline]
pub(crate) fn decode<E: Stored>(bytes: &[u8]) -> Result<E::Value, Invalid> {
    check_size(bytes.len(), E::SPEC.max_size)?;
    E::codec().read_plain(bytes)
}

#[inline]
pub(crate) fn value<E: Stored>(reply: &Reply) -> Result<E::Value, Error> {
    decode::<E>(reply::bytes(reply)?).map_err(Error::stored)
}

#[inline]
pub(crate) fn optional<E: Stored>(reply: Reply) -> Result<Option<E::Value>, Error> {
    (!reply.is_nil()).then(|| value::<E>(&reply)).transpose()
}

#[inline]
pub(crate) fn member<E: Members>(reply: &Reply) -> Result<E::Member, Error> {
    Ok(FromStored::from_stored(value::<E>(reply)?, reply::bytes(reply)?, TypeId::of::<E>()))
}

/// A value that the command has removed from Redis. If it is invalid, the error keeps it.
pub(crate) fn removed<E: Stored>(reply: &Reply) -> Result<E::Value, Error> {
    let bytes = reply::bytes(reply)?;
    decode::<E>(bytes).map_err(|invalid| Error::stored(invalid).with_removed(bytes).of(E::SPEC))
}

pub(crate) fn removed_one<E: Stored>(reply: Reply) -> Result<Option<E::Value>, Error> {
    (!reply.is_nil()).then(|| removed::<E>(&reply)).transpose()
}

/// Each has a result of its own, so that an invalid one does not lose the others.
pub(crate) fn removed_many<E: Stored>(reply: Reply) -> Result<Vec<Result<E::Value, Error>>, Error> {
    Ok(reply::list(reply)?.iter().map(removed::<E>).collect())
}

pub(crate) fn list<E: Stored>(reply: Reply) -> Result<Vec<E::Value>, Error> {
    reply::list(reply)?.iter().map(value::<E>).collect()
}

/// The bytes of a string, or of all names and values.
#[inline]
pub(crate) fn size(reply: &Reply) -> usize {
    match reply {
        Reply::Bytes(bytes) => bytes.len(),
        Reply::Array(parts) => parts.iter().map(size).sum(),
        _ => 0,
    }
}

#[inline]
pub(crate) fn decode_flat<E: Spread>(alternating: &[Reply]) -> Result<E::Value, Invalid> {
    check_size(alternating.iter().map(size).sum(), E::SPEC.max_size)?;
    E::codec().read_flat(reply::pairs(alternating))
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

/// Whether `stored` is any spelling of the value that the entry writes as `written`.
pub(crate) fn spells<E: Stored>(stored: &[u8], written: &[u8]) -> bool {
    let rewritten = |value: E::Value| encode::<E, _>(value.borrow(), |bytes| bytes == written);
    stored == written || decode::<E>(stored).and_then(rewritten) == Ok(true)
}

pub(crate) fn encode_flat<E: Spread>(value: &E::Input) -> Result<Fields, Invalid> {
    let fields = E::codec().encode_flat(value)?;
    check_size(fields.size(), E::SPEC.max_size)?;
    Ok(fields)
}

impl Command {
    /// Adds a value of the entry as an argument.
    #[inline]
    pub(crate) fn value<E: Stored>(self, value: &E::Input) -> Result<Self, Invalid> {
        encode::<E, _>(value, |bytes| self.arg(bytes))
    }

    /// Adds a member of the entry, in the bytes that it was read from if there are any.
    #[inline]
    pub(crate) fn member<E: Stored, W>(
        self,
        member: &(impl AsMember<E::Input, W> + ?Sized),
    ) -> Result<Self, Invalid> {
        let (value, Some(Origin { stored, entry })) = member.as_member() else {
            return self.value::<E>(member.as_member().0);
        };
        // Another entry may have other bounds, or another encoding.
        let is_same = *entry == TypeId::of::<E>()
            || spells::<E>(stored, &encode::<E, _>(value, <[u8]>::to_vec)?);
        if is_same { Ok(self.arg(&**stored)) } else { self.value::<E>(value) }
    }

    pub(crate) fn fields(self, fields: &Fields) -> Self {
        fields.iter().fold(self, |command, (name, value)| command.arg(name).arg(value))
    }
}
