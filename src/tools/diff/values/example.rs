//! Builds a whole stored value around the part that shows a difference.

use keyplan_runtime::v3::codec::dynamic::{Discard, Values};
use keyplan_runtime::v3::codec::{Decode, Pair};
use serde_json::Value;

use crate::diagnostic::Span;
use crate::model::example::{Examples, object};
use crate::model::{Entry, Record, Registry, Type};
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
        let json = self.0.iter().try_fold(fragment, |inner, step| {
            wrap(registries[writer], writer, step, inner).map(Some)
        })??;
        let own = registries[writer].types.codec(entries[writer])?;
        let theirs = registries[writer.other()].types.codec(entries[writer.other()])?;
        let value = own.with(&Values).decode_json(json.as_bytes()).ok()?;
        let (stored, is_read) = if entries[writer].is_flat() {
            let fields = own.write_fields(&Values, &value).ok()?;
            (show_fields(fields.iter())?, theirs.read_fields(&Discard, fields.iter()).is_ok())
        } else {
            let bytes = own.write(&Values, &value).ok()?;
            let is_read = theirs.read(&Discard, &bytes).is_ok();
            (String::from_utf8(bytes).ok()?, is_read)
        };
        (!is_read).then_some(Example { value: stored, rejected_by: writer.other() })
    }
}

/// The fields as a JSON object of strings. `None` if there are none, which Redis cannot store.
fn show_fields<'a>(fields: impl Iterator<Item = Pair<'a>>) -> Option<String> {
    let show = |(name, value)| {
        Some((str::from_utf8(name).ok()?, Value::from(str::from_utf8(value).ok()?).to_string()))
    };
    let members: Vec<_> = fields.map(show).collect::<Option<_>>()?;
    (!members.is_empty()).then(|| object(members.iter().map(|(name, json)| (*name, &**json))))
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
