//! From files to a checked registry.

use std::path::Path;

use crate::{Error, Registry, Report, check, syntax};

/// Returns the registry with its warnings. Each phase reports all that it can before the next begins.
pub(crate) fn from(path: &Path, files: &dyn syntax::Files) -> Result<(Registry, Report), Error> {
    let mut report = Report::default();
    let parsed =
        syntax::read(path, files, &mut report).map_err(|error| Error::io("read", path, &error))?;
    let registry = parsed.and_then(|parsed| check::run(parsed, &mut report));
    report.tidy();
    match registry {
        Some(registry) => Ok((registry, report)),
        None => Err(Error::Findings(report)),
    }
}
