//! Prints types, codecs and constants in TypeScript.

use keyplan_runtime::v3::codec::{self, Charset, Int, Len, NoneAs, UnixTime, Wide};
use keyplan_runtime::v3::key::Rule;

pub(super) use super::literal::{array, string};
use super::names;
use super::regex::regex;
use crate::model::{Definition, Field, Param, Registry, Subset, Type};
pub(super) use crate::targets::spelling::number;

/// The greatest integer that a `number` holds together with all below it.
const MAX_SAFE: i128 = (1 << 53) - 1;

#[derive(Clone, Copy)]
pub(super) struct Printer<'a> {
    pub registry: &'a Registry,
    pub subset: &'a Subset<'a>,
}

impl Printer<'_> {
    pub fn ty(self, ty: &Type) -> String {
        match ty {
            Type::Text(_) | Type::Uuid | Type::Date => "string".into(),
            Type::Bool => "boolean".into(),
            Type::Int(_, range) if is_big(range) => "bigint".into(),
            Type::Int(..) | Type::Float(_) => "number".into(),
            Type::Timestamp | Type::UnixTime(_) => "Date".into(),
            Type::Json => "$.Json".into(),
            Type::Bytes(_) => "Uint8Array".into(),
            Type::List(item, _) if matches!(**item, Type::Optional(_)) => {
                format!("({})[]", self.ty(item))
            }
            Type::List(item, _) => format!("{}[]", self.ty(item)),
            Type::Map(item, _) => format!("Map<string, {}>", self.ty(item)),
            Type::Optional(inner) => format!("{} | null", self.ty(inner)),
            Type::Named(id) | Type::Narrowed(id, _) => names::of(&self.registry[*id].declared),
        }
    }

    pub fn codec(self, ty: &Type) -> String {
        match ty {
            Type::Text(text) => text_codec(text),
            Type::Bool => "$.bool".into(),
            Type::Int(..) => self.integer(ty, false),
            Type::Float(range) => {
                let bounds = [("min", range.min, f64::MIN), ("max", range.max, f64::MAX)];
                let set =
                    bounds.map(|(name, own, any)| (name, (own != any).then(|| format!("{own:?}"))));
                call("float", [object(set)])
            }
            Type::Uuid => "$.uuid".into(),
            Type::Timestamp => "$.timestamp".into(),
            Type::UnixTime(UnixTime::Seconds) => "$.unixSeconds".into(),
            Type::UnixTime(UnixTime::Millis) => "$.unixMillis".into(),
            Type::Date => "$.date".into(),
            Type::Json => "$.json".into(),
            Type::Bytes(len) => call("bytes", [object(lengths(*len, Len::ANY))]),
            Type::List(item, len) => {
                call("list", [Some(self.codec(item)), object(lengths(*len, Len::ANY))])
            }
            Type::Map(item, len) => {
                call("map", [Some(self.codec(item)), object(lengths(*len, Len::ANY))])
            }
            Type::Optional(inner) => format!("$.optional({})", self.codec(inner)),
            Type::Narrowed(_, inner) if matches!(**inner, Type::Int(..)) => self.integer(ty, false),
            Type::Narrowed(_, inner) => self.codec(inner),
            Type::Named(_) if self.registry.types.has_plain_form(ty) => self.own_codec(ty),
            // It may hold the type that is being made.
            Type::Named(_) => format!("$.later({})", self.ty(ty)),
        }
    }

    /// The codec of `ty` where all types have been declared.
    pub fn own_codec(self, ty: &Type) -> String {
        match ty {
            Type::Named(_) => format!("$.of({})", self.ty(ty)),
            _ => self.codec(ty),
        }
    }

    /// The codec of `ty`, which is or wraps an integer. A narrowed `bigint` stays one.
    pub fn integer(self, ty: &Type, is_digits_only: bool) -> String {
        let types = &self.registry.types;
        let Type::Int(int, range) = types.resolve(ty) else { return self.codec(ty) };
        let declared = match ty {
            Type::Narrowed(id, _) => &types[*id].definition,
            _ => &Definition::Newtype(Type::Int(*int, *range)),
        };
        let is_big = matches!(declared, Definition::Newtype(Type::Int(_, wide)) if is_big(wide));
        let form = object([flag("quoted", int.is_quoted), flag("digitsOnly", is_digits_only)]);
        let bounds = [range.min, range.max];
        let (function, [min, max]) = if is_big {
            ("bigint", bounds.map(|bound| string(&bound.to_string())))
        } else {
            ("int", bounds.map(number))
        };
        call(function, [Some(min), Some(max), form])
    }

    /// `codec`, which is of `ty`, for a whole Redis string.
    pub fn plain(self, ty: &Type, codec: String, as_json: bool) -> String {
        let differs = self.registry.types.has_plain_form(ty) || matches!(ty, Type::Optional(_));
        if as_json && differs { format!("$.asJson({codec})") } else { codec }
    }

    pub fn field_codec(self, field: &Field) -> String {
        let inner = field.ty.required();
        let mut codec = self.plain(inner, self.codec(inner), field.as_json);
        if field.is_optional() {
            let none_as = match field.none_as {
                NoneAs::Absent => None,
                NoneAs::Null => Some(string("null")),
                NoneAs::Empty => Some(string("empty")),
            };
            codec = call("optional", [Some(codec), none_as]);
        }
        or_default(codec, field.default.as_deref())
    }

    /// The codec of a parameter, which can be stricter than its type's.
    pub fn part(self, param: &Param) -> String {
        let base = self.registry.types.resolve(&param.ty);
        let is_generated = match &param.ty {
            Type::Named(id) | Type::Narrowed(id, _) => self.subset.types.contains(id),
            _ => true,
        };
        match (&param.rule, base) {
            (Rule::Text(text), Type::Text(own)) if text != own => text_codec(text),
            _ if is_generated => self.codec(&param.ty),
            (Rule::OneOf(values), _) => format!("$.choice({})", strings(values)),
            _ => self.codec(base),
        }
    }
}

pub(super) fn is_big(range: &Int<Wide>) -> bool {
    range.min < Wide::signed(-MAX_SAFE) || range.max > Wide::signed(MAX_SAFE)
}

fn text_codec(text: &codec::Text) -> String {
    let (function, unstated) = match text.charset {
        Charset::Segment => ("segment", codec::SEGMENT.len),
        _ => ("string", Len::ANY),
    };
    let charset = ("charset", (text.charset == Charset::NoBraces).then(|| string("noBraces")));
    let patterns = (!text.patterns.is_empty()).then(|| array(text.patterns.iter().map(regex)));
    let [min, max] = lengths(text.len, unstated);
    call(function, [object([charset, min, max, ("patterns", patterns)])])
}

/// A property of an object literal, which is left out if it has no value.
pub(super) type Property = (&'static str, Option<String>);

fn lengths(len: Len, unstated: Len) -> [Property; 2] {
    [("minLen", len.min, unstated.min), ("maxLen", len.max, unstated.max)]
        .map(|(name, own, unstated)| (name, (own != unstated).then(|| size(own))))
}

/// A `bigint`. Its literal would not compile for a target before ES2020.
pub(super) fn bigint(value: impl std::fmt::Display) -> String {
    format!("BigInt(\"{value}\")")
}

/// A count of bytes or items. No value comes near the greatest that a `number` holds.
pub(super) fn size(size: usize) -> String {
    number(MAX_SAFE.min(size as i128))
}

pub(super) fn flag(name: &'static str, is_set: bool) -> Property {
    (name, is_set.then(|| "true".into()))
}

/// An object literal on one line, unless it would be empty.
pub(super) fn object(properties: impl IntoIterator<Item = Property>) -> Option<String> {
    let set =
        properties.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
    let set: Vec<_> = set.collect();
    (!set.is_empty()).then(|| format!("{{ {} }}", set.join(", ")))
}

pub(super) fn strings(texts: &[&str]) -> String {
    array(texts.iter().map(|text| string(text)))
}

/// A call of one of the runtime's functions, with the arguments that are there.
pub(super) fn call(function: &str, arguments: impl IntoIterator<Item = Option<String>>) -> String {
    format!("$.{function}({})", arguments.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

pub(super) fn or_default(codec: String, json: Option<&str>) -> String {
    json.map_or_else(|| codec.clone(), |json| format!("$.orDefault({codec}, {})", string(json)))
}

/// The union of the literal types of `texts`.
pub(super) fn literals<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> String {
    let literals: Vec<_> = texts.into_iter().map(|text| string(text.as_ref())).collect();
    if literals.is_empty() { "never".into() } else { literals.join(" | ") }
}

/// A name before the colon of a property.
pub(super) fn property(name: &str) -> String {
    if names::is_identifier(name) { name.to_owned() } else { string(name) }
}
