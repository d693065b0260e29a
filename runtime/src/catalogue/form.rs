//! What a row sends for one entry.

use super::facts::Facts;
use super::operation::{Access, Change, Extent, Operation, Resend, TtlPlace, first_word};
use super::scripts::{self, Script};
use super::signature::{Param, Shape};
use crate::schema::pattern::Companion;
use crate::schema::spec::Kind;
use crate::{Role, Ttl, TtlFrom};

/// What a command names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// The entry's key or channel, or nothing.
    Own,
    /// A companion of the entry's key.
    Companion(Companion),
    /// The generation of each scope that the entry is in.
    Generation,
}

/// A command that an operation may send, by itself or from its script.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    /// In capitals, as `GET` or `XGROUP|CREATE`.
    pub command: &'static str,
    /// What it names.
    pub target: Target,
}

/// What a script does to a TTL that the key already has. A new key always gets the TTL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TtlRule {
    /// It starts again.
    Restart,
    /// It stays, unless the caller asks for none.
    Create,
    /// It stays in any case.
    Keep,
    /// It starts again, unless that would shorten it.
    Extend,
    /// Like `Extend`, and a key that never expires stays so.
    ExtendFinite,
}

impl TtlRule {
    /// As `expiry.lua` takes it.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Restart => "",
            Self::Create => "create",
            Self::Keep => "keep",
            Self::Extend => "extend",
            Self::ExtendFinite => "extend-finite",
        }
    }
}

/// A row, with all that depends on the entry decided.
#[derive(Debug, Clone, Copy)]
pub struct Form {
    /// The script that it calls. Without one, the first word is a command, and the key follows it.
    pub script: Option<&'static Script>,
    /// The first key.
    pub key: Target,
    /// A script's second key.
    pub second_key: Option<Companion>,
    /// The words to send, with spaces between them. These stand for others:
    ///
    /// | Word | Stands for |
    /// |---|---|
    /// | `$1` to `$4` | A parameter's words |
    /// | `$px` | `PX` and the TTL, if there is one |
    /// | `$ttl` | The TTL, which there must be |
    /// | `$none` | The TTL of a cached `null` |
    /// | `$grace` | How long a key outlives its TTL, if it does |
    /// | `$lag` | The `source_lag`, or 0 |
    /// | `$len` | How many entries a stream keeps |
    /// | `$retain` | How a stream is trimmed, as `append.lua` takes it |
    /// | `$token` | A random id |
    /// | `$now` | The caller's clock, in Unix milliseconds |
    pub words: &'static str,
    /// The second argument of a script that takes a TTL.
    pub ttl_rule: TtlRule,
    /// Whether an `UNLINK` of the lease goes first. The script of a cached collection does that itself.
    pub deletes_lease: bool,
    /// Whether it changes a cache. The keys that the entry `invalidates` are deleted first, and if
    /// it fails, its own key is deleted later.
    pub invalidates: bool,
    /// Whether the generations and the stamp are read first. If they differ, its reply is nil.
    pub checks_scopes: bool,
    /// Whether the TTL is read first. If the value is stale, its reply is nil.
    pub checks_age: bool,
    /// Whether the key is first brought into the current generation of its scopes.
    pub enters_scopes: bool,
    /// Whether it changes nothing, not even a TTL.
    pub is_read_only: bool,
    /// Whether a second run leaves the same state.
    pub is_idempotent: bool,
    /// Whether the script returns nil for a missing collection, and otherwise its reply in a list.
    pub is_wrapped: bool,
    /// Whether the caller sees that too: the result is then optional, and nothing for a miss.
    pub reports_miss: bool,
    /// Whether an invalid value is logged and reads as a nil reply. Otherwise it is an error.
    pub can_miss: bool,
}

impl Operation {
    /// What it sends for the entry, and what its reply means.
    #[inline]
    pub fn form(&self, entry: &Facts) -> Form {
        let is_wrapped = self.is_on_part() && entry.is_whole_collection();
        let words = match self.reply {
            Shape::Contents | Shape::Optional(Shape::Contents) => entry.kind.read_command(),
            _ => self.words,
        };
        let (script, words) = match self.script {
            _ if !is_wrapped && !self.needs_script(entry) => (None, words),
            Some((script, words)) => (Some(script), words),
            None if !is_wrapped => (Some(&scripts::COMMAND), words),
            None if self.access == Access::Read => (Some(&scripts::READ_WHOLE), words),
            None => (Some(&scripts::COMMAND_IF_PRESENT), words),
        };
        let companion = self.companion.map(|(kind, _)| kind).filter(|&kind| entry.has(kind));
        let (key, second_key) = match companion {
            _ if is_wrapped => (Target::Own, Some(Companion::Lease)),
            Some(kind) if self.extent == Extent::Companion => (Target::Companion(kind), None),
            _ => (Target::Own, companion.filter(|_| script.is_some())),
        };
        let reports_miss = is_wrapped && self.change != Change::Shrinks;
        let has_a_miss =
            self.access == Access::Read || reports_miss || matches!(self.reply, Shape::Optional(_));
        let is_read = self.access == Access::Read || self.change == Change::Fills;
        Form {
            script,
            key,
            second_key,
            words,
            ttl_rule: self.ttl_rule(entry),
            deletes_lease: self.revokes_lease(entry) && second_key.is_none(),
            invalidates: self.invalidates(entry),
            checks_scopes: entry.is_scoped && is_read,
            checks_age: entry.has_stale && (is_read || self.is_on_part()),
            enters_scopes: entry.is_scoped
                && self.access == Access::Write
                && self.change != Change::Deletes,
            is_idempotent: matches!(self.resend(entry), Resend::Safe | Resend::Deduplicated),
            is_read_only: self.access == Access::Read && !self.sets_ttl(entry),
            is_wrapped,
            reports_miss,
            can_miss: entry.role == Role::Cache && has_a_miss,
        }
    }

    #[inline]
    fn needs_script(&self, entry: &Facts) -> bool {
        match self.ttl_place {
            TtlPlace::CommandOrScript => self.sets_ttl(entry) && entry.ttl_from == TtlFrom::Create,
            TtlPlace::Script => self.script.is_some() || self.sets_ttl(entry),
            TtlPlace::Nowhere | TtlPlace::Command => self.script.is_some(),
        }
    }

    #[inline]
    fn ttl_rule(&self, entry: &Facts) -> TtlRule {
        // One short write must not take all the earlier ones with it.
        let accumulates = self.is_on_part() && entry.kind != Kind::String;
        match entry.ttl {
            _ if self.change == Change::None => TtlRule::Restart,
            _ if self.changes_part_of_copy(entry) => TtlRule::Keep,
            _ if entry.ttl_from == TtlFrom::Create => TtlRule::Create,
            Ttl::Caller { optional: true, .. } if accumulates => TtlRule::ExtendFinite,
            Ttl::Caller { .. } if accumulates => TtlRule::Extend,
            _ if accumulates && entry.has_jitter => TtlRule::Extend,
            _ => TtlRule::Restart,
        }
    }

    /// Every command that it may send for the entry.
    pub fn calls(&self, entry: &Facts) -> Vec<Call> {
        let mut calls = Vec::new();
        let mut add = |target, commands: &'static str| {
            for command in commands.split_whitespace() {
                if !calls.contains(&Call { command, target }) {
                    calls.push(Call { command, target });
                }
            }
        };
        let (form, lease) = (self.form(entry), Target::Companion(Companion::Lease));
        let is_on_contents = self.change == Change::Fills || self.params == [Param::Contents];
        let own_words = if form.script.is_some() { self.words } else { form.words };
        add(form.key, first_word(own_words));
        add(form.key, self.others);
        if is_on_contents {
            add(Target::Own, entry.kind.write_command());
        }
        if let Some(waiting) = self.waiting {
            add(Target::Own, waiting.blocking);
            add(Target::Own, first_word(waiting.put_back));
            add(Target::Own, if self.sets_ttl(entry) { "PTTL" } else { "" });
        }
        if let Some((kind, commands)) = self.companion.filter(|&(kind, _)| entry.has(kind)) {
            add(Target::Companion(kind), commands);
        }
        if self.revokes_lease(entry) {
            add(lease, "UNLINK");
        }
        self.add_cache_calls(entry, &form, &mut add);
        let Some(script) = form.script else { return calls };
        let eval = if script.is_read_only { "EVAL_RO EVALSHA_RO" } else { "EVAL EVALSHA" };
        add(form.key, eval);
        if let Some(kind) = form.second_key {
            add(Target::Companion(kind), eval);
        }
        if self.sets_ttl(entry) {
            add(Target::Own, "PEXPIRE");
            add(Target::Own, if form.ttl_rule == TtlRule::Restart { "" } else { "PTTL" });
            if matches!(entry.ttl, Ttl::Caller { optional: true, .. }) {
                add(Target::Own, "PERSIST");
            }
        }
        if form.invalidates {
            add(Target::Own, "TYPE UNLINK");
        }
        if form.second_key == Some(Companion::Lease) {
            add(Target::Own, if script.is_read_only { "EXISTS" } else { "PTTL" });
            add(lease, if script.is_read_only { "GET" } else { "GET SET PTTL" });
        }
        calls
    }

    /// The commands that `stale`, `single_flight`, `source_lag` and scopes add.
    fn add_cache_calls(
        &self,
        entry: &Facts,
        form: &Form,
        add: &mut impl FnMut(Target, &'static str),
    ) {
        let [lease, turn, stamp] =
            [Companion::Lease, Companion::Turn, Companion::Stamp].map(Target::Companion);
        if form.checks_scopes {
            add(Target::Generation, "GET");
            add(stamp, "GET");
        }
        if form.checks_age {
            add(Target::Own, "PTTL");
            add(lease, if entry.is_whole_collection() { "PTTL" } else { "" });
        }
        if form.enters_scopes {
            add(Target::Generation, "EVAL EVALSHA GET SET PTTL PEXPIRE");
            add(stamp, "EVAL EVALSHA GET SET PEXPIRE");
            add(Target::Own, "EVAL EVALSHA UNLINK");
            add(lease, "EVAL EVALSHA UNLINK");
        }
        if entry.has(Companion::Turn) && self.change == Change::Fills {
            add(turn, "EVAL EVALSHA GET SET PTTL PEXPIRE UNLINK");
            add(lease, "PTTL");
        }
        if entry.has(Companion::Turn) && entry.has_source_lag && form.invalidates {
            add(turn, "EVAL EVALSHA SET UNLINK");
        }
    }
}
