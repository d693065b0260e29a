//! Findings: what is wrong, where, and how to fix it.

mod render;
mod source;

use std::fmt;

pub use render::Format;
#[cfg(feature = "cli")]
pub(crate) use render::github_notice;
pub(crate) use source::{Source, Span};

use crate::text::{closest, quoted};

/// How serious a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The command fails.
    Error,
    /// The command fails only under `--deny-warnings`.
    Warning,
}

/// One thing that is wrong.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Finding {
    pub(crate) rule: &'static str,
    pub(crate) level: Level,
    pub(crate) message: String,
    pub(crate) entry: Option<String>,
    /// The key that the source spells, in the syntax of a registry.
    pub(crate) pattern: Option<String>,
    pub(crate) witness: Option<String>,
    pub(crate) count: Option<u64>,
    /// The first is the place of the fault.
    pub(crate) labels: Vec<(Span, String)>,
    pub(crate) notes: Vec<String>,
    pub(crate) help: Option<String>,
    pub(crate) fix: Option<Edit>,
}

/// New text for a stretch of a file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Edit {
    pub span: Span,
    pub text: String,
}

impl Finding {
    pub(crate) fn new(level: Level, rule: &'static str, message: impl Into<String>) -> Self {
        Self {
            rule,
            level,
            message: message.into(),
            entry: None,
            pattern: None,
            witness: None,
            count: None,
            labels: Vec::new(),
            notes: Vec::new(),
            help: None,
            fix: None,
        }
    }

    /// The id of the rule that was broken, such as `overlap`.
    pub fn rule(&self) -> &str {
        self.rule
    }

    /// How serious it is.
    pub fn level(&self) -> Level {
        self.level
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// A key that shows the fault.
    pub fn witness(&self) -> Option<&str> {
        self.witness.as_deref()
    }

    pub(crate) fn at(&mut self, span: &Span, label: impl Into<String>) -> &mut Self {
        self.labels.push((span.clone(), label.into()));
        self
    }

    pub(crate) fn label(&mut self, label: impl Into<String>) -> &mut Self {
        if let Some((_, text)) = self.labels.first_mut() {
            *text = label.into();
        }
        self
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) -> &mut Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the one right answer: `new` in the place of `old`, if `within` spells that.
    pub(crate) fn fix(&mut self, within: &Span, old: &str, new: &str) -> &mut Self {
        let span = within.rfind(old);
        self.fix = span.map(|span| Edit { span, text: new.to_owned() });
        self
    }

    /// Says that `typed`, at the place of the fault, most likely stands for `guess`.
    pub(crate) fn suggest(&mut self, typed: &str, guess: &str) -> &mut Self {
        let is_plain = guess.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if let Some(span) = self.span().cloned().filter(|_| is_plain) {
            self.fix(&span, typed, guess);
        }
        self.help(format!("did you mean `{guess}`?"))
    }

    pub(crate) fn entry(&mut self, name: &str) -> &mut Self {
        self.entry = Some(name.to_owned());
        self
    }

    pub(crate) fn span(&self) -> Option<&Span> {
        self.labels.first().map(|(span, _)| span)
    }
}

/// All the findings of one run.
#[derive(Clone, Default)]
pub struct Report {
    pub(crate) findings: Vec<Finding>,
}

impl Report {
    /// The findings, in the order of the files.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.count(Level::Error) > 0
    }

    pub(crate) fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    pub(crate) fn push(&mut self, finding: Finding) -> &mut Finding {
        self.findings.push_mut(finding)
    }

    pub(crate) fn error(
        &mut self,
        rule: &'static str,
        span: &Span,
        message: impl Into<String>,
    ) -> &mut Finding {
        self.push(Finding::new(Level::Error, rule, message)).at(span, "")
    }

    /// Reports a setting that the registry states, and that cannot take effect.
    pub(crate) fn no_effect(&mut self, span: &Span, message: impl Into<String>) -> &mut Finding {
        self.push(Finding::new(Level::Warning, "no-effect", message)).at(span, "")
    }

    /// Reports a name that refers to nothing, with the closest one that does.
    pub(crate) fn unknown_name<'a>(
        &mut self,
        rule: &'static str,
        noun: &str,
        span: &Span,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> &mut Finding {
        // Comparing each of thousands of bad names with thousands of good ones would be slow.
        let guess = (self.findings.len() < 200).then(|| closest(name, known)).flatten();
        let finding = self.error(rule, span, format!("there is no {noun} {}", quoted(name)));
        match guess {
            Some(guess) => finding.suggest(name, guess),
            None => finding,
        }
    }

    /// Names `entry` in each finding from the index `first` on.
    pub(crate) fn blame_since(&mut self, first: usize, entry: &str) {
        for finding in &mut self.findings[first..] {
            finding.entry(entry);
        }
    }

    /// Orders findings by place, and drops the copies that a YAML alias causes.
    pub(crate) fn tidy(&mut self) {
        let mut seen = foldhash::HashSet::default();
        self.findings.retain(|f| seen.insert((f.rule, f.message.clone(), f.labels.clone())));
        self.findings.sort_by(|a, b| a.span().map(Span::order).cmp(&b.span().map(Span::order)));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Format::Human))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
