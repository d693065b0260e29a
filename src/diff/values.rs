//! Walks the old and the new type of a value side by side, by structure.

use foldhash::HashSet;
use keyplan_runtime::codec::{Decode, Len, NoneAs};

use super::example::{Fragment, Step, Trail};
use super::leaves::{self, Fit, Form};
use super::{Both, Example, Reads, Side};
use crate::diagnostic::Span;
use crate::model::example::Examples;
use crate::model::{
    Definition, Entry, Field, FieldValidator, Record, Registry, Structure, Type, TypeId, Union,
};
use crate::text::{quoted, size};

const HARMLESS: &str = "both sides read what the other writes";

pub(super) struct Difference {
    pub path: String,
    pub what: String,
    pub reads: Reads,
    pub example: Option<Example>,
    pub span: Option<Span>,
    /// What to say if the difference is safe.
    pub effect: &'static str,
}

/// A pair of declared types, in one form, and whether bytes decide the identity of its values.
type Named = (Both<TypeId>, Form, bool);

pub(super) struct Comparer<'a> {
    registries: Both<&'a Registry>,
    /// Pairs with no difference anywhere inside, which many entries may share.
    unchanged: HashSet<Named>,
}

/// A place in the value.
#[derive(Clone)]
struct Place<'a> {
    types: Both<&'a Type>,
    form: Form,
    /// The index of the place around this one, and the way in from there.
    parent: Option<(usize, Step<'a>)>,
}

struct Walk<'a, 'c> {
    registries: Both<&'a Registry>,
    entries: Both<&'a Entry>,
    unchanged: &'c HashSet<Named>,
    /// In breadth-first order, so that a recursive type is reported by its shortest path.
    places: Vec<Place<'a>>,
    seen: HashSet<Named>,
    /// Recursive types can also meet out of step, with a name on one side and a list on the other.
    visited: HashSet<(Both<*const Type>, Form)>,
    differences: Vec<Difference>,
}

impl<'a> Comparer<'a> {
    pub fn new(registries: Both<&'a Registry>) -> Self {
        Self { registries, unchanged: HashSet::default() }
    }

    pub fn compare(&mut self, entries: Both<&'a Entry>) -> Vec<Difference> {
        let Both { old: Some(old), new: Some(new) } = entries.map(|entry| entry.value.as_ref())
        else {
            return Vec::new();
        };
        let (registries, types) = (self.registries, Both { old, new });
        let mut walk = Walk {
            registries,
            entries,
            unchanged: &self.unchanged,
            places: Vec::new(),
            seen: HashSet::default(),
            visited: HashSet::default(),
            differences: Vec::new(),
        };
        let is_spread = Both::each(|side| {
            entries[side].is_flat() && registries[side].has_flat_form(types[side])
        });
        match (is_spread.old, is_spread.new) {
            (true, true) => walk.places.push(Place { types, form: Form::Flat, parent: None }),
            (false, false) => walk.enter_string(None, types, entries.map(|entry| entry.as_json)),
            _ => walk.retyped(None, types, Both::each(|_| Fit::No(Vec::new()))),
        }
        let limits = entries.map(|entry| entry.max_size);
        if limits.differs() {
            let what = format!(
                "`max_size` changes from {} to {}",
                size(limits.old as u64),
                size(limits.new as u64)
            );
            walk.report(
                None,
                what,
                Both::each(|writer| Fit::when(limits[writer] < limits[writer.other()])),
            );
        }
        let mut index = 0;
        while let Some(place) = walk.places.get(index).cloned() {
            walk.visit(index, place);
            index += 1;
        }
        let Walk { seen, differences, .. } = walk;
        if differences.is_empty() {
            self.unchanged.extend(seen);
        }
        differences
    }
}

/// The way to a difference: from which place, and by which step. `None` is the value as a whole.
type Way<'a> = Option<(usize, Step<'a>)>;

impl<'a> Walk<'a, '_> {
    /// Goes on at a value that is one Redis string, which is plain text or JSON.
    fn enter_string(&mut self, way: Way<'a>, types: Both<&'a Type>, as_json: Both<bool>) {
        let is_plain =
            Both::each(|side| self.registries[side].has_plain_form(types[side]) && !as_json[side]);
        if !is_plain.differs() {
            return self.places.push(Place {
                types,
                form: if is_plain.old { Form::Plain } else { Form::Json },
                parent: way,
            });
        }
        let forms = is_plain.map(|is_plain| if is_plain { "plain text" } else { "JSON" });
        let fits =
            Both::each(|writer| Fit::No(leaves::samples(self.registries[writer], types[writer])));
        self.report(way, format!("the encoding changes from {} to {}", forms.old, forms.new), fits);
    }

    fn visit(&mut self, index: usize, Place { types, form, parent }: Place<'a>) {
        let registries = self.registries;
        if let Both { old: &Type::Named(old), new: &Type::Named(new) } = types {
            let named = (Both { old, new }, form, self.is_member());
            if self.unchanged.contains(&named) || !self.seen.insert(named) {
                return;
            }
            let names = registries
                .zip(named.0)
                .map(|(registry, id)| quoted(registry[id].declared.rust.bare()));
            if names.differs() {
                self.report_safe(
                    parent,
                    format!("the Rust type changes from {} to {}", names.old, names.new),
                    "callers change, and Redis does not",
                );
            }
        }
        if !self.visited.insert((types.map(std::ptr::from_ref), form)) {
            return;
        }
        let resolved = registries.zip(types).map(|(registry, ty)| registry.resolve(ty));
        let definitions = registries.zip(resolved).map(|(registry, ty)| registry.definition(ty));
        match ((resolved.old, resolved.new), (definitions.old, definitions.new)) {
            ((Type::Optional(_), _) | (_, Type::Optional(_)), _) => {
                let takes_null = registries
                    .zip(resolved)
                    .map(|(registry, ty)| registry.validator(ty).decode_json(b"null").is_ok());
                let is_optional = resolved.map(|ty| matches!(ty, Type::Optional(_)));
                if is_optional.differs() {
                    let fits = Both::each(|writer| {
                        if is_optional[writer] && !takes_null[writer.other()] {
                            Fit::No(vec![Some("null".into())])
                        } else {
                            Fit::Yes
                        }
                    });
                    self.retyped(parent, types, fits);
                }
                self.places.push(Place { types: types.map(Type::required), form, parent });
            }
            ((Type::List(old, old_len), Type::List(new, new_len)), _)
            | ((Type::Map(old, old_len), Type::Map(new, new_len)), _) => {
                let (items, lens) =
                    (Both { old: &**old, new: &**new }, Both { old: *old_len, new: *new_len });
                self.lengths(parent, types, lens);
                let way = Some((index, Step::Item(resolved)));
                match form {
                    Form::Flat => {
                        self.enter_string(way, items, self.entries.map(|entry| entry.as_json))
                    }
                    _ => self.places.push(Place { types: items, form: Form::Json, parent: way }),
                }
            }
            (_, (Some(Definition::Record(old)), Some(Definition::Record(new)))) => {
                self.unknown_fields(parent, Both { old, new });
                self.fields(index, form, None, Both { old, new }, 0);
            }
            (_, (Some(Definition::Union(old)), Some(Definition::Union(new))))
                if old.tag == new.tag =>
            {
                self.variants(index, form, Both { old, new })
            }
            _ if leaves::is_same(registries, resolved) => {}
            _ => self.retyped(
                parent,
                types,
                Both::each(|writer| leaves::fit(registries, resolved, writer, form)),
            ),
        }
    }

    fn is_member(&self) -> bool {
        matches!(self.entries.new.structure, Some(Structure::Set | Structure::Zset))
    }

    fn lengths(&mut self, way: Way<'a>, types: Both<&'a Type>, lens: Both<Len>) {
        let fit = |writer: Side| {
            let (own, other) = (lens[writer], lens[writer.other()]);
            let Some(len) = [own.min, other.max.saturating_add(1)]
                .into_iter()
                .find(|&len| own.contains(len) && !other.contains(len))
            else {
                return Fit::Yes;
            };
            let mut exact = self.registries[writer].resolve(types[writer]).clone();
            if let Type::List(_, bounds) | Type::Map(_, bounds) = &mut exact {
                *bounds = Len { min: len, max: len };
            }
            Fit::No(
                Examples::minimal(self.registries[writer])
                    .value(&exact, "", 0)
                    .map(Some)
                    .into_iter()
                    .collect(),
            )
        };
        if lens.differs() {
            let words =
                lens.map(|len| len.describe("item").unwrap_or("any number of items".into()));
            self.report(
                way,
                format!("{} changes from {} to {}", self.subject(way), words.old, words.new),
                Both::each(fit),
            );
        }
    }

    fn variants(&mut self, index: usize, form: Form, unions: Both<&'a Union>) {
        let way = self.places[index].parent;
        self.unknown_fields(way, unions.map(|union| &union.variants[0].record));
        let by_name = unions.map(|union| {
            union.values.iter().copied().zip(&union.variants).collect::<foldhash::HashMap<_, _>>()
        });
        let mut is_first = true;
        for &name in unions
            .new
            .values
            .iter()
            .chain(unions.old.values.iter().filter(|name| !by_name.new.contains_key(*name)))
        {
            let tag = Some((unions.new.tag.as_str(), name));
            match Both::each(|side| by_name[side].get(name).map(|variant| &variant.record)) {
                Both { old: Some(old), new: Some(new) } => {
                    // The shared fields are compared once, with the first variant.
                    let is_shared = |(a, b): (&Field, &Field)| a.name() == b.name();
                    let shared = unions
                        .old
                        .shared_fields()
                        .iter()
                        .zip(unions.new.shared_fields())
                        .take_while(|&pair| is_shared(pair))
                        .count();
                    self.fields(
                        index,
                        form,
                        tag,
                        Both { old, new },
                        if std::mem::take(&mut is_first) { 0 } else { shared },
                    );
                }
                records => {
                    let example = |side: Side, record| {
                        Examples::minimal(self.registries[side]).record(tag, record, 0).map(Some)
                    };
                    let fits = Both::each(|writer| {
                        records[writer].map_or(Fit::Yes, |record| {
                            Fit::No(example(writer, record).into_iter().collect())
                        })
                    });
                    self.report(
                        way,
                        format!(
                            "the variant {} is {}",
                            quoted(name),
                            if records.old.is_none() { "new" } else { "removed" }
                        ),
                        fits,
                    );
                }
            }
        }
    }

    fn unknown_fields(&mut self, way: Way<'a>, records: Both<&Record>) {
        if records.map(|record| record.reject_unknown).differs() {
            let what = format!(
                "unknown fields are now {}",
                if records.new.reject_unknown { "rejected" } else { "ignored" }
            );
            self.report_safe(
                way,
                what,
                "this matters for fields that other programs or older releases wrote",
            );
        }
    }

    /// Compares the fields of two records, but for the first `skip`.
    fn fields(
        &mut self,
        index: usize,
        form: Form,
        tag: Option<(&'a str, &'a str)>,
        records: Both<&'a Record>,
        skip: usize,
    ) {
        let by_name = records.map(|record| {
            record
                .fields
                .iter()
                .map(|field| (field.name(), field))
                .collect::<foldhash::HashMap<_, _>>()
        });
        let common = Both::each(|side| {
            records[side]
                .fields
                .iter()
                .map(Field::name)
                .filter(|name| by_name[side.other()].contains_key(name))
                .collect::<Vec<_>>()
        });
        if self.is_member() && common.differs() {
            let what =
                "the fields change their order, and members are compared by their bytes".into();
            self.report(self.places[index].parent, what, Both::each(|_| Fit::No(Vec::new())));
        }
        let removed = records.old.fields[skip..]
            .iter()
            .filter(|field| !by_name.new.contains_key(field.name()));
        for name in records.new.fields[skip..].iter().chain(removed).map(Field::name) {
            let way = Some((index, Step::Field { name, tag, records }));
            match Both::each(|side| by_name[side].get(name).copied()) {
                Both { old: Some(old), new: Some(new) } => self.field(way, form, Both { old, new }),
                fields => self.lone_field(way, fields, records),
            }
        }
    }

    fn lone_field(
        &mut self,
        way: Way<'a>,
        fields: Both<Option<&'a Field>>,
        records: Both<&Record>,
    ) {
        let fit = |writer: Side| match (fields[writer], fields[writer.other()]) {
            (Some(own), _) if records[writer.other()].reject_unknown => {
                Fit::No(leaves::samples(self.registries[writer], own.ty.required()))
            }
            (_, Some(theirs)) if theirs.is_required() => Fit::No(vec![None]),
            _ => Fit::Yes,
        };
        let Some(field) = fields.new.or(fields.old) else { return };
        let kind = if field.is_required() { "required" } else { "optional" };
        let what = format!(
            "the {kind} field {} is {}",
            self.subject(way),
            if fields.old.is_none() { "new" } else { "removed" }
        );
        self.report(way, what, Both::each(fit));
    }

    fn field(&mut self, way: Way<'a>, form: Form, fields: Both<&'a Field>) {
        // What a writer writes for `None`, if the field can be that.
        let none = |field: &Field| match field.none_as {
            _ if !field.is_optional() => None,
            NoneAs::Empty => Some(Some("\"\"")),
            NoneAs::Null if form != Form::Flat => Some(Some("null")),
            _ => Some(None),
        };
        let fit = |writer: Side| {
            let Some(written) = none(fields[writer]) else { return Fit::Yes };
            let reader = FieldValidator {
                registry: self.registries[writer.other()],
                field: fields[writer.other()],
            };
            let read = match written {
                None => reader.absent(),
                Some(_) if form == Form::Flat => reader.read_plain(b""),
                Some(json) => reader.decode_json(json.as_bytes()),
            };
            if read.is_ok() { Fit::Yes } else { Fit::No(vec![written.map(str::to_owned)]) }
        };
        let fits = Both::each(fit);
        let defaults = fields.map(|field| field.default.as_deref().map_or("none".into(), quoted));
        let traits = fields.map(|field| (none(field), &field.default, &field.declared.rust));
        let subject = if traits.differs() { self.subject(way) } else { String::new() };
        if fields.map(Field::is_optional).differs() {
            self.report(
                way,
                format!(
                    "{subject} is {} optional",
                    if fields.new.is_optional() { "now" } else { "no longer" }
                ),
                fits,
            );
        } else if fields.map(none).differs() {
            self.report(way, format!("{subject} writes `None` in another way"), fits);
        }
        if defaults.differs() {
            let what = format!(
                "the default of {subject} changes from {} to {}",
                defaults.old, defaults.new
            );
            self.report_safe(way, what, "this matters only for values that lack the field");
        }
        if fields.map(|field| &field.declared.rust).differs() {
            self.report_safe(
                way,
                format!("{subject} is now `{}` in Rust", fields.new.declared.rust),
                "callers change, and Redis does not",
            );
        }
        let types = fields.map(|field| field.ty.required());
        match form {
            Form::Flat => self.enter_string(way, types, fields.map(|field| field.as_json)),
            _ => self.places.push(Place { types, form: Form::Json, parent: way }),
        }
    }

    fn trail(&self, mut way: Way<'a>) -> Trail<'a> {
        let mut steps = Vec::new();
        while let Some((index, step)) = way {
            steps.push(step);
            way = self.places[index].parent;
        }
        Trail(steps)
    }

    fn subject(&self, way: Way<'a>) -> String {
        Some(self.trail(way).path())
            .filter(|path| !path.is_empty())
            .map_or("the value".into(), |path| quoted(&path))
    }

    fn retyped(&mut self, way: Way<'a>, types: Both<&'a Type>, fits: Both<Fit>) {
        let what = leaves::describe_change(self.registries, types);
        self.report(way, format!("{} {what}", self.subject(way)), fits);
    }

    fn report_safe(&mut self, way: Way<'a>, what: String, effect: &'static str) {
        self.report(way, what, Both::each(|_| Fit::Yes));
        self.differences.last_mut().into_iter().for_each(|difference| difference.effect = effect);
    }

    /// `fits` says for each side whether the other accepts what it writes.
    fn report(&mut self, way: Way<'a>, what: String, fits: Both<Fit>) {
        let trail = self.trail(way);
        let example = |writer: Side| {
            let Fit::No(fragments) = &fits[writer] else { return None };
            fragments.iter().find_map(|fragment: &Fragment| {
                trail.example(self.registries, self.entries, writer, fragment.clone())
            })
        };
        self.differences.push(Difference {
            path: trail.path(),
            what,
            reads: Reads {
                new_reads_old: matches!(fits.old, Fit::Yes),
                old_reads_new: matches!(fits.new, Fit::Yes),
            },
            example: example(Side::Old).or_else(|| example(Side::New)),
            span: trail.span(),
            effect: HARMLESS,
        });
    }
}
