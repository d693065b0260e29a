//! The checked registry, which every command starts from. It knows no target language.

mod declaration;
mod describe;
mod entry;
pub(crate) mod example;
mod facts;
pub(crate) mod intern;
mod kind;
mod pattern;
mod schema;
mod script;
mod service;
mod specs;
mod subset;
mod types;

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::PathBuf;
use std::sync::OnceLock;

use keyplan_runtime::Role;
use keyplan_runtime::v3::key::{Matcher, Piece, RESERVED};

pub(crate) use declaration::{Acceptance, Declaration, EntryId, Item, Spanned, Waiver};
pub(crate) use entry::{Entry, ROLES, Truth, role_name};
pub(crate) use kind::{
    Cache, Channel, Dedupe, Expiry, External, Group, Kind, Kv, Limit, Loading, Meter, STRUCTURES,
    Scope, Shape, Stream, Structure, Value, Wire,
};
pub(crate) use pattern::{Param, Pattern};
pub(crate) use schema::Schemas;
pub(crate) use script::{Argument, Script, ScriptId, ScriptKey, UndeclaredIndex};
pub(crate) use service::{Mode, NearCache, Service, Tracked, Transport, Users};
pub use specs::Specs;
pub(crate) use subset::Subset;
pub(crate) use types::{
    Definition, Enum, Field, IntType, NamedType, Record, Type, TypeId, Types, Union, Unknown,
    Variant,
};

use crate::diagnostic::Span;
use crate::proof::ANYTHING;

/// A registry that has passed every check.
#[derive(Debug, Default)]
pub struct Registry {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    /// The files and folders whose change changes the registry. The first is its own file.
    pub(crate) inputs: Vec<PathBuf>,
    /// Where `gen` writes, by the field of `output`.
    pub(crate) outputs: BTreeMap<&'static str, PathBuf>,
    /// Whether it says `cluster: false`, so that scripts and transactions may span slots.
    pub(crate) single_server: bool,
    pub(crate) prefix: Pattern,
    pub(crate) prefix_span: Option<Span>,
    pub(crate) types: Types,
    pub(crate) entries: Vec<Entry>,
    pub(crate) scripts: Vec<Script>,
    pub(crate) services: Vec<Service>,
    pub(crate) acceptances: Vec<Acceptance>,
    pub(crate) scan: ScanSettings,
    /// For keys, then for channels.
    pub(crate) keyspaces: [OnceLock<Keyspace>; 2],
}

/// What the registry says under `scan`.
#[derive(Debug, Default)]
pub(crate) struct ScanSettings {
    pub exclude: Vec<glob::Pattern>,
    /// The names of the user's own clients: variables, fields, functions, types and packages.
    pub clients: Vec<String>,
    pub baseline: Option<PathBuf>,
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
        self.entry_ids().filter(|&id| self[id].is_channel() == channels).collect()
    }

    /// The patterns whose keys an entry refuses.
    pub(crate) fn refused_by(&self, id: EntryId) -> Vec<Vec<Piece<'_>>> {
        let yielded = self[id].yields_to.iter().map(|&other| self[other].pattern.pieces());
        yielded.chain([vec![Piece::Literal(RESERVED), ANYTHING]]).collect()
    }

    /// Every named thing, with the name of the entry that it is or belongs to.
    pub(crate) fn declarations(&self) -> Vec<(&Declaration, Option<&str>)> {
        let mut all = Vec::new();
        for named in self.types.iter() {
            let fields = named.definition.fields().map(|field| &field.declared);
            let parts = named.definition.variants().into_iter().chain(fields);
            all.extend(parts.chain([&named.declared]).map(|declared| (declared, None)));
        }
        for entry in &self.entries {
            let groups = entry.groups().iter().map(|group| &group.declared);
            all.extend(
                groups.chain([&entry.declared]).map(|declared| (declared, Some(entry.name()))),
            );
        }
        for script in &self.scripts {
            all.extend(
                script.parameters().chain([&script.declared]).map(|declared| (declared, None)),
            );
        }
        all.extend(self.services.iter().map(|service| (&service.declared, None)));
        all
    }

    pub(crate) fn keyspace(&self, channels: bool) -> &Keyspace {
        self.keyspaces[usize::from(channels)].get_or_init(|| {
            let ids = self.ids_in(channels);
            let patterns = ids.iter().map(|&id| {
                let yields_to =
                    self[id].yields_to.iter().filter_map(|other| ids.binary_search(other).ok());
                (self[id].pattern.pieces(), yields_to.collect(), self[id].role() == Role::External)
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

impl Index<ScriptId> for Registry {
    type Output = Script;

    fn index(&self, id: ScriptId) -> &Script {
        &self.scripts[id.0]
    }
}

impl Index<TypeId> for Registry {
    type Output = NamedType;

    fn index(&self, id: TypeId) -> &NamedType {
        &self.types[id]
    }
}
