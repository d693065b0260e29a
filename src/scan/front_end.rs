//! All that the analysis needs to know about one language.

use std::path::Path;
use std::sync::Arc;

use super::ir::Module;
use super::template::Style;
use crate::diagnostic::Source;
use crate::syntax::normalize;
use crate::targets::Language;

/// An offset and a reason.
pub(super) type SyntaxError = (usize, String);

/// A language's parser, and the table of its standard library and its Redis clients.
pub(super) struct FrontEnd {
    /// Knows what generated code calls things.
    pub target: &'static dyn Language,
    pub extensions: &'static [&'static str],
    /// What begins a line comment.
    pub comment: &'static str,
    pub lower: fn(&Arc<Source>) -> Result<Module, SyntaxError>,
    pub resolver: for<'a> fn(&'a [Module]) -> Box<dyn Resolver + 'a>,
    /// Whether a declared type is the whole truth about a value, and checks what is parsed into it.
    pub has_static_types: bool,
    /// Whether an import can bring in names without listing them.
    pub imports_globs: bool,
    /// What a function or a method of the standard library does.
    pub builtin: fn(&str) -> Option<Builtin>,
    /// The method that turns an object into text.
    pub to_string: &'static str,
    /// The calls whose bare literals are messages for people.
    pub message_calls: &'static str,
    /// Each JSON parser, as its module and its name.
    pub json_parsers: &'static [(&'static str, &'static str)],
    pub clients: Clients,
}

/// How a language's Redis clients are used. Spaces separate the names in each list.
pub(super) struct Clients {
    /// The command that a method sends, in any letter case, if it is not the method's own name.
    pub command: fn(&str) -> Option<&str>,
    /// What a file must name to send a command. If there is none, each command is a `raw-client`.
    pub api: &'static [(ApiKind, &'static str)],
    /// The methods that take a command as its words.
    pub raw_methods: &'static str,
    /// The methods that add a word to such a command.
    pub add_word: &'static str,
    /// The method that gives a script one of its keys.
    pub add_key: &'static str,
    /// The functions and types whose commands can be chained.
    pub pipelines: &'static str,
    /// The methods that return a reply or a message, by the start of their names.
    pub reply_methods: &'static str,
    /// What follows a `get` that can fail, as a client's can and a map's cannot.
    pub after_fallible: &'static str,
    /// What a client's glob import brings in, besides its `api`.
    pub types: &'static str,
    /// The last words of names that suggest a client, and do not prove it.
    pub weak_names: &'static str,
}

/// A part of a client's API.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ApiKind {
    /// With it in scope, a connection has a method for each command.
    Trait,
    /// It builds one command, which may take no key.
    Command,
    /// A pipeline or a script.
    Builder,
}

/// What a function of the standard library does with a text or a collection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Builtin {
    /// Returns its receiver, as far as keys and clients go.
    Identity,
    /// A function that returns its argument.
    Wrap,
    /// A function that returns a plain word as it is, and changes other text.
    Escape,
    /// Returns what its callback makes of each item.
    Map,
    /// Calls its callback with each item, and returns some of the items.
    Filter,
    /// Returns the items from an index on.
    Slice,
    Join,
    Concat,
    /// Fills in the placeholders of its receiver.
    Format(Style),
    /// Replaces up to this many matches.
    Replace(usize),
    Lowercase,
    Uppercase,
}

/// Finds what an import refers to.
pub(super) trait Resolver {
    /// `importer` is the path of a module.
    fn resolve(&self, importer: &str, specifier: &str) -> Import;

    /// Whether the project may use a Redis client although no scanned file imports one.
    fn may_use_redis(&self) -> bool {
        false
    }
}

pub(super) enum Import {
    Client,
    /// keyplan's runtime.
    Runtime,
    /// The module with this path, which need not be among the scanned ones.
    Module(String),
    External,
}

/// Whether `name` is one of `names`, which spaces separate.
pub(super) fn is_among(name: &str, names: &str) -> bool {
    !name.is_empty() && names.split_ascii_whitespace().any(|known| known == name)
}

/// `path` in one spelling, whatever the current folder and the system.
pub(super) fn absolute(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    normalize(&path).to_string_lossy().replace('\\', "/")
}

/// The path of a file's module. A file with one of the `index` names stands for its folder.
pub(super) fn module_path(source: &Source, index: &str) -> String {
    let path = absolute(&Path::new(&source.name).with_extension(""));
    let path = path.strip_suffix(".d").unwrap_or(&path);
    let folder = path.rsplit_once('/').filter(|(_, name)| is_among(name, index));
    folder.map_or(path, |(folder, _)| folder).to_owned()
}

/// Of the paths that are not the `importer`'s own, the one that shares most with it.
pub(super) fn nearest<'p>(importer: &str, paths: impl Iterator<Item = &'p str>) -> Option<&'p str> {
    let shared =
        |path: &&str| path.bytes().zip(importer.bytes()).take_while(|(a, b)| a == b).count();
    paths.filter(|&path| path != importer).max_by_key(shared)
}

/// `path`, and each folder above it.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}
