//! Prints Rust's literals.

use std::time::Duration;

pub(super) use crate::targets::spelling::number;
use crate::text::is_hidden;

/// A string literal. It is raw if that spares escapes.
pub(super) fn string(text: &str) -> String {
    match (text.contains('"'), text.contains('\\')) {
        _ if text.contains(is_hidden) || text.contains("\"#") => format!("{text:?}"),
        (true, _) => format!("r#\"{text}\"#"),
        (false, true) => format!("r\"{text}\""),
        (false, false) => format!("\"{text}\""),
    }
}

pub(super) fn strings<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    texts.map(string).collect::<Vec<_>>().join(", ")
}

pub(super) fn duration(duration: Duration) -> String {
    match duration.subsec_millis() {
        0 => format!("rt::Duration::from_secs({})", number(duration.as_secs())),
        _ => format!("rt::Duration::from_millis({})", number(duration.as_millis())),
    }
}
