//! The operations that do not depend on what a key holds.

use std::time::Duration;

use super::expiry::{Expiry, HasTtl, TtlState};
use super::op::Op;
use crate::catalogue::table::{DELETE, EXISTS, TIME_LEFT, TOUCH};
use crate::kind::Deletable;
use crate::wire::reply;
use crate::{Entry, Invalid, Key};

impl<E: Entry, K: Deletable, T: TtlState> Key<E, K, T> {
    /// Deletes the key, whatever it holds, and gives whether it existed. For a cache, no load that
    /// began earlier stores its result.
    pub fn delete(&self) -> Op<bool> {
        self.op(DELETE, Ok, reply::flag)
    }

    /// Whether the key exists. Its value is not read, so it is not validated.
    pub fn exists(&self) -> Op<bool> {
        self.op(EXISTS, Ok, reply::flag)
    }

    /// How long the key has left. `None` if it is missing or never expires.
    pub fn time_left(&self) -> Op<Option<Duration>> {
        self.op(TIME_LEFT, Ok, |millis| {
            Ok(u64::try_from(reply::number::<i64>(&millis)?).ok().map(Duration::from_millis))
        })
    }

    /// Restarts the TTL, and gives whether the key exists.
    pub fn touch(&self) -> Op<bool>
    where
        T: HasTtl,
    {
        let arguments = |command: crate::wire::Command| match self.expiry()? {
            Expiry::Millis(millis) => Ok(command.arg(millis)),
            Expiry::Untouched | Expiry::Never => Err(Invalid::new("a TTL to restart")),
        };
        self.op(TOUCH, arguments, reply::flag)
    }
}
