//! Compares scripts. Each release sends its own text, so two of them meet only in the keys.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::callers::{CALLERS, Scope};
use super::pairing::Pairs;
use super::services::ACL;
use super::{Both, Change, Side, Subject, Verdict, layout};
use crate::lua::Tokens;
use crate::model::{Declaration, EntryId, Registry, Script};
use crate::text::quoted;

const CHECK_WHAT_IT_STORES: &str = "in a deploy both versions run on the same keys; check that each can read what the other writes, and accept this";

/// What the commands make of a key, where its entry says no more than `bytes` or `zset`.
const LAYOUTS: [(&str, &[&str]); 3] = [
    ("a HyperLogLog", &["PFADD", "PFMERGE"]),
    ("a bitmap", &["SETBIT", "BITFIELD", "BITOP"]),
    ("a geo set", &["GEOADD"]),
];

pub(super) fn compare(registries: Both<&Registry>, pairs: &Pairs) -> Vec<Change> {
    let by_name = registries.map(|registry| {
        registry.scripts.iter().map(|script| (script.name(), script)).collect::<HashMap<_, _>>()
    });
    let new = &registries.new.scripts;
    let scope = Scope::new(registries.new, new.iter().map(|script| &script.declared));
    let removed = registries.old.scripts.iter().filter(|old| !by_name.new.contains_key(old.name()));
    let comparison = Comparison { registries, names: pairs.names(registries) };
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
    /// Of each entry, as the new registry calls it.
    names: Both<Vec<&'a str>>,
}

impl Comparison<'_> {
    fn changes(&self, scripts: Both<&Script>) -> Vec<Change> {
        let mut changes = Vec::from_iter(self.text(scripts));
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
                (&key.declared, if key.is_list { format!("list<{entry}>") } else { entry.into() })
            });
            keys.collect()
        });
        changes.extend(parameters("keys", keys, &acl));
        let args = Both::each(|side| {
            let types = &self.registries[side].types;
            scripts[side].args.iter().map(|arg| (&arg.declared, types.type_name(&arg.ty))).collect()
        });
        let declared = parameters("args", args, CALLERS);
        changes.extend(self.rewritten_argument(scripts).or(declared));
        let returns = Both::each(|side| {
            let name = |ty| quoted(&self.registries[side].types.type_name(ty));
            scripts[side].returns.as_ref().map_or("nothing".into(), name)
        });
        let what = format!("its result changes from {} to {}", returns.old, returns.new);
        let declared = returns.differs().then(|| Change::safe("returns", what, CALLERS));
        changes.extend(declared.or_else(|| self.reread_result(scripts)));
        changes
    }

    /// What a script stores can change with the way that an argument is written.
    fn rewritten_argument(&self, scripts: Both<&Script>) -> Option<Change> {
        let layouts = Both::each(|side| -> HashMap<_, _> {
            let types = &self.registries[side].types;
            let args = scripts[side].args.iter();
            args.map(|arg| (&arg.declared.name, (layout::of(types, &arg.ty), arg.as_json)))
                .collect()
        });
        let mut names = scripts.new.args.iter().map(|arg| &arg.declared.name);
        let name = names
            .find(|name| layouts.old.get(name).is_some_and(|old| *old != layouts.new[name]))?;
        let what = format!("its argument {} is written differently", quoted(name));
        Some(match scripts.new.writes().is_empty() {
            true => Change::safe("args", what, "it writes nothing"),
            false => Change::new(Verdict::Breaking, "args", what, CHECK_WHAT_IT_STORES),
        })
    }

    /// A record is read by position, so its type can change the result's meaning under the same name.
    fn reread_result(&self, scripts: Both<&Script>) -> Option<Change> {
        let layouts = Both::each(|side| {
            scripts[side].returns.as_ref().map(|ty| layout::of(&self.registries[side].types, ty))
        });
        let what = String::from("its result is read differently");
        layouts.differs().then(|| match self.text(scripts) {
            Some(_) => Change::safe("returns", what, CALLERS),
            None => Change::new(
                Verdict::Breaking,
                "returns",
                what,
                "its Lua is the same; check that what it returns still fits, and accept this",
            ),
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

/// Compares the keys or the arguments, each with the name of its type.
fn parameters(path: &str, both: Both<Vec<(&Declaration, String)>>, advice: &str) -> Option<Change> {
    let spelled = Both::each(|side| -> Vec<_> {
        both[side].iter().map(|(declared, ty)| format!("{}: {ty}", declared.name)).collect()
    });
    let places: HashMap<_, _> =
        both.old.iter().map(|(declared, _)| &declared.name).zip(0..).collect();
    let has_moved = (both.new.iter().zip(0_usize..))
        .any(|((declared, _), place)| places.get(&declared.name).is_some_and(|&old| old != place));
    let types = |side| both[side].iter().map(|(_, ty)| ty);
    let what = format!(
        "its `{path}` change from {} to {}",
        quoted(&format!("({})", spelled.old.join(", "))),
        quoted(&format!("({})", spelled.new.join(", ")))
    );
    spelled.differs().then(|| match has_moved && types(Side::Old).eq(types(Side::New)) {
        true => Change::new(
            Verdict::Breaking,
            path,
            what,
            "callers would still compile, and pass them in the old order; keep the order, or rename the script",
        ),
        false => Change::safe(path, what, advice),
    })
}
