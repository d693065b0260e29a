//! Reads, writes and validates values.
//!
//! A codec is a small constant that describes one type with its constraints, such as
//! `list(STRING.max_len(8))`. Generated code composes codecs statically. [`dynamic`] composes
//! the same ones at run time, so both give the same answers.
//!
//! A value has up to three forms: JSON, *plain* (one Redis string) and *flat* (the fields of a
//! hash or of a stream entry).
//!
//! A value is written in one spelling, and read in any that has one meaning. The order and spacing
//! of fields cost little. A scalar's other spellings are tried only after the usual one has failed.

mod choice;
mod collection;
mod declared;
pub mod dynamic;
mod escapes;
mod field;
mod field_list;
mod flat;
mod foreign;
mod heap;
mod integer;
mod json;
mod newtype;
mod number;
mod object;
mod own;
mod reader;
mod record;
mod record_reader;
mod returned;
mod scalar;
mod serde_form;
mod serde_reader;
mod source;
mod tagged;
mod text;
mod time;
mod unix_time;
mod unknown;
mod writer;

use std::borrow::Borrow;

pub use flat::{Fields, Flat, FlatDecode, Pair};
pub use foreign::BytesCodec;

/// What the generator and generated code compose codecs from.
pub(crate) mod parts {
    pub use super::choice::{Choice, Enum, EnumCodec};
    pub use super::collection::{List, Map, list, map};
    pub use super::declared::{Declared, Of, of};
    pub use super::declared::{checked, deserialize, from_json, from_text, serialize, to_json};
    pub use super::field::{
        AsJson, Boxed, NoneAs, Optional, OrDefault, as_json, boxed, optional, or_default,
    };
    pub use super::field_list::{AllFields, DeclaredField, FieldList, field};
    pub use super::flat::{FlatSource, Single, single};
    pub use super::foreign::{Custom, Extern, custom, external};
    pub use super::integer::{DigitsOnly, Quoted, digits_only};
    pub use super::integer::{I8, I16, I32, I64, I128, Int, Integer, U8, U16, U32, U64, U128};
    pub use super::json::{JSON, Json, JsonCodec};
    pub use super::newtype::{Newtype, Wrap, wrap};
    pub use super::number::Wide;
    pub use super::own::{Decimal, Own, Scalar, display, own, parse_own};
    pub use super::reader::{MAX_DEPTH, Reader};
    pub use super::record::Record;
    pub use super::record_reader::RecordReader;
    pub use super::returned::{Returned, Shape};
    pub use super::scalar::{BOOL, BYTES, Bool, Bytes, F64, Float, UUID, UuidCodec};
    pub use super::source::{Name, Sink, Source};
    pub use super::tagged::{ExternallyTagged, TaggedCodec, read_tagged, tagged};
    pub use super::text::{Charset, Len, SEGMENT, STRING, Text};
    pub use super::time::{DATE, DateCodec, TIMESTAMP, TimestampCodec};
    pub use super::unix_time::UnixTime;
    pub use super::unknown::UnknownFields;
    pub use super::writer::Writer;
}
pub(crate) use parts::*;

pub(crate) use choice::{describe_choice, one_of};
pub(crate) use heap::allocation;
pub(crate) use time::{format_date, parse_date};

use crate::Invalid;

/// What a value is as a whole Redis string, which decides what `null` can mean there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Form {
    /// Text or bytes, where `null` is no different from other text.
    Plain,
    /// A JSON array or map, which Go writes as `null` when it is empty.
    Collection,
    /// Any other JSON.
    Json,
}

/// Reads and validates one type.
pub trait Decode {
    /// What a read returns.
    type Value;

    /// What the value is as a whole Redis string.
    fn form(&self) -> Form {
        Form::Plain
    }

    /// Reads the next value of a JSON document.
    fn read_json(&self, json: &mut Reader<'_>) -> Result<Self::Value, Invalid>;

    /// Reads a whole Redis string: text for a scalar or an enum, else JSON.
    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<Self::Value, Invalid> {
        self.decode_json(bytes)
    }

    /// Reads what a script returned.
    #[inline]
    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        returned::read_single(self, returned)
    }

    /// The value of a field that is not there.
    #[inline]
    fn absent(&self) -> Result<Self::Value, Invalid> {
        Err(Invalid::missing())
    }

    /// Reads a whole JSON document.
    #[inline]
    fn decode_json(&self, bytes: &[u8]) -> Result<Self::Value, Invalid> {
        let mut json = Reader::new(bytes)?;
        let value = self.read_json(&mut json)?;
        json.finish()?;
        Ok(value)
    }
}

/// Also writes the type, and validates what it writes.
pub trait Codec: Decode<Value: Borrow<Self::Input>> {
    /// What a write takes: `str` for a `String`, a slice for a `Vec`, else the value itself.
    type Input: ?Sized;

    /// Appends the value to a JSON document.
    fn write_json(&self, value: &Self::Input, out: &mut Writer) -> Result<(), Invalid>;

    /// Hands serde the form that [`write_json`](Self::write_json) writes.
    fn serialize<S: serde::Serializer>(
        &self,
        value: &Self::Input,
        to: S,
    ) -> Result<S::Ok, S::Error>;

    /// Appends the value as a whole Redis string: text for a scalar or an enum, else JSON.
    #[inline]
    fn write_plain(&self, value: &Self::Input, out: &mut Writer) -> Result<(), Invalid> {
        self.write_json(value, out)
    }

    /// Whether a field that holds `value` is left out of a JSON object, or of a `flat` form.
    #[inline]
    fn omits(&self, _value: &Self::Input, _flat: bool) -> bool {
        false
    }

    /// About how many bytes of the heap a decoded `value` takes.
    fn heap_size(&self, _value: &Self::Input) -> usize {
        0
    }

    /// Writes a whole JSON document.
    #[inline]
    fn encode_json(&self, value: &Self::Input) -> Result<Vec<u8>, Invalid> {
        Writer::collect(|out| self.write_json(value, out))
    }

    /// Writes a whole Redis string.
    #[inline]
    fn encode_plain(&self, value: &Self::Input) -> Result<Vec<u8>, Invalid> {
        Writer::collect(|out| self.write_plain(value, out))
    }
}

/// Refuses an encoded value of `len` bytes if that is more than an entry's `max_size`.
#[inline]
#[doc(hidden)]
pub fn check_size(len: usize, max_size: usize) -> Result<(), Invalid> {
    if len > max_size {
        return Err(Invalid::new(format!("a value of at most {max_size} bytes (`max_size`)")));
    }
    Ok(())
}

#[inline]
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, Invalid> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| Invalid::new("UTF-8 text"))
}
