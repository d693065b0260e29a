//! The standard traits of a generated type that is text.
//!
//! Each method of a generated `impl` is one call of these, which is the least for the compiler to
//! check. A large registry has thousands of such methods.

use std::cmp::Ordering;
use std::fmt::{self, Formatter};
use std::hash::{Hash, Hasher};

/// `PartialEq`
#[inline]
pub fn eq<T: AsRef<str>>(left: &T, right: &T) -> bool {
    left.as_ref() == right.as_ref()
}

/// `Ord`
#[inline]
pub fn cmp<T: AsRef<str>>(left: &T, right: &T) -> Ordering {
    left.as_ref().cmp(right.as_ref())
}

/// `PartialOrd`
#[inline]
pub fn partial_cmp<T: AsRef<str>>(left: &T, right: &T) -> Option<Ordering> {
    Some(cmp(left, right))
}

/// `Hash`
#[inline]
pub fn hash(text: &impl AsRef<str>, state: &mut impl Hasher) {
    text.as_ref().hash(state);
}

/// `Display`
pub fn display(text: &impl AsRef<str>, f: &mut Formatter<'_>) -> fmt::Result {
    f.pad(text.as_ref())
}

/// `Debug` of a key, as a tuple struct called `name`
pub fn debug(name: &str, key: &impl fmt::Debug, f: &mut Formatter<'_>) -> fmt::Result {
    f.debug_tuple(name).field(key).finish()
}

/// What `ToRedisArgs` writes
#[inline]
pub fn bytes(text: &impl AsRef<str>) -> &[u8] {
    text.as_ref().as_bytes()
}
