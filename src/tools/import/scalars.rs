//! Texts and numbers, with their bounds.

use super::document::Node;
use super::pattern;
use super::schema::{Reader, Schema};
use super::yaml::Pair;
use crate::tools::draft::yaml_string;

const SAFE: i128 = (1 << 53) - 1;

/// Each integer type, with the formats that name it and its range.
const INTEGERS: [(&str, &[&str], i128, i128); 11] = [
    ("int", &[], -SAFE, SAFE),
    ("i64", &["int64", "int"], i64::MIN as i128, i64::MAX as i128),
    ("u64", &["uint64", "uint"], 0, u64::MAX as i128),
    ("i128", &["int128"], i128::MIN, i128::MAX),
    ("u128", &["uint128"], 0, i128::MAX),
    ("i32", &["int32"], i32::MIN as i128, i32::MAX as i128),
    ("u32", &["uint32"], 0, u32::MAX as i128),
    ("i16", &["int16"], i16::MIN as i128, i16::MAX as i128),
    ("u16", &["uint16"], 0, u16::MAX as i128),
    ("i8", &["int8"], i8::MIN as i128, i8::MAX as i128),
    ("u8", &["uint8"], 0, u8::MAX as i128),
];

/// A built-in type and its constraints.
type Scalar<'a> = (&'static str, Vec<Pair<'a>>);

/// Takes out the keywords that give `min_len` and `max_len`, which end in `noun`.
pub(super) fn lengths<'a>(schema: &mut Schema<'a>, noun: &str) -> Vec<Pair<'a>> {
    let length = |end| {
        let read = |it: &Node<'_>| u32::try_from(whole_bound(it, 1, false)?).ok();
        let (count, keyword) = schema.take_as(&format!("{end}{noun}"), read)?;
        Some(Pair::text(format!("{end}_len"), count, keyword))
    };
    ["min", "max"].into_iter().filter_map(length).collect()
}

pub(super) fn text<'a>(reader: &mut Reader<'a>, schema: &mut Schema<'a>) -> Scalar<'a> {
    let builtin = |format: &Node<'_>| match &*format.string()? {
        "uuid" => Some("uuid"),
        "date-time" => Some("timestamp"),
        "date" => Some("date"),
        _ => None,
    };
    if let Some((name, _)) = schema.take_as("format", builtin) {
        if let Some(pattern) = schema.take("pattern") {
            reader.lose(pattern, &format!("the type `{name}` has its own check"));
        }
        return (name, Vec::new());
    }
    let mut constraints = lengths(schema, "Length");
    if let Some((source, keyword)) = schema.take_as("pattern", Node::string) {
        constraints.push(Pair::text("pattern", yaml_string(&pattern::translate(&source)), keyword));
        // zod names a format beside the pattern that checks it.
        schema.take("format");
    }
    ("string", constraints)
}

/// The nearest value that a bound allows, where `step` is 1 for a minimum and -1 for a maximum.
fn whole_bound(bound: &Node<'_>, step: i128, is_exclusive: bool) -> Option<i128> {
    let number: f64 = bound.text.parse().ok()?;
    if number.fract() != 0.0 {
        return Some(if step > 0 { number.ceil() } else { number.floor() } as i128);
    }
    let whole = bound.text.parse().unwrap_or(number as i128);
    Some(if is_exclusive { whole.saturating_add(step) } else { whole })
}

/// Whether the schema lists its values, and they are all integers.
pub(super) fn lists_integers(schema: &Schema<'_>) -> bool {
    schema.values().is_some_and(|(_, all)| all.iter().all(|it| it.text.parse::<i128>().is_ok()))
}

pub(super) fn integer<'a>(schema: &mut Schema<'a>) -> Scalar<'a> {
    let mut bound = |name, exclusive_name, step| {
        let inclusive = schema.take_as(name, |it| whole_bound(it, step, false));
        let exclusive = schema.take_as(exclusive_name, |it| whole_bound(it, step, true));
        inclusive.into_iter().chain(exclusive).max_by_key(|it| it.0.saturating_mul(step))
    };
    let mut min = bound("minimum", "exclusiveMinimum", 1);
    let mut max = bound("maximum", "exclusiveMaximum", -1);
    if let Some((keyword, values)) = schema.values() {
        let mut values: Vec<i128> = values.iter().filter_map(|it| it.text.parse().ok()).collect();
        values.retain(|&it| min.is_none_or(|min| min.0 <= it) && max.is_none_or(|max| it <= max.0));
        values.sort_unstable();
        if let (Some(&first), Some(&last)) = (values.first(), values.last()) {
            (min, max) = (Some((first, keyword)), Some((last, keyword)));
            if values.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 1) {
                schema.take(&keyword.name);
            }
        }
    }
    let named = schema.take_as("format", |format| {
        let format = format.string()?;
        INTEGERS.into_iter().find(|(_, formats, ..)| formats.contains(&&*format))
    });
    let least = min.map_or(i64::MIN.into(), |it| it.0);
    let most = max.map_or(i64::MAX.into(), |it| it.0);
    let fitting = INTEGERS.into_iter().find(|&(.., min, max)| min <= least && most <= max);
    let (name, _, own_min, own_max) = named.map(|it| it.0).or(fitting).unwrap_or(INTEGERS[3]);
    let bounds =
        [("min", min.filter(|it| it.0 > own_min)), ("max", max.filter(|it| it.0 < own_max))];
    let pair =
        |(name, bound): (&str, Option<(i128, _)>)| bound.map(|it| Pair::text(name, it.0, it.1));
    (name, bounds.into_iter().filter_map(pair).collect())
}

pub(super) fn float<'a>(schema: &mut Schema<'a>) -> Scalar<'a> {
    schema.take("format");
    let mut bound = |setting, name, exclusive_name, next: fn(f64) -> f64| {
        let read = |it: &Node<'_>| it.text.parse::<f64>().ok();
        let inclusive = schema.take_as(name, read);
        let (bound, keyword) =
            inclusive.or_else(|| schema.take_as(exclusive_name, |it| read(it).map(next)))?;
        Some(Pair::text(setting, format!("{bound:?}"), keyword))
    };
    let min = bound("min", "minimum", "exclusiveMinimum", f64::next_up);
    let max = bound("max", "maximum", "exclusiveMaximum", f64::next_down);
    ("f64", min.into_iter().chain(max).collect())
}
