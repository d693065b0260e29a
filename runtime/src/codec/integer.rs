//! Integers, exact over their whole range, in one spelling: no `+`, no leading zero, no `-0`.

use std::fmt;

use super::{Codec, Decode, Reader, Writer};
use crate::Invalid;

/// An integer of any of the registry's types, from `i128::MIN` to `u128::MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wide {
    /// Below zero.
    Negative(i128),
    /// Zero or above.
    Natural(u128),
}

impl Wide {
    /// Widens a signed integer.
    pub const fn signed(value: i128) -> Self {
        if value < 0 { Self::Negative(value) } else { Self::Natural(value.unsigned_abs()) }
    }

    /// Reads all of `text` as an integer.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_start(text).filter(|&(_, len)| len == text.len()).map(|(value, _)| value)
    }

    /// Reads the integer that `text` starts with, and gives its length too.
    #[inline(always)]
    fn parse_start(text: &[u8]) -> Option<(Self, usize)> {
        let negative = text.first() == Some(&b'-');
        let digits = &text[usize::from(negative)..];
        let (mut small, mut count) = (0_u64, 0);
        while let Some(digit @ 0..=9) = digits.get(count).map(|byte| byte.wrapping_sub(b'0')) {
            small = small.wrapping_mul(10).wrapping_add(u64::from(digit));
            count += 1;
        }
        if count == 0 || (digits[0] == b'0' && (count > 1 || negative)) {
            return None;
        }
        // Nineteen digits cannot have overflowed.
        let magnitude = if count < 20 { u128::from(small) } else { large(&digits[..count])? };
        let value = match negative {
            true => Self::Negative(0_i128.checked_sub_unsigned(magnitude)?),
            false => Self::Natural(magnitude),
        };
        Some((value, count + usize::from(negative)))
    }
}

#[cold]
fn large(digits: &[u8]) -> Option<u128> {
    str::from_utf8(digits).ok()?.parse().ok()
}

impl fmt::Display for Wide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Negative(value) => value.fmt(f),
            Self::Natural(value) => value.fmt(f),
        }
    }
}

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
    fn check(&self, value: Option<T>) -> Result<T, Invalid> {
        value.filter(|&value| self.accepts(value)).ok_or_else(|| self.refuse())
    }

    #[cold]
    fn refuse(&self) -> Invalid {
        Invalid::new(self.to_string())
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
        self.check(json.parse(
            #[inline(always)]
            |text| {
                let (value, len) = Wide::parse_start(text)?;
                let is_float = matches!(text.get(len), Some(b'.' | b'e' | b'E'));
                T::narrow(value).filter(|_| !is_float).map(|value| (value, len))
            },
        ))
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        self.check(Wide::parse(bytes).and_then(T::narrow))
    }
}

impl<T: Integer + itoa::Integer + serde::Serialize> Codec for Int<T> {
    type Input = T;

    #[inline(always)]
    fn write_json(&self, value: &T, out: &mut Writer) -> Result<(), Invalid> {
        out.raw(itoa::Buffer::new().format(self.check(Some(*value))?).as_bytes());
        Ok(())
    }

    fn serialize<S: serde::Serializer>(&self, value: &T, to: S) -> Result<S::Ok, S::Error> {
        value.serialize(to)
    }
}

macro_rules! integers {
    ($($codec:ident: $type:ident as $wide:ident by $widen:path,)*) => {$(
        #[doc = concat!("Any `", stringify!($type), "`.")]
        pub const $codec: Int<$type> = Int { min: $type::MIN, max: $type::MAX };

        impl Int<$type> {
            /// The same bounds, for a parameter of a key.
            pub const fn rule(self) -> crate::key::Rule {
                let (min, max) = ($widen(self.min as $wide), $widen(self.max as $wide));
                crate::key::Rule::Int(Int { min, max })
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
