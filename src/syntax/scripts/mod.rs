//! Reads the `scripts` section.

mod commands;
mod result;
mod text;

use std::collections::BTreeSet;

use keyplan_runtime::{Retain, Stale, Ttl};

use self::commands::Declared;
pub(super) use self::text::Texts;
use super::fields::table::{ARGUMENT, SCRIPT};
use super::read::Fields;
use super::references::Names;
use super::type_expr::Scope;
use super::yaml::{Content, Node, Pair};
use super::{declaration, types};
use crate::commands::{Command, Effect};
use crate::diagnostic::Report;
use crate::lua::{self, Calls, Retention, TtlRule};
use crate::model::{
    Argument, Entry, EntryId, Item, Kind, Registry, Script, ScriptKey, UndeclaredIndex,
};
use crate::text::quoted;

pub(super) fn read(
    pairs: &[&Pair],
    entries: &[&Pair],
    mut texts: Texts<'_>,
    scope: &mut Scope,
    registry: &mut Registry,
    report: &mut Report,
) {
    let names = Names::new(entries, &registry.entries);
    for pair in pairs {
        let fields = pair.value.fields(&SCRIPT, report).unwrap_or(Fields::NONE);
        scope.owner = Some(pair.span.clone());
        let mut reader =
            SignatureReader { fields, names: &names, entries: &registry.entries, scope, report };
        let (mut script, are_keys_whole) = reader.signature(pair);
        let text = texts.read(pair, fields, &mut registry.inputs, report);
        // What could not be read may be just what the Lua needs.
        if let Some(text) = text.filter(|_| are_keys_whole) {
            compose(&mut script, &text, fields, &registry.entries, report);
        }
        if let Some(layouts) =
            script.returns.as_ref().and_then(|ty| result::layouts(&registry.types, ty))
        {
            script.lua = lua::keeping_fractions(&script.lua, &layouts);
        }
        registry.scripts.push(script);
    }
}

/// Checks the Lua against the script's declaration, and composes what is sent.
fn compose(
    script: &mut Script,
    text: &text::Text,
    fields: Fields<'_>,
    entries: &[Entry],
    report: &mut Report,
) {
    let declared = Declared::read(fields, report);
    let Some(calls) = commands::check(script, text, &declared, report) else { return };
    script.undeclared_indexes = undeclared_indexes(script, text, fields, &calls);
    for (index, key) in script.keys.iter_mut().enumerate().filter(|(_, key)| key.is_written) {
        let expiry = entries[key.entry.0].expiry();
        let from = (expiry.ttl != Ttl::None).then_some(expiry.from);
        let places = index..if key.is_list { usize::MAX } else { index + 1 };
        let appends =
            calls.known.iter().any(|call| call.command == "XADD" && call.may_write(&places))
                || declared.names.iter().any(|name| name == "XADD");
        key.is_trimmed = appends
            && entries[key.entry.0].stream().is_some_and(|stream| stream.retain != Retain::All);
        key.ttl = if key.keeps_ttl {
            from.map(|_| TtlRule::Fill)
        } else {
            TtlRule::of(places, from, &calls, &declared.names)
        };
    }
    script.commands =
        calls.known.iter().map(|call| call.command.clone()).chain(declared.names).collect();
    let mut known = script.commands.iter().filter_map(|name| Command::named(name));
    let replicates = known.any(|command| command.effect == Effect::Replicates);
    script.is_read_only = script.writes().is_empty() && !replicates;
    let rules: Vec<_> = script.keys.iter().map(|key| key.ttl).collect();
    script.source = text.lua().to_owned();
    script.lua = if script.is_read_only {
        lua::read_only(&script.source)
    } else {
        lua::guarded(&script.source, &calls, &rules)
    };
    if script.keys.iter().any(|key| key.is_trimmed) {
        let retention = |key: &ScriptKey| {
            let stream = entries[key.entry.0].stream().filter(|_| key.is_trimmed)?;
            let groups = stream.groups.iter().map(|group| group.declared.name.as_str());
            Some(Retention {
                retain: stream.retain,
                groups: (!stream.lossy).then(|| groups.collect()),
            })
        };
        script.lua =
            lua::trimming(&script.lua, &script.keys.iter().map(retention).collect::<Vec<_>>());
    }
}

/// The first index of each table that no call can fill.
fn undeclared_indexes(
    script: &Script,
    text: &text::Text,
    fields: Fields<'_>,
    calls: &Calls,
) -> Vec<UndeclaredIndex> {
    // An argument that could not be read may be a list.
    let are_args_whole = match fields.get("args").map(|node| &node.content) {
        Some(Content::Mapping(pairs)) => pairs.len() == script.args.len(),
        Some(Content::Sequence(items)) => items.is_empty(),
        other => other.is_none(),
    };
    let tables = [
        ("KEYS", script.keys.len(), script.keys.iter().any(|key| key.is_list)),
        (
            "ARGV",
            script.args.len(),
            !are_args_whole || script.args.iter().any(|arg| arg.spread().is_some()),
        ),
    ];
    let first = |(table, count, is_open): (&'static str, usize, bool)| {
        let mut reads = calls.indexes.iter().filter(|read| read.table == table);
        let read = reads.find(|read| read.index == 0 || !is_open && read.index > count)?;
        Some(UndeclaredIndex { table, index: read.index, span: text.span(read.at.clone()) })
    };
    tables.into_iter().filter_map(first).collect()
}

/// Some keys mean what they should only together with the runtime's own logic.
fn why_not_a_key(entry: &Entry, is_written: bool) -> Option<&'static str> {
    Some(match entry.kind {
        Kind::Limit(_) => "a limit's state is keyplan's own; call `take` before the script",
        Kind::Lock(_) => "only `hold` renews and releases a lock; run the script inside `hold`",
        Kind::Scope(_) => {
            "a scope's generation is keyplan's own; call `invalidate` after the script"
        }
        _ if entry.compression().is_some() => {
            "Lua cannot read a compressed value; remove the entry's `compression`"
        }
        _ if !entry.scopes().is_empty() => {
            "Lua would see values that their scope has invalidated; take the entry out of its scopes"
        }
        _ if entry.loading().stale != Stale::NEVER => {
            "Lua would take a stale value for a fresh one; remove the entry's `stale`"
        }
        _ if is_written && entry.loading().source_lag.is_some() => {
            "a script's write would not start the entry's `source_lag`; remove that, or use `delete`"
        }
        _ => return None,
    })
}

struct SignatureReader<'a> {
    fields: Fields<'a>,
    names: &'a Names<'a>,
    entries: &'a [Entry],
    scope: &'a mut Scope,
    report: &'a mut Report,
}

impl<'a> SignatureReader<'a> {
    /// The script without its Lua, and whether all that is about its keys could be read.
    fn signature(&mut self, pair: &Pair) -> (Script, bool) {
        let findings = self.report.findings.len();
        let pairs = self.pairs("keys", "{ quota: org_quota }");
        let mut keys: Vec<_> = (pairs.iter().enumerate())
            .filter_map(|(index, pair)| self.key(pair, index + 1 == pairs.len()))
            .collect();
        for (place, _) in self.named_keys("writes", pairs, &keys) {
            keys[place].is_written = !self.entries[keys[place].entry.0].is_channel();
        }
        for (place, item) in self.named_keys("keeps_ttl", pairs, &keys) {
            keys[place].keeps_ttl = true;
            if !keys[place].is_written {
                self.report
                    .error(
                        "invalid-script",
                        &item.span,
                        "this key is not under `writes`, so its TTL never changes",
                    )
                    .help("add it to `writes`, or remove it from `keeps_ttl`");
            }
        }
        let channels =
            keys.iter().map(|key| key.entry).filter(|id| self.entries[id.0].is_channel());
        let mut publishes: BTreeSet<_> = channels.collect();
        publishes
            .extend(self.fields.items("publishes").iter().filter_map(|item| self.channel(item)));
        let are_keys_whole = keys.len() == pairs.len() && self.report.findings.len() == findings;
        let args = self.pairs("args", "{ amount: u64 }");
        let returns = self.fields.get("returns").filter(|node| !node.is("none"));
        let script = Script {
            declared: declaration(pair, self.fields, Item::Script, self.report),
            keys,
            args: args.iter().filter_map(|pair| self.argument(pair)).collect(),
            returns: returns.and_then(|node| self.scope.read(node, self.report)),
            publishes,
            commands: BTreeSet::new(),
            file: self.fields.get("file").and_then(Node::scalar).map(str::to_owned),
            source: String::new(),
            lua: String::new(),
            is_read_only: false,
            undeclared_indexes: Vec::new(),
        };
        (script, are_keys_whole)
    }

    fn pairs(&mut self, field: &str, example: &str) -> &'a [Pair] {
        match self.fields.get(field) {
            Some(Node { content: Content::Mapping(pairs), .. }) => return pairs,
            Some(node) if !node.items().is_empty() => {
                node.expected("a name for each", self.report)
                    .help(format!("write it like `{field}: {example}`, in the script's order"));
            }
            _ => {}
        }
        &[]
    }

    fn key(&mut self, pair: &Pair, is_last: bool) -> Option<ScriptKey> {
        let spelled = pair.value.text(self.report)?.trim();
        let listed = spelled.strip_suffix('>').and_then(|text| text.split_once('<'));
        let item = listed.filter(|(outer, _)| outer.trim().eq_ignore_ascii_case("list"));
        let name = item.map_or(spelled, |(_, name)| name.trim());
        if item.is_some() && !is_last {
            self.report
                .error("invalid-script", &pair.value.span, "only the last of `keys` can be a list")
                .help("the script could not tell where it ends; move it to the end");
        }
        let node = pair.value.part(name);
        let entry = self.names.find(&node, self.report)?;
        if let Some(why) = why_not_a_key(&self.entries[entry.0], self.is_written(&pair.name)) {
            let message = format!("a script cannot take a key of {}", quoted(name));
            self.report.error("invalid-script", &node.span, message).help(why);
            return None;
        }
        Some(ScriptKey {
            entry,
            declared: declaration(pair, Fields::NONE, Item::Field, self.report),
            is_list: item.is_some(),
            is_written: false,
            keeps_ttl: false,
            ttl: None,
            is_trimmed: false,
        })
    }

    fn is_written(&self, key: &str) -> bool {
        self.fields.items("writes").iter().any(|item| item.scalar() == Some(key))
    }

    /// Each item of `field`, with the place in `keys` of the key that it names.
    fn named_keys(
        &mut self,
        field: &str,
        pairs: &[Pair],
        keys: &[ScriptKey],
    ) -> Vec<(usize, &'a Node)> {
        let places: foldhash::HashMap<_, _> =
            keys.iter().map(|key| &*key.declared.name).zip(0..).collect();
        let mut named = Vec::new();
        for item in self.fields.items(field) {
            let Some(name) = item.text(self.report) else { continue };
            let names = pairs.iter().map(|pair| &*pair.name);
            match places.get(name) {
                Some(&place) => named.push((place, item)),
                None if names.clone().any(|known| known == name) => {}
                None => {
                    let finding =
                        self.report.unknown_name("invalid-script", "key", &item.span, name, names);
                    finding.help.get_or_insert_with(|| {
                        format!("`{field}` takes the names that this script gives its `keys`")
                    });
                }
            }
        }
        named
    }

    fn channel(&mut self, item: &Node) -> Option<EntryId> {
        let id = self.names.find(item, self.report)?;
        if !self.entries[id.0].is_channel() {
            let message = format!("{} is not a channel", quoted(self.entries[id.0].name()));
            self.report
                .error("invalid-script", &item.span, message)
                .help("a key goes under `keys` and `writes`");
        }
        Some(id)
    }

    fn argument(&mut self, pair: &Pair) -> Option<Argument> {
        let (fields, ty) = self.scope.read_as(&ARGUMENT, &pair.value, &pair.span, self.report);
        Some(Argument {
            declared: declaration(pair, fields, Item::Field, self.report),
            as_json: types::read_encoding(fields, self.report),
            ty: ty?,
        })
    }
}
