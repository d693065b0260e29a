//! Keys that probably have one pattern, and how much of that pattern may be shown.

use foldhash::HashSet;

use super::steps::{self, Step, variable_of};
use super::symbols::{Symbol, Variable, spell};
use super::traits::{MANY, Traits};

pub(crate) struct Family {
    /// Each step, with how many keys share it.
    pub(super) steps: Vec<(Step, u64)>,
    pub keys: Tally,
}

#[derive(Default, Clone)]
pub(crate) struct Tally {
    pub traits: Traits,
    pub example: Vec<u8>,
}

impl Tally {
    pub(super) fn absorb(&mut self, other: Self) {
        self.traits.absorb(&other.traits);
        if self.example.is_empty() {
            self.example = other.example;
        }
    }

    pub fn count(&self) -> u64 {
        self.traits.keys()
    }
}

impl Family {
    /// Returns the pattern for people, with `*` for each variable. A word that few keys share may be
    /// someone's name, so it is shown only if it comes first or is `known` from the registry.
    pub fn masked(&self, known: &HashSet<&str>) -> String {
        let mut masked = String::new();
        for (index, (step, count)) in self.steps.iter().enumerate() {
            let body = steps::body(step);
            let is_rare_word = *count < MANY && !body.is_empty() && variable_of(step).is_none();
            if index > 0 && is_rare_word && !known.contains(spell(body, '*').as_str()) {
                masked += &spell(&steps::with_body(step, Variable::Name), '*');
            } else {
                masked += &spell(step, '*');
            }
        }
        masked
    }

    pub fn pattern(&self) -> Vec<Symbol> {
        self.steps.iter().flat_map(|(step, _)| step).copied().collect()
    }

    /// Like [`Self::pattern`], with a variable in place of any text that few keys share. The key's
    /// first word is kept.
    pub fn private_pattern(&self) -> Vec<Symbol> {
        let is_letter = |symbol: &Symbol| symbol.is_char(char::is_alphanumeric);
        let (mut pattern, mut is_hiding) = (Vec::<Symbol>::new(), false);
        for (step, count) in &self.steps {
            if is_hiding
                && !step.first().is_some_and(Symbol::is_delimiter)
                && let Some(Symbol::Variable(variable)) = pattern.last_mut()
            {
                // The words of one name, such as `three-plain-words`, become one variable.
                *variable = variable.widened_for(step);
                continue;
            }
            let mut shown = steps::parts(step).0.len();
            if !pattern.iter().any(Symbol::is_in_word) {
                shown += step[shown..].iter().take_while(|symbol| is_letter(symbol)).count();
                shown += step[shown..].iter().take_while(|symbol| !symbol.is_in_word()).count();
            }
            let (shown, rest) = step.split_at(shown);
            is_hiding = *count < MANY && rest.iter().any(is_letter);
            if is_hiding {
                pattern.extend(shown);
                pattern.push(Variable::Name.widened_for(rest).into());
            } else {
                pattern.extend(step);
            }
        }
        pattern
    }
}
