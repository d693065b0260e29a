//! All that a key holds, as one value. The engine's `contents` says how that is laid out.

use std::any::TypeId;
use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::op::Op;
use crate::catalogue::table::REPLACE;
use crate::engine::{contents, finite};
use crate::schema::codec::{self, Codec, Decode, Flat, FlatDecode, utf8};
use crate::typed::kind::{self, Cache, Kind, Kv, OrDefault, OrNone, Whole};
use crate::typed::member::FromStored;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Reply, reply};
use crate::{Entry, Error, Invalid, Key, Members, Spread, Stored};

/// A kind of key whose contents are one value.
pub trait Contents<E: Entry>: Kind + Sized {
    /// What a read returns.
    type Value: Send + Sync + 'static;
    /// What a loader returns. It differs from `Value` only where that has [`Member`](crate::Member)s.
    type Loaded: Borrow<Self::Input>;
    /// What a write takes.
    type Input: ?Sized;

    /// Reads contents whose size has been checked.
    #[doc(hidden)]
    fn decode(contents: &Reply) -> Result<Self::Value, Error>;

    /// Validates and encodes a value, whatever its size.
    #[doc(hidden)]
    fn encode(value: &Self::Input) -> Result<Reply, Invalid>;
}

/// A string or a hash, which `get_many` and a near cache can read.
pub trait Readable<E: Entry>: Contents<E> {
    /// What a read returns: an `Option<V>`, or a `V` if the entry has a default.
    type Found<V>;

    /// Checks and reads the reply to the kind's read command.
    #[doc(hidden)]
    #[inline]
    fn decode_reply(reply: Reply) -> Result<Option<Self::Value>, Error> {
        contents::found(E::SPEC, reply)?.as_ref().map(Self::decode).transpose()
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

/// A string or a record, whose value `set` replaces.
pub trait Writable<E: Entry>: Readable<E> {
    #[doc(hidden)]
    fn write_whole<T: HasTtl>(key: &Key<E, Self, T>, value: &Self::Input) -> Op<()>;
}

/// A cache that has `get_or_load`.
#[diagnostic::on_unimplemented(
    message = "`{E}` is not a cache, or it is a partial one, so it cannot be loaded"
)]
pub trait Loadable<E: Entry>: Contents<E> {}

#[diagnostic::do_not_recommend]
impl<E: Stored, V: 'static> Loadable<E> for kind::String<Cache, V> {}
#[diagnostic::do_not_recommend]
impl<E: Spread> Loadable<E> for kind::Record<Cache> {}

impl<E: Stored, R: 'static, V: 'static> Contents<E> for kind::String<R, V> {
    type Value = E::Value;
    type Loaded = E::Value;
    type Input = E::Input;

    #[inline]
    fn decode(contents: &Reply) -> Result<E::Value, Error> {
        item::<E>(contents)
    }

    fn encode(value: &E::Input) -> Result<Reply, Invalid> {
        E::codec().encode_plain(value).map(Reply::Bytes)
    }
}

impl<E: Spread, R: 'static> Contents<E> for kind::Record<R> {
    type Value = E::Value;
    type Loaded = E::Value;
    type Input = E::Input;

    fn decode(contents: &Reply) -> Result<E::Value, Error> {
        E::codec().read_flat(reply::pairs(contents::parts(contents))).map_err(Error::stored)
    }

    fn encode(value: &E::Input) -> Result<Reply, Invalid> {
        let fields = E::codec().encode_flat(value)?;
        let parts = fields.iter().flat_map(<[_; 2]>::from);
        Ok(Reply::Array(parts.map(|bytes| Reply::Bytes(bytes.to_vec())).collect()))
    }
}

impl<E: Stored, F: 'static, V: 'static> Contents<E> for kind::Map<F, V> {
    type Value = BTreeMap<String, E::Value>;
    type Loaded = Self::Value;
    type Input = Self::Value;

    fn decode(contents: &Reply) -> Result<Self::Value, Error> {
        let item = |(name, value)| Ok((utf8(name)?.to_owned(), E::codec().read_plain(value)?));
        let map: Result<_, Invalid> = reply::pairs(contents::parts(contents)).map(item).collect();
        map.map_err(|invalid| Error::stored(invalid.in_map()))
    }

    fn encode(map: &Self::Value) -> Result<Reply, Invalid> {
        let mut parts = Vec::with_capacity(2 * map.len());
        for (name, value) in map {
            let value = encode_item::<E>(value).map_err(Invalid::in_map)?;
            parts.extend([Reply::Bytes(name.as_str().into()), value]);
        }
        Ok(Reply::Array(parts))
    }
}

impl<E: Members> Contents<E> for kind::Set<Whole> {
    type Value = Vec<E::Member>;
    type Loaded = Vec<E::Value>;
    type Input = [E::Value];

    fn decode(contents: &Reply) -> Result<Self::Value, Error> {
        contents::parts(contents).iter().map(member::<E>).collect()
    }

    fn encode(members: &[E::Value]) -> Result<Reply, Invalid> {
        members.iter().map(encode_item::<E>).collect::<Result<_, _>>().map(Reply::Array)
    }
}

impl<E: Members> Contents<E> for kind::SortedSet<Whole> {
    type Value = Vec<(E::Member, f64)>;
    type Loaded = Vec<(E::Value, f64)>;
    type Input = [(E::Value, f64)];

    fn decode(contents: &Reply) -> Result<Self::Value, Error> {
        let scored = |[own, score]: &[Reply; 2]| Ok((member::<E>(own)?, reply::number(score)?));
        contents::parts(contents).as_chunks().0.iter().map(scored).collect()
    }

    fn encode(members: &Self::Input) -> Result<Reply, Invalid> {
        let mut parts = Vec::with_capacity(2 * members.len());
        for (member, score) in members {
            let score = Reply::Bytes(zmij::Buffer::new().format(finite(*score)?).into());
            parts.extend([encode_item::<E>(member)?, score]);
        }
        Ok(Reply::Array(parts))
    }
}

impl<E: Stored> Contents<E> for kind::List<Whole> {
    type Value = Vec<E::Value>;
    type Loaded = Self::Value;
    type Input = [E::Value];

    fn decode(contents: &Reply) -> Result<Self::Value, Error> {
        contents::parts(contents).iter().map(item::<E>).collect()
    }

    fn encode(items: &[E::Value]) -> Result<Reply, Invalid> {
        items.iter().map(encode_item::<E>).collect::<Result<_, _>>().map(Reply::Array)
    }
}

#[inline]
fn item<E: Stored>(reply: &Reply) -> Result<E::Value, Error> {
    E::codec().read_plain(reply::bytes(reply)?).map_err(Error::stored)
}

fn member<E: Members>(reply: &Reply) -> Result<E::Member, Error> {
    Ok(FromStored::from_stored(item::<E>(reply)?, reply::bytes(reply)?, TypeId::of::<E>()))
}

fn encode_item<E: Stored>(value: &E::Value) -> Result<Reply, Invalid> {
    E::codec().encode_plain(value.borrow()).map(Reply::Bytes)
}

macro_rules! collections {
    ($(impl[$($parameters:tt)*] $kind:ty, $input:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameters)*> Loadable<E> for $kind {}

        impl<$($parameters)*, T: TtlState> Key<E, $kind, T> {
            /// Validates and stores the whole collection, which may be empty. No load that began
            /// earlier stores its result.
            pub fn replace(&self, contents: &$input) -> Op<()>
            where
                T: HasTtl,
            {
                self.op(REPLACE, &[&<$kind as Contents<E>>::encode(contents)], reply::nothing)
            }
        }
    )*};
}

collections! {
    impl[E: Stored, V: 'static] kind::Map<Whole, V>, BTreeMap<String, E::Value>;
    impl[E: Members] kind::Set<Whole>, [E::Value];
    impl[E: Members] kind::SortedSet<Whole>, [(E::Value, f64)];
    impl[E: Stored] kind::List<Whole>, [E::Value];
}

macro_rules! optional {
    ($(impl[$($parameters:tt)*] $kind:ty, |$value:ident| $heap_size:expr;)*) => {$(
        impl<$($parameters)*> Readable<E> for $kind {
            type Found<Value> = Option<Value>;

            #[inline]
            fn found<Value>(value: Option<Value>) -> Result<Option<Value>, Error> {
                Ok(value)
            }

            fn heap_size($value: &Self::Value) -> usize {
                $heap_size
            }
        }
    )*};
}

optional! {
    impl[E: Stored, V: 'static] kind::String<Cache, V>, |value| E::codec().heap_size(value.borrow());
    impl[E: Stored, V: 'static] kind::String<Kv<OrNone>, V>, |value| E::codec().heap_size(value.borrow());
    impl[E: Spread, R: 'static] kind::Record<R>, |value| E::codec().heap_size(value.borrow());
    impl[E: Stored, F: 'static, V: 'static] kind::Map<F, V>, |map| codec::map(E::codec()).heap_size(map);
}

impl<E: Stored, I: 'static> Readable<E> for kind::String<Kv<OrDefault>, I> {
    type Found<V> = V;

    fn absent() -> Result<Option<E::Value>, Error> {
        E::codec().absent().map(Some).map_err(Error::stored)
    }

    #[inline]
    fn found<V>(value: Option<V>) -> Result<V, Error> {
        value.ok_or_else(Error::unexpected)
    }

    fn heap_size(value: &E::Value) -> usize {
        E::codec().heap_size(value.borrow())
    }
}

impl<E: Stored, R: 'static, V: 'static> Writable<E> for kind::String<R, V>
where
    Self: Readable<E, Input = E::Input>,
{
    fn write_whole<T: HasTtl>(key: &Key<E, Self, T>, value: &E::Input) -> Op<()> {
        key.set(value)
    }
}

impl<E: Spread, R: 'static> Writable<E> for kind::Record<R> {
    fn write_whole<T: HasTtl>(key: &Key<E, Self, T>, value: &E::Input) -> Op<()> {
        key.set(value)
    }
}
