//! Decides whether some common words at one place in a key are the values of a variable.
//!
//! In `tenant:acme:invoice:7` the second word is a variable, and in `cache:user:7` it names a family.
//! Values of a variable have the same keys below them, with the same traits.

use std::collections::BTreeMap;

use super::steps::{self, Position, Step, body, variable_of};
use super::symbols::{Symbol, Variable};
use super::traits::Traits;
use super::trie::Node;

/// The weaker the other signs of a variable are, the more words it takes to show one.
///
/// A literal word follows each, as in `{tenant}:invoice`, or all hold records with the same fields.
const MIN_WITH_STRONG_SIGN: usize = 3;
/// Each word has an id in it, as `shard{n}` does.
const MIN_WITH_IDS: usize = 6;
/// An application has few families of one kind under one prefix.
const MIN_WITHOUT_SIGN: usize = 10;
/// Words after an id usually name that id's attributes, as in `user:7:followers`.
const MIN_AFTER_VARIABLE: usize = 20;

/// So many of the words must have the same traits. More exceptions show that they name families.
const MIN_PERCENT_ALIKE: usize = 90;
/// Only so many of the steps after a word are compared, which bounds the time.
const MAX_NEXT_STEPS: usize = 16;

/// A child of the node, with the traits of its keys that go on with one certain step.
struct Peer<'a> {
    step: &'a Step,
    node: &'a Node,
    traits: Traits,
}

/// Returns the steps of each group of children that is one variable.
pub(super) fn groups(parent: &Node, position: Position) -> Vec<Vec<Step>> {
    let mut by_next_step = BTreeMap::<_, Vec<_>>::new();
    for (step, node) in &parent.children {
        let (separator, word) = steps::parts(step);
        if word.is_empty() || variable_of(step).is_some_and(|id| id < Variable::Token) {
            continue;
        }
        // The empty step stands for the keys that end here.
        let ending = (node.ends.count() > 0).then_some((&[][..], node.ends.traits));
        let below = node.children.iter().map(|(next, child)| (&next[..], child.main_traits()));
        for (next, traits) in ending.into_iter().chain(below).take(MAX_NEXT_STEPS) {
            by_next_step.entry((separator, next)).or_default().push(Peer { step, node, traits });
        }
    }
    let mut groups = BTreeMap::<_, Vec<Step>>::new();
    for ((separator, next), mut peers) in by_next_step {
        let traits = peers.iter().map(|peer| peer.traits);
        let Some(usual) = traits.max_by_key(Traits::keys) else { continue };
        let total = peers.len();
        peers.retain(|peer| peer.traits.agree_with(&usual));
        if min_peers(&peers, next, &usual, position).is_some_and(|min| peers.len() >= min)
            && peers.len() * 100 >= total * MIN_PERCENT_ALIKE
            && peers.iter().any(|peer| !peer.node.is_rare())
        {
            groups.entry(separator).or_default().extend(peers.iter().map(|peer| peer.step.clone()));
        }
    }
    groups.into_values().collect()
}

/// Returns `None` if no number of these words would show a variable.
fn min_peers(peers: &[Peer<'_>], next: &[Symbol], usual: &Traits, at: Position) -> Option<usize> {
    let word_follows = body(next).first().is_some_and(|first| first.is_char(char::is_alphabetic));
    let have_ids = peers.iter().all(|peer| peer.step.iter().any(Symbol::is_variable));
    match at {
        _ if word_follows && usual.are_records() => Some(MIN_WITH_STRONG_SIGN),
        Position::First => None,
        Position::AfterVariable => Some(MIN_AFTER_VARIABLE),
        _ if word_follows || usual.are_records() => Some(MIN_WITH_STRONG_SIGN),
        _ if have_ids => Some(MIN_WITH_IDS),
        Position::AfterLiterals => Some(MIN_WITHOUT_SIGN),
    }
}
