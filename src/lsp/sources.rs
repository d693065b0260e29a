//! What the server does in the application's own source.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use serde_json::Value;

use super::project::Project;
use super::protocol::location;
use crate::Error;
use crate::scan::{self, Baseline, Host, Scanned, language_of};

/// Scans the saved source on another thread, which then calls `done`.
pub(super) fn scan(project: &Project, done: impl FnOnce(Result<Scanned, Error>) + Send + 'static) {
    let registry = project.registry.clone().unwrap_or_default();
    let (path, roots) = (project.path.clone(), [project.root().to_owned()]);
    let run = move || {
        let mut baseline = Baseline::read(&path, registry.scan.baseline.as_deref())?;
        let mut scanned = scan::run(&registry, &roots, Host::CommandLine)?;
        baseline.apply(&mut scanned, &roots);
        Ok(scanned)
    };
    std::thread::spawn(move || {
        let failed = |_| Err(Error::failed("the scan failed", "run `keyplan scan` to see why"));
        done(catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(failed));
    });
}

/// The declaration that gives generated code the name at `offset`.
pub(super) fn definition(
    project: &Project,
    file: &Path,
    text: &str,
    offset: usize,
) -> Option<Value> {
    let (language, registry) = (language_of(file)?, project.registry.as_ref()?);
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let start = text[..offset].trim_end_matches(is_in_name).len();
    let name = text[start..].split(|c| !is_in_name(c)).next()?;
    let entries = registry.entries.iter().map(|entry| &entry.declared);
    let types = registry.types.iter().map(|named| &named.declared);
    let scripts = registry.scripts.iter().map(|script| &script.declared);
    let declared =
        entries.chain(types).chain(scripts).find(|it| language.identifier(it) == name)?;
    Some(location(&declared.span))
}
