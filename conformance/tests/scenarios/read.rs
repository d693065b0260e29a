//! Reads the files of `conformance/scenarios`, whose README has the format.

use std::path::Path;
use std::time::Duration;

use granit_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

pub struct Scenario {
    pub title: String,
    pub steps: Vec<String>,
}

/// The words that a title must have, if only some scenarios are to run.
pub fn filter() -> Option<String> {
    std::env::var("KEYPLAN_SCENARIO").ok()
}

pub fn scenarios() -> Vec<Scenario> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    let mut scenarios = Vec::new();
    for path in folder.read_dir().unwrap().map(|file| file.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let file = yaml(&std::fs::read_to_string(&path).unwrap());
            for (title, steps) in file.as_object().unwrap() {
                let title = format!("{}: {title}", path.file_name().unwrap().display());
                scenarios.extend(runs(&title, &text(steps)));
            }
        }
    }
    scenarios.retain(|scenario| scenario.title.contains(&filter().unwrap_or_default()));
    scenarios
}

fn runs(title: &str, text: &str) -> Vec<Scenario> {
    let lines = text.lines().filter(|line| !line.starts_with('#') && *line != "only rust");
    let (tables, steps): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("with "));
    let mut rows = Vec::from_iter(tables.iter().flat_map(|line| line[5..].split(" | ")));
    rows.resize(rows.len().max(1), "");
    let run = |row: &str| {
        let put = |step: String, (cell, n): (&str, u8)| step.replace(&format!("${n}"), cell);
        let fill = |step: &&str| row.split("; ").zip(1..).fold(step.to_string(), put);
        Scenario { title: format!("{title} ({row})"), steps: steps.iter().map(fill).collect() }
    };
    rows.into_iter().map(run).collect()
}

/// Writes out each `<first..last: text>`.
pub fn expand(step: &str) -> String {
    let repeat = |piece: &str| {
        let (inside, rest) = piece.split_once('>')?;
        let (range, text) = inside.split_once(": ").unwrap_or((inside, "#"));
        let (first, last) = range.split_once("..")?;
        let numbers = first.parse::<u32>().ok()?..=last.parse().ok()?;
        Some(Vec::from_iter(numbers.map(|n| text.replace('#', &n.to_string()))).join(", ") + rest)
    };
    let mut pieces = step.split('<');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |step, piece| step + &repeat(piece).unwrap_or(format!("<{piece}")))
}

/// A scalar without quotes is what JSON would take it for, or else text.
pub fn yaml(source: &str) -> Value {
    let mut open = vec![Vec::new()];
    for event in Parser::new_from_str(source) {
        let value = match event.unwrap_or_else(|error| panic!("{source}: {error}")).0 {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } => {
                serde_json::from_str(&value).unwrap_or(value.as_ref().into())
            }
            Event::Scalar { value, .. } => value.as_ref().into(),
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd { .. } => Value::Array(open.pop().unwrap()),
            Event::MappingEnd { .. } => {
                let parts = open.pop().unwrap();
                parts.chunks(2).map(|pair| (text(&pair[0]), pair[1].clone())).collect()
            }
            _ => continue,
        };
        open.last_mut().unwrap().push(value);
    }
    open.remove(0).pop().unwrap_or_default()
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads a scalar as a number or an id.
pub fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(value: &Value) -> T {
    text(value).replace(".nan", "NaN").parse().unwrap()
}

pub fn millis(value: &Value) -> Duration {
    Duration::from_secs_f64(parse::<f64>(value) / 1000.0)
}

/// The words of a command by hand.
pub fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (place, piece) in line.split('\'').enumerate() {
        if place % 2 == 1 {
            words.push(piece);
        } else {
            words.extend(piece.split_whitespace().map(|word| word.trim_end_matches(',')));
        }
    }
    words
}

/// The bounds of `1..5` or `~1h`.
fn bounds(text: &str) -> Option<(f64, f64)> {
    let number = |text: &str| {
        let units = [("s", 1e3), ("m", 60e3), ("h", 3600e3), ("", 1.0)];
        let scaled = |(unit, size)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size);
        units.into_iter().find_map(scaled)
    };
    match text.split_once("..") {
        Some((low, high)) => number(low).zip(number(high)),
        None => number(text.strip_prefix('~')?).map(|high| ((high - 60e3).max(1.0), high)),
    }
}

pub fn matches(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        _ if expected == "_" => true,
        (Value::Array(found), Value::Array(all)) => {
            found.len() == all.len() && found.iter().zip(all).all(|(a, b)| matches(a, b))
        }
        (Value::Array(_), Value::Object(expected)) if expected.contains_key("any_order") => {
            let sorted = |list: &Value| {
                let mut items = items(list).to_vec();
                items.sort_by_cached_key(text);
                Value::Array(items)
            };
            matches(&sorted(found), &sorted(&expected["any_order"]))
        }
        (Value::Object(fields), Value::Object(expected)) => {
            let is_open = expected.contains_key("..") || expected.contains_key("error");
            let has = |(name, value): (&String, &Value)| match name.as_str() {
                ".." => true,
                "says" => text(&found[name]).contains(&text(value)),
                _ => fields.get(name).is_some_and(|field| matches(field, value)),
            };
            (is_open || fields.len() == expected.len()) && expected.iter().all(has)
        }
        (Value::Null, _) | (_, Value::Null) => found == expected,
        (Value::Number(score), Value::Number(_)) if score.is_f64() => {
            found.as_f64() == expected.as_f64()
        }
        _ => match bounds(&text(expected)) {
            Some((low, high)) => text(found).parse().is_ok_and(|n| (low..=high).contains(&n)),
            None => text(found) == text(expected),
        },
    }
}
