//! Compares an entry's settings: names, TTLs, retention and groups.

use foldhash::HashSet;
use keyplan_runtime::{Retain, Role, TtlFrom};

use super::{Both, Change, REASSIGNED, Verdict};
use crate::model::{Entry, Group};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::text::{duration, quoted};

pub(super) fn compare(entries: Both<&Entry>, rust_names: &HashSet<String>) -> Vec<Change> {
    let Both { old, new } = entries;
    let mut changes = Vec::new();
    let mut note = |verdict, path: &str, noun: &str, texts: Both<String>, advice: &str| {
        if texts.differs() {
            changes.push(Change::new(
                verdict,
                path,
                format!("{noun} changes from {} to {}", texts.old, texts.new),
                advice,
            ));
        }
    };
    let (verdict, advice) = match rust_names.contains(&Rust.identifier(&old.declared)) {
        true => (Verdict::Breaking, REASSIGNED),
        false => (Verdict::Safe, "callers change, and Redis does not"),
    };
    note(
        verdict,
        "rust_name",
        "the Rust name",
        entries.map(|entry| quoted(&Rust.identifier(&entry.declared))),
        advice,
    );

    let (verdict, advice) = match old.can_live_forever()
        && !new.can_live_forever()
        && new.role() != Role::Cache
    {
        true => (
            Verdict::Breaking,
            "data that was kept would start to expire; make sure that it may be lost",
        ),
        false if old.expiry().from == TtlFrom::Create && new.expiry().from != TtlFrom::Create => {
            (Verdict::Safe, "it is no longer a fixed window: a key in steady use never expires")
        }
        false
            if new.role() != Role::Cache
                && new.longest_ttl().is_some()
                && new.longest_ttl() < old.longest_ttl() =>
        {
            (Verdict::Safe, "from its next write on, each key's data is lost sooner")
        }
        false => (Verdict::Safe, "each key keeps its old TTL until it is next written"),
    };
    note(
        verdict,
        "ttl",
        "the TTL",
        entries.map(|entry| format!("`{}`", entry.describe_ttl())),
        advice,
    );

    let defaults = entries.map(|entry| entry.default().map_or("none".into(), quoted));
    note(
        Verdict::Safe,
        "default",
        "the default",
        defaults,
        "during the deploy, old and new code read a missing key differently",
    );
    let windows = entries.map(|entry| entry.dedupe().map_or("none".into(), duration));
    note(
        Verdict::Safe,
        "dedupe",
        "`dedupe`",
        windows,
        if new.dedupe().is_some() {
            "a repeat counts once only within the new time"
        } else {
            "each resend or retry counts again"
        },
    );
    let deliveries =
        entries.map(|entry| if entry.is_sharded() { "sharded" } else { "classic" }.to_owned());
    note(
        Verdict::Breaking,
        "sharded",
        "the pub/sub",
        deliveries,
        "the two kinds do not hear each other; add a new channel, and publish to both for a while",
    );

    let (Some(before), Some(after)) = (old.stream(), new.stream()) else { return changes };
    let (verdict, advice) = match (before.retain, before.lossy, after.lossy) {
        (_, false, true) => {
            (Verdict::Breaking, "trimming would start to discard events that no group has handled")
        }
        (Retain::All, ..) => (
            Verdict::Breaking,
            "trimming would start to discard history that was kept; archive it first",
        ),
        _ => (Verdict::Safe, "the next appends trim to it"),
    };
    note(
        verdict,
        "retain",
        "what it keeps",
        Both { old: before, new: after }.map(|stream| format!("`{}`", stream.describe_retention())),
        advice,
    );

    for group in
        new.groups().iter().chain(old.groups().iter().filter(|group| find(new, group).is_none()))
    {
        changes.extend(group_change(&group.declared.name, entries.map(|entry| find(entry, group))));
    }
    changes
}

fn find<'a>(entry: &'a Entry, group: &Group) -> Option<&'a Group> {
    entry.groups().iter().find(|other| other.declared.name == group.declared.name)
}

fn group_change(name: &str, groups: Both<Option<&Group>>) -> Option<Change> {
    let settings = |group: &Group| {
        let service = group
            .service
            .as_ref()
            .map(|service| format!(" by {}", quoted(&service.text)))
            .unwrap_or_default();
        format!("{} attempts{service} from {}", group.max_attempts, duration(group.retry_after))
    };
    let (what, advice) = match (groups.old.map(settings), groups.new.map(settings)) {
        (None, _) => (
            "is new".into(),
            "it handles every entry that the stream still holds, and nothing is trimmed until its consumer has run",
        ),
        (_, None) => (
            "is removed".into(),
            "it stays in Redis and holds back trimming until you run `XGROUP DESTROY`",
        ),
        (Some(old), Some(new)) if old != new => {
            (format!("changes from {old} to {new}"), "pending entries follow the new settings")
        }
        _ => return None,
    };
    Some(Change::new(
        Verdict::Safe,
        &format!("groups.{name}"),
        format!("the group {} {what}", quoted(name)),
        advice,
    ))
}
