//! Translates a regular expression of JavaScript, which matches anywhere in a text, into a `pattern`.

const ANYTHING: &str = "(?s:.*)";
/// JavaScript's `\s` is not only ASCII.
const SPACES: &str = r"\s\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";

pub(super) fn translate(source: &str) -> String {
    let (mut tokens, mut chars) = (Vec::<String>::new(), source.chars());
    let (mut is_in_class, mut depth, mut has_alternatives) = (false, 0, false);
    while let Some(c) = chars.next() {
        tokens.push(match (c, is_in_class) {
            ('\\', _) => match chars.next() {
                Some('s') => format!("[{SPACES}]"),
                Some('S') => format!("[^{SPACES}]"),
                Some(c @ ('<' | '>')) => c.into(),
                other => ['\\'].into_iter().chain(other).collect(),
            },
            ('.', false) => r"[^\n\r\u2028\u2029]".into(),
            ('[', false) if chars.as_str().starts_with("^]") => {
                chars.nth(1);
                "(?s:.)".into()
            }
            // In a class, these are operators of the `regex` crate.
            ('[' | '&' | '~', true) => format!("\\{c}"),
            ('-', true) if tokens.last().is_some_and(|last| last == "-") => r"\-".into(),
            _ => c.into(),
        });
        match (c, is_in_class) {
            ('[', false) => is_in_class = tokens.last().is_some_and(|last| last == "["),
            (']', true) => is_in_class = false,
            ('(', false) => depth += 1,
            (')', false) => depth -= 1,
            ('|', false) => has_alternatives |= depth == 0,
            _ => {}
        }
    }
    if has_alternatives {
        return format!("{ANYTHING}(?:{}){ANYTHING}", tokens.concat());
    }
    let end = if tokens.pop_if(|last| last == "$").is_some() { "" } else { ANYTHING };
    let body = tokens.concat();
    match body.strip_prefix('^') {
        Some(rest) => format!("{rest}{end}"),
        None => format!("{ANYTHING}{body}{end}"),
    }
}
