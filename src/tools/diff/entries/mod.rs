//! Compares the entries: each new one with every old one whose keys it has.

mod caches;
mod data;
mod keys;
mod lifetimes;
mod limits;
mod order;
mod removals;
mod settings;
mod streams;

use std::collections::BTreeSet;

use foldhash::HashSet;
use keyplan_runtime::Role;

use super::callers::Scope;
use super::overlaps::{Overlap, Overlaps};
use super::pairing::Pairs;
use super::parameters::KeptTypes;
use super::values::Comparer;
use super::{Both, Change, Order, Side, Subject, Verdict};
use crate::model::{Entry, EntryId, Registry, Structure, Truth, Users};
use crate::text::quoted;

const MOVE_CACHE: &str = "move it in three releases: add the new entry, and have each name the other under `invalidates`; move the callers; remove the old entry";
const HARMLESS: &str = "`source: none` says that losing its data is harmless";

/// What the comparisons of all entries share.
struct Context<'a> {
    registries: Both<&'a Registry>,
    pairs: &'a Pairs,
    kept_types: &'a KeptTypes,
    overlaps: Overlaps<'a>,
    users: Both<Vec<Users<'a>>>,
}

/// The changes, and the deploy order of each entry that needs one.
pub(super) fn compare(
    registries: Both<&Registry>,
    pairs: &Pairs,
    kept_types: &KeptTypes,
) -> (Vec<Change>, Vec<Order>) {
    let overlaps = Overlaps::find(registries, pairs);
    let users = registries.map(Registry::users);
    let context = Context { registries, pairs, kept_types, overlaps, users };
    let new = registries.new;
    let mut comparer = Comparer::new(registries, kept_types);
    let scope = Scope::new(new, new.entries.iter().map(|entry| &entry.declared));
    let (mut all, mut of_prefix, mut orders) = (Vec::new(), Vec::new(), Vec::new());
    for id in new.entry_ids() {
        let (changes, order) = context.compare_entry(id, &mut comparer, &scope);
        orders.extend(order);
        for mut change in changes {
            if change.subject == Subject::Registry {
                of_prefix.push(change.of(Subject::Registry, &new.name));
            } else {
                change.span.get_or_insert_with(|| new[id].declared.span.clone());
                all.push(change.of(Subject::Entry, new[id].name()));
            }
        }
    }
    // Each entry finds a change of the prefix for itself. The worst stands for all.
    of_prefix.sort_by_key(|change| (change.id.clone(), std::cmp::Reverse(change.verdict)));
    of_prefix.dedup_by(|later, first| later.id == first.id);
    of_prefix.extend(all.into_iter().chain(removals::compare(&context)));
    (of_prefix, orders)
}

impl<'a> Context<'a> {
    fn pair(&'a self, ids: Both<EntryId>) -> Pair<'a> {
        Pair {
            context: self,
            registries: self.registries,
            ids,
            entries: self.registries.zip(ids).map(|(registry, id)| &registry[id]),
            users: Both::each(|side| &self.users[side][ids[side].0]),
        }
    }

    fn compare_entry(
        &'a self,
        id: EntryId,
        comparer: &mut Comparer<'a>,
        scope: &Scope,
    ) -> (Vec<Change>, Option<Order>) {
        let (mut changes, mut compared) = (Vec::new(), Vec::new());
        let predecessor = self.pairs.old_of[id.0];
        if let Some(old) = predecessor {
            let pair = self.pair(Both { old, new: id });
            changes.extend(pair.key_changes());
            changes.extend(pair.data_changes(comparer));
            changes.extend(pair.user_changes());
            // After a split, the old name may stay with some of the keys that it had.
            let name = pair.entries.old.name();
            let mut heirs = self.overlaps.of(Side::Old, old).map(|overlap| overlap.ids.new);
            if !heirs.any(|heir| heir != id && self.registries.new[heir].name() == name) {
                changes.extend(scope.renames(pair.entries.map(|entry| &entry.declared)));
            }
            compared.push(pair);
        }
        for overlap in self.overlaps.of(Side::New, id) {
            if Some(overlap.ids.old) != predecessor {
                let pair = self.pair(overlap.ids);
                changes.extend(pair.takeover(overlap, comparer));
                compared.push(pair);
            }
        }
        if compared.is_empty() {
            return (vec![addition(&self.registries.new[id], self.overlaps.is_complete)], None);
        }
        // Entries that are merged often differ from the result in the same way.
        let mut seen = HashSet::default();
        changes.retain(|it| seen.insert((it.id.clone(), it.what.clone(), it.verdict)));
        match order::of(&compared, &changes) {
            Ok(order) => (changes, order),
            Err(conflict) => {
                changes.push(*conflict);
                (changes, None)
            }
        }
    }
}

fn addition(entry: &Entry, is_proved: bool) -> Change {
    let (verdict, advice) = match entry.role() {
        Role::External => (Verdict::Safe, "keyplan does not use another library's keys"),
        _ if !is_proved => (
            Verdict::Breaking,
            "the patterns are too entangled to tell whether it takes over old keys; remove entries and add others in separate releases",
        ),
        Role::Pubsub => (Verdict::Safe, "old code does not use it"),
        _ if entry.scope().is_some() => (Verdict::Safe, "it holds a scope's generation"),
        _ => (Verdict::Safe, "no old entry had any of its keys"),
    };
    Change::new(verdict, "", format!("{} is new", quoted(&entry.pattern.to_string())), advice)
}

/// An old entry, and a new one that it has become or that has some of its keys.
struct Pair<'a> {
    context: &'a Context<'a>,
    registries: Both<&'a Registry>,
    ids: Both<EntryId>,
    entries: Both<&'a Entry>,
    users: Both<&'a Users<'a>>,
}

impl<'a> Pair<'a> {
    /// What changes for the keys that both entries have.
    fn data_changes(&self, comparer: &mut Comparer<'a>) -> Vec<Change> {
        if let Some(change) = self.kind_change() {
            return vec![change];
        }
        // A scope's settings follow from those of its caches.
        if self.entries.new.scope().is_some() {
            return Vec::new();
        }
        let mut changes = self.setting_changes();
        changes.extend(self.cache_changes());
        changes.extend(self.limit_changes());
        changes.extend(self.stream_changes());
        changes.extend(self.value_changes(comparer.compare(self.entries)));
        changes
    }

    /// The new entry has keys that were the old one's, which it is not the successor of.
    fn takeover(&self, overlap: &Overlap, comparer: &mut Comparer<'a>) -> Vec<Change> {
        let Both { old, new } = self.entries;
        let (noun, from) = (new.noun(), quoted(old.name()));
        let mut changes = self.data_changes(comparer);
        changes.extend(self.meaning_changes(self.aligned_places(overlap.witness.as_ref())));
        // The patterns may meet by accident, so nothing but a harmless difference passes unseen.
        let mut is_alike = true;
        for change in changes.iter_mut().filter(|change| change.verdict != Verdict::Safe) {
            change.advice +=
                &format!("; if it is not meant to have {noun}s of {from}, choose another pattern");
            change.is_blocked = true;
            is_alike = false;
        }
        let what = match &overlap.witness {
            Some(witness) => {
                format!("it takes over {noun}s of {from}, such as {}", quoted(&witness.key))
            }
            None => format!("it may take over {noun}s of {from}"),
        };
        let advice = if is_alike {
            "it uses them in the same way, so only callers change"
        } else {
            "its other changes say what differs for them"
        };
        let id = format!("{noun}.{}", old.name());
        changes.push(Change { id, ..Change::safe(noun, what, advice) });
        changes
    }

    /// A change of role or structure after which nothing else can be compared.
    fn kind_change(&self) -> Option<Change> {
        let roles = self.entries.map(Entry::describe_role);
        let structures =
            self.entries.map(|entry| entry.structure().map_or("none", Structure::name));
        // A cache and a kv store their data in the same way.
        let are_alike = self.entries.old.shape().and(self.entries.new.shape()).is_some();
        let (path, names) = if roles.differs() && !are_alike {
            ("role", roles)
        } else if structures.differs() {
            ("structure", structures)
        } else {
            return None;
        };
        let what = format!("the {path} changes from `{}` to `{}`", names.old, names.new);
        let (verdict, advice) = match self.entries.old.role() {
            _ if self.is_external() => (Verdict::Safe, "only `audit` looks at it".into()),
            Role::External => (
                Verdict::Breaking,
                "the old registry does not say what is stored there; let `audit` confirm it, then accept this".into(),
            ),
            Role::Kv if self.entries.new.role() == Role::Lock && !structures.differs() => (
                Verdict::Breaking,
                "`hold` and `set_if_absent` exclude each other, so accept this if old code uses the key only as a lock".into(),
            ),
            _ => (Verdict::Breaking, format!("old and new code would treat one key in two ways; {}", self.way_around())),
        };
        Some(Change::new(verdict, path, what, advice))
    }

    /// Notes a channel or a stream that is left with only one of its two ends.
    fn user_changes(&self) -> Vec<Change> {
        if !self.is_message() || self.registries.new.services.is_empty() {
            return Vec::new();
        }
        let mut changes = Vec::new();
        let Both { old, new } = self.users;
        if !old.readers.is_empty() && new.readers.is_empty() {
            let what = "no service reads it any more";
            changes.push(Change::note("readers", what, "nobody would act on what is sent to it"));
        }
        if !old.writers.is_empty() && new.writers.is_empty() {
            let what = "no service writes it any more";
            changes.push(Change::note("writers", what, "its readers would wait in vain"));
        }
        changes
    }

    fn both_are(&self, role: Role) -> bool {
        self.entries.old.role() == role && self.entries.new.role() == role
    }

    fn is_external(&self) -> bool {
        self.both_are(Role::External)
    }

    fn is_cache(&self) -> bool {
        self.both_are(Role::Cache)
    }

    fn is_message(&self) -> bool {
        matches!(self.entries.new.role(), Role::Pubsub | Role::Stream)
    }

    /// Whether both registries say that losing the data is harmless.
    fn is_disposable(&self) -> bool {
        self.entries.old.truth == Some(Truth::Nowhere)
            && self.entries.new.truth == Some(Truth::Nowhere)
    }

    /// The verdict and the advice for a change that discards data in the way that `loss` says.
    fn loses(&self, loss: &str) -> (Verdict, String) {
        if self.is_disposable() {
            (Verdict::Safe, format!("{loss}, but {HARMLESS}"))
        } else {
            (Verdict::Lossy, loss.to_owned())
        }
    }

    /// What to do in place of a change that no deploy order makes safe.
    fn way_around(&self) -> String {
        if self.entries.new.scope().is_some() {
            return "add a new scope, invalidate both for a while, and remove this one later"
                .into();
        }
        if self.is_cache() {
            return MOVE_CACHE.into();
        }
        let noun = self.entries.new.noun();
        format!("add a new entry under a new {noun}, move over, and remove this one later")
    }

    /// Whoever writes a key reads it too, unless it is a channel or a stream.
    fn readers(&self) -> BTreeSet<&'a str> {
        let users = [self.users.old, self.users.new].into_iter();
        let readers = users.flat_map(|users| &users.readers).map(|service| service.name());
        readers.chain(self.writers().into_iter().filter(|_| !self.is_message())).collect()
    }

    fn writers(&self) -> BTreeSet<&'a str> {
        let users = [self.users.old, self.users.new].into_iter();
        users.flat_map(|users| &users.writers).map(|service| service.name()).collect()
    }

    /// Whether the readers and the writers are known to be different services, so that this very
    /// registry can go to either first.
    fn has_separate_ends(&self) -> bool {
        let writers = self.writers();
        !writers.is_empty() && writers.is_disjoint(&self.readers())
    }
}
