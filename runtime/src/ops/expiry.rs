//! Makes a write and its TTL one step.

use std::time::Duration;

use super::Request;
use super::script::{self, Script};
use crate::key::{Companion, DeclaredTtl, GivenTtl, NeedsTtl, OptionalTtl};
use crate::kind::Kind;
use crate::{Entry, Invalid, Key, Role, Ttl, TtlFrom};

/// Redis refuses an expiry that overflows, and would do so after the write.
const LONGEST: Duration = Duration::from_secs(1000 * 366 * 86_400);

/// Where the TTL of a key's writes comes from.
pub trait TtlState: Send + Sync {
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

impl TtlState for DeclaredTtl {}
impl TtlState for NeedsTtl {}
impl TtlState for OptionalTtl {}
impl TtlState for GivenTtl {
    fn given(&self) -> Option<Option<Duration>> {
        Some(self.0)
    }
}
impl HasTtl for DeclaredTtl {}
impl HasTtl for GivenTtl {}

/// What a write does to the key's TTL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expiry {
    Untouched,
    Never,
    Millis(u64),
}

impl<E: Entry, K: Kind, T: TtlState> Key<E, K, T> {
    /// Whether loads of this entry take a lease, which writes must then revoke.
    pub(crate) const IS_LEASED: bool = matches!(E::SPEC.role, Role::Cache) && K::IS_WHOLE;

    #[inline]
    pub(crate) fn expiry(&self) -> Result<Expiry, Invalid> {
        let millis = |ttl: Duration| Expiry::Millis(ttl.as_millis() as u64);
        match (E::SPEC.ttl, self.ttl_state().given()) {
            (Ttl::Fixed(ttl), _) => Ok(millis(ttl)),
            (Ttl::Caller { max, .. }, Some(Some(ttl))) => {
                let max = max.unwrap_or(LONGEST);
                let fits = (Duration::from_millis(1)..=max).contains(&ttl);
                fits.then(|| millis(ttl))
                    .ok_or_else(|| Invalid::new(format!("a TTL from 1ms to {max:?}")))
            }
            (Ttl::Caller { .. }, Some(None)) => Ok(Expiry::Never),
            _ => Ok(Expiry::Untouched),
        }
    }

    /// Starts a call of a script that begins with `expiry.lua`, on this key and its lease.
    pub(crate) fn script(&self, script: &'static Script) -> Result<Request, Invalid> {
        self.script_with(script, Self::IS_LEASED.then_some(Companion::Lease))
    }

    pub(crate) fn script_with(
        &self,
        script: &'static Script,
        companion: Option<Companion>,
    ) -> Result<Request, Invalid> {
        let request = match companion {
            Some(companion) => script.call(&[self.as_str(), &companion.key(self.as_str())]),
            None => script.call(&[self.as_str()]),
        };
        let request = match self.expiry()? {
            Expiry::Untouched => request.arg(""),
            Expiry::Never => request.arg("none"),
            Expiry::Millis(millis) => request.arg(millis),
        };
        let window = if E::SPEC.ttl_from == TtlFrom::Create { "create" } else { "" };
        Ok(request.arg(window).arg(if E::SPEC.role == Role::Cache { K::STRUCTURE } else { "" }))
    }

    /// Starts a command that changes the key. It runs in a script if there is more to do.
    #[inline]
    pub(crate) fn write(&self, command: &str) -> Result<Request, Invalid> {
        if self.expiry()? == Expiry::Untouched && E::SPEC.role != Role::Cache {
            return Ok(Request::new(command, self.as_str(), 64));
        }
        Ok(self.script(&script::COMMAND)?.arg(command))
    }

    /// Starts a command that reads the key, and restarts its TTL if the entry says so.
    #[inline]
    pub(crate) fn query(&self, command: &str) -> Result<Request, Invalid> {
        match E::SPEC.ttl_from {
            TtlFrom::Access => self.write(command),
            _ => Ok(Request::new(command, self.as_str(), 0)),
        }
    }
}
