//! Compares how two types are written, for where only "the same or not" can be judged.

use std::mem::discriminant;

use foldhash::HashSet;

use super::Both;
use crate::model::{Definition, Field, Registry, Type};

/// Whether two types are written alike, whatever their names and bounds.
pub(super) fn is_alike(registries: Both<&Registry>, types: Both<&Type>) -> bool {
    let mut open = vec![types];
    let mut seen = HashSet::default();
    while let Some(types) = open.pop() {
        let types = registries.zip(types).map(|(registry, ty)| registry.types.resolve(ty));
        if !seen.insert(types.map(std::ptr::from_ref)) {
            continue;
        }
        match (types.old, types.new) {
            (Type::List(old, _), Type::List(new, _))
            | (Type::Map(old, _), Type::Map(new, _))
            | (Type::Optional(old), Type::Optional(new)) => open.push(Both { old, new }),
            (Type::Named(old), Type::Named(new)) => {
                let old = &registries.old[*old].definition;
                let new = &registries.new[*new].definition;
                if !have_alike_parts(Both { old, new }) {
                    return false;
                }
                open.extend(old.parts().zip(new.parts()).map(|(old, new)| Both { old, new }));
            }
            _ if types.map(|ty| (discriminant(ty), ty.stored_as())).differs() => return false,
            _ => {}
        }
    }
    true
}

/// Whether the variants and the fields have the same names, order and settings.
fn have_alike_parts(definitions: Both<&Definition>) -> bool {
    fn form(field: &Field) -> impl PartialEq {
        (field.name(), field.none_as, field.as_json)
    }
    let outlines = definitions.map(|definition| {
        let tag = if let Definition::Union(union) = definition { Some(&union.tag) } else { None };
        let variants: Vec<_> = definition.variants().into_iter().map(|it| &it.name).collect();
        let records = definition.records().into_iter();
        let fields: Vec<Vec<_>> = records.map(|it| it.fields.iter().map(form).collect()).collect();
        (discriminant(definition), tag, variants, fields)
    });
    !outlines.differs()
}
