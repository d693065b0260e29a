//! Patterns, and the registry's prefix.

use std::fmt;

use keyplan_runtime::codec::Charset;
use keyplan_runtime::key::{Piece, Rule};

use super::{Entry, Registry, RustName, Type};

/// Literal text, then each parameter with the literal text after it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pattern {
    pub head: String,
    pub params: Vec<Param>,
}

#[derive(Debug, Clone)]
pub(crate) struct Param {
    pub name: String,
    pub rust: RustName,
    /// The type as declared.
    pub ty: Type,
    /// What the type may hold inside a key.
    pub rule: Rule,
    pub description: Option<String>,
    pub then: String,
}

impl Pattern {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.params.is_empty()
    }

    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub fn pieces(&self) -> Vec<Piece<'_>> {
        pieces(&self.head, &self.params)
    }

    /// The literal texts, which are one more than the parameters.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.head)
            .chain(self.params.iter().map(|param| &param.then))
            .map(String::as_str)
    }

    /// This pattern, followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        let mut joined = self.clone();
        joined
            .params
            .last_mut()
            .map_or(&mut joined.head, |param| &mut param.then)
            .push_str(&next.head);
        joined.params.extend_from_slice(&next.params);
        joined
    }

    /// The key that holds `values`.
    pub fn fill<S: AsRef<str>>(&self, values: impl IntoIterator<Item = S>) -> String {
        let filled = self.params.iter().zip(values);
        filled.fold(self.head.clone(), |key, (param, value)| key + value.as_ref() + &param.then)
    }

    /// Whether the literal text opens and closes a hash tag.
    pub fn has_hash_tag(&self) -> bool {
        self.literals().flat_map(str::chars).skip_while(|&c| c != '{').any(|c| c == '}')
    }

    fn refuse_braces(&mut self) {
        for param in &mut self.params {
            if let Rule::Text(text) = &mut param.rule {
                text.charset = text.charset.max(Charset::NoBraces);
            }
        }
    }
}

fn pieces<'a>(head: &'a str, params: &'a [Param]) -> Vec<Piece<'a>> {
    let params =
        params.iter().flat_map(|p| [Piece::Param(&p.name, p.rule), Piece::Literal(&p.then)]);
    std::iter::once(Piece::Literal(head)).chain(params).collect()
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().iter().try_for_each(|piece| piece.fmt(f))
    }
}

impl Registry {
    pub(crate) fn has_prefix_params(&self) -> bool {
        !self.prefix.params.is_empty()
    }

    /// Whether the entry's constructor takes a `Prefix`.
    pub(crate) fn takes_prefix(&self, entry: &Entry) -> bool {
        entry.prefixed && self.has_prefix_params()
    }

    /// The part of an entry's pattern that follows a prefix with parameters: its literal text,
    /// and its parameters. A prefix without parameters counts as the entry's own text.
    pub(crate) fn own_pattern<'a>(&self, entry: &'a Entry) -> (&'a str, &'a [Param]) {
        match self.prefix.params.last().filter(|_| entry.prefixed) {
            Some(last) => {
                let (shared, own) = entry.pattern.params.split_at(self.prefix.params.len());
                (&shared[shared.len() - 1].then[last.then.len()..], own)
            }
            None => (&entry.pattern.head, &entry.pattern.params),
        }
    }

    pub(crate) fn own_pieces<'a>(&self, entry: &'a Entry) -> Vec<Piece<'a>> {
        let (head, params) = self.own_pattern(entry);
        pieces(head, params)
    }

    /// Puts the prefix before each entry's pattern, and keeps braces out of hash-tagged keys.
    pub(crate) fn apply_prefix(&mut self) {
        let tagged =
            |entry: &Entry| entry.prefixed && self.prefix.then(&entry.pattern).has_hash_tag();
        // A `Prefix` is checked once for all entries, so one hash tag binds it.
        if self.entries.iter().any(tagged) {
            self.prefix.refuse_braces();
        }
        for entry in &mut self.entries {
            if entry.prefixed {
                entry.pattern = self.prefix.then(&entry.pattern);
            }
            if entry.pattern.has_hash_tag() {
                entry.pattern.refuse_braces();
            }
        }
    }
}
