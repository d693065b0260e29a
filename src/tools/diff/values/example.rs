//! Builds a whole stored value around the part that shows a difference.

use keyplan_runtime::v2::codec::NoneAs;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::diagnostic::Span;
use crate::model::example::{Examples, object};
use crate::model::{Definition, Entry, Record, Registry, Type};
use crate::text::quoted;
use crate::tools::diff::{Both, Example, Side};

/// A part of a value, as JSON. `None` is a field that is left out.
pub(super) type Fragment = Option<String>;

/// From a value into one of its parts.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Field {
        name: &'a str,
        variant: Option<Within<'a>>,
        records: Both<&'a Record>,
    },
    /// Into a list or a map of these types.
    Item(Both<&'a Type>),
}

/// The variant of a union that a field is looked at in.
#[derive(Clone, Copy)]
pub(super) struct Within<'a> {
    pub tag: Option<&'a str>,
    pub name: &'a str,
    /// Whether it stands for all variants, since they share the field.
    pub is_any: bool,
}

/// The steps to a part, innermost first.
pub(super) struct FieldPath<'a>(pub Vec<Step<'a>>);

impl FieldPath<'_> {
    pub fn path(&self) -> String {
        let spell = |step: &Step<'_>| match step {
            Step::Field { name, .. } => format!(".{name}"),
            Step::Item(_) => "[*]".into(),
        };
        let path: String = self.0.iter().rev().map(spell).collect();
        path.strip_prefix('.').unwrap_or(&path).to_owned()
    }

    /// The path with its variants, such as `value(paid).amount`.
    pub fn id(&self) -> String {
        let spell = |step: &Step<'_>| match step {
            Step::Field { name, variant: Some(within), .. } if !within.is_any => {
                format!("({}).{name}", within.name)
            }
            Step::Field { name, .. } => format!(".{name}"),
            Step::Item(_) => "[*]".into(),
        };
        self.0.iter().rev().map(spell).fold("value".into(), |id, step| id + &step)
    }

    /// The part in words.
    pub fn describe(&self) -> String {
        let variant = self.0.iter().find_map(|step| match step {
            Step::Field { variant: Some(within), .. } if !within.is_any => Some(within.name),
            _ => None,
        });
        match variant {
            _ if self.0.is_empty() => "the value".into(),
            Some(name) => format!("{} of the variant {}", quoted(&self.path()), quoted(name)),
            None => quoted(&self.path()),
        }
    }

    /// The nearest field that the new registry declares.
    pub fn span(&self) -> Option<Span> {
        self.0.iter().find_map(|step| match step {
            Step::Field { name, records, .. } => Some(
                records
                    .new
                    .fields
                    .iter()
                    .find(|field| field.name() == *name)?
                    .declared
                    .span
                    .clone(),
            ),
            Step::Item(_) => None,
        })
    }

    /// A value of `writer` that holds `fragment`, if its validator accepts it and the other's does not.
    pub fn example(
        &self,
        registries: Both<&Registry>,
        entries: Both<&Entry>,
        writer: Side,
        fragment: Fragment,
    ) -> Option<Example> {
        let (registry, entry) = (registries[writer], entries[writer]);
        let json = self
            .0
            .iter()
            .try_fold(fragment, |inner, step| wrap(registry, writer, step, inner).map(Some))??;
        let crate::model::Value { ty, as_json, .. } = entry.value()?;
        let (value, accepts) = if entry.is_flat() {
            let fields = flat(registry, ty, *as_json, &json)?;
            let pairs: Vec<_> =
                fields.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())).collect();
            let strings: Vec<_> = fields
                .iter()
                .map(|(name, value)| (name.as_str(), Value::from(value.as_str()).to_string()))
                .collect();
            let accepts = Both::each(|side| {
                !pairs.is_empty()
                    && registries[side].types.check_flat(entries[side], &pairs).is_ok()
            });
            (object(strings.iter().map(|(name, json)| (*name, json.as_str()))), accepts)
        } else {
            let text = plain(registry, ty, *as_json, &json);
            let accepts = Both::each(|side| {
                registries[side].types.check_plain(entries[side], text.as_bytes()).is_ok()
            });
            (text, accepts)
        };
        (accepts[writer] && !accepts[writer.other()])
            .then_some(Example { value, rejected_by: writer.other() })
    }
}

fn wrap(registry: &Registry, writer: Side, step: &Step<'_>, inner: Fragment) -> Option<String> {
    match *step {
        Step::Field { name, variant, records } => {
            let tag = variant.and_then(|within| Some((within.tag?, within.name)));
            let mut members = Examples::minimal(registry).members(tag, records[writer], 0)?;
            match (members.iter().position(|member| member.0 == name), inner) {
                (Some(at), Some(json)) => members[at].1 = json,
                (None, Some(json)) => members.push((name, json)),
                (_, None) => members.retain(|member| member.0 != name),
            }
            let json = object(members.iter().map(|(name, json)| (*name, json.as_str())));
            Some(match variant {
                Some(Within { tag: None, name, .. }) => object([(name, json.as_str())].into_iter()),
                _ => json,
            })
        }
        Step::Item(types) => {
            let (Type::List(_, len) | Type::Map(_, len)) = types[writer] else { return None };
            let (inner, count) = (inner?, Some(len.min.max(1)).filter(|&count| count < 1000)?);
            if inner.len() * count > 100_000 {
                return None;
            }
            let names: Vec<_> = (1..=count).map(|n| format!("k{n}")).collect();
            Some(match types[writer] {
                Type::List(..) => format!("[{}]", vec![inner; count].join(",")),
                _ => object(names.iter().map(|name| (name.as_str(), inner.as_str()))),
            })
        }
    }
}

/// The Redis string that holds the value `json`.
fn plain(registry: &Registry, ty: &Type, as_json: bool, json: &str) -> String {
    match serde_json::from_str(json).ok().filter(|_| registry.types.has_plain_form(ty) && !as_json)
    {
        Some(Value::String(text)) => text,
        Some(Value::Bool(value)) => u8::from(value).to_string(),
        Some(Value::Array(bytes)) => "a".repeat(bytes.len()),
        _ => json.into(),
    }
}

/// The Redis fields that hold the value `json`.
fn flat(
    registry: &Registry,
    ty: &Type,
    as_json: bool,
    json: &str,
) -> Option<Vec<(String, String)>> {
    if !registry.types.has_flat_form(ty) {
        return Some(vec![("value".into(), plain(registry, ty, as_json, json))]);
    }
    let members: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    let record = match registry.types.definition(ty) {
        Some(Definition::Record(record)) => Some(record),
        Some(Definition::Union(union)) => {
            let tag: String = serde_json::from_str(members.get(union.tag.as_ref()?)?.get()).ok()?;
            union
                .variants
                .iter()
                .find(|variant| variant.declared.name == tag)
                .map(|variant| &variant.record)
        }
        _ => None,
    };
    let spread = |(name, json): (String, &RawValue)| {
        let value = match (
            registry.types.resolve(ty),
            record.and_then(|record| record.fields.iter().find(|field| field.name() == name)),
        ) {
            (Type::Map(item, _), _) => plain(registry, item, as_json, json.get()),
            (_, Some(field)) if field.none_as == NoneAs::Empty && json.get() == "\"\"" => {
                String::new()
            }
            (_, Some(field)) => plain(registry, field.ty.required(), field.as_json, json.get()),
            (_, None) => serde_json::from_str(json.get()).unwrap_or_default(),
        };
        (name, value)
    };
    Some(members.into_iter().map(spread).collect())
}
