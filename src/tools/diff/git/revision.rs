//! The files of one commit, read as if it were checked out.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::repository::{INCOMPLETE, Repository};
use crate::Error;
use crate::syntax::{Files, GLOB_OPTIONS};
use crate::text::quoted;

/// How many symbolic links one path may pass through, as on Linux.
const MAX_LINKS: usize = 40;

enum Object {
    File(String),
    Link(String),
    Folder,
    Submodule,
}

/// It takes the paths that the files would have in the working tree.
pub(super) struct Revision<'a> {
    repository: &'a Repository,
    name: &'a str,
    /// By their paths from the top.
    objects: BTreeMap<PathBuf, Object>,
}

impl<'a> Revision<'a> {
    pub fn new(repository: &'a Repository, name: &'a str, commit: &str) -> Result<Self, Error> {
        let listing =
            repository.output(&["ls-tree", "-r", "-t", "-z", commit]).map_err(|reason| {
                Error::failed(
                    format!("cannot list the files of {}: {reason}", quoted(name)),
                    INCOMPLETE,
                )
            })?;
        let object = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let id = about.rsplit(' ').next()?.to_owned();
            let object = match about.split(' ').next()? {
                "040000" => Object::Folder,
                "120000" => Object::Link(id),
                "160000" => Object::Submodule,
                _ => Object::File(id),
            };
            Some((PathBuf::from(path), object))
        };
        let objects =
            String::from_utf8_lossy(&listing).split_terminator('\0').filter_map(object).collect();
        Ok(Self { repository, name, objects })
    }

    /// Whether anything is at `path`, even what cannot be read.
    pub fn has(&self, path: &Path) -> bool {
        !self.resolve(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    fn blob(&self, id: &str) -> io::Result<Vec<u8>> {
        let read = self.repository.output(&["cat-file", "blob", id]);
        read.map_err(|_| io::Error::other(format!("git lacks its content; {INCOMPLETE}")))
    }

    /// The path from the top that `path` leads to, without any symbolic link.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let outside = || io::Error::other("it is outside the repository");
        let inside = |path: &Path| {
            path.strip_prefix(&self.repository.top).map(Path::to_owned).map_err(|_| outside())
        };
        let (mut done, mut rest, mut links) = (PathBuf::new(), inside(path)?, 0);
        loop {
            let mut parts = rest.components();
            match parts.next() {
                None => return Ok(done),
                Some(Component::ParentDir) if !done.pop() => return Err(outside()),
                Some(Component::Normal(name)) => done.push(name),
                Some(_) => {}
            }
            rest = parts.as_path().to_owned();
            match self.objects.get(&done) {
                Some(Object::Link(_)) if links == MAX_LINKS => {
                    return Err(io::Error::other(
                        "it leads through a circle, or through more than 40 symbolic links",
                    ));
                }
                Some(Object::Link(id)) => {
                    done.pop();
                    let target = done.join(String::from_utf8_lossy(&self.blob(id)?).as_ref());
                    rest = inside(&self.repository.top.join(target))?.join(rest);
                    done = PathBuf::new();
                    links += 1;
                }
                Some(Object::Submodule) => {
                    return Err(io::Error::other(
                        "it is in a submodule; compare with a checkout of that revision",
                    ));
                }
                None if done != Path::new("") => {
                    return Err(io::Error::new(
                        io::ErrorKind::NotFound,
                        "it is not in that revision",
                    ));
                }
                _ => {}
            }
        }
    }

    /// Adds each file at or below `path` that the remaining `parts` of a glob match.
    fn search(&self, path: PathBuf, parts: &[&str], found: &mut Vec<PathBuf>) -> io::Result<()> {
        let real = match self.resolve(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            real => real?,
        };
        let is_file = matches!(self.objects.get(&real), Some(Object::File(_)));
        let Some((&part, rest)) = parts.split_first() else {
            if is_file {
                found.push(path);
            }
            return Ok(());
        };
        if matches!(part, "" | "." | "..") {
            return self.search(path.join(part), rest, found);
        }
        let is_deep = part == "**";
        if is_deep {
            self.search(path.clone(), rest, found)?;
        }
        let pattern =
            glob::Pattern::new(if is_deep { "*" } else { part }).map_err(io::Error::other)?;
        let below =
            self.objects.range(real.clone()..).take_while(|(other, _)| other.starts_with(&real));
        for (child, object) in below.filter(|(other, _)| other.parent() == Some(&real)) {
            let name = child.file_name().unwrap_or_default();
            let is_dead_end = matches!(object, Object::File(_)) && (is_deep || !rest.is_empty());
            if !is_dead_end && pattern.matches_with(&name.to_string_lossy(), GLOB_OPTIONS) {
                self.search(path.join(name), if is_deep { parts } else { rest }, found)?;
            }
        }
        Ok(())
    }
}

impl Files for Revision<'_> {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let Some(Object::File(id)) = self.objects.get(&self.resolve(path)?) else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let mut bytes = self.blob(id)?;
        bytes.truncate(limit);
        Ok(bytes)
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        self.search(folder.to_owned(), &pattern.split('/').collect::<Vec<_>>(), &mut found)?;
        found.sort();
        Ok(found)
    }

    fn label(&self, path: &Path) -> PathBuf {
        let path = path.strip_prefix(&self.repository.top).unwrap_or(path);
        format!("{}:{}", self.name, path.display()).into()
    }
}
