//! Specs, key patterns and codecs. Nothing here does I/O, or knows a generated type.

pub mod codec;
mod compression;
pub(crate) mod group;
pub(crate) mod invalid;
pub(crate) mod keyspace;
pub(crate) mod near;
pub(crate) mod pattern;
pub mod portable;
pub(crate) mod regex;
pub(crate) mod selection;
pub(crate) mod simd;
pub(crate) mod spec;
