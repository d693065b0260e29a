//! Finds the places that name a client's way of sending commands, under whatever name.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::imports::{self, Import};
use super::manifests::Manifests;
use super::outline::File;
use super::tokens::{Kind, back};

/// With one of these in scope, a connection has a method for each command. Those after `Commands`
/// are known by their name alone.
const TRAITS: &str = "Commands TypedCommands PubSubCommands JsonCommands AsyncCommands \
    AsyncTypedCommands JsonAsyncCommands";
const FRED_TRAITS: &str = "KeysInterface HashesInterface ListInterface SetsInterface \
    SortedSetsInterface StreamsInterface PubsubInterface LuaInterface FunctionInterface GeoInterface \
    HyperloglogInterface TransactionInterface MemoryInterface RedisJsonInterface RediSearchInterface \
    TimeSeriesInterface";
const BUILDERS: &str =
    "pipe Pipeline Script ScriptInvocation transaction pack_command CustomCommand";

/// A client's way of sending commands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Trait,
    /// `cmd` or `Cmd`, which can also send a command that takes no key.
    Command,
    /// A pipeline or a script.
    Builder,
}

/// What a path leads to.
#[derive(Clone, Copy)]
enum Target<'a> {
    /// Something in a client's crate, by its last name.
    Client(&'a str),
    Module(&'a Path),
    Other,
}

struct Module<'a> {
    file: &'a File,
    imports: Vec<Import<'a>>,
}

pub(super) struct Clients<'a> {
    /// By their path without `.rs`. The `lib.rs` and the `main.rs` of a folder are one.
    modules: HashMap<PathBuf, Vec<Module<'a>>>,
    /// The folders that are the root of a crate.
    roots: HashSet<PathBuf>,
    manifests: Manifests,
    /// The names that may be a way of sending: the clients' own, and what they are renamed to.
    names: HashSet<&'a str>,
    /// Whether any of the code can reach Redis.
    pub are_used: bool,
}

/// What one file has to do with the clients.
#[derive(Default)]
pub(super) struct Sight {
    pub sees_client: bool,
    pub sees_fred: bool,
    /// The token of each name of a way of sending, in order, and whether it is in an import.
    pub mentions: Vec<(usize, Way, bool)>,
    /// The `*` of each glob of the program's own that brings a trait into scope.
    pub globs: Vec<usize>,
}

fn way(name: &str) -> Option<Way> {
    let is_in = |names: &str| names.split(' ').any(|known| known == name);
    match name {
        "cmd" | "Cmd" => Some(Way::Command),
        _ if is_in(BUILDERS) => Some(Way::Builder),
        _ => (is_in(TRAITS) || is_in(FRED_TRAITS)).then_some(Way::Trait),
    }
}

fn module_path(file: &File) -> (PathBuf, bool) {
    let path = Path::new(&file.tokens.source.name).with_extension("");
    let is_root = path.ends_with("lib") || path.ends_with("main");
    match path.parent().filter(|_| is_root || path.ends_with("mod")) {
        Some(folder) => (folder.to_owned(), is_root),
        None => (path, false),
    }
}

impl<'a> Clients<'a> {
    pub fn new(files: &[&'a File]) -> Self {
        let manifests = Manifests::above(files.iter().map(|file| file.tokens.source.name.as_ref()));
        let names =
            [TRAITS, FRED_TRAITS, BUILDERS, "cmd Cmd"].into_iter().flat_map(|n| n.split(' '));
        let (modules, roots) = Default::default();
        let mut this = Self { modules, roots, manifests, names: names.collect(), are_used: false };
        let mut renames = Vec::new();
        for &file in files {
            let ((path, is_root), imports) = (module_path(file), imports::of(file));
            renames.extend(imports.iter().filter_map(|it| Some((*it.path.last()?, it.name?))));
            this.are_used |=
                imports.iter().flat_map(|it| &it.path).any(|name| this.is_client(name));
            this.roots.extend(is_root.then(|| path.clone()));
            this.modules.entry(path).or_default().push(Module { file, imports });
        }
        this.are_used |= this.manifests.may_use_redis();
        renames.retain(|(old, new)| old != new);
        for (old, new) in renames.iter().cycle().take(renames.len() * 3) {
            if this.names.contains(old) && *new != "_" {
                this.names.insert(new);
            }
        }
        this
    }

    fn is_client(&self, name: &str) -> bool {
        name == "fred"
            || name.split('_').any(|word| word == "redis")
            || self.manifests.renames(name)
    }

    /// What `path` means in the module at `scope`. `None` if nothing there has its first name.
    fn resolve(&'a self, scope: &Path, path: &[&'a str], steps: &Cell<u32>) -> Option<Target<'a>> {
        steps.set(steps.get().checked_sub(1)?);
        let (scope, modules) = self.modules.get_key_value(scope)?;
        let Some((&first, rest)) = path.split_first() else { return Some(Target::Module(scope)) };
        let within = |module: &Path, path: &[&'a str]| self.resolve(module, path, steps);
        let declares = |module: &Module<'a>| {
            let File { tokens, items, functions, .. } = module.file;
            let free = functions.iter().filter(|f| f.owner.is_none()).map(|f| f.name);
            let at = items.iter().copied().chain(free).find(|&at| tokens.word(at) == first)?;
            Some(tokens.word(at - 1) == "mod" && tokens.is(at + 1, b'{'))
        };
        let imports = || modules.iter().flat_map(|module| &module.imports);
        match first {
            "crate" => {
                return within(scope.ancestors().find(|dir| self.roots.contains(*dir))?, rest);
            }
            "self" => return within(scope, rest),
            // In an inline module, it is this file.
            "super" => {
                return scope
                    .parent()
                    .and_then(|up| within(up, rest))
                    .or_else(|| within(scope, rest));
            }
            _ => {}
        }
        for import in imports().filter(|it| it.name == Some(first) && it.path[0] != first) {
            let target = self.lookup(scope, &[&import.path, rest].concat(), steps);
            if !matches!(target, Target::Other) {
                return Some(target);
            }
        }
        match modules.iter().find_map(declares) {
            _ if rest.is_empty() && imports().any(|it| it.name == Some(first)) => {
                Some(Target::Other)
            }
            Some(true) => within(scope, rest),
            _ if self.modules.contains_key(&scope.join(first)) => within(&scope.join(first), rest),
            Some(false) => Some(Target::Other),
            None => imports().filter(|import| import.name.is_none()).find_map(|glob| {
                let is_outside = glob.path.first().is_some_and(|name| self.is_client(name));
                let target = match glob.path.first() {
                    _ if is_outside => Target::Client(""),
                    Some(name) if *name == first => return None,
                    _ => self.lookup(scope, &glob.path, steps),
                };
                match target {
                    Target::Client(_) if rest.is_empty() => {
                        way(first).map(|_| Target::Client(first))
                    }
                    Target::Module(module) if module != scope => within(module, path),
                    _ => None,
                }
            }),
        }
    }

    /// The same, where the first name may also be a crate's.
    fn lookup(&'a self, scope: &Path, path: &[&'a str], steps: &Cell<u32>) -> Target<'a> {
        let Some((&last, before)) = path.split_last() else { return Target::Other };
        let own_crate = || {
            let root = self.manifests.source_folder(path[0])?;
            self.resolve(root, &path[1..], steps)
        };
        let is_known = TRAITS.split(' ').skip(1).any(|name| name == last) && self.are_used;
        let is_item = !before.last().is_some_and(|name| name.starts_with(char::is_uppercase));
        let is_in_client = is_item && path.iter().any(|name| self.is_client(name));
        let found = match path {
            [only] if self.is_client(only) => None,
            _ => self.resolve(scope, path, steps).or_else(own_crate),
        };
        found.unwrap_or(if is_in_client || is_known { Target::Client(last) } else { Target::Other })
    }

    fn target(&'a self, scope: &Path, path: &[&'a str]) -> Target<'a> {
        self.lookup(scope, path, &Cell::new(100))
    }

    /// The way of sending that an import brings in. `seen` has the modules whose globs were tried.
    fn brought(
        &'a self,
        scope: &Path,
        import: &Import<'a>,
        seen: &mut Vec<&'a Path>,
    ) -> Option<Way> {
        if import.name.is_some()
            && !import.path.last().is_some_and(|name| self.names.contains(name))
        {
            return None;
        }
        match (self.target(scope, &import.path), import.name) {
            (Target::Client(name), Some(_)) => way(name),
            (Target::Client(name), None) => {
                let has_traits = matches!(name, "prelude" | "interfaces") || self.is_client(name);
                has_traits.then_some(Way::Trait)
            }
            (Target::Module(module), None) if !seen.contains(&module) && seen.len() < 32 => {
                seen.push(module);
                let imports = self.modules[module].iter().flat_map(|module| &module.imports);
                let mut visible = imports.filter(|it| it.is_shared || scope.starts_with(module));
                visible
                    .any(|it| self.brought(module, it, seen) == Some(Way::Trait))
                    .then_some(Way::Trait)
            }
            _ => None,
        }
    }

    pub fn sight(&'a self, file: &'a File) -> Sight {
        let (mut sight, tokens) = (Sight::default(), &file.tokens);
        let Some((scope, modules)) = self.modules.get_key_value(&module_path(file).0) else {
            return sight;
        };
        let own = modules.iter().filter(|module| std::ptr::eq(module.file, file));
        for import in own.flat_map(|module| &module.imports) {
            sight.sees_client |= import.path.iter().any(|name| self.is_client(name));
            sight.sees_fred |= import.path.contains(&"fred");
            match (self.brought(scope, import, &mut vec![scope]), import.name) {
                (None, _) => continue,
                (Some(_), None)
                    if matches!(self.target(scope, &import.path), Target::Module(_)) =>
                {
                    sight.globs.push(import.at);
                }
                // What it sends is seen where it is called, unless another crate calls it.
                (Some(Way::Command), _) if !import.is_public => {}
                (Some(way), _) => sight.mentions.push((import.at, way, true)),
            }
            sight.sees_client = true;
        }
        let mut imports = file.imports.iter().peekable();
        // A bit for each length of each first letter. It spares most words a lookup.
        let mut lengths = [0_u64; 256];
        self.names
            .iter()
            .for_each(|name| lengths[name.as_bytes()[0] as usize] |= 1 << (name.len() % 64));
        let (mut at, list, text) = (0, tokens.list.as_slice(), tokens.source.text.as_bytes());
        while at < list.len() {
            let token = &list[at];
            let may_be_name = matches!(token.kind, Kind::Word)
                && lengths[text[token.start as usize] as usize] >> (token.len % 64) & 1 == 1;
            if may_be_name && self.names.contains(tokens.word(at)) {
                let mut import = None;
                while let Some(&start) = imports.next_if(|&&start| start < at) {
                    import = Some(tokens.until(start, b";")).filter(|&end| end > at);
                }
                match import {
                    Some(end) => at = end,
                    None => sight
                        .mentions
                        .extend(self.mention(scope, file, at).map(|way| (at, way, false))),
                }
            }
            at += 1;
        }
        sight.mentions.sort_by_key(|&(at, ..)| at);
        let source = &tokens.source.text;
        sight.sees_fred |= self.are_used && source.contains("fred::");
        sight.sees_client |= sight.sees_fred
            || !sight.mentions.is_empty()
            || self.are_used && source.contains("redis::");
        sight
    }

    /// The way of sending that the path which ends at `at` names.
    fn mention(&'a self, scope: &Path, file: &'a File, at: usize) -> Option<Way> {
        let tokens = &file.tokens;
        let mut start = at;
        while !tokens.qualifier(start).is_empty() && at - start < 60 {
            start -= 3;
        }
        let is_variable = tokens.word(at).starts_with(char::is_lowercase)
            && start == at
            && tokens.call_bracket(at).is_none()
            && !tokens.is(at + 1, b'!');
        if is_variable || tokens.is(back(start, 1), b'.') || tokens.word(back(start, 1)) == "fn" {
            return None;
        }
        let path: Vec<_> = (start..=at).step_by(3).map(|at| tokens.word(at)).collect();
        if let Target::Client(name) = self.target(scope, &path) { way(name) } else { None }
    }
}
