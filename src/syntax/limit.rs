//! Reads a limit's settings.

use keyplan_runtime::Rate;

use super::fields::table::IF_DOWNS;
use super::read::Fields;
use super::yaml::Node;
use crate::diagnostic::Report;
use crate::model::Limit;

/// Lua and JavaScript count exactly up to a few thousand times this.
const MAX_COUNT: u64 = 1_000_000_000_000;

/// `rate` is the node of that field, if there is one.
pub(super) fn read(rate: Option<&Node>, fields: Fields<'_>, report: &mut Report) -> Limit {
    let rate = rate.and_then(|node| self::rate(node, fields, report));
    Limit {
        rate: rate.unwrap_or(Rate::Caller),
        if_down: fields.get("if_down").and_then(|node| node.word(&IF_DOWNS, report)),
    }
}

fn rate(node: &Node, fields: Fields<'_>, report: &mut Report) -> Option<Rate> {
    if node.is("caller") {
        if let Some(burst) = fields.pair("burst") {
            report
                .error("invalid-rate", &burst.span, "the caller sets this limit's rate")
                .help("a burst is part of the rate, so the caller passes it too; remove `burst`");
        }
        return Some(Rate::Caller);
    }
    let burst = fields.get("burst").and_then(|node| count(node, report));
    let Some((units, period)) = node.scalar().and_then(|text| text.split_once('/')) else {
        node.expected("a rate", report).help("write it like `100/1m`, or write `caller`");
        return None;
    };
    let period = match period.trim() {
        unit if unit.starts_with(char::is_alphabetic) => node.part(&format!("1{unit}")),
        period => node.part(period),
    };
    let (count, per) = (count(&node.part(units.trim()), report), period.duration(report));
    Some(Rate::Fixed { count: count?, per: per?, burst })
}

fn count(node: &Node, report: &mut Report) -> Option<u64> {
    let count = node.count(1, report)?;
    if count > MAX_COUNT {
        report
            .error("invalid-rate", &node.span, "a limit counts up to 1,000,000,000,000")
            .help("count in larger units");
    }
    Some(count)
}
