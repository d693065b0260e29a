//! Finds the registries, and says which one a file belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::project::{Buffers, Project};
use crate::load::DEFAULT_REGISTRY;
use crate::syntax::registry_name;

#[derive(Default)]
pub(super) struct Workspace {
    pub buffers: Buffers,
    /// By the path of the registry's own file.
    pub projects: BTreeMap<PathBuf, Project>,
    /// The registries whose files have changed since they were read.
    outdated: BTreeSet<PathBuf>,
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

impl Workspace {
    pub fn add_registry(&mut self, path: PathBuf) {
        self.outdated.insert(path);
    }

    /// Adds the registries below `folder`, but for those that git ignores.
    pub fn search(&mut self, folder: &Path) {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.require_git(false).filter_entry(|entry| entry.file_name() != "node_modules");
        for entry in walk.build().flatten() {
            self.consider(entry.path());
        }
    }

    /// Adds the registry that the command would use in the folder of `file`.
    pub fn search_above(&mut self, file: &Path) {
        let mut candidates = file.ancestors().map(|folder| folder.join(DEFAULT_REGISTRY));
        if let Some(path) = candidates.find(|path| path.is_file()) {
            self.consider(&path);
        }
    }

    /// Adds `path` if it is a registry. Once it is one, it stays one through any edit.
    pub fn consider(&mut self, path: &Path) {
        if !is_yaml(path) || self.reader_of(path).is_some() {
            return;
        }
        let is_there = self.buffers.0.contains_key(path) || path.is_file();
        let is_registry = path.ends_with(DEFAULT_REGISTRY)
            || is_there && matches!(registry_name(path, &self.buffers), Ok(Some(_)));
        if is_registry {
            self.outdated.insert(path.to_owned());
        }
    }

    /// Takes note that `file` has new text, has come or has gone.
    pub fn touch(&mut self, file: &Path) {
        let is_yaml = is_yaml(file);
        for project in self.projects.values() {
            // A file that is missing, or that a glob finds nothing for, is no input yet.
            let may_lack_it = (is_yaml || file.extension().is_some_and(|it| it == "lua"))
                && project.report.has_errors();
            let reads = |input: &PathBuf| input == file || is_yaml && file.starts_with(input);
            if may_lack_it || project.inputs().iter().any(reads) {
                self.outdated.insert(project.path.clone());
            }
        }
    }

    /// Reads the outdated registries again. If there were any, returns what they replace, which
    /// takes a while to free.
    pub fn refresh(&mut self) -> Option<Vec<Project>> {
        let outdated = Some(std::mem::take(&mut self.outdated)).filter(|it| !it.is_empty())?;
        let mut replaced = Vec::new();
        for path in outdated {
            let mut old = self.projects.remove(&path);
            if let Some(mut project) = Project::load(&path, &self.buffers) {
                project.scanned =
                    old.as_mut().map(|old| std::mem::take(&mut old.scanned)).unwrap_or_default();
                self.projects.insert(path, project);
            }
            replaced.extend(old);
        }
        Some(replaced)
    }

    /// The registry that `file` is a part of.
    pub fn reader_of(&self, file: &Path) -> Option<&Project> {
        let reads = |project: &&Project| project.inputs().iter().any(|input| input == file);
        self.projects.get(file).or_else(|| self.projects.values().find(reads))
    }

    /// The nearest registry above a source file.
    pub fn owner_of(&self, file: &Path) -> Option<&Project> {
        let above = self.projects.values().filter(|project| file.starts_with(project.root()));
        above.max_by_key(|it| (it.root().as_os_str().len(), it.path.ends_with(DEFAULT_REGISTRY)))
    }
}
