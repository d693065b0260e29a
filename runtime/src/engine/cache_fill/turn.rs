//! The calls of `turn.lua`, which decides who in the fleet loads a key.

use std::sync::LazyLock;
use std::time::Duration;

use crate::catalogue::scripts::TURN;
use crate::engine::{Key, random_id};
use crate::schema::pattern::Companion;
use crate::wire::{Command, Reply, reply};
use crate::{Error, SingleFlight};

/// What a caller does about a key. `turn.lua` explains each.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Read,
    Serve,
    Refresh,
    Load,
    Wait,
}

/// What Redis says when it is asked for a lease.
pub(super) struct Grant {
    pub verdict: Verdict,
    /// The token of the lease, if the caller has one.
    pub token: Option<Vec<u8>>,
    /// Whether the key holds a collection that is loaded and empty.
    pub is_empty: bool,
}

impl Grant {
    pub fn parse(reply: Reply) -> Result<Self, Error> {
        let [verdict, token, is_empty] = reply::tuple(reply)?;
        let verdict = match reply::bytes(&verdict)? {
            b"read" => Verdict::Read,
            b"serve" => Verdict::Serve,
            b"refresh" => Verdict::Refresh,
            b"load" => Verdict::Load,
            b"wait" => Verdict::Wait,
            _ => return Err(Error::unexpected()),
        };
        let token = Some(reply::bytes(&token)?.to_vec()).filter(|token| !token.is_empty());
        Ok(Self { verdict, token, is_empty: reply::flag(is_empty)? })
    }
}

pub(super) fn call(step: &str, key: &Key<'_>, token: &[u8], lease_life: Duration) -> Command {
    static PROGRAM: LazyLock<String> = LazyLock::new(random_id);
    // A forked process has the same random part.
    let process = format!("{}{}", *PROGRAM, std::process::id());
    let [lease, turn] = [Companion::Lease, Companion::Turn].map(|kind| kind.key(&key.text));
    let times = [lease_life, key.spec.stale.while_loading, key.spec.stale.longest()];
    Command::script(&TURN, &[&key.text, &lease, &turn])
        .arg(step)
        .arg(token)
        .arg(process)
        .args(times.map(|time| time.as_millis() as u64))
        .arg(if key.spec.single_flight == SingleFlight::Fleet { "fleet" } else { "" })
        .idempotent(true)
        .optional()
}
