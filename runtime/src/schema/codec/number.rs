//! Numbers in any spelling, read exactly from their digits.

use std::fmt;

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

    /// Reads all of `text` as plain digits: no `+`, no leading zero, no `-0`.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::parse_start(text, true).filter(|&(_, len)| len == text.len()).map(|(value, _)| value)
    }

    /// Reads the integer that `text` starts with, and returns its length too.
    #[inline(always)]
    pub(super) fn parse_start(text: &[u8], may_be_negative: bool) -> Option<(Self, usize)> {
        let negative = may_be_negative && text.first() == Some(&b'-');
        let digits = &text[usize::from(negative)..];
        let (mut small, mut count) = eight_digits(digits);
        let mut last = count;
        while last == 8 {
            let more;
            (more, last) = eight_digits(&digits[count..]);
            small = small.wrapping_mul(POWERS_OF_TEN[last]).wrapping_add(more);
            count += last;
        }
        if count == 0 || (digits[0] == b'0' && (count > 1 || negative)) {
            return None;
        }
        // Nineteen digits cannot have overflowed.
        let magnitude = if count < 20 { u128::from(small) } else { large(&digits[..count])? };
        let value = if negative {
            Self::Negative(0_i128.checked_sub_unsigned(magnitude)?)
        } else {
            Self::Natural(magnitude)
        };
        Some((value, count + usize::from(negative)))
    }
}

const POWERS_OF_TEN: [u64; 9] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The value and the count of the digits that `text` starts with, up to eight. A loop over them
/// would mispredict its end.
#[inline(always)]
fn eight_digits(text: &[u8]) -> (u64, usize) {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let values = crate::schema::simd::word(text) ^ each(b'0');
    let over_nine = (values.wrapping_add(each(0x80 - 10)) | values) & each(0x80);
    let count = over_nine.trailing_zeros() / 8;
    // Each step joins neighbours: digits into pairs, pairs into fours, and fours into the whole.
    let digits = values.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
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

/// From here on, a float no longer holds every integer.
const INEXACT: i128 = 1 << 53;

/// The text of a JSON number, taken apart.
pub(super) struct Number<'a> {
    is_negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: &'a str,
}

impl<'a> Number<'a> {
    /// `text` must be a JSON number.
    pub fn new(text: &'a str) -> Self {
        let unsigned = text.trim_start_matches('-');
        let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, ""));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        Self { is_negative: unsigned.len() < text.len(), whole, fraction, exponent }
    }

    /// The number times ten to the power of `shift`, cut towards zero, and whether nothing was cut.
    /// One that is too large saturates.
    pub fn scaled(&self, shift: i64) -> (i128, bool) {
        let value = |digit: u8| digit - b'0';
        let exponent =
            self.exponent.bytes().filter(u8::is_ascii_digit).fold(0, |sum: i64, digit| {
                (sum * 10 + i64::from(value(digit))).min(u32::MAX.into())
            });
        let exponent = if self.exponent.starts_with('-') { -exponent } else { exponent };
        let point = usize::try_from(self.whole.len() as i64 + exponent + shift).unwrap_or(0);
        let mut digits = self.whole.bytes().chain(self.fraction.bytes()).map(value);
        let kept = digits
            .by_ref()
            .take(point)
            .fold(0, |sum: i128, digit| sum.saturating_mul(10).saturating_add(digit.into()));
        let zeros = point.saturating_sub(self.whole.len() + self.fraction.len());
        let size = kept.saturating_mul(10_i128.saturating_pow(zeros.min(40) as u32));
        (if self.is_negative { -size } else { size }, digits.all(|digit| digit == 0))
    }

    /// The integer that a float such as `3.0` or `1e3` stands for, or else why there is none.
    pub fn integer(&self) -> Result<Wide, &'static str> {
        match self.scaled(0) {
            (_, false) => Err(", but it has a fraction"),
            (value, _) if value.abs() < INEXACT && !self.is_rounded() => Ok(Wide::signed(value)),
            (value, _) if self.fraction.is_empty() && self.exponent.is_empty() => {
                (value.abs() < i128::MAX).then(|| Wide::signed(value)).ok_or("")
            }
            _ => Err(", but it is a float so large that it may have lost digits"),
        }
    }

    /// Lua and Redis's cjson round an integer of 15 or 16 digits to 14, and write it like this,
    /// without the zeros at its end.
    fn is_rounded(&self) -> bool {
        let is_short = (1..=13).contains(&self.fraction.len()) && !self.fraction.ends_with('0');
        self.whole.len() == 1 && is_short && matches!(self.exponent, "+14" | "+15")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_of_any_count_end_at_any_other_byte() {
        let digits = u128::MAX.to_string();
        for len in 1..=digits.len() {
            let value = Wide::Natural(digits[..len].parse().unwrap());
            assert_eq!(Wide::parse(&digits.as_bytes()[..len]), Some(value));
            for next in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()) {
                let text = [&digits.as_bytes()[..len], &[next], b"12345678"].concat();
                assert_eq!(Wide::parse_start(&text, true), Some((value, len)));
            }
        }
    }
}
