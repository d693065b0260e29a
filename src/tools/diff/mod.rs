//! What a change of the registry does to a system in which old and new code share one Redis.

mod accept;
mod both;
mod callers;
mod change;
mod entries;
pub(crate) mod git;
mod layout;
mod overlaps;
mod pairing;
mod scripts;
mod services;
mod values;

use both::{Both, Side};
pub(crate) use change::{Change, Order, Subject, Verdict};
use change::{Example, Reads};

use crate::model::{Acceptance, Registry};

#[derive(Debug)]
pub(crate) struct Diff {
    /// The worst first.
    pub changes: Vec<Change>,
    pub orders: Vec<Order>,
    /// New acceptances that match no change which needs one.
    pub unmatched: Vec<Acceptance>,
    /// Acceptances that the old registry has too, and that can be deleted.
    pub spent: Vec<Acceptance>,
}

impl Diff {
    pub fn of(old: &Registry, new: &Registry) -> Self {
        let registries = Both { old, new };
        let pairs = pairing::pair(registries);
        let (mut changes, mut orders) = entries::compare(registries, &pairs);
        changes.extend(scripts::compare(registries, &pairs));
        changes.extend(services::compare(registries, &pairs));
        changes.sort_by_key(|change| std::cmp::Reverse(change.verdict));
        let (unmatched, spent) = accept::apply(registries, &mut changes);

        let blocked =
            changes.iter().filter(|change| change.is_open() && change.verdict == Verdict::Breaking);
        let blocked: foldhash::HashSet<_> = blocked.filter_map(Change::entry).collect();
        orders.retain(|order| !blocked.contains(order.entry.as_str()));
        Self { changes, orders, unmatched, spent }
    }

    /// The worst of what is not accepted. An acceptance does not lift a deploy order.
    pub fn verdict(&self) -> Verdict {
        let open =
            self.changes.iter().filter(|change| change.is_open()).map(|change| change.verdict);
        let accepted = self.changes.iter().any(|change| change.accepted.is_some());
        let least = if accepted { Verdict::Accepted } else { Verdict::Safe };
        open.chain(self.orders.iter().map(|order| order.verdict)).fold(least, Verdict::max)
    }
}
