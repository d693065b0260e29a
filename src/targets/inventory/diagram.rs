//! The Mermaid diagrams of what one service sends, receives and shares.
//!
//! Each is a tree of three narrow columns, so that no lines cross and it fits a page at full size,
//! however large the registry is.

use keyplan_runtime::Role;

use crate::markdown::block;
use crate::model::{Entry, EntryId, Registry, Service, Users};
use crate::text::visible;

const FLOWS_IN_DIAGRAM: usize = 8;
const SERVICES_IN_BOX: usize = 4;
const CHARACTERS_IN_LINE: usize = 22;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Sends,
    Receives,
    /// Other services write the key too, as those do that take from a list.
    Shares,
}

/// An entry, with the services at its other end.
type Flow<'a> = (&'a Entry, Vec<&'a Service>);

/// The blocks of Markdown. There are none for a service that keeps to keys of its own.
pub(super) fn flows(registry: &Registry, service: &Service, users: &[Users<'_>]) -> Vec<String> {
    let (reads, writes) = registry.uses(service);
    let used = Vec::from_iter(reads.union(&writes).copied());
    let flow = |id: EntryId, direction| {
        let (entry, Users { readers, writers }) = (&registry[id], &users[id.0]);
        let is_message = matches!(entry.role(), Role::Pubsub | Role::Stream);
        let has = |all: &[&Service], one: &Service| all.iter().any(|it| it.name() == one.name());
        let mut others = match (direction, writes.contains(&id)) {
            (Direction::Sends, true) => readers.clone(),
            (Direction::Receives, _) if is_message && service.reads.contains(&id) => {
                writers.clone()
            }
            (Direction::Receives, false) | (Direction::Shares, true) if !is_message => {
                writers.clone()
            }
            _ => return None,
        };
        if !is_message {
            others.retain(|it| it.name() != service.name());
            others.retain(|it| direction != Direction::Sends || !has(writers, it));
        }
        (is_message || !others.is_empty()).then_some((entry, others))
    };
    let mut blocks = Vec::new();
    for (caption, direction) in [
        ("It sends:", Direction::Sends),
        ("It receives:", Direction::Receives),
        ("It writes these, and so do others:", Direction::Shares),
    ] {
        let flows: Vec<_> = used.iter().filter_map(|&id| flow(id, direction)).collect();
        blocks.extend((!flows.is_empty()).then(|| caption.to_owned()));
        let diagrams =
            flows.chunks(FLOWS_IN_DIAGRAM).map(|flows| diagram(service, direction, flows));
        blocks.extend(diagrams.map(|diagram| block("mermaid", &diagram)));
    }
    blocks
}

fn diagram(service: &Service, direction: Direction, flows: &[Flow<'_>]) -> String {
    let mut lines = vec!["flowchart LR".to_owned(), format!("this[[{}]]", label([service.name()]))];
    for (entry, others) in flows {
        let id = node_id(entry.name());
        let groups = entry
            .groups()
            .iter()
            .filter(|group| group.service.as_ref().is_some_and(|of| of.text == service.name()))
            .filter(|_| direction == Direction::Receives)
            .map(|group| format!("group {}", group.declared.name));
        let name = label([entry.name().to_owned()].into_iter().chain(groups));
        let (node, arrow) = match (entry.role(), direction) {
            (Role::Pubsub, _) => (format!("{id}([{name}])"), "-.->"),
            (Role::Stream, _) => (format!("{id}[({name})]"), "-->"),
            (_, Direction::Shares) => (format!("{id}({name})"), "<==>"),
            _ => (format!("{id}({name})"), "==>"),
        };
        let others = (!others.is_empty()).then(|| format!("by_{id}[[{}]]", names(others)));
        let mut chain: Vec<_> = ["this".to_owned(), node].into_iter().chain(others).collect();
        if direction == Direction::Receives {
            chain.reverse();
        }
        lines.push(chain.join(&format!(" {arrow} ")));
    }
    lines.join("\n  ")
}

fn names(services: &[&Service]) -> String {
    let shown = if services.len() > SERVICES_IN_BOX { SERVICES_IN_BOX - 1 } else { services.len() };
    let (shown, rest) = services.split_at(shown);
    let rest = (!rest.is_empty()).then(|| format!("and {} more", rest.len()));
    let comma = |index| if index + 1 < shown.len() { "," } else { "" };
    let shown = shown.iter().enumerate().map(|(n, service)| service.name().to_owned() + comma(n));
    label(shown.chain(rest))
}

/// An id that depends only on the name, so that other changes leave its line alone.
fn node_id(name: &str) -> String {
    let spell = |c: char| match c {
        'X' => "XX".into(),
        c if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
        c => format!("X{:x}_", u32::from(c)),
    };
    format!("e_{}", name.chars().map(spell).collect::<String>())
}

/// Quoted text, in which each item starts a line.
fn label<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let lines = items.into_iter().flat_map(|item| wrap(&visible(item.as_ref())));
    format!("\"{}\"", lines.collect::<Vec<_>>().join("<br>"))
}

/// Short lines, with entities for all that Mermaid, its Markdown or HTML could act on. Mermaid
/// itself breaks a line only at a space, which few names have.
fn wrap(text: &str) -> Vec<String> {
    let chars: Vec<_> = text.chars().collect();
    let (mut lines, mut rest) = (Vec::new(), &chars[..]);
    while rest.len() > CHARACTERS_IN_LINE {
        let after_word = rest[..CHARACTERS_IN_LINE].iter().rposition(|c| !c.is_alphanumeric());
        let (line, more) = rest.split_at(after_word.map_or(CHARACTERS_IN_LINE, |at| at + 1));
        lines.push(escape(line));
        rest = more;
    }
    lines.push(escape(if rest.is_empty() { &['\u{a0}'] } else { rest }));
    lines
}

fn escape(line: &[char]) -> String {
    let spell = |(index, &c): (usize, &char)| {
        let is_inner = index > 0
            && line[index - 1].is_alphanumeric()
            && line.get(index + 1).is_some_and(|c| c.is_alphanumeric());
        if c.is_alphanumeric() || c == ',' || is_inner && "_-. ".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    line.iter().enumerate().map(spell).collect()
}
