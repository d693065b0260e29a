//! `keyplan scan`.

use std::path::PathBuf;

use super::output::Outcome;
use crate::scan;
use crate::scan::rust::RustReader;
use crate::scan::typescript::TypeScriptReader;
use crate::text::count;
use crate::{Error, Registry};

pub(super) fn run(registry: &Registry, paths: &[PathBuf]) -> Result<Outcome, Error> {
    let (report, files) = scan::run(registry, paths, &[&RustReader::STRICT, &TypeScriptReader])?;
    Ok(Outcome::from(report)
        .status(format!("scanned {}", count(files, "file")))
        .field("scanned", files))
}
