//! The kinds of entry, each with its own settings and the form that its value has in Redis.

use std::time::Duration;

use keyplan_runtime::{Compression, IfDown, Rate, Retain, SingleFlight, Stale, Ttl, TtlFrom};

use super::{Declaration, EntryId, Spanned, Type, Types};
use crate::diagnostic::Span;

#[derive(Debug)]
pub(crate) enum Kind {
    Cache(Cache),
    Kv(Kv),
    Meter(Meter),
    Channel(Channel),
    Stream(Stream),
    Limit(Limit),
    /// With how long it outlasts a holder that has stopped renewing it.
    Lock(Expiry),
    Scope(Scope),
    External(External),
}

#[derive(Debug)]
pub(crate) struct Cache {
    pub shape: Shape,
    pub value: Value,
    pub expiry: Expiry,
    /// Each TTL is shortened by a random share of up to this many percent. Below 100.
    pub jitter: u8,
    /// How long "not found" is kept, where the value is optional.
    pub ttl_if_none: Option<Duration>,
    /// Other caches, whose own parameters have the same names as this one's.
    pub invalidates: Vec<EntryId>,
    /// Whether a collection is filled piece by piece. Otherwise it is whole or missing.
    pub partial: bool,
    pub loading: Loading,
    /// The scopes that it is in.
    pub scopes: Vec<EntryId>,
}

/// How a cache's `get_or_load` behaves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Loading {
    pub stale: Stale,
    pub single_flight: SingleFlight,
    /// For how long after an invalidation a load is not stored.
    pub source_lag: Option<Duration>,
}

impl Loading {
    pub const DEFAULT: Self =
        Self { stale: Stale::NEVER, single_flight: SingleFlight::Process, source_lag: None };
}

/// Caches that are invalidated together. Its key holds their generation.
#[derive(Debug)]
pub(crate) struct Scope {
    pub entries: Vec<EntryId>,
    /// It outlives each key of its entries.
    pub expiry: Expiry,
    /// The longest of its entries'.
    pub source_lag: Option<Duration>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    pub rate: Rate,
    pub if_down: Option<IfDown>,
}

#[derive(Debug)]
pub(crate) struct Kv {
    pub shape: Shape,
    pub value: Value,
    pub expiry: Expiry,
    /// What a missing string reads as, in JSON.
    pub default: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Meter {
    pub expiry: Expiry,
    pub dedupe: Dedupe,
}

/// What a meter's `dedupe` says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dedupe {
    Unstated,
    For(Duration),
    None,
}

impl Meter {
    /// How long an id that the caller passed is remembered.
    pub fn caller_dedupe(&self) -> Option<Duration> {
        self.dedupe_or(Duration::from_hours(24))
    }

    /// How long a random id is remembered. Only keyplan's own resends repeat one.
    pub fn random_dedupe(&self) -> Option<Duration> {
        self.dedupe_or(Duration::from_mins(5))
    }

    fn dedupe_or(&self, default: Duration) -> Option<Duration> {
        let window = self.expiry.longest().filter(|_| self.expiry.from == TtlFrom::Create);
        match self.dedupe {
            Dedupe::Unstated => Some(window.map_or(default, |window| window.min(default))),
            Dedupe::For(stated) => Some(stated),
            Dedupe::None => None,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Channel {
    pub value: Value,
    pub sharded: bool,
}

#[derive(Debug)]
pub(crate) struct Stream {
    pub value: Value,
    pub expiry: Expiry,
    pub retain: Retain,
    /// Whether trimming may remove entries that a group has not acknowledged.
    pub lossy: bool,
    pub groups: Vec<Group>,
}

#[derive(Debug)]
pub(crate) struct Group {
    pub declared: Declaration,
    pub service: Option<Spanned>,
    pub retry_after: Duration,
    pub max_attempts: u32,
    /// How long one handler call may take.
    pub timeout: Option<Duration>,
    /// Whether a new group skips the events that are already there.
    pub starts_at_new: bool,
    pub ordered_by: Option<Spanned>,
}

impl Group {
    /// How long it waits between an event's first attempt and its last.
    pub fn retry_span(&self) -> Duration {
        let longest = self.retry_after.max(Duration::from_hours(1));
        let waits = std::iter::successors(Some(self.retry_after), |&wait| Some(wait * 2));
        let retries = self.max_attempts - 1;
        let short: Vec<_> =
            waits.take_while(|&wait| wait < longest).take(retries as usize).collect();
        longest.saturating_mul(retries - short.len() as u32).saturating_add(short.into_iter().sum())
    }
}

#[derive(Debug)]
pub(crate) struct External {
    pub is_channel: bool,
    /// `None` if the registry does not say.
    pub structure: Option<Structure>,
}

/// How long a key lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Expiry {
    pub ttl: Ttl,
    pub from: TtlFrom,
}

impl Expiry {
    /// The longest TTL, if that is bounded.
    pub fn longest(self) -> Option<Duration> {
        match self.ttl {
            Ttl::Fixed(ttl) => Some(ttl),
            Ttl::Caller { max, .. } => max,
            Ttl::None => None,
        }
    }
}

/// How a cache or a kv holds its data, which decides its operations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    String,
    /// A hash that holds one record or union.
    Record,
    /// A hash whose fields are separate items.
    Map,
    Set,
    SortedSet,
    List,
}

impl Shape {
    pub fn structure(self) -> Structure {
        match self {
            Self::String => Structure::String,
            Self::Record | Self::Map => Structure::Hash,
            Self::Set => Structure::Set,
            Self::SortedSet => Structure::Zset,
            Self::List => Structure::List,
        }
    }
}

/// What Redis stores at a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Structure {
    String,
    Hash,
    Set,
    Zset,
    List,
    Stream,
}

/// The names are also those that Redis's `TYPE` returns.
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

/// An entry's value, member, message or event.
#[derive(Debug)]
pub(crate) struct Value {
    pub ty: Type,
    pub span: Span,
    pub wire: Wire,
    /// Whether a scalar is stored as JSON, where it would be plain text.
    pub as_json: bool,
    pub max_size: usize,
    pub compression: Option<Compression>,
    /// The author's example, as JSON.
    pub example: Option<String>,
    /// Whether it is hidden wherever it is printed.
    pub sensitive: bool,
}

/// How a value is laid out in Redis.
#[derive(Debug, PartialEq)]
pub(crate) enum Wire {
    /// One Redis string.
    String,
    /// A record, a union or a stream's map, with one Redis field for each of its own.
    Fields,
    /// A hash of a map. Each Redis field is a value of this type, read and written by itself.
    Items(Type),
    /// A stream entry with one field, `value`.
    Single,
}

impl Wire {
    /// The layout of a `ty` in a `structure`, which is `None` for a channel.
    pub fn of(types: &Types, ty: &Type, structure: Option<Structure>) -> Self {
        match (structure, types.resolve(ty)) {
            (Some(Structure::Hash), Type::Map(item, _)) => Self::Items((**item).clone()),
            (Some(Structure::Stream), _) if !types.has_flat_form(ty) => Self::Single,
            (Some(Structure::Hash | Structure::Stream), _) => Self::Fields,
            _ => Self::String,
        }
    }
}

impl Value {
    /// Whether it is spread over Redis fields.
    pub fn is_flat(&self) -> bool {
        self.wire != Wire::String
    }
}
