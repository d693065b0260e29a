//! Values that are read and written whole: strings, records, and for reading also maps.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::op::Op;
use super::plan::Plan;
use super::{map, values};
use crate::catalogue::table::GET_MANY_HASHES;
use crate::schema::codec::{Codec, Decode, Flat, FlatDecode, check_size};
use crate::typed::kind::{self, Cache, Kind, Kv, OrDefault, OrNone};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Reply, reply};
use crate::{Entry, Error, Invalid, Key, Spread, Stored};

/// A kind of key whose value one command reads.
pub trait Readable<E: Entry>: Kind + Sized {
    /// The value.
    type Value: Send + Sync + 'static;
    /// What a read returns: an `Option<V>`, or a `V` if the entry has a default.
    type Found<V>;

    #[doc(hidden)]
    const READ: &'static str;

    #[doc(hidden)]
    fn plan_read<T: TtlState>(key: &Key<E, Self, T>) -> Plan;

    /// Reads a reply that is not empty, whatever its size.
    #[doc(hidden)]
    fn parse_reply(reply: &Reply) -> Result<Self::Value, Error>;

    #[doc(hidden)]
    #[inline]
    fn decode_reply(reply: Reply) -> Result<Option<Self::Value>, Error> {
        // The limit of a map is on each of its values.
        if Self::KIND != crate::catalogue::Kind::Map {
            check_size(values::size(&reply), E::SPEC.max_size).map_err(Error::stored)?;
        }
        (!reply.is_empty()).then(|| Self::parse_reply(&reply)).transpose()
    }

    /// What a missing key reads as.
    #[doc(hidden)]
    fn absent() -> Result<Option<Self::Value>, Error> {
        Ok(None)
    }

    #[doc(hidden)]
    fn found<V>(value: Option<V>) -> Result<Self::Found<V>, Error>;

    #[doc(hidden)]
    fn heap_size(value: &Self::Value) -> usize;
}

/// A kind of key whose value one operation replaces.
pub trait Writable<E: Entry>: Readable<E, Value: Borrow<Self::Input>> {
    /// What a write takes.
    type Input: ?Sized;

    /// The value as a read of it would reply, whatever its size.
    #[doc(hidden)]
    fn encode_reply(value: &Self::Input) -> Result<Reply, Invalid>;

    #[doc(hidden)]
    fn write_whole<T: HasTtl>(key: &Key<E, Self, T>, value: &Self::Input) -> Op<()>;
}

/// A cache that has `get_or_load`.
#[diagnostic::on_unimplemented(
    message = "`{E}` is not a cache of a string or a record, so it cannot be loaded"
)]
pub trait Loadable<E: Entry>: Writable<E> {}

#[diagnostic::do_not_recommend]
impl<E: Stored, V: 'static> Loadable<E> for kind::String<Cache, V> {}
#[diagnostic::do_not_recommend]
impl<E: Spread> Loadable<E> for kind::Record<Cache> {}

macro_rules! strings {
    ($role:ty, $($rest:tt)*) => {
        impl<E: Stored, I: 'static> Readable<E> for kind::String<$role, I> {
            type Value = E::Value;
            const READ: &'static str = "GET";

            #[inline]
            fn plan_read<T: TtlState>(key: &Key<E, Self, T>) -> Plan {
                key.read_string()
            }

            #[inline]
            fn parse_reply(reply: &Reply) -> Result<E::Value, Error> {
                E::codec().read_plain(reply::bytes(reply)?).map_err(Error::stored)
            }

            fn heap_size(value: &E::Value) -> usize {
                E::codec().heap_size(value.borrow())
            }

            $($rest)*
        }
    };
}

impl<E: Stored, R: 'static, V: 'static> Writable<E> for kind::String<R, V>
where
    Self: Readable<E, Value = E::Value>,
{
    type Input = E::Input;

    fn encode_reply(value: &E::Input) -> Result<Reply, Invalid> {
        E::codec().encode_plain(value).map(Reply::Bytes)
    }

    fn write_whole<T: HasTtl>(key: &Key<E, Self, T>, value: &E::Input) -> Op<()> {
        key.set(value)
    }
}

macro_rules! optional {
    () => {
        type Found<V> = Option<V>;

        #[inline]
        fn found<V>(value: Option<V>) -> Result<Option<V>, Error> {
            Ok(value)
        }
    };
}

macro_rules! hashes {
    () => {
        const READ: &'static str = "HGETALL";

        optional!();

        fn plan_read<T: TtlState>(key: &Key<E, Self, T>) -> Plan {
            key.plan(GET_MANY_HASHES, key.start(GET_MANY_HASHES))
        }
    };
}

strings! { Cache, optional!(); }
strings! { Kv<OrNone>, optional!(); }
strings! {
    Kv<OrDefault>,

    type Found<V> = V;

    fn absent() -> Result<Option<E::Value>, Error> {
        E::codec().absent().map(Some).map_err(Error::stored)
    }

    #[inline]
    fn found<V>(value: Option<V>) -> Result<V, Error> {
        value.ok_or_else(Error::unexpected)
    }
}

impl<E: Spread, R: 'static> Readable<E> for kind::Record<R> {
    type Value = E::Value;

    hashes!();

    fn parse_reply(reply: &Reply) -> Result<E::Value, Error> {
        let Reply::Array(fields) = reply else { return Err(Error::unexpected()) };
        E::codec().read_flat(reply::pairs(fields)).map_err(Error::stored)
    }

    fn heap_size(value: &E::Value) -> usize {
        E::codec().heap_size(value.borrow())
    }
}

impl<E: Spread, R: 'static> Writable<E> for kind::Record<R> {
    type Input = E::Input;

    fn encode_reply(value: &E::Input) -> Result<Reply, Invalid> {
        let fields = E::codec().encode_flat(value)?;
        let parts = fields.iter().flat_map(<[_; 2]>::from);
        Ok(Reply::Array(parts.map(|bytes| Reply::Bytes(bytes.to_vec())).collect()))
    }

    fn write_whole<T: HasTtl>(key: &Key<E, Self, T>, value: &E::Input) -> Op<()> {
        key.set(value)
    }
}

impl<E: Stored, R: 'static, I: 'static> Readable<E> for kind::Map<R, I> {
    type Value = BTreeMap<String, E::Value>;

    hashes!();

    fn parse_reply(reply: &Reply) -> Result<Self::Value, Error> {
        let Reply::Array(fields) = reply else { return Err(Error::unexpected()) };
        fields.chunks_exact(2).map(map::item::<E>).collect()
    }

    fn heap_size(map: &Self::Value) -> usize {
        crate::schema::codec::map(E::codec()).heap_size(map)
    }
}
