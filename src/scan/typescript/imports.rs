//! Finds the module that an import names.
//!
//! It reads no configuration. An alias such as `@/lib/redis` or `@shop/cache` means the nearest
//! module whose path ends that way.

use foldhash::HashMap;

use super::{PACKAGES, TYPESCRIPT};
use crate::scan::front_end::{Import, Resolver, absolute, ancestors, is_among, nearest};
use crate::scan::ir::Module;

/// The paths of the modules, by their last folder or name.
pub(super) struct Imports<'a>(HashMap<&'a str, Vec<&'a str>>);

/// The steps of a path from its end, without those that a package's name leaves out.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').filter(|step| !matches!(*step, "src" | "dist" | ""))
}

impl<'a> Imports<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        let mut paths = HashMap::<_, Vec<_>>::default();
        for Module { path, .. } in modules {
            paths.entry(steps(path).next().unwrap_or_default()).or_default().push(path.as_str());
        }
        Self(paths)
    }
}

impl Resolver for Imports<'_> {
    /// A relative specifier has been made absolute by [`specifier`].
    fn resolve(&self, importer: &str, specifier: &str) -> Import {
        if ancestors(specifier).any(|package| is_among(package, PACKAGES)) {
            return Import::Client;
        } else if specifier.starts_with("keyplan-runtime") {
            return Import::Runtime;
        } else if std::path::Path::new(specifier).is_absolute() {
            return Import::Module(specifier.into());
        }
        let is_alias =
            |step: &&str| step.starts_with(['@', '~', '$']) && specifier.starts_with(step);
        let mut wanted: Vec<_> = steps(specifier).filter(|step| !is_alias(step)).collect();
        if wanted.is_empty() {
            wanted.push(specifier);
        }
        wanted.iter_mut().for_each(|step| *step = step.trim_start_matches(['@', '~', '$', '#']));
        let fits = |path: &&str| steps(path).take(wanted.len()).eq(wanted.iter().copied());
        let fitting = self.0.get(wanted[0]).into_iter().flatten().copied().filter(fits);
        nearest(importer, fitting).map_or(Import::External, |path| Import::Module(path.into()))
    }
}

/// What the file `importer` means by `written`, without an extension or a last `index`.
pub(super) fn specifier(importer: &str, written: &str) -> String {
    let is_code = |(_, extension): &(&str, &str)| TYPESCRIPT.extensions.contains(extension);
    let stem = written.rsplit_once('.').filter(is_code).map_or(written, |(stem, _)| stem);
    let stem = stem.strip_suffix("/index").unwrap_or(stem);
    if stem.starts_with('.') {
        absolute(&std::path::Path::new(importer).with_file_name(stem))
    } else {
        stem.to_owned()
    }
}
