//! A row of the catalogue, and what follows from it for one entry.

use crate::schema::pattern::Companion;
use crate::{Retain, Role, Ttl, TtlFrom};

/// What an entry's keys hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A Redis string.
    String,
    /// A hash that holds a record or a union.
    Record,
    /// A hash that holds a map.
    Map,
    /// A set.
    Set,
    /// A sorted set.
    SortedSet,
    /// A list.
    List,
    /// A meter's count.
    Meter,
    /// A stream.
    Stream,
    /// A pub/sub channel.
    Channel,
    /// Another library's key or channel. It has no operations.
    External,
}

impl Kind {
    /// The structure, as Redis's `TYPE` names it.
    pub const fn structure(self) -> &'static str {
        match self {
            Self::String | Self::Meter => "string",
            Self::Record | Self::Map => "hash",
            Self::Set => "set",
            Self::SortedSet => "zset",
            Self::List => "list",
            Self::Stream => "stream",
            Self::Channel | Self::External => "none",
        }
    }
}

/// The settings of an entry that decide which operations it has, and what they send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Facts {
    /// What the entry is for.
    pub role: Role,
    /// What its keys hold.
    pub kind: Kind,
    /// How long they live.
    pub ttl: Ttl,
    /// What restarts the TTL.
    pub ttl_from: TtlFrom,
    /// How much of a stream is kept.
    pub retain: Retain,
    /// Whether its own pattern, or the registry's prefix, has parameters.
    pub has_params: bool,
    /// Whether a string, or each value of a map, is a plain integer.
    pub is_integer: bool,
    /// Whether a cache has a `ttl_if_none`.
    pub has_ttl_if_none: bool,
    /// Whether a meter has a `dedupe`.
    pub has_receipts: bool,
    /// Whether a stream has groups.
    pub has_groups: bool,
    /// Whether a channel is sharded.
    pub is_sharded: bool,
}

impl Facts {
    /// The kind of companion key that the entry's operations keep.
    pub const fn companion(&self) -> Option<Companion> {
        match (self.role, self.kind) {
            (Role::Cache, Kind::String | Kind::Record) => Some(Companion::Lease),
            (_, Kind::Meter) if self.has_receipts => Some(Companion::Receipts),
            (_, Kind::Stream) if self.has_groups => Some(Companion::Dead),
            _ => None,
        }
    }
}

/// What a service must declare to run an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// The entry is under `reads`, or a key is under `writes`.
    Read,
    /// It is under `reads`: a subscription, or a group's consumer.
    Consume,
    /// It is under `writes`.
    Write,
    /// It is under `lists`.
    List,
}

/// What an operation does to the data of its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Nothing.
    None,
    /// It stores what the source of truth gave, if the key is missing.
    Fills,
    /// Nothing of the old value stays.
    Replaces,
    /// It adds or changes a part, and the rest stays.
    Merges,
    /// It removes a part, and the rest stays.
    Shrinks,
    /// It removes the key.
    Deletes,
}

/// What happens when an operation runs twice, as it can after a lost reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resend {
    /// It leaves the same state. A result such as "was it new" can differ.
    Safe,
    /// It counts once if the meter has a `dedupe`.
    Deduplicated,
    /// What the first run removed is lost.
    Loses,
    /// It applies twice.
    Repeats,
}

/// What a command names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// The entry's key or channel, or nothing.
    Own,
    /// The companion of the entry's key.
    Companion(Companion),
}

/// A command that an operation may send, by itself or from its script.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    /// In capitals, as `GET` or `XGROUP|CREATE`.
    pub command: &'static str,
    /// What it names.
    pub target: Target,
}

/// Where an operation's TTL is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Expiry {
    /// Nowhere.
    Untouched,
    /// In a script, after the operation's commands.
    InScript,
    /// By the command itself, as in `SET … PX`, unless the entry keeps its window.
    InCommandOrScript,
    /// By the command itself.
    InCommand,
}

/// One row of the catalogue.
#[derive(Debug)]
pub struct Operation {
    /// The name that callers use, in snake case.
    pub name: &'static str,
    /// What a service must declare to run it.
    pub access: Access,
    /// What it does to the data.
    pub change: Change,
    /// Whether its result is a hit or a miss.
    pub is_lookup: bool,
    pub(super) kinds: &'static [Kind],
    pub(super) only: fn(&Facts) -> bool,
    /// On the key, with spaces between them. The first does the work.
    pub(super) commands: &'static str,
    /// On the companion, if the entry has one.
    pub(super) companion_commands: &'static str,
    /// Whether it is a script whatever the entry's settings.
    pub(super) is_script: bool,
    pub(super) expiry: Expiry,
    pub(super) resend: Resend,
}

impl Operation {
    /// Whether the entry has this operation.
    pub fn applies_to(&self, entry: &Facts) -> bool {
        self.kinds.contains(&entry.kind) && (self.only)(entry)
    }

    /// The command that does the work.
    #[inline]
    pub fn command(&self) -> &'static str {
        self.commands.split_once(' ').map_or(self.commands, |(first, _)| first)
    }

    /// Whether it gives the key a TTL, at least if the key has none.
    #[inline]
    pub fn sets_ttl(&self, entry: &Facts) -> bool {
        entry.ttl != Ttl::None
            && self.expiry != Expiry::Untouched
            && (self.access != Access::Read || entry.ttl_from == TtlFrom::Access)
    }

    /// Whether it makes an existing key live longer.
    pub fn restarts_ttl(&self, entry: &Facts) -> bool {
        self.sets_ttl(entry) && (entry.ttl_from != TtlFrom::Create || self.change == Change::None)
    }

    /// Whether it changes a cache, so that other copies of the same data must go.
    #[inline]
    pub fn invalidates(&self, entry: &Facts) -> bool {
        entry.role == Role::Cache && !matches!(self.change, Change::None | Change::Fills)
    }

    /// Whether it keeps a load that is in progress from storing its result.
    #[inline]
    pub fn revokes_lease(&self, entry: &Facts) -> bool {
        self.invalidates(entry) && entry.companion() == Some(Companion::Lease)
    }

    /// What a second run does.
    #[inline]
    pub fn resend(&self, entry: &Facts) -> Resend {
        match self.resend {
            Resend::Deduplicated if !entry.has_receipts => Resend::Repeats,
            resend => resend,
        }
    }

    /// Whether it runs as a script, which also sets the TTL and replaces a cache of a wrong structure.
    #[inline]
    pub fn runs_script(&self, entry: &Facts) -> bool {
        self.is_script
            || match self.expiry {
                Expiry::InScript => self.sets_ttl(entry),
                Expiry::InCommandOrScript => {
                    self.sets_ttl(entry) && entry.ttl_from == TtlFrom::Create
                }
                Expiry::Untouched | Expiry::InCommand => false,
            }
    }

    /// Every command that it may send for the entry.
    pub fn calls(&self, entry: &Facts) -> Vec<Call> {
        let (is_script, sets_ttl) = (self.runs_script(entry), self.sets_ttl(entry));
        let is_read_only = self.access == Access::Read && !sets_ttl;
        let scripts = if is_read_only { "EVAL_RO EVALSHA_RO" } else { "EVAL EVALSHA" };
        let own = [
            (true, self.commands),
            (is_script && !self.commands.is_empty(), scripts),
            (is_script && sets_ttl, "PEXPIRE"),
            (
                is_script && sets_ttl && matches!(entry.ttl, Ttl::Caller { optional: true, .. }),
                "PERSIST",
            ),
            (is_script && self.invalidates(entry), "TYPE UNLINK"),
        ];
        let companion = [
            (true, self.companion_commands),
            (is_script && !self.companion_commands.is_empty(), scripts),
            (self.revokes_lease(entry), "UNLINK"),
        ];
        let mut calls = Vec::new();
        let targets =
            [(Some(Target::Own), &own[..]), (entry.companion().map(Target::Companion), &companion)];
        for (target, groups) in targets {
            let Some(target) = target else { continue };
            let sent = groups.iter().filter(|(is_sent, _)| *is_sent);
            for command in sent.flat_map(|(_, commands)| commands.split_whitespace()) {
                let call = Call { command, target };
                calls.extend((!calls.contains(&call)).then_some(call));
            }
        }
        calls
    }
}
