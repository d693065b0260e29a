//! Walks the old and the new type of a value side by side, by structure.

mod records;

use foldhash::{HashMap, HashSet};
use keyplan_runtime::codec::{Decode, Len};

use super::example::{Fragment, Route, Step};
use super::leaves::{self, Fit, Form};
use super::{Both, Example, REASSIGNED, Reads, Side};
use crate::diagnostic::Span;
use crate::model::example::Examples;
use crate::model::{Declaration, Definition, Entry, Registry, Structure, Type, TypeId};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::text::{quoted, size};

const ACCEPTED: Effect = Effect::Harmless("both sides read what the other writes");
const RENAMED: Effect = Effect::Harmless("callers change, and Redis does not");
const OTHER_BYTES: Effect = Effect::Misread(
    "members are compared by their bytes, so one side could not find or remove the other's; use a new key",
);

pub(super) struct Difference {
    pub path: String,
    pub what: String,
    pub reads: Reads,
    pub example: Option<Example>,
    pub span: Option<Span>,
    /// It counts if each side accepts what the other writes.
    pub effect: Effect,
}

/// What to say of a difference that no reader notices.
pub(super) enum Effect {
    Harmless(&'static str),
    /// Values are accepted, and taken for something else.
    Misread(&'static str),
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
        let Both { old: Some(old), new: Some(new) } = entries.map(Entry::value) else {
            return Vec::new();
        };
        let (registries, values) = (self.registries, Both { old, new });
        let types = values.map(|value| &value.ty);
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
            entries[side].is_flat() && registries[side].types.has_flat_form(types[side])
        });
        match (is_spread.old, is_spread.new) {
            (true, true) => walk.places.push(Place { types, form: Form::Flat, parent: None }),
            (false, false) => walk.enter_string(None, types, values.map(|value| value.as_json)),
            _ => walk.retyped(None, types, Both::each(|_| Fit::No(Vec::new()))),
        }
        let limits = values.map(|value| value.max_size);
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
type Link<'a> = Option<(usize, Step<'a>)>;

impl<'a> Walk<'a, '_> {
    /// Goes on at a value that is one Redis string, which is plain text or JSON.
    fn enter_string(&mut self, link: Link<'a>, types: Both<&'a Type>, as_json: Both<bool>) {
        let is_plain = Both::each(|side| {
            self.registries[side].types.has_plain_form(types[side]) && !as_json[side]
        });
        if !is_plain.differs() {
            return self.places.push(Place {
                types,
                form: if is_plain.old { Form::Plain } else { Form::Json },
                parent: link,
            });
        }
        let forms = is_plain.map(|is_plain| if is_plain { "plain text" } else { "JSON" });
        let fits =
            Both::each(|writer| Fit::No(leaves::samples(self.registries[writer], types[writer])));
        self.report(
            link,
            format!("the encoding changes from {} to {}", forms.old, forms.new),
            fits,
        );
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
                .map(|(registry, id)| quoted(&Rust.identifier(&registry[id].declared)));
            if names.differs() {
                self.report_accepted(
                    parent,
                    format!("the Rust type changes from {} to {}", names.old, names.new),
                    RENAMED,
                );
            }
        }
        if !self.visited.insert((types.map(std::ptr::from_ref), form)) {
            return;
        }
        let resolved = registries.zip(types).map(|(registry, ty)| registry.types.resolve(ty));
        let definitions =
            registries.zip(resolved).map(|(registry, ty)| registry.types.definition(ty));
        match ((resolved.old, resolved.new), (definitions.old, definitions.new)) {
            ((Type::Optional(_), _) | (_, Type::Optional(_)), _) => {
                let takes_null = registries.zip(resolved).map(|(registry, ty)| {
                    registry.types.validator(ty).decode_json(b"null").is_ok()
                });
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
                let link = Some((index, Step::Item(resolved)));
                match form {
                    Form::Flat => self.enter_string(
                        link,
                        items,
                        self.entries.map(|entry| entry.value().is_some_and(|value| value.as_json)),
                    ),
                    _ => self.places.push(Place { types: items, form: Form::Json, parent: link }),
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
            _ => {
                let is_respelled =
                    |writer: Side| self.is_member() && leaves::respells(resolved, writer);
                let fit = |writer| match leaves::fit(registries, resolved, writer, form) {
                    Fit::Yes => Fit::when(!is_respelled(writer)),
                    unfit => unfit,
                };
                self.retyped(parent, types, Both::each(fit));
            }
        }
        if let (Some(Definition::Enum(old)), Some(Definition::Enum(new))) =
            (definitions.old, definitions.new)
        {
            self.rust_names(
                parent,
                Both { old, new }.map(|declared| declared.variants.iter().collect()),
            );
        }
    }

    /// Compares what Rust calls the fields, the variants or the values of one type.
    fn rust_names(&mut self, link: Link<'a>, parts: Both<Vec<&Declaration>>) {
        let by_name: HashMap<_, _> =
            parts.new.iter().map(|part| (&part.name, Rust.identifier(part))).collect();
        let in_use: HashSet<_> = by_name.values().collect();
        for old in parts.old {
            if let Some(new) = by_name.get(&old.name).filter(|&new| *new != Rust.identifier(old)) {
                let effect = if in_use.contains(&Rust.identifier(old)) {
                    Effect::Misread(REASSIGNED)
                } else {
                    RENAMED
                };
                self.report_accepted(
                    link,
                    format!("{} is now `{new}` in Rust", quoted(&old.name)),
                    effect,
                );
            }
        }
    }

    fn is_member(&self) -> bool {
        matches!(self.entries.new.structure(), Some(Structure::Set | Structure::Zset))
    }

    fn lengths(&mut self, link: Link<'a>, types: Both<&'a Type>, lens: Both<Len>) {
        let fit = |writer: Side| {
            let (own, other) = (lens[writer], lens[writer.other()]);
            let Some(len) = [own.min, other.max.saturating_add(1)]
                .into_iter()
                .find(|&len| own.contains(len) && !other.contains(len))
            else {
                return Fit::Yes;
            };
            let mut exact = self.registries[writer].types.resolve(types[writer]).clone();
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
                link,
                format!("{} changes from {} to {}", self.subject(link), words.old, words.new),
                Both::each(fit),
            );
        }
    }

    fn route(&self, mut link: Link<'a>) -> Route<'a> {
        let mut steps = Vec::new();
        while let Some((index, step)) = link {
            steps.push(step);
            link = self.places[index].parent;
        }
        Route(steps)
    }

    fn subject(&self, link: Link<'a>) -> String {
        Some(self.route(link).path())
            .filter(|path| !path.is_empty())
            .map_or("the value".into(), |path| quoted(&path))
    }

    fn retyped(&mut self, link: Link<'a>, types: Both<&'a Type>, fits: Both<Fit>) {
        let what = leaves::describe_change(self.registries, types);
        self.report(link, format!("{} {what}", self.subject(link)), fits);
    }

    fn report_accepted(&mut self, link: Link<'a>, what: String, effect: Effect) {
        self.report(link, what, Both::each(|_| Fit::Yes));
        self.explain_last(effect);
    }

    fn explain_last(&mut self, effect: Effect) {
        if let Some(last) = self.differences.last_mut() {
            last.effect = effect;
        }
    }

    /// `fits` says for each side whether the other accepts what it writes.
    fn report(&mut self, link: Link<'a>, what: String, fits: Both<Fit>) {
        let route = self.route(link);
        let example = |writer: Side| {
            let Fit::No(fragments) = &fits[writer] else { return None };
            fragments.iter().find_map(|fragment: &Fragment| {
                route.example(self.registries, self.entries, writer, fragment.clone())
            })
        };
        self.differences.push(Difference {
            path: route.path(),
            what,
            reads: Reads {
                new_reads_old: matches!(fits.old, Fit::Yes),
                old_reads_new: matches!(fits.new, Fit::Yes),
            },
            example: example(Side::Old).or_else(|| example(Side::New)),
            span: route.span(),
            effect: ACCEPTED,
        });
    }
}
