//! Members of sets and sorted sets, which Redis compares as bytes.

use std::any::TypeId;
use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

/// A member that was read from a set or a sorted set, with the bytes that Redis knows it by.
///
/// Another program may have spelled the value differently: with spaces, in upper case, or with
/// fields that the type lacks. Pass the `Member` itself to `remove`, `score` or `add`, and they
/// find it all the same. It dereferences to the value, and compares as the value does.
#[derive(Clone)]
pub struct Member<T> {
    value: T,
    origin: Origin,
}

/// The bytes that a member was read from, and the type of the entry that held them.
#[derive(Clone)]
#[cfg_attr(not(feature = "redis"), expect(dead_code))]
pub struct Origin {
    pub(crate) stored: Box<[u8]>,
    pub(crate) entry: TypeId,
}

impl<T> Member<T> {
    /// The value alone, which finds only a member in keyplan's own spelling.
    pub fn into_inner(self) -> T {
        self.value
    }
}

impl<T> Deref for Member<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq<T> for Member<T> {
    fn eq(&self, other: &T) -> bool {
        self.value == *other
    }
}

impl<T: PartialEq> PartialEq for Member<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Member<T> {}

impl<T: PartialOrd> PartialOrd for Member<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

impl<T: Ord> Ord for Member<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.cmp(&other.value)
    }
}

impl<T: Hash> Hash for Member<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

/// Shows only the value, so that a `sensitive` field stays hidden.
impl<T: fmt::Debug> fmt::Debug for Member<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: fmt::Display> fmt::Display for Member<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: serde::Serialize> serde::Serialize for Member<T> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(to)
    }
}

/// What a read returns for a member: a [`Member`], or a `T` that has only one spelling.
pub trait FromStored<T>: Send + Sync + 'static {
    #[doc(hidden)]
    fn from_stored(value: T, stored: &[u8], entry: TypeId) -> Self;
}

impl<T: Send + Sync + 'static> FromStored<T> for T {
    #[inline]
    fn from_stored(value: T, _: &[u8], _: TypeId) -> T {
        value
    }
}

impl<T: Send + Sync + 'static> FromStored<T> for Member<T> {
    fn from_stored(value: T, stored: &[u8], entry: TypeId) -> Self {
        Self { value, origin: Origin { stored: stored.into(), entry } }
    }
}

/// What names a member: a value of the type `T`, or a [`Member`] that a read gave.
///
/// `Which` only keeps the two apart, and is always inferred.
#[diagnostic::on_unimplemented(message = "expected a member of the type `{T}`, found `{Self}`")]
pub trait AsMember<T: ?Sized, Which> {
    /// The value, and where it was read if it was.
    #[doc(hidden)]
    fn as_member(&self) -> (&T, Option<&Origin>);
}

#[doc(hidden)]
pub enum ByValue {}

#[doc(hidden)]
pub enum AsStored {}

impl<T: ?Sized, V: Borrow<T> + ?Sized> AsMember<T, ByValue> for V {
    #[inline]
    fn as_member(&self) -> (&T, Option<&Origin>) {
        (self.borrow(), None)
    }
}

impl<T: ?Sized, V: Borrow<T>> AsMember<T, AsStored> for Member<V> {
    fn as_member(&self) -> (&T, Option<&Origin>) {
        (self.value.borrow(), Some(&self.origin))
    }
}

impl<T: ?Sized, V: Borrow<T>> AsMember<T, AsStored> for &Member<V> {
    fn as_member(&self) -> (&T, Option<&Origin>) {
        (self.value.borrow(), Some(&self.origin))
    }
}
