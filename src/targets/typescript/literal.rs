//! TypeScript's literals of text and of arrays.

use std::fmt::Write;

use crate::text::is_hidden;

pub(super) fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub(super) fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(literal, "\\{c}"),
            '\n' => write!(literal, "\\n"),
            // Linters take `${` in a string for a mistake.
            '{' if literal.ends_with('$') => write!(literal, "\\x7b"),
            _ if is_hidden(c) || c.is_whitespace() && c != ' ' => {
                write!(literal, "{}", c.escape_unicode())
            }
            _ => write!(literal, "{c}"),
        };
    }
    literal + "\""
}
