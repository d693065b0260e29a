//! `bool`, `f64`, `uuid` and `bytes`.

use std::fmt;

use uuid::Uuid;

use super::returned::{Returned, Shape, read_single, read_text};
use super::text::len_setters;
use super::{Codec, Decode, Len, Reader, U8, Writer, list};
use crate::Invalid;

/// The codec of `bool`.
#[derive(Debug, Clone, Copy)]
pub struct Bool;
/// `true` or `false` in JSON, and `1` or `0` as plain text.
pub const BOOL: Bool = Bool;

impl Decode for Bool {
    type Value = bool;

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<bool, Invalid> {
        json.boolean().ok_or_else(|| Invalid::new("`true` or `false`"))
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<bool, Invalid> {
        match bytes {
            b"1" => Ok(true),
            b"0" => Ok(false),
            _ if bytes.eq_ignore_ascii_case(b"true") => Ok(true),
            _ if bytes.eq_ignore_ascii_case(b"false") => Ok(false),
            _ => Err(Invalid::new("`1`, `0`, `true` or `false`")),
        }
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        match returned.shape() {
            Shape::Nil => Ok(false),
            Shape::Text(b"OK") => Ok(true),
            _ => read_single(self, returned),
        }
    }
}

impl Codec for Bool {
    type Input = bool;

    #[inline(always)]
    fn write_json(&self, value: &bool, out: &mut Writer) -> Result<(), Invalid> {
        if *value {
            out.raw(b"true")
        } else {
            out.raw(b"false")
        };
        Ok(())
    }

    #[inline]
    fn write_plain(&self, value: &bool, out: &mut Writer) -> Result<(), Invalid> {
        out.raw(if *value { b"1" } else { b"0" });
        Ok(())
    }

    fn serialize<S: serde::Serializer>(&self, value: &bool, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bool(*value)
    }
}

/// The codec of `f64`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Float {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
}
/// Any finite number.
pub const F64: Float = Float { min: f64::MIN, max: f64::MAX };

impl Float {
    /// Sets the least value.
    pub const fn min(self, min: f64) -> Self {
        Self { min, ..self }
    }

    /// Sets the greatest value.
    pub const fn max(self, max: f64) -> Self {
        Self { max, ..self }
    }

    /// The bounds are finite, so this also refuses NaN and the infinities.
    #[inline]
    pub(super) fn check(&self, value: Option<f64>) -> Result<f64, Invalid> {
        let fits = |value: &f64| (self.min..=self.max).contains(value);
        value.filter(fits).ok_or_else(|| Invalid::new(self.to_string()))
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min > F64.min, self.max < F64.max) {
            (false, false) => f.write_str("a finite number"),
            (true, false) => write!(f, "a finite number of at least {:?}", self.min),
            (false, true) => write!(f, "a finite number of at most {:?}", self.max),
            (true, true) => write!(f, "a number from {:?} to {:?}", self.min, self.max),
        }
    }
}

impl Decode for Float {
    type Value = f64;

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<f64, Invalid> {
        self.check(json.float())
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<f64, Invalid> {
        self.check(str::from_utf8(bytes).ok().and_then(|text| text.parse().ok()))
    }
}

impl Codec for Float {
    type Input = f64;

    #[inline]
    fn write_json(&self, value: &f64, out: &mut Writer) -> Result<(), Invalid> {
        out.raw(zmij::Buffer::new().format_finite(self.check(Some(*value))?).as_bytes());
        Ok(())
    }

    fn serialize<S: serde::Serializer>(&self, value: &f64, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(*value)
    }
}

/// Implements the codec of a type that is ASCII text, and so a string in JSON.
/// `$expected` says what should have been in the place of some text.
macro_rules! ascii_codec {
    ($codec:ident, $type:ty, $expected:expr, $parse:expr, $format:expr) => {
        impl Decode for $codec {
            type Value = $type;

            #[inline]
            fn read_json(&self, json: &mut Reader<'_>) -> Result<$type, Invalid> {
                match json.string() {
                    Some(text) => self.read_plain(text.as_bytes()),
                    None => Err(Invalid::new($expected(json.number().unwrap_or("").as_bytes()))),
                }
            }

            #[inline]
            fn read_plain(&self, bytes: &[u8]) -> Result<$type, Invalid> {
                $parse(bytes).ok_or_else(|| Invalid::new($expected(bytes)))
            }
        }

        impl Codec for $codec {
            type Input = $type;

            #[inline]
            fn write_json(&self, value: &$type, out: &mut Writer) -> Result<(), Invalid> {
                out.quoted(&$format(*value).ok_or_else(|| Invalid::new($expected(b"")))?);
                Ok(())
            }

            #[inline]
            fn write_plain(&self, value: &$type, out: &mut Writer) -> Result<(), Invalid> {
                out.raw(&$format(*value).ok_or_else(|| Invalid::new($expected(b"")))?);
                Ok(())
            }

            fn serialize<S: serde::Serializer>(
                &self,
                value: &$type,
                to: S,
            ) -> Result<S::Ok, S::Error> {
                to.collect_str(value)
            }
        }
    };
}
pub(super) use ascii_codec;

/// The codec of `uuid`.
#[derive(Debug, Clone, Copy)]
pub struct UuidCodec;
/// A UUID with hyphens. It is read in any letter case, and written in lower case.
pub const UUID: UuidCodec = UuidCodec;

ascii_codec!(UuidCodec, Uuid, |_| "a UUID with hyphens", parse_uuid, format_uuid);

#[inline]
fn parse_uuid(text: &[u8]) -> Option<Uuid> {
    Uuid::try_parse_ascii(text).ok().filter(|_| text.len() == uuid::fmt::Hyphenated::LENGTH)
}

#[inline]
fn format_uuid(uuid: Uuid) -> Option<[u8; uuid::fmt::Hyphenated::LENGTH]> {
    let mut text = [0; _];
    uuid.hyphenated().encode_lower(&mut text);
    Some(text)
}

/// The codec of `bytes`.
///
/// Redis never holds its JSON form, an array of numbers. That form only lets a record with such
/// a field go through serde.
#[derive(Debug, Clone, Copy)]
pub struct Bytes {
    len: Len,
}
/// Any bytes.
pub const BYTES: Bytes = Bytes { len: Len::ANY };

impl Bytes {
    len_setters!();

    #[inline]
    fn check(&self, bytes: &[u8]) -> Result<(), Invalid> {
        self.len.check(bytes.len(), "a value", "byte")
    }
}

impl Decode for Bytes {
    type Value = Vec<u8>;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<Vec<u8>, Invalid> {
        list(U8).read_json(json).and_then(|bytes| self.check(&bytes).map(|()| bytes))
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<Vec<u8>, Invalid> {
        self.check(bytes).map(|()| bytes.to_vec())
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        read_text(self, returned, "a string")
    }
}

impl Codec for Bytes {
    type Input = [u8];

    fn heap_size(&self, bytes: &[u8]) -> usize {
        super::allocation(bytes.len())
    }

    fn write_json(&self, bytes: &[u8], out: &mut Writer) -> Result<(), Invalid> {
        self.check(bytes).and_then(|()| list(U8).write_json(bytes, out))
    }

    #[inline]
    fn write_plain(&self, bytes: &[u8], out: &mut Writer) -> Result<(), Invalid> {
        self.check(bytes).map(|()| out.raw(bytes))
    }

    fn serialize<S: serde::Serializer>(&self, bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytes)
    }
}
