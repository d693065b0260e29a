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
    /// Its key or channel pattern.
    pub template: Template,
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
    /// How long a meter remembers an operation.
    pub dedupe: Option<Duration>,
    /// Whether a channel uses sharded pub/sub.
    pub sharded: bool,
    /// How much of a stream is kept.
    pub retain: Retain,
    /// Whether trimming may remove entries that a group has not acknowledged.
    pub lossy: bool,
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
    pub const fn new(name: &'static str, role: Role) -> Self {
        Self {
            name,
            role,
            template: Template { prefix: None, head: "", params: &[] },
            ttl: Ttl::None,
            ttl_from: TtlFrom::Write,
            jitter: 0,
            ttl_if_none: None,
            max_size: Self::DEFAULT_MAX_SIZE,
            dedupe: None,
            sharded: false,
            retain: Retain::All,
            lossy: false,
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

    setters! {
        ttl: Ttl,
        ttl_from: TtlFrom,
        jitter: u8,
        ttl_if_none: Option<Duration>,
        max_size: usize,
        dedupe: Option<Duration>,
        sharded: bool,
        retain: Retain,
        lossy: bool,
        groups: &'static [&'static str],
    }
}
