//! The view of a service's near cache.

use serde::Serialize;

use super::docs;
use super::literals::{duration, number, string, strings};
use super::names::{Named, near_cache_type};
use crate::markdown::code;
use crate::model::{NearCache, Registry, Service, Transport};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    docs: String,
    name: String,
    takes_prefix: bool,
    service: String,
    mode: String,
    redirect: bool,
    write_through: bool,
    max_size: String,
    max_age: String,
    prefixes: String,
    prefixes_after: String,
    entries: String,
}

pub(super) fn declaration(registry: &Registry, service: &Service, cache: &NearCache) -> String {
    let entries = || cache.entries.iter().map(|&id| &registry[id]);
    let names: Vec<_> = entries().map(|entry| entry.declared.rust().to_string()).collect();
    let links: Vec<_> = names.iter().map(|name| format!("[`{name}`]")).collect();
    let about = format!(
        "The near cache of the service {}. It holds {} in memory.",
        code(service.name()),
        links.join(", ")
    );
    let prefixes = |after: bool| {
        strings(
            cache
                .prefixes
                .iter()
                .filter(|prefix| prefix.after_prefix == after)
                .map(|prefix| &*prefix.text),
        )
    };
    let view = View {
        docs: docs(None, [about]),
        name: near_cache_type(service),
        takes_prefix: entries().any(|entry| entry.takes_prefix()),
        service: string(service.name()),
        mode: format!("{:?}", cache.mode),
        redirect: cache.transport == Transport::Redirect,
        write_through: cache.write_through,
        max_size: number(cache.max_size),
        max_age: duration(cache.max_age),
        prefixes: prefixes(false),
        prefixes_after: prefixes(true),
        entries: names.join(", "),
    };
    render("rust/near_cache", &view)
}
