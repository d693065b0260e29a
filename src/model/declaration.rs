//! What every named thing in a registry has.

use crate::diagnostic::Span;

#[derive(Debug, Clone)]
pub(crate) struct Declaration {
    pub item: Item,
    pub name: String,
    pub span: Span,
    pub description: Option<String>,
    pub waivers: Vec<Waiver>,
    /// Whether what a type or an entry holds is hidden wherever it is printed.
    pub sensitive: bool,
    /// The author's example of a type or a field, as JSON.
    pub example: Option<String>,
    /// The fields that are meant for one target, which reads and checks them.
    pub hints: Vec<(&'static str, Spanned)>,
}

impl Declaration {
    pub fn hint(&self, field: &str) -> Option<&Spanned> {
        self.hints.iter().find(|(name, _)| *name == field).map(|(_, hint)| hint)
    }
}

/// What is declared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Item {
    Type,
    /// A value of an enum, or a variant of a union.
    Variant,
    Field,
    Entry,
    Group,
    Script,
    Service,
}

/// One item of `accept`: a change that `diff` lets pass.
#[derive(Debug, Clone)]
pub(crate) struct Acceptance {
    pub id: String,
    pub reason: String,
    pub span: Span,
}

/// Text as the registry gives it, with its place.
#[derive(Debug, Clone)]
pub(crate) struct Spanned {
    pub text: String,
    pub span: Span,
}

/// The index of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EntryId(pub usize);

/// One item of an `allow`.
#[derive(Debug, Clone)]
pub(crate) struct Waiver {
    /// In lower case.
    pub rule: String,
    pub reason: String,
    pub span: Span,
}
