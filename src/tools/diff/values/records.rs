//! Compares the fields of records, and the variants of unions.

use foldhash::{HashMap, HashSet};
use keyplan_runtime::v3::codec::NoneAs;
use keyplan_runtime::v3::codec::dynamic::Discard;

use super::example::{Step, Within};
use super::leaves::{self, Fit, Form};
use super::{Effect, Link, Place, Walk};
use crate::model::example::Examples;
use crate::model::{Field, Record, Union, Unknown};
use crate::text::quoted;
use crate::tools::diff::secrets::{SHOWN, is_secret};
use crate::tools::diff::{Both, Side, Verdict};

const OTHER_BYTES: &str = "members are compared by their bytes, so one side could not find or remove the other's; use a new key";

impl<'a> Walk<'a, '_> {
    pub(super) fn variants(&mut self, index: usize, unions: Both<&'a Union>) {
        let Place { parent: link, form, .. } = self.places[index];
        self.unknown_fields(link, form, unions.map(|union| &union.variants[0].record));
        self.identifiers(
            link,
            "the variant",
            unions.map(|union| union.variants.iter().map(|variant| &variant.declared).collect()),
        );
        let by_name = unions
            .map(|union| union.values.iter().copied().zip(0..).collect::<HashMap<_, usize>>());
        // A field that no variant declares by itself is the same in all, and is compared once.
        let own_fields = [unions.old, unions.new].into_iter().flat_map(|union| {
            union.variants.iter().flat_map(|variant| &variant.record.fields[union.shared..])
        });
        let own_names: HashSet<_> = own_fields.map(Field::name).collect();
        let mut is_first = true;
        let removed = unions.old.values.iter().filter(|name| !by_name.new.contains_key(*name));
        for &name in unions.new.values.iter().chain(removed) {
            let variants = Both::each(|side| by_name[side].get(name).copied());
            if let Both { old: Some(old), new: Some(new) } = variants {
                let is_first = std::mem::take(&mut is_first);
                let is_shared = |name: &str| {
                    Some(!own_names.contains(name)).filter(|&is_shared| is_first || !is_shared)
                };
                let within = Within { tag: unions.new.tag.as_deref(), name, is_any: false };
                self.fields(
                    index,
                    Some(within),
                    unions.zip(Both { old, new }).map(|(union, at)| &union.variants[at].record),
                    &is_shared,
                );
                continue;
            }
            let fits = Both::each(|writer| {
                variants[writer].map_or(Fit::Yes, |variant| {
                    let example = Examples::minimal(self.registries[writer]).variant(
                        unions[writer],
                        variant,
                        0,
                    );
                    Fit::No(example.map(Some).into_iter().collect())
                })
            });
            let state = if variants.old.is_none() { "new" } else { "removed" };
            self.report(link, format!("the variant {} is {state}", quoted(name)), fits).id +=
                &format!("({name})");
        }
    }

    pub(super) fn unknown_fields(&mut self, link: Link<'a>, form: Form, records: Both<&Record>) {
        let ways = records.map(|record| record.unknown_fields);
        let (word, effect) = match ways.new {
            _ if !ways.differs() => return,
            Unknown::Reject if self.is_stored() => ("rejected", Effect::Stricter),
            Unknown::Reject => ("rejected", Effect::None),
            Unknown::Ignore if ways.old == Unknown::Keep => ("dropped", Effect::NoLongerKept),
            Unknown::Ignore => ("ignored", Effect::None),
            Unknown::Keep => ("kept", Effect::None),
        };
        let fits = Both { old: Fit::when(!matches!(effect, Effect::Stricter)), new: Fit::Yes };
        let what = format!("unknown fields in {} are now {word}", self.subject(link));
        let difference = self.report(link, what, fits);
        difference.effect = effect;
        difference.is_redis_field = form == Form::Flat;
        difference.id += ".unknown_fields";
    }

    /// `is_shared` says whether all variants have a field, or returns `None` to leave it out.
    pub(super) fn fields(
        &mut self,
        index: usize,
        variant: Option<Within<'a>>,
        records: Both<&'a Record>,
        is_shared: &dyn Fn(&str) -> Option<bool>,
    ) {
        let Place { parent: around, form, .. } = self.places[index];
        let by_name = records.map(|record| {
            record.fields.iter().map(|field| (field.name(), field)).collect::<HashMap<_, _>>()
        });
        let common = Both::each(|side| {
            let names = records[side].fields.iter().map(Field::name);
            names.filter(|name| by_name[side.other()].contains_key(name)).collect::<Vec<_>>()
        });
        if self.is_member() && common.differs() {
            self.report_known(
                around,
                "the fields change their order".into(),
                Verdict::Breaking,
                OTHER_BYTES,
            );
        }
        let compared = records.old.fields.iter().filter(|field| is_shared(field.name()).is_some());
        let parts = Both {
            old: compared.map(|field| &field.declared).collect(),
            new: records.new.fields.iter().map(|field| &field.declared).collect(),
        };
        self.identifiers(around, "the field", parts);

        let removed =
            records.old.fields.iter().filter(|field| !by_name.new.contains_key(field.name()));
        for name in records.new.fields.iter().chain(removed).map(Field::name) {
            let Some(is_any) = is_shared(name) else { continue };
            let variant = variant.map(|within| Within { is_any, ..within });
            let link = Some((index, Step::Field { name, variant, records }));
            match Both::each(|side| by_name[side].get(name).copied()) {
                Both { old: Some(old), new: Some(new) } => {
                    self.field(link, form, Both { old, new })
                }
                fields => self.lone_field(link, form, fields, records),
            }
        }
    }

    fn lone_field(
        &mut self,
        link: Link<'a>,
        form: Form,
        fields: Both<Option<&'a Field>>,
        records: Both<&Record>,
    ) {
        let Some(field) = fields.new.or(fields.old) else { return };
        let fits = Both::each(|writer| match (fields[writer], fields[writer.other()]) {
            (Some(own), _) if records[writer.other()].rejects_unknown() => {
                Fit::No(leaves::samples(self.registries[writer], own.ty.required()))
            }
            (_, Some(theirs)) if theirs.is_required() => Fit::No(vec![None]),
            _ => Fit::Yes,
        });
        let (state, effect) = match fields.old {
            None => {
                ("new", Effect::FieldAdded { is_kept: records.old.unknown_fields == Unknown::Keep })
            }
            Some(_) => (
                "removed",
                Effect::FieldRemoved { is_kept: records.new.unknown_fields == Unknown::Keep },
            ),
        };
        let kind = if field.is_required() { "required" } else { "optional" };
        let what = format!("the {kind} field {} is {state}", self.subject(link));
        if self.is_member() {
            self.report_known(link, what, Verdict::Breaking, OTHER_BYTES);
        } else {
            let difference = self.report(link, what, fits);
            difference.effect = effect;
            difference.is_redis_field = form == Form::Flat;
            // New code can avoid a new field only if `None` leaves it out.
            difference.is_unavoidable =
                fields.new.is_none_or(|new| none_spelling(new, form) != Some(NoneAs::Absent));
        }
    }

    fn field(&mut self, link: Link<'a>, form: Form, fields: Both<&'a Field>) {
        self.none(link, form, fields);
        self.default(link, fields);
        let is_hidden = |side: Side| {
            fields[side].sensitive || is_secret(&self.registries[side].types, &fields[side].ty)
        };
        if is_hidden(Side::Old) && !is_hidden(Side::New) {
            let what = format!("{} is no longer `sensitive`", self.subject(link));
            self.report_note(link, ".sensitive", what, SHOWN);
        }
        let types = fields.map(|field| field.ty.required());
        match form {
            Form::Flat => self.enter_string(link, types, fields.map(|field| field.as_json)),
            _ => self.places.push(Place { types, form: Form::Json, parent: link }),
        }
    }

    /// Compares what a field reads as when it is absent.
    fn default(&mut self, link: Link<'a>, fields: Both<&'a Field>) {
        let defaults = fields.map(|field| field.default.as_deref());
        if !leaves::defaults_differ(self.registries, fields.map(|field| &field.ty), defaults) {
            return;
        }
        let spelled = defaults.map(|json| json.map_or("none".into(), quoted));
        let subject = self.subject(link);
        let what =
            format!("the default of {subject} changes from {} to {}", spelled.old, spelled.new);
        let is_stricter = fields.new.is_required() && self.is_stored();
        let old_fit = if is_stricter { Fit::No(vec![None]) } else { Fit::Yes };
        let difference = self.report(link, what, Both { old: old_fit, new: Fit::Yes });
        difference.id += ".default";
        let means_none = |side: Side| defaults[side].is_none_or(|json| json == "null");
        if is_stricter {
            difference.effect = Effect::Stricter;
        } else if defaults.old.is_some() && !(means_none(Side::Old) && means_none(Side::New)) {
            difference.effect = Effect::DefaultChanged;
        }
    }

    /// Compares whether a field can be `None`, and how that is written.
    fn none(&mut self, link: Link<'a>, form: Form, fields: Both<&'a Field>) {
        let spellings = fields.map(|field| none_spelling(field, form));
        if !spellings.differs() {
            return;
        }
        let fits = Both::each(|writer| {
            let (reader, theirs) = (fields[writer.other()], spellings[writer.other()]);
            let writes_empty = || {
                let (field, types) = (fields[writer], &self.registries[writer].types);
                let is_json = form != Form::Flat || field.as_json;
                let empty: &[u8] = if is_json { b"\"\"" } else { b"" };
                types.plain_codec(field.ty.required(), is_json).read(&Discard, empty).is_ok()
            };
            match spellings[writer] {
                Some(NoneAs::Empty) => Fit::No(vec![Some("\"\"".into())]),
                Some(NoneAs::Null) if theirs.is_none() => Fit::No(vec![Some("null".into())]),
                Some(NoneAs::Absent) if theirs.is_none() || reader.default.is_some() => {
                    Fit::No(vec![None])
                }
                _ => Fit::when(theirs != Some(NoneAs::Empty) || !writes_empty()),
            }
        });
        let what = match (spellings.old, spellings.new) {
            (None, _) => "is now optional",
            (_, None) => "is no longer optional",
            _ => "writes `None` in another way",
        };
        let is_respelled = spellings.old.and(spellings.new).is_some();
        let what = format!("{} {what}", self.subject(link));
        if is_respelled && self.is_member() {
            self.report_known(link, what, Verdict::Breaking, OTHER_BYTES);
            return;
        }
        let difference = self.report(link, what, fits);
        difference.is_unavoidable = is_respelled;
        if difference.example.is_none() {
            difference.effect = Effect::Misread;
        }
    }
}

/// How a field writes `None`, if it is optional.
fn none_spelling(field: &Field, form: Form) -> Option<NoneAs> {
    match field.none_as {
        _ if !field.is_optional() => None,
        NoneAs::Null if form == Form::Flat => Some(NoneAs::Absent),
        none_as => Some(none_as),
    }
}
