//! Walks the old and the new type of a value side by side, by structure.

mod example;
mod leaves;
mod maps;
mod names;
mod records;

use foldhash::HashSet;
use keyplan_runtime::v3::codec::Len;

use super::parameters::KeptTypes;
use super::{Both, Example, Reads, Side, Verdict};
use crate::diagnostic::Span;
use crate::model::example::Examples;
use crate::model::{Definition, Entry, Registry, Type, TypeId};
use crate::text::size;
use example::{FieldPath, Fragment, Step};
pub(super) use leaves::defaults_differ;
use leaves::{Fit, Form};

pub(super) struct Difference {
    pub id: String,
    pub path: String,
    pub what: String,
    pub reads: Reads,
    pub example: Option<Example>,
    /// For each writer, whether a value was found that the other side refuses.
    pub has_example: Both<bool>,
    /// Whether new code writes the new form even where its caller passes what it always did.
    pub is_unavoidable: bool,
    pub span: Option<Span>,
    pub effect: Effect,
    /// Whether it concerns a field of a hash or of a stream entry, and not one inside JSON.
    pub is_redis_field: bool,
    pub language: Option<&'static str>,
}

/// What there is to know of a difference besides who reads whom.
pub(super) enum Effect {
    None,
    /// The verdict and the advice if both sides read each other, whatever the entry.
    Known(Verdict, String),
    /// Both sides read each other, and a reviewer should know this.
    Note(&'static str),
    /// What a side does not read, it takes for something else.
    Misread,
    /// It refuses what old code only accepted, and an earlier release may have written.
    Stricter,
    /// With whether the old type carries fields that it does not declare.
    FieldAdded {
        is_kept: bool,
    },
    /// With whether the new type carries fields that it does not declare.
    FieldRemoved {
        is_kept: bool,
    },
    /// A field that is absent reads as something else.
    DefaultChanged,
    /// The new type drops the undeclared fields that the old one carried.
    NoLongerKept,
}

/// A pair of declared types, in one form, and whether bytes decide the identity of its values.
type Named = (Both<TypeId>, Form, bool);

pub(super) struct Comparer<'a> {
    registries: Both<&'a Registry>,
    kept_types: &'a KeptTypes,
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
    kept_types: &'a KeptTypes,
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
    pub fn new(registries: Both<&'a Registry>, kept_types: &'a KeptTypes) -> Self {
        Self { registries, kept_types, unchanged: HashSet::default() }
    }

    pub fn compare(&mut self, entries: Both<&'a Entry>) -> Vec<Difference> {
        let Both { old: Some(old), new: Some(new) } = entries.map(Entry::value) else {
            return Vec::new();
        };
        let (registries, values) = (self.registries, Both { old, new });
        let types = values.map(|value| &value.ty);
        let mut walk = Walk {
            registries,
            kept_types: self.kept_types,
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
            _ => _ = walk.retyped(None, types, Both::each(|_| Fit::No(Vec::new()))),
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
            )
            .id = "max_size".into();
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
            self.declared_types(parent, named.0);
        }
        if !self.visited.insert((types.map(std::ptr::from_ref), form)) {
            return;
        }
        let resolved = registries.zip(types).map(|(registry, ty)| registry.types.resolve(ty));
        let definitions =
            registries.zip(resolved).map(|(registry, ty)| registry.types.definition(ty));
        match ((resolved.old, resolved.new), (definitions.old, definitions.new)) {
            ((Type::Optional(_), _) | (_, Type::Optional(_)), _) => {
                let takes_null = Both::each(|side| {
                    matches!(resolved[side], Type::Optional(_) | Type::Json)
                        || matches!(definitions[side], Some(Definition::Extern { codec: None, .. }))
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
                self.unknown_fields(parent, form, Both { old, new });
                self.fields(index, None, Both { old, new }, &|_| Some(false));
            }
            (_, (Some(Definition::Union(old)), Some(Definition::Union(new))))
                if old.tag == new.tag =>
            {
                self.variants(index, Both { old, new })
            }
            ((Type::Map(item, len), _), (_, Some(Definition::Record(record)))) => {
                self.map_and_record(parent, form, types, (Side::New, record), (item, *len))
            }
            ((_, Type::Map(item, len)), (Some(Definition::Record(record)), _)) => {
                self.map_and_record(parent, form, types, (Side::Old, record), (item, *len))
            }
            _ => self.leaves(parent, form, types),
        }
        if let (Some(Definition::Enum(old)), Some(Definition::Enum(new))) =
            (definitions.old, definitions.new)
        {
            self.identifiers(
                parent,
                "the value",
                Both { old, new }.map(|declared| declared.variants.iter().collect()),
            );
        }
    }

    /// Whether values outlive the release that wrote them.
    fn is_stored(&self) -> bool {
        !self.entries.old.is_channel()
    }

    fn is_member(&self) -> bool {
        self.entries.new.has_members()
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

    fn path(&self, mut link: Link<'a>) -> FieldPath<'a> {
        let mut steps = Vec::new();
        while let Some((index, step)) = link {
            steps.push(step);
            link = self.places[index].parent;
        }
        FieldPath(steps)
    }

    fn subject(&self, link: Link<'a>) -> String {
        self.path(link).describe()
    }

    fn retyped(
        &mut self,
        link: Link<'a>,
        types: Both<&'a Type>,
        fits: Both<Fit>,
    ) -> &mut Difference {
        let what = leaves::describe_change(self.registries, types);
        self.report(link, format!("{} {what}", self.subject(link)), fits)
    }

    /// Reports what both sides read.
    fn report_known(
        &mut self,
        link: Link<'a>,
        what: String,
        verdict: Verdict,
        advice: &str,
    ) -> &mut Difference {
        let difference = self.report(link, what, Both::each(|_| Fit::Yes));
        difference.effect = Effect::Known(verdict, advice.into());
        difference
    }

    /// Reports what a reviewer should know.
    fn report_note(&mut self, link: Link<'a>, id: &str, what: String, advice: &'static str) {
        let difference = self.report(link, what, Both::each(|_| Fit::Yes));
        difference.effect = Effect::Note(advice);
        difference.id += id;
    }

    /// `fits` says for each side whether the other accepts what it writes.
    fn report(&mut self, link: Link<'a>, what: String, fits: Both<Fit>) -> &mut Difference {
        let path = self.path(link);
        let example = |writer: Side| {
            let Fit::No(fragments) = &fits[writer] else { return None };
            fragments.iter().find_map(|fragment: &Fragment| {
                path.example(self.registries, self.entries, writer, fragment.clone())
            })
        };
        let examples = Both::each(example);
        let difference = Difference {
            id: path.id(),
            path: path.path(),
            what,
            reads: Reads {
                new_reads_old: matches!(fits.old, Fit::Yes),
                old_reads_new: matches!(fits.new, Fit::Yes),
            },
            has_example: Both::each(|writer| examples[writer].is_some()),
            example: examples.old.or(examples.new),
            is_unavoidable: false,
            span: path.span(),
            effect: Effect::None,
            is_redis_field: false,
            language: None,
        };
        self.differences.push_mut(difference)
    }
}
