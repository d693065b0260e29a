//! Finds the module that an import names.
//!
//! It reads no configuration. `app.keys` means the nearest module whose path ends that way, and
//! starts in a folder that is no package itself.

use foldhash::{HashMap, HashSet};

use super::PACKAGES;
use crate::scan::front_end::{Import, Resolver, ancestors, is_among, nearest};
use crate::scan::ir::Module;

/// The paths that can begin an import, by their last name.
pub(super) struct Imports<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Imports<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        let inits = modules.iter().filter(|module| module.source.name.ends_with("__init__.py"));
        let packages: HashSet<_> = inits.map(|module| &*module.path).collect();
        let (mut seen, mut starts) = (HashSet::default(), HashMap::<_, Vec<_>>::default());
        for path in modules.iter().flat_map(|it| ancestors(&it.path)).filter(|it| seen.insert(*it))
        {
            if let Some((_, name)) = path.rsplit_once('/').filter(|it| !packages.contains(it.0)) {
                starts.entry(name).or_default().push(path);
            }
        }
        Self(starts)
    }
}

impl Resolver for Imports<'_> {
    /// A specifier has `/` for its dots. A relative one has been made absolute.
    fn resolve(&self, importer: &str, specifier: &str) -> Import {
        let (first, rest) = specifier.split_at(specifier.find('/').unwrap_or(specifier.len()));
        match self
            .0
            .get(first)
            .and_then(|paths| nearest(&format!("{importer}/"), paths.iter().copied()))
        {
            _ if std::path::Path::new(specifier).is_absolute() => Import::Module(specifier.into()),
            _ if is_among(first, PACKAGES) => Import::Client,
            _ if first == "keyplan_runtime" => Import::Runtime,
            Some(start) => Import::Module(format!("{start}{rest}")),
            None => Import::External,
        }
    }
}
