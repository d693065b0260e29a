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
mod parameters;
mod scripts;
mod secrets;
mod services;
mod values;

use foldhash::HashSet;

use both::{Both, Side};
pub(crate) use change::{Change, Order, Subject, Verdict};
use change::{Example, Reads};
use parameters::KeptTypes;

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
        let kept_types = KeptTypes::of(registries);
        let (mut changes, mut orders) = entries::compare(registries, &pairs, &kept_types);
        changes.extend(scripts::compare(registries, &pairs, &kept_types));
        changes.extend(services::compare(registries, &pairs));
        changes.extend(cluster_change(registries));
        changes.sort_by_key(|change| std::cmp::Reverse((change.verdict, change.is_note)));
        let (unmatched, spent) = accept::apply(registries, &mut changes);

        let entries = |is_wanted: fn(&Change) -> bool| -> HashSet<_> {
            changes.iter().filter(|change| is_wanted(change)).filter_map(Change::entry).collect()
        };
        let broken = entries(|change| change.is_open() && change.verdict == Verdict::Breaking);
        let ordered = entries(Change::needs_order);
        orders.retain(|order| ordered.contains(&*order.entry) && !broken.contains(&*order.entry));
        Self { changes, orders, unmatched, spent }
    }

    /// The worst of what is not accepted. A deploy order can outlast an acceptance.
    pub fn verdict(&self) -> Verdict {
        let open =
            self.changes.iter().filter(|change| change.is_open()).map(|change| change.verdict);
        let accepted = self.changes.iter().any(|change| change.accepted.is_some());
        let least = if accepted { Verdict::Accepted } else { Verdict::Safe };
        open.chain(self.orders.iter().map(|order| order.verdict)).fold(least, Verdict::max)
    }
}

fn cluster_change(Both { old, new }: Both<&Registry>) -> Option<Change> {
    let change = match (old.single_server, new.single_server) {
        (false, true) if !old.entries.is_empty() => Change::note(
            "cluster",
            "the registry now has `cluster: false`",
            "new code refuses to connect to a cluster; check that no deployment uses one",
        ),
        (true, false) => Change::new(
            Verdict::Breaking,
            "cluster",
            "the registry no longer has `cluster: false`",
            "a script or a transaction whose keys are in several slots still compiles, and would now be refused; check each call, then accept this",
        ),
        _ => return None,
    };
    Some(change.of(Subject::Registry, &new.name))
}
