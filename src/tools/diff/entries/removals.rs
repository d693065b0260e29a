//! Judges the entries that the new registry lacks.

use std::collections::BTreeSet;

use foldhash::HashMap;
use keyplan_runtime::Role;

use super::MOVE_CACHE;
use crate::model::{Entry, EntryId, Registry, Type};
use crate::text::quoted;
use crate::tools::diff::pairing::Pairs;
use crate::tools::diff::{Both, Change, Subject, Verdict};

pub(super) fn compare(Both { old, new }: Both<&Registry>, pairs: &Pairs) -> Vec<Change> {
    let added = new.entry_ids().filter(|id| pairs.old_of[id.0].is_none()).map(|id| &new[id]);
    let caches = added.filter(|entry| entry.role() == Role::Cache);
    let new_caches: HashMap<_, _> = caches
        .flat_map(|entry| likenesses(new, entry).into_iter().map(move |likeness| (likeness, entry)))
        .collect();
    let removal = |id: EntryId| {
        let entry = &old[id];
        let (verdict, advice) = match entry.role() {
            Role::External => (Verdict::Safe, "keyplan does not use another library's keys".into()),
            Role::Cache => {
                let is_partner = |other: &EntryId| {
                    pairs.new_of[other.0].is_some() && old[*other].invalidates().contains(&id)
                };
                let has_moved = entry.invalidates().iter().any(is_partner);
                let successor = likenesses(old, entry)
                    .iter()
                    .find_map(|likeness| new_caches.get(likeness).copied());
                cache(entry, successor.filter(|_| !has_moved))
            }
            _ => (Verdict::Lossy, loss(entry)),
        };
        let what = format!("{} is removed", quoted(&entry.pattern.to_string()));
        Change::new(verdict, "", what, advice).of(Subject::Entry, entry.name())
    };
    old.entry_ids().filter(|id| pairs.new_of[id.0].is_none()).map(removal).collect()
}

/// What two caches of the same data would have in common. One is enough to suspect it.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    Source(Option<&'a str>),
    Parameters(BTreeSet<&'a str>),
    Type(&'a str),
}

fn likenesses<'a>(registry: &'a Registry, entry: &'a Entry) -> Vec<Likeness<'a>> {
    let params = entry.own_pattern.params.iter().map(|param| param.name.as_str()).collect();
    let mut all = vec![Likeness::Source(entry.describe_truth()), Likeness::Parameters(params)];
    if let Some(&Type::Named(id)) = entry.value().map(|value| value.ty.leaf()) {
        all.push(Likeness::Type(&registry[id].declared.name));
    }
    all
}

fn cache(entry: &Entry, successor: Option<&Entry>) -> (Verdict, String) {
    match successor {
        Some(successor) => (
            Verdict::Breaking,
            format!(
                "{} seems to take its place, and during the deploy neither side would invalidate the other's copy; {MOVE_CACHE}",
                quoted(successor.name())
            ),
        ),
        None if entry.can_live_forever() => {
            (Verdict::Safe, "it is only a copy; delete its keys, which never expire".into())
        }
        None => (
            Verdict::Safe,
            format!(
                "it is only a copy, and its keys expire by themselves (TTL {})",
                entry.ttl_summary()
            ),
        ),
    }
}

fn loss(entry: &Entry) -> String {
    let lost = match entry.role() {
        Role::Pubsub => return "old subscribers hear nothing from new code; stop them first, or publish to both channels for a while".into(),
        Role::Meter => "its counts are lost; settle them first",
        Role::Stream => "its events are never handled; let its groups finish first",
        _ => "what it holds is lost; migrate it first",
    };
    if entry.can_live_forever() {
        format!("{lost}, and delete its keys, which never expire")
    } else {
        lost.into()
    }
}
