//! Compares what streams keep, and their groups.

use std::time::Duration;

use keyplan_runtime::Retain;

use super::Pair;
use super::settings::setting;
use crate::model::{Entry, Group, Stream};
use crate::text::{duration, quoted};
use crate::tools::diff::{Both, Change, Verdict};

impl Pair<'_> {
    pub(super) fn stream_changes(&self) -> Vec<Change> {
        let Both { old: Some(old), new: Some(new) } = self.entries.map(Entry::stream) else {
            return Vec::new();
        };
        let streams = Both { old, new };
        let removed = old.groups.iter().filter(|group| find(new, group).is_none());
        let groups = new.groups.iter().chain(removed).filter_map(|group| {
            self.group_change(&group.declared.name, streams.map(|stream| find(stream, group)))
        });
        self.retention_change(streams).into_iter().chain(groups).collect()
    }

    fn retention_change(&self, streams: Both<&Stream>) -> Option<Change> {
        let Both { old, new } = streams;
        let keeps_as_much = match (old.retain, new.retain) {
            (_, Retain::All) => true,
            (Retain::Len(old), Retain::Len(new)) => new >= old,
            (Retain::Age(old), Retain::Age(new)) => new >= old,
            // A length and an age cannot be compared without knowing the traffic.
            _ => false,
        };
        let judged = if new.lossy && !old.lossy && new.retain != Retain::All {
            self.loses("trimming would start to discard events that no group has handled")
        } else if keeps_as_much {
            (Verdict::Safe, "it keeps at least as much".into())
        } else {
            self.loses("the next appends can trim history that was kept")
        };
        setting("retain", "`retain`", streams.map(|stream| quoted(&retention(stream))), judged)
    }

    fn group_change(&self, name: &str, groups: Both<Option<&Group>>) -> Option<Change> {
        let (path, noun) = (format!("groups.{name}"), format!("the group {}", quoted(name)));
        match (groups.old, groups.new) {
            (Some(old), Some(new)) => {
                let groups = Both { old, new };
                let orders = groups.map(|group| group.ordered_by.as_ref().map(|field| &field.text));
                let judged = if orders.differs() && orders.old.is_some() {
                    self.loses("events that were handled in order can overtake each other")
                } else if gives_up_sooner(groups) {
                    self.loses(
                        "events that would have been handled in the end can become dead letters",
                    )
                } else if orders.differs() {
                    (Verdict::Safe, "the order holds for events that are read after the last old consumer has ended".into())
                } else {
                    (Verdict::Safe, "pending entries follow the new settings".into())
                };
                setting(&path, &noun, groups.map(describe), judged)
            }
            (None, Some(new)) if new.starts_at_new => Some(Change::note(
                &path,
                format!("{noun} is new"),
                "it skips the events that are there when its first consumer joins; nothing is trimmed until then",
            )),
            (None, _) => Some(Change::note(
                &path,
                format!("{noun} is new"),
                "it will replay the whole stream, so its handler acts on every past event that is still there; nothing is trimmed until its consumer has run",
            )),
            (_, None) => {
                let (verdict, loss) = self.loses("its pending events are never handled");
                let advice = format!(
                    "{loss}; under a new name it would handle the whole stream again; let it finish, then run `XGROUP DESTROY`, since it holds back trimming"
                );
                let change = Change::new(verdict, &path, format!("{noun} is removed"), advice);
                Some(Change { is_note: true, ..change })
            }
        }
    }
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

fn describe(group: &Group) -> String {
    let service = group.service.as_ref().map(|service| format!(" by {}", quoted(&service.text)));
    let timeout = group
        .timeout
        .map_or("no timeout".into(), |timeout| format!("a timeout of {}", duration(timeout)));
    let order =
        group.ordered_by.as_ref().map(|field| format!(", ordered by {}", quoted(&field.text)));
    let order = order.unwrap_or_default();
    let start = if group.starts_at_new { ", starting at new events" } else { "" };
    format!(
        "{} attempts{} ({timeout}, the first retry after {}{order}{start})",
        group.max_attempts,
        service.unwrap_or_default(),
        duration(group.retry_after)
    )
}

fn gives_up_sooner(groups: Both<&Group>) -> bool {
    let timeouts = groups.map(|group| group.timeout.unwrap_or(Duration::MAX));
    groups.new.max_attempts < groups.old.max_attempts
        || groups.new.retry_span() < groups.old.retry_span()
        || timeouts.new < timeouts.old
}
