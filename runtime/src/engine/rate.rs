//! Checks a limit's cost and rate.

use std::time::Duration;

use crate::wire::Command;
use crate::{Invalid, Rate, Spec};

/// Lua counts exactly up to here.
const MAX_COUNT: u64 = (1 << 53) - 1;
const LONGEST_PERIOD: Duration = Duration::from_secs(1000 * 366 * 86_400);

/// Adds the arguments of `limit.lua`. `given` is the caller's rate, if the entry takes one.
pub(super) fn with_cost(
    command: Command,
    spec: &Spec,
    cost: u64,
    given: Option<Rate>,
) -> Result<Command, Invalid> {
    let (count, per, burst) = match (spec.rate, given) {
        (Some(Rate::Fixed { count, per, burst }), None)
        | (Some(Rate::Caller), Some(Rate::Fixed { count, per, burst })) => (count, per, burst),
        (Some(Rate::Fixed { .. }), _) => {
            return Err(Invalid::new("no rate, since the registry sets it"));
        }
        _ => return Err(Invalid::new("a key with a rate, since the caller chooses this entry's")),
    };
    let capacity = burst.unwrap_or(count);
    if !(1..=MAX_COUNT).contains(&count) || !(1..=MAX_COUNT).contains(&capacity) {
        return Err(Invalid::new(format!("a rate whose count and burst are 1 to {MAX_COUNT}")));
    }
    if !(Duration::from_millis(1)..=LONGEST_PERIOD).contains(&per) {
        return Err(Invalid::new("a rate whose period is a millisecond to a thousand years"));
    }
    if cost > capacity {
        return Err(Invalid::new(format!("a cost of at most {capacity}, since no more ever fits")));
    }
    // Rounding up never allows more than was asked for.
    let millis = per.as_nanos().div_ceil(1_000_000) as u64;
    Ok(command.args([cost, count, millis]).arg(burst))
}
