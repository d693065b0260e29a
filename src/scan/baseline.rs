//! The baseline: findings that are known, so that only new ones fail.
//!
//! A finding is recorded by its file, its rule and its content, never by its line.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::Scanned;
use super::files::relative;
use crate::text::{count, quoted};
use crate::{Error, Finding, Level};

/// How often each content occurs, by file and then by rule.
type Counts = BTreeMap<String, BTreeMap<String, BTreeMap<String, u32>>>;

pub(crate) struct Baseline {
    pub path: PathBuf,
    counts: Counts,
}

/// The rule and the content by which a finding is known.
fn identity(finding: &Finding) -> (&'static str, String) {
    match (&finding.pattern, finding.span()) {
        // It stays known when its entry is declared, and when a parameter is renamed.
        (Some(pattern), _) => ("key", super::shape(pattern)),
        (None, span) => {
            let words = span.map_or("", |span| span.line_text()).split_whitespace();
            (finding.rule, words.collect::<Vec<_>>().join(" ").chars().take(200).collect())
        }
    }
}

impl Baseline {
    /// Without a `configured` path, it is beside the `registry`. A missing file has no findings.
    pub fn read(registry: &Path, configured: Option<&Path>) -> Result<Self, Error> {
        let path =
            configured.map_or_else(|| registry.with_file_name("scan-baseline.json"), Into::into);
        let counts = match std::fs::read_to_string(&path) {
            Ok(text) if text.trim().is_empty() => Counts::new(),
            Ok(text) => {
                serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                    let message = format!("`{}` is not a baseline: {error}", path.display());
                    Error::failed(
                        message,
                        "mend it, or delete it and run `keyplan scan --write-baseline`",
                    )
                })?
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Counts::new(),
            Err(error) => return Err(Error::io("read", &path, &error)),
        };
        Ok(Self { path, counts })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn file_of(&self, finding: &Finding) -> String {
        finding
            .span()
            .map(|it| relative(self.folder(), it.source.name.as_ref()))
            .unwrap_or_default()
    }

    /// Takes out the records of the files at or below `paths`.
    fn take(&mut self, paths: &[PathBuf]) -> Counts {
        let roots: Vec<_> = paths.iter().map(|path| super::front_end::absolute(path)).collect();
        let folder = self.folder().to_owned();
        let is_scanned = |file: &String| {
            let file = PathBuf::from(super::front_end::absolute(&folder.join(file)));
            roots.iter().any(|root| file.starts_with(root))
        };
        self.counts.extract_if(.., |file, _| is_scanned(file)).collect()
    }

    /// Removes the known findings of a scan of `paths`. Returns a warning for each record that is left.
    pub fn apply(&mut self, scanned: &mut Scanned, paths: &[PathBuf]) -> Vec<Finding> {
        let (mut left, before) = (self.take(paths), scanned.report.findings.len());
        scanned.report.findings.retain(|finding| {
            let (rule, content) = identity(finding);
            let known = left
                .get_mut(&self.file_of(finding))
                .and_then(|it| it.get_mut(rule)?.get_mut(&content));
            known.filter(|count| **count > 0).map(|count| *count -= 1).is_none()
        });
        scanned.known = before - scanned.report.findings.len();
        let fixed = left.into_iter().filter_map(|(file, rules)| {
            let fixed: Vec<_> =
                rules.into_values().flatten().filter(|&(_, count)| count > 0).collect();
            let total = count(fixed.iter().map(|it| it.1 as usize).sum(), "fixed finding");
            let message = format!(
                "the baseline still lists {total} of {}, such as {}",
                quoted(&file),
                quoted(&fixed.first()?.0)
            );
            let help =
                Some("run `keyplan scan --write-baseline`, so that they cannot come back".into());
            Some(Finding { help, ..Finding::new(Level::Warning, "stale-baseline", message) })
        });
        fixed.collect()
    }

    /// The text of a baseline in which the files at or below `paths` have these `findings`.
    pub fn with(&mut self, findings: &[Finding], paths: &[PathBuf]) -> String {
        self.take(paths);
        for finding in findings {
            let (rule, content) = identity(finding);
            let rules = self.counts.entry(self.file_of(finding)).or_default();
            *rules.entry(rule.into()).or_default().entry(content).or_default() += 1;
        }
        serde_json::to_string_pretty(&self.counts).expect("counts are plain data") + "\n"
    }
}
