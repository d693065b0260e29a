//! Proves that no two declarations can produce the same key.

use foldhash::{HashMap, HashSet};
use keyplan_runtime::Role;
use keyplan_runtime::v3::codec::Charset;
use keyplan_runtime::v3::key::Rule;

use crate::diagnostic::Report;
use crate::graph;
use crate::model::{Entry, EntryId, Param, Registry};
use crate::proof::{Outcome, Witness, ambiguous_key, meetings, shared_key};
use crate::syntax::Yields;
use crate::text::{list, quoted};

/// Past this many faults, more would only take time.
const MAX_REPORTED: usize = 100;

/// Decides which entries really yield to which. Returns the other pairs that may share a key.
pub(super) fn resolve_yields(
    entries: &mut [Entry],
    yields: &[Yields],
    report: &mut Report,
) -> Vec<(EntryId, EntryId)> {
    let mut contested = Vec::new();
    for channels in [false, true] {
        let ids = (0..entries.len()).filter(|&id| entries[id].is_channel() == channels);
        let ids: Vec<_> = ids.map(EntryId).collect();
        let (pairs, complete) = candidates(entries, &ids);
        contested.extend(pairs.into_iter().filter(|&(a, b)| !record_yield(entries, yields, a, b)));
        if !complete && contested.is_empty() {
            let message = "the patterns are too entangled to prove distinct";
            report.error("limit", &entries[ids[0].0].pattern_span, message).help(
                "begin them with distinct literal text, or give their parameters narrower types",
            );
        }
    }
    contested
}

/// Reports the `contested` pairs that do share a key, and each pattern that is ambiguous.
pub(super) fn check(
    registry: &mut Registry,
    contested: Vec<(EntryId, EntryId)>,
    report: &mut Report,
) {
    check_circles(registry, report);
    let limit = report.findings.len() + MAX_REPORTED;
    let mut reported = HashSet::default();
    for (a, b) in contested {
        // One report for each entry is enough when many are alike.
        if report.findings.len() < limit
            && !reported.contains(&b)
            && check_pair(registry, a, b, report)
        {
            reported.insert(b);
        }
    }
    check_ambiguity(registry, report);
}

/// The pairs of entries that may share a key, and whether the search saw them all.
fn candidates(entries: &[Entry], ids: &[EntryId]) -> (Vec<(EntryId, EntryId)>, bool) {
    let patterns: Vec<_> = ids.iter().map(|id| entries[id.0].pattern.pieces()).collect();
    let is_external = |index: usize| entries[ids[index].0].role() == Role::External;
    let found = meetings(&patterns, None, |a, b| a != b && !(is_external(a) && is_external(b)));
    (found.pairs.into_iter().map(|(a, b)| (ids[a], ids[b])).collect(), found.is_complete)
}

fn declares_yield(yields: &Yields, other: EntryId) -> bool {
    match yields {
        Yields::All => true,
        Yields::To(others) => others.contains(&other),
    }
}

/// Records that one of a pair yields to the other. Returns whether one does.
fn record_yield(entries: &mut [Entry], yields: &[Yields], a: EntryId, b: EntryId) -> bool {
    let yielding: Vec<_> = [(a, b), (b, a)]
        .into_iter()
        .filter(|&(from, to)| declares_yield(&yields[from.0], to))
        .collect();
    // A catch-all meets thousands of entries, and yielding in vain costs it nothing.
    let is_catch_all = matches!(yielding[..], [(from, to)] if matches!(yields[from.0], Yields::All)
        && matches!(&yields[to.0], Yields::To(others) if others.is_empty()));
    let can_meet = || {
        !matches!(
            shared_key(&entries[a.0].pattern.pieces(), &entries[b.0].pattern.pieces(), &[]),
            Outcome::Never
        )
    };
    if !yielding.is_empty() && (is_catch_all || can_meet()) {
        yielding.iter().for_each(|&(from, to)| entries[from.0].yields_to.push(to));
    }
    !yielding.is_empty()
}

fn check_circles(registry: &Registry, report: &mut Report) {
    let successors: Vec<_> = registry
        .entries
        .iter()
        .map(|entry| entry.yields_to.iter().map(|id| id.0).collect())
        .collect();
    for cycle in graph::cycles(&successors) {
        let entries: Vec<_> = cycle.iter().map(|&id| &registry.entries[id]).collect();
        let message = format!(
            "{} yield to each other in a circle",
            list(entries.iter().map(|entry| entry.name()), "and")
        );
        let finding =
            report.error("yield-cycle", &entries[0].pattern_span, message).entry(entries[0].name());
        for other in entries.iter().skip(1).take(4) {
            finding.at(&other.pattern_span, "");
        }
        finding
            .help("the keys that they share would belong to none; let one of them keep its keys");
    }
}

/// Reports a key that both entries can produce. Returns whether there may be one.
fn check_pair(registry: &Registry, a: EntryId, b: EntryId, report: &mut Report) -> bool {
    let (first, second) = (&registry[a], &registry[b]);
    let refused = [registry.refused_by(a), registry.refused_by(b)].concat();
    let (names, noun) = (list([first.name(), second.name()], "and"), first.noun());
    let finding = match shared_key(&first.pattern.pieces(), &second.pattern.pieces(), &refused) {
        Outcome::Never => return false,
        Outcome::Unknown => {
            let message = format!("cannot prove that {names} never produce the same {noun}");
            report
                .error("overlap", &second.pattern_span, message)
                .at(&first.pattern_span, "the other pattern")
        }
        Outcome::Found(Witness { key, values: [first_values, second_values] }) => {
            let message = format!("{names} can both produce the {noun} {}", quoted(&key));
            let finding = report.error("overlap", &second.pattern_span, message);
            finding.witness = Some(key);
            finding
                .label(with_values(second, &second_values))
                .at(&first.pattern_span, with_values(first, &first_values))
        }
    };
    let literal_len = |entry: &Entry| entry.pattern.literals().map(str::len).sum::<usize>();
    let (wide, narrow) =
        if literal_len(first) < literal_len(second) { (first, second) } else { (second, first) };
    let help = if wide.pattern.params.is_empty() {
        "change one of the patterns".into()
    } else {
        let (narrow, wide) = (narrow.name(), quoted(wide.name()));
        format!("give a parameter a narrower type, or add `yields_to: [{narrow}]` to {wide}")
    };
    finding.entry(wide.name()).help(help);
    true
}

fn with_values(entry: &Entry, values: &[String]) -> String {
    let values: Vec<_> = entry
        .pattern
        .by_argument(values)
        .map(|(param, value)| format!("{} = {}", param.name, quoted(value)))
        .collect();
    if values.is_empty() { "as it stands".into() } else { format!("with {}", values.join(", ")) }
}

fn check_ambiguity(registry: &mut Registry, report: &mut Report) {
    let (mut outcomes, mut waived) = (HashMap::default(), Vec::new());
    for id in registry.entry_ids() {
        let entry = &registry[id];
        if entry.role() == Role::External || is_plainly_unambiguous(&entry.pattern.params) {
            continue;
        }
        // The text before the first parameter and after the last cannot decide the answer.
        let pieces = entry.pattern.pieces();
        let shape = pieces[1..pieces.len() - 1].to_vec();
        if *outcomes
            .entry(shape)
            .or_insert_with_key(|shape| matches!(ambiguous_key(shape, &[]), Outcome::Never))
        {
            continue;
        }
        let (name, noun) = (quoted(entry.name()), entry.noun());
        let finding = match ambiguous_key(&pieces, &registry.refused_by(id)) {
            Outcome::Never => continue,
            // Two sets of values that share a generation are only invalidated more often.
            _ if entry.scope().is_some()
                || entry
                    .declared
                    .waivers
                    .iter()
                    .any(|waiver| waiver.rule == "ambiguous-pattern") =>
            {
                waived.push(id);
                continue;
            }
            Outcome::Unknown => report.error(
                "ambiguous-pattern",
                &entry.pattern_span,
                format!("cannot prove that each {noun} of {name} has one meaning"),
            ),
            Outcome::Found(Witness { key, values }) => {
                let message =
                    format!("two sets of values give {name} the same {noun}, {}", quoted(&key));
                let finding = report.error("ambiguous-pattern", &entry.pattern_span, message);
                finding.witness = Some(key);
                finding.note(with_values(entry, &values[0])).note(with_values(entry, &values[1]))
            }
        };
        finding.entry(entry.name()).help("give a parameter a type that cannot hold the text after it, such as an integer or a `pattern`\nor, if it is built and never parsed, waive it: `allow: { ambiguous-pattern: the reason }`");
    }
    for id in waived {
        registry.entries[id.0].is_ambiguous = true;
    }
}

/// Whether a key can be read from left to right with only one parameter in doubt at a time. The
/// length of the text that it stands in then decides it.
fn is_plainly_unambiguous(params: &[Param]) -> bool {
    let (mut settled, mut open) = (Vec::new(), None::<&Param>);
    for param in params {
        if !settled.contains(&&param.name) && open.get_or_insert(param).name != param.name {
            return false;
        }
        let ended = open.take_if(|open| ends_before(open.rule, param.then.as_bytes().first()));
        settled.extend(ended.map(|param| &param.name));
    }
    true
}

/// Whether the byte after a parameter leaves no doubt about where the parameter ends.
fn ends_before(rule: Rule, next: Option<&u8>) -> bool {
    match rule {
        Rule::Uuid | Rule::Date => true,
        Rule::Int(_) => next.is_some_and(|byte| !byte.is_ascii_digit()),
        Rule::Text(text) => next.is_some_and(|&byte| !Charset::allows(text.charset, &[byte])),
        Rule::OneOf(values) => {
            next.is_some_and(|byte| values.iter().all(|value| !value.as_bytes().contains(byte)))
        }
    }
}
