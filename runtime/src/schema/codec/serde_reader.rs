//! Reads an application's serde type from JSON.
//!
//! serde_json goes first. It refuses spellings that declared types take, and its errors quote the
//! value. So what it refuses is read again here, with keyplan's own reader and errors.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, IntoDeserializer, MapAccess,
    SeqAccess, Unexpected, Visitor,
};

use super::number::Number;
use super::serde_form::RAW_VALUE;
use super::{F64, Reader, Wide, describe_choice};
use crate::Invalid;

/// `json` must be one valid JSON value.
#[inline]
pub(super) fn read<T: DeserializeOwned>(json: &str) -> Result<T, Invalid> {
    serde_json::from_str(json).or_else(|_| {
        T::deserialize(Value(&mut Reader::new(json.as_bytes())?)).map_err(|fault| fault.0)
    })
}

/// A serde error that takes from serde only what the type itself says.
#[derive(Debug)]
struct Fault(Invalid);

const OWN_CHECK: &str = "a value that the type's own `Deserialize` accepts";

fn fault(expected: impl Into<Cow<'static, str>>) -> Fault {
    Fault(Invalid::new(expected))
}

fn kind(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Unsigned(_) | Unexpected::Signed(_) => "an integer",
        Unexpected::Float(_) => "a float",
        Unexpected::Char(_) | Unexpected::Str(_) => "a string",
        Unexpected::Unit => "`null`",
        Unexpected::Seq => "an array",
        Unexpected::Map => "an object",
        _ => "a value",
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(_: T) -> Self {
        fault(OWN_CHECK)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        fault(format!("{expected}, not {}", kind(found)))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        fault(format!("{expected}, but found {} that does not fit", kind(found)))
    }

    fn invalid_length(_: usize, expected: &dyn Expected) -> Self {
        fault(format!("{expected}, but the length differs"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        fault(describe_choice(expected))
    }

    fn unknown_field(_: &str, _: &'static [&'static str]) -> Self {
        fault("only the declared fields")
    }

    fn missing_field(name: &'static str) -> Self {
        Self(Invalid::missing().in_field(name))
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self(Invalid::repeated().in_field(name))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

/// The next value of valid JSON.
struct Value<'r, 'a>(&'r mut Reader<'a>);

impl<'r, 'a> Value<'r, 'a> {
    fn text(self) -> Cow<'a, str> {
        self.0.lossy_string().unwrap_or_default()
    }

    /// Lets `visit` take the members of the array or object that comes next.
    fn members<T>(
        self,
        visit: impl FnOnce(Members<'_, 'a>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let _ = self.0.take_spaced("[") || self.0.take_spaced("{");
        let value = visit(Members { json: self.0, index: 0, field: None })?;
        if self.0.take_spaced("]") || self.0.take_spaced("}") {
            Ok(value)
        } else {
            Err(fault("fewer items"))
        }
    }

    fn integer<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Some(text) = self.0.number() else { return self.deserialize_any(visitor) };
        match Wide::parse(text.as_bytes()).map_or_else(|| Number::new(text).integer(), Ok) {
            Ok(value) => visit_integer(value, visitor),
            Err(cause) => Err(fault(format!("{}{cause}", &visitor as &dyn Expected))),
        }
    }
}

fn visit_integer<'de, V: Visitor<'de>>(value: Wide, visitor: V) -> Result<V::Value, Fault> {
    match value {
        Wide::Natural(value) => match value.try_into() {
            Ok(small) => visitor.visit_u64(small),
            Err(_) => visitor.visit_u128(value),
        },
        Wide::Negative(value) => match value.try_into() {
            Ok(small) => visitor.visit_i64(small),
            Err(_) => visitor.visit_i128(value),
        },
    }
}

/// A type that parses text has errors of its own, but also says what it expects.
fn visit_text<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value, Fault> {
    let expected = (&visitor as &dyn Expected).to_string();
    let clarify = |own: Fault| if own.0.expected() == OWN_CHECK { fault(expected) } else { own };
    visitor.visit_str(text).map_err(clarify)
}

macro_rules! integers {
    () => {
        integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
        integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    };
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.integer(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Value<'_, '_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0.peek() {
            Some(b'"') => visit_text(&self.text(), visitor),
            Some(b'[') => self.members(|items| visitor.visit_seq(items)),
            Some(b'{') => self.members(|fields| visitor.visit_map(fields)),
            _ if self.0.take("null") => visitor.visit_unit(),
            _ if self.0.take("true") => visitor.visit_bool(true),
            _ if self.0.take("false") => visitor.visit_bool(false),
            _ => {
                let text = self.0.number().unwrap_or_default();
                let fits = |value: &Wide| {
                    (Wide::signed(i64::MIN.into())..=Wide::Natural(u64::MAX.into())).contains(value)
                };
                match Wide::parse(text.as_bytes()).filter(fits) {
                    Some(value) => visit_integer(value, visitor),
                    None => visitor.visit_f64(F64.check(text.parse().ok()).map_err(Fault)?),
                }
            }
        }
    }

    integers!();

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.0.take("null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.0.has_empty("{", "}") {
            self.members(|items| visitor.visit_seq(items))
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.0.has_empty("[", "]") {
            self.members(|fields| visitor.visit_map(fields))
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if name != RAW_VALUE {
            return visitor.visit_newtype_struct(self);
        }
        let (text, _) = self.0.raw(false).map_err(Fault)?;
        visitor.visit_map(MapDeserializer::new([(RAW_VALUE, text)].into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.0.peek() {
            Some(b'"') => visitor.visit_enum(self.text().into_deserializer()),
            Some(b'{') => self.members(|one| visitor.visit_enum(MapAccessDeserializer::new(one))),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.0.raw(false).map_err(Fault)?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

/// The rest of an array or an object.
struct Members<'r, 'a> {
    json: &'r mut Reader<'a>,
    index: usize,
    /// The current name, if it is a field or a variant of the type and not a map's key.
    field: Option<String>,
}

impl Members<'_, '_> {
    fn has_next(&mut self) -> bool {
        self.json.take_spaced(",");
        !matches!(self.json.peek(), Some(b']' | b'}') | None)
    }
}

impl<'de> SeqAccess<'de> for Members<'_, '_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let index = self.index;
        self.index += 1;
        let item = self.has_next().then(|| seed.deserialize(Value(self.json))).transpose();
        item.map_err(|fault| Fault(fault.0.at_index(index)))
    }
}

impl<'de> MapAccess<'de> for Members<'_, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        if !self.has_next() {
            return Ok(None);
        }
        let text = Value(self.json).text();
        self.json.take_spaced(":");
        self.field = None;
        seed.deserialize(Name { text: &text, field: &mut self.field }).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(Value(self.json)).map_err(|Fault(error)| match &self.field {
            Some(name) => Fault(error.in_field(name)),
            None => Fault(error.in_map()),
        })
    }
}

/// A name in an object.
struct Name<'a> {
    text: &'a str,
    field: &'a mut Option<String>,
}

impl Name<'_> {
    fn integer<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match Wide::parse(self.text.as_bytes()) {
            Some(value) => visit_integer(value, visitor),
            None => self.deserialize_any(visitor),
        }
    }
}

impl<'de> Deserializer<'de> for Name<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visit_text(self.text, visitor)
    }

    integers!();

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        *self.field = Some(self.text.to_owned());
        visitor.visit_str(self.text)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_enum(self.text.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct
        map struct ignored_any
    }
}
