//! An entry's declaration.

use std::time::Duration;

use crate::schema::pattern::{Param, Template};

/// What an entry is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// A copy that can be lost or rebuilt.
    Cache,
    /// Configuration, sessions and indexes.
    Kv,
    /// An atomic, non-negative counter.
    Meter,
    /// A notification; nothing is kept.
    Pubsub,
    /// Durable events.
    Stream,
    /// A rate limit.
    Limit,
    /// A lock that one holder has at a time.
    Lock,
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
    /// A rate limit's state.
    Limit,
    /// The token of a lock's holder.
    Lock,
    /// The generation of a scope of caches.
    Scope,
    /// Another library's key or channel. It has no operations.
    External,
}

impl Kind {
    /// The structure, as Redis's `TYPE` names it.
    pub const fn structure(self) -> &'static str {
        match self {
            Self::String | Self::Meter | Self::Limit | Self::Lock | Self::Scope => "string",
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

/// How much a limit allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rate {
    /// What the registry states.
    Fixed {
        /// How many units are allowed in each period.
        count: u64,
        /// The period.
        per: Duration,
        /// The size of a token bucket. Without one, no period ever has more than `count`.
        burst: Option<u64>,
    },
    /// The caller says.
    Caller,
}

/// What a limit answers while Redis is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfDown {
    /// Each call is allowed.
    Allow,
    /// Each call is refused.
    Deny,
}

/// For how long after its TTL a cache's old value is still given out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stale {
    /// While one caller refreshes it.
    pub while_loading: Duration,
    /// When a load fails.
    pub if_error: Duration,
}

impl Stale {
    /// An old value is never given out.
    pub const NEVER: Self = Self { while_loading: Duration::ZERO, if_error: Duration::ZERO };

    /// How long a key outlives its TTL.
    pub fn longest(self) -> Duration {
        self.while_loading.max(self.if_error)
    }
}

/// Which callers share one load of a missing key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SingleFlight {
    /// Those of one process.
    Process,
    /// Those of all processes.
    Fleet,
}

/// How an entry's values are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Compression {
    /// The format that is written.
    pub with: Compressor,
    /// A value of up to this many bytes stays plain.
    pub over: usize,
}

/// A format of compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compressor {
    /// Zstandard.
    Zstd,
    /// gzip.
    Gzip,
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
    /// How much a limit allows.
    pub rate: Option<Rate>,
    /// What a limit answers while Redis is down. Without it, the call fails.
    pub if_down: Option<IfDown>,
    /// For how long after its TTL a cache's old value is still given out.
    pub stale: Stale,
    /// Which callers share one load of a cache.
    pub single_flight: SingleFlight,
    /// For how long after an invalidation a cache's loads are not stored.
    pub source_lag: Option<Duration>,
    /// How its values are compressed.
    pub compression: Option<Compression>,
    /// The scopes that a cache is in.
    pub scopes: &'static [&'static Spec],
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

    /// For how many milliseconds a key outlives its TTL, as a stale value.
    #[inline]
    pub fn grace(&self) -> u64 {
        self.stale.longest().as_millis() as u64
    }

    /// For how many milliseconds a key lives at most, if anything bounds that.
    pub fn life(&self) -> Option<u64> {
        match self.ttl {
            Ttl::Fixed(ttl) | Ttl::Caller { max: Some(ttl), optional: false, .. } => {
                Some(ttl.as_millis() as u64 + self.grace())
            }
            _ => None,
        }
    }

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
            rate: None,
            if_down: None,
            stale: Stale::NEVER,
            single_flight: SingleFlight::Process,
            source_lag: None,
            compression: None,
            scopes: &[],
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

    /// Generated code calls this in a constant, so a missing feature is an error at compile time.
    #[doc(hidden)]
    pub const fn compression(mut self, with: Compressor, over: usize) -> Self {
        if cfg!(all(feature = "redis", not(feature = "compression"))) {
            panic!("an entry has `compression`: turn on that feature of keyplan-runtime");
        }
        self.compression = Some(Compression { with, over });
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
        rate: Option<Rate>,
        if_down: Option<IfDown>,
        stale: Stale,
        single_flight: SingleFlight,
        source_lag: Option<Duration>,
        scopes: &'static [&'static Spec],
    }
}
