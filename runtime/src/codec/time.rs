//! `timestamp` and `date`.
//!
//! jiff's own parser takes much of ISO 8601 besides RFC 3339, and its printer writes years that
//! RFC 3339 cannot, so the layout is handled here and the calendar by jiff.

use arrayvec::ArrayVec;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::scalar::ascii_codec;
use super::{Codec, Decode, Reader, Writer};
use crate::Invalid;

/// The codec of `date`.
#[derive(Debug, Clone, Copy)]
pub struct DateCodec;
/// A date as `YYYY-MM-DD`.
pub const DATE: DateCodec = DateCodec;

ascii_codec!(DateCodec, Date, "a date as YYYY-MM-DD", parse_date, format_date);

/// The codec of `timestamp`.
#[derive(Debug, Clone, Copy)]
pub struct TimestampCodec;
/// An RFC 3339 timestamp. It is read with any offset, and written in UTC.
pub const TIMESTAMP: TimestampCodec = TimestampCodec;

ascii_codec!(
    TimestampCodec,
    Timestamp,
    "an RFC 3339 timestamp, such as 2030-01-31T12:00:00Z",
    parse_timestamp,
    format_timestamp
);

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
    let (date, time) = text.split_at_checked(10)?;
    let &[b'T' | b't' | b' ', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = time else {
        return None;
    };
    let (nanosecond, zone) = match rest {
        [b'.', fraction @ ..] => parse_fraction(fraction)?,
        zone => (0, zone),
    };
    let offset = match *zone {
        [b'Z' | b'z'] => Offset::UTC,
        [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
            let hours = two_digits(h1, h2).filter(|&hours| hours < 24)?;
            let minutes = two_digits(m1, m2).filter(|&minutes| minutes < 60)?;
            let seconds = i32::from(hours) * 3600 + i32::from(minutes) * 60;
            Offset::from_seconds(if sign == b'-' { -seconds } else { seconds }).ok()?
        }
        _ => return None,
    };
    // A leap second reads as the second before it, as it does in jiff.
    let second = two_digits(s1, s2).map(|second| if second == 60 { 59 } else { second })?;
    let time = Time::new(two_digits(h1, h2)?, two_digits(m1, m2)?, second, nanosecond).ok()?;
    let timestamp = offset.to_timestamp(parse_date(date)?.to_datetime(time)).ok()?;
    // An offset can reach into the year before 0, which could not be written back.
    (timestamp >= const { Timestamp::constant(-62_167_219_200, 0) }).then_some(timestamp)
}

/// Reads nanoseconds, drops finer digits, and gives the rest of the text.
#[inline]
fn parse_fraction(text: &[u8]) -> Option<(i32, &[u8])> {
    let (fraction, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
    let digit = |place: usize| fraction.get(place).map_or(0, |byte| i32::from(byte - b'0'));
    (!fraction.is_empty()).then(|| ((0..9).fold(0, |sum, place| sum * 10 + digit(place)), rest))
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
