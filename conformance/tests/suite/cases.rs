//! Runs the common cases through generated code, and through the codec that is driven by data.

use std::borrow::Borrow;
use std::sync::LazyLock;

use keyplan::Registry;
use keyplan_conformance::cases::*;
use keyplan_runtime::codec::dynamic::Values;
use keyplan_runtime::codec::{Codec, Decode, Fields, Flat, FlatDecode};
use keyplan_runtime::{Entry, Invalid, Role, Spread, Stored};
use keyplan_testkit::fuzz::{damage, damage_bytes, rounds};
use serde_json::Value;

static REGISTRY: LazyLock<Registry> =
    LazyLock::new(|| Registry::load("registries/cases.yaml").unwrap().0);

/// Runs each case of a file, and reports all that fail. The differential test of TypeScript
/// gives its own folder of cases.
fn run(file: &str, passes: impl Fn(&str, &Value) -> Result<(), String>) {
    let folder = std::env::var("KEYPLAN_CASES").unwrap_or("cases".into());
    let text = std::fs::read_to_string(format!("{folder}/{file}")).unwrap();
    let groups: Vec<Value> = serde_json::from_str(&text).unwrap();
    let mut failures = Vec::new();
    for group in &groups {
        for case in group["cases"].as_array().unwrap() {
            let outcome = passes(group["entry"].as_str().unwrap(), case);
            failures.extend(outcome.err().map(|got| format!("{}: {case}: {got}", group["about"])));
        }
    }
    assert!(!groups.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

fn is_refused_as_stated(case: &Value, error: &Invalid) -> bool {
    case.get("refused").is_some_and(|path| path.as_str().is_none_or(|path| path == error.path()))
        && error.expected().contains(case["cause"].as_str().unwrap_or_default())
}

/// A whole value has one string. A flat one has a name and a value in turn.
type Strings = Vec<Vec<u8>>;

fn strings(value: &Value) -> Strings {
    match value {
        Value::String(text) => vec![text.clone().into_bytes()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        _ => {
            let hex = value["hex"].as_str().unwrap();
            let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
            vec![(0..hex.len()).step_by(2).map(byte).collect()]
        }
    }
}

/// What generated code writes back, and what the registry's own codec does.
type Verdicts = (Result<Strings, Invalid>, Result<Strings, Invalid>);

fn whole<E: Stored>(stored: &Strings) -> Verdicts {
    let write = |value: E::Value| vec![E::codec().encode_plain(value.borrow()).unwrap()];
    let codec = REGISTRY.codec(E::SPEC.name).unwrap();
    let value = codec.read(&Values, &stored[0]);
    let dynamic = value.map(|value| vec![codec.write(&Values, &value).unwrap()]);
    (E::codec().read_plain(&stored[0]).map(write), dynamic)
}

fn flat<E: Spread>(stored: &Strings) -> Verdicts {
    let pairs = stored.chunks(2).map(|pair| (&pair[0][..], &pair[1][..]));
    let in_turn = |fields: Result<Fields, Invalid>| {
        fields.unwrap().iter().flat_map(|(name, value)| [name.to_vec(), value.to_vec()]).collect()
    };
    let write = |value: E::Value| in_turn(E::codec().encode_flat(value.borrow()));
    let codec = REGISTRY.codec(E::SPEC.name).unwrap();
    let value = codec.read_fields(&Values, pairs.clone());
    let dynamic = value.map(|value| in_turn(codec.write_fields(&Values, &value)));
    (E::codec().read_flat(pairs).map(write), dynamic)
}

fn verdicts(entry: &str, stored: &Strings) -> Verdicts {
    macro_rules! entries {
        ($form:ident: $($type:ident)*) => {$(
            if entry == $type::SPEC.name {
                return $form::<$type>(stored);
            }
        )*};
    }
    entries!(whole: Text CodeAt Flag Count Real Id Time Day Rank Blob Seconds Millis Big);
    entries!(whole: JsonText JsonShort JsonSegment JsonFlag JsonSmall JsonCount JsonHuge JsonBig);
    entries!(whole: JsonReal JsonTime JsonRank Any Maybe Items Filled Preset Counts ForestAt);
    entries!(whole: PointAt OptionsAt SparseAt StrictAt OpenAt NestedAt ShapeAt OpenShapeAt);
    entries!(whole: PaymentAt OpenPaymentAt InvoiceAt SampleAt PatternedAt);
    entries!(flat: FlatRow FlatDefaults FlatStrict FlatOpen FlatShape FlatMap FlatScalar FlatPayment);
    panic!("`{entry}` is not listed");
}

#[test]
fn values_are_read_and_written_as_the_cases_say() {
    run("values.json", |entry, case| {
        let (generated, dynamic) = verdicts(entry, &strings(&case["stored"]));
        if generated != dynamic {
            return Err(format!("the registry's codec says {dynamic:?}"));
        }
        match generated {
            Err(error) if is_refused_as_stated(case, &error) => Ok(()),
            Err(error) => Err(error.to_string()),
            Ok(written) if case.get("written").map(strings).as_ref() != Some(&written) => {
                Err(written.join(&b' ').escape_ascii().to_string())
            }
            Ok(written) if verdicts(entry, &written).0.as_ref() != Ok(&written) => {
                Err("a second write differs".into())
            }
            Ok(_) => Ok(()),
        }
    });
}

#[test]
fn both_codecs_give_the_same_verdict_on_a_damaged_case() {
    for random in rounds(3) {
        let random = std::cell::RefCell::new(random);
        run("values.json", |entry, case| {
            let (random, mut stored) = (&mut *random.borrow_mut(), strings(&case["stored"]));
            if let Some(bytes) = random.choice(&mut stored) {
                *bytes = match str::from_utf8(bytes) {
                    Ok(text) if random.u8(..4) > 0 => damage(text, random).into(),
                    _ => damage_bytes(bytes, random),
                };
            }
            let (generated, dynamic) = verdicts(entry, &stored);
            (generated == dynamic).then_some(()).ok_or(format!("{generated:?} and {dynamic:?}"))
        });
    }
}

fn build(entry: &str, parts: &[&str]) -> Result<String, Invalid> {
    fn part<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
        text.parse().unwrap()
    }
    Ok(match (entry, parts) {
        ("room", [a, b]) => Room::new(a, b)?.to_string(),
        ("path", [rest]) => Path::new(rest)?.to_string(),
        ("numbered", [n, small]) => Numbered::new(part(n), part(small))?.to_string(),
        ("dated", [id, level, day]) => Dated::new(part(id), part(level), part(day))?.to_string(),
        ("coded", [code, n]) => Coded::new(&part(code), part(n)).to_string(),
        ("tagged", [name, rest]) => Tagged::new(name, rest)?.to_string(),
        ("spaced", [space, name]) => Spaced::new(&part(space), name)?.to_string(),
        ("long", [name]) => Long::new(name)?.to_string(),
        ("twice", [id, n]) => Twice::new(id, part(n))?.to_string(),
        ("doubled", [id]) => Doubled::new(id)?.to_string(),
        ("job", [queue, id]) => Job::new(queue, id)?.to_string(),
        ("owned", [rest]) => Owned::new(rest)?.to_string(),
        _ => panic!("`{entry}` is not listed"),
    })
}

#[test]
fn keys_are_built_and_parsed_as_the_cases_say() {
    run("keys.json", |entry, case| {
        let owner = |key| AnyKey::parse(key).ok().map(|key| key.spec().name);
        let Some(parts) = case["parts"].as_array() else {
            let found = owner(case["key"].as_str().unwrap());
            return (found == case["owner"].as_str()).then_some(()).ok_or(format!("{found:?}"));
        };
        let parts: Vec<_> = parts.iter().map(|part| part.as_str().unwrap()).collect();
        let key = case["key"].as_str();
        let is_external =
            |key| AnyKey::parse(key).is_ok_and(|key| key.spec().role == Role::External);
        let built = match key {
            Some(key) if is_external(key) => Ok(key.to_owned()),
            _ => build(entry, &parts),
        };
        match (built, key) {
            (Err(error), _) if is_refused_as_stated(case, &error) => Ok(()),
            (Ok(built), Some(key)) if built == key && owner(key) == Some(entry) => {
                let explained = REGISTRY.explain_key(key).unwrap();
                let parsed: Vec<_> = explained.params().map(|(_, text)| text).collect();
                (parsed == parts).then_some(()).ok_or(format!("{parsed:?}"))
            }
            (built, _) => Err(format!("{built:?}")),
        }
    });
}
