//! An entry's declaration.

use std::time::Duration;

use crate::schema::pattern::{Param, Template};

/// What an entry is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// A copy that can be lost or rebuilt.
    Cache,
    /// Configuration, sessions, locks and indexes.
    Kv,
    /// An atomic, non-negative counter.
    Meter,
    /// A notification; nothing is kept.
    Pubsub,
    /// Durable events.
    Stream,
    /// Keys or channels of another library.
    External,
}

/// What an entry's keys hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A Redis string.
    String,
    /// A hash that holds a record or a union.
    Record,
    /// A hash that holds a map.
    Map,
    /// A set.
    Set,
    /// A sorted set.
    SortedSet,
    /// A list.
    List,
    /// A meter's count.
    Meter,
    /// A stream.
    Stream,
    /// A pub/sub channel.
    Channel,
    /// Another library's key or channel. It has no operations.
    External,
}

impl Kind {
    /// The structure, as Redis's `TYPE` names it.
    pub const fn structure(self) -> &'static str {
        match self {
            Self::String | Self::Meter => "string",
            Self::Record | Self::Map => "hash",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::List => "list",
            Self::Stream => "stream",
            Self::Channel | Self::External => "none",
        }
    }

    /// Whether it is a map, a set, a sorted set or a list.
    pub const fn is_collection(self) -> bool {
        matches!(self, Self::Map | Self::Set | Self::SortedSet | Self::List)
    }

    /// The command that reads all that a key holds, with the words that follow the key.
    pub const fn read_command(self) -> &'static str {
        match self {
            Self::Record | Self::Map => "HGETALL",
            Self::Set => "SMEMBERS",
            Self::SortedSet => "ZRANGE 0 -1 WITHSCORES",
            Self::List => "LRANGE 0 -1",
            _ => "GET",
        }
    }

    /// The command that fills a missing key.
    pub const fn write_command(self) -> &'static str {
        match self {
            Self::Record | Self::Map => "HSET",
            Self::Set => "SADD",
            Self::SortedSet => "ZADD",
            Self::List => "RPUSH",
            _ => "SET",
        }
    }
}

/// How long a key lives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ttl {
    /// It never expires.
    None,
    /// Always this long.
    Fixed(Duration),
    /// The caller says, with [`Key::with_ttl`](crate::Key::with_ttl).
    Caller {
        /// The longest TTL that the caller may pass.
        max: Option<Duration>,
        /// Whether the caller may also pass none.
        optional: bool,
        /// The TTL of a write for which the caller passes nothing.
        default: Option<Duration>,
    },
}

/// What restarts a TTL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TtlFrom {
    /// Each write.
    Write,
    /// Nothing: the window is fixed when the key is created.
    Create,
    /// Each read and each write.
    Access,
}

/// How much of a stream is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retain {
    /// Everything.
    All,
    /// About this many entries.
    Len(u64),
    /// The entries that are younger than this.
    Age(Duration),
}

/// An entry's declaration. The fields mirror those of the registry.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Spec {
    /// The entry's name in the registry.
    pub name: &'static str,
    /// What the entry is for.
    pub role: Role,
    /// What its keys hold.
    pub kind: Kind,
    /// Its key or channel pattern.
    pub template: Template,
    /// The entries whose keys it refuses.
    pub yields_to: &'static [&'static Spec],
    /// The names of the caches whose keys with the same parameters a write deletes.
    pub invalidates: &'static [&'static str],
    /// Whether a cached collection is filled piece by piece.
    pub partial: bool,
    /// The least and the greatest value of an integer that can be incremented.
    pub bounds: Option<(i64, i64)>,
    /// How long its keys live.
    pub ttl: Ttl,
    /// What restarts the TTL.
    pub ttl_from: TtlFrom,
    /// By how many percent a cache's TTL may be shortened at random.
    pub jitter: u8,
    /// How long a cache keeps `None`, if not for its usual TTL.
    pub ttl_if_none: Option<Duration>,
    /// The size of the largest encoded value, in bytes.
    pub max_size: usize,
    /// How long a meter remembers an operation with a random id.
    pub dedupe: Option<Duration>,
    /// How long it remembers one whose id the caller passed.
    pub caller_dedupe: Option<Duration>,
    /// Whether a channel uses sharded pub/sub.
    pub sharded: bool,
    /// How much of a stream is kept.
    pub retain: Retain,
    /// Whether trimming may remove entries that a group has not acknowledged.
    pub lossy: bool,
    /// Whether the registry says `cluster: false`.
    pub single_server: bool,
    /// The names of a stream's declared groups.
    pub groups: &'static [&'static str],
}

macro_rules! setters {
    ($($field:ident: $type:ty,)*) => {$(
        #[doc(hidden)]
        pub const fn $field(mut self, $field: $type) -> Self {
            self.$field = $field;
            self
        }
    )*};
}

impl Spec {
    /// The `max_size` of an entry that states none.
    pub const DEFAULT_MAX_SIZE: usize = 32 << 20;

    #[doc(hidden)]
    pub const fn new(name: &'static str, role: Role, kind: Kind) -> Self {
        Self {
            name,
            role,
            kind,
            template: Template { prefix: None, head: "", params: &[] },
            yields_to: &[],
            invalidates: &[],
            partial: false,
            bounds: None,
            ttl: Ttl::None,
            ttl_from: TtlFrom::Write,
            jitter: 0,
            ttl_if_none: None,
            max_size: Self::DEFAULT_MAX_SIZE,
            dedupe: None,
            caller_dedupe: None,
            sharded: false,
            retain: Retain::All,
            lossy: false,
            single_server: false,
            groups: &[],
        }
    }

    #[doc(hidden)]
    pub const fn pattern(mut self, head: &'static str, params: &'static [Param]) -> Self {
        (self.template.head, self.template.params) = (head, params);
        self
    }

    #[doc(hidden)]
    pub const fn after(mut self, prefix: &'static Self) -> Self {
        self.template.prefix = Some(&prefix.template);
        self
    }

    #[doc(hidden)]
    pub const fn bounds(mut self, min: i64, max: i64) -> Self {
        self.bounds = Some((min, max));
        self
    }

    setters! {
        yields_to: &'static [&'static Spec],
        invalidates: &'static [&'static str],
        partial: bool,
        ttl: Ttl,
        ttl_from: TtlFrom,
        jitter: u8,
        ttl_if_none: Option<Duration>,
        max_size: usize,
        dedupe: Option<Duration>,
        caller_dedupe: Option<Duration>,
        sharded: bool,
        retain: Retain,
        lossy: bool,
        single_server: bool,
        groups: &'static [&'static str],
    }
}
