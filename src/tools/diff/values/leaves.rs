//! Decides whether a reader of one type accepts all that a writer of another writes.

use keyplan_runtime::v2::codec::{self, Len, Wide};
use keyplan_runtime::v2::key::Rule;
use serde_json::Value;

use super::example::Fragment;
use crate::model::example::Examples;
use crate::model::{Definition, Registry, Type, intern};
use crate::proof::{self, Outcome};
use crate::text::{list, quoted};
use crate::tools::diff::{Both, Side};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Json,
    Plain,
    Flat,
}

pub(super) enum Fit {
    Yes,
    /// It is not so, or it cannot be decided. These values may show it.
    No(Vec<Fragment>),
}

impl Fit {
    pub fn when(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No(Vec::new()) }
    }
}

/// Whether two types that have no parts are the same on the wire.
pub(super) fn is_same(registries: Both<&Registry>, types: Both<&Type>) -> bool {
    match (registries.old.types.definition(types.old), registries.new.types.definition(types.new)) {
        (Some(Definition::Enum(old)), Some(Definition::Enum(new))) => {
            old.values == new.values
                || !Both { old, new }
                    .map(|declared| std::collections::BTreeSet::from_iter(declared.values))
                    .differs()
        }
        (
            Some(Definition::Extern { path, codec }),
            Some(Definition::Extern { path: new_path, codec: new_codec }),
        ) => {
            path.text == new_path.text
                && codec.as_ref().map(|codec| &codec.text)
                    == new_codec.as_ref().map(|codec| &codec.text)
        }
        (None, None) => !types.differs(),
        _ => false,
    }
}

/// Whether the reader, having accepted a value, may write it in other bytes, as `1.0` for `1`.
pub(super) fn respells(types: Both<&Type>, writer: Side, form: Form) -> bool {
    form == Form::Json && types.map(is_quoted).differs()
        || types.map(std::mem::discriminant).differs()
            && matches!(
                types[writer.other()],
                Type::Float(_) | Type::Bool | Type::Uuid | Type::Timestamp
            )
}

fn is_quoted(ty: &Type) -> bool {
    matches!(ty, Type::Int(int, _) if int.is_quoted)
}

pub(super) fn fit(
    registries: Both<&Registry>,
    types: Both<&Type>,
    writer: Side,
    form: Form,
) -> Fit {
    let (own, theirs) = (types[writer], types[writer.other()]);
    let mut fragments = Vec::new();
    let holds = match (own, theirs) {
        (_, Type::Json) => form == Form::Json,
        (Type::Bytes(own), Type::Bytes(theirs)) => theirs.min <= own.min && own.max <= theirs.max,
        (_, Type::Bytes(len)) => *len == Len::ANY,
        // A reader of quoted integers takes bare ones too.
        (Type::Int(own, _), _) if own.is_quoted && form == Form::Json && !is_quoted(theirs) => {
            false
        }
        (Type::Int(_, own), Type::Int(_, theirs)) => {
            theirs.accepts(own.min) && theirs.accepts(own.max)
        }
        (Type::Float(own), Type::Float(theirs)) => theirs.min <= own.min && own.max <= theirs.max,
        // A float holds an integer exactly only up to 2^53.
        (Type::Int(_, own), Type::Float(theirs)) => [own.min, own.max].into_iter().all(|bound| {
            let exact = (Wide::signed(-(1 << 53))..=Wide::Natural(1 << 53)).contains(&bound);
            exact
                && bound
                    .to_string()
                    .parse()
                    .is_ok_and(|bound: f64| (theirs.min..=theirs.max).contains(&bound))
        }),
        (Type::Float(_), Type::Text(text)) => form == Form::Plain && *text == codec::STRING,
        _ => match (
            // What is stored may come from an earlier release, which spelled a `bool` in words.
            texts(registries[writer], own, form, writer == Side::New || *own != Type::Bool),
            texts(registries[writer.other()], theirs, form, false),
        ) {
            (Some(written), Some(accepted)) => match proof::text_outside(written, accepted) {
                Outcome::Never => true,
                found => {
                    // In JSON an integer is no string, but as plain text the quotes come off again.
                    fragments.extend(
                        found.witness().map(|witness| Some(Value::from(witness.key).to_string())),
                    );
                    false
                }
            },
            _ => false,
        },
    };
    fragments.extend(if holds { Vec::new() } else { samples(registries[writer], own) });
    if holds { Fit::Yes } else { Fit::No(fragments) }
}

/// The texts that a type is written as, or at least accepts: as a JSON string, or as plain text.
fn texts(registry: &Registry, ty: &Type, form: Form, is_written: bool) -> Option<Rule> {
    const TIMESTAMP: &str = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z";
    Some(match (ty, registry.types.definition(ty)) {
        (Type::Text(text), _) => text.rule(),
        (Type::Uuid, _) => Rule::Uuid,
        (Type::Date, _) => Rule::Date,
        (Type::Timestamp, _) if is_written => {
            codec::STRING.matching(intern::patterns([TIMESTAMP].into_iter())).rule()
        }
        (_, Some(Definition::Enum(declared))) => Rule::OneOf(declared.values),
        (Type::Int(_, range), _) if form == Form::Plain => Rule::Int(*range),
        (Type::Bool, _) if form == Form::Plain => {
            Rule::OneOf(if is_written { &["0", "1"] } else { &["0", "1", "true", "false"] })
        }
        _ => return None,
    })
}

/// Values of a type, as JSON, that another type is likely to refuse.
pub(super) fn samples(registry: &Registry, ty: &Type) -> Vec<Fragment> {
    let edges = match registry.types.resolve(ty) {
        Type::Int(_, range) => vec![range.min.to_string(), range.max.to_string()],
        Type::Float(range) => {
            [range.min, range.max].map(|bound| Value::from(bound).to_string()).into()
        }
        Type::Bytes(len) => [len.min, len.max]
            .into_iter()
            .filter(|&len| len < 5000)
            .map(|len| Value::from(vec![b'a'; len]).to_string())
            .collect(),
        Type::Json => vec!["null".into(), "[]".into(), "-1.5".into()],
        _ => Vec::new(),
    };
    Examples::minimal(registry).value(ty, "", 0).into_iter().chain(edges).map(Some).collect()
}

/// How a type has changed, to follow its subject.
pub(super) fn describe_change(registries: Both<&Registry>, types: Both<&Type>) -> String {
    let definitions = registries.zip(types).map(|(registry, ty)| registry.types.definition(ty));
    if let Both { old: Some(Definition::Enum(old)), new: Some(Definition::Enum(new)) } = definitions
    {
        let parts = [("gains", new.values, old.values), ("loses", old.values, new.values)]
            .into_iter()
            .filter_map(|(verb, these, others)| {
                let others: foldhash::HashSet<_> = others.iter().collect();
                let only: Vec<_> = these.iter().filter(|value| !others.contains(value)).collect();
                (!only.is_empty()).then(|| format!("{verb} {}", list(only, "and")))
            });
        return parts.collect::<Vec<_>>().join(" and ");
    }
    let words = Both::each(|side| {
        let ty = registries[side].types.resolve(types[side]);
        let name = match definitions[side] {
            Some(Definition::Extern { path, codec: Some(codec) }) => {
                format!("{} through {}", quoted(&path.text), quoted(&codec.text))
            }
            Some(Definition::Extern { path, .. }) => quoted(&path.text),
            Some(Definition::Union(union)) => format!(
                "a union tagged {}",
                union.tag.as_deref().map_or("externally".into(), quoted)
            ),
            Some(Definition::Record(_)) => "a record".into(),
            _ => quoted(&registries[side].types.type_name(ty)),
        };
        let limits = ty.details(quoted);
        if limits.is_empty() { name } else { format!("{name} ({})", limits.join(", ")) }
    });
    format!("changes from {} to {}", words.old, words.new)
}
