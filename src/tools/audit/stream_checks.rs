//! Checks a stream's groups.

use std::time::SystemTime;

use keyplan_runtime::Retain;

use super::summary::GroupLag;
use super::{Auditor, Owner};
use crate::model::EntryId;
use crate::text::quoted;
use crate::tools::live::seen::{Contents, Group, Seen};

/// The most groups whose lag is listed.
const MAX_GROUPS: usize = 1000;

pub(super) fn run(auditor: &mut Auditor<'_>, id: EntryId, seen: &Seen<Owner>) {
    let entry = &auditor.registry[id];
    let Some(stream) = entry.stream() else { return };
    for group in &seen.groups {
        if !stream.groups.iter().any(|declared| declared.declared.name == group.name) {
            auditor.fault(
                id,
                "undeclared-group",
                format!("the group {}", quoted(&group.name)),
                &seen.key,
                1,
            );
        }
        let groups = &mut auditor.summary.groups;
        let has_room = groups.len() < MAX_GROUPS;
        match groups
            .iter_mut()
            .find(|known| known.entry == entry.name() && known.group == group.name)
        {
            Some(known) => {
                known.lag = known.lag.zip(group.lag).map(|(a, b)| a + b);
                known.pending += group.pending;
            }
            None if has_room => groups.push(GroupLag {
                entry: entry.name().into(),
                group: group.name.clone(),
                lag: group.lag,
                pending: group.pending,
            }),
            None => {}
        }
    }

    let Contents::Entries(entries) = &seen.contents else { return };
    let ids = || entries.iter().map(|&(id, _)| id);
    let (Some(oldest), Some(newest), false) = (ids().min(), ids().max(), stream.lossy) else {
        return;
    };
    let needs = |group: &Group| {
        group.oldest_pending.or((group.last_delivered < newest).then_some(group.last_delivered))
    };
    // Trimming itself allows an excess of a tenth.
    let holds_back: Box<dyn Fn(&Group) -> bool> = match stream.retain {
        Retain::Len(len) if seen.len > len.saturating_add(len / 10 + 1) => Box::new(move |group| {
            needs(group).is_some_and(|needed| needed <= oldest)
                || group.lag.unwrap_or(0) + group.pending > len
        }),
        Retain::Age(age) => {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let cutoff = now.saturating_sub(age + age / 10).as_millis() as u64;
            if oldest.0 >= cutoff {
                return;
            }
            Box::new(move |group| needs(group).is_some_and(|needed| needed.0 < cutoff))
        }
        _ => return,
    };
    let stalled = seen
        .groups
        .iter()
        .filter(|group| holds_back(group))
        .map(|group| (&group.name, "is behind"));
    let missing = stream
        .groups
        .iter()
        .map(|group| &group.declared.name)
        .filter(|name| !seen.groups.iter().any(|group| group.name == **name));
    for (name, state) in stalled.chain(missing.map(|name| (name, "has never run"))) {
        auditor.fault(
            id,
            "retention-blocked",
            format!("the group {} {state}", quoted(name)),
            &seen.key,
            1,
        );
    }
}
