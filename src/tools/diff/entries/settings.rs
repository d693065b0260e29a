//! Compares an entry's settings.

use keyplan_runtime::Role;
use keyplan_runtime::v3::catalogue;

use super::{MOVE_CACHE, Pair};
use crate::model::{Entry, EntryId, Kind, Truth, role_name};
use crate::text::{duration, quoted};
use crate::tools::diff::change::First;
use crate::tools::diff::secrets::{SHOWN, is_secret};
use crate::tools::diff::values::defaults_differ;
use crate::tools::diff::{Both, Change, Side, Verdict};

/// A change of the setting `path`, if its `texts` differ.
pub(super) fn setting(
    path: &str,
    noun: &str,
    texts: Both<String>,
    (verdict, advice): (Verdict, impl Into<String>),
) -> Option<Change> {
    let what = format!("{noun} changes from {} to {}", texts.old, texts.new);
    texts.differs().then(|| Change::new(verdict, path, what, advice))
}

impl Pair<'_> {
    pub(super) fn setting_changes(&self) -> Vec<Change> {
        let settings = [
            self.role_change(),
            self.source_change(),
            self.ttl_change(),
            self.missing_key_change(),
            self.dedupe_change(),
            self.partial_change(),
            self.secrecy_change(),
            self.sharding_change(),
        ];
        settings.into_iter().flatten().chain(self.invalidation_changes()).collect()
    }

    /// Between a cache and a kv, which differ in whether a write stops a load that is in progress.
    fn role_change(&self) -> Option<Change> {
        let roles =
            Some(self.entries.map(|entry| role_name(entry.role()))).filter(Both::differs)?;
        let what = format!("the role changes from `{}` to `{}`", roles.old, roles.new);
        let revokes = Both::each(|side| {
            let facts = self.facts(side);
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

    /// Where the truth lives decides whether later changes count as losses.
    fn source_change(&self) -> Option<Change> {
        let truths = Some(self.entries.map(|entry| entry.truth.as_ref())).filter(Both::differs)?;
        let spelled = truths.map(|truth| match truth {
            Some(Truth::Elsewhere(text)) => quoted(text),
            Some(Truth::Nowhere) => "`none`".into(),
            Some(Truth::Redis) => "`self`".into(),
            None => "unstated".into(),
        });
        let what = format!("the source changes from {} to {}", spelled.old, spelled.new);
        let is_cache = self.entries.new.role() == Role::Cache;
        Some(match (truths.old, truths.new) {
            (Some(Truth::Redis), _) if is_cache => Change::new(
                Verdict::Lossy,
                "source",
                what,
                "Redis holds the only copy, and a cache may drop any key; first copy the data to the source, then accept this",
            ),
            (_, Some(Truth::Nowhere)) => {
                Change::note("source", what, "from now on, a change that discards its data passes")
            }
            (Some(Truth::Redis), _) => Change::note(
                "source",
                what,
                "Redis held the only copy; check that the data now has another",
            ),
            (_, Some(Truth::Redis)) => Change::note(
                "source",
                what,
                "Redis now holds the only copy; check that it persists and never evicts the keys",
            ),
            (None, _) if is_cache => Change::note(
                "source",
                what,
                "a cache may drop any key; check that the source has all that is stored",
            ),
            _ => return None,
        })
    }

    /// Compares what a missing key reads as.
    fn missing_key_change(&self) -> Option<Change> {
        let defaults = self.entries.map(Entry::default);
        let types = Both { old: &self.entries.old.value()?.ty, new: &self.entries.new.value()?.ty };
        if !defaults_differ(self.registries, types, defaults) {
            return None;
        }
        let spelled = defaults.map(|json| json.map_or("none".into(), quoted));
        let what = format!("the default changes from {} to {}", spelled.old, spelled.new);
        Some(if defaults.old.and(defaults.new).is_some() {
            let advice = "every key that is not stored would change its meaning; store the old default where it must stay, then accept this";
            Change::new(Verdict::Breaking, "default", what, advice)
        } else {
            let advice = "check that callers make the same of a missing key as they did";
            Change::note("default", what, advice)
        })
    }

    fn dedupe_change(&self) -> Option<Change> {
        let (Kind::Meter(old), Kind::Meter(new)) = (&self.entries.old.kind, &self.entries.new.kind)
        else {
            return None;
        };
        // An unstated one can follow the TTL, whose own change is judged by itself.
        if old.dedupe == new.dedupe {
            return None;
        }
        let callers = self.entries.map(Entry::caller_dedupe);
        let random = self.entries.map(Entry::dedupe);
        let judged = if callers.new.is_none() {
            (Verdict::Lossy, "each resend or retry would count again")
        } else if callers.new < callers.old || random.new < random.old {
            (Verdict::Lossy, "a retry that comes after the new time would count again")
        } else {
            (Verdict::Safe, "a repeat counts once for longer")
        };
        let texts = callers.zip(random).map(|windows| match windows {
            (Some(own), Some(random)) if own != random => {
                format!("{} (and {} for random ids)", duration(own), duration(random))
            }
            (own, _) => own.map_or("none".into(), duration),
        });
        setting("dedupe", "`dedupe`", texts, judged)
    }

    /// Between a cached collection that is whole or missing, and one that is filled piece by piece.
    fn partial_change(&self) -> Option<Change> {
        let Both { old, new } = self.entries;
        let is_whole_collection =
            |entry: &Entry| entry.role() == Role::Cache && !entry.is_whole() && !entry.is_partial();
        match (is_whole_collection(old), is_whole_collection(new)) {
            (false, true) if old.role() == Role::Cache => Some(Change::new(
                Verdict::Breaking,
                "partial",
                "it is no longer `partial`",
                format!(
                    "new code would take a key that old code filled in part for the whole; {MOVE_CACHE}"
                ),
            )),
            (false, true) => Some(Change::new(
                Verdict::Breaking,
                "partial",
                "it is now a cached collection that is whole or missing",
                "new code would take a key that old code filled in part for the whole; set `partial: true`, or use a new key",
            )),
            (true, false) => {
                let what = "it can now be filled piece by piece";
                let advice = "old code would take a key that new code filled in part for the whole; accept this if no deployed code relies on that, as none from keyplan 0.2 can";
                Some(Change::ordered(First::Readers, "partial", what, advice).blocked_if(true))
            }
            _ => None,
        }
    }

    /// Notes a value, or a part of the key, that is no longer hidden.
    fn secrecy_change(&self) -> Option<Change> {
        let hidden_params =
            self.entries.map(|entry| entry.pattern.arguments().filter(|it| it.sensitive).count());
        let is_value_hidden = self.registries.zip(self.entries).map(|(registry, entry)| {
            entry.value().is_some_and(|it| it.sensitive || is_secret(&registry.types, &it.ty))
        });
        let mut places =
            self.entries.old.pattern.params.iter().zip(&self.entries.new.pattern.params);
        let is_in_place =
            self.entries.old.pattern.literals().eq(self.entries.new.pattern.literals());
        let shows_param = hidden_params.new < hidden_params.old
            || is_in_place && places.any(|(old, new)| old.sensitive && !new.sensitive);
        let what = match (shows_param, is_value_hidden.old && !is_value_hidden.new) {
            (true, true) => "its parameters and its value are no longer `sensitive`",
            (true, false) => "a parameter is no longer `sensitive`",
            (false, true) => "its value is no longer `sensitive`",
            (false, false) => return None,
        };
        Some(Change::note("sensitive", what, SHOWN))
    }

    fn sharding_change(&self) -> Option<Change> {
        let kinds = self
            .entries
            .map(|entry| if entry.is_sharded() { "sharded" } else { "classic" }.to_owned());
        let advice = "the two kinds do not hear each other; add a new channel, and publish to both for a while";
        setting("sharded", "the pub/sub", kinds, (Verdict::Breaking, advice))
    }

    fn invalidation_changes(&self) -> Vec<Change> {
        let registry = self.registries.new;
        let heirs = |id: EntryId| {
            let sharing = self.context.overlaps.of(Side::Old, id).map(|overlap| overlap.ids.new);
            sharing.chain(self.context.pairs.new_of[id.0])
        };
        // A cache that is gone needs no invalidating.
        let before: Vec<_> =
            self.entries.old.invalidates().iter().flat_map(|&id| heirs(id)).collect();
        // The parts of an entry that is split may divide the work.
        let is_still_invalidated = |id: &EntryId| {
            heirs(self.ids.old).any(|part| part == *id || registry[part].invalidates().contains(id))
        };
        let change = |verdict, verb: &str, other: EntryId, advice: &str| {
            let name = registry[other].name();
            let what = format!("it {verb} {}", quoted(name));
            Change {
                id: format!("invalidates.{name}"),
                ..Change::new(verdict, "invalidates", what, advice)
            }
        };
        let mut changes = Vec::new();
        for &id in self.entries.new.invalidates().iter().filter(|id| !before.contains(id)) {
            let advice = "that holds once every writer has this release, so rely on it only in the next; apply `keyplan acl` again first";
            changes.push(change(Verdict::Safe, "now invalidates", id, advice));
        }
        for &id in &before {
            if registry[id].role() == Role::Cache && !is_still_invalidated(&id) {
                let advice = "code that still reads that cache would get stale values; keep this until that entry is removed";
                changes.push(change(Verdict::Breaking, "no longer invalidates", id, advice));
            }
        }
        changes
    }
}
