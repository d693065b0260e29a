//! Patterns, and the texts that fit them. Nothing here knows an entry.

mod breadth;
mod companion;
mod glob;
mod matcher;
mod parts;
mod repeats;
mod rule;
mod slot;
mod text;

pub use breadth::Breadth;
pub use companion::{Companion, RESERVED, heartbeat_channel};
pub use glob::glob;
pub use matcher::Matcher;
pub use parts::{Displayed, FromPart, FromParts, Part, Parts, Shift};
pub use repeats::Captures;
pub use rule::{Param, Piece, Rule, Template, param};
pub use slot::{SLOTS, hash_tag, slot};
pub use text::{FromText, Text};

pub(crate) use companion::may_be_reserved;
pub(crate) use parts::unfit;
