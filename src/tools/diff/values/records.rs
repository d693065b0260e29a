//! Compares the fields of records, and the variants of unions.

use foldhash::HashMap;
use keyplan_runtime::codec::{Decode, NoneAs};

use super::{Effect, Link, OTHER_BYTES, Place, Walk};
use crate::model::example::Examples;
use crate::model::{Field, FieldValidator, Record, Union};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::text::quoted;
use crate::tools::diff::example::Step;
use crate::tools::diff::leaves::{self, Fit, Form};
use crate::tools::diff::{Both, Side};

const READ_AS_ABSENT: Effect = Effect::Misread(
    "each side would read the other's as absent; keep the name and set `rust_name`, or if they are unrelated, add one now and remove the other later",
);

impl<'a> Walk<'a, '_> {
    pub(super) fn variants(&mut self, index: usize, form: Form, unions: Both<&'a Union>) {
        let link = self.places[index].parent;
        self.unknown_fields(link, unions.map(|union| &union.variants[0].record));
        let by_name = unions.map(|union| {
            union.values.iter().copied().zip(&union.variants).collect::<HashMap<_, _>>()
        });
        self.rust_names(
            link,
            unions.map(|union| union.variants.iter().map(|variant| &variant.declared).collect()),
        );
        let mut is_first = true;
        for &name in unions
            .new
            .values
            .iter()
            .chain(unions.old.values.iter().filter(|name| !by_name.new.contains_key(*name)))
        {
            let tag = unions.new.tag.as_deref().map(|tag| (tag, name));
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
                        link,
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

    pub(super) fn unknown_fields(&mut self, link: Link<'a>, records: Both<&Record>) {
        if records.map(|record| record.rejects_unknown()).differs() {
            let what = format!(
                "unknown fields are now {}",
                if records.new.rejects_unknown() { "rejected" } else { "ignored" }
            );
            self.report_accepted(
                link,
                what,
                Effect::Harmless(
                    "this matters for fields that other programs or older releases wrote",
                ),
            );
        }
    }

    /// Compares the fields of two records, but for the first `skip`.
    pub(super) fn fields(
        &mut self,
        index: usize,
        form: Form,
        tag: Option<(&'a str, &'a str)>,
        records: Both<&'a Record>,
        skip: usize,
    ) {
        let by_name = records.map(|record| {
            record.fields.iter().map(|field| (field.name(), field)).collect::<HashMap<_, _>>()
        });
        let common = Both::each(|side| {
            records[side]
                .fields
                .iter()
                .map(Field::name)
                .filter(|name| by_name[side.other()].contains_key(name))
                .collect::<Vec<_>>()
        });
        let around = self.places[index].parent;
        if self.is_member() && common.differs() {
            self.report_accepted(around, "the fields change their order".into(), OTHER_BYTES);
        }
        self.rust_names(
            around,
            records
                .map(|record| record.fields[skip..].iter().map(|field| &field.declared).collect()),
        );
        let is_lone = |side: Side, field: &Field| !by_name[side.other()].contains_key(field.name());
        let lone = Both::each(|side| {
            let fields = records[side].fields.iter().enumerate().skip(skip);
            fields.filter(|(_, field)| is_lone(side, field)).collect::<Vec<_>>()
        });
        for Both { old, new } in self.silent_renames(&lone) {
            let link = Some((index, Step::Field { name: new, tag, records }));
            let what = format!("{} seems to be renamed to {}", quoted(old), quoted(new));
            self.report_accepted(link, what, READ_AS_ABSENT);
        }
        let removed = lone.old.iter().map(|&(_, field)| field);
        for name in records.new.fields[skip..].iter().chain(removed).map(Field::name) {
            let link = Some((index, Step::Field { name, tag, records }));
            match Both::each(|side| by_name[side].get(name).copied()) {
                Both { old: Some(old), new: Some(new) } => {
                    self.field(link, form, Both { old, new })
                }
                fields => self.lone_field(link, fields, records),
            }
        }
    }

    /// Pairs the fields that only one side has, each with its place, where one looks like the other renamed.
    /// A required field is left out: its absence is an error, where any other silently reads as absent.
    fn silent_renames(&self, lone: &Both<Vec<(usize, &'a Field)>>) -> Vec<Both<&'a str>> {
        let optional =
            |side: Side| lone[side].iter().copied().filter(|(_, field)| !field.is_required());
        let type_name =
            |side: Side, field: &Field| self.registries[side].types.type_name(field.ty.required());
        let by_place: HashMap<_, _> = optional(Side::New).collect();
        let by_rust: HashMap<_, _> = optional(Side::New)
            .map(|(_, field)| (Rust.identifier(&field.declared), field))
            .collect();
        let renamed = |(place, old): (usize, &'a Field)| {
            let alike = by_place
                .get(&place)
                .filter(|new| type_name(Side::Old, old) == type_name(Side::New, new));
            let new = by_rust.get(&Rust.identifier(&old.declared)).or(alike)?;
            Some(Both { old: old.name(), new: new.name() })
        };
        optional(Side::Old).filter_map(renamed).collect()
    }

    fn lone_field(
        &mut self,
        link: Link<'a>,
        fields: Both<Option<&'a Field>>,
        records: Both<&Record>,
    ) {
        let fit = |writer: Side| match (fields[writer], fields[writer.other()]) {
            (Some(own), _) if records[writer.other()].rejects_unknown() => {
                Fit::No(leaves::samples(self.registries[writer], own.ty.required()))
            }
            (_, Some(theirs)) if theirs.is_required() => Fit::No(vec![None]),
            _ => Fit::Yes,
        };
        let Some(field) = fields.new.or(fields.old) else { return };
        let kind = if field.is_required() { "required" } else { "optional" };
        let what = format!(
            "the {kind} field {} is {}",
            self.subject(link),
            if fields.old.is_none() { "new" } else { "removed" }
        );
        if self.is_member() {
            return self.report_accepted(link, what, OTHER_BYTES);
        }
        self.report(link, what, Both::each(fit));
    }

    fn field(&mut self, link: Link<'a>, form: Form, fields: Both<&'a Field>) {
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
                types: &self.registries[writer.other()].types,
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
        let traits = fields.map(|field| (none(field), &field.default));
        let subject = if traits.differs() { self.subject(link) } else { String::new() };
        if fields.map(Field::is_optional).differs() {
            self.report(
                link,
                format!(
                    "{subject} is {} optional",
                    if fields.new.is_optional() { "now" } else { "no longer" }
                ),
                fits,
            );
        } else if fields.map(none).differs() {
            self.report(link, format!("{subject} writes `None` in another way"), fits);
            if self.is_member() {
                self.explain_last(OTHER_BYTES);
            }
        }
        if defaults.differs() {
            let what = format!(
                "the default of {subject} changes from {} to {}",
                defaults.old, defaults.new
            );
            self.report_accepted(
                link,
                what,
                Effect::Harmless("this matters only for values that lack the field"),
            );
        }
        let types = fields.map(|field| field.ty.required());
        match form {
            Form::Flat => self.enter_string(link, types, fields.map(|field| field.as_json)),
            _ => self.places.push(Place { types, form: Form::Json, parent: link }),
        }
    }
}
