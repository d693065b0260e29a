//! Decides whether some common words at one place in a key are the values of a variable.
//!
//! In `tenant:acme:invoice:7` the second word is a variable, and in `cache:user:7` it names a family.
//! Values of a variable have the same keys below them, with the same traits.

use std::collections::BTreeMap;

use super::steps::{Variable, split_step, variable_of};
use super::traits::Traits;

/// One of the steps that can come next in a key.
pub(super) struct Sibling {
    pub step: String,
    pub is_rare: bool,
    /// The steps after it, each with the traits of its keys. The empty one is for keys that end.
    pub next: Vec<(String, Traits)>,
}

/// The steps of each group that is one variable.
pub(super) fn groups(
    siblings: &[Sibling],
    is_root: bool,
    after_variable: bool,
) -> Vec<Vec<String>> {
    let mut by_next = BTreeMap::<_, Vec<_>>::new();
    for sibling in siblings {
        let (separator, word) = split_step(&sibling.step);
        let is_id = variable_of(&sibling.step).is_some_and(|kind| kind < Variable::Token);
        for (next, traits) in sibling.next.iter().filter(|_| !word.is_empty() && !is_id) {
            by_next.entry((separator, next)).or_default().push((sibling, traits));
        }
    }
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for ((separator, next), mut all) in by_next {
        let Some(&(_, model)) = all.iter().max_by_key(|(_, traits)| traits.keys()) else {
            continue;
        };
        let total = all.len();
        all.retain(|(_, traits)| traits.agree_with(model));
        let word_follows = split_step(next).1.starts_with(char::is_alphabetic);
        let has_ids = all.iter().all(|(it, _)| it.step.contains(|c| Variable::of(c).is_some()));
        let enough = match () {
            () if is_root => {
                if word_follows && model.are_records() {
                    3
                } else {
                    usize::MAX
                }
            }
            () if after_variable && !(word_follows && model.are_records()) => 20,
            () if word_follows || model.are_records() => 3,
            () if has_ids => 6,
            () => 10,
        };
        // Words that lead to keys of other traits show that this place names families.
        if all.len() >= enough
            && all.len() * 10 >= total * 9
            && all.iter().any(|(it, _)| !it.is_rare)
        {
            groups.entry(separator).or_default().extend(all.iter().map(|(it, _)| it.step.clone()));
        }
    }
    groups.into_values().collect()
}
