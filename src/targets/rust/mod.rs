//! Everything about Rust.

mod calls;
mod check;
mod entries;
mod fallible;
mod keyspace;
mod layout;
mod literals;
mod names;
mod near_cache;
mod parts;
mod printer;
mod scripts;
mod spec;
mod trait_impls;
mod types;

use serde::Serialize;

use super::{Language, header, render};
use crate::diagnostic::Report;
use crate::model::{
    Declaration, Entry, EntryId, Item, NearCache, Registry, Script, Service, Subset, TypeId,
};
use crate::{markdown, parallel};
use names::{Case, Named, RustName};
use printer::Printer;

pub(crate) struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "Rust"
    }

    /// A build script needs no `output`, so only a registry for other languages alone is not for Rust.
    fn is_generated(&self, registry: &Registry) -> bool {
        let has = |field| registry.outputs.contains_key(field);
        has("rust") || !(has("typescript") || has("python"))
    }

    fn rename_namesakes(&self, registry: &mut Registry) {
        names::rename_namesakes(registry);
    }

    fn check(&self, registry: &Registry, report: &mut Report) {
        check::run(registry, report);
    }

    fn identifier(&self, declared: &Declaration) -> String {
        declared.rust().bare().to_owned()
    }

    fn derive(&self, name: &str, item: Item) -> String {
        RustName::derive(name, Case::of(item)).bare().to_owned()
    }

    fn constructor_call(&self, registry: &Registry, entry: &Entry) -> String {
        calls::constructor_call(registry, entry)
    }

    fn operation(&self, name: &str) -> String {
        name.into()
    }

    fn usage(&self, registry: &Registry, entry: &Entry) -> Vec<String> {
        calls::usage(registry, entry)
    }

    fn near_cache(&self, service: &Service) -> String {
        names::near_cache_type(service)
    }
}

/// What becomes one run of items in the file.
enum Unit<'a> {
    Type(TypeId),
    Prefix,
    Entry(EntryId),
    Keyspace { channels: bool },
    Script(&'a Script),
    NearCache(&'a Service, &'a NearCache),
}

pub(crate) fn module(registry: &Registry, subset: &Subset<'_>) -> String {
    #[derive(Serialize)]
    struct File {
        header: String,
    }
    let units: Vec<_> =
        (subset.types.iter().copied().map(Unit::Type))
            .chain((!registry.prefix.params.is_empty()).then_some(Unit::Prefix))
            .chain(subset.patterns.iter().copied().map(Unit::Entry))
            .chain([false, true].map(|channels| Unit::Keyspace { channels }))
            .chain(subset.scripts.iter().map(|&id| Unit::Script(&registry[id])))
            .chain(subset.services.iter().filter_map(|&service| {
                Some(Unit::NearCache(service, service.near_cache.as_ref()?))
            }))
            .collect();
    let printer = Printer::new(registry, subset);
    let items = parallel::map(&units, 50, |unit| {
        layout::items(&match *unit {
            Unit::Type(id) => types::declaration(&printer, id),
            Unit::Prefix => entries::prefix(&printer),
            Unit::Entry(id) => entries::entry(&printer, id),
            Unit::Keyspace { channels } => keyspace::declaration(&printer, channels),
            Unit::Script(script) => scripts::declaration(&printer, script),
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
