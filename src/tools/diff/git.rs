//! Reads a registry as it was at a git revision, without touching the working tree.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Error;
use crate::syntax::{Files, GLOB_OPTIONS};
use crate::text::quoted;

/// The files of one commit, by their paths from the top of the repository.
pub(crate) struct Revision {
    folder: PathBuf,
    name: String,
    commit: String,
}

impl Revision {
    /// Finds `name` in the repository that holds `registry`, and gives the registry's path in it.
    pub fn find(registry: &Path, name: &str) -> Result<(Self, PathBuf), Error> {
        let folder = Path::new(".").join(registry.parent().unwrap_or(Path::new("")));
        let mut this = Self { folder, name: name.to_owned(), commit: String::new() };
        let ask = |this: &Self, arguments: &[&str]| {
            let output = this.git(arguments).output().map_err(|error| {
                Error::failed(
                    format!("cannot run git: {error}"),
                    "install git, or compare with a file",
                )
            })?;
            let text =
                |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
            Ok(if output.status.success() {
                Ok(text(&output.stdout))
            } else {
                Err(text(&output.stderr))
            })
        };
        let prefix = ask(&this, &["rev-parse", "--show-prefix"])?.map_err(|reason| {
            let message = format!(
                "{} is not a file, and git cannot look for it: {}",
                quoted(name),
                reason.lines().next().unwrap_or_default()
            );
            Error::failed(message, "run this in a git repository, or pass the old registry's file")
        })?;
        let Ok(commit) = ask(
            &this,
            &[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ],
        )?
        else {
            let help = match ask(&this, &["rev-parse", "--is-shallow-repository"])?.as_deref() {
                Ok("true") => {
                    "this clone is shallow; run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
                }
                _ => {
                    "check the spelling, or run `git fetch`; a remote branch is written `origin/main`"
                }
            };
            return Err(Error::failed(
                format!("{} is neither a file nor a revision of this repository", quoted(name)),
                help,
            ));
        };
        this.commit = commit;
        Ok((this, Path::new(&prefix).join(registry.file_name().unwrap_or_default())))
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.folder).args(arguments);
        git
    }

    pub fn has(&self, path: &Path) -> bool {
        !self.read(path, 1).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }
}

fn spelled(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

impl Files for Revision {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let mut git =
            self.git(&["cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"]);
        let mut git =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (Some(mut input), Some(output)) = (git.stdin.take(), git.stdout.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        writeln!(input, "{}:{}", self.commit, spelled(path))?;
        drop(input);
        let (mut output, mut header, mut bytes) =
            (BufReader::new(output), String::new(), Vec::new());
        output.read_line(&mut header)?;
        let size =
            header.trim_end().strip_prefix("blob ").and_then(|size| size.parse::<u64>().ok());
        output.take(size.unwrap_or(0).min(limit as u64)).read_to_end(&mut bytes)?;
        git.wait()?;
        match size {
            Some(_) => Ok(bytes),
            None if header.ends_with(" missing\n") => {
                Err(io::Error::new(io::ErrorKind::NotFound, "it is not in that revision"))
            }
            None => Err(io::Error::other("git cannot give it as a file")),
        }
    }

    fn glob(&self, folder: &Path, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let pattern = glob::Pattern::new(pattern).map_err(io::Error::other)?;
        let within =
            Some(spelled(folder)).filter(|folder| !folder.is_empty()).unwrap_or(".".into());
        let listing = self
            .git(&[
                "--literal-pathspecs",
                "ls-tree",
                "-r",
                "-z",
                "--name-only",
                "--full-tree",
                &self.commit,
                "--",
                &within,
            ])
            .output()?;
        let names = String::from_utf8_lossy(&listing.stdout);
        let matches = |path: &PathBuf| {
            path.strip_prefix(folder)
                .is_ok_and(|rest| pattern.matches_path_with(rest, GLOB_OPTIONS))
        };
        let mut paths: Vec<_> =
            names.split_terminator('\0').map(PathBuf::from).filter(matches).collect();
        paths.sort();
        Ok(paths)
    }

    fn label(&self, path: &Path) -> PathBuf {
        format!("{}:{}", self.name, spelled(path)).into()
    }
}
