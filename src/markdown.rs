//! Keeps users' text as text in Markdown.

use crate::text::visible;

/// One line of text, with every character that Markdown could act on escaped.
pub(crate) fn escape(line: &str) -> String {
    let chars: Vec<char> = visible(line.trim()).chars().collect();
    let leading_digits = chars.iter().take_while(|c| c.is_ascii_digit()).count();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let is_word = |index: Option<usize>| {
            index.and_then(|i| chars.get(i)).is_some_and(|c| c.is_alphanumeric())
        };
        let is_active = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => true,
            '_' => !(is_word(index.checked_sub(1)) && is_word(Some(index + 1))),
            '-' | '+' | '=' | ':' => index == 0,
            '.' | ')' => index > 0 && index == leading_digits,
            _ => false,
        };
        escaped.extend(is_active.then_some('\\').into_iter().chain([c]));
    }
    escaped
}

/// One of keyplan's own sentences, whose names in backticks become code.
pub(crate) fn prose(sentence: &str) -> String {
    let spell = |(index, part): (usize, &str)| {
        let space = |has: bool| if has { " " } else { "" };
        match (index % 2, part.trim()) {
            (1, _) => code(part),
            // Two spans that touch would run together.
            (_, "") => space(index > 0).into(),
            _ => [space(part.starts_with(' ')), &escape(part), space(part.ends_with(' '))].concat(),
        }
    };
    sentence.split('`').enumerate().map(spell).collect::<String>().trim_end().into()
}

/// Text of several lines, as paragraphs.
pub(crate) fn paragraphs(text: &str) -> String {
    let mut lines: Vec<_> = text.trim().lines().map(escape).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n")
}

/// Text of several lines, on the one line that a table's cell has.
pub(crate) fn cell(text: &str) -> String {
    text.lines().map(escape).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A code span.
pub(crate) fn code(text: &str) -> String {
    let text = visible(text);
    if text.trim().is_empty() {
        return format!("`\"{text}\"`");
    }
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code span for a table's cell, where a pipe ends the cell even inside code.
pub(crate) fn cell_code(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// A fenced block. Each line of `text` must already be free of hidden characters.
pub(crate) fn block(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
