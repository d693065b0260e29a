//! A row of the catalogue, and its effects on one entry.

use super::facts::Facts;
use super::scripts::Script;
use super::signature::{Param, Shape};
use crate::schema::pattern::Companion;
use crate::schema::spec::Kind;
use crate::{Role, Ttl, TtlFrom};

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

/// Where an operation's TTL is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TtlPlace {
    /// Nowhere.
    Nowhere,
    /// In a script, after the operation's command.
    Script,
    /// By the command itself, as in `SET … PX`, unless the entry keeps its window.
    CommandOrScript,
    /// By the command itself.
    Command,
}

/// What part of a key an operation is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Some of its fields or members, or its count. It may create the key.
    Part,
    /// Some of them, and only if the key exists.
    ExistingPart,
    /// The key itself, or all of its value.
    Key,
    /// Only its companion.
    Companion,
}

/// The commands of a pop that waits for an item.
#[derive(Debug, Clone, Copy)]
pub struct Waiting {
    /// The pop's blocking form.
    pub blocking: &'static str,
    /// What returns an item that nobody awaits. Its score, if any, and the item follow these words.
    pub put_back: &'static str,
}

/// One row of the catalogue.
#[derive(Debug, Clone, Copy)]
pub struct Operation {
    /// The name that callers use, in snake case.
    pub name: &'static str,
    /// What a service must declare to run it.
    pub access: Access,
    /// What it does to the data.
    pub change: Change,
    /// Whether its result is a hit or a miss.
    pub is_lookup: bool,
    /// What the caller passes, in order.
    pub params: &'static [Param],
    /// What its reply is.
    pub reply: Shape,
    /// Whether it reads a collection a page at a time. The cursor adds the command's last words.
    pub is_paged: bool,
    /// Set for a pop that waits.
    pub waiting: Option<Waiting>,
    /// The row that runs in its place if its list of items is empty, which Redis would refuse.
    /// Without one, the result is that of a nil reply.
    pub if_empty: Option<&'static Operation>,
    pub(super) kinds: &'static [Kind],
    pub(super) only: fn(&Facts) -> bool,
    /// The command that does the work, and the words that follow its key.
    pub words: &'static str,
    /// Its own script, and that script's words.
    pub script: Option<(&'static Script, &'static str)>,
    /// The other commands that it may send on the key.
    pub(super) others: &'static str,
    /// The companion that it uses if the entry has one, and the commands that it may send on that.
    pub(super) companion: Option<(Companion, &'static str)>,
    pub(super) extent: Extent,
    pub(super) ttl_place: TtlPlace,
    pub(super) resend: Resend,
}

impl Operation {
    /// Whether the entry has this operation.
    #[inline]
    pub fn applies_to(&self, entry: &Facts) -> bool {
        self.kinds.contains(&entry.kind) && (self.only)(entry)
    }

    /// The command that does the work on the entry's own key, if any does.
    pub fn command(&self) -> &'static str {
        if self.extent == Extent::Companion { "" } else { first_word(self.words) }
    }

    /// Whether it gives the key a TTL, at least if the key has none.
    #[inline]
    pub fn sets_ttl(&self, entry: &Facts) -> bool {
        entry.ttl != Ttl::None
            && self.ttl_place != TtlPlace::Nowhere
            && (self.access != Access::Read || entry.ttl_from == TtlFrom::Access)
    }

    /// Whether it makes an existing key live longer.
    pub fn restarts_ttl(&self, entry: &Facts) -> bool {
        self.sets_ttl(entry)
            && !self.changes_part_of_copy(entry)
            && (entry.ttl_from != TtlFrom::Create || self.change == Change::None)
    }

    /// Whether it fails without a TTL, if the caller chooses the entry's and there is no default.
    #[inline]
    pub fn needs_ttl(&self) -> bool {
        self.access == Access::Write
            && self.ttl_place != TtlPlace::Nowhere
            && self.extent != Extent::ExistingPart
            && self.change != Change::Deletes
    }

    /// Whether it changes a cache, so that other copies of the same data must go.
    #[inline]
    pub fn invalidates(&self, entry: &Facts) -> bool {
        entry.role == Role::Cache && !matches!(self.change, Change::None | Change::Fills)
    }

    /// Whether it keeps a load that is in progress from storing its result.
    #[inline]
    pub fn revokes_lease(&self, entry: &Facts) -> bool {
        self.invalidates(entry) && entry.has(Companion::Lease)
    }

    /// What a second run does.
    #[inline]
    pub fn resend(&self, entry: &Facts) -> Resend {
        match self.resend {
            Resend::Deduplicated if !entry.has_receipts => Resend::Repeats,
            resend => resend,
        }
    }

    #[inline]
    pub(super) fn is_on_part(&self) -> bool {
        matches!(self.extent, Extent::Part | Extent::ExistingPart)
    }

    /// Whether it changes a part of a loaded value. The rest is then no fresher than before.
    #[inline]
    pub(super) fn changes_part_of_copy(&self, entry: &Facts) -> bool {
        self.is_on_part() && self.revokes_lease(entry)
    }
}

#[inline]
pub(super) fn first_word(words: &'static str) -> &'static str {
    words.split_once(' ').map_or(words, |(first, _)| first)
}
