//! The traits that generated entry types implement.

use std::borrow::Borrow;

use crate::Spec;
use crate::schema::codec::{Codec, Flat};
use crate::schema::keyspace::Any;
use crate::schema::pattern::FromText;
use crate::typed::member::FromStored;

/// An entry of a registry. Its values are the keys (or channels) that fit the entry's pattern.
pub trait Entry: FromText + Send + Sync + 'static {
    /// The registry's `AnyKey` or `AnyChannel`.
    type Any: Any;
    /// The entry's declaration.
    const SPEC: &'static Spec;
}

/// An entry whose value, members or map values are each one Redis string.
pub trait Stored: Entry {
    /// What a read returns.
    type Value: Borrow<Self::Input> + Send + Sync + 'static;
    /// What a write takes: `str` for a `String`, a slice for a `Vec`, else the value itself.
    type Input: ?Sized;

    /// Reads, writes and validates the value.
    fn codec() -> impl Codec<Value = Self::Value, Input = Self::Input>;
}

/// A set or a sorted set.
pub trait Members: Stored {
    /// What a read returns for a member that stays in Redis. It is a [`Member`](crate::Member) if
    /// the value has more than one spelling.
    type Member: FromStored<Self::Value>;
}

/// An entry whose value is spread over the fields of a hash or of a stream entry.
pub trait Spread: Entry {
    /// What a read returns.
    type Value: Borrow<Self::Input> + Send + Sync + 'static;
    /// What a write takes.
    type Input: ?Sized;

    /// Reads, writes and validates the value.
    fn codec() -> impl Flat<Value = Self::Value, Input = Self::Input>;
}

/// A meter that remembers its operations.
#[diagnostic::on_unimplemented(message = "`{Self}` has `dedupe: none`, so ids mean nothing to it")]
pub trait Deduplicated: Entry {}

/// A channel that can be subscribed to by pattern.
#[diagnostic::on_unimplemented(message = "`{Self}` is sharded, so it has no pattern subscription")]
pub trait Unsharded: Entry {}

/// A near cache that holds the entry `E`.
#[diagnostic::on_unimplemented(message = "`{E}` is not among the entries of `{Self}`")]
pub trait Holds<E> {}
