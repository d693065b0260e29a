//! Reads a live server, for `audit` and `init --from`.
//!
//! People point this at production. It sends only bounded reads, one short pipeline at a time, and
//! keeps constant memory. No value and no password is ever printed.

mod addresses;
mod contents;
mod deployment;
pub(super) mod families;
pub(super) mod family;
mod node;
mod peers;
pub(super) mod scanner;
pub(super) mod seen;
pub(super) mod shape;
mod socket;
pub(super) mod traits;

pub(crate) use deployment::{Access, Deployment};
pub(crate) use scanner::Pace;
pub(crate) use socket::Certificates;
