//! The commands that read a registry and generate nothing.

#[cfg(feature = "cli")]
pub(crate) mod acl;
#[cfg(feature = "cli")]
pub(crate) mod audit;
#[cfg(feature = "cli")]
pub(crate) mod diff;
#[cfg(feature = "cli")]
pub(crate) mod draft;
pub(crate) mod explain;
#[cfg(feature = "cli")]
mod families;
#[cfg(feature = "cli")]
pub(crate) mod import;
#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod json_schema;
#[cfg(feature = "cli")]
pub(crate) mod live;
