//! The inventory's tables of entries, one for each owner.

use std::collections::BTreeMap;

use foldhash::HashMap;
use keyplan_runtime::{Retain, Role, Ttl};
use serde::Serialize;

use super::{Subject, entries};
use crate::markdown::{cell, cell_code};
use crate::model::{Entry, EntryId, Registry};
use crate::text::duration;

#[derive(Serialize)]
pub(super) struct Owner {
    anchor: String,
    title: String,
    rows: Vec<Row>,
    #[serde(skip)]
    pub entries: Vec<EntryId>,
}

#[derive(Serialize)]
struct Row {
    link: String,
    summary: Option<String>,
    role: &'static str,
    pattern: String,
    holds: String,
    lifetime: String,
}

/// The owners in the order of the alphabet, and then what has none. Each one's entries go by role.
pub(super) fn of(registry: &Registry) -> Vec<Owner> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for id in registry.entry_ids() {
        let name = registry[id].owner.as_deref().map(cell).filter(|name| !name.is_empty());
        let order = (name.is_none(), name.as_deref().map(str::to_lowercase), name);
        by_owner.entry(order).or_default().push(id);
    }
    let nobody = if by_owner.len() == 1 { "All entries" } else { "No owner" };
    let mut uses = HashMap::<String, usize>::default();
    let owner = |((.., name), mut entries): ((_, _, Option<String>), Vec<EntryId>)| {
        let title = name.unwrap_or(nobody.into());
        let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
        let anchor = match *uses.entry(slug.clone()).and_modify(|n| *n += 1).or_insert(1) {
            1 => format!("owner-{slug}"),
            nth => format!("owner{nth}-{slug}"),
        };
        entries.sort_by_key(|&id| registry[id].role() as usize);
        let rows = entries.iter().map(|&id| row(registry, &registry[id])).collect();
        Owner { anchor, title, rows, entries }
    };
    by_owner.into_iter().map(owner).collect()
}

impl Owner {
    pub fn link(&self) -> String {
        format!("[{}](#{})", self.title, self.anchor)
    }
}

fn first_sentence(description: &str) -> String {
    let paragraph = description.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    // A capital tells the end of a sentence from that of an abbreviation.
    let mut stops = paragraph.match_indices(". ").map(|(at, _)| at + 1);
    let end = stops.find(|&end| paragraph[end + 1..].starts_with(char::is_uppercase));
    cell(&paragraph[..end.unwrap_or(paragraph.len())])
}

fn row(registry: &Registry, entry: &Entry) -> Row {
    let lifetime = match (entry.role(), entry.stream().map(|stream| stream.retain)) {
        (Role::Pubsub, _) => "not kept".into(),
        (Role::External | Role::Limit, _) => String::new(),
        _ if entry.scope().is_some() => String::new(),
        (_, Some(Retain::Len(len))) => format!("last {len}"),
        (_, Some(Retain::Age(age))) => duration(age),
        _ if entry.expiry().ttl == Ttl::None => "forever".into(),
        _ => entry.ttl_summary(),
    };
    let deprecated = if entry.deprecated.is_some() { " (deprecated)" } else { "" };
    Row {
        link: Subject::Entry.link(&entry.declared) + deprecated,
        summary: entry.declared.description.as_deref().map(first_sentence),
        role: entry.describe_role(),
        pattern: cell_code(&entry.pattern.to_string()),
        holds: entries::holds(registry, entry),
        lifetime,
    }
}
