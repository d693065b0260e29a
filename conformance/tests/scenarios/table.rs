//! Keeps `typescript/catalogue.json` as the catalogue says, so that the npm package builds without Rust.

use keyplan_runtime::v3::catalogue::{Kind, Operation, Shape, scripts, table};
use serde_json::{Value, json};

fn shape(own: &Shape) -> Value {
    let debug = format!("{own:?}");
    let name = debug.split('(').next().unwrap();
    match own {
        Shape::Metered(parts) | Shape::Struct(parts) => {
            json!([
                name,
                Value::from_iter(parts.iter().map(|(name, part)| json!([name, shape(part)])))
            ])
        }
        Shape::Pair(first, second) => json!([name, shape(first), shape(second)]),
        Shape::Optional(item) | Shape::List(item) | Shape::Each(item) | Shape::PerItem(item) => {
            json!([name, shape(item)])
        }
        _ => name.into(),
    }
}

fn row(row: &Operation) -> Value {
    let mut fields = json!({
        "params": Value::from_iter(row.params.iter().map(|param| format!("{param:?}"))),
        "reply": shape(&row.reply),
        "words": row.words,
        "scriptWords": row.script.map(|(_, words)| words),
        "access": format!("{:?}", row.access),
        "isLookup": row.is_lookup,
        "isPaged": row.is_paged,
        "needsTtl": row.needs_ttl(),
        "ifEmpty": row.if_empty.map(|other| other.name),
        "waiting": row.waiting.map(|waiting| [waiting.blocking, waiting.put_back]),
    });
    fields.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != false);
    fields
}

fn kind(kind: Kind) -> (String, Value) {
    let fields = json!({
        "structure": kind.structure(),
        "read": Value::from_iter(kind.read_command().split(' ')),
        "contents": shape(&Shape::contents(kind)),
        "write": kind.write_command(),
    });
    (format!("{kind:?}"), fields)
}

fn script(script: &scripts::Script) -> (String, Value) {
    let fields = json!({ "parts": script.parts, "isReadOnly": script.is_read_only, "takesTtl": script.takes_ttl });
    (script.name.into(), fields)
}

/// Each item has one line.
fn section(name: &str, items: impl Iterator<Item = (String, Value)>) -> String {
    let lines = Vec::from_iter(items.map(|(name, fields)| format!("    \"{name}\": {fields}")));
    format!("  \"{name}\": {{\n{}\n  }}", lines.join(",\n"))
}

#[test]
fn typescript_has_the_catalogue_as_it_is() {
    use Kind::*;
    let rows = table::CONSTANTS.iter().zip(table::ALL).chain([(&"NO_ITEMS", &table::NO_ITEMS)]);
    let kinds = [
        String, Record, Map, Set, SortedSet, List, Meter, Stream, Channel, Limit, Lock, Scope,
        External,
    ];
    let sections = [
        section("rows", rows.map(|(&name, own)| (name.into(), row(own)))),
        section("kinds", kinds.into_iter().map(kind)),
        section("scripts", scripts::ALL.iter().copied().map(script)),
    ];
    let text = format!("{{\n{}\n}}\n", sections.join(",\n"));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../typescript/catalogue.json");
    if std::env::var("SNAPSHOTS").is_ok_and(|action| action == "overwrite") {
        std::fs::write(path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "run this with SNAPSHOTS=overwrite");
}
