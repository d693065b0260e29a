//! A `timestamp` that is stored as a number.

use jiff::Timestamp;

use super::number::Number;
use super::time::EARLIEST;
use super::{Codec, Decode, I64, Int, Reader, Wide, Writer};
use crate::Invalid;

/// The end of the year 9999 in Unix time, which many programs use for "never".
const END_OF_TIME: i128 = 253_402_300_800 * SECOND;
const SECOND: i128 = 1_000_000_000;

/// The codec of a `timestamp` that is stored as Unix time.
///
/// A read takes a fraction too. A write rounds down to the unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnixTime {
    /// `as: seconds`
    Seconds,
    /// `as: millis`
    Millis,
}

impl UnixTime {
    /// The whole numbers that are a time in this unit.
    pub fn range(self) -> Int<Wide> {
        let count = |nanoseconds: i128| Wide::signed(nanoseconds / 10_i128.pow(self.scale()));
        Int { min: count(EARLIEST.as_nanosecond()), max: count(END_OF_TIME - 1) }
    }

    /// The unit in nanoseconds, as a power of ten.
    fn scale(self) -> u32 {
        match self {
            Self::Seconds => 9,
            Self::Millis => 6,
        }
    }

    fn read(self, number: Option<&str>) -> Result<Timestamp, Invalid> {
        let nanoseconds = number.map(|text| Number::new(text).scaled(self.scale().into()).0);
        // A later time is far more likely to be in a finer unit than to be meant.
        let known = nanoseconds.filter(|at| (EARLIEST.as_nanosecond()..END_OF_TIME).contains(at));
        let clamped = known.map(|at| at.min(Timestamp::MAX.as_nanosecond()));
        clamped.and_then(|at| Timestamp::from_nanosecond(at).ok()).ok_or_else(|| self.refuse())
    }

    fn count(self, time: Timestamp) -> Result<i64, Invalid> {
        let nanoseconds = match time {
            _ if time < EARLIEST => return Err(self.refuse()),
            _ if time == Timestamp::MAX => END_OF_TIME - 1,
            _ => time.as_nanosecond(),
        };
        Ok(nanoseconds.div_euclid(10_i128.pow(self.scale())) as i64)
    }

    #[cold]
    fn refuse(self) -> Invalid {
        Invalid::new(match self {
            Self::Seconds => "Unix time as a number of seconds, within the years 0 to 9999",
            Self::Millis => "Unix time as a number of milliseconds, within the years 0 to 9999",
        })
    }
}

impl Decode for UnixTime {
    type Value = Timestamp;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<Timestamp, Invalid> {
        self.read(json.number())
    }

    fn read_plain(&self, bytes: &[u8]) -> Result<Timestamp, Invalid> {
        self.read(Reader::plain_number(bytes))
    }
}

impl Codec for UnixTime {
    type Input = Timestamp;

    fn write_json(&self, time: &Timestamp, out: &mut Writer) -> Result<(), Invalid> {
        I64.write_json(&self.count(*time)?, out)
    }

    fn serialize<S: serde::Serializer>(&self, time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_i64(self.count(*time).map_err(serde::ser::Error::custom)?)
    }
}
