//! The operations of caches, key-value entries and meters, one file for each structure.

mod list;
mod load;
mod many;
mod map;
mod meter;
mod record;
mod set;
mod sorted_set;
mod string;
mod whole;

use std::time::Duration;

pub use load::LoadError;
pub use many::{Many, get_many};
pub use meter::{Added, MeterOp, Reset, Settled, Subtracted};
pub use record::Field;
pub use whole::{Readable, Writable};

use crate::key::Companion;
use crate::kind::Deletable;
use crate::ops::{Request, TtlState, reply, script};
use crate::{Entry, Key, Op};

impl<E: Entry, K: Deletable, T: TtlState> Key<E, K, T> {
    /// Deletes the key, whatever it holds, and gives whether it existed. For a cache, no load that
    /// began earlier stores its result.
    pub fn delete(&self) -> Op<bool> {
        let request = match Self::IS_LEASED {
            true => script::DELETE.call(&[self.as_str(), &Companion::Lease.key(self.as_str())]),
            false => Request::new("UNLINK", self.as_str(), 0),
        };
        Op::new(E::SPEC, Ok(request), reply::flag)
    }

    /// Whether the key exists. Its value is not read, so it is not validated.
    pub fn exists(&self) -> Op<bool> {
        Op::new(E::SPEC, Ok(Request::new("EXISTS", self.as_str(), 0)), reply::flag)
    }

    /// How long the key has left. `None` if it is missing or never expires.
    pub fn time_left(&self) -> Op<Option<Duration>> {
        Op::new(E::SPEC, Ok(Request::new("PTTL", self.as_str(), 0)), |millis| {
            Ok(u64::try_from(reply::convert::<i64>(&millis)?).ok().map(Duration::from_millis))
        })
    }

    /// Adds each of `items` to the arguments of `command`. With none, `otherwise` is sent instead,
    /// since Redis refuses the command without arguments.
    fn write_each<I>(
        &self,
        command: &str,
        items: impl IntoIterator<Item = I>,
        add: impl Fn(Request, I) -> Result<Request, crate::Invalid>,
        otherwise: Op<u64>,
    ) -> Op<u64> {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            return otherwise;
        }
        Op::new(
            E::SPEC,
            self.write(command).and_then(|request| items.try_fold(request, add)),
            reply::count,
        )
    }

    /// An operation that changes nothing, and gives 0.
    fn no_change(&self) -> Op<u64> {
        Op::new(E::SPEC, Ok(Request::new("EXISTS", self.as_str(), 0)), |_| Ok(0))
    }
}
