//! A schema-first code generator for Redis.
//!
//! One YAML registry declares every key, channel, stream, payload and TTL. From it keyplan emits
//! Rust helpers, validating parsers and a Markdown inventory. A build script needs only [`Build`]:
//!
//! ```no_run
//! fn main() -> Result<(), keyplan::Error> {
//!     keyplan::Build::new("schema/registry.yaml").run()
//! }
//! ```
//!
//! Other tools start from [`Registry::load`].

// Some of the model is read only by the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

mod build;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod commands;
mod diagnostic;
mod error;
mod graph;
mod load;
#[cfg(feature = "cli")]
mod lsp;
mod lua;
mod markdown;
mod model;
mod parallel;
mod proof;
mod scan;
mod syntax;
mod targets;
mod text;
mod tools;

use std::path::Path;

pub use build::{Build, Scan};
pub use diagnostic::{Finding, Format, Level, Report};
pub use error::Error;
pub use model::{Registry, Specs};
pub use tools::explain::Explanation;

impl Registry {
    /// Reads and checks the registry at `path`, and gives it with its warnings.
    pub fn load(path: impl AsRef<Path>) -> Result<(Self, Report), Error> {
        load::from(path.as_ref(), &syntax::Disk)
    }

    /// The generated Rust, as one file that can be a module or be included in one.
    pub fn to_rust(&self) -> String {
        targets::rust::module(self, &self.everything())
    }

    /// The `ACL SETUSER` command of a service, if the registry's prefix has no parameters.
    #[cfg(feature = "cli")]
    #[doc(hidden)]
    pub fn acl(&self, service: &str) -> Result<String, Error> {
        Ok(tools::acl::Acl { registry: self, service: self.service(service)?, prefix: &[] }
            .command())
    }

    /// The inventory.
    pub fn to_markdown(&self) -> String {
        targets::inventory::page(self)
    }
}
