//! Holds the keys of a live server against the registry.

mod server_checks;
mod stream_checks;
mod summary;
mod undeclared;
mod value_checks;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use keyplan_runtime::v3::key::Companion;
use keyplan_runtime::{Role, Ttl};

use super::families::Families;
use super::families::traits::Traits;
use super::live::scanner::Inspector;
use super::live::seen::{Interest, Seen};
use super::live::{Deployment, Pace};
use crate::model::{Entry, EntryId, Registry, Structure};
use crate::text::{count, duration, quoted, visible_bytes};
use crate::{Error, Finding, Level, Report};
pub(crate) use summary::{Summary, Usage};
use undeclared::undeclared_findings;
use value_checks::ValueCheck;

/// How many different faults of one rule are kept for each entry.
const MAX_KINDS: usize = 10;

/// The ACL rules that an audit needs.
pub(crate) const AUDITOR: &str = "%R~* +@read +@connection -@dangerous +info +cluster|slots +pubsub|channels +pubsub|shardchannels";

pub(crate) struct Options {
    pub pace: Pace,
    pub show_keys: bool,
    /// The values that the registry's prefix must have, as far as they are given.
    pub prefix: Vec<Option<String>>,
}

/// One kind of fault on one entry: the rule, and what to say after the count of keys.
type Fault = (EntryId, &'static str, String);

struct Auditor<'a> {
    registry: &'a Registry,
    options: &'a Options,
    /// The codec of each entry whose keys have been seen.
    codecs: &'a [OnceLock<Option<ValueCheck>>],
    summary: Summary,
    undeclared: Families,
    /// With a count, and one key.
    faults: BTreeMap<Fault, (u64, Vec<u8>)>,
    /// What was left out, with a count of keys.
    skipped: BTreeMap<String, u64>,
    refusals: BTreeMap<String, u64>,
}

enum Owner {
    Entry(EntryId),
    Companion(EntryId, Companion),
    /// It fits an entry, under another prefix than the one asked for.
    Elsewhere,
    Nobody,
}

pub(crate) fn run(
    registry: &Registry,
    deployment: &mut Deployment,
    options: &Options,
) -> Result<(Summary, Report), Error> {
    let entries = registry
        .entries
        .iter()
        .map(|entry| Usage { entry: entry.name().into(), bytes: Some(0), ..Usage::default() })
        .collect();
    let summary = Summary {
        entries,
        undeclared: Usage { bytes: Some(0), ..Usage::default() },
        ..Summary::default()
    };
    let codecs: Vec<_> = registry.entries.iter().map(|_| OnceLock::new()).collect();
    let mut auditor = Auditor {
        registry,
        options,
        codecs: &codecs,
        summary,
        undeclared: Families::default(),
        faults: BTreeMap::new(),
        skipped: BTreeMap::new(),
        refusals: BTreeMap::new(),
    };
    auditor.summary.scanned = deployment.scan(options.pace, &mut auditor)?;
    let (mut summary, mut report) = auditor.finish();
    server_checks::run(registry, deployment, options, &mut summary, &mut report)?;
    Ok((summary, report))
}

impl Inspector for Auditor<'_> {
    type Tag = Owner;

    fn plan(&mut self, key: &[u8]) -> (Owner, Interest) {
        let owner = str::from_utf8(key).map_or(Owner::Nobody, |key| self.owner(key));
        let interest = match owner {
            Owner::Entry(id) if self.registry[id].role() != Role::External => {
                self.registry[id].structure().map_or(Interest::Outline, Interest::Contents)
            }
            Owner::Companion(_, Companion::Charges | Companion::Dead) => Interest::Length,
            Owner::Companion(..) => Interest::Lifetime,
            _ => Interest::Outline,
        };
        (owner, interest)
    }

    fn visit(&mut self, seen: Seen<Owner>) {
        let usage = match seen.tag {
            Owner::Entry(id) | Owner::Companion(id, _) => &mut self.summary.entries[id.0],
            Owner::Nobody => &mut self.summary.undeclared,
            Owner::Elsewhere => return self.skip("under another prefix, not checked".into()),
        };
        usage.bytes = usage.bytes.zip(seen.bytes).map(|(sum, bytes)| sum + bytes);
        if matches!(seen.tag, Owner::Companion(..)) {
            usage.companion_keys += 1;
        } else {
            usage.keys += 1;
        }
        match (&seen.tag, &seen.refusal) {
            (Owner::Nobody, _) => self.undeclared.add(&seen.key, Traits::new(seen.structure)),
            (_, Some(code)) => *self.refusals.entry(code.clone()).or_default() += 1,
            (&Owner::Entry(id), _) => self.check_key(id, &seen),
            (&Owner::Companion(id, kind), _) => self.check_companion(id, kind, &seen),
            (Owner::Elsewhere, _) => {}
        }
    }
}

impl Auditor<'_> {
    fn owner(&self, key: &str) -> Owner {
        let (companion, key) =
            Companion::parse(key).map_or((None, key), |(kind, owner)| (Some(kind), owner));
        let keyspace = self.registry.keyspace(false);
        let Some(id) = keyspace.owner(key) else { return Owner::Nobody };
        let is_restricted =
            self.registry[id].prefixed && self.options.prefix.iter().any(Option::is_some);
        let differs = |(wanted, found): (&Option<String>, &str)| {
            wanted.as_ref().is_some_and(|wanted| wanted != found)
        };
        match companion {
            _ if is_restricted
                && self.options.prefix.iter().zip(keyspace.values(id, key)).any(differs) =>
            {
                Owner::Elsewhere
            }
            None => Owner::Entry(id),
            Some(kind) if self.registry.facts(&self.registry[id]).has(kind) => {
                Owner::Companion(id, kind)
            }
            Some(_) => Owner::Nobody,
        }
    }

    fn fault(&mut self, id: EntryId, rule: &'static str, mut what: String, key: &[u8], count: u64) {
        let kinds = self
            .faults
            .range((id, rule, String::new())..)
            .take_while(|((entry, found, _), _)| (*entry, *found) == (id, rule));
        let kinds: Vec<_> = kinds.map(|((.., known), _)| known).collect();
        if kinds.len() >= MAX_KINDS && !kinds.contains(&&what) {
            what = "further faults of this kind".into();
        }
        self.faults.entry((id, rule, what)).or_insert_with(|| (0, key.to_vec())).0 += count;
    }

    fn skip(&mut self, why: String) {
        *self.skipped.entry(why).or_default() += 1;
    }

    fn has_structure(&mut self, id: EntryId, expected: Structure, seen: &Seen<Owner>) -> bool {
        if seen.structure != Some(expected) {
            let what = format!(
                "a {} in place of a {}",
                seen.structure.map_or("module's type", Structure::name),
                expected.name()
            );
            self.fault(id, "wrong-structure", what, &seen.key, 1);
        }
        seen.structure == Some(expected)
    }

    fn check_key(&mut self, id: EntryId, seen: &Seen<Owner>) {
        let entry = &self.registry[id];
        let is_right =
            entry.structure().is_none_or(|expected| self.has_structure(id, expected, seen));
        if entry.role() == Role::External {
            return;
        }
        if let Some((rule, what)) = seen.ttl.and_then(|ttl| ttl_fault(entry, ttl)) {
            self.fault(id, rule, what, &seen.key, 1);
        }
        if !is_right {
            return;
        }
        value_checks::run(self, id, seen);
        stream_checks::run(self, id, seen);
    }

    fn check_companion(&mut self, id: EntryId, kind: Companion, seen: &Seen<Owner>) {
        let expected = match kind {
            Companion::Lease | Companion::Turn | Companion::Stamp | Companion::Fence => {
                Structure::String
            }
            Companion::Receipts => Structure::Hash,
            Companion::Charges | Companion::Dead => Structure::Stream,
        };
        if !self.has_structure(id, expected, seen) {
            return;
        }
        // A stamp, and the lease of a collection that is loaded and empty, live as long as the value.
        let entry = &self.registry[id];
        let lasts_as_long =
            kind == Companion::Stamp || kind == Companion::Lease && !entry.is_whole();
        let may_stay = lasts_as_long && entry.longest_life().is_none();
        if seen.ttl == Some(None) && !may_stay {
            let what = format!("a `{}` companion without a TTL", kind.name());
            self.fault(id, "missing-ttl", what, &seen.key, 1);
        }
        let rule = match kind {
            Companion::Charges if seen.len > 0 => "unbilled-charges",
            Companion::Dead if seen.len > 0 => "dead-letters",
            _ => return,
        };
        self.fault(id, rule, String::new(), &seen.key, seen.len);
    }

    fn finish(self) -> (Summary, Report) {
        let Self { registry, options, mut summary, undeclared, faults, skipped, refusals, .. } =
            self;
        let mut report = Report::default();
        undeclared_findings(registry, undeclared, "undeclared-key", "key", options, &mut report);
        for ((id, rule, what), (number, key)) in faults {
            let entry = &registry[id];
            let noun = match rule {
                "dead-letters" => "dead letter",
                "unbilled-charges" => "unbilled charge",
                _ => "key",
            };
            let finding = report.error(
                rule,
                &entry.pattern_span,
                format!("{} of {}", count(number as usize, noun), quoted(entry.name())),
            );
            if matches!(rule, "foreign-spelling" | "unbilled-charges") {
                finding.level = Level::Warning;
            }
            finding.entry(entry.name()).help(advice(rule)).count = Some(number);
            if !what.is_empty() {
                finding.message += &format!(": {what}");
            }
            if options.show_keys && !entry.pattern.has_sensitive() {
                finding.note(format!("for example `{}`", visible_bytes(&key)));
            }
        }
        for (code, number) in refusals {
            let message = format!(
                "{} could not be checked: the server answers {code}",
                count(number as usize, "key")
            );
            summary.unchecked.push(message.clone());
            let help = if code == "NOPERM" {
                "`keyplan audit --help` gives a user that suffices"
            } else {
                "run it again later"
            };
            report.push(Finding::new(Level::Warning, "not-checked", message)).help(help).count =
                Some(number);
        }
        summary.unchecked.extend(
            skipped
                .into_iter()
                .map(|(why, number)| format!("{} {why}", count(number as usize, "key"))),
        );
        if summary.entries.iter().chain([&summary.undeclared]).any(|usage| usage.bytes.is_none()) {
            summary.unchecked.push("memory: the server refuses `MEMORY USAGE`".into());
        }
        (summary, report)
    }
}

fn ttl_fault(entry: &Entry, ttl: Option<Duration>) -> Option<(&'static str, String)> {
    // The runtime chooses the TTLs of limits and generations.
    let is_declared = entry.limit().is_none() && entry.scope().is_none();
    match (ttl, entry.longest_life()) {
        (None, _) if !entry.can_live_forever() => Some(("missing-ttl", "no TTL".into())),
        _ if !is_declared => None,
        (Some(_), _) if entry.expiry().ttl == Ttl::None && entry.ttl_if_none().is_none() => {
            Some(("unexpected-ttl", "a TTL, where none is declared".into()))
        }
        (Some(ttl), Some(longest)) if ttl > longest => {
            Some(("ttl-too-long", format!("a TTL above {}", duration(longest))))
        }
        _ => None,
    }
}

fn advice(rule: &str) -> &'static str {
    match rule {
        "dead-letters" => "look at them with `dead_letters`, then retry or discard each",
        "unbilled-charges" => {
            "unless they are being billed just now, call `bill` on all of the meter's keys"
        }
        "undeclared-group" => "declare the group, or remove it with `XGROUP DESTROY`",
        "retention-blocked" => "start that group's consumer, or remove the group",
        "foreign-spelling" => {
            "only a `Member` that a read gave finds these; a value that you build does not, and `add` makes a twin"
        }
        "missing-ttl" | "ttl-too-long" | "unexpected-ttl" => {
            "find what writes without the helpers, or change `ttl`"
        }
        _ => "find what writes without the helpers, or mend the registry",
    }
}
