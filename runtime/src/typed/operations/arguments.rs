//! Encodes what a method takes into what the engine takes.

use std::any::TypeId;
use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::values;
use crate::engine::{Argument, Rewrite};
use crate::schema::codec::{Codec, Decode, Fields, Flat, Writer};
use crate::typed::member::Origin;
use crate::wire::Reply;
use crate::{AsMember, Invalid, Spread, Stored, StreamId};

/// What owns the bytes of an [`Argument`].
pub(super) trait AsArgument {
    fn as_argument(&self) -> Result<Argument<'_>, Invalid>;
}

macro_rules! arguments {
    ($($type:ty => |$value:ident| $argument:expr;)*) => {$(
        impl AsArgument for $type {
            #[inline]
            fn as_argument(&self) -> Result<Argument<'_>, Invalid> {
                let $value = self;
                Ok($argument)
            }
        }
    )*};
}

arguments! {
    Argument<'_> => |argument| *argument;
    Writer => |value| Argument::Bytes(value.as_bytes());
    Vec<u8> => |value| Argument::Bytes(value);
    Option<Vec<u8>> => |value| value.as_deref().map_or(Argument::None, Argument::Bytes);
    &str => |name| Argument::Bytes(name.as_bytes());
    Vec<Vec<u8>> => |items| Argument::List(items);
    Vec<(Vec<u8>, f64)> => |members| Argument::Scored(members);
    (Fields, &[&str]) => |record| Argument::Fields(&record.0, record.1);
    Reply => |contents| Argument::Contents(contents);
    u32 => |count| Argument::Count((*count).into());
    u64 => |amount| Argument::Count(*amount);
    i64 => |by| Argument::Increment(*by);
    f64 => |score| Argument::Score(*score);
    StreamId => |id| Argument::Id(*id);
}

impl<T: AsArgument> AsArgument for Result<T, Invalid> {
    #[inline]
    fn as_argument(&self) -> Result<Argument<'_>, Invalid> {
        self.as_ref().map_err(Clone::clone)?.as_argument()
    }
}

#[inline]
pub(super) fn value<E: Stored>(value: &E::Input) -> Result<Writer, Invalid> {
    let mut out = Writer::new();
    E::codec().write_plain(value, &mut out)?;
    Ok(out)
}

pub(super) fn values<'a, E: Stored, V: Borrow<E::Input> + ?Sized + 'a>(
    values: impl IntoIterator<Item = &'a V>,
) -> Result<Vec<Vec<u8>>, Invalid> {
    values.into_iter().map(|value| E::codec().encode_plain(value.borrow())).collect()
}

/// A member, in the bytes that it was read from if there are any.
pub(super) fn member<E: Stored, W>(
    member: &(impl AsMember<E::Input, W> + ?Sized),
) -> Result<Vec<u8>, Invalid> {
    let (value, origin) = member.as_member();
    let Some(Origin { stored, entry }) = origin else { return E::codec().encode_plain(value) };
    if *entry == TypeId::of::<E>() {
        return Ok(stored.to_vec());
    }
    // Another entry may have other bounds, or another encoding.
    let own = E::codec().encode_plain(value)?;
    let is_same = Rewriter::<E>::NEW.rewrite(stored).is_ok_and(|rewritten| rewritten == own);
    Ok(if is_same { stored.to_vec() } else { own })
}

pub(super) fn members<'a, E: Stored, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
    members: impl IntoIterator<Item = &'a V>,
) -> Result<Vec<Vec<u8>>, Invalid> {
    members.into_iter().map(member::<E, W>).collect()
}

pub(super) fn scored<'a, E: Stored, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
    members: impl IntoIterator<Item = (&'a V, f64)>,
) -> Result<Vec<(Vec<u8>, f64)>, Invalid> {
    members.into_iter().map(|(own, score)| Ok((member::<E, W>(own)?, score))).collect()
}

pub(super) fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Vec<u8>> {
    names.into_iter().map(|name| name.as_ref().into()).collect()
}

/// A map's names and values in turn.
pub(super) fn items<'a, E: Stored, V: Borrow<E::Input> + ?Sized + 'a>(
    items: impl IntoIterator<Item = (impl AsRef<str>, &'a V)>,
) -> Result<Vec<Vec<u8>>, Invalid> {
    let mut parts = Vec::new();
    for (name, value) in items {
        parts.extend([name.as_ref().into(), E::codec().encode_plain(value.borrow())?]);
    }
    Ok(parts)
}

pub(super) fn fields<E: Spread>(
    value: &E::Input,
) -> Result<(Fields, &'static [&'static str]), Invalid> {
    Ok((E::codec().encode_flat(value)?, E::codec().names()))
}

pub(super) fn ranks(range: impl RangeBounds<u64>) -> Argument<'static> {
    Argument::Ranks(range.start_bound().cloned(), range.end_bound().cloned())
}

pub(super) fn scores(range: impl RangeBounds<f64>) -> Argument<'static> {
    Argument::Scores(range.start_bound().cloned(), range.end_bound().cloned())
}

pub(super) fn ids(range: impl RangeBounds<StreamId>) -> Argument<'static> {
    Argument::Ids(range.start_bound().cloned(), range.end_bound().cloned())
}

/// The codec of `E`, for the engine.
pub(super) struct Rewriter<E>(PhantomData<fn() -> E>);

impl<E: Stored> Rewriter<E> {
    pub const NEW: &'static dyn Rewrite = &Self(PhantomData);
}

impl<E: Stored> Rewrite for Rewriter<E> {
    fn rewrite(&self, stored: &[u8]) -> Result<Vec<u8>, Invalid> {
        E::codec().encode_plain(values::decode::<E>(stored)?.borrow())
    }

    fn default(&self) -> Option<Vec<u8>> {
        E::codec().encode_plain(E::codec().absent().ok()?.borrow()).ok()
    }
}
