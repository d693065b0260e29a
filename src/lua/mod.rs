//! Reads a user's Lua script, and composes what is sent in its place. It knows no registry.

mod arguments;
mod calls;
mod guard;
mod tokens;
mod wrappers;

pub(crate) use calls::{Call, Calls};

pub(crate) use guard::{TtlRule, guarded, read_only};
pub(crate) use tokens::{Tokens, shebang};
#[cfg(feature = "cli")]
pub(crate) use wrappers::trimming_commands;
pub(crate) use wrappers::{Retention, keeping_fractions, trimming};
