//! The rules for the scripts that a service runs. Each script has selectors of its own, so its
//! commands are allowed on no other key.

use keyplan_runtime::Ttl;
use keyplan_runtime::v3::key::{Companion, glob};

use super::{Acl, Grant, Grants, Scope};
use crate::Report;
use crate::lua::{self, TtlRule};
use crate::model::{EntryId, Registry, Script, Service};
use crate::text::quoted;

/// An ACL cannot limit these to some keys.
const LISTING: [&str; 3] = ["KEYS", "SCAN", "RANDOMKEY"];

/// Only a service that names keys under `lists` may learn the names of keys.
pub(crate) fn check_listing(registry: &Registry, service: &Service, report: &mut Report) {
    if service.lists.iter().any(|&id| !registry[id].is_channel()) {
        return;
    }
    for script in service.runs.iter().map(|&id| &registry[id]) {
        if let Some(command) = LISTING.iter().find(|&&command| script.commands.contains(command)) {
            let (name, service) = (quoted(script.name()), quoted(service.name()));
            let message = format!(
                "{name} calls `{command}`, which would show {service} the names of all keys"
            );
            report.error("acl-too-wide", &script.declared.span, message).help(
                "pass the keys to the script, or name what it lists under the service's `lists`",
            );
        }
    }
}

impl<'a> Acl<'a> {
    /// Returns the script's selectors, and adds to `grants` what is deleted before it runs.
    pub(super) fn grant_script(&self, script: &'a Script, grants: &mut Grants) -> Vec<Grant<'a>> {
        let own = |id: EntryId| [glob(&self.pieces(&self.registry[id]))];
        let (mut inside, mut call) = (Grant::default(), Grant::default());
        inside.commands.extend(script.commands.iter().map(String::as_str));
        for &channel in &script.publishes {
            inside.on("&", &own(channel));
        }
        for key in &script.keys {
            let entry = &self.registry[key.entry];
            inside.on(if key.is_written { "~" } else { "%R~" }, &own(key.entry));
            call.on("~", &own(key.entry));
            if let Some(rule) = key.ttl {
                let may_last = matches!(entry.expiry().ttl, Ttl::Caller { optional: true, .. });
                inside.allow("PEXPIRE PTTL");
                if rule == TtlRule::Persist || may_last && rule.follows_changes() {
                    inside.allow("PERSIST");
                }
            }
            if key.is_trimmed {
                inside.commands.extend(lua::trimming_commands());
            }
            if key.is_written {
                self.grant_invalidations(entry, grants);
            }
            if key.is_written && self.registry.facts(entry).has(Companion::Lease) {
                let leases = Companion::Lease.globs(&self.pieces(entry));
                grants[Scope::Invalidate as usize].on("~", &leases).allow("UNLINK");
            }
        }
        // `EVAL` itself needs the right to write all of its keys, which its commands must not have.
        let is_apart = !script.is_read_only && script.keys.iter().any(|key| !key.is_written);
        let caller = if is_apart { &mut call } else { &mut inside };
        caller.allow(if script.is_read_only { "EVAL_RO EVALSHA_RO" } else { "EVAL EVALSHA" });
        [inside, call].into_iter().filter(|grant| !grant.commands.is_empty()).collect()
    }
}
