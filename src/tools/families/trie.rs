//! The trie of the keys' steps.

use std::collections::BTreeMap;

use super::family::{Family, Tally};
use super::steps::{self, Step, variable_of};
use super::symbols::{Symbol, Variable};
use super::traits::{MANY, Traits};

/// When a node has more children, its words become a variable.
const MAX_CHILDREN: usize = 8192;
/// A longer run of separators is itself what varies.
const MAX_SEPARATOR_LEN: usize = 2;

#[derive(Default)]
pub(super) struct Node {
    pub children: BTreeMap<Step, Box<Node>>,
    /// The keys that end here.
    pub ends: Tally,
    /// How many keys pass through or end here.
    pub count: u64,
}

impl Node {
    /// Counts a key into the child at `step`. `nodes` follows the size of the whole trie.
    pub fn enter(&mut self, step: &[Symbol], nodes: &mut usize) -> &mut Self {
        if !self.children.contains_key(step) {
            if self.children.len() >= MAX_CHILDREN {
                let before = self.size();
                self.merge_words(Self::is_rare);
                if self.children.len() >= MAX_CHILDREN / 2 {
                    self.merge_words(|_| true);
                }
                *nodes = nodes.saturating_sub(before - self.size());
            }
            *nodes += 1;
            self.children.insert(step.into(), Box::default());
        }
        let child = self.children.get_mut(step).expect("it has just been added");
        child.count += 1;
        child
    }

    pub fn size(&self) -> usize {
        1 + self.children.values().map(|child| child.size()).sum::<usize>()
    }

    fn patterns(&self) -> u64 {
        u64::from(self.ends.count() > 0)
            + self.children.values().map(|child| child.patterns()).sum::<u64>()
    }

    /// Whether too few keys share each pattern below this step to show that it is literal text.
    pub fn is_rare(&self) -> bool {
        self.count <= (MANY - 1) * self.patterns()
    }

    /// Returns a bit for each structure that a key at or below this step has.
    pub fn structures(&self) -> u8 {
        self.children
            .values()
            .fold(self.ends.traits.structures(), |all, child| all | child.structures())
    }

    /// Returns the traits of the commonest keys at or below this step.
    pub fn main_traits(&self) -> Traits {
        match self.children.values().max_by_key(|child| child.count) {
            Some(largest) if largest.count > self.ends.count() => largest.main_traits(),
            _ => self.ends.traits,
        }
    }

    /// Returns the symbols of this node's `step`, and of all steps below it.
    pub fn all_symbols(&self, step: &[Symbol]) -> Vec<Symbol> {
        let below = self.children.iter().flat_map(|(step, child)| child.all_symbols(step));
        step.iter().copied().chain(below).collect()
    }

    pub fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.ends.absorb(other.ends);
        for (step, child) in other.children {
            self.children.entry(step).or_default().absorb(*child);
        }
    }

    /// Turns the `chosen` children that are no variables yet into one.
    pub fn merge_words(&mut self, chosen: impl Fn(&Self) -> bool) {
        let words = self.children.iter().filter(|(step, _)| variable_of(step).is_none());
        let steps: Vec<_> =
            words.filter(|(_, child)| chosen(child)).map(|(step, _)| step.clone()).collect();
        self.merge(&steps, Variable::Name);
    }

    /// Turns the children at `steps` into one variable for each separator.
    pub fn merge(&mut self, steps: &[Step], variable: Variable) {
        for step in steps {
            let (separator, body) = steps::parts(step);
            let merged = if body.is_empty() || separator.len() > MAX_SEPARATOR_LEN {
                vec![Variable::Text.into()]
            } else {
                steps::with_body(step, variable.widened_for(body))
            };
            if let Some(child) = self.children.remove(step) {
                self.children.entry(merged).or_default().absorb(*child);
            }
        }
    }

    /// Adds all keys at or below this step to `all`.
    pub fn drain_into(self, all: &mut Tally) {
        all.absorb(self.ends);
        self.children.into_values().for_each(|child| child.drain_into(all));
    }

    pub fn collect(self, path: &mut Vec<(Step, u64)>, families: &mut Vec<Family>) {
        if self.ends.count() > 0 {
            families.push(Family { steps: path.clone(), keys: self.ends });
        }
        for (step, child) in self.children {
            path.push((step, child.count));
            child.collect(path, families);
            path.pop();
        }
    }
}
