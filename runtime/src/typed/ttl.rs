//! Where the TTL of a [`Key`](crate::Key) comes from.

use std::time::Duration;

/// What all of these have.
pub trait TtlState: Clone + Send + Sync + 'static {
    /// What the caller passed, if anything.
    #[doc(hidden)]
    fn given(&self) -> Option<Option<Duration>> {
        None
    }
}

/// A key whose TTL is settled, so that a write may create it.
#[diagnostic::on_unimplemented(
    message = "the caller sets this entry's TTL",
    label = "call `.with_ttl(duration)` on the key first"
)]
pub trait HasTtl: TtlState {}

macro_rules! states {
    ($($(#[$doc:meta])* $name:ident $(: $settled:ident)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl TtlState for $name {}
        $(#[diagnostic::do_not_recommend] impl $settled for $name {})?
    )*};
}

states! {
    /// The key has no TTL that a caller could restart.
    Never: HasTtl;
    /// The registry fixes the TTL.
    Fixed: HasTtl;
    /// A write needs `with_ttl`.
    Required;
    /// A write needs `with_ttl` or `without_ttl`.
    Optional;
    /// A write takes the registry's default, unless it has `with_ttl`.
    Defaulted: HasTtl;
    /// A write takes the registry's default, unless it has `with_ttl` or `without_ttl`.
    DefaultedOptional: HasTtl;
}

/// The TTL that the caller passed.
#[derive(Debug, Clone, Copy)]
pub struct Given(pub(crate) Option<Duration>);

impl TtlState for Given {
    fn given(&self) -> Option<Option<Duration>> {
        Some(self.0)
    }
}

#[diagnostic::do_not_recommend]
impl HasTtl for Given {}
