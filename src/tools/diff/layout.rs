//! A type's layout as text, for where only "the same or not" can be judged.

use foldhash::HashMap;

use crate::model::{Definition, Type, TypeId, Types};

/// Equal for two types that are written alike, whatever their names and bounds.
pub(super) fn of(types: &Types, ty: &Type) -> String {
    let mut speller = Speller { types, named: Vec::new(), places: HashMap::default() };
    let (mut text, mut next) = (speller.spell(ty), 0);
    while let Some(&ty) = speller.named.get(next) {
        next += 1;
        let Some(definition) = types.definition(ty) else {
            text += &format!("; {}", speller.spell(ty));
            continue;
        };
        let names: Vec<_> = definition.variants().iter().map(|it| &it.name).collect();
        let tag = if let Definition::Union(union) = definition { Some(&union.tag) } else { None };
        text += &format!("; {tag:?} {names:?}");
        for field in definition.fields() {
            let (ty, name) = (speller.spell(&field.ty), field.name());
            text += &format!(" {name:?}: {ty} {:?} {}", field.none_as, field.as_json);
        }
    }
    text
}

struct Speller<'a> {
    types: &'a Types,
    /// What each declared type stands for, in the order in which they were met.
    named: Vec<&'a Type>,
    /// The index in `named`, by the type and its `as`.
    places: HashMap<(TypeId, Option<&'static str>), usize>,
}

impl<'a> Speller<'a> {
    /// A declared type that has parts is spelled as its place in `named`, since it may hold itself.
    fn spell(&mut self, ty: &'a Type) -> String {
        match (ty, self.types.resolve(ty)) {
            (Type::List(item, _), _) => format!("list<{}>", self.spell(item)),
            (Type::Map(item, _), _) => format!("map<{}>", self.spell(item)),
            (Type::Optional(item), _) => self.spell(item) + "?",
            (_, inner @ Type::Named(id))
            | (Type::Named(id) | Type::Narrowed(id, _), inner @ (Type::List(..) | Type::Map(..))) =>
            {
                let place =
                    *self.places.entry((*id, inner.stored_as())).or_insert(self.named.len());
                self.named.extend((place == self.named.len()).then_some(inner));
                format!("#{place}")
            }
            (_, Type::Text(_)) => "text".into(),
            (_, inner @ Type::Int(..)) => format!("integer {:?}", inner.stored_as()),
            (_, inner) => format!("{} {:?}", self.types.type_name(inner), inner.stored_as()),
        }
    }
}
