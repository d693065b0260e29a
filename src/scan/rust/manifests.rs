//! The little that `scan` needs from the `Cargo.toml` files above the code.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Manifests {
    /// The `src` of each package, by the name that code uses.
    packages: HashMap<String, PathBuf>,
    /// The names that a client is given with `package = "redis"`.
    renames: HashSet<String>,
    found_any: bool,
    names_redis: bool,
}

fn names_redis(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "redis" | "fred"))
}

impl Manifests {
    pub fn above<'a>(files: impl Iterator<Item = &'a Path>) -> Self {
        let folders: HashSet<_> = files.flat_map(|file| file.ancestors().skip(1)).collect();
        let mut this = Self::default();
        for folder in folders {
            if let Ok(text) = std::fs::read_to_string(folder.join("Cargo.toml")) {
                this.read(folder, text.trim_start_matches('\u{feff}'));
            }
        }
        this
    }

    fn read(&mut self, folder: &Path, text: &str) {
        self.found_any = true;
        self.names_redis |= names_redis(text) || text.contains("keyplan");
        let name = |text: &str| text.trim_matches([' ', '"', '\'']).replace('-', "_");
        let mut table = "";
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
            match line.split_once('=').map(|(key, value)| (key.trim(), value)) {
                None if line.starts_with('[') => table = line.trim_matches(['[', ']']),
                Some(("name", value)) if matches!(table, "package" | "lib") => {
                    self.packages.insert(name(value), folder.join("src"));
                }
                Some(("package", value)) if names_redis(value) => {
                    self.renames.extend(table.rsplit('.').next().map(name));
                }
                Some((key, value)) => {
                    let package =
                        value.split([',', '{']).find(|it| it.trim().starts_with("package"));
                    self.renames.extend(package.filter(|it| names_redis(it)).map(|_| name(key)));
                }
                None => {}
            }
        }
    }

    /// Code without a manifest may use anything.
    pub fn may_use_redis(&self) -> bool {
        self.names_redis || !self.found_any
    }

    pub fn renames(&self, name: &str) -> bool {
        self.renames.contains(name)
    }

    pub fn source_folder(&self, package: &str) -> Option<&Path> {
        self.packages.get(package).map(PathBuf::as_path)
    }
}
