//! Users' own Lua scripts.

use std::collections::BTreeSet;

use super::{Declaration, EntryId, Type};
use crate::diagnostic::Span;
use crate::lua::TtlRule;

/// The index of a script.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ScriptId(pub usize);

/// A call sends `lua` with the keys, then the arguments, then a TTL for each written key whose
/// entry has one: milliseconds, or `none`.
#[derive(Debug)]
pub(crate) struct Script {
    pub declared: Declaration,
    pub keys: Vec<ScriptKey>,
    pub args: Vec<Argument>,
    /// `None` if the result is ignored.
    pub returns: Option<Type>,
    /// The channels that it publishes to, those among its keys included.
    pub publishes: BTreeSet<EntryId>,
    /// What the user's text calls, in capitals, as `GET` or `XGROUP|CREATE`.
    pub commands: BTreeSet<String>,
    /// As the registry spells it.
    pub file: Option<String>,
    /// The user's text, with `\n` for line endings.
    pub source: String,
    /// What is sent: the user's text, and what sets the TTLs.
    pub lua: String,
    /// Whether it is sent with `EVAL_RO`.
    pub is_read_only: bool,
    pub undeclared_indexes: Vec<UndeclaredIndex>,
}

/// A place where the Lua reads a key or an argument that the script does not declare.
#[derive(Debug)]
pub(crate) struct UndeclaredIndex {
    /// `KEYS` or `ARGV`.
    pub table: &'static str,
    pub index: usize,
    pub span: Span,
}

/// One of `KEYS`, or the rest of them.
#[derive(Debug)]
pub(crate) struct ScriptKey {
    pub declared: Declaration,
    pub entry: EntryId,
    pub is_list: bool,
    pub is_written: bool,
    /// Whether it is under `keeps_ttl`.
    pub keeps_ttl: bool,
    /// What the guard does about its TTL, if it is written.
    pub ttl: Option<TtlRule>,
    /// Whether it is a stream that is trimmed after the script has appended to it.
    pub is_trimmed: bool,
}

/// One of `ARGV` in its plain form, in which `None` is the empty string.
#[derive(Debug)]
pub(crate) struct Argument {
    pub declared: Declaration,
    pub ty: Type,
    pub as_json: bool,
}

impl Argument {
    /// The type of each item, if it is a list that is sent as one argument for each.
    pub fn spread(&self) -> Option<&Type> {
        match &self.ty {
            Type::List(item, _) if !self.as_json => Some(item),
            _ => None,
        }
    }
}

impl Script {
    pub fn name(&self) -> &str {
        &self.declared.name
    }

    /// Its keys and arguments, in the order of a call.
    pub fn parameters(&self) -> impl Iterator<Item = &Declaration> {
        self.keys.iter().map(|key| &key.declared).chain(self.args.iter().map(|arg| &arg.declared))
    }

    /// The keys that it may read.
    pub fn reads(&self) -> BTreeSet<EntryId> {
        let entries = self.keys.iter().map(|key| key.entry);
        entries.filter(|entry| !self.publishes.contains(entry)).collect()
    }

    /// The keys that it may write, and its channels.
    pub fn writes(&self) -> BTreeSet<EntryId> {
        let written = self.keys.iter().filter(|key| key.is_written);
        written.map(|key| key.entry).chain(self.publishes.iter().copied()).collect()
    }
}
