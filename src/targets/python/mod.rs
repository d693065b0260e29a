//! Everything about Python.
//!
//! The module only declares: classes for the type checker, and the declarations that the engine
//! runs, as JSON.

mod calls;
mod declarations;
mod entries;
mod externs;
mod names;
mod operations;
mod printer;
mod scripts;
mod signature;
#[cfg(test)]
mod stubs;
mod types;

use serde::Serialize;

use super::{Language, header, render};
use crate::diagnostic::Report;
use crate::model::{Declaration, Entry, Item, Registry, Service, Subset};
use crate::parallel;
use declarations::Declarations;
use printer::Printer;

pub(crate) struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "Python"
    }

    fn is_generated(&self, registry: &Registry) -> bool {
        registry.outputs.contains_key("python")
    }

    fn check(&self, registry: &Registry, report: &mut Report) {
        names::check(registry, report);
        externs::check(registry, report);
    }

    fn identifier(&self, declared: &Declaration) -> String {
        names::of(declared)
    }

    fn derive(&self, name: &str, item: Item) -> String {
        names::derive(name, item)
    }

    fn constructor_call(&self, _: &Registry, entry: &Entry) -> String {
        calls::constructor_call(entry)
    }

    fn operation(&self, name: &str) -> String {
        if name == "consumer" { "consume" } else { name }.into()
    }

    fn usage(&self, _: &Registry, entry: &Entry) -> Vec<String> {
        calls::usage(entry)
    }

    fn near_cache(&self, service: &Service) -> String {
        names::near_cache(service)
    }
}

/// The modules of the standard library that generated code may use, each as `_name`.
const MODULES: [&str; 7] =
    ["builtins", "collections.abc", "dataclasses", "datetime", "enum", "typing", "uuid"];

pub(crate) fn module(registry: &Registry, subset: &Subset<'_>) -> String {
    #[derive(Serialize)]
    struct File {
        header: String,
        modules: Vec<String>,
        imports: Vec<String>,
        items: Vec<String>,
        declarations: Declarations,
    }
    let printer = Printer::new(registry, subset);
    let mut types = Vec::from_iter(subset.types.iter().copied());
    types.sort_by_key(|&id| types::rank(&registry[id]));
    let entries = Vec::from_iter(subset.patterns.iter().copied());
    let mut items = parallel::map(&types, 200, |&id| types::declaration(&printer, id));
    items.extend(parallel::map(&entries, 200, |&id| entries::entry(&printer, id)));
    items.extend([false, true].map(|channels| entries::keyspace(&printer, channels)));
    let scripts = subset.scripts.iter().enumerate();
    items.extend(scripts.map(|(place, &id)| scripts::declaration(&printer, place, &registry[id])));
    let services = subset.services.iter().filter(|service| service.near_cache.is_some());
    items
        .extend(services.enumerate().map(|(place, own)| entries::near_cache(&printer, place, own)));
    let items = Vec::from_iter(items.iter().map(|item| item.trim().to_owned()));
    let import = |module: &&str| {
        let alias = format!("_{}", module.rsplit('.').next().unwrap_or_default());
        let is_used = items.iter().any(|item| item.contains(&format!("{alias}.")));
        is_used.then(|| format!("import {module} as {alias}"))
    };
    let file = File {
        header: header(),
        modules: MODULES.iter().filter_map(import).collect(),
        imports: types.iter().filter_map(|&id| externs::import(&registry[id].declared)).collect(),
        items: items.iter().filter(|item| !item.is_empty()).cloned().collect(),
        declarations: Declarations::new(&printer),
    };
    render("python/file", &file).trim_end().to_owned() + "\n"
}
