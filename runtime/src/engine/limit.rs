//! What a limit adds to a plain plan: refusals from memory, and `if_down`.

use std::time::Instant;

use super::plan::Plan;
use crate::catalogue::Change;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Connection, Reply};
use crate::{Error, IfDown, log};

/// The `retry_after` of `if_down: deny`, in milliseconds.
const WAIT_IF_DOWN: i64 = 1000;

impl Plan {
    /// Sends a limit's `take` or `delete`, unless the connection knows the answer.
    pub(super) async fn send_to_limit(&self, redis: &mut impl Connection) -> Outcome {
        let command = self.checked()?;
        if let Some(refusal) = redis.refusals().and_then(|known| known.recall(command)) {
            return Ok(refusal);
        }
        let sent = Instant::now();
        let reply = exchange::command(redis, command).await?;
        match (redis.refusals(), command.key()) {
            (Some(known), Some(key)) if self.operation.change == Change::Deletes => {
                known.forget(key);
            }
            (Some(known), _) => known.remember(command, sent, &reply),
            (None, _) => {}
        }
        Ok(reply)
    }

    /// The reply that `if_down` gives in place of `error`. A fault that needs a person stays one.
    pub(super) fn reply_if_down(&self, error: Error) -> Outcome {
        let is_down = self.operation.change != Change::Deletes && !error.is_permanent();
        let parts = match self.spec.if_down {
            Some(IfDown::Allow) if is_down => [1, 0, 0],
            Some(IfDown::Deny) if is_down => [0, 0, WAIT_IF_DOWN],
            _ => return Err(error),
        };
        log::warn(&error, "a limit is decided by its `if_down`");
        Ok(Reply::Array(parts.map(Reply::Int).into()))
    }
}
