//! Asks git about the repository that holds a registry.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, io};

use crate::Error;
use crate::text::quoted;

pub(super) struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
}

impl Repository {
    /// The one that `folder` is in. `wanted` is the revision that will be looked for.
    pub fn around(folder: &Path, wanted: &str) -> Result<Self, Error> {
        let top = Self { top: folder.to_owned() }.line(&["rev-parse", "--show-toplevel"]).map_err(
            |reason| {
                let message = format!(
                    "{} is not a file, and git cannot look for it: {reason}",
                    quoted(wanted)
                );
                let help = if message.contains("dubious ownership") {
                    "if you trust this checkout, add its folder to git's `safe.directory`"
                } else {
                    "run this in a git repository, or pass the old registry's file"
                };
                Error::failed(message, help)
            },
        )?;
        let top = Path::new(&top)
            .canonicalize()
            .map_err(|error| Error::io("read", top.as_ref(), &error))?;
        Ok(Self { top })
    }

    fn run(&self, arguments: &[&str]) -> io::Result<Output> {
        let mut git = Command::new("git");
        git.current_dir(&self.top).args(arguments).env("LC_ALL", "C");
        // A hook gets `GIT_DIR` alone, which makes git take any current folder for the top.
        let is_explicit = env::var_os("GIT_WORK_TREE").is_some();
        for name in ["GIT_DIR", "GIT_WORK_TREE"] {
            match env::var_os(name).filter(|_| is_explicit) {
                Some(path) => git.env(name, std::path::absolute(path)?),
                None => git.env_remove(name),
            };
        }
        git.output().map_err(|error| io::Error::other(format!("cannot run git: {error}")))
    }

    /// What a command prints, or why it failed.
    pub fn output(&self, arguments: &[&str]) -> io::Result<Vec<u8>> {
        let output = self.run(arguments)?;
        if output.status.success() { Ok(output.stdout) } else { Err(complaint(&output)) }
    }

    fn line(&self, arguments: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.output(arguments)?).trim_end_matches('\n').to_owned())
    }

    fn verify(&self, options: &[&str], name: &str) -> Option<String> {
        self.line(
            &[&["rev-parse", "--verify", "--quiet"], options, &["--end-of-options", name]].concat(),
        )
        .ok()
    }

    /// The commit to compare with, and a note if that needs one. A branch may have gone on since
    /// the change began, so it stands for its merge base. A tag or a hash stands for itself.
    pub fn commit(&self, name: &str) -> Result<(String, Option<String>), Error> {
        let Some(tip) = self.verify(&[], &format!("{name}^{{commit}}")) else {
            let help = match self.line(&["rev-parse", "--is-shallow-repository"]).as_deref() {
                Ok("true") => {
                    "this clone is shallow; run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
                }
                _ if self.line(&["rev-list", "-n1", "--all"]).is_ok_and(|any| any.is_empty()) => {
                    "this repository has no commit yet; commit the registry, so that later changes have a base"
                }
                _ => {
                    "check the spelling, or run `git fetch`; a remote branch is written `origin/main`"
                }
            };
            let message =
                format!("{} is neither a file nor a revision of this repository", quoted(name));
            return Err(Error::failed(message, help));
        };
        let full_name = self.verify(&["--symbolic-full-name"], name).unwrap_or_default();
        if name != "FETCH_HEAD"
            && !["refs/heads/", "refs/remotes/"].iter().any(|start| full_name.starts_with(start))
        {
            return Ok((tip, None));
        }
        // During a merge, the working tree already holds the other side.
        let merging = self.verify(&[], "MERGE_HEAD");
        let heads = ["merge-base", &tip, "HEAD"].into_iter().chain(merging.as_deref());
        Ok(match self.line(&heads.collect::<Vec<_>>()) {
            Ok(base) if base == tip => (tip, None),
            Ok(base) => {
                let note = format!(
                    "{} has newer commits, so this compares with the merge base, `{base:.12}`",
                    quoted(name)
                );
                (base, Some(note))
            }
            Err(_) => (
                tip,
                Some(format!(
                    "this clone has no merge base with {}, so this compares with its tip",
                    quoted(name)
                )),
            ),
        })
    }

    /// The files of a commit that have the words of a registry, and are YAML or named like `like`.
    pub fn possible_registries(&self, commit: &str, like: &Path) -> Result<Vec<PathBuf>, Error> {
        let same_name = format!(
            "*{}",
            glob::Pattern::escape(
                &like.file_name().map(OsStr::to_string_lossy).unwrap_or_default()
            )
        );
        let words = ["-e", "version", "-e", "name", "-e", "entries|include"];
        let files = [commit, "--", "*.yaml", "*.yml", &same_name];
        let arguments =
            [&["grep", "--no-color", "-lzaE", "--all-match"][..], &words, &files].concat();
        let output = self.run(&arguments).and_then(|output| {
            // Finding nothing is status 1, and so is a file that a partial clone cannot fetch.
            let has_failed = output.status.code().is_none_or(|code| code > 1)
                || String::from_utf8_lossy(&output.stderr).contains("error:");
            if has_failed { Err(complaint(&output)) } else { Ok(output.stdout) }
        });
        let output = output.map_err(|reason| {
            Error::failed(
                format!("cannot tell whether the registry was moved: {reason}"),
                INCOMPLETE,
            )
        })?;
        let names = String::from_utf8_lossy(&output);
        Ok(names
            .split_terminator('\0')
            .filter_map(|name| Some(name.split_once(':')?.1.into()))
            .collect())
    }
}

pub(super) const INCOMPLETE: &str =
    "if this is a partial clone, let it reach its remote, or clone it in full";

fn complaint(output: &Output) -> io::Error {
    io::Error::other(
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("git failed").to_owned(),
    )
}
