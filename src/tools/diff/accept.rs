//! Matches the registry's acceptances with the changes.

use foldhash::{HashMap, HashSet};

use super::{Both, Change, Verdict};
use crate::model::{Acceptance, Registry};

/// Marks the accepted changes. Returns the acceptances that match none, and those that are spent.
pub(super) fn apply(
    registries: Both<&Registry>,
    changes: &mut [Change],
) -> (Vec<Acceptance>, Vec<Acceptance>) {
    number_repeats(changes);
    // Wrapping a reason in another way does not make it a new one.
    let words = |accepted: &Acceptance| {
        (accepted.id.clone(), accepted.reason.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    let earlier: HashSet<_> = registries.old.acceptances.iter().map(words).collect();
    let (spent, mut fresh): (Vec<_>, Vec<_>) = registries
        .new
        .acceptances
        .iter()
        .cloned()
        .partition(|accepted| earlier.contains(&words(accepted)));

    let needing = changes.iter_mut().filter(|change| change.verdict != Verdict::Safe);
    let mut by_id: HashMap<_, _> = needing.map(|change| (change.id.clone(), change)).collect();
    for accepted in &spent {
        if let Some(change) = by_id.get_mut(&accepted.id) {
            change.advice += "; its acceptance covered an earlier change, so it needs a new reason";
        }
    }
    fresh.retain(|accepted| {
        let change = by_id.get_mut(&accepted.id);
        change.map(|change| change.accepted = Some(accepted.reason.clone())).is_none()
    });
    (fresh, spent)
}

/// Gives each change an id of its own, so that one acceptance covers one change.
fn number_repeats(changes: &mut [Change]) {
    let mut taken = HashSet::default();
    for change in changes {
        let stem = change.id.clone();
        for number in 2.. {
            if taken.insert(change.id.clone()) {
                break;
            }
            change.id = format!("{stem}.{number}");
        }
    }
}
