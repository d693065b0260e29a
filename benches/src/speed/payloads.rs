//! Decoding and encoding JSON.

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::timing::{compare, cycle};
use crate::{layouts, shapes};

/// Calls `$each!(case, Type, samples)` for every shape.
macro_rules! for_each_shape {
    ($each:ident) => {
        $each!("tiny record", Seen, several(32, samples::seen));
        $each!("record, absent optionals", Session, several(32, samples::session));
        $each!("list of records", Order, several(32, |random| samples::order(random, 15)));
        $each!("list of records", Order, several(1, |random| samples::order(random, 10_500)));
        $each!("union", Event, several(32, samples::event));
        $each!("map", Counters, several(32, samples::counters));
        $each!("floats", Readings, several(32, samples::readings));
        $each!("escapes", Article, several(32, samples::escaped_article));
        $each!("Chinese text", Article, several(32, samples::chinese_article));
    };
}

fn label(case: &str, documents: &[Vec<u8>]) -> String {
    match documents.iter().map(Vec::len).sum::<usize>() / documents.len() {
        size @ ..1000 => format!("{case}, {size} B"),
        size @ ..1_000_000 => format!("{case}, {:.1} KB", size as f64 / 1e3),
        size => format!("{case}, {:.1} MB", size as f64 / 1e6),
    }
}

pub fn decode() {
    macro_rules! against {
        ($case:expr, $type:ident, $documents:expr, $peer:literal, $parse:ident, $target:expr) => {{
            assert!($documents.iter().all(|json| shapes::$type::from_json(json).is_ok()
                && peers::$type::$parse(json).is_some()));
            let (mut a, mut b) = (cycle(&$documents), cycle(&$documents));
            compare(
                &$case,
                $peer,
                $target,
                || shapes::$type::from_json(a()),
                || peers::$type::$parse(b()),
            );
        }};
    }
    macro_rules! each {
        ($case:literal, $type:ident, $samples:expr) => {{
            let values = $samples;
            let compact: Vec<_> = values.iter().map(|value| value.to_json().unwrap()).collect();
            let target = if $case == "list of records" { 2.5 } else { 2.0 };
            against!(label($case, &compact), $type, compact, "serde_json", from_serde_json, 2.5);
            against!(label($case, &compact), $type, compact, "sonic-rs", from_sonic, target);
            for (layout, documents) in layouts::all(&values) {
                let case = label(&format!("{}, {layout}", $case), &documents);
                against!(case, $type, documents, "sonic-rs", from_sonic, 2.0);
            }
        }};
    }
    for_each_shape!(each);
}

pub fn encode() {
    macro_rules! each {
        ($case:literal, $type:ident, $samples:expr) => {{
            let ours = $samples;
            let documents: Vec<_> = ours.iter().map(|value| value.to_json().unwrap()).collect();
            let theirs: Vec<_> =
                documents.iter().map(|json| peers::$type::from_sonic(json).unwrap()).collect();
            let (mut a, mut b) = (cycle(&ours), cycle(&theirs));
            compare(
                &label($case, &documents),
                "sonic-rs",
                2.0,
                || a().to_json(),
                || b().to_sonic(),
            );
        }};
    }
    for_each_shape!(each);
}
