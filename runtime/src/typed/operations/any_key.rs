//! The operations that do not depend on what a key holds.
//!
//! Each is written for concrete kinds, because rustdoc would show a generic one on every entry.

use std::time::Duration;

use super::op::{Op, either};
use crate::catalogue::table::{DELETE, EXISTS, INVALIDATE, TIME_LEFT, TOUCH, TOUCH_BY_VALUE};
use crate::typed::kind;
use crate::typed::ttl::{self, TtlState};
use crate::wire::reply;
use crate::{Entry, Key};

impl<E: Entry, K, T: TtlState> Key<E, K, T> {
    pub(crate) fn delete_any(&self) -> Op<bool> {
        self.op(DELETE, &[], reply::flag)
    }
}

macro_rules! data {
    ($($kind:ident $(<$($parameter:ident),+>)?),*) => {$(
        impl<E: Entry, $($($parameter,)+)? T: TtlState> Key<E, kind::$kind $(<$($parameter),+>)?, T> {
            /// Deletes the key, whatever it holds, and returns whether it existed. For a cache, no
            /// load that began earlier stores its result.
            pub fn delete(&self) -> Op<bool> {
                self.delete_any()
            }

            /// Whether the key exists. Its value is not read, so it is not validated.
            pub fn exists(&self) -> Op<bool> {
                self.op(EXISTS, &[], reply::flag)
            }

            /// How long the key has left. `None` if it is missing or never expires.
            pub fn time_left(&self) -> Op<Option<Duration>> {
                self.op(TIME_LEFT, &[], |millis| Ok(reply::optional_number(millis)?.map(Duration::from_millis)))
            }
        }
    )*};
}

// Deleting a stream would take its groups with it.
data!(String<R, V>, Record<R>, Map<F, V>, Set<F>, SortedSet<F>, List<F>, Meter);

impl<E: Entry, T: TtlState> Key<E, kind::Scope, T> {
    /// Makes every key in the scope a miss, in constant time. No load that began earlier is read.
    pub fn invalidate(&self) -> Op<()> {
        self.op(INVALIDATE, &[], reply::nothing)
    }
}

macro_rules! touch {
    ($($state:ident),*) => {$(
        impl<E: Entry, K> Key<E, K, ttl::$state> {
            /// Restarts the TTL, and returns whether the key exists.
            pub fn touch(&self) -> Op<bool> {
                self.op(either(E::SPEC, &[TOUCH, TOUCH_BY_VALUE]), &[], reply::flag)
            }
        }
    )*};
}
touch!(Fixed, Defaulted, DefaultedOptional, Given);
