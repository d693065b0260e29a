//! `// keyplan: allow(rule) reason`, which waives the next line, and `allow-file`, which waives a file.

use std::ops::Range;

use foldhash::HashMap;

use super::ir::{Directive, Module};
use crate::diagnostic::Span;
use crate::text::list;
use crate::{Finding, Level, Report};

const RULES: [&str; 6] = [
    "raw-client",
    "stray-key",
    "undeclared-key",
    "raw-command",
    "unchecked-payload",
    "incomplete-scan",
];

/// By the name of the file: each waived rule, with the bytes that it is waived for.
#[derive(Default)]
pub(super) struct Waivers(HashMap<String, Vec<(&'static str, Range<usize>)>>);

impl Waivers {
    /// Warns of a directive that is malformed, and so waives nothing.
    pub fn add(&mut self, module: &Module, directive: &Directive, report: &mut Report) {
        let (source, statement) = (&module.source, directive.statement.range());
        let span = &source.span(directive.comment.range());
        let line_end = source.line_range(source.line_of(statement.start)).end;
        let next = statement.start..statement.end.max(line_end);
        let text = span.text().split_once("keyplan:").unwrap_or_default().1.trim_start();
        if !text.starts_with("allow") {
            return;
        }
        let (verb, rest) = text.split_once('(').unwrap_or_default();
        let (names, reason) = rest.split_once(')').unwrap_or_default();
        let rules: Option<Vec<_>> =
            names.split(',').map(|name| RULES.into_iter().find(|id| *id == name.trim())).collect();
        let problem = match (verb.trim(), rules) {
            (_, None) => format!("the rules are {}", list(RULES, "and")),
            _ if !reason.contains(char::is_alphanumeric) => {
                "give a reason after the closing bracket".into()
            }
            (verb @ ("allow" | "allow-file"), Some(rules)) => {
                let bytes = if verb == "allow" { next.clone() } else { 0..usize::MAX };
                let waived = rules.into_iter().map(|rule| (rule, bytes.clone()));
                return self.0.entry(span.source.name.clone()).or_default().extend(waived);
            }
            _ => "write `allow` for the next line, or `allow-file` for the whole file".into(),
        };
        report
            .push(Finding::new(Level::Warning, "invalid-waiver", "this waives nothing"))
            .at(span, "")
            .help(problem);
    }

    pub fn cover(&self, rule: &str, span: &Span) -> bool {
        let mut waivers = self.0.get(&span.source.name).into_iter().flatten();
        waivers.any(|(waived, bytes)| *waived == rule && bytes.contains(&span.range().start))
    }
}
