//! Lets generated types go through serde in the form that they have on the wire.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Codec;
use super::source::{Name, Sink};
use crate::Invalid;

/// This name makes serde_json hand over the text as written, with large integers intact.
pub(super) const RAW_VALUE: &str = "$serde_json::private::RawValue";

/// A value together with the codec that gives it its form.
pub(super) struct With<'a, C: Codec>(pub &'a C, pub &'a C::Input);

impl<C: Codec> Serialize for With<'_, C> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(self.1, to)
    }
}

/// Hands serde the fields that `write` writes, as a map.
pub(super) fn serialize_fields<S: Serializer>(
    to: S,
    write: impl FnOnce(&mut Entries<S::SerializeMap>) -> Result<(), S::Error>,
) -> Result<S::Ok, S::Error> {
    let mut entries = Entries(to.serialize_map(None)?);
    write(&mut entries)?;
    entries.0.end()
}

pub(super) struct Entries<M>(M);

impl<M: SerializeMap> Sink for Entries<M> {
    type Error = M::Error;

    fn field<C: Codec>(
        &mut self,
        name: Name<'_>,
        codec: &C,
        value: &C::Input,
    ) -> Result<(), M::Error> {
        if codec.omits(value, false) {
            return Ok(());
        }
        self.0.serialize_entry(name.as_str(), &With(codec, value))
    }
}

/// Takes one value from serde as JSON text and hands it to `read`, so that serde and Redis share
/// one validating parser.
pub(super) fn through_json<'de, D: Deserializer<'de>, T>(
    from: D,
    read: impl FnOnce(&str) -> Result<T, Invalid>,
) -> Result<T, D::Error> {
    let text = from.deserialize_newtype_struct(RAW_VALUE, JsonText)?;
    read(&text).map_err(de::Error::custom)
}

struct JsonText;

impl<'de> Visitor<'de> for JsonText {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut raw: A) -> Result<String, A::Error> {
        raw.next_key::<IgnoredAny>()?;
        raw.next_value()
    }

    /// Other formats come this way, and so does what serde buffers for `flatten` and `tag`.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<String, D::Error> {
        serde_json::Value::deserialize(from).map(|value| value.to_string())
    }
}
