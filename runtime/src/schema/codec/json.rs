//! `json`: any JSON value, kept as written.

use std::fmt;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Codec, Decode, Form, Reader, Writer, serde_reader};
use crate::Invalid;

/// Any JSON value, kept as it was written. Two are equal when their text is.
///
/// ```
/// use keyplan_runtime::Json;
///
/// let json: Json = r#"{"price": 1.10}"#.parse()?;
/// assert_eq!(json.as_str(), r#"{"price": 1.10}"#);
/// assert_eq!(Json::from_serde(&[1, 2])?.to_serde::<Vec<u8>>()?, [1, 2]);
/// # Ok::<(), keyplan_runtime::Invalid>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json {
    text: Box<str>,
    depth: u8,
}

impl Json {
    #[inline]
    pub(super) fn from_raw((text, depth): (&str, usize)) -> Self {
        Self { text: text.into(), depth: depth as u8 }
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The JSON form of a serde type.
    pub fn from_serde<T: Serialize + ?Sized>(value: &T) -> Result<Self, Invalid> {
        let text = serde_json::to_vec(value).map_err(|error| unwritable::<T>(&error))?;
        JSON.decode_json(&text)
    }

    /// Reads the JSON as a serde type.
    pub fn to_serde<T: DeserializeOwned>(&self) -> Result<T, Invalid> {
        serde_reader::read(&self.text)
    }
}

/// The text of a type's own error can quote the value, so only serde_json's is kept.
#[cold]
fn unwritable<T: ?Sized>(error: &serde_json::Error) -> Invalid {
    let name = std::any::type_name::<T>();
    Invalid::new(if error.is_syntax() {
        format!("a `{name}` that JSON can hold: {error}")
    } else {
        format!("a `{name}` that its own `Serialize` accepts")
    })
}

impl FromStr for Json {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        JSON.decode_json(text.as_bytes())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Json({})", self.text)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.text).map_err(serde::ser::Error::custom)?;
        raw.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        super::serde_form::through_json(from, Self::from_str)
    }
}

/// The codec of `json`.
#[derive(Debug, Clone, Copy)]
pub struct JsonCodec;
/// Any JSON value.
pub const JSON: JsonCodec = JsonCodec;

impl Decode for JsonCodec {
    type Value = Json;

    fn form(&self) -> Form {
        Form::Json
    }

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<Json, Invalid> {
        json.raw(false).map(Json::from_raw)
    }
}

impl Codec for JsonCodec {
    type Input = Json;

    fn heap_size(&self, json: &Json) -> usize {
        super::allocation(json.text.len())
    }

    #[inline]
    fn write_json(&self, json: &Json, out: &mut Writer) -> Result<(), Invalid> {
        out.embed(&json.text, json.depth.into())
    }

    fn serialize<S: Serializer>(&self, json: &Json, to: S) -> Result<S::Ok, S::Error> {
        json.serialize(to)
    }
}
