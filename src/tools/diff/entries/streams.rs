//! Compares what streams keep, and their groups.

use std::time::Duration;

use keyplan_runtime::Retain;

use super::settings::setting;
use crate::model::{Entry, Group, Stream};
use crate::text::{duration, quoted};
use crate::tools::diff::{Both, Change, Verdict};

pub(super) fn compare(entries: Both<&Entry>) -> Vec<Change> {
    let Both { old: Some(old), new: Some(new) } = entries.map(Entry::stream) else {
        return Vec::new();
    };
    let streams = Both { old, new };
    let removed = old.groups.iter().filter(|group| find(new, group).is_none());
    let groups = new.groups.iter().chain(removed);
    let groups = groups.filter_map(|group| {
        group_change(&group.declared.name, streams.map(|stream| find(stream, group)))
    });
    retention_change(streams).into_iter().chain(groups).collect()
}

fn retention_change(streams: Both<&Stream>) -> Option<Change> {
    let Both { old, new } = streams;
    let keeps_as_much = match (old.retain, new.retain) {
        (_, Retain::All) => true,
        (Retain::Len(old), Retain::Len(new)) => new >= old,
        (Retain::Age(old), Retain::Age(new)) => new >= old,
        // A length and an age cannot be compared without knowing the traffic.
        _ => false,
    };
    let judged = match keeps_as_much {
        _ if new.lossy && !old.lossy && new.retain != Retain::All => {
            (Verdict::Lossy, "trimming would start to discard events that no group has handled")
        }
        false => {
            (Verdict::Lossy, "the next appends can trim history that was kept; archive it first")
        }
        true => (Verdict::Safe, "it keeps at least as much"),
    };
    setting("retain", "`retain`", streams.map(|stream| quoted(&retention(stream))), judged)
}

/// As a registry spells it.
fn retention(stream: &Stream) -> String {
    let lossy = if stream.lossy { ", lossy: true" } else { "" };
    match stream.retain {
        Retain::All => "all".into(),
        Retain::Len(len) => format!("len: {len}{lossy}"),
        Retain::Age(age) => format!("age: {}{lossy}", duration(age)),
    }
}

fn find<'a>(stream: &'a Stream, group: &Group) -> Option<&'a Group> {
    stream.groups.iter().find(|other| other.declared.name == group.declared.name)
}

fn group_change(name: &str, groups: Both<Option<&Group>>) -> Option<Change> {
    let (path, noun) = (format!("groups.{name}"), format!("the group {}", quoted(name)));
    let (verdict, state, advice) = match (groups.old, groups.new) {
        (Some(old), Some(new)) => {
            let groups = Both { old, new };
            let judged = match gives_up_sooner(groups) {
                true => (
                    Verdict::Lossy,
                    "events that would have been handled in the end can become dead letters",
                ),
                false => (Verdict::Safe, "pending entries follow the new settings"),
            };
            return setting(&path, &noun, groups.map(describe), judged);
        }
        (None, _) => (
            Verdict::Safe,
            "new",
            "it handles every entry that the stream still holds, and nothing is trimmed until its consumer has run",
        ),
        (_, None) => (
            Verdict::Lossy,
            "removed",
            "its pending events are never handled, and under a new name it would handle the whole stream again; let it finish, then run `XGROUP DESTROY`, since it holds back trimming",
        ),
    };
    Some(Change::new(verdict, &path, format!("{noun} is {state}"), advice))
}

fn describe(group: &Group) -> String {
    let service = group.service.as_ref().map(|service| format!(" by {}", quoted(&service.text)));
    let timeout = group
        .timeout
        .map_or("no timeout".into(), |timeout| format!("a timeout of {}", duration(timeout)));
    format!(
        "{} attempts{} ({timeout}, the first retry after {})",
        group.max_attempts,
        service.unwrap_or_default(),
        duration(group.retry_after)
    )
}

fn gives_up_sooner(groups: Both<&Group>) -> bool {
    let timeouts = groups.map(|group| group.timeout.unwrap_or(Duration::MAX));
    // The wait doubles after each attempt, up to an hour, so a shorter first wait can be made up for.
    let patience = groups.map(|group| {
        let (longest, retries) =
            (group.retry_after.max(Duration::from_secs(3600)), group.max_attempts - 1);
        let doubling = retries.min(32);
        let waits =
            (0..doubling).map(|retry| group.retry_after.saturating_mul(1 << retry).min(longest));
        waits.fold(longest.saturating_mul(retries - doubling), Duration::saturating_add)
    });
    groups.new.max_attempts < groups.old.max_attempts
        || patience.new < patience.old
        || timeouts.new < timeouts.old
}
