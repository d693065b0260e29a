//! `timestamp` and `date`, as text.
//!
//! jiff's own parser takes spellings that other languages could not match, and its printer writes
//! years that RFC 3339 cannot, so the layout is handled here and the calendar by jiff.

use arrayvec::ArrayVec;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::scalar::ascii_codec;
use super::{Codec, Decode, Reader, Writer};
use crate::Invalid;

/// The start of the year 0. An earlier time could not be written.
pub(super) const EARLIEST: Timestamp = Timestamp::constant(-62_167_219_200, 0);

/// The codec of `date`.
#[derive(Debug, Clone, Copy)]
pub struct DateCodec;
/// A date as `YYYY-MM-DD`.
pub const DATE: DateCodec = DateCodec;

ascii_codec!(DateCodec, Date, |_| "a date as YYYY-MM-DD", parse_date, format_date);

/// The codec of `timestamp`.
#[derive(Debug, Clone, Copy)]
pub struct TimestampCodec;
/// A timestamp as text. It is read with any offset, and written in UTC as RFC 3339.
pub const TIMESTAMP: TimestampCodec = TimestampCodec;

ascii_codec!(TimestampCodec, Timestamp, expected_timestamp, parse_timestamp, format_timestamp);

#[cold]
fn expected_timestamp(text: &[u8]) -> &'static str {
    if parse_timestamp(&[text, b"Z"].concat()).is_some() {
        "a timestamp with a zone, such as `Z` or `+01:00`; without one it names no single instant"
    } else if Reader::plain_number(text).is_some() {
        "an RFC 3339 timestamp, not a number; Unix time needs `as: seconds` or `as: millis`"
    } else {
        "an RFC 3339 timestamp, such as 2030-01-31T12:00:00Z"
    }
}

#[inline(always)]
fn two_digits(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| (tens * 10 + ones).cast_signed())
}

#[inline(always)]
fn digits(value: i8) -> [u8; 2] {
    [value / 10, value % 10].map(|digit| b'0' + digit.cast_unsigned())
}

#[inline]
pub(crate) fn parse_date(text: &[u8]) -> Option<Date> {
    let &[c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2] = text else { return None };
    let year = i16::from(two_digits(c1, c2)?) * 100 + i16::from(two_digits(y1, y2)?);
    Date::new(year, two_digits(m1, m2)?, two_digits(d1, d2)?).ok()
}

#[inline]
pub(crate) fn format_date(date: Date) -> Option<[u8; 10]> {
    let year = u16::try_from(date.year()).ok()?;
    let [[c1, c2], [y1, y2], [m1, m2], [d1, d2]] =
        [(year / 100) as i8, (year % 100) as i8, date.month(), date.day()].map(digits);
    Some([c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2])
}

fn parse_timestamp(text: &[u8]) -> Option<Timestamp> {
    let Some((date, &[b'T' | b't' | b' ', h1, h2, b':', m1, m2, ref rest @ ..])) =
        text.split_at_checked(10)
    else {
        return parse_far_future(text);
    };
    let (second, (nanosecond, zone)) = match *rest {
        [b':', s1, s2, b'.' | b',', ref rest @ ..] => (two_digits(s1, s2)?, parse_fraction(rest)?),
        [b':', s1, s2, ref zone @ ..] => (two_digits(s1, s2)?, (0, zone)),
        _ => (0, (0, rest)),
    };
    let offset = if zone == b"Z" { Offset::UTC } else { parse_zone(zone)? };
    // A leap second reads as the second before it, as it does in jiff.
    let second = if second == 60 { 59 } else { second };
    let time = Time::new(two_digits(h1, h2)?, two_digits(m1, m2)?, second, nanosecond).ok()?;
    // jiff's range ends a day before the year 9999 does.
    let timestamp = offset.to_timestamp(parse_date(date)?.to_datetime(time));
    Some(timestamp.unwrap_or(Timestamp::MAX)).filter(|&timestamp| timestamp >= EARLIEST)
}

/// Reads a time after the year 9999, such as the greatest that JavaScript or Java has.
#[cold]
fn parse_far_future(text: &[u8]) -> Option<Timestamp> {
    let text = text.strip_prefix(b"+")?;
    let (year, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
    let is_far = year.iter().skip_while(|&&digit| digit == b'0').count() > 4;
    parse_timestamp(&[b"2000", rest].concat()).filter(|_| is_far).map(|_| Timestamp::MAX)
}

/// Reads nanoseconds, drops finer digits, and returns the rest of the text.
#[inline]
fn parse_fraction(text: &[u8]) -> Option<(i32, &[u8])> {
    let (fraction, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
    let digit = |place: usize| fraction.get(place).map_or(0, |byte| i32::from(byte - b'0'));
    (!fraction.is_empty()).then(|| ((0..9).fold(0, |sum, place| sum * 10 + digit(place)), rest))
}

/// Reads an offset. The name that Java or Go puts after it adds nothing.
fn parse_zone(text: &[u8]) -> Option<Offset> {
    let text = text.strip_prefix(b" ").unwrap_or(text);
    let (offset, name) =
        text.split_at(text.iter().position(|byte| b" [".contains(byte)).unwrap_or(text.len()));
    if let [b'[', name @ .., b']'] | [b' ', name @ ..] | name @ [_, ..] = name {
        let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
        if name.is_empty() || !name.iter().all(is_allowed) {
            return None;
        }
    }
    let (sign, pairs) = match *offset {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] | [b'G', b'M', b'T'] => return Some(Offset::UTC),
        [sign, h1, h2] => (sign, [[h1, h2], *b"00", *b"00"]),
        [sign, h1, h2, m1, m2] | [sign, h1, h2, b':', m1, m2] => {
            (sign, [[h1, h2], [m1, m2], *b"00"])
        }
        [sign, h1, h2, b':', m1, m2, b':', s1, s2] => (sign, [[h1, h2], [m1, m2], [s1, s2]]),
        _ => return None,
    };
    let seconds = pairs.into_iter().zip([24, 60, 60]).try_fold(0, |sum, ([tens, ones], end)| {
        Some(sum * 60 + i32::from(two_digits(tens, ones).filter(|&value| value < end)?))
    })?;
    match sign {
        b'+' => Offset::from_seconds(seconds).ok(),
        b'-' => Offset::from_seconds(-seconds).ok(),
        _ => None,
    }
}

fn format_timestamp(timestamp: Timestamp) -> Option<ArrayVec<u8, 32>> {
    let utc = Offset::UTC.to_datetime(timestamp);
    let mut text = *b"0000-00-00T00:00:00.000000000Z  ";
    text[..10].copy_from_slice(&format_date(utc.date())?);
    for (at, value) in [(11, utc.hour()), (14, utc.minute()), (17, utc.second())] {
        text[at..at + 2].copy_from_slice(&digits(value));
    }
    let mut end = 19;
    let mut fraction = utc.subsec_nanosecond().cast_unsigned();
    if fraction != 0 {
        for digit in text[20..29].iter_mut().rev() {
            *digit += (fraction % 10) as u8;
            fraction /= 10;
        }
        end = text[..29].iter().rposition(|&digit| digit != b'0')? + 1;
    }
    text[end] = b'Z';
    let mut text = ArrayVec::from(text);
    text.truncate(end + 1);
    Some(text)
}
