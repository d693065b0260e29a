//! The fix for an undeclared key: an entry, as `init --from-source` would draft it.

use std::path::Path;

use serde_json::Value;

use super::diagnostics::{quick_fix, within};
use super::project::{Buffers, Project};
use super::protocol::Range;
use crate::Finding;
use crate::diagnostic::{Edit, Span};
use crate::syntax::symbols::entries_field;
use crate::text::quoted;
use crate::tools::draft;

pub(super) fn actions(project: &Project, buffers: &Buffers, file: &Path, range: Range) -> Value {
    let action = |(finding, span): (&Finding, &Span)| {
        let pattern = finding.pattern.as_ref().filter(|_| finding.rule == "undeclared-key")?;
        let edit = [insertion(project, &entry(project, span)?)?];
        let title = format!("Declare {} in the registry", quoted(pattern));
        project
            .error_after(&edit, buffers)
            .is_none()
            .then(|| quick_fix(title, finding, span, &edit[0]))
    };
    within(&project.scanned.report.findings, file, range).filter_map(action).collect()
}

/// The lines of an entry for the key that is built at `site`, indented by two spaces.
fn entry(project: &Project, site: &Span) -> Option<Vec<String>> {
    let (registry, keys) = (project.registry.as_ref()?, &project.scanned.keys);
    let own = keys.iter().find(|key| key.site == *site)?;
    let family: Vec<_> = keys.iter().filter(|key| key.literals == own.literals).cloned().collect();
    let yaml = draft::run(&family, None, false).ok()?.yaml;
    // The draft's comments name the source file.
    let yaml = yaml.replace(&project.root().join("").display().to_string(), "");
    let (_, entries) = yaml.split_once("\nentries:\n")?;
    let mut lines: Vec<_> =
        entries.lines().take_while(|line| line.starts_with(' ')).map(str::to_owned).collect();
    let drafted = lines.first()?.trim().strip_suffix(':')?;
    let mut names =
        [drafted.to_owned()].into_iter().chain((2..).map(|number| format!("{drafted}_{number}")));
    let name = names.find(|name| registry.entries.iter().all(|entry| entry.name() != name))?;
    lines[0] = format!("  {name}:");
    // The source spells the whole key.
    lines.extend((!registry.prefix.is_empty()).then(|| "    prefix: false".to_owned()));
    Some(lines)
}

/// Puts the entry first under `entries`, in the file's own indentation and line endings.
fn insertion(project: &Project, lines: &[String]) -> Option<Edit> {
    let (field, first) = entries_field(&project.documents)?;
    let source = &field.source;
    let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
    let step = " ".repeat(first.map_or(2, |name| name.column() - 1));
    let indent = |line: &String| {
        let text = line.trim_start();
        format!("{newline}{}{text}", step.repeat((line.len() - text.len()) / 2))
    };
    let end = source.line_range(field.line()).end;
    let empty = source.span(field.range().end..end).rfind(" {}").filter(|_| first.is_none());
    let span = empty.unwrap_or_else(|| source.span(end..end));
    Some(Edit { span, text: lines.iter().map(indent).collect() })
}
