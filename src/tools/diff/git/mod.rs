//! Finds the registry as it was at a git revision, without touching the working tree.

mod repository;
mod revision;

use std::path::{Path, PathBuf};

use crate::syntax::{self, Disk};
use crate::text::{list, quoted};
use crate::{Error, Registry, load};
use repository::Repository;
use revision::Revision;

/// The old registry, and what a reviewer should know about where it comes from.
pub(crate) struct Base {
    pub registry: Registry,
    pub notes: Vec<String>,
}

/// Reads what became the registry at `path`, as it was at the revision `name`.
pub(crate) fn base(path: &Path, name: &str) -> Result<Base, Error> {
    let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
    let folder = folder.canonicalize().map_err(|error| Error::io("read", path, &error))?;
    let repository = Repository::around(&folder, name)?;
    let (commit, note) = repository.commit(name)?;
    let mut notes = Vec::from_iter(note);
    let revision = Revision::new(&repository, name, &commit)?;

    let mut old_path = folder.join(path.file_name().unwrap_or_default());
    if !revision.has(&old_path) {
        let Some(earlier) = earlier_place(path, &repository, &revision, &commit)? else {
            notes.push(format!(
                "{} has no such registry, so every entry counts as new",
                quoted(name)
            ));
            return Ok(Base { registry: Registry::default(), notes });
        };
        notes.push(format!("the registry was moved from {}", quoted(&earlier.to_string_lossy())));
        old_path = repository.top.join(earlier);
    }
    Ok(Base { registry: load::deployed(&old_path, &revision)?, notes })
}

/// The file that a registry was moved from: one with its name, or else one that is gone now.
fn earlier_place(
    path: &Path,
    repository: &Repository,
    revision: &Revision<'_>,
    commit: &str,
) -> Result<Option<PathBuf>, Error> {
    let name_on_disk = |path: &Path| syntax::registry_name(path, &Disk).ok().flatten();
    let own_name = name_on_disk(path);
    let mut candidates = Vec::new();
    for file in repository.possible_registries(commit, path)? {
        let whole = repository.top.join(&file);
        let name = syntax::registry_name(&whole, revision)
            .map_err(|error| Error::io("read", &file, &error))?;
        let is_gone = name_on_disk(&whole).is_none() || whole.is_symlink();
        if name.is_some() {
            candidates.push(((name == own_name, is_gone), file));
        }
    }
    let best = candidates
        .iter()
        .map(|&(likeness, _)| likeness)
        .max()
        .filter(|&best| best != (false, false));
    candidates.retain(|&(likeness, _)| Some(likeness) == best);
    if candidates.len() > 1 {
        let files = list(candidates.iter().map(|(_, file)| file.to_string_lossy()), "or");
        return Err(Error::failed(
            format!("the registry is not in that revision, and may have been moved from {files}"),
            "check out that revision in another folder, and pass the old registry's file to `--against`",
        ));
    }
    Ok(candidates.pop().map(|(_, file)| file))
}
