//! The commands of an operation, as its row in the catalogue and its entry decide them.

use super::expiry::Expiry;
use super::flights;
use crate::catalogue::{Facts, Operation, Resend};
use crate::typed::key::{Any, Companion};
use crate::typed::kind::Kind;
use crate::typed::ttl::TtlState;
use crate::wire::exchange::{self, Outcome};
use crate::wire::script::{self, Script};
use crate::wire::{Command, Connection, Reply};
use crate::{Entry, Error, ErrorKind, Invalid, Key, Role, Spec, TtlFrom};

/// All that an operation sends.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) spec: &'static Spec,
    pub(crate) operation: &'static Operation,
    /// What a write to a cache deletes first: its lease, and the keys that it invalidates. They are
    /// commands of their own, since a migrating slot refuses one that names a missing key too.
    pub(crate) deletions: Vec<Command>,
    /// The one whose reply is the result.
    pub(crate) command: Result<Command, Invalid>,
    /// Whether it is a script on keys in different slots, which the caller has not allowed.
    pub(crate) spans_slots: bool,
}

impl Plan {
    /// The command that returns the result, unless the operation is refused.
    #[inline]
    pub(crate) fn checked(&self, one_slot: bool) -> Result<&Command, Error> {
        if one_slot && self.spans_slots {
            return Err(Error::stated(
                ErrorKind::CrossSlot,
                "a script's keys must share a cluster slot; give them one hash tag, or call `on_one_server`",
            ));
        }
        self.command.as_ref().map_err(|invalid| Error::refused(invalid.clone()))
    }

    /// Returns the commands, which are about to be sent.
    pub(crate) fn commands(&self, one_slot: bool) -> Result<impl Iterator<Item = &Command>, Error> {
        let command = self.checked(one_slot)?;
        self.deletions.iter().filter_map(Command::key).for_each(flights::revoke);
        Ok(self.deletions.iter().chain([command]))
    }

    /// Takes the outcomes of its commands, and returns the first failure or the result.
    pub(crate) fn outcome(&self, outcomes: &mut impl Iterator<Item = Outcome>) -> Outcome {
        outcomes.take(self.deletions.len() + 1).fold(Ok(Reply::Nil), Result::and)
    }

    pub(crate) async fn send(&self, redis: &mut impl Connection) -> Outcome {
        if self.deletions.is_empty() {
            return exchange::command(redis, self.checked(true)?).await;
        }
        let commands: Vec<_> = self.commands(true)?.collect();
        // A cluster client sends a whole pipeline many times while its slot migrates.
        let outcomes = match commands.iter().all(|command| command.is_idempotent()) {
            true => exchange::pipeline(redis, &commands).await,
            false => exchange::in_turn(redis, &commands).await,
        };
        self.outcome(&mut outcomes.into_iter())
    }
}

impl<E: Entry, K: Kind, T: TtlState> Key<E, K, T> {
    /// As far as running an operation depends on them. The types decide which operations there are.
    pub(crate) const FACTS: &'static Facts = &Facts {
        role: E::SPEC.role,
        kind: K::KIND,
        ttl: E::SPEC.ttl,
        ttl_from: E::SPEC.ttl_from,
        retain: E::SPEC.retain,
        has_params: true,
        is_integer: true,
        has_ttl_if_none: E::SPEC.ttl_if_none.is_some(),
        has_receipts: E::SPEC.dedupe.is_some(),
        has_groups: !E::SPEC.groups.is_empty(),
        is_sharded: E::SPEC.sharded,
    };

    #[inline]
    pub(crate) fn expiry(&self) -> Result<Expiry, Invalid> {
        Expiry::of(E::SPEC, self.ttl_state().given())
    }

    /// Starts the operation's command. It runs in a script if there is more to do.
    #[inline]
    pub(crate) fn start(&self, operation: &Operation) -> Result<Command, Invalid> {
        match operation.runs_script(Self::FACTS) {
            true => Ok(self.script(&script::COMMAND)?.arg(operation.command())),
            false => Ok(Command::new(operation.command(), self.as_str())),
        }
    }

    /// Starts a call of a script that begins with `expiry.lua`.
    pub(crate) fn script(&self, script: &'static Script) -> Result<Command, Invalid> {
        Ok(call(script, &[self.as_str()], Self::FACTS, self.expiry()?))
    }

    #[inline]
    pub(crate) fn plan(
        &self,
        operation: &'static Operation,
        command: Result<Command, Invalid>,
    ) -> Plan {
        let is_idempotent =
            matches!(operation.resend(Self::FACTS), Resend::Safe | Resend::Deduplicated);
        let command = command.map(|command| command.idempotent(is_idempotent));
        let deletions =
            if operation.invalidates(Self::FACTS) { self.deletions() } else { Vec::new() };
        Plan { spec: E::SPEC, operation, deletions, command, spans_slots: false }
    }

    /// What must go when this cache changes.
    pub(crate) fn deletions(&self) -> Vec<Command> {
        let unlink = |key: &str| Command::new("UNLINK", key).idempotent(true);
        let mut deletions = Vec::new();
        if Self::FACTS.companion() == Some(Companion::Lease) {
            deletions.push(unlink(&Companion::Lease.key(self.as_str())));
        }
        for other in E::INVALIDATES {
            if let Some(key) = E::Any::keyspace().counterpart(E::SPEC, self.as_str(), other) {
                deletions.extend([unlink(&Companion::Lease.key(&key)), unlink(&key)]);
            }
        }
        deletions
    }
}

/// Starts a call of a script that begins with `expiry.lua`.
pub(crate) fn call(
    script: &'static Script,
    keys: &[&str],
    entry: &Facts,
    expiry: Expiry,
) -> Command {
    let command = Command::script(script, keys).arg(expiry);
    let window = if entry.ttl_from == TtlFrom::Create { "create" } else { "" };
    command.arg(window).arg(if entry.role == Role::Cache { entry.kind.structure() } else { "" })
}
