//! Chooses the files to scan, and reads them.

use std::path::{Path, PathBuf};

use super::front_end::{absolute, ancestors};
use crate::syntax::GLOB_OPTIONS;
use crate::{Error, Registry};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// The files at or below `paths`, without those that git or the registry leaves out.
pub(super) fn find(registry: &Registry, paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        path.metadata().map_err(|error| Error::io("scan", path, &error))?;
        let mut walk = ignore::WalkBuilder::new(path);
        // These files mark Cargo's target folder and a virtual environment.
        walk.require_git(false).filter_entry(|entry| {
            !entry.file_type().is_some_and(|kind| kind.is_dir())
                || entry.file_name() != "node_modules"
                    && !["CACHEDIR.TAG", "pyvenv.cfg"]
                        .iter()
                        .any(|it| entry.path().join(it).exists())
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
    files.retain(|file| {
        !is_excluded(registry, file) && !file.to_string_lossy().ends_with(".min.js")
    });
    files.sort();
    files.dedup();
    Ok(files)
}

/// The path of `file` from `folder`, with `/` on every system.
pub(super) fn relative(folder: &Path, file: &Path) -> String {
    let (folder, file) = (absolute(&folder.join(".")), absolute(file));
    let below = |(up, folder): (usize, &str)| {
        Some("../".repeat(up) + file.strip_prefix(folder)?.strip_prefix('/')?)
    };
    ancestors(&folder).enumerate().find_map(below).unwrap_or_else(|| file.clone())
}

/// A glob that begins with `../` is relative to the registry. Any other can match at any depth.
fn is_excluded(registry: &Registry, file: &Path) -> bool {
    let Some(own) = registry.inputs.first().filter(|_| !registry.scan.exclude.is_empty()) else {
        return false;
    };
    let path = relative(own.parent().unwrap_or(own), file);
    let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]).chain([&*path]);
    let matches = |part| registry.scan.exclude.iter().any(|it| it.matches_with(part, GLOB_OPTIONS));
    tails.flat_map(ancestors).any(matches)
}

pub(super) fn read(path: &Path) -> std::io::Result<String> {
    match path.metadata()?.len() {
        ..=MAX_FILE_BYTES => std::fs::read_to_string(path),
        _ => Err(std::io::Error::other("it is larger than 16 MiB")),
    }
}
