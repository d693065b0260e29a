//! All modules of one language, with indexes by name. Each index is built when it is first needed,
//! so code that only calls the generated helpers costs little.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::front_end::{FrontEnd, Import, Resolver, ancestors};
use super::ir::{
    BASE, Binding, CONSTRUCTOR, DEFAULT, Id, Interval, MODULE, Module, Node, Store, Update,
    UpdateKind,
};
use super::name_set::NameSet;
use crate::diagnostic::Span;
use crate::model::{EntryId, Registry};

/// A node of one of the modules.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub module: u32,
    pub id: Id,
}

impl Place {
    /// Another node of the same module.
    pub fn at(self, id: Id) -> Self {
        Self { id, ..self }
    }
}

type ByName<'a, T> = HashMap<&'a str, Vec<T>>;

fn by_name<'a, T>(items: impl Iterator<Item = (&'a str, T)>) -> ByName<'a, T> {
    let mut index = ByName::default();
    items.for_each(|(name, item)| index.entry(name).or_default().push(item));
    index
}

fn named<'i, T>(index: &'i ByName<'_, T>, name: &str) -> &'i [T] {
    index.get(name).map_or(&[], Vec::as_slice)
}

#[derive(Default)]
struct ModuleIndexes<'a> {
    /// In the order in which their scopes begin.
    bindings: OnceCell<ByName<'a, &'a Binding>>,
    updates: OnceCell<ByName<'a, &'a Update>>,
    parents: OnceCell<Vec<Id>>,
    names: OnceCell<HashMap<Id, &'a str>>,
}

pub(super) struct Program<'a> {
    pub modules: &'a [Module],
    pub language: &'static FrontEnd,
    pub registry: &'a Registry,
    /// By their names in generated code.
    pub entries: HashMap<String, EntryId>,
    pub resolver: Box<dyn Resolver + 'a>,
    /// The path of each module, and of each folder above one.
    pub paths: HashSet<&'a str>,
    /// The names of the clients' API, and those that imports give them.
    pub api_names: NameSet<'a>,
    indexes: Vec<ModuleIndexes<'a>>,
    stores: OnceCell<ByName<'a, (Place, &'a Store)>>,
    /// The objects that inherit from something of each name, each with that base.
    heirs: OnceCell<ByName<'a, (Place, Id)>>,
    calls: OnceCell<ByName<'a, Place>>,
    /// The other names that something of each name is given.
    aliases: OnceCell<ByName<'a, &'a str>>,
}

impl<'a> Program<'a> {
    pub fn new(modules: &'a [Module], language: &'static FrontEnd, registry: &'a Registry) -> Self {
        let entry = |id: EntryId| (language.target.identifier(&registry[id].declared), id);
        let api = language.clients.api.iter().flat_map(|(_, names)| names.split_ascii_whitespace());
        let mut api_names = NameSet::new(api);
        for module in modules {
            for import in module.bindings.iter().filter(|binding| binding.is_import) {
                if api_names.contains(module.last_name(import.value).as_bytes()) {
                    api_names.insert(module.str(import.name));
                }
            }
        }
        Self {
            modules,
            language,
            registry,
            entries: registry.entry_ids().map(entry).collect(),
            resolver: (language.resolver)(modules),
            paths: modules.iter().flat_map(|module| ancestors(&module.path)).collect(),
            api_names,
            indexes: modules.iter().map(|_| ModuleIndexes::default()).collect(),
            stores: OnceCell::new(),
            heirs: OnceCell::new(),
            calls: OnceCell::new(),
            aliases: OnceCell::new(),
        }
    }

    pub fn module(&self, place: Place) -> &'a Module {
        &self.modules[place.module as usize]
    }

    pub fn node(&self, place: Place) -> Node {
        self.module(place).node(place.id)
    }

    pub fn bytes(&self, place: Place) -> Interval {
        self.module(place).bytes(place.id)
    }

    pub fn span(&self, place: Place) -> Span {
        self.module(place).span(place.id)
    }

    pub fn last_name(&self, place: Place) -> &'a str {
        self.module(place).last_name(place.id)
    }

    /// What a call calls, and its arguments.
    pub fn call(&self, place: Place) -> Option<(Place, &'a [Id])> {
        let Node::Call(callee, arguments) = self.node(place) else { return None };
        Some((place.at(callee), self.module(place).list(arguments)))
    }

    /// What a member is a member of.
    pub fn object(&self, member: Place) -> Option<Place> {
        let Node::Member(object, _) = self.node(member) else { return None };
        Some(member.at(object))
    }

    pub fn import(&self, importer: Place, specifier: &str) -> Import {
        let is_own_client = self.registry.scan.clients.iter().any(|name| name == specifier);
        if is_own_client {
            return Import::Client;
        }
        self.resolver.resolve(&self.module(importer).path, specifier)
    }

    /// The bindings that a name means. There are several if they share one scope.
    pub fn bindings(&self, name: Place) -> Vec<&'a Binding> {
        let (module, offset) = (self.module(name), self.bytes(name).start);
        let index = self.indexes[name.module as usize].bindings.get_or_init(|| {
            let mut index = by_name(module.bindings.iter().map(|it| (module.str(it.name), it)));
            index.values_mut().for_each(|all| all.sort_by_key(|it| it.scope.start));
            index
        });
        let all = named(index, self.last_name(name));
        let earlier = &all[..all.partition_point(|it| it.scope.start <= offset)];
        let is_path = matches!(self.node(name), Node::PathHead(_));
        let is_visible = |it: &&Binding| it.scope.contains(offset) && (it.is_import || !is_path);
        let Some(last) = earlier.iter().rposition(is_visible) else { return Vec::new() };
        let peers = earlier[..=last].iter().rev().take_while(|it| it.scope == earlier[last].scope);
        peers.copied().filter(is_visible).collect()
    }

    /// What is done to the variable that `binding` binds and `name` names, in order.
    pub fn updates(&self, name: Place, binding: &Binding) -> Vec<&'a Update> {
        let module = self.module(name);
        let index = self.indexes[name.module as usize].updates.get_or_init(|| {
            by_name(module.updates.iter().map(|it| (module.last_name(it.variable), it)))
        });
        let all = named(index, self.last_name(name));
        let later = &all[all.partition_point(|it| it.after <= binding.scope.start)..];
        let is_own = |it: &&Update| {
            self.bindings(name.at(it.variable)).first().is_some_and(|it| std::ptr::eq(*it, binding))
        };
        later
            .iter()
            .copied()
            .take_while(|it| it.after <= binding.scope.end)
            .filter(is_own)
            .collect()
    }

    /// The expression that this one is a part of, or else the unknown node.
    pub fn parent(&self, place: Place) -> Place {
        let parents = &self.indexes[place.module as usize].parents;
        place.at(parents.get_or_init(|| self.module(place).parents())[place.id as usize])
    }

    /// The name of the variable or the member that holds an expression, or else nothing.
    pub fn given_name(&self, place: Place) -> &'a str {
        let module = self.module(place);
        let names = self.indexes[place.module as usize].names.get_or_init(|| {
            let stored = module.stores.iter().map(|it| match module.str(it.name) {
                CONSTRUCTOR => (it.value, module.last_name(it.object)),
                name => (it.value, name),
            });
            let assigned = module.updates.iter().filter(|it| it.kind == UpdateKind::Assign);
            let assigned = assigned.map(|it| (it.value, module.last_name(it.variable)));
            let bound = module.bindings.iter().map(|it| (it.value, module.str(it.name)));
            stored.chain(assigned).chain(bound).filter(|&(id, _)| id > MODULE).collect()
        });
        let parent = self.parent(place);
        match (names.get(&place.id), self.node(parent)) {
            (Some(name), _) => name,
            (_, Node::Typed(..) | Node::Or(..) | Node::Choice(_)) => self.given_name(parent),
            _ => "",
        }
    }

    /// The first node of each module, with the module.
    pub fn each_module(&self) -> impl Iterator<Item = (Place, &'a Module)> + use<'a> {
        (0..).zip(self.modules).map(|(module, it)| (Place { module, id: 0 }, it))
    }

    /// The stores of a member of this name, each with its object.
    pub fn stores(&self, name: &str) -> &[(Place, &'a Store)] {
        named(self.store_index(), name)
    }

    /// `name` as the program holds it, if some member has that name.
    pub fn interned(&self, name: &str) -> Option<&'a str> {
        Some(self.store_index().get_key_value(name)?.0)
    }

    fn store_index(&self) -> &ByName<'a, (Place, &'a Store)> {
        self.stores.get_or_init(|| {
            by_name(self.each_module().flat_map(|(place, module)| {
                module.stores.iter().map(move |it| (module.str(it.name), (place.at(it.object), it)))
            }))
        })
    }

    /// The objects whose base has this name, each with that base.
    pub fn heirs(&self, name: &str) -> &[(Place, Id)] {
        let index = self.heirs.get_or_init(|| {
            let heir = |&(object, store): &(Place, &Store)| {
                (self.last_name(object.at(store.value)), (object, store.value))
            };
            by_name(self.stores(BASE).iter().map(heir).filter(|(name, _)| !name.is_empty()))
        });
        named(index, name)
    }

    /// The calls of something of this name.
    pub fn calls(&self, name: &str) -> &[Place] {
        let index = self.calls.get_or_init(|| {
            by_name(self.each_module().flat_map(|(place, module)| {
                (0..).zip(&module.nodes).filter_map(move |(id, &(node, _))| {
                    let Node::Call(callee, _) = node else { return None };
                    Some((exported_name(module, callee), place.at(id)))
                })
            }))
        });
        named(index, name)
    }

    /// `name`, and the names that exports, imports, variables and subclasses give it.
    pub fn aliases(&self, name: &'a str) -> Vec<&'a str> {
        let index = self.aliases.get_or_init(|| {
            let pairs = self.modules.iter().flat_map(|module| {
                let stored = module.stores.iter().map(|it| match module.str(it.name) {
                    BASE => (it.value, module.last_name(it.object)),
                    name => (it.value, name),
                });
                let bound = module.bindings.iter().map(|it| (it.value, module.str(it.name)));
                stored.chain(bound).map(|(value, alias)| (exported_name(module, value), alias))
            });
            by_name(
                pairs
                    .filter(|(name, alias)| name != alias && !name.is_empty() && !alias.is_empty()),
            )
        });
        let (mut names, mut seen) = (vec![name], HashSet::default());
        // An export, a re-export and an import can each rename it.
        let mut newest = 0..1;
        for _ in 0..3 {
            let found = newest.clone().flat_map(|at| named(index, names[at]));
            let found: Vec<_> =
                found.filter(|&&alias| alias != name && seen.insert(alias)).collect();
            newest = names.len()..names.len() + found.len();
            names.extend(found);
        }
        names
    }

    /// Whether some module imports keyplan's runtime, or includes what a build script generates.
    pub fn uses_runtime(&self) -> bool {
        let signs = ["keyplan-runtime", "keyplan_runtime", "OUT_DIR\"), \"/keyplan"];
        self.modules.iter().any(|module| signs.iter().any(|sign| module.source.text.contains(sign)))
    }

    /// Whether the code is a test's.
    pub fn is_test(&self, place: Place) -> bool {
        let (module, offset) = (self.module(place), self.bytes(place).start);
        let mut folders = module.source.name.split(['/', '\\']);
        let file = folders.next_back().unwrap_or_default();
        folders.any(|folder| matches!(folder.trim_matches('_'), "test" | "tests" | "mocks"))
            || matches!(file, "tests.rs" | "tests.py" | "conftest.py")
            || file.starts_with("test_") && file.ends_with(".py")
            || [".test.", ".spec.", "_test.py"].iter().any(|sign| file.contains(sign))
            || module.tests.iter().any(|test| test.contains(offset))
    }
}

/// The last name in an expression. A whole module goes by the name of its default export.
fn exported_name(module: &Module, id: Id) -> &str {
    match module.node(id) {
        Node::Import(_) => DEFAULT,
        _ => module.last_name(id),
    }
}
