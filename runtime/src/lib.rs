//! The behaviour behind the code that keyplan generates.
//!
//! Generated code only declares: it gives each entry a [`Spec`] and each payload type a
//! [`codec`]. This crate builds and parses the keys, validates the values and talks to Redis.
//! An entry's type dereferences to [`Key`], which is where its operations are listed.

pub mod codec;
mod entry;
mod invalid;
pub mod key;
mod macros;
mod regex;
mod simd;

pub use codec::{BytesCodec, Json};
pub use entry::{Entry, Retain, Role, Spec, Spread, Stored, Ttl, TtlFrom, kind};
pub use invalid::Invalid;
pub use jiff::{self, Timestamp, civil::Date};
pub use key::Key;
#[cfg(feature = "redis")]
pub use redis;
pub use regex::{Regex, RegexError};
pub use serde;
pub use uuid::{self, Uuid};

/// The vocabulary of generated code.
///
/// The name carries the version of that vocabulary, so code from a generator that this runtime
/// does not match fails to compile. Run `keyplan gen` again when that happens.
#[doc(hidden)]
pub mod v1 {
    pub use crate::codec::*;
    pub use crate::key::{NeedsTtl, OptionalTtl, Rule, build, param, try_build};
    pub use crate::*;
    pub use std::collections::BTreeMap;
    pub use std::time::Duration;

    /// Stands for a `sensitive` field in `Debug`.
    pub struct Hidden;

    impl std::fmt::Debug for Hidden {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("<hidden>")
        }
    }
}
