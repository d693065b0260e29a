//! The Markdown inventory.

mod diagram;
mod entries;
mod index;
mod owners;
mod scripts;
mod services;
mod types;

use serde::Serialize;

use super::rust::Rust;
use super::{Language, header, languages_of, render};
use crate::markdown::{cell, code, escape, paragraphs};
use crate::model::{Declaration, Registry, Truth, TypeId};
use crate::parallel;
use crate::text::join;

const ROLES: [(&str, &str); 9] = [
    ("cache", "A copy that can be lost or rebuilt"),
    ("scope", "Caches that are invalidated together"),
    ("kv", "Configuration, a session or an index"),
    ("meter", "An atomic counter that never goes below zero"),
    ("pubsub", "A channel of notifications, which keeps nothing"),
    ("stream", "Durable events, delivered at least once"),
    ("limit", "A rate limit"),
    ("lock", "A lock that one holder has at a time"),
    ("external", "Keys or channels of another library"),
];

/// The top of the page: its contents, and a line for each entry.
#[derive(Serialize)]
struct Page<'a> {
    header: String,
    name: String,
    description: Option<String>,
    prefix: Option<String>,
    contents: Vec<Links>,
    roles: Vec<Fact>,
    owners: &'a [owners::Owner],
    only_copies: Vec<String>,
}

#[derive(Serialize)]
struct Links {
    name: &'static str,
    links: Vec<String>,
}

/// A part of the page after the top. One without sections is left out.
struct Chapter {
    title: &'static str,
    sections: Vec<String>,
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
    name: String,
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
    Script,
    Service,
}

impl Subject {
    fn anchor(self, declared: &Declaration) -> String {
        let word = match self {
            Self::Entry => "entry",
            Self::Type => "type",
            Self::Script => "script",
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
    fn fact(&mut self, name: &str, value: impl Into<Option<String>>) {
        self.facts.extend(value.into().map(|value| Fact { name: name.into(), value }));
    }

    /// A fact that each of the registry's languages spells. Those that agree share one row.
    fn spelled_fact(
        &mut self,
        registry: &Registry,
        name: &str,
        spell: impl Fn(&dyn Language) -> String,
    ) {
        let mut rows = Vec::<(Vec<String>, String)>::new();
        for language in languages_of(registry) {
            let (language, value) = (language.name().to_owned(), spell(language));
            match rows.iter_mut().find(|row| row.1 == value) {
                Some(row) => row.0.push(language),
                None => rows.push((vec![language], value)),
            }
        }
        let is_shared = rows.len() == 1;
        for (languages, value) in rows {
            let name =
                if is_shared { name } else { &format!("{name} in {}", join(languages, "and")) };
            self.fact(name, value);
        }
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
    let owners = owners::of(registry);
    let mut chapters = chapters(registry, &owners);
    chapters.retain(|chapter| !chapter.sections.is_empty());
    let only_copies: Vec<_> = registry
        .entries
        .iter()
        .filter(|entry| entry.truth == Some(Truth::Redis))
        .map(|entry| Subject::Entry.link(&entry.declared))
        .collect();
    let titles = (!only_copies.is_empty()).then_some("Only in Redis").into_iter();
    let titles = titles.chain(chapters.iter().map(|chapter| chapter.title));
    let roles = ROLES
        .iter()
        .filter(|(role, _)| registry.entries.iter().any(|it| it.describe_role() == *role));
    let roles = roles.map(|&(name, meaning)| Fact { name: name.into(), value: meaning.into() });
    let page = Page {
        header: header(),
        name: escape(&registry.name),
        description: registry.description.as_deref().map(paragraphs),
        prefix: (!registry.prefix.is_empty()).then(|| code(&registry.prefix.to_string())),
        contents: contents(registry, &owners, titles),
        roles: roles.collect(),
        owners: &owners,
        only_copies,
    };
    let mut text = render("inventory/page", &page).trim_end().to_owned() + "\n";
    for Chapter { title, sections } in chapters {
        text += &format!("\n## {title}\n");
        text.extend(sections);
    }
    text
}

fn chapters(registry: &Registry, owners: &[owners::Owner]) -> Vec<Chapter> {
    let users = registry.users();
    let entry_ids: Vec<_> =
        owners.iter().flat_map(|owner| owner.entries.iter().map(move |&id| (id, owner))).collect();
    let type_ids: Vec<_> = (0..registry.types.len()).map(TypeId).collect();
    let accepted = registry.acceptances.iter().enumerate().map(|(index, accepted)| {
        let gap = if index == 0 { "\n" } else { "" };
        format!("{gap}- {}: {}\n", code(&accepted.id), cell(&accepted.reason))
    });
    vec![
        Chapter { title: "Find a key", sections: index::lines(registry) },
        Chapter { title: "Services", sections: services::sections(registry, &users) },
        Chapter {
            title: "Entries",
            sections: parallel::map(&entry_ids, 100, |&(id, owner)| {
                entries::section(registry, id, owner.link(), &users[id.0])
            }),
        },
        Chapter { title: "Scripts", sections: scripts::sections(registry) },
        Chapter {
            title: "Types",
            sections: parallel::map(&type_ids, 100, |&id| types::section(registry, id)),
        },
        Chapter { title: "Accepted changes", sections: accepted.collect() },
    ]
}

/// The links of the first screen. Each has a line and none has a count, so that two changes to the
/// registry do not conflict here.
fn contents<'a>(
    registry: &Registry,
    owners: &[owners::Owner],
    titles: impl Iterator<Item = &'a str>,
) -> Vec<Links> {
    let owners = owners.iter().map(owners::Owner::link);
    let mut services: Vec<_> = registry.services.iter().map(|service| &service.declared).collect();
    services.sort_by_key(|service| service.name.to_lowercase());
    let services = services.into_iter().map(|service| Subject::Service.link(service));
    let chapters =
        titles.map(|title| format!("[{title}](#{})", title.to_lowercase().replace(' ', "-")));
    let lines: [(_, Vec<_>); 3] = [
        ("A team's keys", owners.collect()),
        ("What a service uses and sends", services.collect()),
        ("In full", chapters.collect()),
    ];
    let lines = lines.into_iter().filter(|(_, links)| !links.is_empty());
    lines.map(|(name, links)| Links { name, links }).collect()
}
