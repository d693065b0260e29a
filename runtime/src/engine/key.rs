//! A key, with all that an operation needs to know of its entry.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use crate::schema::keyspace::Keyspace;
use crate::{Invalid, Spec};

/// A key or a channel whose text has been checked against its entry.
#[derive(Clone)]
pub struct Key<'a> {
    /// The entry's declaration.
    pub spec: &'static Spec,
    /// The entries of its registry, among which are those that it `invalidates`.
    pub keyspace: &'static Keyspace,
    /// The key as Redis sees it.
    pub text: Cow<'a, str>,
    /// The TTL that the caller passed, if any. `Some(None)` asks for a key that never expires.
    pub ttl: Option<Option<Duration>>,
    /// Only increments and comparisons need it.
    pub codec: Option<&'static dyn Rewrite>,
}

impl Key<'_> {
    /// A copy that borrows nothing.
    pub fn to_owned(&self) -> Key<'static> {
        Key { text: self.text.to_string().into(), ..*self }
    }

    /// Each scope that it is in, with the key of that scope's generation.
    pub(super) fn generations(&self) -> impl Iterator<Item = (&'static Spec, String)> {
        // `check` has proved that a key has all the parameters of its scopes.
        let key = |scope| self.keyspace.with_same_parts(self.spec, &self.text, scope);
        self.spec.scopes.iter().map(move |&scope| (scope, key(scope).unwrap_or_default()))
    }
}

/// Shows only the entry.
impl fmt::Debug for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").field("entry", &self.spec.name).finish_non_exhaustive()
    }
}

/// An entry's codec, from bytes to bytes.
pub trait Rewrite: Sync {
    /// Reads a stored value, and returns it in keyplan's own spelling.
    fn rewrite(&self, stored: &[u8]) -> Result<Vec<u8>, Invalid>;

    /// The entry's default, encoded.
    fn default(&self) -> Option<Vec<u8>>;
}
