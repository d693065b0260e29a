//! Tells a parameter that is renamed from one that now stands for something else.
//!
//! Redis holds the same bytes either way, so names and named types are the only evidence.

use foldhash::HashSet;
use heck::ToSnakeCase;

use super::Both;
use crate::model::{Definition, Registry, Type};

/// Words that do not say what a parameter stands for.
const FILLERS: [&str; 6] = ["id", "ids", "uuid", "key", "name", "the"];
/// A word of this many letters can be short for another, as `org` is.
const MIN_ABBREVIATION: usize = 3;

/// A parameter of a pattern or of a script.
#[derive(Clone, Copy)]
pub(super) struct Parameter<'a> {
    pub name: &'a str,
    pub named_type: Option<&'a str>,
}

impl<'a> Parameter<'a> {
    pub fn new(registry: &'a Registry, name: &'a str, ty: &Type) -> Self {
        // An enum's values say what they are, whatever it is called.
        let is_enum = matches!(registry.types.definition(ty), Some(Definition::Enum(_)));
        let named = ty.declared().filter(|_| !is_enum);
        Self { name, named_type: named.map(|id| registry[id].declared.name.as_str()) }
    }
}

/// What has become of the parameter in one place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shift {
    Renamed,
    /// It seems to stand for something else.
    Replaced,
    /// It seems to have come from another place.
    Moved,
}

/// The names of the types that both registries declare. Going from one to another is no rename.
pub(super) struct KeptTypes(HashSet<String>);

impl KeptTypes {
    pub fn of(registries: Both<&Registry>) -> Self {
        let names = registries.map(|registry| -> HashSet<_> {
            registry.types.iter().map(|named| named.declared.name.as_str()).collect()
        });
        Self(names.old.intersection(&names.new).map(|&name| name.to_owned()).collect())
    }

    /// Whether these are two different types, and both registries declare both.
    pub fn are_distinct(&self, names: Both<&str>) -> bool {
        names.differs() && self.0.contains(names.old) && self.0.contains(names.new)
    }
}

/// Compares the parameters at `place`, if both sides have one there.
pub(super) fn shift(
    all: &Both<Vec<Parameter<'_>>>,
    place: usize,
    kept: &KeptTypes,
) -> Option<Shift> {
    let (old, new) = (all.old.get(place)?, all.new.get(place)?);
    let was_at = |other: usize, was: &Parameter<'_>| {
        let now = all.new.get(other);
        let by_name = now.is_none_or(|now| now.name != was.name)
            && likeness(new.name, was.name) > likeness(new.name, old.name);
        let by_type = now.is_none_or(|now| now.named_type != was.named_type)
            && new.named_type.is_some()
            && old.named_type.is_some()
            && new.named_type == was.named_type
            && new.named_type != old.named_type;
        by_name || by_type
    };
    if all.old.iter().enumerate().any(|(other, was)| other != place && was_at(other, was)) {
        return Some(Shift::Moved);
    }
    if let (Some(before), Some(after)) = (old.named_type, new.named_type) {
        let types = Both { old: before, new: after };
        let is_respelled = old.name == new.name || words(old.name) == words(new.name);
        if kept.are_distinct(types) || types.differs() && !is_respelled {
            return Some(Shift::Replaced);
        }
    }
    (old.name != new.name).then_some(Shift::Renamed)
}

/// How many words two names share. Equal names are more alike than any others.
fn likeness(one: &str, other: &str) -> usize {
    if one == other {
        return usize::MAX;
    }
    let abbreviates = |short: &str, long: &str| {
        short == long || short.len() >= MIN_ABBREVIATION && long.starts_with(short)
    };
    let others = words(other);
    let is_shared = |word: &&String| {
        others.iter().any(|other| abbreviates(word, other) || abbreviates(other, word))
    };
    words(one).iter().filter(is_shared).count()
}

fn words(name: &str) -> Vec<String> {
    let snake = name.to_snake_case();
    snake.split('_').filter(|word| !FILLERS.contains(word)).map(str::to_owned).collect()
}
