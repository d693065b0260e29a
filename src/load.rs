//! From files to a checked registry.

use std::io;
use std::path::Path;

use crate::syntax::{Documents, Files};
use crate::{Error, Finding, Registry, Report, check, syntax};

pub(crate) const DEFAULT_REGISTRY: &str = "schema/registry.yaml";

/// All that can be said of a registry, whatever its faults.
pub(crate) struct Analysis {
    pub documents: Documents,
    /// If `report` has errors, it lacks what could not be read, and is only fit to be looked at.
    pub registry: Option<Registry>,
    pub report: Report,
}

/// Each phase reports all that it can before the next begins.
pub(crate) fn analyze(path: &Path, files: &dyn Files) -> io::Result<Analysis> {
    let mut report = Report::default();
    let (documents, parsed) = syntax::read(path, files, &mut report)?;
    let registry = parsed.map(|parsed| check::run(parsed, &mut report));
    // A declaration whose YAML does not parse seems empty, which is no further fault.
    let is_in_gap = |finding: &Finding| {
        finding.span().is_some_and(|span| documents.gaps.iter().any(|gap| gap.contains(span)))
    };
    report
        .findings
        .retain(|finding| matches!(finding.rule, "yaml" | "limit") || !is_in_gap(finding));
    report.tidy();
    Ok(Analysis { documents, registry, report })
}

/// Returns a valid registry with its warnings.
pub(crate) fn from(path: &Path, files: &dyn Files) -> Result<(Registry, Report), Error> {
    ignoring(|_| false, path, files)
}

/// Returns a registry that is deployed already. It may predate a rule, and cannot be edited.
#[cfg(feature = "cli")]
pub(crate) fn deployed(path: &Path, files: &dyn Files) -> Result<Registry, Error> {
    let is_policy =
        |rule: &str| rule == "undeclared-write" || check::lint_ids().any(|id| id == rule);
    Ok(ignoring(is_policy, path, files)?.0)
}

fn ignoring(
    is_ignored: fn(&str) -> bool,
    path: &Path,
    files: &dyn Files,
) -> Result<(Registry, Report), Error> {
    let Analysis { registry, mut report, .. } =
        analyze(path, files).map_err(|error| Error::io("read", path, &error))?;
    report.findings.retain(|finding| !is_ignored(finding.rule));
    match registry.filter(|_| !report.has_errors()) {
        Some(registry) => Ok((registry, report)),
        None => Err(Error::Findings(report)),
    }
}
