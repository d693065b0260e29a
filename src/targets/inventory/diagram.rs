//! The Mermaid diagram of who sends what to whom.

use std::collections::BTreeSet;

use keyplan_runtime::Role;
use serde::Serialize;

use crate::model::{Registry, Service, Users};
use crate::text::visible;

/// Mermaid refuses a diagram that has more than 500 edges or 50,000 characters.
const MAX_LINES: usize = 400;
const MAX_BYTES: usize = 45_000;

#[derive(Serialize)]
pub(super) struct Diagram {
    lines: Vec<String>,
    too_large: bool,
}

/// `None` if no service uses a channel or a stream.
pub(super) fn of(registry: &Registry, users: &[Users<'_>]) -> Option<Diagram> {
    let mut services = BTreeSet::new();
    let mut lines = Vec::new();
    for (entry, Users { readers, writers }) in registry.entries.iter().zip(users) {
        if !matches!(entry.role(), Role::Pubsub | Role::Stream)
            || readers.len() + writers.len() == 0
        {
            continue;
        }
        let (id, name) = (node_id("e", entry.name()), label(entry.name()));
        let arrow = if entry.is_channel() { "-.->" } else { "-->" };
        lines.push(if entry.is_channel() {
            format!("{id}([{name}])")
        } else {
            format!("{id}[({name})]")
        });
        let service_id = |service: &Service| node_id("s", service.name());
        lines.extend(writers.iter().map(|writer| format!("{} {arrow} {id}", service_id(writer))));
        for reader in readers {
            let groups = entry.groups().iter().filter(|group| {
                group.service.as_ref().is_some_and(|service| service.text == reader.name())
            });
            let groups =
                groups.map(|group| group.declared.name.as_str()).collect::<Vec<_>>().join(", ");
            let caption = if groups.is_empty() {
                groups
            } else {
                format!("|{}|", label(&format!("group {groups}")))
            };
            lines.push(format!("{id} {arrow}{caption} {}", service_id(reader)));
        }
        services.extend(
            readers
                .iter()
                .chain(writers)
                .map(|service| format!("{}[{}]", service_id(service), label(service.name()))),
        );
    }
    let lines: Vec<_> = services.into_iter().chain(lines).collect();
    let too_large =
        lines.len() > MAX_LINES || lines.iter().map(String::len).sum::<usize>() > MAX_BYTES;
    (!lines.is_empty()).then_some(Diagram { lines, too_large })
}

/// An id that depends only on the name, so that other changes leave its lines alone.
fn node_id(kind: &str, name: &str) -> String {
    let spell = |c: char| match c {
        'X' => "XX".into(),
        c if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
        c => format!("X{:x}_", u32::from(c)),
    };
    format!("{kind}_{}", name.chars().map(spell).collect::<String>())
}

/// Quoted text, with entities for all that Mermaid, its Markdown or HTML could act on.
fn label(text: &str) -> String {
    let chars: Vec<_> = visible(text).chars().collect();
    let spell = |(index, &c): (usize, &char)| {
        let is_inner = index > 0
            && chars[index - 1].is_alphanumeric()
            && chars.get(index + 1).is_some_and(|c| c.is_alphanumeric());
        if c.is_alphanumeric() || c == ' ' || is_inner && "_-.".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    format!(
        "\"{}\"",
        if chars.is_empty() {
            " ".into()
        } else {
            chars.iter().enumerate().map(spell).collect::<String>()
        }
    )
}
