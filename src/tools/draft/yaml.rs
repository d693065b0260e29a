//! Writes the draft.

use std::fmt::Write;
use std::time::Duration;

use keyplan_runtime::Spec;

use super::facts::{Facts, ValueKind};
use super::sketch::Sketch;
use crate::model::{Item, Structure};
use crate::targets::Language;
use crate::targets::rust::Rust;
use crate::text::{count, duration, visible_json};
use crate::tools::live::shape::Variable;

const INTRODUCTION: &str = "\
# yaml-language-server: $schema=registry.schema.json
#
# A draft from the keys of a live server. Check each line that says `guess`.
# Then change `kv` to `cache` or `meter` where that is what it is, say where the truth lives in
# `source`, and declare the shapes of the values under `types`. Channels leave no keys: add them.
version: 1
name: draft
";

/// TTLs that people choose, in seconds. What is left of one is rounded up to the next.
const USUAL_TTLS: [u64; 22] = [
    1, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400, 172_800,
    259_200, 604_800, 1_209_600, 2_592_000, 7_776_000, 31_536_000,
];

/// Without `facts`, each entry gets stand-ins, which is enough to check the patterns.
pub(super) fn registry(sketches: &[Sketch], facts: &[Facts], unowned: u64) -> String {
    let mut yaml = INTRODUCTION.to_owned();
    if unowned > 0 {
        let _ = writeln!(
            yaml,
            "\n# Left out: {} that are not UTF-8, are keyplan's own, or came during the scan.",
            count(unowned as usize, "key")
        );
    }
    yaml += "\nentries:";
    for (index, sketch) in sketches.iter().enumerate() {
        yaml += &entry(sketch, facts.get(index).unwrap_or(&Facts::default()));
    }
    if sketches.is_empty() { yaml + " {}\n" } else { yaml }
}

/// A JSON string is a YAML string too.
fn quoted(text: &str) -> String {
    visible_json(&serde_json::Value::from(text).to_string())
}

fn entry(sketch: &Sketch, facts: &Facts) -> String {
    let structure = sketch.structure.filter(|_| !facts.is_irregular);
    let role = match structure {
        None => {
            "external # guess: the keys have several structures, or fields that a map cannot hold"
        }
        Some(Structure::Stream) => "stream",
        Some(_) => "kv # guess",
    };
    let params: Vec<_> = sketch
        .params()
        .into_iter()
        .filter_map(|(name, variable)| Some(format!("{name}: {}", param_type(variable)?)))
        .collect();
    let guess = if sketch.params().is_empty() {
        "guess that no part varies, from "
    } else {
        "guess, from "
    };
    let mut lines = vec![
        format!("role: {role}"),
        format!(
            "key: {} # {guess}{}",
            quoted(&sketch.pattern()),
            count(facts.keys as usize, "key")
        ),
    ];
    lines.extend(
        (!params.is_empty()).then(|| format!("params: {{ {} }} # guess", params.join(", "))),
    );
    lines.extend(
        (!sketch.yields_to.is_empty())
            .then(|| format!("yields_to: [{}]", sketch.yields_to.join(", "))),
    );
    lines.extend(structure.map(|structure| storage(structure, facts)).unwrap_or_default());
    format!(
        "\n  {}:\n{}",
        sketch.name,
        lines.iter().map(|line| format!("    {line}\n")).collect::<String>()
    )
}

/// `None` for a `segment`, which is the default.
fn param_type(variable: Variable) -> Option<&'static str> {
    match variable {
        Variable::Number => Some("u64"),
        Variable::Uuid => Some("uuid"),
        Variable::Date => Some("date"),
        Variable::Text => Some("string"),
        Variable::Email | Variable::Address | Variable::Token | Variable::Name => None,
    }
}

fn storage(structure: Structure, facts: &Facts) -> Vec<String> {
    let item = match facts.kind {
        ValueKind::Integer => "i64",
        ValueKind::Json => "json",
        ValueKind::Text => "string",
        ValueKind::Unseen | ValueKind::Bytes => "bytes",
    };
    let (is_stream, is_flat) =
        (structure == Structure::Stream, matches!(structure, Structure::Stream | Structure::Hash));
    let longest = facts.longest_ttl.map(round_up).map(duration);
    let ttl = match (&longest, facts.has_lasting_keys) {
        (None, _) => "none".into(),
        (Some(ttl), false) => format!("{ttl} # guess: the longest that was left, rounded up"),
        (Some(ttl), true) => {
            format!("{{ max: {ttl}, optional: true }} # guess: only some keys expire")
        }
    };
    let retain = longest
        .as_ref()
        .map_or("all # guess".into(), |ttl| format!("{{ age: {ttl}, lossy: true }} # guess"));
    let mut taken = foldhash::HashSet::default();
    let group =
        |(number, name): (usize, &String)| match taken.insert(Rust.derive(name, Item::Group)) {
            true => format!("{}: {{}}", quoted(name)),
            false => format!("{}: {{ rust_name: GROUP_{number} }}", quoted(name)),
        };
    let groups: Vec<_> = facts.groups.iter().enumerate().map(group).collect();
    let lines = [
        (!is_stream && structure != Structure::String)
            .then(|| format!("structure: {}", structure.name())),
        Some(format!(
            "value: {} # guess",
            if is_flat { format!("map<{item}>") } else { item.into() }
        )),
        (facts.largest_value > Spec::DEFAULT_MAX_SIZE as u64)
            .then(|| "max_size: 512MiB # guess".into()),
        (!is_stream || longest.is_some()).then(|| format!("ttl: {ttl}")),
        is_stream.then(|| format!("retain: {retain}")),
        (!groups.is_empty()).then(|| format!("groups: {{ {} }}", groups.join(", "))),
    ];
    lines.into_iter().flatten().collect()
}

fn round_up(left: Duration) -> Duration {
    const YEAR: u64 = 31_536_000;
    let seconds = left.as_millis().div_ceil(1000) as u64;
    Duration::from_secs(
        USUAL_TTLS
            .into_iter()
            .find(|&usual| usual >= seconds)
            .unwrap_or(seconds.div_ceil(YEAR).min(1000) * YEAR),
    )
}
