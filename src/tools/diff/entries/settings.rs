//! Compares an entry's settings.

use std::time::Duration;

use keyplan_runtime::v2::catalogue;
use keyplan_runtime::{Role, Ttl, TtlFrom};

use super::Pair;
use crate::model::{Entry, role_name};
use crate::text::{duration, quoted};
use crate::tools::diff::change::First;
use crate::tools::diff::pairing::Pairs;
use crate::tools::diff::{Both, Change, Verdict};

/// A change of the setting `path`, if its `texts` differ.
pub(super) fn setting(
    path: &str,
    noun: &str,
    texts: Both<String>,
    (verdict, advice): (Verdict, &str),
) -> Option<Change> {
    let what = format!("{noun} changes from {} to {}", texts.old, texts.new);
    texts.differs().then(|| Change::new(verdict, path, what, advice))
}

impl Pair<'_> {
    pub(super) fn setting_changes(&self, pairs: &Pairs) -> Vec<Change> {
        let defaults = self.entries.map(|entry| entry.default().map_or("none".into(), quoted));
        let advice = "during the deploy, old and new code read a missing key differently";
        let default = setting("default", "the default", defaults, (Verdict::Safe, advice));
        let settings = [self.ttl_change(), default, self.dedupe_change(), self.sharding_change()];
        settings.into_iter().flatten().chain(self.invalidation_changes(pairs)).collect()
    }

    /// Between a cache and a kv, which differ in whether a write stops a load that is in progress.
    pub(super) fn role_change(&self) -> Option<Change> {
        let roles =
            Some(self.entries.map(|entry| role_name(entry.role()))).filter(Both::differs)?;
        let what = format!("the role changes from `{}` to `{}`", roles.old, roles.new);
        let revokes = self.registries.zip(self.entries).map(|(registry, entry)| {
            let facts = registry.facts(entry);
            catalogue::operations(facts).any(|operation| operation.revokes_lease(&facts))
        });
        Some(match (revokes.old, revokes.new) {
            (false, true) => Change::ordered(
                First::Writers(None),
                "role",
                what,
                "an old write does not stop a load, which could then store a stale value; deploy every writer before any code calls `get_or_load`",
            ),
            (true, false) => Change::ordered(
                First::Readers,
                "role",
                what,
                "a new write does not stop a load, which could then store a stale value; take `get_or_load` out of all code first",
            ),
            _ => Change::safe(
                "role",
                what,
                "both store their data in the same way; an invalid value is a miss in a cache, and an error in a kv",
            ),
        })
    }

    fn ttl_change(&self) -> Option<Change> {
        let Both { old, new } = self.entries;
        let judged = match () {
            () if self.is_cache() && may_expire_sooner(self.entries) => (
                Verdict::Safe,
                "each key keeps its old TTL until it is next written, so use that TTL if a later change needs a wait",
            ),
            () if self.is_cache() => {
                (Verdict::Safe, "each key keeps its old TTL until it is next written")
            }
            () if new.expiry().ttl == Ttl::None => {
                (Verdict::Safe, "keys that already have a TTL may still expire")
            }
            () if old.expiry().ttl == Ttl::None => {
                (Verdict::Lossy, "data that was kept would start to expire")
            }
            () if may_expire_sooner(self.entries) => {
                (Verdict::Lossy, "from its next write on, each key's data can be lost sooner")
            }
            () if old.expiry().from == TtlFrom::Create && new.expiry().from != TtlFrom::Create => {
                (Verdict::Safe, "it is no longer a fixed window: a key in steady use never expires")
            }
            () => (Verdict::Safe, "each key keeps its old TTL until it is next written"),
        };
        setting("ttl", "the TTL", self.entries.map(|entry| quoted(&entry.describe_ttl())), judged)
    }

    fn dedupe_change(&self) -> Option<Change> {
        let windows = self.entries.map(Entry::dedupe);
        let judged = match windows.new {
            None => (Verdict::Lossy, "each resend or retry would count again"),
            new if new < windows.old => {
                (Verdict::Lossy, "a retry that comes after the new time would count again")
            }
            _ => (Verdict::Safe, "a repeat counts once for longer"),
        };
        setting(
            "dedupe",
            "`dedupe`",
            windows.map(|window| window.map_or("none".into(), duration)),
            judged,
        )
    }

    pub(super) fn sharding_change(&self) -> Option<Change> {
        let kinds = self
            .entries
            .map(|entry| if entry.is_sharded() { "sharded" } else { "classic" }.to_owned());
        let advice = "the two kinds do not hear each other; add a new channel, and publish to both for a while";
        setting("sharded", "the pub/sub", kinds, (Verdict::Breaking, advice))
    }

    fn invalidation_changes(&self, pairs: &Pairs) -> Vec<Change> {
        let registry = self.registries.new;
        let after = self.entries.new.invalidates();
        // A cache that is gone needs no invalidating.
        let before: Vec<_> =
            self.entries.old.invalidates().iter().filter_map(|id| pairs.new_of[id.0]).collect();
        let change = |verdict, verb: &str, other: &Entry, advice: &str| Change {
            id: format!("invalidates.{}", other.name()),
            ..Change::new(
                verdict,
                "invalidates",
                format!("it {verb} {}", quoted(other.name())),
                advice,
            )
        };
        let gained = after.iter().filter(|id| !before.contains(id)).map(|&id| {
            let advice = "that holds once every writer has this release, so rely on it only in the next; apply `keyplan acl` again first";
            change(Verdict::Safe, "now invalidates", &registry[id], advice)
        });
        let lost = before.iter().filter(|id| !after.contains(id) && registry[**id].role() == Role::Cache).map(|&id| {
            let advice = "code that still reads that cache would get stale values; keep this until that entry is removed";
            change(Verdict::Breaking, "no longer invalidates", &registry[id], advice)
        });
        gained.chain(lost).collect()
    }
}

/// Whether some key could be gone at a time when the old TTL would have kept it.
fn may_expire_sooner(entries: Both<&Entry>) -> bool {
    let longest = entries.map(|entry| entry.longest_ttl().unwrap_or(Duration::MAX));
    // What a write gets if its caller says nothing. Without that, a caller may pass any.
    let unstated = entries.map(|entry| match entry.expiry().ttl {
        Ttl::Fixed(ttl) => Some(ttl),
        Ttl::Caller { default, .. } => default,
        Ttl::None => None,
    });
    let restarts = entries.map(|entry| match entry.expiry().from {
        TtlFrom::Create => 0,
        TtlFrom::Write => 1,
        TtlFrom::Access => 2,
    });
    longest.new < longest.old
        || unstated.new < unstated.old
        || restarts.new < restarts.old
        || entries.new.jitter() > entries.old.jitter()
        || entries.old.can_live_forever() && !entries.new.can_live_forever()
}
