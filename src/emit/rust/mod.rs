//! The Rust module.

mod abilities;
mod entries;
mod layout;
mod near_cache;
mod spelling;
mod types;

use serde::Serialize;

use super::{header, render};
use crate::model::{EntryId, NearCache, Registry, Service, TypeId};
use crate::{markdown, parallel};
use spelling::Speller;

/// What gives one run of items in the file.
enum Unit<'a> {
    Type(TypeId),
    Prefix,
    Entry(EntryId),
    Keyspace { channels: bool },
    NearCache(&'a Service, &'a NearCache),
}

pub(crate) fn module(registry: &Registry) -> String {
    #[derive(Serialize)]
    struct File {
        header: String,
    }
    let units: Vec<_> = (0..registry.types.len())
        .map(|id| Unit::Type(TypeId(id)))
        .chain(registry.has_prefix_params().then_some(Unit::Prefix))
        .chain(registry.entry_ids().map(Unit::Entry))
        .chain([false, true].map(|channels| Unit::Keyspace { channels }))
        .chain(
            registry
                .services
                .iter()
                .filter_map(|service| Some(Unit::NearCache(service, service.near_cache.as_ref()?))),
        )
        .collect();
    let speller = Speller::new(registry);
    let items = parallel::map(&units, 50, |unit| {
        layout::items(&match *unit {
            Unit::Type(id) => types::declaration(&speller, id),
            Unit::Prefix => entries::prefix(&speller),
            Unit::Entry(id) => entries::entry(&speller, &registry[id]),
            Unit::Keyspace { channels } => entries::keyspace(registry, channels),
            Unit::NearCache(service, cache) => near_cache::declaration(registry, service, cache),
        })
    });
    render("rust/file", &File { header: header() }) + &items.join("\n") + "}\n"
}

/// A doc comment: the user's description as plain text, then paragraphs that are already Markdown.
fn docs(description: Option<&str>, more: impl IntoIterator<Item = String>) -> String {
    let paragraphs: Vec<_> =
        description.map(markdown::paragraphs).into_iter().chain(more).collect();
    let lines = paragraphs.join("\n\n");
    lines
        .lines()
        .map(|line| format!("/// {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
