//! `extern` types, which the application defines.

use std::any::type_name;
use std::error::Error;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use super::{BYTES, Codec, Decode, Form, JSON, Json, Reader, Writer, serde_reader};
use crate::Invalid;

/// A guess at how much larger an opaque type is in memory than encoded.
const GROWTH: usize = 3;

/// The codec of an `extern` type that is stored as JSON, through serde.
#[derive(Debug)]
pub struct Extern<T>(PhantomData<fn() -> T>);

/// The serde form of `T`.
pub const fn external<T>() -> Extern<T> {
    Extern(PhantomData)
}

impl<T: DeserializeOwned> Decode for Extern<T> {
    type Value = T;

    fn form(&self) -> Form {
        Form::Json
    }

    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        serde_reader::read(json.raw(false)?.0)
    }
}

impl<T: Serialize + DeserializeOwned> Codec for Extern<T> {
    type Input = T;

    fn heap_size(&self, value: &T) -> usize {
        serde_json::to_vec(value).map_or(0, |json| json.len() * GROWTH)
    }

    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        JSON.write_json(&Json::from_serde(value)?, out)
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        value.serialize(to)
    }
}

/// An application's own encoding of `T`, named by `codec` in the registry.
///
/// An error counts as an invalid value. Its text is dropped, because it may quote the value.
pub trait BytesCodec<T> {
    /// The bytes to store.
    fn encode(value: &T) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>>;

    /// Reads stored bytes, which anyone may have written.
    fn decode(bytes: &[u8]) -> Result<T, Box<dyn Error + Send + Sync>>;
}

/// The codec of an `extern` type that has a [`BytesCodec`].
#[derive(Debug)]
pub struct Custom<T, C>(PhantomData<fn() -> (T, C)>);

/// `T` in the encoding of `C`.
pub const fn custom<T, C>() -> Custom<T, C> {
    Custom(PhantomData)
}

impl<T, C: BytesCodec<T>> Custom<T, C> {
    fn encode(value: &T) -> Result<Vec<u8>, Invalid> {
        C::encode(value).map_err(|_| Self::refuse("encode"))
    }

    #[cold]
    fn refuse(verb: &str) -> Invalid {
        Invalid::new(format!("a `{}` that `{}` can {verb}", type_name::<T>(), type_name::<C>()))
    }
}

impl<T, C: BytesCodec<T>> Decode for Custom<T, C> {
    type Value = T;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        self.read_plain(&BYTES.read_json(json)?)
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        C::decode(bytes).map_err(|_| Self::refuse("decode"))
    }
}

impl<T, C: BytesCodec<T>> Codec for Custom<T, C> {
    type Input = T;

    fn heap_size(&self, value: &T) -> usize {
        Self::encode(value).map_or(0, |bytes| bytes.len() * GROWTH)
    }

    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        BYTES.write_json(&Self::encode(value)?, out)
    }

    fn write_plain(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        BYTES.write_plain(&Self::encode(value)?, out)
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&Self::encode(value).map_err(serde::ser::Error::custom)?)
    }
}
