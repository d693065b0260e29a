//! Groups keys into likely patterns, in bounded memory.
//!
//! 1. `ids` replaces each part of a key that looks like an id with a variable.
//! 2. The key is split into `steps`, which go into a `trie`.
//! 3. `generalize` also makes a variable of a place where many different words appear. That is so if
//!    each word is rare, or if each has the same keys with the same `traits` below it, as tenants do.
//! 4. Each path that remains is a `family`.

mod addresses;
pub(super) mod family;
mod generalize;
pub(super) mod ids;
mod peers;
mod steps;
pub(super) mod symbols;
pub(super) mod traits;
mod trie;

use self::family::{Family, Tally};
use self::generalize::MergeLevel;
use self::ids::MAX_KEY_BYTES;
use self::steps::Position;
use self::symbols::Variable;
use self::traits::Traits;
use self::trie::Node;

/// These bound the memory and the depth of the trie.
const MAX_NODES: usize = 50_000;
const MAX_STEPS: usize = 24;

#[derive(Default)]
pub(crate) struct Families {
    root: Node,
    nodes: usize,
}

impl Families {
    pub fn add(&mut self, key: &[u8], traits: Traits) {
        if self.nodes > MAX_NODES {
            self.shrink();
        }
        let symbols = ids::replace_ids(key);
        let mut node = &mut self.root;
        for (depth, step) in (1..).zip(steps::split_key(&symbols)) {
            if depth == MAX_STEPS {
                node = node.enter(&[Variable::Text.into()], &mut self.nodes);
                break;
            }
            node = node.enter(step, &mut self.nodes);
        }
        let mut example = Vec::new();
        if node.ends.count() == 0 {
            example.extend(key.iter().take(MAX_KEY_BYTES));
        }
        node.ends.absorb(Tally { traits, example });
    }

    /// Merges more and more, until half of the room is free.
    fn shrink(&mut self) {
        use MergeLevel::{All, AllButFirstStep, Likely, RareWords};
        for level in [Likely, RareWords, AllButFirstStep, All] {
            self.root.generalize(Position::First, level);
            self.nodes = self.root.size();
            if self.nodes < MAX_NODES / 2 {
                break;
            }
        }
    }

    /// Returns the families, the largest first.
    pub fn finish(mut self) -> Vec<Family> {
        self.root.generalize(Position::First, MergeLevel::Likely);
        let mut families = Vec::new();
        self.root.collect(&mut Vec::new(), &mut families);
        families.sort_by_key(|family| std::cmp::Reverse(family.keys.count()));
        families
    }
}
