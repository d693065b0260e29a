//! Finds code that goes around the generated helpers.
//!
//! `raw-client` finds every file that can send a command by hand. The other rules say which key it
//! is. They have no compiler to go by, so where they are unsure they stay silent: a false alarm
//! fails someone's build.

mod advice;
mod commands;
mod matcher;
mod rules;
pub(crate) mod rust;
mod source;
#[cfg(feature = "cli")]
pub(crate) mod typescript;
mod waivers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Source;
use crate::scan::source::Reader;
use crate::targets::{MARKER, has_header};
use crate::{Error, Finding, Level, Registry, Report, parallel};
use matcher::Matcher;
use rules::Rules;
use waivers::Waivers;

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Scans the files at or below `paths` that one of `readers` is for. Returns the findings, and how
/// many files were read.
pub(crate) fn run(
    registry: &Registry,
    paths: &[PathBuf],
    readers: &[&dyn Reader],
) -> Result<(Report, usize), Error> {
    let (matcher, files) = (Matcher::new(registry), files(paths)?);
    let (mut report, mut scanned) = (Report::default(), 0);
    for &reader in readers {
        let is_own = |path: &&PathBuf| {
            let extension = path.extension().unwrap_or_default();
            reader.extensions().iter().any(|own| extension == *own) && path.is_file()
        };
        let own: Vec<_> = files.iter().filter(is_own).collect();
        let texts = parallel::map(&own, 50, |path| read(path));
        // The web pages of a Rust service have no helpers to call.
        let has_helpers = texts.iter().flatten().any(|text| has_header(text, MARKER));
        if scanned > 0 && !has_helpers && !reader.is_required(registry) {
            continue;
        }
        let mut sources = Vec::new();
        for (path, text) in own.iter().zip(texts) {
            match text {
                Ok(text) if has_header(&text, "@generated") => {}
                Ok(text) => sources.push(Source::new(path, text)),
                Err(error) => {
                    skip(&Source::new(path, String::new()), 0, &error.to_string(), &mut report)
                }
            }
        }
        let (mut observed, mut waivers) = (Vec::new(), Waivers::default());
        for (source, result) in sources.iter().zip(reader.read(registry, &sources, &matcher)) {
            match result {
                Ok(file) => {
                    file.directives
                        .iter()
                        .for_each(|directive| waivers.add(directive, &mut report));
                    observed.push(file);
                }
                Err((at, why)) => {
                    skip(source, at, &format!("it does not parse: {why}"), &mut report)
                }
            }
        }
        scanned += observed.len();
        Rules { registry, matcher: &matcher, reader, waivers: &waivers, report: &mut report }
            .apply(&observed);
    }
    report.tidy();
    Ok((report, scanned))
}

fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        path.metadata().map_err(|error| Error::io("scan", path, &error))?;
        let mut walk = ignore::WalkBuilder::new(path);
        // Cargo marks its target folder with this file.
        walk.require_git(false).filter_entry(|entry| {
            !entry.file_type().is_some_and(|kind| kind.is_dir())
                || entry.file_name() != "node_modules"
                    && !entry.path().join("CACHEDIR.TAG").exists()
        });
        for entry in walk.build() {
            let entry = entry.map_err(|error| {
                Error::failed(format!("cannot scan {error}"), "pass the paths that can be read")
            })?;
            if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
                files.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
            }
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn read(path: &Path) -> std::io::Result<String> {
    match path.metadata()?.len() {
        ..=MAX_FILE_BYTES => std::fs::read_to_string(path),
        _ => Err(std::io::Error::other("it is larger than 16 MiB")),
    }
}

fn skip(source: &Arc<Source>, at: usize, why: &str, report: &mut Report) {
    let message = format!("`{}` was not scanned: {why}", source.name);
    let finding = Finding::new(Level::Warning, "unreadable-source", message);
    report.push(finding).at(&source.span(at..at + 1), "");
}
