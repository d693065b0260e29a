//! Reads a live server: `audit`, and `init --from`.
//!
//! People point this at production. It sends only bounded reads, one short pipeline at a time, and
//! keeps constant memory. No value and no password is ever printed.

pub(crate) mod audit;
mod contents;
pub(crate) mod draft;
mod families;
mod node;
mod scanner;
mod server_checks;
mod shape;
mod stream_checks;
mod undeclared;

pub(crate) use node::Deployment;
pub(crate) use scanner::Pace;
