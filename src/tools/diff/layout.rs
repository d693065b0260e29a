//! A type's layout as text, for where only "the same or not" can be judged.

use crate::model::{Definition, Type, TypeId, Types};

/// Equal for two types that are written alike, whatever their names and bounds.
pub(super) fn of(types: &Types, ty: &Type) -> String {
    let mut named = Vec::new();
    let (mut text, mut next) = (spell(types, ty, &mut named), 0);
    while let Some(&id) = named.get(next) {
        let definition = &types[id].definition;
        text += &match definition {
            Definition::Union(union) => format!("; {:?} {:?}", union.tag, union.values),
            _ => format!(
                "; {:?}",
                definition.variants().iter().map(|it| &it.name).collect::<Vec<_>>()
            ),
        };
        for field in definition.fields() {
            let (ty, name) = (spell(types, &field.ty, &mut named), field.name());
            text += &format!(" {name:?}: {ty} {:?} {}", field.none_as, field.as_json);
        }
        next += 1;
    }
    text
}

/// A named type is spelled as its place in `named`.
fn spell(types: &Types, ty: &Type, named: &mut Vec<TypeId>) -> String {
    match ty {
        Type::List(item, _) => format!("list<{}>", spell(types, item, named)),
        Type::Map(item, _) => format!("map<{}>", spell(types, item, named)),
        Type::Optional(item) => spell(types, item, named) + "?",
        Type::Text(_) => "text".into(),
        Type::Int(..) => format!("integer {:?}", ty.stored_as()),
        Type::Named(id) | Type::Narrowed(id, _) => match types.resolve(ty) {
            // A newtype can hold itself only through a list or a map.
            Type::Named(_) | Type::List(..) | Type::Map(..) if named.contains(id) => {
                place(named, *id)
            }
            Type::Named(inner) => place(named, *inner),
            inner @ (Type::List(..) | Type::Map(..)) => {
                place(named, *id) + &spell(types, inner, named)
            }
            inner => spell(types, inner, named),
        },
        _ => format!("{} {:?}", types.type_name(ty), ty.stored_as()),
    }
}

fn place(named: &mut Vec<TypeId>, id: TypeId) -> String {
    let known = named.iter().position(|&other| other == id);
    let place = known.unwrap_or(named.len());
    named.extend(known.is_none().then_some(id));
    format!("#{place}")
}
