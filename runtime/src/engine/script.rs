//! Calls of the scripts that a registry declares.

use super::expiry::Expiry;
use super::key::Key;
use super::plan::{self, Plan};
use crate::catalogue::scripts::Script;
use crate::catalogue::table::SCRIPT;
use crate::catalogue::{Facts, Kind};
use crate::schema::pattern::{Companion, slot};
use crate::wire::Command;
use crate::{Invalid, Role, Spec};

/// A script of the registry.
#[derive(Debug)]
pub struct DeclaredScript {
    /// It only names the script in errors and spans.
    spec: Spec,
    script: Script,
}

impl DeclaredScript {
    /// `lua` takes a TTL, after its arguments, for each written key whose entry has one.
    pub const fn new(name: &'static str, is_read_only: bool, lua: &'static str) -> Self {
        let spec = Spec::new(name, Role::External, Kind::External);
        Self { spec, script: Script::new(lua, is_read_only) }
    }

    /// Starts a call on `keys`, in the script's order. Each says whether the script may write it.
    pub fn call<'a>(&'static self, keys: Vec<(Key<'a>, bool)>) -> ScriptCall<'a> {
        let texts: Vec<_> = keys.iter().map(|(key, _)| &*key.text).collect();
        ScriptCall { declared: self, command: Ok(Command::script(&self.script, &texts)), keys }
    }
}

/// A call that is being given its arguments.
#[derive(Debug)]
pub struct ScriptCall<'a> {
    declared: &'static DeclaredScript,
    keys: Vec<(Key<'a>, bool)>,
    command: Result<Command, Invalid>,
}

impl ScriptCall<'_> {
    /// Adds an encoded argument. An invalid one makes the whole call invalid.
    #[inline]
    pub fn arg(mut self, argument: Result<&[u8], Invalid>) -> Self {
        self.command = self.command.and_then(|command| Ok(command.arg(argument?)));
        self
    }

    /// Finishes the call. Its reply is whatever the script returns.
    pub fn plan(self) -> Plan {
        let Self { declared, keys, mut command } = self;
        let (mut deletions, mut written_caches) = (Vec::new(), Vec::new());
        for (key, _) in keys.iter().filter(|(_, is_written)| *is_written) {
            command = command.and_then(|command| match Expiry::required(key.spec, key.ttl)? {
                Expiry::Untouched => Ok(command),
                expiry => Ok(command.arg(expiry)),
            });
            if key.spec.role == Role::Cache {
                let has_lease = Facts::of(key.spec).has(Companion::Lease);
                deletions.append(&mut plan::deletions(key, has_lease));
                written_caches.push(key.text.to_string());
            }
        }
        let mut slots = keys.iter().map(|(key, _)| slot(key.text.as_bytes()));
        let single_server = keys.iter().any(|(key, _)| key.spec.single_server);
        let is_read_only = declared.script.is_read_only;
        Plan {
            spec: &declared.spec,
            operation: SCRIPT,
            form: SCRIPT.form(&Facts::of(&declared.spec)),
            checks: Default::default(),
            scoped: None,
            deletions,
            command: command.map(|command| {
                command
                    .idempotent(is_read_only)
                    .read_only(is_read_only)
                    .single_server(single_server)
            }),
            items: None,
            codec: None,
            written_caches,
            single_server,
            spans_slots: !single_server
                && slots.next().is_some_and(|first| slots.any(|other| other != first)),
        }
    }
}
