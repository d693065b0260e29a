//! Reads the `entries` section.

use keyplan_runtime::Role;
use keyplan_runtime::v3::key::RESERVED;

use super::fields::table::ENTRY;
use super::pattern::{self, Params};
use super::read::{Fields, unknown_field};
use super::references::{Names, read_invalidates, read_yields};
use super::settings::SettingsReader;
use super::type_expr::Scope;
use super::yaml::{Node, Pair};
use super::{Yields, declaration};
use crate::diagnostic::Report;
use crate::model::{
    Entry, EntryId, Item, Kind, Pattern, ROLES, Registry, STRUCTURES, Truth, role_name,
};
use crate::text::{list, quoted};

/// Whether an entry of `role` may have `field`. An unknown field is reported elsewhere.
fn takes(role: Role, field: &str) -> bool {
    ENTRY.field(field).is_none_or(|field| field.is_for(role))
}

/// Why an entry of `role` does not take `field`.
fn refusal(role: Role, field: &str) -> String {
    match (role, field) {
        (Role::Pubsub, "key") => "a channel is not a key; write `channel`",
        (Role::Pubsub, "ttl" | "ttl_from" | "retain" | "groups") => {
            "channels keep nothing: a message reaches those who listen now, and is gone. A stream keeps its events; use `role: stream`"
        }
        (Role::External, _) => "another library owns these keys, so keyplan declares only their pattern",
        (_, "channel") => "only `role: pubsub` has a channel; write `key`",
        (Role::Meter, "value" | "structure" | "encoding" | "max_size" | "default") => {
            "a meter is always a plain integer from 0 up, and reads as 0 when it is missing"
        }
        (Role::Limit, "ttl" | "ttl_from") => "a limit's key expires by itself; its `rate` says for how long it counts",
        (Role::Limit | Role::Lock, "value" | "structure" | "source") => {
            "keyplan decides what its key holds, and that is no data to keep"
        }
        (Role::Kv, "stale" | "single_flight" | "source_lag") => "only a cache is loaded from a source; use `role: cache`",
        (Role::Pubsub | Role::Stream, "compression") => "only the string key of a `cache` or a `kv` is compressed",
        (Role::Cache, "default") => "a miss must reach the source of truth; for a setting, use `role: kv`",
        (Role::Stream, "structure" | "encoding") => "a stream entry holds each field of its value as one Redis field",
        _ => {
            let roles = ROLES.iter().filter(|&&(_, other)| takes(other, field)).map(|&(name, _)| name);
            return format!("it is for the role {}", list(roles, "or"));
        }
    }
    .into()
}

/// Reads the entries and their scopes. Returns what each says that it yields to.
pub(super) fn read(
    pairs: &[&Pair],
    scopes: &[&Pair],
    prefix: Option<&Node>,
    params: &Params<'_>,
    scope: &mut Scope,
    registry: &mut Registry,
    report: &mut Report,
) -> Vec<Yields> {
    registry.prefix = prefix
        .and_then(|node| pattern::read(node, |name| params.get(name), report))
        .unwrap_or_default();
    registry.prefix_span = prefix.map(|node| node.span.clone());
    let mut all_fields = Vec::new();
    for pair in pairs {
        let Some(fields) = pair.value.mapping(report) else { continue };
        let first_finding = report.findings.len();
        if let Some(entry) = (EntryReader { pair, fields, params, scope, registry, report }).entry()
        {
            registry.entries.push(entry);
            all_fields.push(fields);
        }
        report.blame_since(first_finding, &pair.name);
    }
    super::scopes::read(scopes, &Names::new(pairs, &registry.entries), registry, report);
    all_fields.resize(registry.entries.len(), Fields::NONE);
    let names = Names::new(&[pairs, scopes].concat(), &registry.entries);
    let read = |(id, fields): (usize, &Fields<'_>)| match fields.get("yields_to") {
        Some(node) => read_yields(EntryId(id), node, &names, &registry.entries, report),
        None => Yields::To(Vec::new()),
    };
    let yields = all_fields.iter().enumerate().map(read).collect();
    apply_prefix(&mut registry.prefix, &mut registry.entries);
    for (id, fields) in all_fields.iter().enumerate() {
        let Some(node) =
            fields.get("invalidates").filter(|_| registry.entries[id].role() == Role::Cache)
        else {
            continue;
        };
        let others = read_invalidates(EntryId(id), node, &names, &registry.entries, report);
        if let Kind::Cache(cache) = &mut registry.entries[id].kind {
            cache.invalidates = others;
        }
    }
    yields
}

/// Puts the prefix before each entry's pattern, and keeps braces out of hash-tagged keys.
fn apply_prefix(prefix: &mut Pattern, entries: &mut [Entry]) {
    // The prefix's values are checked once for all entries, so one hash tag binds them.
    if entries.iter().any(|entry| entry.prefixed && prefix.then(&entry.pattern).has_hash_tag()) {
        prefix.refuse_braces();
    }
    let none = Pattern::default();
    for entry in entries {
        let prefix = if entry.prefixed { &*prefix } else { &none };
        entry.pattern = prefix.then(&entry.pattern);
        if entry.pattern.has_hash_tag() {
            entry.pattern.refuse_braces();
        }
        entry.own_pattern = entry.pattern.after(prefix);
    }
}

struct EntryReader<'a> {
    pair: &'a Pair,
    fields: Fields<'a>,
    params: &'a Params<'a>,
    scope: &'a mut Scope,
    registry: &'a Registry,
    report: &'a mut Report,
}

impl<'a> EntryReader<'a> {
    fn require(&mut self, name: &str, example: &str) -> Option<&'a Node> {
        let owner = format!("the entry {}", quoted(&self.pair.name));
        self.fields.require(name, (&self.pair.span, &owner), example, self.report)
    }

    fn entry(mut self) -> Option<Entry> {
        let role = self.role();
        for pair in self.fields.pairs.iter().filter(|pair| ENTRY.field(&pair.name).is_none()) {
            let offered = ENTRY.fields().filter(|field| role.is_none_or(|role| field.is_for(role)));
            unknown_field(pair, ENTRY.noun, offered, self.report);
        }
        let role = role?;
        let (own, foreign): (Vec<_>, Vec<_>) =
            self.fields.pairs.iter().cloned().partition(|pair| takes(role, &pair.name));
        for pair in &foreign {
            let message =
                format!("`{}` does not apply to the role `{}`", pair.name, role_name(role));
            self.report.error("wrong-role", &pair.span, message).help(refusal(role, &pair.name));
        }
        let located = self.pattern(role);
        let Self { pair, params, scope, registry, report, .. } = self;
        let fields = Fields { pairs: &own };
        let is_channel = located.as_ref().is_some_and(|&(.., is_channel)| is_channel);
        let kind = SettingsReader { pair, fields, role, scope, types: &registry.types, report }
            .kind(is_channel);
        let truth = EntryReader { pair, fields, params, scope, registry, report }.truth(role);
        let declared = declaration(pair, fields, Item::Entry, report);
        let (pattern, pattern_node, _) = located?;
        Some(Entry {
            declared,
            kind,
            owner: fields.text("owner", report),
            deprecated: fields.text("deprecated", report),
            truth,
            pattern,
            own_pattern: Pattern::default(),
            pattern_span: pattern_node.span.clone(),
            prefixed: fields.flag("prefix", report) != Some(false),
            is_ambiguous: false,
            yields_to: Vec::new(),
        })
    }

    fn role(&mut self) -> Option<Role> {
        let node = self.require("role", "cache")?;
        match STRUCTURES.iter().find(|(name, _)| node.is(name) && !node.is("stream")) {
            Some((name, _)) => {
                node.expected("a role", self.report).help(format!(
                    "write `role: kv` with `structure: {name}`, or `role: cache` if it is a copy"
                ));
                None
            }
            None => node.word(&ROLES, self.report),
        }
    }

    /// The entry's own pattern, where it is written, and whether it names a channel.
    fn pattern(&mut self, role: Role) -> Option<(Pattern, &'a Node, bool)> {
        let pairs = self
            .fields
            .get("params")
            .and_then(|node| node.mapping(self.report))
            .unwrap_or(Fields::NONE)
            .pairs;
        let own = pattern::read_params(pairs, self.scope, self.report);
        let (key, channel) = (self.fields.get("key"), self.fields.pair("channel"));
        if let (Role::External, Some(_), Some(channel)) = (role, key, channel) {
            self.report
                .error("wrong-role", &channel.span, "an entry has a `key` or a `channel`, not both")
                .help("declare two entries");
        }
        let is_channel =
            role == Role::Pubsub || role == Role::External && key.is_none() && channel.is_some();
        let node = match key.or(channel.map(|pair| &pair.value)) {
            Some(node) => node,
            None => {
                self.require(if is_channel { "channel" } else { "key" }, "\"user:{user_id}\"")?
            }
        };
        let shared = self.params;
        let pattern =
            pattern::read(node, |name| own.get(name).or_else(|| shared.get(name)), self.report)?;
        let prefix = if self.fields.get("prefix").is_some_and(|node| node.is("false")) {
            &Pattern::default()
        } else {
            &self.registry.prefix
        };
        for pair in pairs.iter().filter(|pair| pattern.param(&pair.name).is_none()) {
            // A merge key can bring in another entry's parameters, which do no harm.
            if !self.pair.value.span.range().contains(&pair.span.range().start) {
                continue;
            }
            let names = pattern.params.iter().map(|param| param.name.as_str());
            let finding = self.report.unknown_name(
                "unknown-parameter",
                "placeholder",
                &pair.span,
                &pair.name,
                names,
            );
            finding.at(&node.span, "in this pattern").help.get_or_insert_with(|| {
                match prefix.param(&pair.name) {
                    Some(_) => {
                        "a parameter of the prefix takes its type from the top-level `params`"
                            .into()
                    }
                    None => "remove it from `params`, or add it to the pattern".into(),
                }
            });
        }
        let (message, help) = if let Some(param) =
            pattern.params.iter().find(|param| prefix.param(&param.name).is_some())
        {
            (
                format!("`{{{}}}` is already in the registry's prefix", param.name),
                "give this parameter another name",
            )
        } else if pattern.is_empty() {
            ("this pattern is empty".into(), "write the key's text, such as \"user:{user_id}\"")
        } else if prefix.then(&pattern).head.starts_with(RESERVED) {
            (
                format!("keys that begin with `{RESERVED}` are keyplan's own"),
                "begin the pattern with other text",
            )
        } else {
            return Some((pattern, node, is_channel));
        };
        self.report.error("invalid-pattern", &node.span, message).help(help);
        None
    }

    fn truth(&mut self, role: Role) -> Option<Truth> {
        let node = match role {
            Role::Cache => self.require("source", "Postgres, table users")?,
            _ => self.fields.get("source")?,
        };
        let truth = if node.is("none") {
            Truth::Nowhere
        } else if node.is("self") {
            Truth::Redis
        } else {
            Truth::Elsewhere(node.text(self.report)?.trim().to_owned())
        };
        let (message, help) = match (role, &truth) {
            (_, Truth::Elsewhere(text)) if text.is_empty() => {
                ("this `source` is empty", "say where the truth lives")
            }
            (Role::Cache, Truth::Nowhere | Truth::Redis) => (
                "a cache is a copy, so its truth lives somewhere else",
                "name that place, or use `role: kv`",
            ),
            (Role::Pubsub, Truth::Redis) => (
                "a channel keeps nothing, so it cannot hold the only copy",
                "say where a subscriber catches up from, write `none` if a loss is harmless, or use `role: stream`",
            ),
            _ => return Some(truth),
        };
        self.report.error("invalid-source", &node.span, message).help(help);
        Some(Truth::Elsewhere(String::new()))
    }
}
