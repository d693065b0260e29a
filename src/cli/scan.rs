//! `keyplan scan`.

use std::path::PathBuf;

use super::output::Outcome;
use crate::text::count;
use crate::{Error, Registry, scan};

pub(super) fn run(registry: &Registry, paths: &[PathBuf]) -> Result<Outcome, Error> {
    let (report, files) = scan::run(registry, paths, syntax_error)?;
    Ok(Outcome::from(report)
        .status(format!("scanned {}", count(files, "file")))
        .field("scanned", files))
}

/// A build script leaves this to the compiler.
fn syntax_error(text: &str) -> Option<(usize, String)> {
    // A file for `include!` may be one expression.
    let error = syn::parse_file(text).err().filter(|_| syn::parse_str::<syn::Expr>(text).is_err());
    let error = error.map(|error| (error.span().byte_range().start, error.to_string()));
    // The spans keep each parsed text in memory.
    proc_macro2::extra::invalidate_current_thread_spans();
    error
}
