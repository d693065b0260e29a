//! The macros that generated code calls, so that it holds declarations and no boilerplate.
//!
//! They name everything by its full path, because a registry may declare `Option` or `String`.

mod keys;
mod operations;
mod payloads;
mod records;
