//! The TTL that a write sets.

use std::time::Duration;

use crate::wire::{Command, Word};
use crate::{Invalid, Spec, Ttl};

/// Redis refuses an expiry that overflows, and would do so after the write.
const LONGEST: Duration = Duration::from_secs(1000 * 366 * 86_400);
const SHORTEST: Duration = Duration::from_millis(1);

/// What a write does to the key's TTL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expiry {
    Untouched,
    Never,
    Millis(u64),
}

impl Expiry {
    /// From the entry's TTL and what the caller passed.
    #[inline]
    pub fn of(spec: &Spec, given: Option<Option<Duration>>) -> Result<Self, Invalid> {
        match (spec.ttl, given) {
            (Ttl::Fixed(ttl), _) | (Ttl::Caller { default: Some(ttl), .. }, None) => {
                Ok(Self::after(spec, ttl))
            }
            (Ttl::Caller { .. }, Some(Some(ttl))) if (SHORTEST..=longest(spec)).contains(&ttl) => {
                Ok(Self::after(spec, ttl))
            }
            (Ttl::Caller { .. }, Some(Some(_))) => {
                Err(Invalid::new(format!("a TTL from 1ms to {:?}", longest(spec))))
            }
            (Ttl::Caller { .. }, Some(None)) => Ok(Self::Never),
            _ => Ok(Self::Untouched),
        }
    }

    /// Like `of`, for a write that may create the key.
    #[inline]
    pub fn required(spec: &Spec, given: Option<Option<Duration>>) -> Result<Self, Invalid> {
        if given.is_none() && matches!(spec.ttl, Ttl::Caller { default: None, .. }) {
            return Err(Invalid::new("a key with a TTL, since the caller chooses this entry's"));
        }
        Self::of(spec, given)
    }

    /// For a loaded value that is good for `ttl`. `None` if that is too short to store it.
    pub fn at_most(spec: &Spec, ttl: Duration) -> Option<Self> {
        (ttl >= SHORTEST).then(|| Self::after(spec, ttl.min(longest(spec))))
    }

    /// This, or the entry's `ttl_if_none` if that applies and is shorter.
    #[inline]
    pub fn for_value(self, spec: &Spec, encoded: &[u8]) -> Self {
        let Some(ttl) = spec.ttl_if_none.filter(|_| encoded == b"null") else { return self };
        match (self, Self::after(spec, ttl)) {
            (Self::Millis(usual), Self::Millis(own)) => Self::Millis(usual.min(own)),
            (_, own) => own,
        }
    }

    /// For a command that needs a time.
    pub fn millis(self) -> Result<u64, Invalid> {
        if let Self::Millis(millis) = self {
            Ok(millis)
        } else {
            Err(Invalid::new("a TTL to restart"))
        }
    }

    #[inline]
    fn after(spec: &Spec, ttl: Duration) -> Self {
        let millis = ttl.as_millis() as u64;
        let jitter = millis * u64::from(spec.jitter) / 100;
        let millis = if jitter == 0 { millis } else { (millis - fastrand::u64(..=jitter)).max(1) };
        Self::Millis(millis + spec.grace())
    }
}

/// As `expiry.lua` takes it.
impl Word for Expiry {
    fn write(&self, command: &mut Command) {
        match self {
            Self::Untouched => "".write(command),
            Self::Never => "none".write(command),
            Self::Millis(millis) => millis.write(command),
        }
    }
}

fn longest(spec: &Spec) -> Duration {
    match spec.ttl {
        Ttl::Fixed(ttl) | Ttl::Caller { max: Some(ttl), .. } => ttl,
        _ => LONGEST,
    }
}
