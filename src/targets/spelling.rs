//! What the languages spell alike.

use unicode_ident::{is_xid_continue, is_xid_start};

const SYMBOLS: [(char, &str); 24] = [
    ('=', "equals"),
    ('<', "less"),
    ('>', "greater"),
    ('!', "bang"),
    ('+', "plus"),
    ('-', "minus"),
    ('*', "star"),
    ('/', "slash"),
    ('%', "percent"),
    ('&', "and"),
    ('|', "pipe"),
    ('^', "caret"),
    ('~', "tilde"),
    ('?', "question"),
    ('@', "at"),
    ('#', "hash"),
    ('$', "dollar"),
    ('.', "dot"),
    (',', "comma"),
    (':', "colon"),
    (';', "semicolon"),
    ('_', "underscore"),
    (' ', "space"),
    ('\\', "backslash"),
];

/// The identifier that stands for any `text`, in the letter case that `to_case` gives. Text
/// without letters or digits is spelled out.
pub(super) fn identifier(text: &str, to_case: impl Fn(&str) -> String) -> String {
    let convert =
        |text: &str| to_case(text).chars().filter(|&c| is_xid_continue(c)).collect::<String>();
    let mut name = convert(text);
    if name.trim_matches('_').is_empty() {
        let word = |c| {
            SYMBOLS
                .iter()
                .find(|symbol| symbol.0 == c)
                .map_or_else(|| format!("u{:x} ", u32::from(c)), |symbol| format!("{} ", symbol.1))
        };
        name = convert(&if text.is_empty() {
            "empty".into()
        } else {
            text.chars().map(word).collect::<String>()
        });
    }
    if !name.starts_with(is_xid_start) {
        name.insert(0, '_');
    }
    name
}

/// An integer literal, with `_` between the thousands of a long one.
pub(super) fn number(number: impl ToString) -> String {
    let mut text = number.to_string();
    let digits = text.trim_start_matches('-').len();
    let end = text.len();
    for from_end in (3..digits).step_by(3).filter(|_| digits > 4) {
        text.insert(end - from_end, '_');
    }
    text
}
