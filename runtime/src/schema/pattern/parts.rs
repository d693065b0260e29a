//! The Rust values that a key is built from, and parsed back into.

use std::fmt::Display;
use std::str::FromStr;

use jiff::civil::Date;
use uuid::Uuid;

use super::{Rule, Template, Text};
use crate::Invalid;
use crate::schema::codec::{self, Integer, Wide};

/// A value that can stand for a parameter of a key.
#[doc(hidden)]
pub trait Part {
    /// Whether this is the registry's `Prefix`, which stands before the entry's own pattern.
    const IS_PREFIX: bool = false;

    fn write(&self, text: &mut Text);

    fn fits(&self, rule: &Rule) -> bool;

    /// The part, if it is text already.
    #[inline(always)]
    fn as_text(&self) -> Option<&str> {
        None
    }
}

/// A value that can be read back from a parameter's text, which has been checked.
#[doc(hidden)]
pub trait FromPart<'a>: Sized {
    fn from_part(text: &'a str) -> Option<Self>;
}

impl<P: Part + ?Sized> Part for &P {
    const IS_PREFIX: bool = P::IS_PREFIX;

    #[inline(always)]
    fn write(&self, text: &mut Text) {
        (**self).write(text);
    }

    #[inline(always)]
    fn fits(&self, rule: &Rule) -> bool {
        (**self).fits(rule)
    }

    #[inline(always)]
    fn as_text(&self) -> Option<&str> {
        (**self).as_text()
    }
}

impl Part for str {
    #[inline(always)]
    fn write(&self, text: &mut Text) {
        text.push(self);
    }

    #[inline(always)]
    fn fits(&self, rule: &Rule) -> bool {
        rule.accepts(self)
    }

    #[inline(always)]
    fn as_text(&self) -> Option<&str> {
        Some(self)
    }
}

impl<'a> FromPart<'a> for &'a str {
    fn from_part(text: &'a str) -> Option<Self> {
        Some(text)
    }
}

impl Part for String {
    fn write(&self, text: &mut Text) {
        text.push(self);
    }

    fn fits(&self, rule: &Rule) -> bool {
        rule.accepts(self)
    }
}

/// An application's own type may refuse text that the pattern allows.
impl<T: FromStr> FromPart<'_> for Result<T, Invalid> {
    fn from_part(text: &str) -> Option<Self> {
        Some(codec::parse_own(text))
    }
}

impl FromPart<'_> for String {
    fn from_part(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }
}

impl Part for Uuid {
    #[inline]
    fn write(&self, text: &mut Text) {
        text.push(self.hyphenated().encode_lower(&mut [0; uuid::fmt::Hyphenated::LENGTH]));
    }

    #[inline(always)]
    fn fits(&self, _: &Rule) -> bool {
        true
    }
}

impl FromPart<'_> for Uuid {
    fn from_part(text: &str) -> Option<Self> {
        Self::try_parse(text).ok()
    }
}

impl Part for Date {
    #[inline]
    fn write(&self, text: &mut Text) {
        let digits = codec::format_date(*self).unwrap_or_default();
        text.push(str::from_utf8(&digits).unwrap_or_default());
    }

    #[inline]
    fn fits(&self, _: &Rule) -> bool {
        self.year() >= 0
    }
}

impl FromPart<'_> for Date {
    fn from_part(text: &str) -> Option<Self> {
        codec::parse_date(text.as_bytes())
    }
}

macro_rules! integer_parts {
    ($($type:ty)*) => {$(
        impl Part for $type {
            #[inline(always)]
            fn write(&self, text: &mut Text) {
                text.push(itoa::Buffer::new().format(*self));
            }

            #[inline(always)]
            fn fits(&self, rule: &Rule) -> bool {
                matches!(rule, Rule::Int(bounds) if bounds.accepts(self.widen()))
            }
        }

        impl FromPart<'_> for $type {
            fn from_part(text: &str) -> Option<Self> {
                Wide::parse(text.as_bytes()).and_then(Self::narrow)
            }
        }
    )*};
}
integer_parts!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);

/// A tuple of all the parts of one key.
#[doc(hidden)]
pub trait Parts {
    fn check(&self, template: &Template) -> Result<(), Invalid>;

    fn write(&self, template: &Template, text: &mut Text);

    /// The first part, if it is text already.
    fn first_text(&self) -> Option<&str> {
        None
    }
}

/// One part, or a tuple of several, read back from a key.
#[doc(hidden)]
pub trait FromParts<'a>: Sized {
    fn from_parts(texts: &mut impl Iterator<Item = &'a str>) -> Option<Self>;
}

impl<'a, P: FromPart<'a>> FromParts<'a> for P {
    fn from_parts(texts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        P::from_part(texts.next()?)
    }
}

/// A tuple of parts, taken apart into its first and the rest.
#[doc(hidden)]
pub trait Shift {
    type First;
    type Rest;

    fn part(first: Self::First) -> Result<impl Part, Invalid>;
}

/// What a caller passes for one part.
#[doc(hidden)]
pub trait Argument {
    type Given;

    fn part(given: Self::Given) -> Result<impl Part, Invalid>;
}

impl<P: Part> Argument for P {
    type Given = P;

    fn part(part: P) -> Result<impl Part, Invalid> {
        Ok(part)
    }
}

/// A part that has a `rust_type`. The caller passes a `&T`.
#[derive(Debug)]
pub struct Displayed<'a, T>(std::marker::PhantomData<&'a T>);

impl<'a, T: Display> Argument for Displayed<'a, T> {
    type Given = &'a T;

    fn part(value: &'a T) -> Result<impl Part, Invalid> {
        codec::display(value)
    }
}

#[cold]
pub(crate) fn unfit(name: &str, rule: &Rule) -> Invalid {
    Invalid::new(rule.to_string()).in_field(name)
}

/// Steps through a template's parameters. All of it folds away, since templates are constants.
struct Cursor<'a> {
    template: &'a Template,
    next: usize,
}

impl Cursor<'_> {
    #[inline(always)]
    fn check<P: Part>(&mut self, part: &P) -> Result<(), Invalid> {
        if P::IS_PREFIX {
            return Ok(());
        }
        let param = &self.template.params[self.next];
        self.next += 1;
        if part.fits(&param.rule) { Ok(()) } else { Err(unfit(param.name, &param.rule)) }
    }

    #[inline(always)]
    fn write<P: Part>(&mut self, part: &P, text: &mut Text) {
        part.write(text);
        if P::IS_PREFIX {
            return text.push(self.template.head);
        }
        text.push(self.template.params[self.next].then);
        self.next += 1;
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Part, $($rest: Part),*> Parts for ($first, $($rest),*) {
            #[inline(always)]
            fn check(&self, template: &Template) -> Result<(), Invalid> {
                let ($first, $($rest),*) = self;
                let mut cursor = Cursor { template, next: 0 };
                cursor.check($first)?;
                $(cursor.check($rest)?;)*
                Ok(())
            }

            #[inline(always)]
            fn write(&self, template: &Template, text: &mut Text) {
                let ($first, $($rest),*) = self;
                if !$first::IS_PREFIX {
                    text.push(template.head);
                }
                let mut cursor = Cursor { template, next: 0 };
                cursor.write($first, text);
                $(cursor.write($rest, text);)*
            }

            #[inline(always)]
            fn first_text(&self) -> Option<&str> {
                self.0.as_text()
            }
        }

        impl<'a, $first: FromPart<'a>, $($rest: FromPart<'a>),*> FromParts<'a> for ($first, $($rest),*) {
            fn from_parts(texts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
                Some(($first::from_part(texts.next()?)?, $($rest::from_part(texts.next()?)?),*))
            }
        }

        impl<$first: Argument, $($rest),*> Shift for ($first, $($rest),*) {
            type First = $first::Given;
            type Rest = ($($rest,)*);

            fn part(first: Self::First) -> Result<impl Part, Invalid> {
                $first::part(first)
            }
        }

        tuples!($($rest)*);
    };
}
// A pattern has at most 16 parameters, and the prefix is one more part.
tuples!(A B C D E F G H I J K L M N O P Q);

impl Parts for () {
    #[inline(always)]
    fn check(&self, _: &Template) -> Result<(), Invalid> {
        Ok(())
    }

    #[inline(always)]
    fn write(&self, template: &Template, text: &mut Text) {
        text.push(template.head);
    }
}
