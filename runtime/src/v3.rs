//! All that only generated code and the generator use.
//!
//! The name carries the version of this vocabulary, so code from a generator that this runtime does
//! not match fails to compile. Run `keyplan gen` again when that happens.

pub use std::collections::BTreeMap;
pub use std::time::Duration;

pub use self::codec::*;
pub use self::key::{Displayed, Rule, build, param, try_build};
pub use crate::schema::group::GroupSpec;
pub use crate::schema::near::{NearSpec, TrackingMode};
pub use crate::schema::regex::{Regex, RegexError};
pub use crate::schema::spec::Kind;
pub use crate::typed::entry::{Deduplicated, Entry, Holds, Members, Spread, Stored, Unsharded};
pub use crate::{Compressor, IfDown, Rate, SingleFlight, Stale};
pub use crate::{Date, Invalid, Key, Member, Selection, Timestamp, Uuid, kind, ttl};
pub use crate::{Retain, Role, Spec, Ttl, TtlFrom};
#[cfg(feature = "redis")]
pub use crate::{
    ScriptOp,
    engine::DeclaredScript,
    typed::operations::WithTtl,
    typed::operations::script::returned,
    typed::subscriber::{Channels, Messages},
};
pub use crate::{
    debug_impl, fields, groups, if_redis, key_traits, keyspace, messages, near_cache, newtype,
    patterns, prefix, record, union, values,
};

pub mod any {
    pub use crate::typed::any::*;
}

pub mod as_text {
    pub use crate::typed::as_text::*;
}

pub mod catalogue {
    pub use crate::catalogue::*;
}

pub mod codec {
    pub use crate::schema::codec::parts::*;
    pub use crate::schema::codec::*;
}

#[cfg(feature = "redis")]
pub mod engine {
    pub use crate::engine::*;
}

#[cfg(feature = "redis")]
pub mod inspect {
    pub use crate::transport::inspect::*;
}

pub mod key {
    pub use crate::typed::key::*;
}

pub mod portable {
    pub use crate::schema::portable::*;
}

/// Defines `trim_if_due`, for a declared script that appends to a stream.
pub const RETENTION_LUA: &str =
    concat!(include_str!("lua/named.lua"), include_str!("lua/retention.lua"));

/// Stands for a `sensitive` field in `Debug`.
pub struct Hidden;

impl std::fmt::Debug for Hidden {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<hidden>")
    }
}
