//! `rust_type`: an application's own type in the place of a scalar, through `Display` and `FromStr`.

use std::any::type_name;
use std::borrow::Borrow;
use std::fmt::{Display, Write};
use std::marker::PhantomData;
use std::str::FromStr;

use serde::Serializer;

use super::{
    Bool, Choice, Codec, DateCodec, Decode, Float, Int, Integer, JSON, Quoted, Reader, TIMESTAMP,
    Text, TimestampCodec, UnixTime, UuidCodec, Writer,
};
use crate::Invalid;

/// The codec of a scalar whose values can pass through text.
pub trait Scalar: Codec {
    /// The text that the application's type is parsed from.
    fn to_text(&self, value: Self::Value) -> String;

    /// Checks the text that the application's type displays.
    fn read_text(&self, text: &str) -> Result<Self::Value, Invalid> {
        self.read_plain(text.as_bytes())
    }
}

macro_rules! displayed {
    ($($codec:ty),*) => {$(
        impl Scalar for $codec {
            fn to_text(&self, value: Self::Value) -> String {
                value.to_string()
            }
        }
    )*};
}
displayed!(Bool, UuidCodec, DateCodec, TimestampCodec);

impl Scalar for Text {
    fn to_text(&self, text: String) -> String {
        text
    }
}

impl Scalar for Decimal {
    fn to_text(&self, text: String) -> String {
        text
    }
}

impl<T: Integer + itoa::Integer + serde::Serialize> Scalar for Int<T> {
    fn to_text(&self, value: T) -> String {
        value.to_string()
    }
}

impl<T: Integer + itoa::Integer + serde::Serialize> Scalar for Quoted<T> {
    fn to_text(&self, value: T) -> String {
        value.to_string()
    }
}

impl Scalar for UnixTime {
    fn to_text(&self, time: jiff::Timestamp) -> String {
        time.to_string()
    }

    fn read_text(&self, text: &str) -> Result<jiff::Timestamp, Invalid> {
        TIMESTAMP.read_text(text)
    }
}

impl Scalar for Choice<'_> {
    fn to_text(&self, index: usize) -> String {
        self.0[index].to_owned()
    }
}

/// The codec of an `f64` that keeps its digits, so that a decimal type loses none.
#[derive(Debug, Clone, Copy)]
pub struct Decimal(Float);

impl Float {
    /// The same bounds, for a number that is kept as text.
    pub const fn decimal(self) -> Decimal {
        Decimal(self)
    }
}

impl Decode for Decimal {
    type Value = String;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<String, Invalid> {
        self.read_plain(json.number().unwrap_or_default().as_bytes())
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<String, Invalid> {
        let value = self.0.read_plain(bytes)?;
        // Few decimal types parse an exponent.
        let digits = Reader::plain_number(bytes).filter(|text| !text.contains(['e', 'E']));
        Ok(digits.map_or_else(|| value.to_string(), str::to_owned))
    }
}

impl Codec for Decimal {
    type Input = str;

    fn write_json(&self, text: &str, out: &mut Writer) -> Result<(), Invalid> {
        self.read_text(text).map(|digits| out.raw(digits.as_bytes()))
    }

    fn serialize<S: Serializer>(&self, text: &str, to: S) -> Result<S::Ok, S::Error> {
        JSON.serialize(&text.parse().map_err(serde::ser::Error::custom)?, to)
    }
}

/// The codec of a type that has a `rust_type`.
#[derive(Debug)]
pub struct Own<T, C> {
    declared: C,
    own: PhantomData<fn() -> T>,
}

/// The application's `T`, stored as the `declared` scalar.
pub const fn own<T, C>(declared: C) -> Own<T, C> {
    Own { declared, own: PhantomData }
}

/// The text of an application's value.
#[doc(hidden)]
pub fn display<T: Display + ?Sized>(value: &T) -> Result<String, Invalid> {
    let mut text = String::new();
    let failed = |_| Invalid::new(format!("a `{}` that can be displayed", type_name::<T>()));
    write!(text, "{value}").map_err(failed)?;
    Ok(text)
}

/// Parses an application's value. Its error is dropped, because it may quote the text.
#[doc(hidden)]
pub fn parse_own<T: FromStr>(text: &str) -> Result<T, Invalid> {
    let refused = |_| Invalid::new(format!("text that `{}` can be parsed from", type_name::<T>()));
    text.parse().map_err(refused)
}

impl<T: FromStr, C: Scalar> Decode for Own<T, C> {
    type Value = T;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        parse_own(&self.declared.to_text(self.declared.read_json(json)?))
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        parse_own(&self.declared.to_text(self.declared.read_plain(bytes)?))
    }
}

impl<T: Display, C: Scalar> Own<T, C> {
    fn declared_value(&self, value: &T) -> Result<C::Value, Invalid> {
        self.declared.read_text(&display(value)?)
    }
}

impl<T: Display + FromStr, C: Scalar> Codec for Own<T, C> {
    type Input = T;

    fn heap_size(&self, value: &T) -> usize {
        self.declared_value(value).map_or(0, |value| self.declared.heap_size(value.borrow()))
    }

    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        self.declared.write_json(self.declared_value(value)?.borrow(), out)
    }

    fn write_plain(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        self.declared.write_plain(self.declared_value(value)?.borrow(), out)
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        let value = self.declared_value(value).map_err(serde::ser::Error::custom)?;
        self.declared.serialize(value.borrow(), to)
    }
}
