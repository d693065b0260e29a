//! Reads a type where it is used: `list<Voice>?`, or a mapping that adds constraints.

use foldhash::HashMap;

use keyplan_runtime::v3::codec::{self, Len, UnixTime, Wide};

use super::CapitalDate;
use super::constraints::{CONSTRAINTS, tighten};
use super::fields::MappingSpec;
use super::fields::table::{NEWTYPE, STORED_FORMS, TYPE};
use super::read::{Fields, unknown_field};
use super::yaml::Node;
use crate::diagnostic::{Report, Span};
use crate::model::{IntType, Type, TypeId};

use crate::text::{list, quoted};

const MAX_NESTING: usize = 32;

/// The declared types, as far as they have been read.
pub(super) struct Scope {
    pub ids: HashMap<String, TypeId>,
    /// The types that are written in place, by the mapping that holds each.
    pub inline: HashMap<Span, TypeId>,
    pub known: Vec<Known>,
    /// The type whose definition is being read.
    pub current: Option<TypeId>,
    pub used: Vec<bool>,
    /// For each newtype, whether it states `min_len: 0`.
    pub allows_empty: Vec<bool>,
    /// The name of the type, entry or script that is being read. A parameter has none.
    pub owner: Option<Span>,
    pub capital_dates: Vec<CapitalDate>,
}

#[derive(Clone)]
pub(super) enum Known {
    /// A newtype, with what it wraps once other newtypes are looked through.
    Newtype(Type),
    Enum(&'static [&'static str]),
    /// A record, a union or an extern type.
    Composite,
    /// Its fault has been reported.
    Broken,
}

pub(super) fn builtin(name: &str) -> Option<Type> {
    Some(match name {
        "string" => Type::Text(codec::STRING),
        "segment" => Type::Text(codec::SEGMENT),
        "bool" => Type::Bool,
        "int" => Type::Int(IntType::SAFE, IntType::SAFE.range),
        "f64" => Type::Float(codec::F64),
        "uuid" => Type::Uuid,
        "timestamp" => Type::Timestamp,
        "date" => Type::Date,
        "json" => Type::Json,
        "bytes" => Type::Bytes(Len::ANY),
        _ => IntType::ALL
            .into_iter()
            .find(|int| int.name == name)
            .map(|int| Type::Int(int, int.range))?,
    })
}

pub(crate) const BUILTIN_NAMES: &[&str] = &[
    "string",
    "segment",
    "bool",
    "int",
    "u64",
    "i64",
    "f64",
    "uuid",
    "timestamp",
    "date",
    "json",
    "bytes",
];

impl Scope {
    pub fn unused(&self) -> Vec<TypeId> {
        (0..self.used.len()).filter(|&id| !self.used[id]).map(TypeId).collect()
    }

    /// Whether `ty` is a declared type whose fault has been reported.
    pub fn is_broken(&self, ty: &Type) -> bool {
        matches!(ty, Type::Named(id) if matches!(self.known[id.0], Known::Broken))
    }

    /// Reads a type expression, or a mapping with only a type's own fields.
    pub fn read(&mut self, node: &Node, report: &mut Report) -> Option<Type> {
        self.read_as(&TYPE, node, &node.span, report).1
    }

    /// Reads a type expression, or a mapping with the fields of `spec`, which it returns too.
    pub fn read_as<'n>(
        &mut self,
        spec: &MappingSpec,
        node: &'n Node,
        owner: &Span,
        report: &mut Report,
    ) -> (Fields<'n>, Option<Type>) {
        if !node.is_mapping() {
            return (Fields::NONE, self.expression(node, report));
        }
        let fields = node.fields(spec, report).unwrap_or(Fields::NONE);
        if let Some(ty) = self.inline_type(node) {
            return (fields, Some(ty));
        }
        if let Some(pair) = fields.pair("unknown_fields") {
            unknown_field(
                pair,
                "a type without `fields`",
                NEWTYPE.fields().filter(|own| spec.field(own.name).is_some()),
                report,
            );
        }
        (fields, self.constrained(fields, owner, report))
    }

    fn inline_type(&mut self, node: &Node) -> Option<Type> {
        let id = *self.inline.get(&node.span)?;
        self.used[id.0] = true;
        Some(Type::Named(id))
    }

    /// Reads `type` and the constraints beside it.
    pub fn constrained(
        &mut self,
        fields: Fields<'_>,
        owner: &Span,
        report: &mut Report,
    ) -> Option<Type> {
        let node = fields.require("type", (owner, "this type"), "string", report)?;
        let ty = self.expression(node, report)?;
        let constrains = CONSTRAINTS.iter().any(|name| fields.get(name).is_some());
        let ty = if constrains { self.narrow(ty, fields, node, report)? } else { ty };
        let Some(form) = fields.get("as") else { return Some(ty) };
        let is_broken = self.is_broken(ty.leaf());
        let stored = self.stored_as(ty, form.word(&STORED_FORMS, report)?);
        if stored.is_none() && !is_broken {
            let ty = quoted(node.scalar().unwrap_or_default());
            report
                .error("invalid-constraint", &form.span, format!("this `as` does not apply to {ty}"))
                .help("`as: string` is for an integer; `as: seconds` and `as: millis` are for a `timestamp`");
        }
        stored
    }

    /// Puts the timestamps in `ty` in a `unit`, or without one, its integers in quotes.
    fn stored_as(&self, ty: Type, unit: Option<UnixTime>) -> Option<Type> {
        let inside = |inner: Type| self.stored_as(inner, unit).map(Box::new);
        Some(match (ty, unit) {
            (Type::Int(int, range), None) => Type::Int(IntType { is_quoted: true, ..int }, range),
            (Type::Timestamp | Type::UnixTime(_), Some(unit)) => Type::UnixTime(unit),
            (Type::Optional(inner), _) => Type::Optional(inside(*inner)?),
            (Type::List(item, len), _) => Type::List(inside(*item)?, len),
            (Type::Map(item, len), _) => Type::Map(inside(*item)?, len),
            (Type::Narrowed(id, inner), _) => Type::Narrowed(id, inside(*inner)?),
            (Type::Named(id), _) => match &self.known[id.0] {
                // A list that holds itself has no end to reach.
                Known::Newtype(inner) if inner.declared().is_none() => {
                    Type::Narrowed(id, inside(inner.clone())?)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether `ty` was read from `fields` that state `min_len: 0`, or is a newtype that does.
    pub fn states_empty(&self, fields: Fields<'_>, ty: &Type) -> bool {
        fields.get("min_len").and_then(Node::integer) == Some(Wide::Natural(0))
            || matches!(ty, Type::Named(id) | Type::Narrowed(id, _) if self.allows_empty[id.0])
    }

    pub fn expression(&mut self, node: &Node, report: &mut Report) -> Option<Type> {
        if let Some(ty) = self.inline_type(node) {
            return Some(ty);
        }
        let Some(text) = node.scalar() else {
            node.expected("a type", report)
                .help("write a list as `list<T>`, an enum as `{ enum: [a, b] }` and a record as `{ fields: { name: type } }`");
            return None;
        };
        self.parse(text, &node.span, 0, report)
    }

    fn parse(
        &mut self,
        text: &str,
        span: &Span,
        depth: usize,
        report: &mut Report,
    ) -> Option<Type> {
        let text = text.trim();
        if depth > MAX_NESTING {
            report.error("limit", span, format!("this type nests more than {MAX_NESTING} deep"));
            return None;
        }
        if let Some(&id) = self.ids.get(text) {
            self.used[id.0] |= self.current != Some(id);
            return Some(Type::Named(id));
        }
        if let Some(inner) = text.strip_suffix('?').filter(|inner| !inner.trim_end().ends_with('?'))
        {
            return self.parse(inner, span, depth + 1, report).map(|ty| Type::Optional(ty.into()));
        }
        let (outer, item) =
            text.strip_suffix('>').and_then(|text| text.split_once('<')).unwrap_or((text, ""));
        match (outer.trim().to_ascii_lowercase().as_str(), item) {
            (name, "") if builtin(name).is_some() && outer == text => {
                if let ("Date", Some(owner)) = (text, &self.owner) {
                    self.capital_dates
                        .push(CapitalDate { span: span.find(text), owner: owner.clone() });
                }
                builtin(name)
            }
            ("list", item) if !item.is_empty() => {
                Some(Type::List(self.parse(item, span, depth + 1, report)?.into(), Len::ANY))
            }
            ("map", item) if !item.is_empty() && !item.contains(',') => {
                Some(Type::Map(self.parse(item, span, depth + 1, report)?.into(), Len::ANY))
            }
            (outer, _) => {
                let known =
                    self.ids.keys().map(String::as_str).chain(BUILTIN_NAMES.iter().copied());
                let finding =
                    report.unknown_name("unknown-type", "type", &span.find(text), text, known);
                let guess = finding.fix.take();
                match outer {
                    _ if let Some(item) = text.strip_suffix("[]") => {
                        let list = format!("list<{item}>");
                        finding.help(format!("write {}", quoted(&list))).fix(span, text, &list)
                    }
                    "vec" | "array" if !item.is_empty() => {
                        finding.help("write `list<T>`").fix(span, text, &format!("list<{item}>"))
                    }
                    "list" | "vec" | "array" => finding.help("write `list<T>`"),
                    "map" | "hashmap" | "btreemap" => {
                        finding.help("write `map<T>`; a map's keys are always text")
                    }
                    "option" | "optional" => finding.help("write `T?`"),
                    "integer" | "usize" | "isize" => {
                        finding.help("write `int`, or one of `u8` to `u128` and `i8` to `i128`")
                    }
                    "float" | "f32" | "number" | "double" => {
                        finding.help("write `f64`, or an integer type such as `int`")
                    }
                    _ if finding.help.is_some() => {
                        finding.fix = guess;
                        finding
                    }
                    _ => finding.help(format!(
                        "declare it under `types`, or use {}",
                        list(BUILTIN_NAMES, "or")
                    )),
                };
                None
            }
        }
    }

    fn narrow(
        &self,
        ty: Type,
        fields: Fields<'_>,
        spelled: &Node,
        report: &mut Report,
    ) -> Option<Type> {
        let narrowed = match ty {
            Type::Optional(inner) => {
                return Some(Type::Optional(self.narrow(*inner, fields, spelled, report)?.into()));
            }
            // The length of a `segment` is only a default.
            Type::Text(text) => Type::Text(codec::Text {
                len: Len {
                    min: fields.get("min_len").map_or(text.len.min, |_| 0),
                    max: fields.get("max_len").map_or(text.len.max, |_| usize::MAX),
                },
                ..text
            }),
            Type::Named(id) => match &self.known[id.0] {
                Known::Newtype(inner @ Type::Named(_)) => inner.clone(),
                Known::Newtype(inner) => {
                    return Some(Type::Narrowed(
                        id,
                        tighten(inner.clone(), fields, spelled, report)?.into(),
                    ));
                }
                Known::Broken => return None,
                Known::Enum(_) | Known::Composite => ty,
            },
            ty => ty,
        };
        tighten(narrowed, fields, spelled, report)
    }
}
