//! The patterns of keys and channels.

use std::fmt;

use keyplan_runtime::v3::codec::Charset;
use keyplan_runtime::v3::key::{Piece, Rule};

use super::Type;

/// Literal text, then each parameter with the literal text after it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pattern {
    pub head: String,
    /// One that repeats is listed at each of its places.
    pub params: Vec<Param>,
}

#[derive(Debug, Clone)]
pub(crate) struct Param {
    pub name: String,
    /// The type as declared.
    pub ty: Type,
    /// What the type may hold inside a key.
    pub rule: Rule,
    pub description: Option<String>,
    /// The author's example, as it stands in a key.
    pub example: Option<String>,
    /// Whether it is hidden wherever a key is printed.
    pub sensitive: bool,
    pub then: String,
}

impl Pattern {
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.params.is_empty()
    }

    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub fn has_sensitive(&self) -> bool {
        self.params.iter().any(|param| param.sensitive)
    }

    /// Each parameter once, as a caller passes them.
    pub fn arguments(&self) -> impl Iterator<Item = &Param> {
        self.by_argument(&self.params).map(|(param, _)| param)
    }

    /// Each parameter once, with what `places` has for its first place.
    pub fn by_argument<T>(
        &self,
        places: impl IntoIterator<Item = T>,
    ) -> impl Iterator<Item = (&Param, T)> {
        let is_first =
            |param: &Param| self.param(&param.name).is_some_and(|p| std::ptr::eq(p, param));
        self.params.iter().zip(places).filter(move |(param, _)| is_first(param))
    }

    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let params = self
            .params
            .iter()
            .flat_map(|p| [Piece::Param(&p.name, p.rule), Piece::Literal(&p.then)]);
        std::iter::once(Piece::Literal(&self.head)).chain(params).collect()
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

    /// What follows `start`, with which this pattern begins. A `start` without parameters stays.
    pub fn after(&self, start: &Self) -> Self {
        let Some(last) = start.params.last() else { return self.clone() };
        let (shared, own) = self.params.split_at(start.params.len());
        Self {
            head: shared[shared.len() - 1].then[last.then.len()..].to_owned(),
            params: own.to_vec(),
        }
    }

    /// The key that holds `values`, one for each place.
    pub fn fill<S: AsRef<str>>(&self, values: impl IntoIterator<Item = S>) -> String {
        let filled = self.params.iter().zip(values);
        filled.fold(self.head.clone(), |key, (param, value)| key + value.as_ref() + &param.then)
    }

    /// Whether the literal text opens and closes a hash tag.
    pub fn has_hash_tag(&self) -> bool {
        self.literals().flat_map(str::chars).skip_while(|&c| c != '{').any(|c| c == '}')
    }

    /// Keeps braces out of the parameters, where they could move a hash tag.
    pub fn refuse_braces(&mut self) {
        for param in &mut self.params {
            if let Rule::Text(text) = &mut param.rule {
                text.charset = text.charset.max(Charset::NoBraces);
            }
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().iter().try_for_each(|piece| piece.fmt(f))
    }
}
