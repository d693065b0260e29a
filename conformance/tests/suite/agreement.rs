//! Generated parsers and `keyplan explain --value` give the same answers, on valid and on mutated
//! payloads. serde_json is a second opinion.

use std::sync::LazyLock;

use fastrand::Rng;
use keyplan::Registry;
use keyplan_conformance::shapes::*;
use keyplan_runtime::v3::codec::{Codec, Decode, F64, FlatDecode, STRING, list};
use keyplan_runtime::{Invalid, Json, Spread, Stored};
use serde_json::Value;

use crate::payloads::EVERYTHING;

static REGISTRY: LazyLock<Registry> =
    LazyLock::new(|| Registry::load("registries/shapes.yaml").unwrap().0);

const TOKENS: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "1.0",
    "1e2",
    "256",
    "\"\"",
    "\"low\"",
    "\"a\"",
    "\"\\u0061\"",
    "\"\\ud800\"",
    "[]",
    "{}",
    "[[]]",
    "\"point\"",
    "\"2030-02-30\"",
    "3e385",
    " ",
    ",",
    ":",
    "\"",
    "\\",
    "}",
    "]",
    "\n",
    "é",
    "\"x\":1,",
    "\"kind\":\"nothing\",",
    "1",
    "false",
];

fn token(random: &mut Rng) -> &'static str {
    TOKENS[random.usize(..TOKENS.len())]
}

/// Damages the text, without regard for its syntax.
fn mutate_text(random: &mut Rng, text: &[u8]) -> Vec<u8> {
    let mut bytes = text.to_vec();
    let start = random.usize(..=bytes.len());
    let end = (start + random.usize(..4)).min(bytes.len());
    match random.u8(..4) {
        0 => drop(bytes.drain(start..end)),
        1 => drop(bytes.splice(start..end, [random.u8(..)])),
        2 => drop(bytes.splice(start..start, token(random).bytes())),
        _ => drop(bytes.splice(start..end, token(random).bytes())),
    }
    bytes
}

/// Removes, adds or replaces one value somewhere inside.
fn mutate_value(random: &mut Rng, value: &mut Value) {
    let replacement = serde_json::from_str(token(random)).unwrap_or_default();
    match value {
        Value::Object(members) if !members.is_empty() && random.u8(..20) > 0 => {
            let name = members.keys().nth(random.usize(..members.len())).unwrap().clone();
            match random.u8(..4) {
                0 => drop(members.remove(&name)),
                1 => drop(members.insert(format!("{name}2"), replacement)),
                _ => mutate_value(random, &mut members[&name]),
            }
        }
        Value::Array(items) if !items.is_empty() && random.bool() => {
            mutate_value(random, &mut items[0])
        }
        Value::Array(items) => items.extend(items.clone()),
        _ => *value = replacement,
    }
}

fn fault<T>(result: &Result<T, Invalid>) -> Option<(String, &str)> {
    result.as_ref().err().map(|invalid| (invalid.path(), invalid.expected()))
}

/// Returns whether `bytes` is valid.
fn agree<E: Stored<Value: PartialEq + std::fmt::Debug>>(key: &str, bytes: &[u8]) -> bool {
    let generated = E::codec().read_plain(bytes);
    let explained = REGISTRY.explain_key(key).unwrap().check_value(bytes);
    assert_eq!(fault(&generated), fault(&explained), "{}", bytes.escape_ascii());
    if let Ok(value) = &generated {
        let written = E::codec().encode_plain(std::borrow::Borrow::borrow(value)).unwrap();
        assert_eq!(&E::codec().read_plain(&written), &generated);
    }
    generated.is_ok()
}

#[test]
fn json_payloads() {
    let mut random = Rng::with_seed(3);
    // serde_json would turn the 128-bit integers into floats.
    let modest =
        EVERYTHING.replace(&u128::MAX.to_string(), "7").replace(&i128::MIN.to_string(), "-7");
    let mut valid = 0;
    for round in 0..6000 {
        let mut value: Value = serde_json::from_str(&modest).unwrap();
        mutate_value(&mut random, &mut value);
        let bytes = match round % 3 {
            0 => mutate_text(&mut random, EVERYTHING.as_bytes()),
            1 => serde_json::to_vec_pretty(&value).unwrap(),
            _ => serde_json::to_vec(&value).unwrap(),
        };
        agree::<ShapeAt>("shape", &mutate_text(&mut random, value["shape"].to_string().as_bytes()));
        if !agree::<EverythingAt>("everything", &bytes) {
            continue;
        }
        valid += 1;
        let ours = Everything::from_json(&bytes).unwrap();
        let Ok(theirs) = serde_json::from_slice::<Value>(&bytes) else {
            assert!(
                serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok(),
                "{}",
                bytes.escape_ascii()
            );
            continue;
        };
        assert_eq!(
            (theirs["text"].as_str(), theirs["exact"].as_f64()),
            (Some(ours.text.as_str()), Some(ours.exact as f64))
        );
        assert_eq!(
            (theirs["small"].as_f64(), theirs["flag"].as_bool()),
            (Some(ours.small.into()), Some(ours.flag))
        );
        assert_eq!(ours.any.to_serde::<Value>().unwrap(), theirs["any"]);
    }
    assert!((1000..5000).contains(&valid), "{valid} payloads were valid");
}

#[test]
fn json_syntax_is_that_of_serde_json() {
    let mut random = Rng::with_seed(4);
    let mut valid = 0;
    for _ in 0..20_000 {
        let once =
            mutate_text(&mut random, br#"{"a":[1,-2.5e3,"x\ny\u00e9",true,null],"b":{"":{}}}"#);
        let Ok(text) =
            String::from_utf8(if random.bool() { once } else { mutate_text(&mut random, &once) })
        else {
            continue;
        };
        // A `json` value keeps a number as written, even one that is too large for a float.
        let theirs =
            serde_json::from_str::<Value>(&text).map(drop).map_err(|error| error.to_string());
        if !theirs.as_ref().is_err_and(|error| error.contains("out of range")) {
            // It also keeps half of a surrogate pair, which serde_json only passes over.
            let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text);
            assert_eq!(text.parse::<Json>().is_ok(), theirs.is_ok(), "{text}");
            valid += usize::from(theirs.is_ok());
        }
    }
    assert!(valid > 1000);
}

#[test]
fn escapes_and_floats_read_as_serde_json_and_the_standard_library_read_them() {
    let mut random = Rng::with_seed(6);
    let escapes = r#"a é 0123456789abcdef " \ \\ \" \/ \b \f \n \r \t \x \é \u \u0 \u00E9 \u+0e9 \u4e2d \u0000 \ud83d \ude00 \ud83d\ude00"#;
    let (escapes, numbers) =
        (escapes.split(' '), "0 1 25 9007199254740993 - + . . e E 308 inf".split(' '));
    let mut join = |pieces: &std::str::Split<'_, char>| {
        let pieces: Vec<_> = pieces.clone().collect();
        (0..random.u8(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
    };
    for _ in 0..30_000 {
        let json = format!("[\"{}\"]", join(&escapes));
        let ours = list(STRING).read_plain(json.as_bytes());
        match serde_json::from_str::<Vec<String>>(&json) {
            Err(_) if serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok() => {
                assert!(ours.is_ok_and(|texts| texts[0].contains('\u{fffd}')), "{json}");
            }
            theirs => assert_eq!(ours.ok(), theirs.ok(), "{json}"),
        }

        let number = join(&numbers);
        let ours = list(F64).min_len(1).read_plain(format!("[{number}]").as_bytes());
        let theirs =
            serde_json::from_str::<f64>(&number).ok().map(|_| vec![number.parse().unwrap()]);
        assert_eq!(ours.ok(), theirs, "{number}");
    }
}

#[test]
fn plain_values() {
    let mut random = Rng::with_seed(5);
    let mut valid = 0;
    for _ in 0..3000 {
        let mut mutated = |text: &str| mutate_text(&mut random, text.as_bytes());
        let results = [
            agree::<FlagAt>("flag", &mutated("1")),
            agree::<CountAt>("count", &mutated("18446744073709551615")),
            agree::<RealAt>("real", &mutated("-1.5e10")),
            agree::<TextAt>("text", &mutated("aé")),
            agree::<QuotedAt>("quoted", &mutated("\"low\"")),
            agree::<MaybeAt>("maybe", &mutated("null")),
            agree::<TimeAt>("time", &mutated("2030-01-31T12:00:00.5+01:00")),
        ];
        valid += results.iter().filter(|&&is_valid| is_valid).count();
    }
    assert!(valid > 2000);
}

fn agree_flat<E: Spread>(random: &mut Rng, key: &str, valid: &[(&str, &str)]) -> bool {
    let mut fields: Vec<_> = valid
        .iter()
        .map(|(name, value)| (name.as_bytes().to_vec(), value.as_bytes().to_vec()))
        .collect();
    let at = random.usize(..fields.len());
    match random.u8(..5) {
        0 => drop(fields.remove(at)),
        1 => fields.push(fields[at].clone()),
        2 => random.shuffle(&mut fields),
        3 => fields[at].0 = mutate_text(random, &fields[at].0),
        _ => fields[at].1 = mutate_text(random, &fields[at].1),
    }
    let pairs: Vec<_> = fields.iter().map(|(name, value)| (&name[..], &value[..])).collect();
    let generated = E::codec().read_flat(pairs.iter().copied());
    assert_eq!(
        fault(&generated),
        fault(&REGISTRY.explain_key(key).unwrap().check_fields(&pairs)),
        "{pairs:?}"
    );
    generated.is_ok()
}

#[test]
fn flat_values() {
    let mut random = Rng::with_seed(6);
    let row = [
        ("name", "n"),
        ("count", "1"),
        ("active", "0"),
        ("quoted", "\"q\""),
        ("blank", ""),
        ("point", r#"{"x":1,"y":2}"#),
        ("raw", "abcd"),
    ];
    let mut valid = 0;
    for _ in 0..3000 {
        valid += usize::from(agree_flat::<RowAt>(&mut random, "row", &row));
        valid += usize::from(agree_flat::<FlatShape>(
            &mut random,
            "shapes",
            &[("kind", "point"), ("x", "1"), ("y", "2")],
        ));
        valid += usize::from(agree_flat::<FlatMap>(
            &mut random,
            "attributes",
            &[("a", "1"), ("b", "-2")],
        ));
        valid += usize::from(agree_flat::<FlatScalar>(
            &mut random,
            "percents",
            &[("value", "10"), ("other", "x")],
        ));
    }
    assert!((3000..9000).contains(&valid), "{valid} values were valid");
}
