//! Names the mistakes that come from pasting or typing YAML, which the parser only sees as noise.

use crate::diagnostic::{Finding, Report, Span};
use crate::text::is_hidden;

fn is_odd_space(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || is_hidden(c))
}

fn describe(space: char) -> String {
    let name = match space {
        '\u{a0}' | '\u{202f}' => "a no-break space",
        '\u{3000}' => "a full-width space",
        _ => "an invisible character",
    };
    format!("{name} (U+{:04X})", u32::from(space))
}

/// Refuses a plain scalar in which a special space stands where YAML needs a plain one, since it
/// would silently become part of the text. Returns whether it did.
pub(super) fn refuse_odd_space(span: &Span, report: &mut Report) -> bool {
    let text = span.text();
    let found = text.char_indices().find(|&(at, c)| {
        is_odd_space(c)
            && (at == 0 || at + c.len_utf8() == text.len() || text[..at].ends_with([':', '-']))
    });
    let Some((at, space)) = found else { return false };
    let at = span.range().start + at;
    report
        .error("yaml", &span.source.span(at..at + 1), format!("this is {}", describe(space)))
        .help("replace it with a plain space, or put the text in quotes if it belongs there")
        .fix(
            &span.source.span(at..at + 1),
            &space.to_string(),
            if space.is_whitespace() { " " } else { "" },
        );
    true
}

/// Refuses a plain scalar in typographic quotes, which YAML keeps as part of the text.
pub(super) fn refuse_curly_quotes(span: &Span, report: &mut Report) -> Option<()> {
    if span.text().starts_with(['“', '‘', '„', '«']) {
        report
            .error("yaml", span, "these are typographic quotes, which YAML reads as text")
            .help("use straight quotes: \"...\"");
        return None;
    }
    Some(())
}

pub(super) fn in_quotes(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

const PATTERN_FIELDS: [&str; 4] = ["key", "channel", "prefix", "pattern"];

/// The field and the text of an unquoted pattern inside `{ }`, if `span` is in one that has braces.
fn bare_pattern(span: &Span) -> Option<(&'static str, &str)> {
    let line = span.line_text();
    let at = span.range().start - span.source.line_range(span.line()).start;
    let (before, _) = line.get(..at)?.rsplit_once(": ")?;
    let name = PATTERN_FIELDS.into_iter().find(|name| {
        before.strip_suffix(name).is_some_and(|rest| rest.trim_end().ends_with(['{', ',']))
    })?;
    let mut text = line[before.len() + 1..].trim_start().split([',', ' ']).next()?;
    // The mapping's own closing braces may follow with no space.
    for _ in text.matches('{').count()..text.matches('}').count() {
        text = text.strip_suffix('}')?;
    }
    (text.contains('{') && text.contains('}') && !text.starts_with(['"', '\'']))
        .then_some((name, text))
}

/// Adds the likely cause to a syntax error.
pub(super) fn explain_syntax(finding: &mut Finding, span: &Span) {
    let line = span.line_text();
    let (name, value) = line.trim().split_once(':').unwrap_or_default();
    let whole_line = span.source.span(span.source.line_range(span.line()));
    let takes_pattern = PATTERN_FIELDS.contains(&name);
    let indentation = &line[..line.len() - line.trim_start().len()];
    let help = if line.trim_start().starts_with("```") {
        "remove the Markdown code fence around the YAML".into()
    } else if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)) {
        "resolve the merge conflict".into()
    } else if indentation.contains('\t') {
        "indent with spaces: YAML does not allow tabs there".into()
    } else if let Some(space) = line.chars().find(|&c| is_odd_space(c)) {
        format!("this line holds {}; replace it with a plain space", describe(space))
    } else if line.contains('：') {
        "this line holds a full-width colon; YAML needs `:` and a space".into()
    } else if line.contains(['“', '”']) {
        "this line holds typographic quotes; use straight ones".into()
    } else if value.contains('\\') && value.trim_start().starts_with('"') {
        "a backslash begins an escape in double quotes; use single quotes".into()
    } else if let Some((name, text)) = bare_pattern(span) {
        finding.fix(
            &whole_line,
            &format!("{name}: {text}"),
            &format!("{name}: {}", in_quotes(text)),
        );
        format!("quote the pattern: {name}: {}", in_quotes(text))
    } else if (takes_pattern || value.contains(": "))
        && !value.trim_start().starts_with(['"', '\'', '{'])
        || takes_pattern && value.trim_start().starts_with('{')
    {
        let value = value.trim();
        if takes_pattern && !value.contains([' ', '"', '\'']) {
            finding.fix(&whole_line, value, &in_quotes(value));
        }
        format!("quote it: {name}: {}", in_quotes(value))
    } else {
        "check the indentation, brackets and quotes here and on the line above".into()
    };
    finding.help(help);
}
