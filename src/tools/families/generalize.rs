//! Turns the words that are values of one variable into that variable.

use std::collections::BTreeMap;

use super::family::Tally;
use super::peers;
use super::steps::{self, Position, Step, body, variable_of};
use super::symbols::{Symbol, Variable};
use super::trie::Node;

/// How much is merged. Any level above the first is only for when memory is short.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MergeLevel {
    Likely,
    /// Rare words are merged even if unlike keys follow them.
    RareWords,
    AllButFirstStep,
    All,
}

impl Position {
    /// How many rare words, with the same keys below each, show a variable here.
    fn min_rare_words(self) -> usize {
        match self {
            // An application has many lone keys, such as `config` and `version`.
            Self::First => 20,
            // `flag:dark` and `flag:beta` are one family.
            Self::AfterLiterals => 2,
            // `user:7:name` and `user:7:email` are two, even if there is only one user yet.
            Self::AfterVariable => 4,
        }
    }

    fn after(self, step: &[Symbol]) -> Self {
        if self == Self::AfterVariable || step.iter().any(Symbol::is_variable) {
            Self::AfterVariable
        } else {
            Self::AfterLiterals
        }
    }
}

impl Node {
    /// `position` is that of this node's children.
    pub(super) fn generalize(&mut self, position: Position, level: MergeLevel) {
        match level {
            MergeLevel::All => return self.merge_all(),
            MergeLevel::AllButFirstStep if position != Position::First => return self.merge_all(),
            MergeLevel::RareWords => self.merge_words(Self::is_rare),
            _ => {}
        }
        for steps in peers::groups(self, position) {
            self.merge(&steps, widened_for_all(Variable::Name, &steps));
        }
        self.merge_rare_words(position);
        let is_open_ended = |step: &&Step| variable_of(step) >= Some(Variable::Token);
        for step in self.children.keys().filter(is_open_ended).cloned().collect::<Vec<_>>() {
            self.merge_suffixes(&step);
        }
        for (step, child) in &mut self.children {
            child.generalize(position.after(step), level);
        }
    }

    fn merge_all(&mut self) {
        let mut all = Tally::default();
        for child in std::mem::take(&mut self.children).into_values() {
            child.drain_into(&mut all);
        }
        if all.count() > 0 {
            let node = Self { count: all.count(), ends: all, children: BTreeMap::new() };
            self.children.insert(vec![Variable::Text.into()], node.into());
        }
    }

    /// Merges siblings that the same keys follow, if they are variables or enough rare words.
    fn merge_rare_words(&mut self, position: Position) {
        let mut groups = BTreeMap::<_, Vec<Step>>::new();
        for (step, child) in self.children.iter().filter(|(step, _)| !body(step).is_empty()) {
            let next = child.children.keys().next().filter(|_| child.ends.count() == 0);
            let group = (steps::parts(step).0, child.structures(), next);
            groups.entry(group).or_default().push(step.clone());
        }
        for steps in groups.into_values().collect::<Vec<_>>() {
            let (variables, mut words): (Vec<_>, Vec<_>) =
                steps.into_iter().partition(|step| variable_of(step).is_some());
            let widest = variables.iter().filter_map(|step| variable_of(step)).max();
            words.retain(|step| self.children.get(step).is_some_and(|child| child.is_rare()));
            // Beside tokens, even one rare word is a token that happens to look like a word.
            let is_beside_tokens = widest >= Some(Variable::Token) && position != Position::First;
            if words.len() < position.min_rare_words() && !is_beside_tokens {
                words.clear();
            }
            let variable = match widest {
                Some(Variable::Token) => Variable::Token,
                _ if words.is_empty() => Variable::Token.max(widest.unwrap_or(Variable::Token)),
                _ => Variable::Name.max(widest.unwrap_or(Variable::Name)),
            };
            let all = [words, variables].concat();
            if all.len() > 1 {
                self.merge(&all, widened_for_all(variable, &all));
            }
        }
    }

    /// A name can hold separators itself, as `celery.pidbox` does. So rare keys that go on past a
    /// variable at which others end are taken for the same family.
    fn merge_suffixes(&mut self, step: &[Symbol]) {
        let Some(mut node) = self.children.remove(step) else { return };
        let mut variable = variable_of(step).unwrap_or(Variable::Text);
        let (has_ends, structures) = (node.ends.count() > 0, node.ends.traits.structures());
        let suffixes = node.children.extract_if(.., |suffix, child| {
            has_ends
                && child.is_rare()
                && child.structures() == structures
                && !child.all_symbols(suffix).iter().any(|symbol| symbol.is_one_of("{}:|"))
        });
        for (suffix, child) in suffixes {
            variable = variable.widened_for(&child.all_symbols(&suffix));
            child.drain_into(&mut node.ends);
        }
        self.children.entry(steps::with_body(step, variable)).or_default().absorb(*node);
    }
}

fn widened_for_all(variable: Variable, steps: &[Step]) -> Variable {
    steps.iter().fold(variable, |variable, step| variable.widened_for(body(step)))
}
