//! `keyplan scan`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::args::Scan;
use super::output::Outcome;
use super::write::write_all;
use crate::scan::{self, Baseline, Host};
use crate::text::count;
use crate::{Error, Registry, Report};

/// How many families the summary for people shows.
const MAX_SHOWN: usize = 30;

/// The findings about one entry, or about one pattern that no entry declares.
#[derive(Serialize)]
struct Family<'a> {
    pattern: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<&'a str>,
    places: usize,
}

/// `path` is where the registry is, or would be.
pub(super) fn run(registry: &Registry, path: &Path, options: &Scan) -> Result<Outcome, Error> {
    let mut baseline = Baseline::read(path, registry.scan.baseline.as_deref())?;
    let mut scanned = scan::run(registry, &options.paths, Host::CommandLine)?;
    let mut status = vec![format!("scanned {}", count(scanned.files, "file"))];
    if options.write_baseline {
        let findings = std::mem::take(&mut scanned.report).findings;
        let text = baseline.with(&findings, &options.paths);
        write_all([(&*baseline.path, &*text)].into_iter())?;
        status.push(format!(
            "recorded {} in {}",
            count(findings.len(), "finding"),
            baseline.path.display()
        ));
        scanned.known = findings.len();
    } else {
        let stale = baseline.apply(&mut scanned, &options.paths);
        scanned.report.findings.extend(stale);
        if scanned.known > 0 {
            status.push(format!(
                "left out {} that the baseline lists",
                count(scanned.known, "finding")
            ));
        }
    }
    let families = families(registry, &scanned.report);
    let outcome = Outcome::default()
        .summary(summary(&families, scanned.unknown_keys))
        .field("families", &families)
        .field("scanned", scanned.files)
        .field("in_baseline", scanned.known)
        .field("unknown_keys", scanned.unknown_keys);
    let mut outcome = status.into_iter().fold(outcome, Outcome::status);
    outcome.report = scanned.report;
    Ok(outcome)
}

/// The families with the most places come first.
fn families<'a>(registry: &Registry, report: &'a Report) -> Vec<Family<'a>> {
    let mut families = BTreeMap::new();
    for finding in &report.findings {
        let (Some(pattern), entry) = (&finding.pattern, finding.entry.as_deref()) else { continue };
        let family =
            families.entry(entry.ok_or_else(|| scan::shape(pattern))).or_insert_with(|| {
                let declared = registry.entries.iter().find(|it| Some(it.name()) == entry);
                let pattern = declared.map_or_else(|| pattern.clone(), |it| it.pattern.to_string());
                Family { pattern, entry, places: 0 }
            });
        family.places += 1;
    }
    let mut families: Vec<_> = families.into_values().collect();
    families.sort_by_key(|family| Reverse(family.places));
    families
}

fn summary(families: &[Family<'_>], unknown_keys: usize) -> Vec<String> {
    let Some(_) = families.first() else { return Vec::new() };
    let mut lines = vec!["places  hand-written key".to_owned()];
    for Family { pattern, entry, places } in families.iter().take(MAX_SHOWN) {
        lines.push(format!("{places:>6}  {pattern}  ({})", entry.unwrap_or("undeclared")));
    }
    if families.len() > MAX_SHOWN {
        lines
            .push(format!("and {} more; `--format json` has them all", families.len() - MAX_SHOWN));
    }
    if unknown_keys > 0 {
        lines.push(format!("the source shows no key for {}", count(unknown_keys, "command")));
    }
    lines
}
