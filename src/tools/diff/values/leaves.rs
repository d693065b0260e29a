//! Decides whether a reader of one type accepts all that a writer of another writes.

use keyplan_runtime::v3::codec::dynamic::Values;
use keyplan_runtime::v3::codec::{self, Decode, Int, Len, UnixTime, Wide};
use keyplan_runtime::v3::key::Rule;
use serde_json::Value;

use super::example::Fragment;
use super::{Effect, Link, Walk};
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

impl<'a> Walk<'a, '_> {
    /// Compares two types whose parts, if they have any, cannot be matched.
    pub(super) fn leaves(&mut self, link: Link<'a>, form: Form, types: Both<&'a Type>) {
        let registries = self.registries;
        let resolved = registries.zip(types).map(|(registry, ty)| registry.types.resolve(ty));
        if is_same(registries, resolved) {
            return self.schemas(link, resolved);
        }
        let fits = Both::each(|writer| match fit(registries, resolved, writer, form) {
            Fit::Yes => Fit::when(!(self.is_member() && respells(resolved, writer, form))),
            unfit => unfit,
        });
        let difference = self.retyped(link, types, fits);
        difference.is_unavoidable = form == Form::Json && starts_quoting(resolved);
        if changes_unit(resolved) {
            difference.effect = Effect::Misread;
        } else if let (Type::Int(..), Type::UnixTime(_)) = (resolved.old, resolved.new) {
            difference.what +=
                ", which is right only if the stored numbers are Unix time in that unit";
        }
    }

    /// Compares the schemas that check an `extern` type in other languages. keyplan cannot see into one.
    fn schemas(&mut self, link: Link<'a>, types: Both<&'a Type>) {
        self.schema(link, types, "typescript", "TypeScript no longer checks it");
        self.schema(link, types, "python", "Python no longer checks it");
    }

    fn schema(
        &mut self,
        link: Link<'a>,
        types: Both<&'a Type>,
        hint: &str,
        if_removed: &'static str,
    ) {
        let schemas = self.registries.zip(types).map(|(registry, ty)| {
            Some(registry[ty.declared()?].declared.hint(hint)?.text.as_str())
        });
        if !schemas.differs() {
            return;
        }
        let (subject, spelled) =
            (self.subject(link), schemas.map(|it| it.map_or("none".into(), quoted)));
        let what =
            format!("the schema of {subject} changes from {} to {}", spelled.old, spelled.new);
        if schemas.new.is_none() {
            return self.report_note(link, &format!(".{hint}"), what, if_removed);
        }
        let fits = Both { old: Fit::when(false), new: Fit::when(schemas.old.is_none()) };
        self.report(link, what, fits).id += &format!(".{hint}");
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
fn respells(types: Both<&Type>, writer: Side, form: Form) -> bool {
    form == Form::Json && types.map(is_quoted).differs()
        || types.map(std::mem::discriminant).differs()
            && matches!(
                types[writer.other()],
                Type::Float(_) | Type::Bool | Type::Uuid | Type::Timestamp
            )
}

/// Whether an integer is now written in quotes, whatever its value.
fn starts_quoting(types: Both<&Type>) -> bool {
    is_quoted(types.new) && !is_quoted(types.old)
}

/// Whether one side takes a number for a time in a unit that the other cannot have meant.
fn changes_unit(types: Both<&Type>) -> bool {
    /// A time in 2030, in seconds.
    const RECENT: u128 = 1_900_000_000;
    match (types.old, types.new) {
        (Type::UnixTime(old), Type::UnixTime(new)) => old != new,
        (Type::UnixTime(unit), Type::Int(_, range))
        | (Type::Int(_, range), Type::UnixTime(unit)) => {
            let per_second = if *unit == UnixTime::Millis { 1000 } else { 1 };
            !range.accepts(Wide::Natural(RECENT * per_second))
        }
        _ => false,
    }
}

/// Whether an absent value reads as something else. The JSON of one meaning can differ, as when
/// the default is a record that has gained a field.
pub(in crate::tools::diff) fn defaults_differ(
    registries: Both<&Registry>,
    types: Both<&Type>,
    defaults: Both<Option<&str>>,
) -> bool {
    let Both { old: Some(old), new: Some(new) } = defaults else { return defaults.differs() };
    let differ_for = |side: Side| {
        let codec = registries[side].types.plain_codec(types[side], false);
        let read = |json: &str| codec.with(&Values).decode_json(json.as_bytes()).ok();
        Some(read(old)? != read(new)?)
    };
    old != new && differ_for(Side::New).or_else(|| differ_for(Side::Old)).unwrap_or(true)
}

/// The integers that a type is written as.
fn integers(ty: &Type) -> Option<Int<Wide>> {
    match ty {
        Type::Int(_, range) => Some(*range),
        Type::UnixTime(unit) => Some(unit.range()),
        _ => None,
    }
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
        _ if changes_unit(types) => false,
        _ if let (Some(own), Some(theirs)) = (integers(own), integers(theirs)) => {
            let outside = [own.min, own.max].into_iter().find(|&bound| !theirs.accepts(bound));
            return outside.map_or(Fit::Yes, |bound| Fit::No(vec![Some(bound.to_string())]));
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
    if holds {
        return Fit::Yes;
    }
    fragments.extend(samples(registries[writer], own));
    Fit::No(fragments)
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
        ty if let Some(range) = integers(ty) => vec![range.min.to_string(), range.max.to_string()],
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
    let usual = [Examples::minimal(registry), Examples::full(registry)];
    let usual = usual.into_iter().filter_map(|mut examples| examples.value(ty, "", 0));
    usual.chain(edges).map(Some).collect()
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
