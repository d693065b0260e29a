//! Compares scripts. Each release sends its own text, so two of them meet only in the keys.

use std::collections::BTreeSet;

use foldhash::HashMap;
use keyplan_runtime::{Role, Ttl, TtlFrom};

use super::callers::{CALLERS, Scope};
use super::pairing::Pairs;
use super::parameters::{self, KeptTypes, Parameter, Shift};
use super::services::ACL;
use super::{Both, Change, Side, Subject, Verdict, layout};
use crate::lua::Tokens;
use crate::model::{Argument, Definition, Entry, EntryId, Registry, Script, Truth};
use crate::text::quoted;

const CHECK_WHAT_IT_STORES: &str = "in a deploy both versions run on the same keys; check that each can read what the other writes, and accept this";

/// What the commands make of a key, where its entry says no more than `bytes` or `zset`.
const LAYOUTS: [(&str, &[&str]); 3] = [
    ("a HyperLogLog", &["PFADD", "PFMERGE"]),
    ("a bitmap", &["SETBIT", "BITFIELD", "BITOP"]),
    ("a geo set", &["GEOADD"]),
];

pub(super) fn compare(
    registries: Both<&Registry>,
    pairs: &Pairs,
    kept_types: &KeptTypes,
) -> Vec<Change> {
    let by_name = registries.map(|registry| {
        registry.scripts.iter().map(|script| (script.name(), script)).collect::<HashMap<_, _>>()
    });
    let new = &registries.new.scripts;
    let scope = Scope::new(registries.new, new.iter().map(|script| &script.declared));
    let removed = registries.old.scripts.iter().filter(|old| !by_name.new.contains_key(old.name()));
    let comparison = Comparison { registries, kept_types, names: pairs.names(registries) };
    let mut all = Vec::new();
    for script in new.iter().chain(removed) {
        let new = by_name.new.get(script.name());
        let changes = match (by_name.old.get(script.name()), new) {
            (Some(&old), Some(&new)) => {
                let mut changes = comparison.changes(Both { old, new });
                changes.extend(scope.renames(Both { old: &old.declared, new: &new.declared }));
                changes
            }
            (None, _) => {
                vec![Change::safe("", "the script is new", "list it under a service's `runs`")]
            }
            (_, None) => vec![Change::safe("", "the script is removed", "its keys stay")],
        };
        let span = new.map(|script| script.declared.span.clone());
        let located = |change| Change { span: span.clone(), ..change };
        all.extend(
            changes.into_iter().map(|change| located(change).of(Subject::Script, script.name())),
        );
    }
    all
}

struct Comparison<'a> {
    registries: Both<&'a Registry>,
    kept_types: &'a KeptTypes,
    /// The name of each entry, as the new registry calls it.
    names: Both<Vec<&'a str>>,
}

impl Comparison<'_> {
    fn changes(&self, scripts: Both<&Script>) -> Vec<Change> {
        let mut changes = Vec::from_iter(self.text(scripts));
        let is_same_lua = changes.is_empty();
        let entries = |side: Side, ids: BTreeSet<EntryId>| -> BTreeSet<String> {
            ids.iter().map(|id| self.names[side][id.0].to_owned()).collect()
        };
        let writes = Both::each(|side| entries(side, scripts[side].writes()));
        let commands = scripts.map(|script| script.commands.clone());
        let acl = format!("for each service that runs it, {ACL}");
        changes.extend(Change::of_names("writes", "writes", writes, &acl));
        changes.extend(Change::of_names("commands", "calls", commands, &acl));

        let keys = Both::each(|side| {
            let keys = scripts[side].keys.iter().map(|key| {
                let entry = self.names[side][key.entry.0];
                let ty = if key.is_list { format!("list<{entry}>") } else { entry.into() };
                (Parameter { name: &key.declared.name, named_type: Some(entry) }, ty)
            });
            keys.collect()
        });
        changes.extend(self.parameters("keys", keys, is_same_lua, &acl));
        let args = Both::each(|side| {
            let registry = self.registries[side];
            let args = scripts[side].args.iter().map(|Argument { declared, ty, .. }| {
                (Parameter::new(registry, &declared.name, ty), registry.types.type_name(ty))
            });
            args.collect()
        });
        let declared = self.parameters("args", args, is_same_lua, CALLERS);
        let rewritten = self.rewritten_argument(scripts);
        changes.extend(declared.into_iter().chain(rewritten).max_by_key(|change| change.verdict));
        changes.extend(self.result(scripts, is_same_lua));
        changes.extend(self.ttl_changes(scripts));
        changes
    }

    /// Compares the keys or the arguments, each with its type as the registry spells it.
    fn parameters(
        &self,
        path: &str,
        typed: Both<Vec<(Parameter<'_>, String)>>,
        is_same_lua: bool,
        advice: &str,
    ) -> Option<Change> {
        let spelled = Both::each(|side| {
            let each: Vec<_> =
                typed[side].iter().map(|(it, ty)| format!("{}: {ty}", it.name)).collect();
            format!("({})", each.join(", "))
        });
        if !spelled.differs() {
            return None;
        }
        let what = format!(
            "its `{path}` change from {} to {}",
            quoted(&spelled.old),
            quoted(&spelled.new)
        );
        let all = Both::each(|side| typed[side].iter().map(|(it, _)| *it).collect::<Vec<_>>());
        let shifts: Vec<_> = (0..all.new.len())
            .filter_map(|at| parameters::shift(&all, at, self.kept_types))
            .collect();
        let types = |side| typed[side].iter().map(|(_, ty)| ty);
        let has_moved = shifts.contains(&Shift::Moved);
        let harm = if has_moved && types(Side::Old).eq(types(Side::New)) {
            "they seem to have moved, and callers would still compile and pass them in the old order; keep the order, or rename the script"
        } else if has_moved && is_same_lua {
            "they seem to have moved, and its Lua still takes them in the old order; keep the order"
        } else if shifts.contains(&Shift::Replaced) && is_same_lua {
            "one of them seems to stand for something else, and its Lua is the same; accept this if that is meant"
        } else {
            return Some(Change::safe(path, what, advice));
        };
        Some(Change::new(Verdict::Breaking, path, what, harm))
    }

    /// What a script stores can change with the way that an argument is written.
    fn rewritten_argument(&self, scripts: Both<&Script>) -> Option<Change> {
        let by_name = scripts.map(|script| -> HashMap<_, _> {
            script.args.iter().map(|arg| (&arg.declared.name, arg)).collect()
        });
        let is_rewritten = |&(place, new): &(usize, &Argument)| {
            let renamed = scripts
                .old
                .args
                .get(place)
                .filter(|old| !by_name.new.contains_key(&old.declared.name));
            by_name.old.get(&new.declared.name).copied().or(renamed).is_some_and(|old| {
                old.as_json != new.as_json
                    || !layout::is_alike(self.registries, Both { old: &old.ty, new: &new.ty })
            })
        };
        let (_, arg) = scripts.new.args.iter().enumerate().find(is_rewritten)?;
        let what = format!("its argument {} is written differently", quoted(&arg.declared.name));
        Some(if scripts.new.writes().is_empty() {
            Change::safe("args", what, "it writes nothing")
        } else {
            Change::new(Verdict::Breaking, "args", what, CHECK_WHAT_IT_STORES)
        })
    }

    /// Compares `keeps_ttl`, for each key that both sides write.
    fn ttl_changes(&self, scripts: Both<&Script>) -> Vec<Change> {
        let mut changes = Vec::new();
        for (old, new) in scripts.old.keys.iter().zip(&scripts.new.keys) {
            let entries =
                Both { old: &self.registries.old[old.entry], new: &self.registries.new[new.entry] };
            let expiry = entries.new.expiry();
            let restarts = expiry.ttl != Ttl::None && expiry.from != TtlFrom::Create;
            if !(restarts && old.is_written && new.is_written) || old.keeps_ttl == new.keeps_ttl {
                continue;
            }
            let name = &new.declared.name;
            let change = if new.keeps_ttl {
                let may_lose = |entry: &Entry| {
                    entry.role() == Role::Cache || entry.truth == Some(Truth::Nowhere)
                };
                let verdict = if may_lose(entries.old) && may_lose(entries.new) {
                    Verdict::Safe
                } else {
                    Verdict::Lossy
                };
                let what = format!("it no longer restarts the TTL of {}", quoted(name));
                Change::new(verdict, "keeps_ttl", what, "the key's data can be lost sooner")
            } else {
                let what = format!("it now restarts the TTL of {}", quoted(name));
                Change::note("keeps_ttl", what, "a key that it keeps writing never expires")
            };
            changes.push(Change { id: format!("keeps_ttl.{name}"), ..change });
        }
        changes
    }

    /// A record is read by position, so the same Lua can return another meaning.
    fn result(&self, scripts: Both<&Script>, is_same_lua: bool) -> Option<Change> {
        let types = scripts.map(|script| script.returns.as_ref());
        let names = self.registries.zip(types).map(|(registry, ty)| {
            ty.map_or("nothing".into(), |ty| quoted(&registry.types.type_name(ty)))
        });
        let is_reread = types
            .old
            .zip(types.new)
            .is_some_and(|(old, new)| !layout::is_alike(self.registries, Both { old, new }));
        let are_records = self.registries.zip(types).map(|(registry, ty)| {
            let definition = ty.and_then(|ty| registry.types.definition(ty.leaf()));
            matches!(definition, Some(Definition::Record(_)))
        });
        let what = if names.differs() {
            format!("its result changes from {} to {}", names.old, names.new)
        } else if is_reread {
            "its result is read differently".into()
        } else {
            return None;
        };
        let is_unseen = !names.differs() || are_records.old && are_records.new;
        Some(if is_reread && is_same_lua && is_unseen {
            let advice =
                "its Lua is the same; check that what it returns still fits, and accept this";
            Change::new(Verdict::Breaking, "returns", what, advice)
        } else {
            Change::safe("returns", what, CALLERS)
        })
    }

    fn text(&self, scripts: Both<&Script>) -> Option<Change> {
        let code =
            scripts.map(|script| Tokens::of(&script.source).map(|tokens| tokens.code()).ok());
        if !code.differs() {
            return None;
        }
        let written = Both::each(|side| -> BTreeSet<_> {
            scripts[side].writes().iter().map(|id| self.names[side][id.0]).collect()
        });
        let layouts = scripts.map(|script| -> Vec<_> {
            let is_used = |names: &[&str]| names.iter().any(|&name| script.commands.contains(name));
            LAYOUTS.iter().filter(|layout| is_used(layout.1)).map(|layout| layout.0).collect()
        });
        Some(match (&layouts.old[..], &layouts.new[..]) {
            ([old], [new]) if old != new && !written.old.is_disjoint(&written.new) => Change::new(
                Verdict::Breaking,
                "lua",
                format!("it now writes {new} where it wrote {old}"),
                "each would refuse or misread the other's keys; use a new entry",
            ),
            _ if written.new.is_empty() => {
                Change::safe("lua", "its Lua changes", "it writes nothing")
            }
            _ => Change::new(
                Verdict::Breaking,
                "lua",
                "its Lua changes, and keyplan cannot tell what that stores",
                CHECK_WHAT_IT_STORES,
            ),
        })
    }
}
