//! `unknown_fields: keep`.

use std::fmt;

use serde::Serializer;

use super::{BYTES, Codec, Decode, JSON, Json, Name, Reader, STRING, Sink, Source, Writer, utf8};
use crate::Invalid;

/// The fields that a stored record has and its type does not declare.
///
/// A record with `unknown_fields: keep` carries them from a read to the next write. A new record
/// has none: use `Default::default()`. `Debug` shows only how many there are.
#[derive(Clone, Default, PartialEq)]
pub struct UnknownFields(Vec<(String, Unread)>);

impl UnknownFields {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Their names, in the order in which they were read.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn read(&mut self, name: &[u8], source: &mut impl Source) -> Result<(), Invalid> {
        self.0.push((utf8(name)?.to_owned(), source.value(&UnreadCodec)?));
        Ok(())
    }

    /// Fields can be moved to another type or variant, so some may be `declared` there.
    #[doc(hidden)]
    pub fn write<S: Sink>(&self, sink: &mut S, declared: &[&str]) -> Result<(), S::Error> {
        let mut fields = self.0.iter().filter(|(name, _)| !declared.contains(&name.as_str()));
        fields.try_for_each(|(name, value)| sink.field(Name::new(name), &UnreadCodec, value))
    }
}

impl fmt::Debug for UnknownFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("UnknownFields").field(&self.0.len()).finish()
    }
}

/// A field's value, in the form that it was read from.
#[derive(Clone, PartialEq)]
enum Unread {
    Json(Json),
    Plain(Vec<u8>),
}

/// Writes a value as it was read. Between JSON and a flat field, text stays text.
struct UnreadCodec;

impl Decode for UnreadCodec {
    type Value = Unread;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<Unread, Invalid> {
        json.raw(true).map(|raw| Unread::Json(Json::from_raw(raw)))
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<Unread, Invalid> {
        Ok(Unread::Plain(bytes.to_vec()))
    }
}

impl Codec for UnreadCodec {
    type Input = Unread;

    fn heap_size(&self, value: &Unread) -> usize {
        // Its place in the list, and about as much for its name.
        2 * size_of::<(String, Unread)>()
            + match value {
                Unread::Json(json) => JSON.heap_size(json),
                Unread::Plain(bytes) => BYTES.heap_size(bytes),
            }
    }

    fn omits(&self, value: &Unread, flat: bool) -> bool {
        flat && matches!(value, Unread::Json(json) if json.as_str() == "null")
    }

    fn write_json(&self, value: &Unread, out: &mut Writer) -> Result<(), Invalid> {
        match value {
            Unread::Json(json) => JSON.write_json(json, out),
            Unread::Plain(bytes) => match utf8(bytes) {
                Ok(text) => STRING.write_json(text, out),
                Err(_) => BYTES.write_json(bytes, out),
            },
        }
    }

    fn write_plain(&self, value: &Unread, out: &mut Writer) -> Result<(), Invalid> {
        match value {
            Unread::Json(json) => match STRING.decode_json(json.as_str().as_bytes()) {
                Ok(text) => STRING.write_plain(&text, out),
                Err(_) => JSON.write_plain(json, out),
            },
            Unread::Plain(bytes) => BYTES.write_plain(bytes, out),
        }
    }

    fn serialize<S: Serializer>(&self, value: &Unread, to: S) -> Result<S::Ok, S::Error> {
        match value {
            Unread::Json(json) => JSON.serialize(json, to),
            Unread::Plain(bytes) => match utf8(bytes) {
                Ok(text) => to.serialize_str(text),
                Err(_) => to.serialize_bytes(bytes),
            },
        }
    }
}
