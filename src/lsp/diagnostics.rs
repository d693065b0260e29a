//! Shows findings in the editor, and offers their fixes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::project::Project;
use super::protocol::{self, Range, file_of, location};
use super::workspace::Workspace;
use crate::diagnostic::{Edit, Span};
use crate::text::{quoted, visible};
use crate::{Finding, Level};

/// What the editor has been told.
#[derive(Default)]
pub(super) struct Published {
    by_file: BTreeMap<PathBuf, Vec<Value>>,
    /// The edited files, with their versions. Each gets an answer even if nothing has changed.
    awaited: BTreeMap<PathBuf, Option<i64>>,
}

impl Published {
    pub fn expect(&mut self, file: PathBuf, version: Option<i64>) {
        self.awaited.insert(file, version);
    }

    /// Sends what has changed.
    pub fn update(&mut self, workspace: &Workspace) {
        let mut by_file = BTreeMap::<PathBuf, Vec<Value>>::new();
        let mut seen = foldhash::HashSet::default();
        for project in workspace.projects.values() {
            // A scan also reads the source of the registries below its own.
            let is_own = |(_, span): &(&Finding, &Span)| {
                workspace.owner_of(file_of(span)).is_some_and(|owner| owner.path == project.path)
            };
            let all = placed(&project.report.findings)
                .chain(placed(&project.scanned.report.findings).filter(is_own));
            // Two registries can include one file.
            for (finding, span) in all.filter(|&(finding, _)| seen.insert(finding)) {
                by_file
                    .entry(file_of(span).to_owned())
                    .or_default()
                    .push(diagnostic(finding, span));
            }
        }
        let mut due = std::mem::take(&mut self.awaited);
        due.retain(|file, _| workspace.reader_of(file).is_some());
        for file in by_file.keys().chain(self.by_file.keys()) {
            if by_file.get(file) != self.by_file.get(file) {
                due.entry(file.clone()).or_default();
            }
        }
        for (file, version) in due {
            let diagnostics = by_file.get(&file).map_or(&[][..], Vec::as_slice);
            let mut params = json!({ "uri": protocol::uri(&file), "diagnostics": diagnostics });
            if let Some(version) = version {
                params["version"] = version.into();
            }
            protocol::notify("textDocument/publishDiagnostics", params);
        }
        self.by_file = by_file;
    }
}

fn placed(findings: &[Finding]) -> impl Iterator<Item = (&Finding, &Span)> {
    findings.iter().filter_map(|finding| Some((finding, finding.span()?)))
}

/// The findings that touch `range` of `file`.
pub(super) fn within<'a>(
    findings: &'a [Finding],
    file: &'a Path,
    range: Range,
) -> impl Iterator<Item = (&'a Finding, &'a Span)> {
    placed(findings)
        .filter(move |(_, span)| file_of(span) == file && Range::of(span).touches(range))
}

fn diagnostic(finding: &Finding, span: &Span) -> Value {
    let label = finding.labels.iter().take(1).map(|(_, label)| label).filter(|it| !it.is_empty());
    let parts =
        [&finding.message].into_iter().chain(label).chain(&finding.notes).chain(&finding.help);
    let lines: Vec<_> = parts.flat_map(|part| part.split('\n')).map(visible).collect();
    let related = finding.labels.iter().skip(1).map(|(span, label)| {
        let label = if label.is_empty() { "see this too" } else { label };
        json!({ "location": location(span), "message": visible(label) })
    });
    json!({
        "range": Range::of(span),
        "severity": if finding.level == Level::Error { 1 } else { 2 },
        "code": finding.rule,
        "source": "keyplan",
        "message": lines.join("\n"),
        "relatedInformation": related.collect::<Vec<_>>(),
    })
}

pub(super) fn quick_fix(title: String, finding: &Finding, span: &Span, edit: &Edit) -> Value {
    json!({
        "title": visible(&title),
        "kind": "quickfix",
        "isPreferred": true,
        "diagnostics": [diagnostic(finding, span)],
        "edit": protocol::workspace_edit(std::slice::from_ref(edit)),
    })
}

pub(super) fn fixes(project: &Project, file: &Path, range: Range) -> Value {
    let action = |(finding, span): (&Finding, &Span)| {
        let edit = finding.fix.as_ref()?;
        let title = format!("Replace {} with {}", quoted(edit.span.text()), quoted(&edit.text));
        Some(quick_fix(title, finding, span, edit))
    };
    within(&project.report.findings, file, range).filter_map(action).collect()
}
