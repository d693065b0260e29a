//! Integers, exact over their whole range, and written in plain digits.

use std::fmt;

use serde::Serializer;

use super::field::write_through;
use super::number::Number;
use super::{Codec, Decode, Reader, Wide, Writer};
use crate::Invalid;

/// A Rust integer type, or [`Wide`].
pub trait Integer: Copy + Ord + fmt::Display {
    /// The same number in this type, if it fits.
    fn narrow(wide: Wide) -> Option<Self>;

    /// The same number in the widest type.
    fn widen(self) -> Wide;
}

impl Integer for Wide {
    #[inline]
    fn narrow(wide: Wide) -> Option<Self> {
        Some(wide)
    }

    fn widen(self) -> Wide {
        self
    }
}

/// The codec of an integer type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Int<T> {
    /// The least value.
    pub min: T,
    /// The greatest value.
    pub max: T,
}

impl<T: Integer> Int<T> {
    /// Sets the least value.
    pub const fn min(mut self, min: T) -> Self {
        self.min = min;
        self
    }

    /// Sets the greatest value.
    pub const fn max(mut self, max: T) -> Self {
        self.max = max;
        self
    }

    /// Whether `value` is within the bounds.
    #[inline(always)]
    pub fn accepts(&self, value: T) -> bool {
        self.min <= value && value <= self.max
    }

    #[inline(always)]
    pub(super) fn check(&self, value: Option<T>) -> Result<T, Invalid> {
        match value {
            Some(value) if self.accepts(value) => Ok(value),
            _ => Err(self.refuse()),
        }
    }

    #[cold]
    fn refuse(&self) -> Invalid {
        Invalid::new(self.to_string())
    }

    /// Reads a number that is not in plain digits, or is out of range.
    #[cold]
    fn read_number(&self, text: Option<&str>) -> Result<T, Invalid> {
        match text.map(|text| Number::new(text).integer()).transpose() {
            Ok(value) => self.check(value.and_then(T::narrow)),
            Err(cause) => Err(Invalid::new(format!("{self}{cause}"))),
        }
    }

    #[cold]
    fn read_other(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        match json.string() {
            Some(text) if self.read_plain(text.as_bytes()).is_ok() => {
                Err(Invalid::new(format!("{self}, not in quotes; those need `as: string`")))
            }
            Some(_) => Err(self.refuse()),
            None => self.read_number(json.number()),
        }
    }

    /// The same integers, in quotes in JSON.
    pub const fn quoted(self) -> Quoted<T> {
        Quoted(self)
    }
}

impl<T: Integer> fmt::Display for Int<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an integer from {} to {}", self.min, self.max)
    }
}

impl<T: Integer> Decode for Int<T> {
    type Value = T;

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        match json.integer(T::narrow(Wide::Negative(-1)).is_some()) {
            Some(value) => self.check(T::narrow(value)),
            None => self.read_other(json),
        }
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        match Wide::parse(bytes) {
            Some(value) => self.check(T::narrow(value)),
            None => self.read_number(Reader::plain_number(bytes)),
        }
    }
}

impl<T: Integer + itoa::Integer + serde::Serialize> Codec for Int<T> {
    type Input = T;

    #[inline(always)]
    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        out.raw(itoa::Buffer::new().format(self.check(Some(*value))?).as_bytes());
        Ok(())
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        value.serialize(to)
    }
}

/// The codec of an integer with `as: string`. It also reads one without quotes.
#[derive(Debug, Clone, Copy)]
pub struct Quoted<T>(Int<T>);

impl<T: Integer> Decode for Quoted<T> {
    type Value = T;

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        match json.string() {
            Some(text) => self.0.read_plain(text.as_bytes()),
            None => self.0.read_json(json),
        }
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        self.0.read_plain(bytes)
    }
}

impl<T: Integer + itoa::Integer + serde::Serialize> Codec for Quoted<T> {
    type Input = T;

    #[inline]
    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        out.quoted(itoa::Buffer::new().format(self.0.check(Some(*value))?).as_bytes());
        Ok(())
    }

    #[inline]
    fn write_plain(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        self.0.write_plain(value, out)
    }

    fn serialize<S: Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(value)
    }
}

/// The codec of an integer that Redis itself counts or compares, so that only one spelling will do.
#[derive(Debug, Clone, Copy)]
pub struct DigitsOnly<C>(C);

/// An integer that, as a whole Redis string, is only read from plain digits.
pub const fn digits_only<C>(inner: C) -> DigitsOnly<C> {
    DigitsOnly(inner)
}

impl<C: Decode> Decode for DigitsOnly<C> {
    type Value = C::Value;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<C::Value, Invalid> {
        self.0.read_json(json)
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<C::Value, Invalid> {
        let value = self.0.read_plain(bytes)?;
        Wide::parse(bytes).map(|_| value).ok_or_else(|| Invalid::new("an integer in plain digits"))
    }
}

impl<C: Codec> Codec for DigitsOnly<C> {
    type Input = C::Input;

    write_through!(|this, value| this.0, value);
}

macro_rules! integers {
    ($($codec:ident: $type:ident as $wide:ident by $widen:path,)*) => {$(
        #[doc = concat!("Any `", stringify!($type), "`.")]
        pub const $codec: Int<$type> = Int { min: $type::MIN, max: $type::MAX };

        impl Int<$type> {
            /// The same bounds, in the widest type.
            pub const fn widen(self) -> Int<Wide> {
                Int { min: $widen(self.min as $wide), max: $widen(self.max as $wide) }
            }
        }

        impl Integer for $type {
            #[inline(always)]
            fn narrow(wide: Wide) -> Option<Self> {
                match wide {
                    Wide::Negative(value) => value.try_into().ok(),
                    Wide::Natural(value) => value.try_into().ok(),
                }
            }

            #[inline(always)]
            fn widen(self) -> Wide {
                $widen(self as $wide)
            }
        }
    )*};
}

integers! {
    U8: u8 as u128 by Wide::Natural,
    U16: u16 as u128 by Wide::Natural,
    U32: u32 as u128 by Wide::Natural,
    U64: u64 as u128 by Wide::Natural,
    U128: u128 as u128 by Wide::Natural,
    I8: i8 as i128 by Wide::signed,
    I16: i16 as i128 by Wide::signed,
    I32: i32 as i128 by Wide::signed,
    I64: i64 as i128 by Wide::signed,
    I128: i128 as i128 by Wide::signed,
}
