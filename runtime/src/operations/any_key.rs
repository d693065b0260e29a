//! The operations that do not depend on what a key holds.
//!
//! Each is written for concrete kinds, because rustdoc would show a generic one on every entry.

use std::time::Duration;

use super::expiry::Expiry;
use super::op::Op;
use crate::catalogue::table::{DELETE, EXISTS, TIME_LEFT, TOUCH, TOUCH_BY_VALUE};
use crate::typed::kind::{self, Kind};
use crate::typed::ttl::{self, TtlState};
use crate::wire::{Command, reply, script};
use crate::{Entry, Invalid, Key};

impl<E: Entry, K: Kind, T: TtlState> Key<E, K, T> {
    pub(crate) fn delete_any(&self) -> Op<bool> {
        self.op(DELETE, Ok, reply::flag)
    }

    fn touch_any(&self) -> Op<bool> {
        if E::SPEC.ttl_if_none.is_none() {
            return self.op(TOUCH, |command| with_millis(command, self.expiry()?), reply::flag);
        }
        let call = self.script(&script::TOUCH);
        let call =
            call.and_then(|call| with_millis(call, self.expiry()?.for_value(E::SPEC, b"null")));
        Op::new(self.plan(TOUCH_BY_VALUE, call), reply::flag)
    }
}

macro_rules! data {
    ($($kind:ident $(<$($parameter:ident),+>)?),*) => {$(
        impl<E: Entry, $($($parameter: 'static,)+)? T: TtlState> Key<E, kind::$kind $(<$($parameter),+>)?, T> {
            /// Deletes the key, whatever it holds, and returns whether it existed. For a cache, no
            /// load that began earlier stores its result.
            pub fn delete(&self) -> Op<bool> {
                self.delete_any()
            }

            /// Whether the key exists. Its value is not read, so it is not validated.
            pub fn exists(&self) -> Op<bool> {
                self.op(EXISTS, Ok, reply::flag)
            }

            /// How long the key has left. `None` if it is missing or never expires.
            pub fn time_left(&self) -> Op<Option<Duration>> {
                self.op(TIME_LEFT, Ok, |millis| {
                    let millis = u64::try_from(reply::number::<i64>(&millis)?);
                    Ok(millis.ok().map(Duration::from_millis))
                })
            }
        }
    )*};
}

// Deleting a stream would take its groups with it.
data!(String<R, V>, Record<R>, Map<R, V>, Set<R>, SortedSet<R>, List<R>, Meter);

macro_rules! touch {
    ($($state:ident),*) => {$(
        impl<E: Entry, K: Kind> Key<E, K, ttl::$state> {
            /// Restarts the TTL, and returns whether the key exists.
            pub fn touch(&self) -> Op<bool> {
                self.touch_any()
            }
        }
    )*};
}
touch!(Fixed, Defaulted, DefaultedOptional, Given);

fn with_millis(command: Command, expiry: Expiry) -> Result<Command, Invalid> {
    match expiry {
        Expiry::Millis(millis) => Ok(command.arg(millis)),
        Expiry::Untouched | Expiry::Never => Err(Invalid::new("a TTL to restart")),
    }
}
