//! What `diff` claims about random pairs of types, held against the real validators.

use fastrand::Rng;
use keyplan::Registry;
use serde_json::{Map, Value, json};

use super::compare;
use crate::support::Project;

/// A type, and values at its edges, in JSON.
const LEAVES: [(&str, &str); 22] = [
    ("u8", "[0, 1, 255]"),
    ("i8", "[-128, 0, 127]"),
    ("u64", "[0, 256, 18446744073709551615]"),
    ("u16, min: 1, max: 200", "[1, 128, 200]"),
    ("f64", "[0.0, -1.5, 1e300]"),
    ("f64, min: 0, max: 255", "[0.0, 0.5, 255.0]"),
    ("bool", "[true, false]"),
    ("string", r#"["", "a", "a b:c", "null", "12", "中"]"#),
    ("string, min_len: 1", r#"["a", "{", "true"]"#),
    ("string, max_len: 2", r#"["", "中文", "1"]"#),
    ("string, max_len: 36", r#"["", "zz"]"#),
    ("string, pattern: '[a-c]+'", r#"["a", "cabcab"]"#),
    ("string, pattern: '[0-9]{1,2}'", r#"["0", "07", "99"]"#),
    ("segment", r#"["a", "-1", "中文字"]"#),
    ("uuid", r#"["0a0a0a0a-0000-4000-8000-00000000000f"]"#),
    ("date", r#"["2024-02-29"]"#),
    ("timestamp", r#"["2024-02-29T01:02:03Z", "2024-02-29T01:02:03.123456789Z"]"#),
    ("json", r#"[1, "a", [], {"a": [true]}]"#),
    ("One", r#"["a"]"#),
    ("Two", r#"["a", "b"]"#),
    ("Digits", r#"["1", "20"]"#),
    ("i128", "[-1, 0, 9223372036854775807]"),
];
const ENUMS: &str =
    "  One: { enum: [a] }\n  Two: { enum: [a, b] }\n  Digits: { enum: ['1', '20'] }\n";
const NAMES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone)]
enum Shape {
    Leaf(usize),
    List(Box<Shape>, Option<usize>),
    Map(Box<Shape>),
    Record { fields: Fields, strict: bool },
    Union([Option<Fields>; 3]),
}

type Fields = [Option<Field>; 3];

#[derive(Clone)]
struct Field {
    shape: Box<Shape>,
    /// How `None` is written, if the field is optional.
    none_as: Option<&'static str>,
}

impl Field {
    fn random(rng: &mut Rng, depth: u8) -> Option<Self> {
        let shape = Box::new(Shape::random(rng, depth));
        let is_text = matches!(*shape, Shape::Leaf(8 | 11..=16 | 18..=20));
        let forms = [None, None, Some("absent"), Some("null"), Some("empty").filter(|_| is_text)];
        (rng.u8(..4) > 0).then(|| Self { shape, none_as: rng.choice(forms).unwrap() })
    }

    fn mutate(fields: &mut Fields, rng: &mut Rng) {
        match &mut fields[rng.usize(..3)] {
            Some(field) if rng.u8(..3) == 0 => field.none_as = field.none_as.xor(Some("absent")),
            Some(field) if field.none_as != Some("empty") && rng.bool() => field.shape.mutate(rng),
            slot => *slot = Self::random(rng, 0),
        }
    }

    fn declare(fields: &Fields, flat: bool, types: &mut Vec<String>) -> String {
        let declared = NAMES.iter().zip(fields).filter_map(|(name, field)| {
            let Field { shape, none_as } = field.as_ref()?;
            let shape = shape.declare(false, types);
            Some(match none_as {
                None => format!("{name}: {shape}"),
                Some("null") if flat => format!("{name}: '{shape}?'"),
                Some(form) => format!("{name}: {{ type: '{shape}?', none_as: '{form}' }}"),
            })
        });
        format!("fields: {{ id: u8, {} }}", declared.collect::<Vec<_>>().join(", "))
    }

    fn write(fields: &Fields, flat: bool, rng: &mut Rng) -> Map<String, Value> {
        let written = NAMES.iter().zip(fields).filter_map(|(name, field)| {
            let Field { shape, none_as } = field.as_ref()?;
            let value = match none_as.filter(|_| rng.bool()) {
                None if flat => shape.stored(rng).into(),
                None => shape.write(rng),
                Some("null") if !flat => Value::Null,
                Some("empty") => "".into(),
                Some(_) => return None,
            };
            Some((name.to_string(), value))
        });
        written.chain([("id".into(), if flat { json!("1") } else { json!(1) })]).collect()
    }
}

impl Shape {
    fn random(rng: &mut Rng, depth: u8) -> Self {
        let fields = |rng: &mut Rng| [(); 3].map(|()| Field::random(rng, depth - 1));
        match if depth == 0 { 0 } else { rng.u8(..7) } {
            0 | 1 => Self::Leaf(rng.usize(..LEAVES.len())),
            2 => Self::List(
                Box::new(Self::random(rng, depth - 1)),
                rng.bool().then(|| rng.usize(1..3)),
            ),
            3 => Self::Map(Box::new(Self::random(rng, depth - 1))),
            4 | 5 => Self::Record { fields: fields(rng), strict: rng.u8(..4) == 0 },
            _ => Self::Union([Some(fields(rng)), rng.bool().then(|| fields(rng)), None]),
        }
    }

    fn mutate(&mut self, rng: &mut Rng) {
        match self {
            _ if rng.u8(..10) == 0 => *self = Self::random(rng, 1),
            Self::Leaf(_) => *self = Self::random(rng, 0),
            Self::List(_, most) if rng.bool() => *most = rng.bool().then(|| rng.usize(1..3)),
            Self::List(item, _) | Self::Map(item) => item.mutate(rng),
            Self::Record { strict, .. } if rng.u8(..5) == 0 => *strict = !*strict,
            Self::Record { fields, .. } => Field::mutate(fields, rng),
            Self::Union([Some(fields), ..]) if rng.bool() => Field::mutate(fields, rng),
            Self::Union(variants) => variants.swap(rng.usize(..3), rng.usize(..3)),
        }
    }

    /// Adds a named type, and gives its name.
    fn declare(&self, flat: bool, types: &mut Vec<String>) -> String {
        let body = match self {
            Self::Leaf(index) => match LEAVES[*index].0 {
                bare if !bare.contains(',') => return bare.into(),
                constrained => format!("type: {constrained}"),
            },
            Self::List(item, most) => {
                let bound = most.map_or(String::new(), |most| format!(", max_len: {most}"));
                format!("type: 'list<{}>'{bound}", item.declare(false, types))
            }
            Self::Map(item) => format!("type: 'map<{}>'", item.declare(false, types)),
            Self::Record { fields, strict } => {
                let unknown = if *strict { "reject" } else { "ignore" };
                format!("unknown_fields: {unknown}, {}", Field::declare(fields, flat, types))
            }
            Self::Union(variants) => {
                let variants = NAMES.iter().zip(variants).filter_map(|(name, fields)| {
                    Some(format!("{name}: {{ {} }}", Field::declare(fields.as_ref()?, flat, types)))
                });
                format!("tag: c0, variants: {{ {} }}", variants.collect::<Vec<_>>().join(", "))
            }
        };
        types.push(format!("  T{}: {{ {body} }}\n", types.len()));
        format!("T{}", types.len() - 1)
    }

    /// A value in JSON, as generated code writes it.
    fn write(&self, rng: &mut Rng) -> Value {
        match self {
            Self::Leaf(index) => {
                rng.choice(serde_json::from_str::<Vec<Value>>(LEAVES[*index].1).unwrap()).unwrap()
            }
            Self::List(item, most) => {
                (0..rng.usize(..=most.unwrap_or(3))).map(|_| item.write(rng)).collect()
            }
            _ => self.members(false, rng).into(),
        }
    }

    fn members(&self, flat: bool, rng: &mut Rng) -> Map<String, Value> {
        match self {
            Self::Map(item) => {
                let value =
                    |rng: &mut Rng| if flat { item.stored(rng).into() } else { item.write(rng) };
                let names = ["a", "id", "b"][..rng.usize(usize::from(flat)..=3)].iter();
                names.map(|name| (name.to_string(), value(rng))).collect()
            }
            Self::Record { fields, .. } => Field::write(fields, flat, rng),
            Self::Union(variants) => {
                let present = NAMES
                    .iter()
                    .zip(variants)
                    .filter_map(|(name, fields)| Some((name, fields.as_ref()?)));
                let (name, fields) = rng.choice(present.collect::<Vec<_>>()).unwrap();
                Field::write(fields, flat, rng)
                    .into_iter()
                    .chain([("c0".into(), json!(name))])
                    .collect()
            }
            _ => unreachable!(),
        }
    }

    /// A whole value or a flat field.
    fn stored(&self, rng: &mut Rng) -> String {
        let is_plain = matches!(self, Self::Leaf(index) if LEAVES[*index].0 != "json");
        match self.write(rng) {
            Value::String(text) if is_plain => text,
            Value::Bool(flag) if is_plain => u8::from(flag).to_string(),
            other => other.to_string(),
        }
    }

    fn can_be_flat(&self) -> bool {
        !matches!(self, Self::Leaf(_) | Self::List(..))
    }
}

fn accepts(registry: &Registry, key: &str, flat: bool, value: &str) -> bool {
    let entry = registry.explain_key(key).unwrap();
    if !flat {
        return entry.check_value(value.as_bytes()).is_ok();
    }
    let fields: Map<String, Value> = serde_json::from_str(value).unwrap();
    let fields =
        fields.iter().map(|(name, text)| (name.as_bytes(), text.as_str().unwrap().as_bytes()));
    entry.check_fields(&fields.collect::<Vec<_>>()).is_ok()
}

#[test]
fn what_is_called_compatible_is_accepted_and_each_example_is_rejected() {
    let rng = &mut Rng::with_seed(6);
    let cases: Vec<_> = std::iter::repeat_with(|| {
        let old = Shape::random(rng, 2);
        let mut new = old.clone();
        (0..rng.u8(1..3)).for_each(|_| new.mutate(rng));
        (old.can_be_flat() && new.can_be_flat() && rng.u8(..3) == 0, [old, new])
    })
    .take(2500)
    .collect();
    let texts = [0, 1].map(|side| {
        let mut types = Vec::new();
        let entries = cases.iter().enumerate().map(|(n, (flat, shapes))| {
            let (value, structure) = (shapes[side].declare(*flat, &mut types), if *flat { "hash" } else { "string" });
            format!("  e{n}: {{ role: kv, key: e{n}, structure: {structure}, value: {value}, ttl: 1h }}\n")
        });
        let entries: String = entries.collect();
        format!("version: 1\nname: t\nentries:\n{entries}types:\n{ENUMS}{}", types.concat())
    });
    let diff = compare(&texts[0], &texts[1]);
    let registries = texts
        .map(|text| Registry::load(Project::with(&text).path("schema/registry.yaml")).unwrap().0);

    let (mut compatible, mut examples) = (0, 0);
    for (n, (flat, shapes)) in cases.iter().enumerate() {
        let key = format!("e{n}");
        let changes: Vec<_> = diff["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|change| change["entry"] == *key)
            .collect();
        for (writer, claim, reader_name) in
            [(0, "new_reads_old", "new"), (1, "old_reads_new", "old")]
        {
            let is_read = |side: usize, value: &str| accepts(&registries[side], &key, *flat, value);
            let printed = changes.iter().map(|change| &change["example"]);
            for example in printed.filter(|example| example["rejected_by"] == reader_name) {
                let value = example["value"].as_str().unwrap();
                assert!(is_read(writer, value) && !is_read(1 - writer, value), "{changes:?}");
                examples += 1;
            }
            if changes.iter().all(|change| change[claim] == true) {
                compatible += 1;
                for _ in 0..25 {
                    let shape = &shapes[writer];
                    let value = if *flat {
                        json!(shape.members(true, rng)).to_string()
                    } else {
                        shape.stored(rng)
                    };
                    assert!(is_read(writer, &value), "{key} does not read its own {value}");
                    assert!(
                        is_read(1 - writer, &value),
                        "{key}: {claim} is false for {value}\n{changes:?}"
                    );
                }
            }
        }
    }
    assert!(compatible > 1000 && examples > 1000, "{compatible} and {examples}");
}
