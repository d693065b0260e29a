//! JSON numbers in any spelling, read exactly from their digits.

use super::Wide;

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
            _ if self.fraction.is_empty() && self.exponent.is_empty() => Err(""),
            _ => Err(", but it is a float so large that it may have lost digits"),
        }
    }

    /// Lua and Redis's cjson round an integer of 15 or 16 digits to 14, and write it like this.
    fn is_rounded(&self) -> bool {
        self.whole.len() == 1 && self.fraction.len() == 13 && matches!(self.exponent, "+14" | "+15")
    }
}
