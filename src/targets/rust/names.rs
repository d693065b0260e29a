//! Turns the registry's names into Rust's.

use std::fmt;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::model::{Declaration, Item, Param, Registry, Service, Spanned};
use crate::targets::spelling;

/// The keywords of every edition, the reserved ones included.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];
/// The keywords that `r#` cannot turn into names.
const PATH_KEYWORDS: &[&str] = &["self", "Self", "super", "crate", "_"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Pascal,
    Snake,
    Constant,
}

impl Case {
    pub fn of(item: Item) -> Self {
        match item {
            Item::Type | Item::Variant | Item::Entry | Item::Script | Item::Service => Self::Pascal,
            Item::Field => Self::Snake,
            Item::Group => Self::Constant,
        }
    }

    fn convert(self, text: &str) -> String {
        match self {
            Self::Pascal => text.to_upper_camel_case(),
            Self::Snake => text.to_snake_case(),
            Self::Constant => text.to_shouty_snake_case(),
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Pascal => "a Rust name in PascalCase",
            Self::Snake => "a Rust name in snake_case",
            Self::Constant => "a Rust name",
        }
    }
}

/// A valid Rust identifier. It displays with `r#` if it is a keyword.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct RustName(String);

impl RustName {
    /// The name that stands for any `text`. Text without letters or digits is spelled out.
    pub fn derive(text: &str, case: Case) -> Self {
        let mut name = spelling::identifier(text, |text| case.convert(text));
        if PATH_KEYWORDS.contains(&name.as_str()) {
            name.push('_');
        }
        Self(name)
    }

    /// A `rust_name`, if it is a name of the right case.
    pub fn given(text: &str, case: Case) -> Option<Self> {
        let name = text.trim().trim_start_matches("r#");
        let is_name =
            name.starts_with(|c| c == '_' || is_xid_start(c)) && name.chars().all(is_xid_continue);
        let fits = match case {
            Case::Pascal => {
                !name.starts_with(char::is_lowercase) && !name.trim_matches('_').contains('_')
            }
            Case::Snake => !name.contains(char::is_uppercase),
            Case::Constant => return is_name.then(|| Self::derive(name, case)),
        };
        (is_name && fits && !PATH_KEYWORDS.contains(&name) && !name.starts_with("__"))
            .then(|| Self(name.to_owned()))
    }

    /// The name without `r#`.
    pub fn bare(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RustName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let raw = if KEYWORDS.binary_search(&self.bare()).is_ok() { "r#" } else { "" };
        write!(f, "{raw}{}", self.0)
    }
}

/// What has a name in Rust.
pub(super) trait Named {
    fn rust(&self) -> RustName;
}

impl Named for Declaration {
    fn rust(&self) -> RustName {
        let case = Case::of(self.item);
        let given = self.hint("rust_name").and_then(|hint| RustName::given(&hint.text, case));
        given.unwrap_or_else(|| RustName::derive(&self.name, case))
    }
}

impl Named for Param {
    fn rust(&self) -> RustName {
        RustName::derive(&self.name, Case::Snake)
    }
}

/// Adds `Key` or `Channel` to the name of each entry that a type has too.
pub(super) fn rename_namesakes(registry: &mut Registry) {
    let types: foldhash::HashSet<_> =
        registry.types.iter().map(|named| named.declared.rust()).collect();
    for entry in &mut registry.entries {
        let name = entry.declared.rust();
        if entry.declared.hint("rust_name").is_none() && types.contains(&name) {
            let suffix = if entry.is_channel() { "Channel" } else { "Key" };
            let text = format!("{}{suffix}", name.bare().trim_end_matches('_'));
            entry
                .declared
                .hints
                .push(("rust_name", Spanned { text, span: entry.declared.span.clone() }));
        }
    }
}

/// `wanted`, with as many underscores after it as make it free.
pub(super) fn unused_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_owned();
    while is_taken(&name) {
        name.push('_');
    }
    name
}

/// The name of a service's generated near cache.
pub(crate) fn near_cache_type(service: &Service) -> String {
    format!("{}Cache", service.declared.rust().bare().trim_end_matches('_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_an_identifier() {
        for (text, case, name) in [
            ("previewUrl", Case::Snake, "preview_url"),
            ("type", Case::Snake, "r#type"),
            ("gen", Case::Snake, "r#gen"),
            ("self", Case::Snake, "self_"),
            ("self", Case::Pascal, "Self_"),
            ("2fa", Case::Snake, "_2fa"),
            (">=", Case::Pascal, "GreaterEquals"),
            ("", Case::Pascal, "Empty"),
            ("½", Case::Pascal, "Ubd"),
            ("用户", Case::Pascal, "用户"),
        ] {
            assert_eq!(RustName::derive(text, case).to_string(), name);
        }
        assert!(KEYWORDS.is_sorted());
    }
}
