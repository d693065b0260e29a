//! Proves that no two declarations can produce the same key.

use foldhash::{HashMap, HashSet};
use keyplan_runtime::Role;
use keyplan_runtime::codec::Charset;
use keyplan_runtime::key::Rule;

use super::search::{self, Outcome, Witness};
use super::{meetings, refused_by, shared_key};
use crate::diagnostic::Report;
use crate::model::{Entry, EntryId, Param, Registry, Yields, graph};
use crate::text::{list, quoted};

/// Past this many faults, more would only take time.
const MAX_REPORTED: usize = 100;

/// Reports overlaps and ambiguities, and settles which entries really yield to which.
pub(crate) fn check(registry: &mut Registry, report: &mut Report) {
    let mut contested = Vec::new();
    for channels in [false, true] {
        let ids = registry.ids_in(channels);
        let (pairs, complete) = candidates(registry, &ids);
        contested.extend(pairs.into_iter().filter(|&(a, b)| !settle_by_yielding(registry, a, b)));
        if !complete && contested.is_empty() {
            report
                .error("limit", &registry[ids[0]].pattern_span, "the patterns are too entangled to prove distinct")
                .help("begin them with distinct literal text, or give their parameters narrower types");
        }
    }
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
fn candidates(registry: &Registry, ids: &[EntryId]) -> (Vec<(EntryId, EntryId)>, bool) {
    let patterns: Vec<_> = ids.iter().map(|&id| registry[id].pattern.pieces()).collect();
    let is_external = |index: usize| registry[ids[index]].role == Role::External;
    let found = meetings(&patterns, None, |a, b| a != b && !(is_external(a) && is_external(b)));
    (found.pairs.into_iter().map(|(a, b)| (ids[a], ids[b])).collect(), found.is_complete)
}

fn declares_yield(entry: &Entry, other: EntryId) -> bool {
    match &entry.declared_yields {
        Yields::All => true,
        Yields::To(others) => others.contains(&other),
    }
}

/// Records that one of a pair yields to the other. Gives whether one does.
fn settle_by_yielding(registry: &mut Registry, a: EntryId, b: EntryId) -> bool {
    let yielding: Vec<_> = [(a, b), (b, a)]
        .into_iter()
        .filter(|&(from, to)| declares_yield(&registry[from], to))
        .collect();
    // A catch-all meets thousands of entries, and yielding in vain costs it nothing.
    let is_catch_all = matches!(yielding[..], [(from, to)] if matches!(registry[from].declared_yields, Yields::All)
        && matches!(&registry[to].declared_yields, Yields::To(others) if others.is_empty()));
    let can_meet = || {
        !matches!(
            shared_key(&registry[a].pattern.pieces(), &registry[b].pattern.pieces(), &[]),
            Outcome::Never
        )
    };
    if !yielding.is_empty() && (is_catch_all || can_meet()) {
        yielding.iter().for_each(|&(from, to)| registry.entries[from.0].yields_to.push(to));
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

/// Reports a key that both entries can produce. Gives whether there may be one.
fn check_pair(registry: &Registry, a: EntryId, b: EntryId, report: &mut Report) -> bool {
    let (first, second) = (&registry[a], &registry[b]);
    let refused = [refused_by(registry, a), refused_by(registry, b)].concat();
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
    finding.entry(wide.name()).help(match wide.pattern.params.is_empty() {
        true => "change one of the patterns".into(),
        false => format!(
            "give a parameter a narrower type, or add `yields_to: [{}]` to {}",
            narrow.name(),
            quoted(wide.name())
        ),
    });
    true
}

fn with_values(entry: &Entry, values: &[String]) -> String {
    let values: Vec<_> = entry
        .pattern
        .params
        .iter()
        .zip(values)
        .map(|(param, value)| format!("{} = {}", param.name, quoted(value)))
        .collect();
    if values.is_empty() { "as it stands".into() } else { format!("with {}", values.join(", ")) }
}

fn check_ambiguity(registry: &Registry, report: &mut Report) {
    let mut outcomes = HashMap::default();
    for id in registry.entry_ids() {
        let entry = &registry[id];
        let params = &entry.pattern.params;
        if entry.role == Role::External || params.iter().rev().skip(1).all(ends_plainly) {
            continue;
        }
        // The text before the first parameter and after the last cannot decide the answer.
        let pieces = entry.pattern.pieces();
        let shape = pieces[1..pieces.len() - 1].to_vec();
        if *outcomes
            .entry(shape)
            .or_insert_with_key(|shape| matches!(search::ambiguous_key(shape, &[]), Outcome::Never))
        {
            continue;
        }
        let (name, noun) = (quoted(entry.name()), entry.noun());
        let finding = match search::ambiguous_key(&pieces, &refused_by(registry, id)) {
            Outcome::Never => continue,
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
        finding.entry(entry.name()).help("give a parameter a type that cannot hold the text after it, such as an integer or a `pattern`");
    }
}

/// Whether the text after a parameter leaves no doubt about where the parameter ends.
fn ends_plainly(param: &Param) -> bool {
    let next = param.then.as_bytes().first();
    match param.rule {
        Rule::Uuid | Rule::Date => true,
        Rule::Int(_) => next.is_some_and(|byte| !byte.is_ascii_digit()),
        Rule::Text(text) => next.is_some_and(|&byte| !Charset::allows(text.charset, &[byte])),
        Rule::OneOf(values) => {
            next.is_some_and(|byte| values.iter().all(|value| !value.as_bytes().contains(byte)))
        }
    }
}
