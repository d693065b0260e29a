//! An entry of the draft, before its values have been looked at: its name and its pattern.

use std::collections::BTreeSet;

use keyplan_runtime::v3::key::Piece;

use super::libraries::Libraries;
use super::names::Names;
use super::usage::Usage;
use super::words::{singular, words};
use crate::model::{Item, Structure};
use crate::tools::families::family::Family;
use crate::tools::families::symbols::{Symbol, Variable, literal, spell, variables};

#[derive(Default)]
pub(super) struct Sketch {
    pub name: String,
    symbols: Vec<Symbol>,
    /// `None` if the keys have several structures.
    pub structure: Option<Structure>,
    pub yields_to: Vec<String>,
    pub is_library: bool,
    /// Whether a variable stands for text that may be literal, and that too few keys share.
    pub is_masked: bool,
    /// Set if the source builds these keys.
    pub usage: Option<Usage>,
}

pub(super) fn all(
    mut families: Vec<Family>,
    libraries: &Libraries,
    shows_keys: bool,
    from_source: Vec<Usage>,
) -> Vec<Sketch> {
    // These were seen before the library's signs were.
    families.retain(|family| {
        !libraries.own(&family.keys.example)
            || family.pattern().first().is_some_and(Symbol::is_variable)
    });
    let sketch = |family: Family| {
        let symbols = if shows_keys { family.pattern() } else { family.private_pattern() };
        let is_masked = symbols != family.pattern();
        Sketch {
            structure: family.keys.traits.structure(),
            is_masked,
            symbols,
            ..Sketch::default()
        }
    };
    let claimed = libraries.0.iter().map(|claim| Sketch {
        name: claim.library.into(),
        symbols: literal(&claim.start)
            .into_iter()
            .chain(claim.is_prefix.then_some(Variable::Rest.into()))
            .collect(),
        is_library: true,
        ..Sketch::default()
    });
    let from_source = from_source.into_iter().map(Sketch::from_source);
    let mut sketches: Vec<_> =
        claimed.chain(from_source).chain(families.into_iter().map(sketch)).collect();
    drop_repeats(&mut sketches);
    let mut taken = Names::reserved();
    for sketch in &mut sketches {
        let words = sketch.words().take(6).collect::<Vec<_>>().join("_");
        let base = if words.is_empty() { "unnamed".into() } else { words };
        let last_param = sketch.params().pop().map(|(name, _)| name);
        let by = last_param
            .map(|name| format!("{base}_by_{}", name.rsplit('_').next().unwrap_or(&name)));
        let structure = sketch.structure.map(|structure| format!("{base}_{}", structure.name()));
        let wishes = match sketch.name.as_str() {
            "" => [Some(base), by, structure],
            library => [
                (library != "sidekiq").then(|| library.into()),
                Some(format!("{library}_{base}")),
                None,
            ],
        };
        sketch.name =
            taken.first_free(&wishes.into_iter().flatten().collect::<Vec<_>>(), Item::Entry);
    }
    sketches
}

/// Also sorts, so that related keys stand together.
pub(super) fn drop_repeats(sketches: &mut Vec<Sketch>) {
    sketches.sort_by(|a, b| (a.is_channel(), &a.symbols).cmp(&(b.is_channel(), &b.symbols)));
    sketches.dedup_by(|repeat, first| {
        let is_repeat =
            repeat.symbols == first.symbols && repeat.is_channel() == first.is_channel();
        first.is_masked |= is_repeat && repeat.is_masked;
        first.structure.take_if(|structure| is_repeat && Some(*structure) != repeat.structure);
        is_repeat
    });
}

/// Lets each sketch yield to every narrower one that it could meet. The order leaves no circle.
pub(super) fn yield_to_narrower(sketches: &mut [Sketch]) {
    let rank = |sketch: &Sketch| {
        let widest = variables(&sketch.symbols).max();
        let literals = sketch.symbols.iter().filter(|symbol| !symbol.is_variable()).count();
        (widest.is_none(), sketch.is_library, literals, std::cmp::Reverse(widest))
    };
    let ranks: Vec<_> = sketches.iter().map(|sketch| (rank(sketch), &sketch.name)).collect();
    // Two can meet only if the start of one begins with that of the other, and so follows it here.
    let start = |sketch: &Sketch| sketch.literals().next().unwrap_or_default();
    let mut starts: Vec<_> = sketches.iter().map(start).zip(0_usize..).collect();
    starts.sort_unstable();
    let mut narrower = vec![BTreeSet::<usize>::new(); sketches.len()];
    for (at, (start, first)) in starts.iter().enumerate() {
        for (_, second) in starts[at + 1..].iter().take_while(|it| it.0.starts_with(start)) {
            let is_wider = ranks[*first] < ranks[*second];
            let (wide, narrow) = if is_wider { (*first, *second) } else { (*second, *first) };
            let ((is_literal, is_library, ..), _) = ranks[wide];
            let are_alike = sketches[wide].is_channel() == sketches[narrow].is_channel();
            if !is_literal && !is_library && are_alike {
                narrower[wide].insert(narrow);
            }
        }
    }
    let names: Vec<_> = sketches.iter().map(|sketch| sketch.name.clone()).collect();
    for (sketch, others) in sketches.iter_mut().zip(narrower) {
        sketch.yields_to = others.into_iter().map(|other| names[other].clone()).collect();
    }
}

impl Sketch {
    fn from_source(usage: Usage) -> Self {
        let literal = |text: &String| text.chars().map(Symbol::Char).collect();
        let literals: Vec<Vec<_>> = usage.literals.iter().map(literal).collect();
        let symbols = literals.join(&Symbol::Variable(Variable::Name));
        Self { symbols, structure: usage.structure, usage: Some(usage), ..Self::default() }
    }

    pub fn is_channel(&self) -> bool {
        self.usage.as_ref().is_some_and(|usage| usage.is_channel)
    }

    fn literals(&self) -> impl Iterator<Item = String> {
        self.symbols.split(Symbol::is_variable).map(|text| spell(text, '*'))
    }

    fn words(&self) -> impl Iterator<Item = String> {
        self.literals().flat_map(|text| words(&text).collect::<Vec<_>>())
    }

    /// Each variable with a name, which the word before it suggests.
    pub fn params(&self) -> Vec<(String, Variable)> {
        let mut params = Vec::<(String, Variable)>::new();
        for (before, variable) in self.literals().zip(variables(&self.symbols)) {
            let owner = words(&before)
                .filter(|word| word.len() > 2 && !["meta", "cache", "id"].contains(&word.as_str()))
                .last();
            let base = match variable {
                Variable::Date => "day".into(),
                Variable::Email => "email".into(),
                Variable::Ip => "ip".into(),
                Variable::Mac => "mac".into(),
                Variable::Url => "url".into(),
                Variable::Rest => "rest".into(),
                Variable::Name | Variable::Text => "name".into(),
                _ => owner.map_or("id".into(), |word| format!("{}_id", singular(&word))),
            };
            // Coarsening leaves one variable, for which no name of the source's fits.
            let named =
                self.usage.as_ref().filter(|it| it.names.len() + 1 == self.literals().count());
            let base = named.map_or(base, |usage| usage.names[params.len()].clone());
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
            .map(|(literal, placeholder)| format!("{}{placeholder}", Piece::Literal(&literal)))
            .collect()
    }

    /// Joins all variables, and what lies between them, into one. Returns whether there were several.
    pub fn coarsen(&mut self) -> bool {
        let symbols = &mut self.symbols;
        let first = symbols.iter().position(Symbol::is_variable);
        let Some((first, last)) = first.zip(symbols.iter().rposition(Symbol::is_variable)) else {
            return false;
        };
        let mut span = first..last + 1;
        let joined = Variable::Name.widened_for(&symbols[span.clone()]);
        // A hash tag that lay between them must not be left half open.
        if symbols[span.clone()].iter().any(|symbol| symbol.is_one_of("{}")) {
            let brace = symbols.iter().position(|symbol| symbol.is_one_of("{"));
            span = brace.map_or(first, |brace| brace.min(first))..symbols.len();
        }
        symbols.splice(span, [joined.into()]);
        first < last
    }
}
