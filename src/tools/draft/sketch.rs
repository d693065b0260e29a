//! An entry of the draft, before its values have been looked at: its name and its pattern.

use foldhash::HashSet;
use keyplan_runtime::key::Piece;

use crate::model::{Item, Structure};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::tools::live::families::Family;
use crate::tools::live::shape::Variable;

pub(super) struct Sketch {
    pub name: String,
    /// Literal text, with a mark for each variable.
    marked: String,
    /// `None` if the keys have several structures.
    pub structure: Option<Structure>,
    pub yields_to: Vec<String>,
}

pub(super) fn all(families: Vec<Family>) -> Vec<Sketch> {
    let sketch = |family: Family| Sketch {
        name: String::new(),
        structure: family.keys.structure(),
        marked: family.steps.into_iter().map(|(step, _)| step).collect(),
        yields_to: Vec::new(),
    };
    let mut sketches: Vec<_> = families.into_iter().map(sketch).collect();
    drop_repeats(&mut sketches);
    let mut taken: HashSet<_> = ["Prefix", "AnyKey", "AnyChannel", "AnyChannelMessage", "All"]
        .map(|name| Rust.derive(name, Item::Entry))
        .into_iter()
        .collect();
    for sketch in &mut sketches {
        let words = sketch.words().take(6).collect::<Vec<_>>().join("_");
        let base = if words.is_empty() { "unnamed".into() } else { words };
        let by = sketch
            .params()
            .last()
            .map(|(name, _)| format!("{base}_by_{}", name.rsplit('_').next().unwrap_or(name)));
        let structure = sketch.structure.map(|structure| format!("{base}_{}", structure.name()));
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let mut candidates =
            [Some(base.clone()), by, structure].into_iter().flatten().chain(numbered);
        sketch.name = candidates
            .find(|name| taken.insert(Rust.derive(name, Item::Entry)))
            .unwrap_or_default();
    }
    sketches
}

/// Also sorts, so that related keys stand together.
pub(super) fn drop_repeats(sketches: &mut Vec<Sketch>) {
    sketches.sort_by(|a, b| a.marked.cmp(&b.marked));
    sketches.dedup_by(|repeat, first| {
        let is_repeat = repeat.marked == first.marked;
        first.structure.take_if(|structure| is_repeat && Some(*structure) != repeat.structure);
        is_repeat
    });
}

/// Lets each sketch yield to every narrower one that it could meet. The order leaves no circle.
pub(super) fn yield_to_narrower(sketches: &mut [Sketch]) {
    let rank = |sketch: &Sketch| {
        let (variables, literals): (Vec<_>, Vec<_>) =
            sketch.marked.chars().partition(|&c| Variable::of(c).is_some());
        (variables.is_empty(), literals.len(), std::cmp::Reverse(variables.into_iter().max()))
    };
    let known: Vec<_> = sketches
        .iter()
        .map(|sketch| {
            (
                rank(sketch),
                sketch.name.clone(),
                sketch.literals().next().unwrap_or_default().to_owned(),
            )
        })
        .collect();
    for (sketch, own) in sketches.iter_mut().zip(&known) {
        let narrower = known.iter().filter(|other| {
            !own.0.0 && (other.2.starts_with(&own.2) || own.2.starts_with(&other.2)) && *other > own
        });
        sketch.yields_to = narrower.map(|other| other.1.clone()).collect();
    }
}

impl Sketch {
    fn literals(&self) -> impl Iterator<Item = &str> {
        self.marked.split(|c| Variable::of(c).is_some())
    }

    fn words(&self) -> impl Iterator<Item = String> {
        self.literals().flat_map(words)
    }

    /// Each variable with a name, which the word before it suggests.
    pub fn params(&self) -> Vec<(String, Variable)> {
        let mut params = Vec::<(String, Variable)>::new();
        for (before, variable) in self.literals().zip(self.marked.chars().filter_map(Variable::of))
        {
            let owner = words(before)
                .filter(|word| word.len() > 2 && !["meta", "cache", "id"].contains(&word.as_str()))
                .last();
            let base = match variable {
                Variable::Date => "day".into(),
                Variable::Email => "email".into(),
                Variable::Address => "ip".into(),
                Variable::Name | Variable::Text => "name".into(),
                _ => owner.map_or("id".into(), |word| format!("{}_id", singular(&word))),
            };
            let mut names =
                std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
            params.extend(
                names
                    .find(|name| params.iter().all(|param| param.0 != *name))
                    .map(|name| (name, variable)),
            );
        }
        params
    }

    pub fn pattern(&self) -> String {
        let placeholders =
            self.params().into_iter().map(|(name, _)| format!("{{{name}}}")).chain([String::new()]);
        self.literals()
            .zip(placeholders)
            .map(|(literal, placeholder)| format!("{}{placeholder}", Piece::Literal(literal)))
            .collect()
    }

    /// Joins all variables, and what lies between them, into one. Gives whether there were several.
    pub fn coarsen(&mut self) -> bool {
        let is_variable = |c| Variable::of(c).is_some();
        let (Some(first), Some(last)) =
            (self.marked.find(is_variable), self.marked.rfind(is_variable))
        else {
            return false;
        };
        let span = first..last + Variable::Text.mark().len_utf8();
        let joined = Variable::Name.holding(&self.marked[span.clone()]).mark();
        // A hash tag that lay between them must not be left half open.
        let span = if self.marked[span.clone()].contains(['{', '}']) {
            self.marked.find('{').map_or(first, |brace| brace.min(first))..self.marked.len()
        } else {
            span
        };
        self.marked.replace_range(span, joined.encode_utf8(&mut [0; 4]));
        first < last
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(heck::ToSnakeCase::to_snake_case)
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s')
        .filter(|stem| {
            !stem.ends_with(['s', 'u', 'e']) || stem.ends_with("le") || stem.ends_with("ce")
        })
        .unwrap_or(word)
}
