//! Everything about TypeScript.
//!
//! The module only declares: types for the compiler, and descriptions that `keyplan-runtime` runs.

mod calls;
mod entries;
mod externs;
mod input;
mod literal;
mod names;
mod near_cache;
mod operations;
mod printer;
mod regex;
mod scripts;
mod types;

use serde::Serialize;

use super::{Language, header, render};
use crate::diagnostic::Report;
use crate::model::{Declaration, Entry, Item, Registry, Service, Subset};
use crate::{markdown, parallel};
use printer::Printer;

pub(crate) struct TypeScript;

impl Language for TypeScript {
    fn name(&self) -> &'static str {
        "TypeScript"
    }

    fn is_generated(&self, registry: &Registry) -> bool {
        registry.outputs.contains_key("typescript")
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
        names::constructor_call(entry)
    }

    fn operation(&self, name: &str) -> String {
        calls::operation(name)
    }

    fn usage(&self, _: &Registry, entry: &Entry) -> Vec<String> {
        calls::usage(entry)
    }

    fn near_cache(&self, service: &Service) -> String {
        names::near_cache(service)
    }
}

pub(crate) fn module(registry: &Registry, subset: &Subset<'_>) -> String {
    #[derive(Serialize)]
    struct File {
        header: String,
        imports: Vec<String>,
        items: Vec<String>,
    }
    let printer = Printer { registry, subset };
    let (types, entries) = (Vec::from_iter(&subset.types), Vec::from_iter(&subset.patterns));
    let mut items = parallel::map(&types, 200, |&&id| types::declaration(printer, id));
    items.extend(entries::prefix(printer));
    items.extend(parallel::map(&entries, 200, |&&id| entries::entry(printer, id)));
    items.extend(subset.scripts.iter().map(|&id| scripts::declaration(printer, &registry[id])));
    items.extend(subset.services.iter().filter_map(|service| {
        Some(near_cache::declaration(printer, service, service.near_cache.as_ref()?))
    }));
    items.extend([false, true].map(|channels| entries::keyspace(printer, channels)));
    items.iter_mut().for_each(|item| *item = item.trim().to_owned());
    let schemas = types.iter().filter_map(|&&id| externs::Import::of(&registry[id].declared));
    let imports = schemas.map(|schema| schema.statement()).collect();
    render("typescript/file", &File { header: header(), imports, items }).trim_end().to_owned()
        + "\n"
}

/// The lines of a doc comment: the user's description as plain text, paragraphs that are already
/// Markdown, and the reason for `@deprecated`.
fn docs(
    description: Option<&str>,
    more: impl IntoIterator<Item = String>,
    deprecated: Option<&str>,
) -> Vec<String> {
    // Users' text must neither end the comment nor begin a tag.
    let inert = |text: String| text.replace("*/", "*\\/").replace('@', "\\@");
    let paragraphs = description.map(markdown::paragraphs).into_iter().chain(more).map(inert);
    let tag = deprecated.map(|reason| format!("@deprecated {}", inert(markdown::cell(reason))));
    let text = paragraphs.chain(tag).collect::<Vec<_>>().join("\n\n");
    match text.lines().collect::<Vec<_>>()[..] {
        [] => Vec::new(),
        [line] => vec![format!("/** {line} */")],
        ref lines => {
            let body = lines.iter().map(|line| format!(" * {line}").trim_end().to_owned());
            ["/**".to_owned()].into_iter().chain(body).chain([" */".to_owned()]).collect()
        }
    }
}
