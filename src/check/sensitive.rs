//! Spreads `sensitive` to everything that would print what it hides.

use crate::graph;
use crate::model::{Definition, NamedType, Registry, Type};

pub(super) fn spread(registry: &mut Registry) {
    let types = &mut registry.types.0;
    let wrapped = |named: &NamedType| match &named.definition {
        Definition::Newtype(inner) => inner.declared().iter().map(|id| id.0).collect(),
        _ => Vec::new(),
    };
    let successors: Vec<Vec<usize>> = types.iter().map(wrapped).collect();
    for id in graph::finishing_order(&successors) {
        types[id].declared.sensitive |=
            successors[id].iter().any(|&inner| types[inner].declared.sensitive);
    }
    let hidden: Vec<_> = types.iter().map(|named| named.declared.sensitive).collect();
    let is_hidden = |ty: &Type| ty.declared().is_some_and(|id| hidden[id.0]);

    for param in &mut registry.prefix.params {
        param.sensitive |= is_hidden(&param.ty);
    }
    for entry in &mut registry.entries {
        let params = &entry.pattern.params;
        // Where one parameter of an ambiguous key ends is not known.
        let hides_all = entry.declared.sensitive
            || entry.is_ambiguous
                && params.iter().any(|param| param.sensitive || is_hidden(&param.ty));
        for param in entry.pattern.params.iter_mut().chain(&mut entry.own_pattern.params) {
            param.sensitive |= hides_all || is_hidden(&param.ty);
        }
        let hides_value = entry.declared.sensitive;
        let Some(value) = entry.value_mut() else { continue };
        value.sensitive |= hides_value || is_hidden(&value.ty);
        // A value that was read does not know its entry, so its type must hide it.
        if let Some(id) = value.ty.declared().filter(|_| value.sensitive) {
            types[id.0].declared.sensitive = true;
        }
    }
    for NamedType { declared, definition } in types {
        for field in definition.fields_mut() {
            field.sensitive |= declared.sensitive || is_hidden(&field.ty);
        }
    }
}
