//! Judges the entries that the new registry lacks.

use std::collections::BTreeSet;

use foldhash::HashMap;
use keyplan_runtime::Role;

use super::{Context, HARMLESS, MOVE_CACHE};
use crate::model::{Entry, EntryId, Registry, Truth, Type};
use crate::proof::Outcome;
use crate::text::quoted;
use crate::tools::diff::{Both, Change, Example, Side, Subject, Verdict};

pub(super) fn compare(Context { registries, pairs, overlaps, .. }: &Context<'_>) -> Vec<Change> {
    let Both { old, new } = *registries;
    let is_added =
        |id: &EntryId| pairs.old_of[id.0].is_none() && !overlaps.is_covered(Side::New, *id);
    let mut added = HashMap::default();
    for entry in new.entry_ids().filter(is_added).map(|id| &new[id]) {
        for likeness in likenesses(new, entry) {
            added.insert((entry.describe_role(), likeness), entry);
        }
    }
    let successor = |id: EntryId| {
        let is_partner = |other: &EntryId| {
            pairs.new_of[other.0].is_some() && old[*other].invalidates().contains(&id)
        };
        if old[id].invalidates().iter().any(is_partner) {
            return None;
        }
        let role = old[id].describe_role();
        likenesses(old, &old[id]).into_iter().find_map(|it| added.get(&(role, it)).copied())
    };
    let removal = |id: EntryId| {
        let entry = &old[id];
        let lost = overlaps.unshared_key(Side::Old, id);
        if matches!(lost, Outcome::Never) {
            return None;
        }
        let (verdict, mut advice) = match entry.role() {
            Role::External => (Verdict::Safe, "keyplan does not use another library's keys".into()),
            _ if entry.scope().is_some() => {
                (Verdict::Safe, "it only holds a scope's generation".into())
            }
            Role::Limit | Role::Lock => disposable(successor(id), "it holds no data"),
            Role::Cache => cache(entry, successor(id)),
            _ if entry.truth == Some(Truth::Nowhere) => disposable(successor(id), HARMLESS),
            _ => (Verdict::Lossy, loss(entry).into()),
        };
        let mut what = format!("{} is removed", quoted(&entry.pattern.to_string()));
        if overlaps.of(Side::Old, id).next().is_some() {
            what += &format!(", and other entries may have only some of its {}s", entry.noun());
        } else if entry.can_live_forever() && entry.role() != Role::External {
            advice += "; its keys never expire, so delete them once no code uses them";
        }
        let example = lost.witness().map(|it| Example { value: it.key, rejected_by: Side::New });
        let change = Change { example, ..Change::new(verdict, "", what, advice) };
        Some(change.of(Subject::Entry, entry.name()))
    };
    old.entry_ids().filter(|id| pairs.new_of[id.0].is_none()).filter_map(removal).collect()
}

/// What two entries for the same data would have in common. One is enough to suspect it.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    Source(Option<&'a str>),
    Parameters(BTreeSet<&'a str>),
    Type(&'a str),
}

fn likenesses<'a>(registry: &'a Registry, entry: &'a Entry) -> Vec<Likeness<'a>> {
    let params: BTreeSet<_> = entry.own_pattern.params.iter().map(|it| it.name.as_str()).collect();
    if entry.role() != Role::Cache {
        return if params.is_empty() { Vec::new() } else { vec![Likeness::Parameters(params)] };
    }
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
        None if entry.can_live_forever() => (Verdict::Safe, "it is only a copy".into()),
        None => (
            Verdict::Safe,
            format!(
                "it is only a copy, and its keys expire by themselves (TTL {})",
                entry.ttl_summary()
            ),
        ),
    }
}

/// Judges an entry whose data may go, for the reason `why`. But a lock or a limit cannot be in two places.
fn disposable(successor: Option<&Entry>, why: &str) -> (Verdict, String) {
    let Some(successor) = successor else { return (Verdict::Safe, why.into()) };
    let advice = format!(
        "{} seems to take its place, and during the deploy old and new code would not see each other's data; accept this if that is harmless too",
        quoted(successor.name())
    );
    (Verdict::Breaking, advice)
}

fn loss(entry: &Entry) -> &'static str {
    match entry.role() {
        Role::Pubsub => {
            "old subscribers hear nothing from new code; stop them first, or publish to both channels for a while"
        }
        Role::Meter => "its counts are lost; bill them first",
        Role::Stream => "its events are never handled; let its groups finish first",
        _ => "what it holds is lost; migrate it first",
    }
}
