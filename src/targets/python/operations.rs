//! The classes that give an entry's keys their operations, from the catalogue.

use keyplan_runtime::Ttl;
use keyplan_runtime::v3::catalogue::{Facts, Kind, Operation, Param, table};

use super::names;
use super::printer::{Printer, string};
use super::signature::{self, Signature, is_separator};
use crate::model::{Entry, Type, Wire};

const NEVER: &str = "_typing.Never";

/// The bases of a key's class, and those that it has only with a TTL or a rate.
pub(super) fn bases(printer: &Printer<'_>, entry: &Entry) -> (Vec<String>, Vec<String>) {
    let (facts, ready_class) = (printer.registry.facts(entry), names::ready_class(entry));
    let waits = |row: &Operation| {
        let needs_ttl = row.needs_ttl() && row.name != "get_or_load_with_ttl";
        let needs_more =
            if entry.has_caller_rate() { row.params == [Param::Cost] } else { needs_ttl };
        ready_class.is_some() && needs_more
    };
    let (mut plain, mut ready) = (Vec::new(), Vec::new());
    let rows = table::ALL.iter().zip(table::CONSTANTS).filter(|(row, _)| row.applies_to(&facts));
    for (row, constant) in rows {
        let class = signature::by_hand(row).map_or_else(|| generated(row, constant), str::to_owned);
        if !class.is_empty() {
            let base = format!("_kp.{}", fill(&class, printer, entry, &facts));
            if waits(row) { &mut ready } else { &mut plain }.push(base);
        }
    }
    let taker = match facts.ttl {
        _ if entry.has_caller_rate() => Some("TakesRate"),
        Ttl::Caller { optional: true, .. } => Some("TakesOptionalTtl"),
        Ttl::Caller { .. } => Some("TakesTtl"),
        _ => None,
    };
    let result = string(&ready_class.unwrap_or_else(|| names::key_class(entry)));
    plain.extend(taker.map(|taker| format!("_kp.{taker}[{result}]")));
    (plain, ready)
}

fn generated(row: &Operation, constant: &str) -> String {
    let (class, variables) = (signature::class(constant), Signature::of(row).variables());
    if variables.is_empty() { class } else { format!("{class}[{}]", variables.join(", ")) }
}

/// Whether members with different bytes can read as one value, so that a read returns a `Member`.
pub(super) fn has_spellings(printer: &Printer<'_>, entry: &Entry) -> bool {
    let types = &printer.registry.types;
    entry.has_members()
        && entry.value().is_some_and(|own| !types.has_one_spelling(&own.ty, own.as_json))
}

/// Puts the entry's types in place of the variables.
fn fill(class: &str, printer: &Printer<'_>, entry: &Entry, facts: &Facts) -> String {
    let item = entry
        .value()
        .map(|value| if let Wire::Items(item) = &value.wire { item } else { &value.ty });
    let value = item.map_or_else(|| printer.builtin("int"), |ty| printer.ty(ty));
    let member =
        if has_spellings(printer, entry) { format!("_kp.Member[{value}]") } else { value.clone() };
    let scored = |member: &str| printer.tuple(&[member.into(), printer.builtin("float")]);
    let (written, read) = match facts.kind {
        Kind::Map => {
            (format!("_abc.Mapping[{}, {value}]", printer.builtin("str")), printer.dict(&value))
        }
        Kind::Set | Kind::List => (format!("_abc.Iterable[{value}]"), printer.list(&member)),
        Kind::SortedSet => {
            (format!("_abc.Iterable[{}]", scored(&value)), printer.list(&scored(&member)))
        }
        _ => (value.clone(), value.clone()),
    };
    // A whole collection is never `None`, even if its items can be.
    let is_of_whole =
        facts.kind.is_collection() && (class.contains("GetOrLoad") || class.contains("Readable"));
    let can_be_none = matches!(item, Some(Type::Optional(_))) && !is_of_whole;
    let absent = if can_be_none { "_kp.Missing" } else { "None" };
    let only_if = |holds: bool, ty: String| if holds { ty } else { NEVER.into() };
    let groups = Vec::from_iter(entry.groups().iter().map(|group| string(&group.declared.name)));
    let class = if entry.default().is_some() { class.replace(" | D", "") } else { class.into() };
    let fill_word = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let filled = match word {
            "K" => string(&names::key_class(entry)),
            "V" => value.clone(),
            "M" => member.clone(),
            "C" => written.clone(),
            "R" => read.clone(),
            "A" => absent.into(),
            "D" => only_if(entry.default().is_none(), absent.into()),
            "N" => only_if(facts.is_whole_collection(), "_kp.NotCached".into()),
            "G" => format!("_typing.Literal[{}]", groups.join(", ")),
            "I" => only_if(facts.has_receipts, printer.builtin("str")),
            _ => word.into(),
        };
        filled + &piece[word.len()..]
    };
    class.split_inclusive(is_separator).map(fill_word).collect()
}
