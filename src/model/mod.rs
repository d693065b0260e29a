//! The resolved registry, which every command starts from.

mod check;
mod describe;
mod entry;
pub(crate) mod example;
mod fallible;
pub(crate) mod graph;
pub(crate) mod intern;
pub(crate) mod names;
mod pattern;
mod service;
mod types;
mod validate;

use std::ops::Index;
use std::path::PathBuf;
use std::sync::OnceLock;

use keyplan_runtime::key::Matcher;

pub(crate) use check::check;
pub(crate) use entry::{
    Entry, EntryId, Group, ROLES, STRUCTURES, Structure, Truth, Yields, role_name,
};
pub(crate) use names::RustName;
pub(crate) use pattern::{Param, Pattern};
pub(crate) use service::{Mode, NearCache, Service, Tracked, Transport, Users};
pub(crate) use types::{
    Definition, Enum, Field, IntType, NamedType, Record, Type, TypeId, Union, Variant,
};
#[cfg(feature = "cli")]
pub(crate) use validate::FieldValidator;

use crate::diagnostic::Span;

/// A registry that has passed every check.
#[derive(Debug, Default)]
pub struct Registry {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    /// The files and folders whose change changes the registry. The first is its own file.
    pub(crate) inputs: Vec<PathBuf>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) rust_output: Option<PathBuf>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) markdown_output: Option<PathBuf>,
    pub(crate) prefix: Pattern,
    pub(crate) prefix_span: Option<Span>,
    pub(crate) types: Vec<NamedType>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) services: Vec<Service>,
    /// For keys, then for channels.
    pub(crate) keyspaces: [OnceLock<Keyspace>; 2],
}

/// What every named thing in a registry has.
#[derive(Debug, Clone)]
pub(crate) struct Declaration {
    pub name: String,
    pub span: Span,
    pub rust: RustName,
    pub description: Option<String>,
    pub waivers: Vec<Waiver>,
}

/// One item of an `allow`.
#[derive(Debug, Clone)]
pub(crate) struct Waiver {
    pub rule: &'static str,
    pub reason: String,
    pub span: Span,
}

/// The patterns of all keys, or of all channels, in the runtime's own matcher.
#[derive(Debug)]
pub(crate) struct Keyspace {
    matcher: Matcher,
    ids: Vec<EntryId>,
}

impl Keyspace {
    pub fn owner(&self, key: &str) -> Option<EntryId> {
        self.matcher.owner(key).map(|index| self.ids[index])
    }

    /// The value of each parameter of `key`, which fits the entry `id`.
    pub fn values<'k>(&self, id: EntryId, key: &'k str) -> Vec<&'k str> {
        let captures = self.matcher.captures(key, |index| self.ids[index] == id);
        captures.into_iter().flatten().map(|span| &key[span]).collect()
    }
}

impl Registry {
    pub(crate) fn entry_ids(&self) -> impl Iterator<Item = EntryId> + use<> {
        (0..self.entries.len()).map(EntryId)
    }

    /// The entries that are channels, or those that are not.
    pub(crate) fn ids_in(&self, channels: bool) -> Vec<EntryId> {
        self.entry_ids().filter(|&id| self[id].is_channel == channels).collect()
    }

    pub(crate) fn keyspace(&self, channels: bool) -> &Keyspace {
        self.keyspaces[usize::from(channels)].get_or_init(|| {
            let ids = self.ids_in(channels);
            let patterns = ids.iter().map(|&id| {
                let yields_to =
                    self[id].yields_to.iter().filter_map(|other| ids.binary_search(other).ok());
                (self[id].pattern.pieces(), yields_to.collect())
            });
            Keyspace { matcher: Matcher::new(patterns), ids }
        })
    }
}

impl Index<EntryId> for Registry {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0]
    }
}

impl Index<TypeId> for Registry {
    type Output = NamedType;

    fn index(&self, id: TypeId) -> &NamedType {
        &self.types[id.0]
    }
}
