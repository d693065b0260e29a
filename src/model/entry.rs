//! Entries.

use std::time::Duration;

use keyplan_runtime::{Compression, Rate, Role, Ttl, TtlFrom};

use super::kind::{
    Cache, Channel, Expiry, External, Group, Kind, Kv, Limit, Loading, Meter, Scope, Shape, Stream,
    Structure, Value,
};
use super::{Declaration, EntryId, Pattern};
use crate::diagnostic::Span;

pub(crate) const ROLES: [(&str, Role); 8] = [
    ("cache", Role::Cache),
    ("kv", Role::Kv),
    ("meter", Role::Meter),
    ("pubsub", Role::Pubsub),
    ("stream", Role::Stream),
    ("limit", Role::Limit),
    ("lock", Role::Lock),
    ("external", Role::External),
];

pub(crate) fn role_name(role: Role) -> &'static str {
    ROLES[role as usize].0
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
pub(crate) struct Entry {
    pub declared: Declaration,
    pub kind: Kind,
    pub owner: Option<String>,
    pub deprecated: Option<String>,
    pub truth: Option<Truth>,
    /// The whole pattern, the registry's prefix included.
    pub pattern: Pattern,
    /// What follows a prefix that has parameters. A prefix without any counts as the entry's own text.
    pub own_pattern: Pattern,
    pub pattern_span: Span,
    pub prefixed: bool,
    /// Whether two sets of parameters may build one key, which then cannot be parsed or listed.
    pub is_ambiguous: bool,
    /// The entries that it yields to, and whose patterns can meet this one.
    pub yields_to: Vec<EntryId>,
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    pub fn role(&self) -> Role {
        match self.kind {
            Kind::Cache(_) | Kind::Scope(_) => Role::Cache,
            Kind::Kv(_) => Role::Kv,
            Kind::Meter(_) => Role::Meter,
            Kind::Channel(_) => Role::Pubsub,
            Kind::Stream(_) => Role::Stream,
            Kind::Limit(_) => Role::Limit,
            Kind::Lock(_) => Role::Lock,
            Kind::External(_) => Role::External,
        }
    }

    pub fn is_channel(&self) -> bool {
        matches!(self.kind, Kind::Channel(_) | Kind::External(External { is_channel: true, .. }))
    }

    /// "key" or "channel".
    pub fn noun(&self) -> &'static str {
        if self.is_channel() { "channel" } else { "key" }
    }

    /// Whether its keys begin with a prefix that has parameters.
    pub fn takes_prefix(&self) -> bool {
        self.pattern.params.len() > self.own_pattern.params.len()
    }

    /// The shape of a cache or a kv.
    pub fn shape(&self) -> Option<Shape> {
        match self.kind {
            Kind::Cache(Cache { shape, .. }) | Kind::Kv(Kv { shape, .. }) => Some(shape),
            _ => None,
        }
    }

    /// `None` for a channel, and for an external entry that does not say.
    pub fn structure(&self) -> Option<Structure> {
        match &self.kind {
            Kind::Cache(_) | Kind::Kv(_) | Kind::Channel(_) => self.shape().map(Shape::structure),
            Kind::Meter(_) | Kind::Limit(_) | Kind::Lock(_) | Kind::Scope(_) => {
                Some(Structure::String)
            }
            Kind::Stream(_) => Some(Structure::Stream),
            Kind::External(external) => external.structure,
        }
    }

    /// `None` where the registry declares no type, as for a meter.
    pub fn value(&self) -> Option<&Value> {
        match &self.kind {
            Kind::Cache(Cache { value, .. })
            | Kind::Kv(Kv { value, .. })
            | Kind::Channel(Channel { value, .. })
            | Kind::Stream(Stream { value, .. }) => Some(value),
            _ => None,
        }
    }

    pub fn value_mut(&mut self) -> Option<&mut Value> {
        match &mut self.kind {
            Kind::Cache(Cache { value, .. })
            | Kind::Kv(Kv { value, .. })
            | Kind::Channel(Channel { value, .. })
            | Kind::Stream(Stream { value, .. }) => Some(value),
            _ => None,
        }
    }

    /// A channel, a limit or an external entry declares no TTL.
    pub fn expiry(&self) -> Expiry {
        match self.kind {
            Kind::Cache(Cache { expiry, .. })
            | Kind::Kv(Kv { expiry, .. })
            | Kind::Meter(Meter { expiry, .. })
            | Kind::Lock(expiry)
            | Kind::Scope(Scope { expiry, .. })
            | Kind::Stream(Stream { expiry, .. }) => expiry,
            Kind::Channel(_) | Kind::Limit(_) | Kind::External(_) => {
                Expiry { ttl: Ttl::None, from: TtlFrom::Write }
            }
        }
    }

    pub fn stream(&self) -> Option<&Stream> {
        if let Kind::Stream(stream) = &self.kind { Some(stream) } else { None }
    }

    pub fn limit(&self) -> Option<Limit> {
        if let Kind::Limit(limit) = self.kind { Some(limit) } else { None }
    }

    pub fn has_caller_rate(&self) -> bool {
        self.limit().is_some_and(|limit| limit.rate == Rate::Caller)
    }

    /// The scope that it is, if it was declared under `scopes`.
    pub fn scope(&self) -> Option<&Scope> {
        if let Kind::Scope(scope) = &self.kind { Some(scope) } else { None }
    }

    /// The scopes that a cache is in.
    pub fn scopes(&self) -> &[EntryId] {
        if let Kind::Cache(cache) = &self.kind { &cache.scopes } else { &[] }
    }

    pub fn loading(&self) -> Loading {
        match &self.kind {
            Kind::Cache(cache) => cache.loading,
            Kind::Scope(scope) => Loading { source_lag: scope.source_lag, ..Loading::DEFAULT },
            _ => Loading::DEFAULT,
        }
    }

    pub fn compression(&self) -> Option<Compression> {
        self.value()?.compression
    }

    /// A stream's consumer groups.
    pub fn groups(&self) -> &[Group] {
        self.stream().map_or(&[], |stream| &stream.groups)
    }

    /// The caches whose key goes when this cache changes.
    pub fn invalidates(&self) -> &[EntryId] {
        if let Kind::Cache(cache) = &self.kind { &cache.invalidates } else { &[] }
    }

    /// By how many percent a cache's TTLs are shortened at most.
    pub fn jitter(&self) -> u8 {
        if let Kind::Cache(cache) = &self.kind { cache.jitter } else { 0 }
    }

    /// How long a cache keeps "not found", if that differs from its `ttl`.
    pub fn ttl_if_none(&self) -> Option<Duration> {
        if let Kind::Cache(cache) = &self.kind { cache.ttl_if_none } else { None }
    }

    /// A kv's default, in JSON.
    pub fn default(&self) -> Option<&str> {
        if let Kind::Kv(kv) = &self.kind { kv.default.as_deref() } else { None }
    }

    /// How long a meter remembers an operation with a random id.
    pub fn dedupe(&self) -> Option<Duration> {
        if let Kind::Meter(meter) = &self.kind { meter.random_dedupe() } else { None }
    }

    /// How long a meter remembers an operation whose id the caller passed.
    pub fn caller_dedupe(&self) -> Option<Duration> {
        if let Kind::Meter(meter) = &self.kind { meter.caller_dedupe() } else { None }
    }

    /// Whether it is a cached collection that is filled piece by piece.
    pub fn is_partial(&self) -> bool {
        matches!(self.kind, Kind::Cache(Cache { partial: true, .. }))
    }

    pub fn is_sharded(&self) -> bool {
        matches!(self.kind, Kind::Channel(Channel { sharded: true, .. }))
    }

    /// Whether the value is spread over Redis fields.
    pub fn is_flat(&self) -> bool {
        self.value().is_some_and(Value::is_flat)
    }

    /// Whether a cache or a kv holds one value, and no collection.
    pub fn is_whole(&self) -> bool {
        matches!(self.shape(), Some(Shape::String | Shape::Record))
    }

    /// Whether it is a set or a sorted set, whose members Redis compares as bytes.
    pub fn has_members(&self) -> bool {
        matches!(self.shape(), Some(Shape::Set | Shape::SortedSet))
    }

    /// Whether a key of this entry can be without a TTL.
    pub fn can_live_forever(&self) -> bool {
        !self.is_channel()
            && self.limit().is_none()
            && matches!(self.expiry().ttl, Ttl::None | Ttl::Caller { optional: true, .. })
    }

    /// The longest TTL that a key of this entry can have, if that is bounded.
    pub fn longest_ttl(&self) -> Option<Duration> {
        self.expiry().longest()
    }

    /// How long a key can stay in Redis, which a stale value does past its TTL.
    pub fn longest_life(&self) -> Option<Duration> {
        Some(self.longest_ttl()? + self.loading().stale.longest())
    }
}
