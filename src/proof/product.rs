//! Finds which of many patterns may share a key. Comparing pairs would be quadratic, so the patterns
//! go into tries, which are walked against each other.

use std::collections::BTreeSet;

use foldhash::HashSet;
use keyplan_runtime::v3::key::Piece;

use super::machine::{At, Machine, Precision};

const MAX_STEPS: usize = 40_000_000;

#[derive(Default)]
pub(crate) struct Meetings {
    /// Indexes of patterns. Lengths and ranges are left out, so some pairs may share no key.
    pub pairs: BTreeSet<(usize, usize)>,
    /// Whether the search saw them all.
    pub is_complete: bool,
}

/// The `wanted` pairs of one of `patterns` and one of `others`. Without `others`, they are among
/// `patterns`, with the lower index first.
pub(crate) fn meetings(
    patterns: &[Vec<Piece<'_>>],
    others: Option<&[Vec<Piece<'_>>]>,
    wanted: impl Fn(usize, usize) -> bool,
) -> Meetings {
    let mut found = Meetings::default();
    let first = Machine::new(patterns, Precision::Loose);
    let second = others.map(|others| Machine::new(others, Precision::Loose));
    let (Some(first), Some(second)) = (&first, second.as_ref().unwrap_or(&first)) else {
        return found;
    };
    let is_mirrored = others.is_none();
    let mut seen = HashSet::default();
    let mut stack = vec![(At::START, At::START)];
    let mut work = 0;
    while let Some((here, there)) = stack.pop() {
        let ((a, a_ends), (b, b_ends)) = (first.expand(here), second.expand(there));
        for (x, y) in a_ends.iter().flat_map(|&x| b_ends.iter().map(move |&y| (x, y))) {
            found.pairs.extend(wanted(x, y).then(|| sorted_if(is_mirrored, x, y)));
            work += 1;
            if work + 100 * found.pairs.len() > MAX_STEPS {
                return found;
            }
        }
        for (x, y) in a.iter().flat_map(|x| b.iter().filter_map(|y| x.meet(y))).map(|edge| edge.to)
        {
            let one_pattern = is_mirrored && x.node() == y.node() && first.is_private(x);
            // Most parameters hold no colon, so counting colons ends most walks early.
            let (own, other) = (first.colons(x), second.colons(y));
            let may_meet = own.0 <= other.1 && other.0 <= own.1;
            if may_meet && !one_pattern && seen.insert(sorted_if(is_mirrored, x, y)) {
                stack.push((x, y));
            }
        }
        work += 8 + a.len() * b.len() / 16;
        if work > MAX_STEPS {
            return found;
        }
    }
    Meetings { is_complete: true, ..found }
}

fn sorted_if<T: Ord>(sorts: bool, a: T, b: T) -> (T, T) {
    if sorts && b < a { (b, a) } else { (a, b) }
}
