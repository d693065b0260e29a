//! Compares the entries.

mod data;
mod keys;
mod removals;
mod settings;
mod streams;

use std::collections::BTreeSet;

use keyplan_runtime::Role;

use super::callers::Scope;
use super::change::First;
use super::overlaps::{self, Overlap};
use super::pairing::Pairs;
use super::values::Comparer;
use super::{Both, Change, Order, Subject, Verdict};
use crate::model::{Entry, EntryId, Registry, Structure, Users, role_name};
use crate::text::{duration, quoted};

const MOVE_CACHE: &str = "move it in three releases: add the new entry, and have each name the other under `invalidates`; move the callers; remove the old entry";

/// The changes, and the deploy order of each entry that needs one.
pub(super) fn compare(registries: Both<&Registry>, pairs: &Pairs) -> (Vec<Change>, Vec<Order>) {
    let users = registries.map(Registry::users);
    let pair = |ids: Both<EntryId>| Pair {
        registries,
        ids,
        entries: registries.zip(ids).map(|(registry, id)| &registry[id]),
        users: Both::each(|side| &users[side][ids[side].0]),
    };
    let mut comparer = Comparer::new(registries);
    let mut by_entry: Vec<Vec<Change>> =
        registries.new.entries.iter().map(|_| Vec::new()).collect();
    let (overlaps, is_complete) = overlaps::find(registries, pairs);
    let mut inherits = vec![false; by_entry.len()];
    for Overlap { ids, key } in overlaps {
        inherits[ids.new.0] = true;
        match pairs.new_of[ids.old.0]
            .filter(|&now| registries.new[now].yields_to.contains(&ids.new))
        {
            Some(now) => by_entry[now.0].push(pair(Both { new: now, ..ids }).yielded(ids.new, key)),
            None => by_entry[ids.new.0].push(pair(ids).inherited(key, pairs, &mut comparer)),
        }
    }

    let scope =
        Scope::new(registries.new, registries.new.entries.iter().map(|entry| &entry.declared));
    let (mut all, mut orders) = (Vec::new(), Vec::new());
    for (id, mut changes) in registries.new.entry_ids().zip(by_entry) {
        let entry = &registries.new[id];
        if let Some(old) = pairs.old_of[id.0] {
            let pair = pair(Both { old, new: id });
            changes.extend(pair.changes(pairs, &mut comparer));
            changes.extend(scope.renames(pair.entries.map(|entry| &entry.declared)));
            match pair.order(&changes) {
                Ok(order) => orders.extend(order),
                Err(conflict) => changes.push(*conflict),
            }
        } else if !inherits[id.0] {
            changes.push(addition(entry, is_complete));
        }
        let locate = |change: Change| Change {
            span: change.span.or_else(|| Some(entry.declared.span.clone())),
            ..change
        };
        all.extend(
            changes.into_iter().map(|change| locate(change).of(Subject::Entry, entry.name())),
        );
    }
    all.extend(removals::compare(registries, pairs));
    (all, orders)
}

fn addition(entry: &Entry, is_proved: bool) -> Change {
    let (verdict, advice) = match entry.role() {
        Role::External => (Verdict::Safe, "keyplan does not use another library's keys"),
        _ if !is_proved => (
            Verdict::Breaking,
            "the patterns are too entangled to tell whether it takes over old keys; remove entries and add others in separate releases",
        ),
        Role::Pubsub => (Verdict::Safe, "old code does not use it"),
        _ => (Verdict::Safe, "no old entry had any of its keys"),
    };
    Change::new(verdict, "", format!("{} is new", quoted(&entry.pattern.to_string())), advice)
}

/// One entry on both sides.
struct Pair<'a> {
    registries: Both<&'a Registry>,
    ids: Both<EntryId>,
    entries: Both<&'a Entry>,
    users: Both<&'a Users<'a>>,
}

impl<'a> Pair<'a> {
    fn changes(&self, pairs: &Pairs, comparer: &mut Comparer<'a>) -> Vec<Change> {
        let mut changes = self.key_changes();
        if let Some(change) = self.kind_change() {
            changes.push(change);
            return changes;
        }
        changes.extend(self.role_change());
        changes.extend(self.setting_changes(pairs));
        changes.extend(streams::compare(self.entries));
        changes.extend(self.value_changes(comparer.compare(self.entries)));
        changes
    }

    /// A change of role or structure after which nothing else can be compared.
    fn kind_change(&self) -> Option<Change> {
        let roles = self.entries.map(|entry| role_name(entry.role()));
        let structures =
            self.entries.map(|entry| entry.structure().map_or("none", Structure::name));
        // A cache and a kv store their data in the same way.
        let are_alike = self.entries.old.shape().and(self.entries.new.shape()).is_some();
        let (path, names) = match () {
            () if roles.differs() && !are_alike => ("role", roles),
            () if structures.differs() => ("structure", structures),
            () => return None,
        };
        let what = format!("the {path} changes from `{}` to `{}`", names.old, names.new);
        let (verdict, advice) = match self.entries.old.role() {
            _ if self.is_external() => (Verdict::Safe, "only `audit` looks at it".into()),
            Role::External => (
                Verdict::Breaking,
                "the old registry does not say what is stored there; let `audit` confirm it, then accept this".into(),
            ),
            _ => (Verdict::Breaking, format!("old and new code would treat one key in two ways; {}", self.way_around())),
        };
        Some(Change::new(verdict, path, what, advice))
    }

    /// The entry now yields keys that it had to `taker`.
    fn yielded(&self, taker: EntryId, key: Option<String>) -> Change {
        let taker = &self.registries.new[taker];
        let what = format!("{} takes some of its {}s", quoted(taker.name()), taker.noun());
        let advice = "old code would still use them as this entry; make sure that none is in use";
        Change {
            id: format!("yields_to.{}", taker.name()),
            example: key.and_then(|key| self.lost_key(key)),
            ..Change::new(Verdict::Breaking, "yields_to", what, advice)
        }
    }

    /// The new entry has keys that were the old one's, which it is not the successor of.
    fn inherited(&self, key: Option<String>, pairs: &Pairs, comparer: &mut Comparer<'a>) -> Change {
        let Both { old, new } = self.entries;
        let such_as =
            key.as_deref().map(|key| format!(", such as {}", quoted(key))).unwrap_or_default();
        let verb = if key.is_some() { "takes" } else { "may take" };
        let what = format!("it {verb} over {}s of {}{such_as}", new.noun(), quoted(old.name()));
        let is_alike = pairs.new_of[self.ids.old.0].is_none()
            && old.role() == new.role()
            && self.changes_of_data(comparer).all(|change| change.verdict == Verdict::Safe);
        let (verdict, advice) = match is_alike {
            true => (Verdict::Safe, "it starts with what they hold, which it can read"),
            false => (
                Verdict::Breaking,
                "it would take what they hold for its own; choose another pattern, or delete them first",
            ),
        };
        Change {
            id: format!("{}.{}", new.noun(), old.name()),
            ..Change::new(verdict, new.noun(), what, advice)
        }
    }

    fn changes_of_data(&self, comparer: &mut Comparer<'a>) -> impl Iterator<Item = Change> {
        let sharding = self.sharding_change();
        self.kind_change()
            .into_iter()
            .chain(sharding)
            .chain(self.value_changes(comparer.compare(self.entries)))
    }

    fn is_external(&self) -> bool {
        [self.entries.old, self.entries.new].iter().all(|entry| entry.role() == Role::External)
    }

    fn is_cache(&self) -> bool {
        [self.entries.old, self.entries.new].iter().all(|entry| entry.role() == Role::Cache)
    }

    /// What to do in place of a change that no deploy order makes safe.
    fn way_around(&self) -> String {
        match self.is_cache() {
            true => MOVE_CACHE.into(),
            false => format!(
                "add a new entry under a new {}, move over, and remove this one later",
                self.entries.new.noun()
            ),
        }
    }

    /// Whoever writes a key reads it too, unless it is a channel or a stream.
    fn readers(&self) -> BTreeSet<&'a str> {
        let is_message = matches!(self.entries.new.role(), Role::Pubsub | Role::Stream);
        let users = [self.users.old, self.users.new].into_iter();
        let readers = users.flat_map(|users| &users.readers).map(|service| service.name());
        readers.chain(self.writers().into_iter().filter(|_| !is_message)).collect()
    }

    fn writers(&self) -> BTreeSet<&'a str> {
        let users = [self.users.old, self.users.new].into_iter();
        users.flat_map(|users| &users.writers).map(|service| service.name()).collect()
    }

    /// The deploy order that `changes` need, or a further change if none suits them all.
    fn order(&self, changes: &[Change]) -> Result<Option<Order>, Box<Change>> {
        let firsts = || changes.iter().filter_map(|change| change.first);
        let wait = firsts()
            .filter_map(|first| if let First::Writers(wait) = first { Some(wait) } else { None })
            .max();
        let (verdict, first, then) = match (firsts().any(|first| first == First::Readers), wait) {
            (false, None) => return Ok(None),
            (true, None) => (Verdict::ReadersFirst, self.readers(), self.writers()),
            (false, Some(_)) => (Verdict::WritersFirst, self.writers(), self.readers()),
            (true, Some(_)) => {
                let what = "one change needs the readers first, and another the writers";
                let conflict = Change::new(
                    Verdict::Breaking,
                    "",
                    what,
                    "no deploy order works; make them in two releases",
                );
                return Err(Box::new(Change { id: "order".into(), ..conflict }));
            }
        };
        let names = |services: BTreeSet<&str>| services.into_iter().map(str::to_owned).collect();
        Ok(Some(Order {
            entry: self.entries.new.name().into(),
            verdict,
            both: names(&first & &then),
            first: names(first),
            wait: wait.flatten().map(duration),
            then: names(then),
        }))
    }
}
