//! I/O on specs, key text and bytes. Nothing here knows a generated type.

pub mod consumer;
pub mod near_cache;
pub mod subscriber;
