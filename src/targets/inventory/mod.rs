//! The Markdown inventory.

mod diagram;
mod entries;
mod services;
mod types;

use keyplan_runtime::{Retain, Role};
use serde::Serialize;

use super::rust::Rust;
use super::{Language, header, render};
use crate::markdown::{cell, cell_code, code, escape, paragraphs};
use crate::model::{Declaration, Entry, Registry, Truth, TypeId};
use crate::parallel;

const ROLES: [(Role, &str, &str); 6] = [
    (Role::Cache, "Caches", "Copies that can be lost or rebuilt."),
    (Role::Kv, "Key-value entries", "Configuration, sessions, locks and indexes."),
    (Role::Meter, "Meters", "Atomic counters that never go below zero."),
    (Role::Pubsub, "Channels", "Notifications. Nothing is kept."),
    (Role::Stream, "Streams", "Durable events, delivered at least once."),
    (Role::External, "External", "Keys and channels of other libraries."),
];

#[derive(Serialize)]
struct Page {
    header: String,
    name: String,
    description: Option<String>,
    prefix: Option<String>,
    roles: Vec<RoleSummary>,
    only_copies: Vec<String>,
    diagram: Option<diagram::Diagram>,
}

#[derive(Serialize)]
struct RoleSummary {
    title: &'static str,
    meaning: &'static str,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    link: String,
    pattern: String,
    holds: String,
    lifetime: String,
    owner: String,
}

/// The part of the page about one entry, type or service. All its text is finished Markdown.
#[derive(Serialize)]
struct Section {
    anchor: String,
    title: String,
    description: Option<String>,
    kind: &'static str,
    facts: Vec<Fact>,
    tables: Vec<Table>,
    blocks: Vec<String>,
}

#[derive(Serialize)]
struct Fact {
    name: &'static str,
    value: String,
}

#[derive(Serialize)]
struct Table {
    caption: Option<String>,
    headings: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

/// What a section is about. Each has its own anchors.
#[derive(Clone, Copy)]
enum Subject {
    Entry,
    Type,
    Service,
}

impl Subject {
    fn anchor(self, declared: &Declaration) -> String {
        let word = match self {
            Self::Entry => "entry",
            Self::Type => "type",
            Self::Service => "service",
        };
        format!("{word}-{}", Rust.identifier(declared).to_lowercase())
    }

    fn link(self, declared: &Declaration) -> String {
        format!("[{}](#{})", cell(&declared.name), self.anchor(declared))
    }

    fn links<'a>(self, all: impl IntoIterator<Item = &'a Declaration>) -> Option<String> {
        let links: Vec<_> = all.into_iter().map(|declared| self.link(declared)).collect();
        (!links.is_empty()).then(|| links.join(", "))
    }

    fn section(self, declared: &Declaration, kind: &'static str) -> Section {
        Section {
            anchor: self.anchor(declared),
            title: cell(&declared.name),
            description: declared.description.as_deref().map(paragraphs),
            kind,
            facts: Vec::new(),
            tables: Vec::new(),
            blocks: Vec::new(),
        }
    }
}

impl Section {
    fn fact(&mut self, name: &'static str, value: impl Into<Option<String>>) {
        self.facts.extend(value.into().map(|value| Fact { name, value }));
    }

    fn table(
        &mut self,
        caption: Option<String>,
        headings: &'static [&'static str],
        rows: Vec<Vec<String>>,
    ) {
        self.tables.extend((!rows.is_empty()).then_some(Table { caption, headings, rows }));
    }

    fn render(mut self, declared: &Declaration) -> String {
        for waiver in &declared.waivers {
            self.fact("Waiver", format!("`{}`: {}", waiver.rule, cell(&waiver.reason)));
        }
        render("inventory/section", &self)
    }
}

pub(crate) fn page(registry: &Registry) -> String {
    let summary = |(role, title, meaning)| {
        let rows: Vec<_> = registry
            .entries
            .iter()
            .filter(|entry| entry.role() == role)
            .map(|entry| row(registry, entry))
            .collect();
        (!rows.is_empty()).then_some(RoleSummary { title, meaning, rows })
    };
    let only_copies = registry.entries.iter().filter(|entry| entry.truth == Some(Truth::Redis));
    let users = registry.users();
    let page = Page {
        header: header(),
        name: escape(&registry.name),
        description: registry.description.as_deref().map(paragraphs),
        prefix: (!registry.prefix.is_empty()).then(|| code(&registry.prefix.to_string())),
        roles: ROLES.into_iter().filter_map(summary).collect(),
        only_copies: only_copies.map(|entry| Subject::Entry.link(&entry.declared)).collect(),
        diagram: diagram::of(registry, &users),
    };
    let entry_ids: Vec<_> = registry.entry_ids().collect();
    let type_ids: Vec<_> = (0..registry.types.len()).map(TypeId).collect();
    let chapters = [
        (
            "Entries",
            parallel::map(&entry_ids, 100, |&id| entries::section(registry, id, &users[id.0])),
        ),
        ("Types", parallel::map(&type_ids, 100, |&id| types::section(registry, id))),
        (
            "Services",
            registry.services.iter().map(|service| services::section(registry, service)).collect(),
        ),
    ];
    let mut text = render("inventory/page", &page).trim_end().to_owned() + "\n";
    for (title, sections) in chapters.into_iter().filter(|(_, sections)| !sections.is_empty()) {
        text += &format!("\n## {title}\n");
        text.extend(sections);
    }
    if !registry.acceptances.is_empty() {
        text += "\n## Accepted changes\n\n";
        text.extend(
            registry
                .acceptances
                .iter()
                .map(|accepted| format!("- {}: {}\n", code(&accepted.id), cell(&accepted.reason))),
        );
    }
    text
}

fn row(registry: &Registry, entry: &Entry) -> Row {
    let lifetime = match (entry.role(), entry.stream().map(|stream| stream.retain)) {
        (Role::Pubsub, _) => "not kept".into(),
        (Role::External, _) => String::new(),
        (_, Some(Retain::Len(len))) => format!("last {len}"),
        (_, Some(Retain::Age(age))) => crate::text::duration(age),
        _ if entry.expiry().ttl == keyplan_runtime::Ttl::None => "forever".into(),
        _ => entry.ttl_summary(),
    };
    let deprecated = if entry.deprecated.is_some() { " (deprecated)" } else { "" };
    Row {
        link: Subject::Entry.link(&entry.declared) + deprecated,
        pattern: cell_code(&entry.pattern.to_string()),
        holds: entries::holds(registry, entry),
        lifetime,
        owner: entry.owner.as_deref().map(cell).unwrap_or_default(),
    }
}
