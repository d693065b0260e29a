//! Prints what a command did, and returns the exit status.
//!
//! Results go to standard output. For people, findings and status lines go to standard error.

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value};

use super::args::{Arguments, Style};
use crate::text::{count, visible};
use crate::{Error, Finding, Format, Level, Report};

/// What a command that could run has to say.
#[derive(Default)]
pub(super) struct Outcome {
    pub report: Report,
    /// The result, for people.
    text: String,
    /// Set if `text` tells of every finding. GitHub's log then gets this in the place of `text`.
    log: Option<String>,
    /// Whether the findings kept the command from its job.
    could_not_run: bool,
    /// The result with its findings, for a pull request.
    markdown: String,
    /// The result, as fields of the JSON object.
    fields: Map<String, Value>,
    /// For people, after the findings.
    summary: Vec<String>,
    status: Vec<String>,
}

impl From<Report> for Outcome {
    fn from(report: Report) -> Self {
        Self { report, ..Self::default() }
    }
}

impl Outcome {
    pub fn text(mut self, text: impl AsRef<str>) -> Self {
        self.text += text.as_ref();
        self
    }

    pub fn findings_are_in_text(self, log: String) -> Self {
        Self { log: Some(log), ..self }
    }

    pub fn could_not_run(self) -> Self {
        Self { could_not_run: true, ..self }
    }

    pub fn markdown(self, markdown: String) -> Self {
        Self { markdown, ..self }
    }

    pub fn fields(mut self, object: &impl Serialize) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(object) {
            self.fields.extend(fields);
        }
        self
    }

    pub fn field(mut self, name: &str, value: impl Serialize) -> Self {
        self.fields.extend(
            serde_json::to_value(value)
                .ok()
                .filter(|value| !value.is_null())
                .map(|value| (name.to_owned(), value)),
        );
        self
    }

    pub fn summary(self, summary: Vec<String>) -> Self {
        Self { summary, ..self }
    }

    pub fn status(mut self, line: impl AsRef<str>) -> Self {
        self.status.push(line.as_ref().to_owned());
        self
    }
}

pub(super) fn print(result: Result<Outcome, Error>, arguments: &Arguments) -> ExitCode {
    let outcome = result.unwrap_or_else(|error| match error {
        Error::Findings(report) => report.into(),
        Error::Failed { message, help } => {
            let finding = Finding { help, ..Finding::new(Level::Error, "cannot-run", message) };
            Outcome::from(Report { findings: vec![finding] }).could_not_run()
        }
    });
    let (report, could_run) = (&outcome.report, !outcome.could_not_run);
    let has_findings =
        report.has_errors() || arguments.deny_warnings && !report.findings.is_empty();
    let lines = outcome.summary.iter().chain(outcome.status.iter().filter(|_| !has_findings));
    let mut status: String = lines.map(|line| format!("{}\n", visible(line))).collect();
    if could_run && !report.findings.is_empty() && outcome.log.is_none() {
        let counts = [(Level::Error, "error"), (Level::Warning, "warning")]
            .map(|(level, noun)| (report.count(level), noun));
        let counts: Vec<_> = counts
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|&(number, noun)| count(number, noun))
            .collect();
        status += &format!("found {}\n", counts.join(" and "));
    }
    let (stdout, stderr) = match arguments.format {
        Style::Markdown if !outcome.markdown.is_empty() => (outcome.markdown, status),
        Style::Human if outcome.log.is_some() => (outcome.text, status),
        Style::Human | Style::Markdown => (outcome.text, report.render(Format::Colored) + &status),
        Style::Github => {
            (report.render(Format::Github) + &outcome.log.unwrap_or(outcome.text), status)
        }
        Style::Json => (report.json_with(&outcome.fields), String::new()),
    };
    let written =
        anstream::stdout().write_all(stdout.as_bytes()).and_then(|()| io::stdout().flush());
    let _ = anstream::stderr().write_all(stderr.as_bytes());
    // A reader that has seen enough, such as `head`, does not change the result.
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        let _ = writeln!(io::stderr(), "error: cannot write the result: {error}");
        return ExitCode::from(2);
    }
    ExitCode::from(if could_run { u8::from(has_findings) } else { 2 })
}
