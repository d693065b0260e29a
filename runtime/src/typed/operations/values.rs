//! Decodes replies into an entry's values.

use std::any::TypeId;

use crate::engine::contents;
use crate::schema::codec::{Decode, FlatDecode, check_size};
use crate::typed::member::FromStored;
use crate::wire::{Reply, reply};
use crate::{Error, Invalid, Members, Spread, Stored};

#[inline]
pub(crate) fn decode<E: Stored>(bytes: &[u8]) -> Result<E::Value, Invalid> {
    check_size(bytes.len(), E::SPEC.max_size)?;
    E::codec().read_plain(bytes)
}

#[inline]
pub(crate) fn decode_flat<E: Spread>(alternating: &[Reply]) -> Result<E::Value, Invalid> {
    check_size(alternating.iter().map(contents::size).sum(), E::SPEC.max_size)?;
    E::codec().read_flat(reply::pairs(alternating))
}

#[inline]
pub(super) fn value<E: Stored>(reply: &Reply) -> Result<E::Value, Error> {
    decode::<E>(reply::bytes(reply)?).map_err(Error::stored)
}

#[inline]
pub(super) fn optional<E: Stored>(reply: Reply) -> Result<Option<E::Value>, Error> {
    (!reply.is_nil()).then(|| value::<E>(&reply)).transpose()
}

pub(super) fn list<E: Stored>(reply: Reply) -> Result<Vec<E::Value>, Error> {
    reply::list(reply)?.iter().map(value::<E>).collect()
}

#[inline]
pub(super) fn member<E: Members>(reply: &Reply) -> Result<E::Member, Error> {
    Ok(FromStored::from_stored(value::<E>(reply)?, reply::bytes(reply)?, TypeId::of::<E>()))
}

/// A value that the command has removed from Redis. If it is invalid, the error keeps it.
pub(super) fn removed<E: Stored>(reply: &Reply) -> Result<E::Value, Error> {
    let bytes = reply::bytes(reply)?;
    decode::<E>(bytes).map_err(|invalid| Error::stored(invalid).with_removed(bytes).of(E::SPEC))
}

pub(super) fn removed_one<E: Stored>(reply: Reply) -> Result<Option<E::Value>, Error> {
    (!reply.is_nil()).then(|| removed::<E>(&reply)).transpose()
}

/// Each has a result of its own, so that an invalid one does not lose the others.
pub(super) fn removed_many<E: Stored>(reply: Reply) -> Result<Vec<Result<E::Value, Error>>, Error> {
    Ok(reply::list(reply)?.iter().map(removed::<E>).collect())
}
