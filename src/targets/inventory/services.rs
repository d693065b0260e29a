//! The inventory's section for a service.

use super::{Subject, diagram};
use crate::markdown::{block, cell_code};
use crate::model::{EntryId, Mode, NearCache, Registry, Service, Transport, Users};
use crate::text::{duration, redis_word, size};

pub(super) fn sections(registry: &Registry, users: &[Users<'_>]) -> Vec<String> {
    let mut sections: Vec<_> =
        registry.services.iter().map(|service| section(registry, service, users)).collect();
    if sections.iter().any(|section| section.contains("```mermaid")) {
        let legend = "\nIn the diagrams, thin arrows are streams, which keep their events. \
            Dotted arrows are channels, which keep nothing. Thick arrows are keys that another service uses too.\n";
        sections.insert(0, legend.into());
    }
    sections
}

fn section(registry: &Registry, service: &Service, users: &[Users<'_>]) -> String {
    let links = |ids: &std::collections::BTreeSet<EntryId>| {
        Subject::Entry.links(ids.iter().map(|&id| &registry[id].declared))
    };
    let mut section = Subject::Service.section(&service.declared, "service");
    section.fact("Reads", links(&service.reads));
    section.fact("Writes", links(&service.writes));
    section.fact("Lists", links(&service.lists));
    section
        .fact("Runs", Subject::Script.links(service.runs.iter().map(|&id| &registry[id].declared)));
    if let Some(cache) = &service.near_cache {
        let limits = format!(
            "at most {}, each copy for at most {}",
            size(cache.max_size),
            duration(cache.max_age)
        );
        section.spelled_fact(registry, "Near cache", |it| cell_code(&it.near_cache(service)));
        section.fact("Held in memory", links(&cache.entries).map(|all| format!("{all}: {limits}")));
        section.blocks.push(block("text", &tracking_command(registry, cache)));
    }
    section.blocks.extend(diagram::flows(registry, service, users));
    section.render(&service.declared)
}

fn tracking_command(registry: &Registry, cache: &NearCache) -> String {
    let mut command = "CLIENT TRACKING ON".to_owned();
    if cache.transport == Transport::Redirect {
        command += " REDIRECT <id>";
    }
    if cache.mode == Mode::Broadcast {
        command += " BCAST";
    }
    for prefix in &cache.prefixes {
        let start = if prefix.after_prefix { registry.prefix.to_string() } else { String::new() };
        command += &format!(" PREFIX {}", redis_word(&(start + &prefix.text)));
    }
    if cache.write_through { command + " NOLOOP" } else { command }
}
