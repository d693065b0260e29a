//! Patterns, and what their parameters may hold.

use std::fmt;
use std::ops::Range;

use crate::schema::codec::{self, Decode, Int, UUID, Wide};

/// The texts that a parameter of a key may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    /// A `segment` or a `string`.
    Text(codec::Text),
    /// A plain decimal integer.
    Int(Int<Wide>),
    /// A UUID in lower case, with hyphens.
    Uuid,
    /// A date as `YYYY-MM-DD`.
    Date,
    /// A value of an enum.
    OneOf(&'static [&'static str]),
}

impl codec::Text {
    /// The same constraints, for a parameter of a key.
    pub const fn rule(self) -> Rule {
        Rule::Text(self)
    }
}

macro_rules! integer_rules {
    ($($type:ty)*) => {$(
        impl Int<$type> {
            /// The same bounds, for a parameter of a key.
            pub const fn rule(self) -> Rule {
                Rule::Int(self.widen())
            }
        }
    )*};
}
integer_rules!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);

impl Rule {
    /// The values of a generated enum.
    pub const fn of<T: codec::Enum>() -> Self {
        Self::OneOf(T::VALUES)
    }

    /// Whether the parameter may hold `text`.
    #[inline(always)]
    pub fn accepts(&self, text: &str) -> bool {
        let bytes = text.as_bytes();
        match self {
            Self::Text(rule) => rule.accepts(text),
            Self::Int(rule) => Wide::parse(bytes).is_some_and(|value| rule.accepts(value)),
            Self::Uuid => {
                bytes.len() == uuid::fmt::Hyphenated::LENGTH
                    && !bytes.iter().fold(false, |upper, byte| upper | byte.is_ascii_uppercase())
                    && UUID.read_plain(bytes).is_ok()
            }
            Self::Date => codec::parse_date(bytes).is_some(),
            Self::OneOf(values) => values.contains(&text),
        }
    }

    /// Where a parameter that starts at `start` could end.
    #[inline(always)]
    pub(super) fn possible_ends(&self, key: &[u8], start: usize) -> Range<usize> {
        let within = |min: usize, max: usize| {
            start.saturating_add(min)..start.saturating_add(max).min(key.len()) + 1
        };
        match self {
            Self::Text(text) => {
                let run = text.charset.run_end(key, start) - start;
                within(text.len.min, run.min(text.len.max.saturating_mul(4)))
            }
            Self::Int(_) => {
                let run =
                    key[start..].iter().take(40).take_while(|b| matches!(b, b'0'..=b'9' | b'-'));
                within(1, run.count())
            }
            Self::Uuid => within(36, 36),
            Self::Date => within(10, 10),
            Self::OneOf(values) => within(0, values.iter().map(|v| v.len()).max().unwrap_or(0)),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(rule) => rule.fmt(f),
            Self::Int(rule) => rule.fmt(f),
            Self::Uuid => f.write_str("a UUID in lower case, with hyphens"),
            Self::Date => f.write_str("a date as YYYY-MM-DD"),
            Self::OneOf(values) => f.write_str(&codec::describe_choice(values)),
        }
    }
}

/// A piece of a pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Piece<'a> {
    /// Literal text.
    Literal(&'a str),
    /// A parameter, with its name. Two of one name hold the same text, unless the name is empty.
    Param(&'a str, Rule),
}

/// Shows the piece as a registry spells it.
impl fmt::Display for Piece<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(text) => f.write_str(&text.replace('{', "{{").replace('}', "}}")),
            Self::Param(name, _) => write!(f, "{{{name}}}"),
        }
    }
}

/// A generated pattern: literal text, then each parameter with the literal text after it.
#[derive(Debug, Clone, Copy)]
pub struct Template {
    /// The registry's prefix, if that has parameters.
    pub prefix: Option<&'static Template>,
    /// The text before the first parameter.
    pub head: &'static str,
    /// The parameters, in order. One that repeats is listed at each of its places.
    pub params: &'static [Param],
}

/// A parameter of a [`Template`].
#[derive(Debug, Clone, Copy)]
pub struct Param {
    /// Its name in the registry.
    pub name: &'static str,
    /// What it may hold.
    pub rule: Rule,
    /// The literal text after it.
    pub then: &'static str,
    /// Whether its value is hidden wherever a key is printed.
    pub sensitive: bool,
}

#[doc(hidden)]
pub const fn param(name: &'static str, rule: Rule, then: &'static str) -> Param {
    Param { name, rule, then, sensitive: false }
}

impl Param {
    #[doc(hidden)]
    pub const fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }
}

impl Template {
    /// Each parameter once, with the index of its first place.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, &Param)> + Clone {
        let is_first = |&(place, param): &(usize, &Param)| {
            self.params[..place].iter().all(|earlier| earlier.name != param.name)
        };
        self.params.iter().enumerate().filter(is_first)
    }

    /// Which of the arguments the parameter `name` is.
    pub(crate) fn argument(&self, name: &str) -> Option<usize> {
        self.arguments().position(|(_, param)| param.name == name)
    }

    /// The literal texts and the parameters in order, the prefix's included.
    pub fn pieces(&self) -> Vec<Piece<'static>> {
        let mut pieces = self.prefix.map(Self::pieces).unwrap_or_default();
        pieces.push(Piece::Literal(self.head));
        for param in self.params {
            pieces.extend([Piece::Param(param.name, param.rule), Piece::Literal(param.then)]);
        }
        pieces
    }
}

/// Shows the pattern as a registry spells it.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().iter().try_for_each(|piece| piece.fmt(f))
    }
}
