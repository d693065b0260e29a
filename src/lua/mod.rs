//! Reads a user's Lua script, and composes what is sent in its place. It knows no registry.

mod arguments;
mod calls;
mod guard;
mod tokens;

pub(crate) use calls::{Call, Calls};

pub(crate) use guard::{TtlRule, guarded, keeping_fractions, read_only};
pub(crate) use tokens::{Tokens, shebang};
