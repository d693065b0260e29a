//! Finds where a script's result has an `f64`.

use foldhash::HashMap;

use crate::model::{Definition, Type, Types};

/// No array that a script builds has this many different parts.
const MAX_LAYOUTS: usize = 1000;

/// The `layouts` of `fractions.lua` for a result of this type, unless it has no `f64`.
pub(super) fn layouts(types: &Types, result: &Type) -> Option<String> {
    let (mut parts, mut named) = (vec![result], HashMap::default());
    let mut layouts = Vec::new();
    while let Some(&part) = parts.get(layouts.len()).filter(|_| layouts.len() < MAX_LAYOUTS) {
        let mut index_of = |ty| {
            let next = parts.len() + 1;
            let index = match Type::required(ty) {
                Type::Named(id) => *named.entry(id).or_insert(next),
                _ => next,
            };
            if index == next {
                parts.push(ty);
            }
            index.to_string()
        };
        let part = types.resolve(part.required());
        layouts.push(match (part, types.definition(part)) {
            (Type::Float(_), _) => "true".into(),
            (Type::List(item, _) | Type::Map(item, _), _) => {
                format!("{{ each = {} }}", index_of(item))
            }
            (_, Some(Definition::Record(record))) => {
                let fields: Vec<_> =
                    record.fields.iter().map(|field| index_of(&field.ty)).collect();
                format!("{{ {} }}", fields.join(", "))
            }
            _ => "false".into(),
        });
    }
    layouts.iter().any(|layout| layout == "true").then(|| layouts.join(", "))
}
