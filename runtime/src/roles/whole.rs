//! Values that are read and written whole: strings, records, and for reading also maps.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use redis::Value;

use crate::codec::{Codec, Decode, utf8};
use crate::kind::{self, Kind};
use crate::ops::{HasTtl, reply};
use crate::{Entry, Error, Invalid, Key, Op, Spread, Stored};

/// A kind of key whose value one command reads.
pub trait Readable<E: Entry>: Kind + Sized {
    /// The value.
    type Value: Send + Sync + 'static;
    /// What a read gives: an `Option<V>`, or a `V` if the entry has a default.
    type Found<V>;

    #[doc(hidden)]
    const READ: &'static str;

    #[doc(hidden)]
    fn decode(reply: Value) -> Result<Option<Self::Value>, Error>;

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

    /// The value as a read of it would reply.
    #[doc(hidden)]
    fn encode(value: &Self::Input) -> Result<Value, Invalid>;

    #[doc(hidden)]
    fn set<T: HasTtl>(key: &Key<E, Self, T>, value: &Self::Input) -> Op<()>;
}

macro_rules! strings {
    ($kind:ident, $($rest:tt)*) => {
        impl<E: Stored> Readable<E> for kind::$kind {
            type Value = E::Value;
            const READ: &'static str = "GET";

            #[inline]
            fn decode(reply: Value) -> Result<Option<E::Value>, Error> {
                reply::optional::<E>(reply)
            }

            fn heap_size(value: &E::Value) -> usize {
                E::codec().heap_size(value.borrow())
            }

            $($rest)*
        }

        impl<E: Stored> Writable<E> for kind::$kind {
            type Input = E::Input;

            fn encode(value: &E::Input) -> Result<Value, Invalid> {
                reply::encode::<E, _>(value, |bytes| Value::BulkString(bytes.to_vec()))
            }

            fn set<T: HasTtl>(key: &Key<E, Self, T>, value: &E::Input) -> Op<()> {
                key.set(value)
            }
        }
    };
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

strings! { String, optional!(); }
strings! {
    StringOrDefault,

    type Found<V> = V;

    fn absent() -> Result<Option<E::Value>, Error> {
        E::codec().absent().map(Some).map_err(Error::stored)
    }

    #[inline]
    fn found<V>(value: Option<V>) -> Result<V, Error> {
        value.ok_or_else(Error::unexpected)
    }
}

impl<E: Spread> Readable<E> for kind::Record {
    type Value = E::Value;
    const READ: &'static str = "HGETALL";

    optional!();

    fn decode(reply: Value) -> Result<Option<E::Value>, Error> {
        let fields = reply::alternating(reply)?;
        (!fields.is_empty())
            .then(|| reply::decode_flat::<E>(&fields))
            .transpose()
            .map_err(Error::stored)
    }

    fn heap_size(value: &E::Value) -> usize {
        E::codec().heap_size(value.borrow())
    }
}

impl<E: Spread> Writable<E> for kind::Record {
    type Input = E::Input;

    fn encode(value: &E::Input) -> Result<Value, Invalid> {
        let fields = reply::encode_flat::<E>(value)?;
        Ok(Value::Array(
            fields
                .iter()
                .flat_map(<[_; 2]>::from)
                .map(|bytes| Value::BulkString(bytes.to_vec()))
                .collect(),
        ))
    }

    fn set<T: HasTtl>(key: &Key<E, Self, T>, value: &E::Input) -> Op<()> {
        key.set(value)
    }
}

impl<E: Stored> Readable<E> for kind::Map {
    type Value = BTreeMap<String, E::Value>;
    const READ: &'static str = "HGETALL";

    optional!();

    fn decode(reply: Value) -> Result<Option<Self::Value>, Error> {
        let fields = reply::alternating(reply)?;
        (!fields.is_empty())
            .then(|| fields.chunks_exact(2).map(map_item::<E>).collect())
            .transpose()
    }

    fn heap_size(map: &Self::Value) -> usize {
        crate::codec::map(E::codec()).heap_size(map)
    }
}

/// Reads one name and value of a hash that holds a map.
pub(super) fn map_item<E: Stored>(pair: &[Value]) -> Result<(String, E::Value), Error> {
    let [name, value] = pair else { return Err(Error::unexpected()) };
    let (name, value) = (reply::bytes(name)?, reply::bytes(value)?);
    let item = utf8(name).and_then(|name| Ok((name.to_owned(), reply::decode::<E>(value)?)));
    item.map_err(|invalid| Error::stored(invalid.in_map()))
}
