//! The view of a service's near cache.

use serde::Serialize;

use super::entries::{millis, pattern};
use super::printer::{Printer, array, flag, size, string};
use super::{docs, names};
use crate::markdown::code;
use crate::model::{Mode, NearCache, Service};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    docs: Vec<String>,
    name: String,
    key_types: Vec<String>,
    takes_prefix: bool,
    spec: Vec<String>,
}

pub(super) fn declaration(printer: Printer<'_>, service: &Service, cache: &NearCache) -> String {
    let entries = || cache.entries.iter().map(|&id| &printer.registry[id]);
    let takes_prefix = entries().any(|entry| entry.takes_prefix());
    let prefixes = |after: bool| {
        let own = cache.prefixes.iter().filter(|prefix| prefix.after_prefix == after);
        array(own.map(|prefix| string(&prefix.text)))
    };
    let spec = [
        ("service", Some(string(service.name()))),
        ("mode", Some(string(if cache.mode == Mode::Keys { "keys" } else { "broadcast" }))),
        flag("writeThrough", cache.write_through),
        ("maxSize", Some(size(cache.max_size as usize))),
        ("maxAge", Some(millis(cache.max_age))),
        ("prefixes", Some(prefixes(false))),
        ("prefixesAfter", takes_prefix.then(|| prefixes(true))),
        ("prefix", takes_prefix.then(|| pattern(printer, &printer.registry.prefix))),
        ("entries", Some(array(entries().map(|entry| names::of(&entry.declared))))),
    ];
    let about = format!("The near cache of the service {}.", code(service.name()));
    let view = View {
        docs: docs(None, [about], None),
        name: names::near_cache(service),
        key_types: entries().map(names::key_type).collect(),
        takes_prefix,
        spec: spec
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}: {}", value?)))
            .collect(),
    };
    render("typescript/near_cache", &view)
}
