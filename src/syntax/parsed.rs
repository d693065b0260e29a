//! A registry as it was read, before its parts are checked against each other.

use crate::diagnostic::Span;
use crate::model::{EntryId, Registry, TypeId};

#[derive(Default)]
pub(crate) struct Parsed {
    /// It may hold stand-ins for what could not be read, and each `yields_to` is still empty.
    pub registry: Registry,
    /// What each entry says that it yields to.
    pub yields: Vec<Yields>,
    /// The types that nothing else refers to.
    pub unused_types: Vec<TypeId>,
    pub capital_dates: Vec<CapitalDate>,
}

/// A place that spells the type `date` as `Date`.
pub(crate) struct CapitalDate {
    pub span: Span,
    /// The name of the type, entry or script that it is in.
    pub owner: Span,
}

pub(crate) enum Yields {
    To(Vec<EntryId>),
    All,
}
