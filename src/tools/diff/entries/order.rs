//! Puts the needs of one entry's changes together into a deploy order.

use std::collections::BTreeSet;

use super::Pair;
use crate::text::duration;
use crate::tools::diff::change::First;
use crate::tools::diff::{Change, Order, Verdict};

/// The deploy order that `changes` need, or a further change if none suits them all.
///
/// `pairs` has the new entry with each old one that it was compared with.
pub(super) fn of(pairs: &[Pair<'_>], changes: &[Change]) -> Result<Option<Order>, Box<Change>> {
    let firsts: Vec<_> = changes.iter().filter_map(|change| change.first).collect();
    let Some(pair) = pairs.first().filter(|_| !firsts.is_empty()) else { return Ok(None) };
    let readers: BTreeSet<_> = pairs.iter().flat_map(Pair::readers).collect();
    let writers: BTreeSet<_> = pairs.iter().flat_map(Pair::writers).collect();
    let (verdict, first, then) = if !firsts.contains(&First::Readers) {
        (Verdict::WritersFirst, writers, readers)
    } else if !firsts.iter().any(|first| matches!(first, First::Writers(_))) {
        (Verdict::ReadersFirst, readers, writers)
    } else {
        let what = "one change needs the readers first, and another the writers";
        let advice = "no deploy order works; make them in two releases";
        let conflict = Change::new(Verdict::Breaking, "", what, advice);
        return Err(Box::new(Change { id: "order".into(), ..conflict }));
    };
    let names = |services: BTreeSet<&str>| services.into_iter().map(str::to_owned).collect();
    Ok(Some(Order {
        entry: pair.entries.new.name().into(),
        verdict,
        both: names(&first & &then),
        first: names(first),
        wait: firsts.iter().filter_map(|first| first.wait()).max().map(duration),
        then: names(then),
    }))
}
