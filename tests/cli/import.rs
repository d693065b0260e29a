//! `keyplan import`. `tests/schemas` has what zod 4.6, TypeBox 0.34, pydantic 2.14 and schemars 1 export.

use std::fs;
use std::path::Path;
use std::process::Command;

use keyplan::Registry;
use serde_json::{Value, json};

use crate::support::{Project, ROOT, Run, assert_matches_file};

const EXPORTS: [(&str, &str); 5] = [
    ("zod", "Order"),
    ("zod-output", "Order"),
    ("typebox", "Post"),
    ("pydantic", "Account"),
    ("schemars", "Job"),
];

/// Prints whether Ajv accepts each value. The formats are those of the exports.
const VALIDATE: &str = r"
const { Ajv2020 } = require('ajv/dist/2020');
const [schema, values] = JSON.parse(require('fs').readFileSync(process.argv[1]));
const within = (min, max) => ({ type: 'number', validate: (it) => min <= it && it <= max });
const formats = {
  uuid: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/, date: /^\d{4}-\d\d-\d\d$/, 'date-time': /^[\d-]{10}T/,
  int32: within(-(2 ** 31), 2 ** 31 - 1), uint32: within(0, 2 ** 32 - 1),
};
const isValid = new Ajv2020({ strict: false, logger: false, formats }).compile(schema);
console.log(JSON.stringify(values.map((value) => isValid(value))));
";

struct Imported {
    yaml: String,
    /// The JSON pointer of each thing that is not carried over, with the reason.
    losses: Vec<(String, String)>,
    /// Its channel `probe` has the root's type.
    registry: Registry,
}

impl Imported {
    fn new(schema: &str, root: &str) -> Self {
        let project = Project::with(&format!(
            "version: 1\nname: t\ninclude: [types.yaml]\n\
             entries: {{ probe: {{ role: pubsub, channel: probe, value: {root}, encoding: json }} }}"
        ));
        let report =
            project.write("a.json", schema).run("import a.json --format json").exits(0).json();
        let loss = |finding: &Value| {
            let pointer = finding["message"].as_str().unwrap().split('`').nth(1).unwrap();
            (pointer[1..].to_owned(), finding["notes"][0].as_str().unwrap().to_owned())
        };
        let yaml = report["yaml"].as_str().unwrap().to_owned();
        project.write("schema/types.yaml", &yaml).run("gen --rust a.rs --typescript a.ts").exits(0);
        Self {
            yaml,
            losses: report["findings"].as_array().unwrap().iter().map(loss).collect(),
            registry: Registry::load(project.path("schema/registry.yaml")).unwrap().0,
        }
    }

    fn accepts(&self, value: &Value) -> bool {
        let probe = self.registry.explain_channel("probe").unwrap();
        probe.check_value(value.to_string().as_bytes()).is_ok()
    }

    /// `schema` as it would be without what is not carried over.
    fn carried_over(&self, mut schema: Value) -> Value {
        for (pointer, why) in &self.losses {
            let (owner, name) = pointer.rsplit_once('/').unwrap();
            if why.contains("tag is required") {
                schema.pointer_mut(owner.trim_end_matches("/properties")).unwrap()["required"] =
                    json!([name]);
            } else {
                schema.pointer_mut(owner).unwrap().as_object_mut().unwrap().remove(name);
            }
        }
        schema
    }
}

fn export(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/tests/schemas/{name}.json")).unwrap()
}

fn ajv_accepts(schema: &Value, values: &[&Value]) -> Vec<bool> {
    let project = Project::empty();
    project.write("input.json", json!([schema, values]).to_string());
    let mut node = Command::new("node");
    node.current_dir(format!("{ROOT}/typescript"))
        .args(["-e", VALIDATE])
        .arg(project.path("input.json"));
    serde_json::from_value(Run::of(&mut node).exits(0).json()).unwrap()
}

/// The pointer of each part of `value`.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|index: u8| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = |(name, child)| pointers(child).into_iter().map(move |it| format!("/{name}{it}"));
    children.into_iter().flat_map(below).chain([String::new()]).collect()
}

/// Sets the part of `value` at `pointer`, or removes it.
fn with(value: &Value, pointer: &str, part: Option<Value>) -> Value {
    let (mut changed, (owner, name)) = (value.clone(), pointer.rsplit_once('/').unwrap());
    match (changed.pointer_mut(owner).unwrap(), part) {
        (Value::Object(members), Some(part)) => _ = members.insert(name.into(), part),
        (Value::Object(members), None) => _ = members.remove(name),
        (Value::Array(items), Some(part)) => match name.parse::<usize>() {
            Ok(index) => items[index] = part,
            Err(_) => items.push(part),
        },
        (Value::Array(items), None) => _ = items.pop(),
        _ => {}
    }
    changed
}

/// A random walk from `sample`, one change at a time. Each value comes with the spelling that the
/// imported types read alike.
fn mutants(imported: &Imported, sample: &Value, count: usize) -> Vec<(Value, Value)> {
    let mut random = fastrand::Rng::with_seed(1);
    let atoms = json!([
        null,
        [],
        {},
        true,
        -1,
        0,
        1,
        2,
        3,
        4,
        0.5,
        2.5,
        2.75,
        99,
        100,
        255,
        256,
        500,
        501,
        65536,
        2_147_483_648_u64,
        4_294_967_296_u64,
        "",
        "é😀é😀",
        "AB-12\n",
        "xAB-12",
        "c_\n",
        "1234x",
        "a--b",
        "nine-long",
        "thirteen-long",
        "twenty-one-characters"
    ]);
    let parts: Vec<_> = pointers(sample).iter().map(|it| sample.pointer(it).unwrap()).collect();
    let mut base = sample.clone();
    let mutant = |index| {
        if index % 200 == 0 {
            base = sample.clone();
        }
        let mut pointer = random.choice(pointers(&base)).unwrap();
        let part = match random.u8(..8) {
            0 => None,
            1..4 => Some(parts[random.usize(..parts.len() - 1)].clone()),
            _ => random.choice(atoms.as_array().unwrap()).cloned(),
        };
        if pointer.is_empty() || random.u8(..8) == 0 {
            pointer += "/new";
        }
        let alike = match &part {
            None => Some(Value::Null),
            Some(Value::Null) => None,
            Some(part) if *part == json!([]) => Some(json!({})),
            Some(part) if *part == json!({}) => Some(json!([])),
            part => part.clone(),
        };
        let pair = (with(&base, &pointer, part), with(&base, &pointer, alike));
        if pair.0 == pair.1 && imported.accepts(&pair.0) {
            base = pair.0.clone();
        }
        pair
    };
    (0..count).map(mutant).collect()
}

#[test]
fn real_exports_give_the_pinned_types() {
    for (name, root) in EXPORTS {
        let snapshot = Path::new(ROOT).join(format!("tests/snapshots/import-{name}.yaml"));
        assert_matches_file(Imported::new(&export(name), root).yaml, &snapshot);
    }
}

#[test]
fn the_types_agree_with_a_validator_apart_from_what_is_not_carried_over() {
    let samples: Value = serde_json::from_str(&export("samples")).unwrap();
    for (name, root) in EXPORTS {
        let imported = Imported::new(&export(name), root);
        let schema = imported.carried_over(serde_json::from_str(&export(name)).unwrap());
        let mutants = mutants(&imported, &samples[root], 3000);
        let values: Vec<_> = mutants.iter().flat_map(|(value, alike)| [value, alike]).collect();
        let verdicts = ajv_accepts(&schema, &values);
        for ((value, _), verdicts) in mutants.iter().zip(verdicts.chunks(2)) {
            let agrees =
                if imported.accepts(value) { verdicts.contains(&true) } else { !verdicts[0] };
            assert!(agrees, "{name}: Ajv says {} to {value}", verdicts[0]);
        }
        let valid = verdicts.iter().step_by(2).filter(|&&it| it).count();
        assert!((300..2700).contains(&valid), "{name}: {valid}");
    }
}

#[test]
fn a_pattern_matches_what_it_does_in_javascript() {
    let patterns = [
        "b",
        "^a",
        "b$",
        "^a|b$",
        "^(a|b)$",
        r"^a\$",
        r"^\s$",
        r"^[^\s]+$",
        r"^\S$",
        "^.$",
        "^[^]$",
        "^[a&&b]$",
        "^[[a]$",
        "^[+--]$",
        r"^\w\d$",
        r"^a\/b$",
        "^[|]a",
        "",
    ];
    let texts = json!([
        "", "a", "b", "ab", "ba", "\nb\n", "a$", "a$b", " ", "\u{a0}", "\r", "\n", "&", "[", ",",
        "é1", "a1", "a/b", "|a", "😀"
    ]);
    let texts: Vec<_> = texts.as_array().unwrap().iter().collect();
    for pattern in patterns {
        let schema = json!({ "type": "string", "pattern": pattern });
        let imported = Imported::new(&schema.to_string(), "A");
        let verdicts: Vec<_> = texts.iter().map(|text| imported.accepts(text)).collect();
        assert_eq!(verdicts, ajv_accepts(&schema, &texts), "{}", imported.yaml);
    }
}

#[test]
fn what_a_registry_cannot_hold_is_named_and_the_rest_passes_its_check() {
    let schema = r##"{ "title": "9 lives", "required": ["only"], "properties": {
        "ahead": { "type": "string", "pattern": "(?=a)", "maxLength": 3 },
        "wrong": { "type": "integer", "default": "x", "examples": [1.5], "multipleOf": 2 },
        "empty": { "type": "integer", "minimum": 2, "maximum": 1 },
        "gaps": { "enum": [1, 3] },
        "far": { "$ref": "other.json" },
        "never": false,
        "endless": { "$ref": "#/$defs/a%20b" },
        "circle": { "$ref": "#/$defs/c" },
        "a_b": { "enum": ["a", "A", "", "no", "#: \u0007"] },
        "aB": { "type": "array", "items": { "$ref": "#/properties/aB", "maxItems": 2 } }
    }, "$defs": {
        "a b": { "required": ["next"], "properties": { "next": { "$ref": "#/$defs/a%20b" } } },
        "c": { "$ref": "#/$defs/c" }
    } }"##;
    let imported = Imported::new(schema, "Of9Lives");
    let lost: Vec<_> = imported.losses.iter().map(|it| it.0.replace("/properties/", "")).collect();
    let expected = "ahead/pattern, wrong/default, wrong/examples/0, wrong/multipleOf, empty, gaps/enum, \
        far/$ref, never, /$defs/a b";
    assert_eq!(lost.join(", "), expected);
    assert!(imported.accepts(&json!({ "only": 1, "a_b": "A", "aB": [[[]]] })));
    assert!(!imported.accepts(&json!({ "only": 1, "ahead": "four" })));
    assert!(!imported.accepts(&json!({})));
}

#[test]
fn a_file_of_definitions_gives_each_however_long_their_chain() {
    let link = |n: usize| {
        let next = json!({ "$ref": format!("#/$defs/T{}", (n + 1) % 2000) });
        (format!("T{n}"), json!({ "properties": { "next": next } }))
    };
    let schema = json!({ "$defs": Value::Object((0..2000).map(link).collect()) });
    let run = Project::empty().write("a.json", schema.to_string()).run("import a.json").exits(0);
    assert_eq!(run.stdout.matches("next: T").count(), 2000);
}

#[test]
fn a_file_that_is_no_schema_is_refused_with_the_cause() {
    let project = Project::empty();
    for (content, message) in [
        (b"{\n\"type\": }".to_vec(), "line 2 column 9"),
        (b"{ \"name\": \"shop\" }".to_vec(), "describes no type"),
        (b"\xff\xfe{\0}\0".to_vec(), "not UTF-8"),
        (vec![b'['; 100_000], "recursion limit"),
        (vec![b' '; 17 << 20], "larger than 16 MiB"),
    ] {
        project.write("a.json", content).run("import a.json").exits(2).says(message);
    }
    let clean = serde_json::to_string_pretty(&json!({ "properties": { "a": { "default": [1] } } }))
        .unwrap();
    let expected = project.write("a.json", &clean).run("import a.json").exits(0).stdout;
    project.write("a.json", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(project.run("import a.json").stdout, expected);
}
