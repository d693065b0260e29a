//! Words and names, as the draft writes them.

use heck::ToSnakeCase;

use crate::text::visible_json;

/// A JSON string is a YAML string too.
pub(crate) fn yaml_string(text: &str) -> String {
    visible_json(&serde_json::Value::from(text).to_string())
}

/// In quotes if any reader of YAML could take it for something else, as some do `no` for `false`.
pub(crate) fn yaml_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !"y n yes no on off true false null".split(' ').any(|it| it.eq_ignore_ascii_case(name));
    if is_plain { name.into() } else { yaml_string(name) }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        // In lower case, `İ` gets a mark that no placeholder may have.
        .map(|word| word.to_snake_case().replace(|c: char| !c.is_alphanumeric() && c != '_', ""))
}

pub(crate) fn singular(word: &str) -> &str {
    let is_stem = |stem: &&str| {
        stem.len() > 2 && !["s", "u", "ie", "se", "xe", "he"].iter().any(|end| stem.ends_with(end))
    };
    word.strip_suffix('s').filter(is_stem).unwrap_or(word)
}
