//! Reads how long an entry's data lives: `ttl`, `retain` and a stream's `groups`.

use std::time::Duration;

use keyplan_runtime::{Retain, Ttl};

use super::fields::table::{GROUP, RETAIN, STARTS, TTL};
use super::read::Fields;
use super::yaml::{Node, Pair};
use super::{declaration, spanned};
use crate::diagnostic::Report;
use crate::model::{Definition, Field, Group, Item, Spanned, Type, Types};
use crate::text::quoted;

/// Takes the place of a TTL that could not be read. No lint fires on it.
pub(super) const STAND_IN: Ttl = Ttl::Fixed(Duration::from_secs(3600));
const RETRY_AFTER: Duration = Duration::from_secs(30);
const MAX_ATTEMPTS: u32 = 16;
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub(super) fn ttl(node: &Node, report: &mut Report) -> Option<Ttl> {
    if !node.is_mapping() {
        return Some(node.duration_or_none(report)?.map_or(Ttl::None, Ttl::Fixed));
    }
    let fields = node.fields(&TTL, report)?;
    let optional = fields.flag("optional", report) == Some(true);
    let max = fields
        .require("max", (&node.span, "this `ttl`"), "24h", report)?
        .duration_or_none(report)?;
    let default = fields.get("default").and_then(|node| {
        let default = node.duration(report)?;
        if max.is_some_and(|max| default > max) {
            report
                .error("invalid-ttl", &node.span, "the `default` is longer than the `max`")
                .help("shorten the `default`, or raise the `max`");
        }
        Some(default)
    });
    Some(Ttl::Caller { max, optional, default })
}

/// A whole percentage that leaves some of a TTL.
pub(super) fn jitter(node: &Node, report: &mut Report) -> Option<u8> {
    let number = node.scalar().and_then(|text| text.trim().strip_suffix('%'));
    let percent = number.and_then(|number| number.trim().parse().ok()).filter(|&n| n < 100);
    if percent.is_none() {
        node.expected("a whole percentage below 100", report).help("write it like `10%`");
    }
    percent
}

/// What is retained, and whether trimming is lossy.
pub(super) fn retain(node: &Node, report: &mut Report) -> Option<(Retain, bool)> {
    if node.is("all") {
        return Some((Retain::All, false));
    }
    let fields = if node.is_mapping() { node.fields(&RETAIN, report)? } else { Fields::NONE };
    let retain = match (fields.get("len"), fields.get("age")) {
        (Some(len), None) => Retain::Len(len.count(1, report)?),
        (None, Some(age)) => Retain::Age(age.duration(report)?),
        _ => {
            node.expected("`all`, or one of `len` and `age`", report)
                .help("write `retain: all`, `retain: { len: 100000 }` or `retain: { age: 7d }`");
            return None;
        }
    };
    Some((retain, fields.flag("lossy", report) == Some(true)))
}

pub(super) fn groups(node: &Node, report: &mut Report) -> Vec<Group> {
    if let Some(name) =
        node.items().first().and_then(Node::scalar).filter(|name| !name.contains([':', '：']))
    {
        let example = quoted(&format!("groups: {{ {name}: {{}} }}"));
        node.expected("a mapping", report)
            .help(format!("give each group its settings, even if it has none: {example}"));
        return Vec::new();
    }
    let pairs = node.mapping(report).unwrap_or(Fields::NONE).pairs;
    let group = |pair: &Pair| {
        let fields = pair.value.fields(&GROUP, report)?;
        let max_attempts = fields.get("max_attempts").and_then(|node| node.count(1, report));
        Some(Group {
            declared: declaration(pair, fields, Item::Group, report),
            service: fields
                .get("service")
                .and_then(|node| spanned(node, report))
                .filter(|name| !name.text.is_empty()),
            retry_after: fields
                .get("retry_after")
                .and_then(|node| node.duration(report))
                .unwrap_or(RETRY_AFTER),
            max_attempts: max_attempts
                .map_or(MAX_ATTEMPTS, |count| count.try_into().unwrap_or(u32::MAX)),
            timeout: fields
                .get("timeout")
                .and_then(|node| node.duration_or_none(report))
                .unwrap_or(Some(TIMEOUT)),
            starts_at_new: fields.get("start").and_then(|node| node.word(&STARTS, report))
                == Some(true),
            ordered_by: fields.get("ordered_by").and_then(|node| spanned(node, report)),
        })
    };
    pairs.iter().filter_map(group).collect()
}

/// The order goes by the bytes of one Redis field, so each event must have it, in one spelling.
pub(super) fn check_ordered_by(name: &Spanned, event: &Type, types: &Types, report: &mut Report) {
    let definition = types.definition(event).filter(|_| types.has_flat_form(event));
    let records = definition.map_or(Vec::new(), Definition::records);
    let is_named = |field: &&Field| field.name() == name.text;
    let found: Vec<_> =
        records.iter().filter_map(|record| record.fields.iter().find(is_named)).collect();
    let is_scalar = |field: &&Field| {
        let is_nested =
            matches!(types.resolve(&field.ty), Type::List(..) | Type::Map(..) | Type::Json);
        !is_nested && matches!(types.definition(&field.ty), None | Some(Definition::Enum(_)))
    };
    let help = if records.is_empty() {
        "only a record, or a union with a tag, has fields to order by"
    } else if found.is_empty() {
        let names = records.iter().flat_map(|record| &record.fields).map(Field::name);
        let finding = report.unknown_name("invalid-order", "field", &name.span, &name.text, names);
        finding.help.get_or_insert_with(|| "`ordered_by` names a field of the event".into());
        return;
    } else if found.len() < records.len() {
        "some variants lack it, so their events would have no place in the order"
    } else if !found.iter().all(|field| field.is_required()) {
        "an event may leave it out; make it required, with no `default`"
    } else if !found.iter().all(is_scalar) {
        "equal values of its type can be written differently; use a field such as an id"
    } else {
        return;
    };
    let message = format!("the group cannot be ordered by {}", quoted(&name.text));
    report.error("invalid-order", &name.span, message).help(help);
}
