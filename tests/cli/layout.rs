//! Holds the source to its architecture.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::ROOT;

/// A module or an item, from the crate's root.
type Name = Vec<String>;

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// A file without its comments and its unit tests.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.split("#[cfg(test)]\nmod ").next().unwrap().lines();
    lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

/// Each module of a crate, with the paths that it names and the name that each is imported under.
struct Crate(BTreeMap<Name, Vec<(Option<String>, Name)>>);

impl Crate {
    fn read(folder: &str) -> Self {
        let root = Path::new(ROOT).join(folder);
        let module = |path: PathBuf| {
            let stem = path.strip_prefix(&root).unwrap().with_extension("");
            let mut name: Name = stem.iter().map(|part| part.to_str().unwrap().into()).collect();
            name.pop_if(|last| last == "mod" || last == "lib");
            let (code, mut paths) = (code(&path), Vec::new());
            for item in syn::parse_file(&code).unwrap().items {
                if let syn::Item::Use(item) = item {
                    imports(&item.tree, Name::new(), &mut paths);
                }
            }
            // What a macro names with `$crate` is used where it expands.
            let words = code.split(|c: char| !c.is_alphanumeric() && !"_:$".contains(c));
            let inline =
                words.filter(|word| word.starts_with("crate::") || word.starts_with("super::"));
            paths.extend(inline.map(|word| (None, word.split("::").map(str::to_owned).collect())));
            (name, paths)
        };
        Self(sources(&root).into_iter().map(module).collect())
    }

    /// The module that defines what `path` means in `module`, through any re-export.
    fn resolve(&self, module: &Name, path: &[String]) -> Name {
        let Some((first, rest)) = path.split_first() else { return module.clone() };
        let child = [&module[..], std::slice::from_ref(first)].concat();
        let imported = self.0[module]
            .iter()
            .find(|(name, path)| name.as_ref() == Some(first) && path[0] != *first);
        match (first.as_str(), imported) {
            ("crate", _) => self.resolve(&Name::new(), rest),
            ("super", _) => self.resolve(&module[..module.len() - 1].to_vec(), rest),
            ("self", _) => self.resolve(module, rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            (_, Some((_, path))) => self.resolve(module, &[path, rest].concat()),
            _ => module.clone(),
        }
    }

    /// Each pair of siblings of which the first, or a module inside it, uses the second.
    fn dependencies(&self) -> BTreeSet<(String, String)> {
        let mut pairs = BTreeSet::new();
        for (module, paths) in &self.0 {
            for used in paths.iter().map(|(_, path)| self.resolve(module, path)) {
                if let Some(fork) = module.iter().zip(&used).position(|(own, other)| own != other) {
                    pairs.insert((module[..=fork].join("::"), used[..=fork].join("::")));
                }
            }
        }
        pairs
    }
}

fn imports(tree: &syn::UseTree, mut path: Name, found: &mut Vec<(Option<String>, Name)>) {
    let (ident, name) = match tree {
        syn::UseTree::Path(next) => {
            path.push(next.ident.to_string());
            return imports(&next.tree, path, found);
        }
        syn::UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| imports(tree, path.clone(), found));
        }
        syn::UseTree::Glob(_) => return found.push((None, path)),
        syn::UseTree::Name(item) => (&item.ident, &item.ident),
        syn::UseTree::Rename(item) => (&item.ident, &item.rename),
    };
    path.push(ident.to_string());
    found.push((Some(name.to_string()), path));
}

/// The dependencies that lie on a circle.
fn circles(mut pairs: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().cloned().unzip();
        let before = pairs.len();
        pairs.retain(|(from, to)| used.contains(from) && users.contains(to));
        if pairs.len() == before {
            return pairs;
        }
    }
}

#[test]
fn no_modules_of_the_generator_import_each_other() {
    let pairs = Crate::read("src").dependencies();
    let uses = |from: &str, to: &str| pairs.contains(&(from.into(), to.into()));
    assert!(uses("check", "proof") && uses("model::entry", "model::kind"));
    assert!(!uses("proof", "model"));
    assert_eq!(circles(pairs), BTreeSet::new());
}

#[test]
fn no_modules_of_the_runtime_import_each_other() {
    let pairs = Crate::read("runtime/src").dependencies();
    let uses = |from: &str, to: &str| pairs.contains(&(from.into(), to.into()));
    assert!(uses("typed", "schema") && uses("schema::pattern", "schema::codec"));
    assert_eq!(circles(pairs), BTreeSet::new());
}

#[test]
fn only_the_rust_target_knows_how_rust_is_written() {
    let root = Path::new(ROOT).join("src");
    let is_for_rust = |path: &PathBuf| {
        ["targets/rust", "scan/rust"].iter().any(|it| path.starts_with(root.join(it)))
    };
    for path in sources(&root).into_iter().filter(|path| !is_for_rust(path)) {
        let code = code(&path);
        for word in [
            "RustName",
            ".rust()",
            "syn::",
            "prettyplease",
            "proc_macro2",
            "\"r#",
            "\"rt::",
            "::new({",
        ] {
            assert!(!code.contains(word), "{} has `{word}`", path.display());
        }
        let is_neutral =
            ["model", "proof", "check"].iter().any(|folder| path.starts_with(root.join(folder)));
        let mut words = code.split(|c: char| !c.is_alphanumeric());
        assert!(
            !is_neutral || !words.any(|word| word.eq_ignore_ascii_case("rust")),
            "{}",
            path.display()
        );
    }
}
