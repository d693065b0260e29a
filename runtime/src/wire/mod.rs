//! keyplan's own commands and replies, and how they are exchanged over any connection.

mod command;
mod connection;
pub(crate) mod exchange;
mod refusals;
pub(crate) mod reply;
mod slots;

pub(crate) use command::Word;
pub use command::{Command, Request};
pub use connection::BlockingLink;
pub use connection::Connection;
pub use refusals::Refusals;
pub use reply::Reply;
pub(crate) use slots::Slots;
