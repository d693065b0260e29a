//! Adding to an integer, within the bounds of its type.

use super::values;
use crate::schema::codec::{Decode, digits_only};
use crate::wire::{Command, Reply, reply};
use crate::{Counts, Error, ErrorKind, Stored};

/// Adds the arguments of `increment.lua` that say how much to add.
pub(super) fn by<E: Counts>(command: Command, by: i64) -> Command {
    let bounds = [*E::BOUNDS.start(), *E::BOUNDS.end()];
    command.arg(by).args(bounds).args(bounds.map(|bound| i128::from(bound) - i128::from(by)))
}

/// The sum, or `None` if a missing integer was left missing.
pub(super) fn sum<E: Stored>(reply: Reply) -> Result<Option<E::Value>, Error> {
    let [status, integer] = reply::tuple(reply)?;
    let overflow =
        || Error::stated(ErrorKind::OutOfRange, "the sum would not fit the value's type");
    match reply::bytes(&status)? {
        b"done" | b"missing" => values::optional::<E>(integer),
        // The type may take an integer that is too large for Redis.
        b"invalid" => match digits_only(E::codec()).read_plain(reply::bytes(&integer)?) {
            Ok(_) => Err(overflow()),
            Err(invalid) => Err(Error::stored(invalid)),
        },
        _ => Err(overflow()),
    }
}
