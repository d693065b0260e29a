//! Puts users' text, numbers and durations into messages.

use std::borrow::Cow;
use std::fmt::Write;
use std::str::Utf8Chunk;
use std::time::Duration;

/// Whether `c` would move a terminal's cursor, reorder the text or not show at all.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}

/// `text` on one line, with each hidden character spelled as an escape.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        let _ = match c {
            '\n' | '\r' | '\t' => write!(shown, "{}", c.escape_default()),
            c if c.is_ascii_control() => write!(shown, "\\x{:02x}", u32::from(c)),
            c if is_hidden(c) => write!(shown, "{}", c.escape_unicode()),
            c => shown.write_char(c),
        };
    }
    shown.into()
}

/// Like `visible`, for bytes. Those that are not UTF-8 are spelled as `\xff`.
pub(crate) fn visible_bytes(bytes: &[u8]) -> String {
    let spell = |chunk: Utf8Chunk<'_>| {
        format!("{}{}", visible(chunk.valid()), chunk.invalid().escape_ascii())
    };
    bytes.utf8_chunks().map(spell).collect()
}

/// `text` as indented lines that fit a narrow terminal.
pub(crate) fn wrap(text: &str, indent: &str) -> String {
    const COLUMNS: usize = 80;
    let mut lines: Vec<String> = Vec::new();
    for word in visible(text).split(' ') {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < COLUMNS)
        {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// Escapes the hidden characters that JSON allows in its strings.
pub(crate) fn visible_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if c >= ' ' && is_hidden(c) {
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// `text` in backticks, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(160) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// A list such as "`a`, `b` and `c`", cut short if it is long.
pub(crate) fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, conjunction: &str) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| quoted(item.as_ref())).collect();
    let more = items.count();
    if more > 0 {
        shown.push(format!("{more} more"));
    }
    join(shown, conjunction)
}

/// A list such as "a, b and c".
pub(crate) fn join(items: Vec<String>, conjunction: &str) -> String {
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// "1 key", "2 keys", "3 entries".
pub(crate) fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ries"),
        (_, None) if noun.ends_with('x') => format!("{number} {noun}es"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// A duration as a registry spells it, such as `1h30m`.
pub(crate) fn duration(duration: Duration) -> String {
    let mut left = duration.as_millis();
    let mut text = String::new();
    for (size, unit) in [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s"), (1, "ms")]
    {
        if left >= size {
            let _ = write!(text, "{}{unit}", left / size);
            left %= size;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

/// The units of a size, largest first.
pub(crate) const SIZE_UNITS: [(&str, u64); 7] = [
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("KiB", 1 << 10),
    ("kB", 1000),
    ("B", 1),
];

/// A size as a registry spells it, such as `64MiB`.
pub(crate) fn size(bytes: u64) -> String {
    let exact = SIZE_UNITS.into_iter().find(|&(_, unit)| bytes.is_multiple_of(unit));
    let (name, unit) = exact.unwrap_or(("B", 1));
    format!("{}{name}", bytes / unit)
}

/// The one of `known` that `typed` most likely stands for.
pub(crate) fn closest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = (typed.len() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| typed.len() < 100 && name.len().abs_diff(typed.len()) <= tolerance)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, name)| name)
}

/// Sorts `known` by how much each looks like `typed`. Those that share a word with it come first.
pub(crate) fn nearest_first<'a>(typed: &str, mut known: Vec<&'a str>) -> Vec<&'a str> {
    let typed = typed.chars().take(100).collect::<String>().to_lowercase();
    known.sort_by_cached_key(|name| {
        let shares_a_word = name.split('_').any(|word| word.len() > 2 && typed.contains(word));
        let similarity = (strsim::jaro_winkler(&typed, name) * 1000.0) as u32;
        std::cmp::Reverse((shares_a_word, similarity))
    });
    known
}

/// One argument of a command as `redis-cli` reads it, quoted if it has to be.
pub(crate) fn redis_word(text: &str) -> String {
    if !text.is_empty()
        && !text.contains(|c: char| c.is_whitespace() || is_hidden(c) || "\"'".contains(c))
    {
        return text.into();
    }
    let spell = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if is_hidden(c) => c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
