//! The macros that generated code calls, so that it holds declarations and no boilerplate.
//!
//! They name everything by its full path, because a registry may declare `Option` or `String`.
//! Each function is generic or `#[inline]`, so that one which nobody calls gives no machine code.

mod keys;
mod operations;
mod payloads;
mod records;
mod text;
