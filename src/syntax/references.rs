//! Reads the names by which the registry refers to its entries.

use std::collections::BTreeSet;

use foldhash::HashMap;
use keyplan_runtime::Role;

use super::parsed::Yields;
use super::yaml::{Node, Pair};
use crate::diagnostic::Report;
use crate::model::{Entry, EntryId};
use crate::text::quoted;

/// The names of all entries. One that could not be read has no id.
pub(super) struct Names<'a>(HashMap<&'a str, Option<EntryId>>);

impl<'a> Names<'a> {
    pub fn new(pairs: &[&'a Pair], entries: &[Entry]) -> Self {
        let ids: HashMap<_, _> = entries.iter().map(Entry::name).zip((0..).map(EntryId)).collect();
        Self(pairs.iter().map(|pair| (&*pair.name, ids.get(&*pair.name).copied())).collect())
    }

    pub fn id(&self, name: &str) -> Option<EntryId> {
        *self.0.get(name)?
    }

    pub fn find(&self, node: &Node, report: &mut Report) -> Option<EntryId> {
        let name = node.text(report)?;
        if !self.0.contains_key(name) {
            let finding = report.unknown_name(
                "unknown-entry",
                "entry",
                &node.span,
                name,
                self.0.keys().copied(),
            );
            finding.help.get_or_insert_with(|| "declare it under `entries`".into());
        }
        self.id(name)
    }
}

pub(super) fn read_yields(
    id: EntryId,
    node: &Node,
    names: &Names<'_>,
    entries: &[Entry],
    report: &mut Report,
) -> Yields {
    if node.is("all") {
        return Yields::All;
    }
    let find = |item: &Node| {
        let other = names.find(item, report)?;
        let message = if other == id {
            "an entry cannot yield to itself"
        } else if entries[other.0].is_channel() != entries[id.0].is_channel() {
            "keys and channels never collide, so one cannot yield to the other"
        } else {
            return Some(other);
        };
        report.error("invalid-value", &item.span, message).help("remove it from `yields_to`");
        None
    };
    Yields::To(node.items().iter().filter_map(find).collect())
}

pub(super) fn read_invalidates(
    id: EntryId,
    node: &Node,
    names: &Names<'_>,
    entries: &[Entry],
    report: &mut Report,
) -> Vec<EntryId> {
    let params = |entry: &Entry| {
        let own = entry.own_pattern.params.iter().map(|param| param.name.clone());
        (entry.takes_prefix(), own.collect::<BTreeSet<_>>())
    };
    let find = |item: &Node| {
        let other = names.find(item, report)?;
        let (own, theirs) = (&entries[id.0], &entries[other.0]);
        let name = quoted(theirs.name());
        let (message, help) = if other == id {
            ("a cache cannot invalidate itself".into(), "remove it from `invalidates`")
        } else if theirs.scope().is_some() {
            (format!("{name} is a scope, and not a cache"), "call its `invalidate` after the write")
        } else if theirs.role() != Role::Cache {
            (
                format!("{name} is not a cache, so deleting its key would lose data"),
                "remove it from `invalidates`",
            )
        } else if params(own) != params(theirs) {
            (
                format!("{name} has other parameters than {}", quoted(own.name())),
                "the key to delete is built from this key's values, so give both patterns the same placeholders",
            )
        } else {
            return Some(other);
        };
        report
            .error("invalid-value", &item.span, message)
            .at(&theirs.pattern_span, "")
            .entry(own.name())
            .help(help);
        None
    };
    node.items().iter().filter_map(find).collect::<BTreeSet<_>>().into_iter().collect()
}
