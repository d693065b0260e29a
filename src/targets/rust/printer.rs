//! Prints types and codecs in Rust.

use std::fmt::Write;
use std::time::Duration;

use keyplan_runtime::v3::codec::{self, Charset, Int, Len, NoneAs, Wide};
use keyplan_runtime::v3::key::Rule;
use serde::Serialize;

use super::literals::{duration, number, string, strings};
use super::names::Named;
use crate::graph;
use crate::model::{Definition, Field, IntType, Param, Registry, Subset, Type, TypeId};

/// The standard names that generated code uses. Each is a full path if the registry declares a
/// type of the same name.
#[derive(Serialize)]
pub(super) struct Std {
    string: &'static str,
    vec: &'static str,
    pub option: &'static str,
    boxed: &'static str,
    pub some: &'static str,
    pub none: &'static str,
    pub result: &'static str,
    from: &'static str,
    default: &'static str,
}

pub(super) struct Printer<'a> {
    pub registry: &'a Registry,
    pub subset: &'a Subset<'a>,
    pub std: Std,
    /// Types with the same number hold each other without a `Vec` or a map between them.
    cycle_of: Vec<usize>,
}

impl<'a> Printer<'a> {
    pub fn new(registry: &'a Registry, subset: &'a Subset<'a>) -> Self {
        let declared = registry
            .types
            .iter()
            .map(|named| &named.declared)
            .chain(registry.entries.iter().map(|entry| &entry.declared))
            .chain(registry.scripts.iter().map(|script| &script.declared));
        let taken: foldhash::HashSet<_> =
            declared.map(|declared| declared.rust().bare().to_owned()).collect();
        let name = |path: &'static str| {
            path.rsplit("::").next().filter(|name| !taken.contains(*name)).unwrap_or(path)
        };
        let std = Std {
            string: name("::std::string::String"),
            vec: name("::std::vec::Vec"),
            option: name("::std::option::Option"),
            boxed: name("::std::boxed::Box"),
            some: name("::std::option::Option::Some"),
            none: name("::std::option::Option::None"),
            result: name("::std::result::Result"),
            from: name("::std::convert::From"),
            default: name("::std::default::Default"),
        };
        let held = |definition: &Definition| {
            definition.parts().filter_map(|ty| named(ty.required())).map(|id| id.0).collect()
        };
        let successors: Vec<_> =
            registry.types.iter().map(|named| held(&named.definition)).collect();
        Self { registry, subset, std, cycle_of: graph::components(&successors) }
    }

    pub fn ty(&self, ty: &Type) -> String {
        let Std { string, vec, option, .. } = self.std;
        match ty {
            Type::Text(_) => string.into(),
            Type::Bool => "bool".into(),
            Type::Int(int, _) => primitive(int).name.into(),
            Type::Float(_) => "f64".into(),
            Type::Uuid => "rt::Uuid".into(),
            Type::Timestamp | Type::UnixTime(_) => "rt::Timestamp".into(),
            Type::Date => "rt::Date".into(),
            Type::Json => "rt::Json".into(),
            Type::Bytes(_) => format!("{vec}<u8>"),
            Type::List(item, _) => format!("{vec}<{}>", self.ty(item)),
            Type::Map(item, _) => format!("rt::BTreeMap<{string}, {}>", self.ty(item)),
            Type::Optional(inner) => format!("{option}<{}>", self.ty(inner)),
            Type::Named(id) | Type::Narrowed(id, _) => {
                self.registry[*id].declared.rust().to_string()
            }
        }
    }

    /// What a write of `ty` takes a reference to.
    pub fn input(&self, ty: &Type) -> String {
        match ty {
            Type::Text(_) => "str".into(),
            Type::Bytes(_) => "[u8]".into(),
            Type::List(item, _) => format!("[{}]", self.ty(item)),
            _ => self.ty(ty),
        }
    }

    pub fn codec(&self, ty: &Type) -> String {
        match ty {
            _ if has_rust_type(self.registry, ty) => {
                format!("rt::own::<{}, _>({})", self.ty(ty), self.scalar_codec(ty))
            }
            Type::Text(text) => text_codec(text),
            Type::Bool => "rt::BOOL".into(),
            Type::Int(int, range) if int.is_quoted => int_codec(int, range) + ".quoted()",
            Type::Int(int, range) => int_codec(int, range),
            Type::Float(range) => {
                let bounds = [("min", range.min, f64::MIN), ("max", range.max, f64::MAX)];
                format!("rt::F64{}", setters(bounds, |bound| format!("{bound:?}")))
            }
            Type::Uuid => "rt::UUID".into(),
            Type::Timestamp => "rt::TIMESTAMP".into(),
            Type::UnixTime(unit) => format!("rt::UnixTime::{unit:?}"),
            Type::Date => "rt::DATE".into(),
            Type::Json => "rt::JSON".into(),
            Type::Bytes(len) => format!("rt::BYTES{}", bounds(*len, Len::ANY)),
            Type::List(item, len) => {
                format!("rt::list({}){}", self.codec(item), bounds(*len, Len::ANY))
            }
            Type::Map(item, len) => {
                format!("rt::map({}){}", self.codec(item), bounds(*len, Len::ANY))
            }
            Type::Optional(inner) => format!("rt::optional({})", self.codec(inner)),
            Type::Narrowed(_, inner) => {
                format!("rt::wrap::<{}, _>({})", self.ty(ty), self.codec(inner))
            }
            Type::Named(id) => match &self.registry[*id].definition {
                Definition::Extern { codec: Some(codec), .. } => {
                    format!("rt::custom::<{}, {}>()", self.ty(ty), codec.text)
                }
                Definition::Extern { .. } => format!("rt::external::<{}>()", self.ty(ty)),
                _ => format!("rt::of::<{}>()", self.ty(ty)),
            },
        }
    }

    /// The codec of the scalar that a `rust_type` stands for.
    fn scalar_codec(&self, ty: &Type) -> String {
        match (self.registry.types.resolve(ty), self.registry.types.definition(ty)) {
            (_, Some(Definition::Enum(declared))) => {
                format!("rt::Choice(&[{}])", strings(declared.values.iter().copied()))
            }
            (float @ Type::Float(_), _) => self.codec(float) + ".decimal()",
            (scalar, _) => self.codec(scalar),
        }
    }

    /// The codec of a whole Redis string.
    pub fn plain_codec(&self, ty: &Type, as_json: bool) -> String {
        let codec = self.codec(ty);
        let differs = self.registry.types.has_plain_form(ty) || matches!(ty, Type::Optional(_));
        if as_json && differs { format!("rt::as_json({codec})") } else { codec }
    }

    /// The type and the codec of a field of the type `owner`.
    pub fn field(&self, owner: TypeId, field: &Field) -> (String, String) {
        let inner = field.ty.required();
        let (mut ty, mut codec) = (self.ty(inner), self.plain_codec(inner, field.as_json));
        if field.is_optional() {
            if named(inner).is_some_and(|id| self.cycle_of[id.0] == self.cycle_of[owner.0]) {
                (ty, codec) = (format!("{}<{ty}>", self.std.boxed), format!("rt::boxed({codec})"));
            }
            (ty, codec) = (format!("{}<{ty}>", self.std.option), format!("rt::optional({codec})"));
            if field.none_as != NoneAs::Absent {
                let _ = write!(codec, ".none_as(rt::NoneAs::{:?})", field.none_as);
            }
        }
        (ty, or_default(codec, field.default.as_deref()))
    }

    pub fn optional_duration(&self, span: Option<Duration>) -> String {
        span.map_or(self.std.none.into(), |span| format!("{}({})", self.std.some, duration(span)))
    }

    /// The runtime's `Rule` for a parameter.
    pub fn rule(&self, param: &Param) -> String {
        let base = self.registry.types.resolve(&param.ty);
        let is_generated = |ty: &Type| {
            named(ty).is_some_and(|id| self.subset.types.contains(&id))
                && !has_rust_type(self.registry, ty)
        };
        match (&param.rule, base) {
            (Rule::Text(text), Type::Text(own)) if text == own && is_generated(&param.ty) => {
                format!("{}::RULE", self.ty(&param.ty))
            }
            // Patterns are statics, which only a constant can bring into a `&'static` slice.
            (Rule::Text(text), _) if !text.patterns.is_empty() => {
                format!("const {{ {}.rule() }}", text_codec(text))
            }
            (Rule::Text(text), _) => text_codec(text) + ".rule()",
            (Rule::Int(range), Type::Int(int, _)) => int_codec(int, range) + ".rule()",
            (Rule::Uuid, _) => "rt::Rule::Uuid".into(),
            (Rule::Date, _) => "rt::Rule::Date".into(),
            (Rule::OneOf(values), _) if !is_generated(base) => {
                format!("rt::Rule::OneOf(&[{}])", strings(values.iter().copied()))
            }
            _ => format!("rt::Rule::of::<{}>()", self.ty(base)),
        }
    }
}

/// Whether `ty` is a declared type that the application's own stands for.
pub(super) fn has_rust_type(registry: &Registry, ty: &Type) -> bool {
    matches!(ty, Type::Named(id) | Type::Narrowed(id, _) if registry[*id].declared.hint("rust_type").is_some())
}

fn named(ty: &Type) -> Option<TypeId> {
    if let Type::Named(id) = ty { Some(*id) } else { None }
}

pub(super) fn or_default(codec: String, json: Option<&str>) -> String {
    json.map_or_else(|| codec.clone(), |json| format!("rt::or_default({codec}, {})", string(json)))
}

/// A call for each bound that differs from what it is when unstated.
fn setters<T: PartialEq>(bounds: [(&str, T, T); 2], print: fn(T) -> String) -> String {
    let stated = bounds.into_iter().filter(|(_, own, unstated)| own != unstated);
    stated.map(|(name, own, _)| format!(".{name}({})", print(own))).collect()
}

fn bounds(len: Len, unstated: Len) -> String {
    setters([("min_len", len.min, unstated.min), ("max_len", len.max, unstated.max)], number)
}

fn text_codec(text: &codec::Text) -> String {
    let mut codec = match text.charset {
        Charset::Segment => format!("rt::SEGMENT{}", bounds(text.len, codec::SEGMENT.len)),
        Charset::NoBraces => format!("rt::STRING.no_braces(){}", bounds(text.len, Len::ANY)),
        Charset::Any => format!("rt::STRING{}", bounds(text.len, Len::ANY)),
    };
    if !text.patterns.is_empty() {
        let _ = write!(
            codec,
            ".matching(rt::patterns!({}))",
            strings(text.patterns.iter().map(|p| p.as_str()))
        );
    }
    codec
}

/// The Rust type that holds an integer type.
pub(super) fn primitive(int: &IntType) -> &IntType {
    if int.name == IntType::SAFE.name { &IntType::I64 } else { int }
}

fn int_codec(int: &IntType, range: &Int<Wide>) -> String {
    let int = primitive(int);
    let bounds = [("min", range.min, int.range.min), ("max", range.max, int.range.max)];
    format!("rt::{}{}", int.name.to_uppercase(), setters(bounds, number))
}
