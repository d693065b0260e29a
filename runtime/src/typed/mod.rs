//! What generated Rust is made of. It encodes values, calls the engine, and decodes the replies.

pub(crate) mod any;
pub(crate) mod as_text;
#[cfg(feature = "redis")]
pub(crate) mod consumer;
pub(crate) mod entry;
#[cfg(feature = "redis")]
pub(crate) mod group;
pub(crate) mod key;
pub mod kind;
mod macros;
pub(crate) mod member;
#[cfg(feature = "redis")]
pub(crate) mod near_cache;
#[cfg(feature = "redis")]
pub(crate) mod operations;
#[cfg(feature = "redis")]
pub(crate) mod subscriber;
pub mod ttl;
