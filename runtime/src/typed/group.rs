//! The consumer groups of a generated stream.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use crate::schema::group::GroupSpec;

/// A declared consumer group of the stream `E`. Each is a constant of the entry's type, such as
/// `BillingEvents::LEDGER`.
pub struct Group<E> {
    pub(super) spec: GroupSpec,
    entry: PhantomData<fn() -> E>,
}

impl<E> Group<E> {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        retry_after: Duration,
        max_attempts: u32,
        timeout: Option<Duration>,
    ) -> Self {
        let spec = GroupSpec {
            name,
            retry_after,
            max_attempts,
            timeout,
            starts_at_new: false,
            ordered_by: None,
        };
        Self { spec, entry: PhantomData }
    }

    #[doc(hidden)]
    pub const fn starts_at_new(mut self, starts_at_new: bool) -> Self {
        self.spec.starts_at_new = starts_at_new;
        self
    }

    #[doc(hidden)]
    pub const fn ordered_by(mut self, field: &'static str) -> Self {
        self.spec.ordered_by = Some(field);
        self
    }

    /// The group's name in Redis.
    pub const fn name(&self) -> &'static str {
        self.spec.name
    }
}

impl<E> Clone for Group<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Group<E> {}

impl<E> fmt::Debug for Group<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Group").field(&self.name()).finish()
    }
}
