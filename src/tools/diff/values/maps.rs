//! Compares a map with a record. Both are JSON objects, or the fields of a hash.

use keyplan_runtime::v3::codec::{Len, NoneAs};

use super::leaves::{self, Fit, Form};
use super::{Effect, Link, Walk};
use crate::model::{Field, Record, Type, Unknown};
use crate::tools::diff::{Both, Side};

impl<'a> Walk<'a, '_> {
    /// The side `of_record` has the `record`, and the other a map of `item`.
    pub(super) fn map_and_record(
        &mut self,
        link: Link<'a>,
        form: Form,
        types: Both<&'a Type>,
        (of_record, record): (Side, &Record),
        (item, len): (&Type, Len),
    ) {
        let map_reads_record = len == Len::ANY
            && record.unknown_fields != Unknown::Keep
            && record.fields.iter().all(|field| self.is_item(form, of_record, field, item));
        let fits = Both::each(|writer| {
            if writer == of_record && map_reads_record && !self.is_member() {
                Fit::Yes
            } else {
                Fit::No(leaves::samples(self.registries[writer], types[writer]))
            }
        });
        let difference = self.retyped(link, types, fits);
        if !difference.has_example[of_record.other()] {
            difference.what += ", and the record has no place for an item named `k1`, or by any other name that it does not declare";
            difference.effect = Effect::Misread;
        }
    }

    /// Whether all that is written in `field` is a valid `item` of the map.
    fn is_item(&self, form: Form, writer: Side, field: &Field, item: &Type) -> bool {
        let declared = Both::each(|side| if side == writer { field.ty.required() } else { item });
        let types = Both::each(|side| self.registries[side].types.resolve(declared[side]));
        let has_plain_form =
            Both::each(|side| self.registries[side].types.has_plain_form(types[side]));
        let map_is_json = self.entries[writer.other()].value().is_some_and(|value| value.as_json);
        let form = match form {
            Form::Flat if field.as_json != map_is_json => return false,
            Form::Flat if !field.as_json => Form::Plain,
            _ => Form::Json,
        };
        has_plain_form.old
            && has_plain_form.new
            && field.none_as == NoneAs::Absent
            && (leaves::is_same(self.registries, types)
                || matches!(leaves::fit(self.registries, types, writer, form), Fit::Yes))
    }
}
