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

#[cfg(feature = "cli")]
mod acl;
mod build;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod diagnostic;
#[cfg(feature = "cli")]
mod diff;
mod emit;
mod error;
mod explain;
mod lint;
#[cfg(feature = "cli")]
mod live;
mod markdown;
mod model;
mod parallel;
mod proof;
mod scan;
mod syntax;
mod text;

use std::path::Path;

pub use build::{Build, Scan};
pub use diagnostic::{Finding, Format, Level, Report};
pub use error::Error;
pub use explain::Explanation;
pub use model::Registry;

impl Registry {
    /// Reads and checks the registry at `path`, and gives it with its warnings.
    pub fn load(path: impl AsRef<Path>) -> Result<(Self, Report), Error> {
        Self::load_from(path.as_ref(), &syntax::Disk)
    }

    /// The pipeline. Each phase reports all that it can before the next begins.
    fn load_from(path: &Path, files: &dyn syntax::Files) -> Result<(Self, Report), Error> {
        let mut report = Report::default();
        let mut draft = syntax::read(path, files, &mut report)
            .map_err(|error| Error::io("read", path, &error))?;
        if let Some(registry) = &mut draft {
            model::check(registry, &mut report);
            proof::check(registry, &mut report);
            lint::run(registry, &mut report);
        }
        report.tidy();
        match draft.filter(|_| !report.has_errors()) {
            Some(registry) => Ok((registry, report)),
            None => Err(Error::Findings(report)),
        }
    }

    /// The generated Rust, as one file that can be a module or be included in one.
    pub fn to_rust(&self) -> String {
        emit::rust::module(self)
    }

    /// The inventory.
    pub fn to_markdown(&self) -> String {
        emit::inventory::page(self)
    }
}
