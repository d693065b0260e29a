//! `// keyplan: allow(rule) reason`, which waives the next line.

use std::ops::Range;
use std::sync::Arc;

use super::lexer::Tokens;

use crate::diagnostic::Source;
use crate::text::list;
use crate::{Finding, Level};

pub(crate) struct Waiver {
    rule: &'static str,
    bytes: Range<usize>,
}

impl Waiver {
    pub fn covers(&self, finding: &Finding) -> bool {
        finding.rule == self.rule
            && finding.span().is_some_and(|span| self.bytes.contains(&span.range().start))
    }
}

/// The waivers of a file, and a warning for each that is malformed and so waives nothing.
pub(crate) fn read(
    source: &Arc<Source>,
    tokens: &Tokens<'_>,
    known: &[&'static str],
) -> (Vec<Waiver>, Vec<Finding>) {
    let (mut waivers, mut problems) = (Vec::new(), Vec::new());
    for comment in &tokens.line_comments {
        let directive = source.text[comment.start + 2..comment.end]
            .trim()
            .strip_prefix("keyplan:")
            .map(str::trim_start);
        let Some(directive) = directive.filter(|directive| directive.starts_with("allow")) else {
            continue;
        };
        let (names, reason) = directive
            .split_once('(')
            .and_then(|(_, rest)| rest.split_once(')'))
            .unwrap_or_default();
        let rules: Option<Vec<_>> = names
            .split(',')
            .map(|name| known.iter().copied().find(|id| *id == name.trim()))
            .collect();
        let problem = match rules {
            Some(rules) if reason.contains(char::is_alphanumeric) => {
                let bytes = next_line(source, tokens, comment.end);
                waivers.extend(rules.into_iter().map(|rule| Waiver { rule, bytes: bytes.clone() }));
                continue;
            }
            Some(_) => "give a reason after the closing bracket".into(),
            None => format!("the rules are {}", list(known, "and")),
        };
        problems
            .push_mut(Finding::new(Level::Warning, "invalid-waiver", "this waives nothing"))
            .at(&source.span(comment.clone()), "")
            .help(problem);
    }
    (waivers, problems)
}

/// The next line of code, with the rest of its statement, which rustfmt may have wrapped.
fn next_line(source: &Source, tokens: &Tokens<'_>, after: usize) -> Range<usize> {
    let first = tokens.list.partition_point(|token| (token.start as usize) < after);
    let Some(start) = tokens.list.get(first).map(|token| token.start as usize) else { return 0..0 };
    let statement =
        tokens.level(first).take_while(|&index| !b";,{".iter().any(|&mark| tokens.is(index, mark)));
    let statement_end =
        statement.last().map_or(start, |last| tokens.bytes(first..tokens.after(last)).end);
    start..statement_end.max(source.line_range(source.line_of(start)).end)
}
