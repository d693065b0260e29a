//! Builds, parses and classifies keys and channels.

mod prefilter;
mod selection;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

pub use selection::Selection;

pub use crate::schema::keyspace::{Any, Keyspace, unfit_param};
pub use crate::schema::pattern::{
    Breadth, Captures, Companion, Displayed, FromPart, FromParts, FromText, Matcher, Param, Part,
    Parts, Piece, RESERVED, Rule, SLOTS, Shift, Template, Text, glob, hash_tag, heartbeat_channel,
    param, slot,
};

use self::prefilter::Prefilter;
use crate::schema::pattern;
use crate::{Entry, Invalid, ttl};

/// A key or channel of the entry `E`. Each generated entry type dereferences to one.
///
/// `K` is its [`kind`](crate::kind), which decides the operations that it has. `T` says where
/// its [`ttl`] comes from. An entry's own page lists only the operations that it has.
pub struct Key<E, K, T> {
    text: Text,
    ttl: T,
    entry: PhantomData<fn() -> (E, K)>,
}

/// A value of a generated entry type, or the [`Key`] that [`Key::with_ttl`] makes of it.
#[diagnostic::on_unimplemented(message = "expected a key of `{E}`, found `{Self}`")]
pub trait AsKey<E, K, T>: Sync {
    /// The key itself.
    fn as_key(&self) -> &Key<E, K, T>;
}

impl<E: Entry + std::ops::Deref<Target = Key<E, K, T>>, K, T> AsKey<E, K, T> for E {
    #[inline]
    fn as_key(&self) -> &Key<E, K, T> {
        self
    }
}

impl<E, K, T: Sync> AsKey<E, K, T> for Key<E, K, T> {
    #[inline]
    fn as_key(&self) -> &Self {
        self
    }
}

impl<E, K, T> Key<E, K, T> {
    /// The key as Redis sees it.
    #[inline]
    pub fn as_str(&self) -> &str {
        self.text.as_str()
    }

    /// The cluster slot of the key.
    pub fn slot(&self) -> u16 {
        slot(self.as_str().as_bytes())
    }

    #[cfg(feature = "redis")]
    pub(crate) fn ttl_state(&self) -> &T {
        &self.ttl
    }

    fn with(&self, ttl: Option<Duration>) -> Key<E, K, ttl::Given> {
        Key { text: self.text.clone(), ttl: ttl::Given(ttl), entry: PhantomData }
    }
}

macro_rules! with_ttl {
    ($($state:ident),*) => {$(
        impl<E, K> Key<E, K, ttl::$state> {
            /// The same key, ready for writes that expire after `ttl`. A write fails before it is
            /// sent if `ttl` is under a millisecond or over the entry's `max`.
            pub fn with_ttl(&self, ttl: Duration) -> Key<E, K, ttl::Given> {
                self.with(Some(ttl))
            }
        }
    )*};
}
with_ttl!(Required, Optional, Defaulted, DefaultedOptional);

macro_rules! without_ttl {
    ($($state:ident),*) => {$(
        impl<E, K> Key<E, K, ttl::$state> {
            /// The same key, ready for writes that never expire.
            pub fn without_ttl(&self) -> Key<E, K, ttl::Given> {
                self.with(None)
            }
        }
    )*};
}
without_ttl!(Optional, DefaultedOptional);

#[doc(hidden)]
impl<E: Entry, K, T: Default> Key<E, K, T> {
    #[inline(always)]
    pub fn from_text(text: Text) -> Self {
        Self { text, ttl: T::default(), entry: PhantomData }
    }

    /// The parts that the key was built from.
    pub fn to_parts<'a, P: FromParts<'a>>(&'a self) -> P {
        let captures = E::Any::keyspace().captures(E::SPEC, self.as_str());
        let parts = captures.and_then(|captures| P::from_parts(&mut captures.into_iter()));
        parts.expect("a key holds only text that fits its pattern")
    }
}

/// Builds a key from parts whose types already prove them valid.
#[doc(hidden)]
#[inline(always)]
pub fn build<E: Entry>(parts: impl Parts) -> E {
    let mut text = Text::new();
    parts.write(&E::SPEC.template, &mut text);
    E::from_text(text)
}

/// Checks the parts, and builds a key.
#[doc(hidden)]
#[inline(always)]
pub fn try_build<E: Entry>(parts: impl Parts) -> Result<E, Invalid> {
    let spec = E::SPEC;
    parts.check(&spec.template).map_err(|error| error.of(spec.name))?;
    let mut text = Text::new();
    parts.write(&spec.template, &mut text);
    let may_be_reserved = const { pattern::may_be_reserved(&E::SPEC.template) };
    // A load stalls on bytes that were just copied, so a part that is the whole key stands for it.
    let key = text.as_str();
    let key = parts.first_text().filter(|part| part.len() == key.len()).unwrap_or(key);
    if const { &Prefilter::of(E::SPEC.yields_to) }.may_hold(key)
        || may_be_reserved && key.starts_with(RESERVED)
    {
        E::Any::keyspace().check(spec, key)?;
    }
    Ok(E::from_text(text))
}

/// Reads `key` as one of the entry's own.
#[doc(hidden)]
pub fn parse<E: Entry>(key: &str) -> Result<E, Invalid> {
    E::Any::keyspace().check(E::SPEC, key)?;
    Ok(E::from_text(key.into()))
}

impl<E, K, T: Clone> Clone for Key<E, K, T> {
    fn clone(&self) -> Self {
        Self { text: self.text.clone(), ttl: self.ttl.clone(), entry: PhantomData }
    }
}

impl<E, K, T> PartialEq for Key<E, K, T> {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl<E, K, T> Eq for Key<E, K, T> {}

impl<E, K, T> PartialOrd for Key<E, K, T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<E, K, T> Ord for Key<E, K, T> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl<E, K, T> std::hash::Hash for Key<E, K, T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl<E: Entry, K, T> fmt::Debug for Key<E, K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        E::Any::keyspace().redact(E::SPEC, self.as_str()).fmt(f)
    }
}
