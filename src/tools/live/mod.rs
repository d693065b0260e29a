//! Reads a live server, for `audit` and `init --from`.
//!
//! People point this at production. It sends only bounded reads, one short pipeline at a time, and
//! keeps constant memory. No value and no password is ever printed.

mod contents;
mod deployment;
pub(super) mod node;
pub(super) mod scanner;
pub(super) mod seen;

pub(crate) use deployment::Deployment;
pub(crate) use scanner::Pace;
