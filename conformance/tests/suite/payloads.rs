//! Reading and writing values.

use std::collections::BTreeMap;

use generated_example::{BalanceChange, BroadcastMessage, Checkout};
use keyplan_conformance::shapes::*;
use keyplan_conformance::{awkward, models};
use keyplan_runtime::codec::{Codec, Decode, Flat, FlatDecode};
use keyplan_runtime::{Invalid, Json, Spread, Stored};
use serde_json::value::RawValue;

pub const EVERYTHING: &str = concat!(
    r#"{"text":"é\n\"x","code":"abc","short":"ab","narrowed":"xy","flag":true,"small":-128,"percent":100,"#,
    r#""big":340282366920938463463374607431768211455,"negative":-170141183460469231731687303715884105728,"#,
    r#""exact":15947634569000323,"ratio":0.25,"real":-1.5e+300,"id":"0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f","#,
    r#""at":"2030-01-31T12:00:00.12Z","day":"2024-02-29","level":"high","rank":"low","any":{"a": [1.10, null]},"#,
    r#""tags":["a","b"],"counts":{"a":1,"b\"":null},"nullable":null,"blank":"","retries":9,"#,
    r#""limits":{"label":"l","max":2.0},"tree":{"left":{"children":[]},"children":[{"children":[]}]},"#,
    r#""shape":{"kind":"circle","name":"c","radius":1,"inside":{"kind":"point","x":1,"y":-2}},"forest":[[],[[]]]}"#
);

fn read<E: Stored>(bytes: impl AsRef<[u8]>) -> Result<E::Value, Invalid> {
    E::codec().read_plain(bytes.as_ref())
}

fn write<E: Stored>(value: &E::Input) -> String {
    String::from_utf8(E::codec().encode_plain(value).unwrap()).unwrap()
}

fn read_flat<E: Spread>(fields: &[(&str, &str)]) -> Result<E::Value, Invalid> {
    E::codec().read_flat(fields.iter().map(|(name, value)| (name.as_bytes(), value.as_bytes())))
}

fn write_flat<E: Spread>(value: &E::Input) -> String {
    let fields = E::codec().encode_flat(value).unwrap();
    let fields = fields
        .iter()
        .map(|(name, value)| format!("{}={}", name.escape_ascii(), String::from_utf8_lossy(value)));
    fields.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_type_is_written_as_it_was_read() {
    let value = Everything::from_json(EVERYTHING).unwrap();
    assert_eq!(String::from_utf8(value.to_json().unwrap()).unwrap(), EVERYTHING);
    assert_eq!(
        (value.exact, value.big, value.negative),
        (15_947_634_569_000_323, u128::MAX, i128::MIN)
    );
    assert_eq!(
        (value.text.as_str(), value.blank, value.any.as_str()),
        ("é\n\"x", None, r#"{"a": [1.10, null]}"#)
    );
}

/// `json` with the fields of each object shuffled, and white space around each token.
fn scramble(json: &RawValue, rng: &mut fastrand::Rng) -> String {
    let mut members = Vec::new();
    let space = |rng: &mut fastrand::Rng| rng.choice(["", "", " ", "\n    ", "\r\n\t "]).unwrap();
    let inside = if let Ok(fields) = serde_json::from_str::<BTreeMap<String, _>>(json.get()) {
        for (name, value) in fields {
            // A `json` field is kept as it is spelled.
            let value =
                if name == "any" { RawValue::get(value).into() } else { scramble(value, rng) };
            members.push(format!("{}{name:?}{}:{value}", space(rng), space(rng)));
        }
        rng.shuffle(&mut members);
        format!("{{{}{}}}", members.join(","), space(rng))
    } else if let Ok(items) = serde_json::from_str::<Vec<_>>(json.get()) {
        members.extend(items.into_iter().map(|item| scramble(item, rng)));
        format!("[{}{}]", members.join(","), space(rng))
    } else {
        json.get().into()
    };
    [space(rng), &inside, space(rng)].concat()
}

#[test]
fn the_order_and_spacing_of_fields_make_no_difference() {
    let (value, rng) = (Everything::from_json(EVERYTHING), &mut fastrand::Rng::with_seed(1));
    for _ in 0..200 {
        let json = scramble(serde_json::from_str(EVERYTHING).unwrap(), rng);
        assert_eq!(Everything::from_json(&json), value, "{json}");
    }
}

#[test]
fn escaped_text_of_any_length_is_read_whole() {
    for count in [1, 100, 10_000, 2] {
        let json = format!("\"{}\"", r"\u7528\u6237\ud83d\ude00a\u00e9\\\n".repeat(count));
        let limits = Limits::from_json(format!(r#"{{"label":{json}}}"#)).unwrap();
        assert_eq!(limits.label, "用户😀aé\\\n".repeat(count));
    }
}

#[test]
fn serde_has_the_wire_form_and_validates() {
    let value = Everything::from_json(EVERYTHING).unwrap();
    assert_eq!(serde_json::to_string(&value).unwrap(), EVERYTHING);
    assert_eq!(serde_json::from_str::<Everything>(EVERYTHING).unwrap(), value);
    let error = serde_json::from_str::<BalanceChange>(r#"{"amount":0}"#).unwrap_err();
    assert!(error.to_string().contains("at `amount`"), "{error}");
}

#[test]
fn serde_works_inside_tagged_and_flattened_types() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    #[serde(tag = "op")]
    enum Request {
        Move(Point),
        Draw {
            #[serde(flatten)]
            limits: Flattened,
            level: Level,
        },
    }
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Flattened {
        shape: Shape,
    }
    for json in [
        r#"{"op":"Move","x":1,"y":2}"#,
        r#"{"op":"Draw","shape":{"kind":"nothing"},"level":"low"}"#,
    ] {
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Request>(json).unwrap()).unwrap(),
            json
        );
    }
    #[derive(Debug, serde::Deserialize)]
    struct Outer {
        id: u8,
        #[serde(flatten)]
        point: Point,
    }
    let outer: Outer = serde_json::from_str(r#"{"x":1,"id":7,"y":2}"#).unwrap();
    assert_eq!((outer.id, outer.point), (7, Point { x: 1, y: 2 }));
}

#[test]
fn defaults_keep_their_spelling_and_nest() {
    assert_eq!(Limits::from_json("{}"), Ok(Limits { label: "010".into(), max: 1.1 }));
    let without = EVERYTHING.replace(r#""retries":9,"limits":{"label":"l","max":2.0},"#, "");
    let value = Everything::from_json(without).unwrap();
    assert_eq!((value.retries, value.limits.label.as_str()), (3, "010"));
}

#[test]
fn errors_name_the_path_and_never_the_data() {
    let json = r#"{"userId":"u","payload":{"chatId":"c","messages":[1,2,3,{"secret":tru}],"fromSeq":1,"toSeq":2}}"#;
    assert_eq!(BroadcastMessage::from_json(json).unwrap_err().path(), "payload.messages[3]");
    let errors = [
        Attributes::from_json(r#"{"secret":"secret"}"#).unwrap_err(),
        Limits::from_json(r#"{"secret":1}"#).unwrap_err(),
        Shape::from_json(r#"{"kind":"secret"}"#).unwrap_err(),
        read::<UserAt>(r#"{"age":"secret"}"#).unwrap_err(),
        read::<BlobAt>("secret").unwrap_err(),
        Json::from_serde("secret").unwrap().to_serde::<u8>().unwrap_err(),
    ];
    assert_eq!(errors[0].path(), "[*]");
    for error in errors {
        assert!(
            !format!("{error} {error:?}").contains("secret") && !error.to_string().contains("115"),
            "{error}"
        );
    }
}

#[test]
fn a_sensitive_field_is_hidden_in_debug() {
    let checkout = Checkout { session_id: "secret".into(), amount: 1, currency: "eur".into() };
    assert_eq!(
        format!("{checkout:?}"),
        r#"Checkout { session_id: <hidden>, amount: 1, currency: "eur" }"#
    );
}

#[test]
fn writes_are_validated() {
    let valid = Everything::from_json(EVERYTHING).unwrap();
    let path = |value: Everything| value.to_json().unwrap_err().path();
    assert_eq!(path(Everything { text: "too long".into(), ..valid.clone() }), "text");
    assert_eq!(path(Everything { real: f64::NAN, ..valid.clone() }), "real");
    assert_eq!(
        path(Everything { narrowed: Some(Code::new("a").unwrap()), ..valid.clone() }),
        "narrowed"
    );
    assert_eq!(path(Everything { at: keyplan_runtime::Timestamp::MIN, ..valid }), "at");
    assert!(Percent::new(101).is_err() && Ratio::new(1.5).is_err() && ShortCode::new("b").is_err());
}

#[test]
fn json_nests_128_deep_and_no_deeper() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Forest::from_json(nested(128)).is_ok() && nested(128).parse::<Json>().is_ok());
    for depth in [129, 1_000_000] {
        assert!(
            Forest::from_json(nested(depth)).is_err() && nested(depth).parse::<Json>().is_err()
        );
    }
    assert!(Point::from_json(format!(r#"{{"x":1,"y":2,"z":{}}}"#, nested(128))).is_err());
    let change = |depth| BalanceChange {
        amount: 1,
        balance_after: None,
        metadata: nested(depth).parse().ok(),
    };
    assert!(BalanceChange::from_json(change(127).to_json().unwrap()).is_ok());
    assert!(change(128).to_json().is_err());
}

#[test]
fn timestamps_are_rfc_3339() {
    for text in [
        "2030-01-31T12:00:00Z",
        "2027-01-01t08:08:14.775765+05:30",
        "0000-01-01 00:00:00.1234567891-00:00",
        "1969-12-31T23:59:59.5Z",
    ] {
        let expected: keyplan_runtime::Timestamp = text.replace("7891", "789").parse().unwrap();
        assert_eq!(read::<TimeAt>(text), Ok(expected));
        assert_eq!(write::<TimeAt>(&expected), expected.to_string());
    }
    assert_eq!(read::<TimeAt>("9999-12-31T23:59:59Z"), Ok(keyplan_runtime::Timestamp::MAX));
}

#[test]
fn in_the_flat_form_only_absence_is_none() {
    let row = read_flat::<RowAt>(&[
        ("count", "2"),
        ("other", "x"),
        ("name", "null"),
        ("active", "true"),
        ("note", "null"),
        ("blank", ""),
    ])
    .unwrap();
    assert_eq!(
        (row.note.as_deref(), row.blank, row.retries, row.point.as_ref()),
        (Some("null"), None, 3, None)
    );
    let row = Row {
        quoted: Some("q".into()),
        point: Some(Point { x: 1, y: 2 }),
        raw: Some(b"ab".into()),
        note: None,
        ..row
    };
    assert_eq!(
        write_flat::<RowAt>(&row),
        r#"name=null count=2 active=1 quoted="q" blank= retries=3 point={"x":1,"y":2} raw=ab"#
    );
    assert_eq!(write_flat::<FlatShape>(&Shape::Nothing { name: None }), "kind=nothing");
    assert_eq!(write_flat::<FlatScalar>(&Percent::new(5).unwrap()), "value=5");
    assert_eq!(
        write_flat::<FlatMap>(&read_flat::<FlatMap>(&[("b", "2"), ("a", "-1")]).unwrap()),
        "a=-1 b=2"
    );
}

#[test]
fn extern_types_go_through_their_own_code() {
    let holder = Holder { user: models::User { age: 3 }, blob: Some(models::Blob(0x6162_6364)) };
    assert_eq!(write_flat::<HolderAt>(&holder), r#"user={"age":3} blob=abcd"#);
    assert_eq!(read_flat::<HolderAt>(&[("user", r#"{"age":3}"#), ("blob", "abcd")]), Ok(holder));
}

#[test]
fn awkward_names_are_unchanged_on_the_wire() {
    let json = r#"{"self":"s","crate":"c","type":1,"gen":true,"value":">","key":"k","2fa":false,"f":"f","a\"b\\c\n":"q","$":2,"turn":{"some":{"back":{}}}}"#;
    let value = awkward::Option::from_json(json).unwrap();
    assert_eq!(
        (value.r#type, value.r#gen, value._2fa, value.value),
        (1, true, false, awkward::Result::Greater)
    );
    assert_eq!(value.to_json().unwrap(), json.as_bytes());
    let json = r#"{"\"type\"":"None","tag":1,"f":2,"clone":3,"len":4,"_index":5}"#;
    assert_eq!(awkward::Self_::from_json(json).unwrap().to_json().unwrap(), json.as_bytes());
    assert_eq!(
        awkward::Result::ALL[6..8].iter().map(|value| value.as_str()).collect::<Vec<_>>(),
        ["NO", "010"]
    );
}
