//! Prints findings for people, for GitHub and for programs.

use std::fmt::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};
use serde::Serialize;

use super::{Edit, Finding, Level, Report, Span};
use crate::text::{count, visible, wrap};

/// How findings are printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Source snippets, as rustc prints them.
    Human,
    /// Like `Human`, with colours for a terminal.
    Colored,
    /// GitHub workflow annotations.
    Github,
    /// One JSON object.
    Json,
}

/// People stop reading long before this many; the other formats print all.
const MAX_SHOWN: usize = 200;
/// How much of a long line is kept on each side of a fault, in bytes.
const CONTEXT: usize = 200;

impl Report {
    /// The findings as text.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Human => self.snippets(&Renderer::plain()),
            Format::Colored => self.snippets(&Renderer::styled()),
            Format::Github => self.findings.iter().map(Finding::annotation).collect(),
            Format::Json => self.json_with(&()),
        }
    }

    /// One JSON object, with `findings` and the fields of `more`.
    pub(crate) fn json_with(&self, more: &impl Serialize) -> String {
        #[derive(Serialize)]
        struct Object<'a, T> {
            #[serde(flatten)]
            more: T,
            findings: Vec<Record<'a>>,
        }
        let object = Object { more, findings: self.findings.iter().map(Record::from).collect() };
        let json = serde_json::to_string_pretty(&object).expect("findings are plain data");
        crate::text::visible_json(&json) + "\n"
    }

    fn snippets(&self, renderer: &Renderer) -> String {
        let mut shown: Vec<_> = self.findings.iter().collect();
        if shown.len() > MAX_SHOWN {
            shown.sort_by_key(|finding| finding.level);
        }
        let mut text = String::new();
        for finding in shown.iter().take(MAX_SHOWN) {
            let _ = writeln!(text, "{}\n", renderer.render(&[finding.group()]));
        }
        if shown.len() > MAX_SHOWN {
            let more = count(shown.len() - MAX_SHOWN, "more finding");
            let _ = writeln!(text, "{more} not shown; `--format json` has them all\n");
        }
        text
    }
}

impl Finding {
    fn group(&self) -> Group<'_> {
        let level = match self.level {
            Level::Error => annotate_snippets::Level::ERROR,
            Level::Warning => annotate_snippets::Level::WARNING,
        };
        let title = match self.count {
            // An audit's title holds all of its story, and is read at a terminal.
            Some(_) => {
                let lead = " ".repeat("warning[]: ".len() + self.rule.len());
                level.secondary_title(
                    wrap(&self.message, &lead).replace(&lead, "").trim_end().to_owned(),
                )
            }
            None => level.primary_title(visible(&self.message)),
        };
        let mut group = Group::with_title(title.id(self.rule));
        let near = |a: &(Span, String), b: &(Span, String)| {
            a.0.source.name == b.0.source.name
                && a.0.range().start.abs_diff(b.0.range().start) < 10 * CONTEXT
        };
        for labels in self.labels.chunk_by(near) {
            group = group.element(self.snippet(labels));
        }
        let notes = self.notes.iter().map(|note| (annotate_snippets::Level::NOTE, note));
        let help = self.help.iter().map(|help| (annotate_snippets::Level::HELP, help));
        group.elements(notes.chain(help).map(|(level, text)| {
            level.message(text.split('\n').map(visible).collect::<Vec<_>>().join("\n"))
        }))
    }

    /// The lines around `labels`, which lie near each other in one file.
    fn snippet<'a>(
        &self,
        labels: &'a [(Span, String)],
    ) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
        let source = &labels[0].0.source;
        let marks: Vec<_> = labels.iter().map(|(span, _)| first_line_of(span)).collect();
        let start = marks.iter().map(|mark| mark.start).min().unwrap_or(0);
        let end = marks.iter().map(|mark| mark.end).max().unwrap_or(0);
        let from =
            source.line_range(source.line_of(start)).start.max(start.saturating_sub(CONTEXT));
        let to = source.line_range(source.line_of(end)).end.min(end + CONTEXT).max(end);
        let shown = source.span(from..to).range();
        let annotations = labels.iter().zip(marks).map(|((span, label), mark)| {
            let primary = self.span() == Some(span);
            let kind = if primary { AnnotationKind::Primary } else { AnnotationKind::Context };
            let label = (!label.is_empty()).then(|| visible(label));
            kind.span(mark.start - shown.start..mark.end - shown.start).label(label)
        });
        // The renderer shows C0 controls as pictures. C1 controls become text of the same length.
        let text = source.text[shown.clone()].replace(|c| ('\u{80}'..'\u{a0}').contains(&c), "¿");
        Snippet::source(text)
            .path(visible(&source.name))
            .line_start(source.line_of(shown.start))
            .annotations(annotations)
    }

    fn annotation(&self) -> String {
        let mut properties = String::new();
        if let Some(span) = self.span() {
            let file = github_property(&from_workspace(&span.source.name));
            properties = format!("file={file},line={},col={},", span.line(), span.column());
        }
        let lines = std::iter::once(&self.message).chain(&self.notes).chain(&self.help);
        let message = lines.map(String::as_str).collect::<Vec<_>>().join("\n");
        let level = if self.level == Level::Error { "error" } else { "warning" };
        format!("::{level} {properties}title={}::{}\n", self.rule, github_data(&message))
    }
}

/// The part of a span that is underlined.
fn first_line_of(span: &Span) -> Range<usize> {
    let Range { start, end } = span.range();
    let end = end.min(span.source.line_range(span.line()).end).min(start + CONTEXT);
    span.source.span(start..end).range()
}

/// A path as GitHub wants it: from the workspace, or else from the top of the repository.
fn from_workspace(name: &str) -> String {
    let relative = || {
        let path = std::path::absolute(name).ok()?;
        // The file itself may be missing.
        let folder = path.ancestors().skip(1).find(|folder| folder.exists())?;
        let path = folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?);
        let workspace = std::env::var_os("GITHUB_WORKSPACE")
            .and_then(|folder| std::fs::canonicalize(folder).ok());
        let repository = || path.ancestors().find(|folder| folder.join(".git").exists());
        let top = workspace.as_deref().filter(|top| path.starts_with(top)).or_else(repository)?;
        Some(path.strip_prefix(top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
    };
    relative().unwrap_or_else(|| name.to_owned())
}

/// An annotation that is neither an error nor a warning.
pub(crate) fn github_notice(title: &str, message: &str) -> String {
    format!("::notice title={}::{}\n", github_property(title), github_data(message))
}

fn github_data(text: &str) -> String {
    text.split('\n').map(|line| visible(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A")
}

fn github_property(text: &str) -> String {
    github_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// A finding as JSON.
#[derive(Serialize)]
struct Record<'a> {
    rule: &'a str,
    level: Level,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<&'a str>,
    #[serde(flatten)]
    place: Option<Place<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related: Vec<Place<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Replacement<'a>>,
}

#[derive(Serialize)]
struct Replacement<'a> {
    #[serde(flatten)]
    start: Place<'a>,
    end_line: usize,
    end_column: usize,
    text: &'a str,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: usize,
    column: usize,
}

impl<'a> From<&'a Span> for Place<'a> {
    fn from(span: &'a Span) -> Self {
        Self { file: &span.source.name, line: span.line(), column: span.column() }
    }
}

impl<'a> From<&'a Edit> for Replacement<'a> {
    fn from(Edit { span, text }: &'a Edit) -> Self {
        let end = span.end();
        Self { start: span.into(), end_line: end.line(), end_column: end.column(), text }
    }
}

impl<'a> From<&'a Finding> for Record<'a> {
    fn from(finding: &'a Finding) -> Self {
        let mut places = finding.labels.iter().map(|(span, _)| Place::from(span));
        Self {
            rule: finding.rule,
            level: finding.level,
            message: &finding.message,
            entry: finding.entry.as_deref(),
            pattern: finding.pattern.as_deref(),
            place: places.next(),
            witness: finding.witness.as_deref(),
            count: finding.count,
            notes: &finding.notes,
            help: finding.help.as_deref(),
            related: places.collect(),
            fix: finding.fix.as_ref().map(Replacement::from),
        }
    }
}
