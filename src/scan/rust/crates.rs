//! Finds what the first name of a path means, with the help of the `Cargo.toml` files above the code.

use foldhash::{HashMap, HashSet};

use crate::scan::front_end::{Import, Resolver, ancestors};
use crate::scan::ir::Module;

#[derive(Default)]
pub(super) struct Crates<'a> {
    /// The folders that have a `lib.rs` or a `main.rs`.
    roots: HashSet<&'a str>,
    /// The `src` of each package, by the name that code uses.
    packages: HashMap<String, String>,
    /// The names that a client is given with `package = "redis"`.
    renames: HashSet<String>,
    found_any: bool,
    names_redis: bool,
}

fn names_redis(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "redis" | "fred"))
}

impl<'a> Crates<'a> {
    pub fn above(modules: &'a [Module]) -> Self {
        let is_root = |module: &&Module| {
            let name = std::path::Path::new(&module.source.name);
            name.ends_with("lib.rs") || name.ends_with("main.rs")
        };
        let roots = modules.iter().filter(is_root).map(|module| module.path.as_str()).collect();
        let mut this = Self { roots, ..Self::default() };
        let folders: HashSet<_> = modules.iter().flat_map(|it| ancestors(&it.path)).collect();
        for folder in folders {
            if let Ok(text) = std::fs::read_to_string(format!("{folder}/Cargo.toml")) {
                this.read(folder, text.trim_start_matches('\u{feff}'));
            }
        }
        this
    }

    fn read(&mut self, folder: &str, text: &str) {
        self.found_any = true;
        self.names_redis |= names_redis(text) || text.contains("keyplan");
        let name = |text: &str| text.trim_matches([' ', '"', '\'']).replace('-', "_");
        let mut table = "";
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
            match line.split_once('=').map(|(key, value)| (key.trim(), value)) {
                None if line.starts_with('[') => table = line.trim_matches(['[', ']']),
                Some(("name", value)) if matches!(table, "package" | "lib") => {
                    self.packages.insert(name(value), format!("{folder}/src"));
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
}

impl Resolver for Crates<'_> {
    fn resolve(&self, importer: &str, name: &str) -> Import {
        let parent = ancestors(importer).nth(1).unwrap_or(importer);
        let is_root = |folder: &&str| self.roots.contains(folder) || folder.ends_with("/src");
        match (name, self.packages.get(name)) {
            ("crate", _) => {
                Import::Module(ancestors(importer).find(is_root).unwrap_or(parent).into())
            }
            ("super", _) => Import::Module(parent.into()),
            ("keyplan_runtime", _) => Import::Runtime,
            (_, Some(root)) => Import::Module(root.clone()),
            _ if names_redis(name) || self.renames.contains(name) => Import::Client,
            _ => Import::External,
        }
    }

    /// Code without a manifest may use anything.
    fn may_use_redis(&self) -> bool {
        self.names_redis || !self.found_any
    }
}
