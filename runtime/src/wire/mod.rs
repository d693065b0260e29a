//! keyplan's own commands and replies, and how they are exchanged over any connection.

mod command;
mod connection;
pub(crate) mod exchange;
pub(crate) mod reply;
pub(crate) mod script;
mod slots;

pub(crate) use command::Argument;
pub use command::{Command, Request};
pub use connection::Connection;
pub use reply::Reply;
pub(crate) use slots::Slots;
