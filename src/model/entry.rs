//! Entries.

use std::time::Duration;

use keyplan_runtime::key::Companion;
use keyplan_runtime::{Retain, Role, Ttl, TtlFrom};

use super::{Declaration, Param, Pattern, Registry, Type};
use crate::diagnostic::Span;

/// The index of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EntryId(pub usize);

pub(crate) const ROLES: [(&str, Role); 6] = [
    ("cache", Role::Cache),
    ("kv", Role::Kv),
    ("meter", Role::Meter),
    ("pubsub", Role::Pubsub),
    ("stream", Role::Stream),
    ("external", Role::External),
];

pub(crate) fn role_name(role: Role) -> &'static str {
    ROLES[role as usize].0
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Structure {
    String,
    Hash,
    Set,
    Zset,
    List,
    Stream,
}

/// The names are also those that Redis's `TYPE` gives.
pub(crate) const STRUCTURES: [(&str, Structure); 6] = [
    ("string", Structure::String),
    ("hash", Structure::Hash),
    ("set", Structure::Set),
    ("zset", Structure::Zset),
    ("list", Structure::List),
    ("stream", Structure::Stream),
];

impl Structure {
    pub fn name(self) -> &'static str {
        STRUCTURES[self as usize].0
    }
}

/// Where the truth about an entry's data lives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Truth {
    Elsewhere(String),
    /// `none`: losing the data is harmless.
    Nowhere,
    /// `self`: Redis holds the only copy.
    Redis,
}

#[derive(Debug)]
pub(crate) enum Yields {
    To(Vec<EntryId>),
    All,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub declared: Declaration,
    pub owner: Option<String>,
    pub deprecated: Option<String>,
    pub role: Role,
    pub is_channel: bool,
    /// The whole pattern, the registry's prefix included.
    pub pattern: Pattern,
    pub pattern_span: Span,
    pub prefixed: bool,
    pub declared_yields: Yields,
    /// Those of the declared yields whose patterns can meet this one.
    pub yields_to: Vec<EntryId>,
    /// `None` for a channel, and for an external entry that does not say.
    pub structure: Option<Structure>,
    /// `None` for a meter and for an external entry.
    pub value: Option<Type>,
    pub value_span: Span,
    /// Whether a scalar is stored as JSON.
    pub as_json: bool,
    /// As JSON.
    pub default: Option<String>,
    pub max_size: usize,
    pub ttl: Ttl,
    pub ttl_from: TtlFrom,
    pub truth: Option<Truth>,
    pub dedupe: Option<Duration>,
    pub sharded: bool,
    pub retain: Retain,
    pub lossy: bool,
    pub groups: Vec<Group>,
}

#[derive(Debug)]
pub(crate) struct Group {
    pub declared: Declaration,
    pub service: Option<(String, Span)>,
    pub retry_after: Duration,
    pub max_attempts: u32,
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// "key" or "channel".
    pub fn noun(&self) -> &'static str {
        if self.is_channel { "channel" } else { "key" }
    }

    /// Whether the value is spread over Redis fields.
    pub fn is_flat(&self) -> bool {
        matches!(self.structure, Some(Structure::Hash | Structure::Stream))
    }

    /// Whether a key of this entry can be without a TTL.
    pub fn can_live_forever(&self) -> bool {
        !self.is_channel && matches!(self.ttl, Ttl::None | Ttl::Caller { optional: true, .. })
    }

    /// The longest TTL that a key of this entry can have, if that is bounded.
    pub fn longest_ttl(&self) -> Option<Duration> {
        match self.ttl {
            Ttl::Fixed(ttl) => Some(ttl),
            Ttl::Caller { max, .. } => max,
            Ttl::None => None,
        }
    }
}

impl Registry {
    /// Whether the entry's value is read and written as one piece.
    pub(crate) fn is_whole(&self, entry: &Entry) -> bool {
        matches!(entry.structure, Some(Structure::String | Structure::Hash))
            && self.hash_map_item(entry).is_none()
    }

    /// The Rust that builds one of the entry's keys, such as `UserFlux::new(&user_id)`.
    pub(crate) fn constructor_call(&self, entry: &Entry) -> String {
        let argument = |param: &Param| match &param.ty {
            ty @ (Type::Named(_) | Type::Narrowed(..)) if self.resolve(ty) != ty => {
                format!("&{}", param.rust)
            }
            _ => param.rust.to_string(),
        };
        let prefix = self.takes_prefix(entry).then(|| "&prefix".to_owned());
        let arguments: Vec<_> =
            prefix.into_iter().chain(self.own_pattern(entry).1.iter().map(argument)).collect();
        let fallible = if self.is_fallible(entry) { "?" } else { "" };
        format!("{}::new({}){fallible}", entry.declared.rust, arguments.join(", "))
    }

    /// The kind of companion key that the entry's operations keep.
    pub(crate) fn companion(&self, entry: &Entry) -> Option<Companion> {
        match entry.role {
            Role::Cache if self.is_whole(entry) => Some(Companion::Lease),
            Role::Meter if entry.dedupe.is_some() => Some(Companion::Receipts),
            Role::Stream if !entry.groups.is_empty() => Some(Companion::Dead),
            _ => None,
        }
    }
}
