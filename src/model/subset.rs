//! The part of a registry that code is generated for: all of it, or what one service uses.

use std::collections::BTreeSet;

use super::{EntryId, Registry, ScriptId, Service, Type, TypeId};

#[derive(Debug)]
pub(crate) struct Subset<'a> {
    /// The entries that get their operations.
    pub entries: BTreeSet<EntryId>,
    /// Those, and their scopes and the entries that they yield to or invalidate, whose patterns they need.
    pub patterns: BTreeSet<EntryId>,
    pub types: BTreeSet<TypeId>,
    pub scripts: BTreeSet<ScriptId>,
    pub services: Vec<&'a Service>,
}

impl Registry {
    pub(crate) fn everything(&self) -> Subset<'_> {
        Subset {
            entries: self.entry_ids().collect(),
            patterns: self.entry_ids().collect(),
            types: (0..self.types.len()).map(TypeId).collect(),
            scripts: (0..self.scripts.len()).map(ScriptId).collect(),
            services: self.services.iter().collect(),
        }
    }

    pub(crate) fn used_by<'a>(&self, service: &'a Service) -> Subset<'a> {
        let scripts = || service.runs.iter().map(|id| &self.scripts[id.0]);
        let mut entries = &(&service.reads | &service.writes) | &service.lists;
        entries.extend(scripts().flat_map(|script| &script.reads() | &script.writes()));
        let used = || entries.iter().map(|&id| &self[id]);
        let invalidated = used().flat_map(|entry| entry.invalidates());
        let patterns = reachable(entries.iter().chain(invalidated).copied(), |id| {
            [&self[id].yields_to, self[id].scopes()].concat()
        });
        let params = used().flat_map(|entry| &entry.pattern.params).chain(&self.prefix.params);
        let values = used().filter_map(|entry| Some(&entry.value()?.ty));
        let passed = scripts()
            .flat_map(|script| script.args.iter().map(|arg| &arg.ty).chain(&script.returns));
        let types = reachable(
            params.map(|param| &param.ty).chain(values).chain(passed).flat_map(Type::declared),
            |id| self[id].definition.parts().flat_map(Type::declared).collect(),
        );
        Subset { entries, patterns, types, scripts: service.runs.clone(), services: vec![service] }
    }
}

fn reachable<T: Ord + Copy>(
    start: impl Iterator<Item = T>,
    successors: impl Fn(T) -> Vec<T>,
) -> BTreeSet<T> {
    let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(next) = waiting.pop() {
        if found.insert(next) {
            waiting.extend(successors(next));
        }
    }
    found
}
