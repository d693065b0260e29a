//! `string` and `segment`.

use std::fmt;

use super::returned::{Returned, read_text};
use super::{Codec, Decode, Reader, Writer, utf8};
use crate::schema::simd::{self, Braces, NotSegment};
use crate::{Invalid, Regex};

/// Bounds on a number of characters or items, both inclusive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Len {
    /// The fewest.
    pub min: usize,
    /// The most.
    pub max: usize,
}

impl Len {
    /// No bound.
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    /// Whether `len` is within the bounds.
    #[inline]
    pub fn contains(self, len: usize) -> bool {
        self.min <= len && len <= self.max
    }

    /// The bounds in words, such as `1 to 64 characters`. `None` if there are none.
    pub fn describe(self, unit: &str) -> Option<String> {
        let count = |n: usize| format!("{n} {unit}{}", if n == 1 { "" } else { "s" });
        Some(match (self.min, self.max) {
            (0, usize::MAX) => return None,
            (min, max) if min == max => count(max),
            (0, max) => format!("at most {}", count(max)),
            (min, usize::MAX) => format!("at least {}", count(min)),
            (min, max) => format!("{min} to {}", count(max)),
        })
    }

    #[inline]
    pub(super) fn check(self, len: usize, what: &str, unit: &str) -> Result<(), Invalid> {
        if self.contains(len) { Ok(()) } else { Err(self.refuse(what, unit)) }
    }

    #[cold]
    fn refuse(self, what: &str, unit: &str) -> Invalid {
        Invalid::new(format!("{what} of {}", self.describe(unit).unwrap_or_default()))
    }
}

macro_rules! len_setters {
    () => {
        /// Sets the least length.
        pub const fn min_len(mut self, min: usize) -> Self {
            self.len.min = min;
            self
        }

        /// Sets the greatest length.
        pub const fn max_len(mut self, max: usize) -> Self {
            self.len.max = max;
            self
        }

        /// Sets both bounds.
        pub const fn within(mut self, len: Len) -> Self {
            self.len = len;
            self
        }
    };
}
pub(super) use len_setters;

/// The characters that a text may hold. Each set lies within the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Charset {
    /// All.
    Any,
    /// All but `{` and `}`, which would move a key's hash tag.
    NoBraces,
    /// All but `:`, `{`, `}` and ASCII white space and control characters.
    Segment,
}

impl Charset {
    /// Whether each byte of `text` is allowed.
    #[inline(always)]
    pub fn allows(self, text: &[u8]) -> bool {
        match self {
            Self::Any => true,
            Self::NoBraces => !simd::contains::<Braces>(text),
            Self::Segment => !simd::contains::<NotSegment>(text),
        }
    }

    /// Where the run of allowed bytes that starts at `from` ends.
    #[inline(always)]
    pub(crate) fn run_end(self, text: &[u8], from: usize) -> usize {
        match self {
            Self::Any => text.len(),
            Self::NoBraces => simd::find::<Braces>(text, from),
            Self::Segment => simd::find::<NotSegment>(text, from),
        }
    }
}

/// The codec of `string` and `segment`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Text {
    /// The characters that it may hold.
    pub charset: Charset,
    /// How many characters it may have.
    pub len: Len,
    /// What it must match. A type that narrows another can have several.
    pub patterns: &'static [Regex],
}

/// Any text.
pub const STRING: Text = Text { charset: Charset::Any, len: Len::ANY, patterns: &[] };
/// Text that is safe as one part of a key.
pub const SEGMENT: Text =
    Text { charset: Charset::Segment, len: Len { min: 1, max: 512 }, ..STRING };

impl Text {
    len_setters!();

    /// Sets the patterns.
    pub const fn matching(mut self, patterns: &'static [Regex]) -> Self {
        self.patterns = patterns;
        self
    }

    /// Refuses `{` and `}`.
    pub const fn no_braces(mut self) -> Self {
        self.charset = Charset::NoBraces;
        self
    }

    /// Whether `text` fits.
    #[inline(always)]
    pub fn accepts(&self, text: &str) -> bool {
        self.charset.allows(text.as_bytes()) && self.accepts_allowed(text)
    }

    /// Whether `text` fits, given that its characters are allowed.
    #[inline(always)]
    pub(crate) fn accepts_allowed(&self, text: &str) -> bool {
        // A character takes one to four bytes, which mostly settles the length without counting.
        let plainly_fits = text.len() <= self.len.max && text.len().div_ceil(4) >= self.len.min;
        (plainly_fits || self.len.contains(text.chars().count()))
            && (self.patterns.is_empty() || self.patterns.iter().all(|each| each.is_match(text)))
    }

    /// Refuses `text` unless it fits.
    #[inline(always)]
    pub fn check(&self, text: &str) -> Result<(), Invalid> {
        if self.accepts(text) { Ok(()) } else { Err(self.refuse()) }
    }

    #[cold]
    fn refuse(&self) -> Invalid {
        Invalid::new(self.to_string())
    }

    fn read_escaped(&self, json: &mut Reader<'_>) -> Result<String, Invalid> {
        let text = json.escaped_string(None).map_or_else(|| self.read_cut(json), Ok)?;
        self.check(&text).map(|()| text)
    }

    /// Reads text in which a character was cut in half. Two different segments would then read alike.
    #[cold]
    fn read_cut(&self, json: &mut Reader<'_>) -> Result<String, Invalid> {
        match json.lossy_string() {
            Some(_) if self.charset == Charset::Segment => {
                Err(Invalid::new("whole characters, but it has half of a surrogate pair"))
            }
            text => text.map(String::from).ok_or_else(|| Invalid::new("a JSON string")),
        }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")?;
        if let Some(len) = self.len.describe("character") {
            write!(f, " of {len}")?;
        }
        for (index, pattern) in self.patterns.iter().enumerate() {
            write!(
                f,
                " {} `{}`",
                if index == 0 { "that matches" } else { "and" },
                pattern.as_str()
            )?;
        }
        f.write_str(match self.charset {
            Charset::Any => "",
            Charset::NoBraces => ", without `{` or `}`",
            Charset::Segment => ", without `:`, `{`, `}`, spaces or control characters",
        })
    }
}

impl Decode for Text {
    type Value = String;

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<String, Invalid> {
        let Some(text) = json.plain_string() else { return self.read_escaped(json) };
        self.check(text)?;
        Ok(text.to_owned())
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<String, Invalid> {
        let text = utf8(bytes)?;
        self.check(text)?;
        Ok(text.to_owned())
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        read_text(self, returned, "a string")
    }
}

impl Codec for Text {
    type Input = str;

    fn heap_size(&self, text: &str) -> usize {
        super::allocation(text.len())
    }

    #[inline(always)]
    fn write_json(&self, text: &str, out: &mut Writer) -> Result<(), Invalid> {
        self.check(text)?;
        out.string(text);
        Ok(())
    }

    #[inline]
    fn write_plain(&self, text: &str, out: &mut Writer) -> Result<(), Invalid> {
        self.check(text)?;
        out.raw(text.as_bytes());
        Ok(())
    }

    fn serialize<S: serde::Serializer>(&self, text: &str, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(text)
    }
}
