//! The fields of the registry language. The readers' checks and the JSON schema come from them.

pub(crate) mod table;

use keyplan_runtime::Role;

/// A mapping whose fields have fixed names, such as an entry.
pub(crate) struct MappingSpec {
    /// What messages call it.
    pub noun: &'static str,
    /// What can be written in place of the mapping, such as `1h` for a `ttl`.
    pub shorthand: Option<Expects>,
    groups: &'static [&'static [FieldSpec]],
}

pub(crate) struct FieldSpec {
    pub name: &'static str,
    pub expects: Expects,
    /// What an editor shows for it.
    pub doc: &'static str,
    /// The roles that take it, if it is a field of an entry that only some take.
    roles: Option<&'static [Role]>,
}

/// What the value of a field is.
#[derive(Clone, Copy)]
pub(crate) enum Expects {
    Text,
    Flag,
    Number,
    Duration,
    Size,
    /// A value of a type that the registry declares.
    Value,
    /// A type expression, such as `list<Voice>?`.
    Type,
    /// One of some fixed words, in any letter case.
    Word(&'static dyn Words),
    /// One text, or a list of them.
    Texts,
    /// The pattern of a key or a channel.
    Pattern,
    /// The name of a declaration.
    Name(Namespace),
    /// One such name, or a list of them.
    Names(Namespace),
    /// The name of an entry, or a `list<entry>`, under each name that the user chooses.
    NamedEntries,
    /// A text under each name that the user chooses.
    NamedTexts,
    /// A reason under the id of each lint.
    Waivers,
    Mapping(&'static MappingSpec),
    /// A mapping under each name that the user chooses.
    Named(&'static MappingSpec),
    /// Like `Named`, or a list of the names alone.
    Listed(&'static MappingSpec),
}

/// What a name can refer to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Namespace {
    Type,
    /// Entries and scopes.
    Entry,
    Parameter,
    Script,
    Service,
}

/// Fixed words, whatever each one means to its reader.
pub(crate) trait Words: Sync {
    fn words(&self) -> Vec<&'static str>;
}

impl<T: Sync, const N: usize> Words for [(&'static str, T); N] {
    fn words(&self) -> Vec<&'static str> {
        self.iter().map(|&(word, _)| word).collect()
    }
}

impl MappingSpec {
    pub fn fields(&self) -> impl Iterator<Item = &'static FieldSpec> + Clone + use<> {
        self.groups.iter().copied().flatten()
    }

    pub fn field(&self, name: &str) -> Option<&'static FieldSpec> {
        self.fields().find(|field| field.name == name)
    }
}

impl FieldSpec {
    const fn new(name: &'static str, expects: Expects, doc: &'static str) -> Self {
        Self { name, expects, doc, roles: None }
    }

    const fn only(self, roles: &'static [Role]) -> Self {
        Self { roles: Some(roles), ..self }
    }

    /// Whether an entry of `role` may have it.
    pub fn is_for(&self, role: Role) -> bool {
        self.roles.is_none_or(|roles| roles.contains(&role))
    }
}
