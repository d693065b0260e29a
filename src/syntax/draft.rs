//! A registry as it was read, before its parts are checked against each other.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::diagnostic::Span;
use crate::model::{Acceptance, Entry, EntryId, Pattern, Script, Service, TypeId, Types};

/// It may hold stand-ins for what could not be read, and no entry's `yields_to` is settled yet.
#[derive(Default)]
pub(crate) struct Draft {
    pub name: String,
    pub description: Option<String>,
    pub inputs: Vec<PathBuf>,
    pub outputs: BTreeMap<&'static str, PathBuf>,
    pub single_server: bool,
    pub prefix: Pattern,
    pub prefix_span: Option<Span>,
    pub types: Types,
    pub entries: Vec<Entry>,
    pub scripts: Vec<Script>,
    pub services: Vec<Service>,
    pub acceptances: Vec<Acceptance>,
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
