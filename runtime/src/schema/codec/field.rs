//! What a field can add to its type: `?`, `none_as`, `default`, `encoding` and a box.

use std::borrow::Borrow;

use serde::Serializer;

use super::returned::{Returned, Shape};
use super::serde_form::With;
use super::{Codec, Decode, Form, Reader, Writer};
use crate::Invalid;

/// How `None` is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoneAs {
    /// The field is left out.
    Absent,
    /// As `null` in JSON. A flat field is left out, since there `null` is text.
    Null,
    /// As the empty string, which also reads as `None`.
    Empty,
}

/// The codec of `T?`.
#[derive(Debug, Clone, Copy)]
pub struct Optional<C> {
    inner: C,
    none_as: NoneAs,
}

/// A value that may be absent or `null`.
pub const fn optional<C>(inner: C) -> Optional<C> {
    Optional { inner, none_as: NoneAs::Absent }
}

impl<C> Optional<C> {
    /// Sets how `None` is written.
    pub const fn none_as(mut self, none_as: NoneAs) -> Self {
        self.none_as = none_as;
        self
    }
}

impl<C: Decode> Decode for Optional<C> {
    type Value = Option<C::Value>;

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<Self::Value, Invalid> {
        if json.take("null") || (self.none_as == NoneAs::Empty && json.take("\"\"")) {
            return Ok(None);
        }
        self.inner.read_json(json).map(Some)
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<Self::Value, Invalid> {
        if self.none_as == NoneAs::Empty && bytes.is_empty()
            || self.inner.form() != Form::Plain && is_null(bytes)
        {
            return Ok(None);
        }
        self.inner.read_plain(bytes).map(Some)
    }

    #[inline]
    fn absent(&self) -> Result<Self::Value, Invalid> {
        Ok(None)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        match returned.shape() {
            Shape::Nil => Ok(None),
            Shape::Text(b"") if self.none_as == NoneAs::Empty => Ok(None),
            Shape::Text(text) if self.inner.form() != Form::Plain => self.read_plain(text),
            _ => self.inner.read_returned(returned).map(Some),
        }
    }
}

impl<C: Codec> Codec for Optional<C> {
    type Input = Self::Value;

    fn heap_size(&self, value: &Self::Value) -> usize {
        value.as_ref().map_or(0, |value| self.inner.heap_size(value.borrow()))
    }

    #[inline(always)]
    fn write_json(&self, value: &Self::Value, out: &mut Writer) -> Result<(), Invalid> {
        match value {
            Some(value) => return self.inner.write_json(value.borrow(), out),
            None if self.none_as == NoneAs::Empty => out.raw(b"\"\""),
            None => out.raw(b"null"),
        }
        Ok(())
    }

    #[inline]
    fn write_plain(&self, value: &Self::Value, out: &mut Writer) -> Result<(), Invalid> {
        value.as_ref().map_or(Ok(()), |value| self.inner.write_plain(value.borrow(), out))
    }

    #[inline(always)]
    fn omits(&self, value: &Self::Value, flat: bool) -> bool {
        value.is_none() && (self.none_as == NoneAs::Absent || flat && self.none_as == NoneAs::Null)
    }

    fn serialize<S: Serializer>(&self, value: &Self::Value, to: S) -> Result<S::Ok, S::Error> {
        match value {
            Some(value) => to.serialize_some(&With(&self.inner, value.borrow())),
            None if self.none_as == NoneAs::Empty => to.serialize_str(""),
            None => to.serialize_none(),
        }
    }
}

fn is_null(json: &[u8]) -> bool {
    // A form feed is white space to Rust, and not to JSON.
    json.trim_ascii() == b"null" && !json.contains(&b'\x0c')
}

/// The codec of a field or an entry that has a `default`.
#[derive(Debug, Clone, Copy)]
pub struct OrDefault<'a, C> {
    inner: C,
    json: &'a str,
}

/// A value that reads as `json` when it is absent. So does a list or a map that is `null`.
pub const fn or_default<C>(inner: C, json: &str) -> OrDefault<'_, C> {
    OrDefault { inner, json }
}

impl<C: Decode> Decode for OrDefault<'_, C> {
    type Value = C::Value;

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<C::Value, Invalid> {
        if self.inner.form() == Form::Collection && json.take("null") {
            return self.absent();
        }
        self.inner.read_json(json)
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<C::Value, Invalid> {
        if self.inner.form() == Form::Collection && is_null(bytes) {
            return self.absent();
        }
        self.inner.read_plain(bytes)
    }

    fn absent(&self) -> Result<C::Value, Invalid> {
        self.inner.decode_json(self.json.as_bytes())
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        match returned.shape() {
            Shape::Nil => self.absent(),
            _ => self.inner.read_returned(returned),
        }
    }
}

/// Implements [`Codec`] by passing a part of the value on to another codec.
macro_rules! write_through {
    (|$this:ident, $value:ident| $codec:expr, $part:expr $(, plus $own_size:expr)?) => {
        fn heap_size(&self, $value: &Self::Input) -> usize {
            let $this = self;
            $codec.heap_size($part) $(+ $own_size)?
        }

        #[inline(always)]
        fn write_json(&self, $value: &Self::Input, out: &mut Writer) -> Result<(), Invalid> {
            let $this = self;
            $codec.write_json($part, out)
        }

        #[inline]
        fn write_plain(&self, $value: &Self::Input, out: &mut Writer) -> Result<(), Invalid> {
            let $this = self;
            $codec.write_plain($part, out)
        }

        #[inline(always)]
        fn omits(&self, $value: &Self::Input, flat: bool) -> bool {
            let $this = self;
            $codec.omits($part, flat)
        }

        fn serialize<S: Serializer>(&self, $value: &Self::Input, to: S) -> Result<S::Ok, S::Error> {
            let $this = self;
            $codec.serialize($part, to)
        }
    };
}
pub(super) use write_through;

impl<C: Codec> Codec for OrDefault<'_, C> {
    type Input = C::Input;

    write_through!(|this, value| this.inner, value);
}

/// The codec of a value that is JSON even as a whole Redis string.
#[derive(Debug, Clone, Copy)]
pub struct AsJson<C>(C);

/// A value with `encoding: json`.
pub const fn as_json<C>(inner: C) -> AsJson<C> {
    AsJson(inner)
}

impl<C: Decode> Decode for AsJson<C> {
    type Value = C::Value;

    fn form(&self) -> Form {
        match self.0.form() {
            Form::Plain => Form::Json,
            form => form,
        }
    }

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<C::Value, Invalid> {
        self.0.read_json(json)
    }
}

impl<C: Codec> Codec for AsJson<C> {
    type Input = C::Input;

    fn heap_size(&self, value: &C::Input) -> usize {
        self.0.heap_size(value)
    }

    #[inline(always)]
    fn write_json(&self, value: &C::Input, out: &mut Writer) -> Result<(), Invalid> {
        self.0.write_json(value, out)
    }

    fn serialize<S: Serializer>(&self, value: &C::Input, to: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(value, to)
    }
}

/// The codec of a type that holds itself.
#[derive(Debug, Clone, Copy)]
pub struct Boxed<C>(C);

/// A value in a `Box`.
pub const fn boxed<C>(inner: C) -> Boxed<C> {
    Boxed(inner)
}

impl<C: Decode> Decode for Boxed<C> {
    type Value = Box<C::Value>;

    fn form(&self) -> Form {
        self.0.form()
    }

    fn read_json(&self, json: &mut Reader<'_>) -> Result<Self::Value, Invalid> {
        self.0.read_json(json).map(Box::new)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        self.0.read_returned(returned).map(Box::new)
    }
}

impl<C: Codec> Codec for Boxed<C> {
    type Input = Self::Value;

    write_through!(|this, value| this.0, (**value).borrow(), plus super::allocation(size_of::<C::Value>()));
}
