//! Changes of a value's type.

use super::{assert_cases, compare};

const EXPIRING: &str = "entries: { e: { role: kv, key: e, value: T, ttl: 1h } }\n";

fn assert_types(template: &str, cases: &[(&str, &str, &str)]) {
    assert_cases(&format!("{EXPIRING}types: {{ {template} }}"), cases);
}

#[test]
fn fields() {
    assert_types(
        "T: { fields: { a: u8, @ } }",
        &[
            ("", "b: u8", "b writers-first blocked"),
            ("", "b: 'u8?'", "b readers-first"),
            ("", "b: { type: u8, default: 1 }", "b readers-first"),
            ("b: u8", "", "b lossy"),
            ("b: 'u8?'", "", "b lossy"),
            ("b: u8", "b: 'u8?'", "b readers-first"),
            ("b: 'u8?'", "b: u8", "b writers-first blocked"),
            ("b: u8", "b: string", "b breaking"),
            ("b: u8", "c: u8", "breaking, b lossy, c writers-first blocked"),
            ("b: u8", "b: list<u8>", "b breaking"),
            ("b: list<u8>", "b: list<u16>", "b[*] readers-first"),
            ("b: map<u16>", "b: map<u8>", "b[*] writers-first blocked"),
            ("b: u8", "b: json", "b readers-first"),
            ("b: u8", "b: { type: u8, sensitive: true }", ""),
            ("b: 'uuid?'", "b: { type: 'uuid?', none_as: empty }", "b readers-first blocked"),
        ],
    );
    assert_types(
        "T: { unknown_fields: reject, fields: { a: u8, @ } }",
        &[("", "b: 'u8?'", "b readers-first"), ("b: 'u8?'", "", "b lossy")],
    );
}

#[test]
fn what_is_accepted_but_misread_is_breaking() {
    assert_types(
        "T: { fields: { a: u8, @ } }",
        &[
            ("b: 'u8?'", "b: { type: 'u8?', default: 1 }", "b writers-first blocked, b safe"),
            (
                "b: { type: u8, default: 1 }",
                "b: 'u8?'",
                "breaking, b writers-first blocked, b readers-first",
            ),
            ("b: 'string?'", "b: { type: 'string?', none_as: empty }", "b breaking"),
            (
                "b: { type: timestamp, as: seconds }",
                "b: { type: timestamp, as: millis }",
                "b breaking",
            ),
            ("b: u8", "b: { type: u8, rust_name: c }", "safe"),
            (
                "b: u8, c: u8",
                "b: { type: u8, rust_name: c }, c: { type: u8, rust_name: b }",
                "breaking, breaking",
            ),
        ],
    );
    let swapped = "{ usd: { rust_name: Eur }, eur: { rust_name: Usd } }";
    assert_types("T: { enum: @ }", &[("[usd, eur]", swapped, "breaking, breaking")]);
    assert_cases(
        "entries: { e: { role: kv, key: e, structure: set, value: T, ttl: none } }\ntypes: { T: { fields: { @ } } }",
        &[
            ("a: u8, b: u8", "b: u8, a: u8", "breaking"),
            ("a: u8", "a: u8, b: { type: u8, default: 0 }", "b breaking"),
            ("a: u8, b: u8", "a: u8", "b breaking"),
            ("a: 'u8?'", "a: { type: 'u8?', none_as: 'null' }", "a breaking"),
            ("a: u8", "a: f64", "a breaking"),
            ("a: u8", "a: u16", "a readers-first"),
        ],
    );
    assert_cases(
        "x-: &m { role: meter, ttl: 1h, source: none }\nentries: { @ }",
        &[
            (
                "a: { <<: *m, key: 'x:{from}:{to}' }",
                "a: { <<: *m, key: 'x:{to}:{from}' }",
                "key breaking",
            ),
            (
                "a: { <<: *m, key: x }, b: { <<: *m, key: y }",
                "a: { <<: *m, key: y }, b: { <<: *m, key: x }",
                "rust_name breaking, rust_name breaking",
            ),
        ],
    );
}

#[test]
fn constraints() {
    assert_types(
        "T: { fields: { a: { type: @ } } }",
        &[
            ("u8", "u16", "a readers-first"),
            ("u8", "i8", "a breaking"),
            ("u8", "u16, max: 255", "a safe"),
            ("u8", "u8, min: 1", "a writers-first blocked"),
            ("u8", "f64", "a readers-first"),
            ("f64, max: 1", "f64, max: 2", "a readers-first"),
            ("string", "string, max_len: 9", "a writers-first blocked"),
            ("uuid", "string", "a readers-first"),
            ("string, pattern: '[a-c]+'", "string, pattern: '[a-z]+'", "a readers-first"),
            ("string, pattern: '[a-c]+'", "string, pattern: '[b-d]+'", "a breaking"),
            ("list<u8>", "list<u8>, max_len: 3", "a writers-first blocked"),
        ],
    );
}

#[test]
fn enums_and_unions() {
    assert_types(
        "T: { enum: [@] }",
        &[
            ("a", "a, b", "readers-first"),
            ("a, b", "a", "writers-first blocked"),
            ("a, b", "a, c", "breaking"),
            ("a, b", "b, a", ""),
        ],
    );
    assert_types(
        "T: { tag: @ }",
        &[
            ("t, variants: { a: {} }", "t, variants: { a: {}, b: {} }", "readers-first"),
            ("t, variants: { a: {}, b: {} }", "t, variants: { a: {} }", "writers-first blocked"),
            ("t, variants: { a: {} }", "u, variants: { a: {} }", "breaking"),
            (
                "t, fields: { n: u8 }, variants: { a: {} }",
                "t, variants: { a: { fields: { n: u8 } } }",
                "",
            ),
            (
                "t, variants: { a: {} }",
                "t, variants: { a: { fields: { n: u8 } } }",
                "n writers-first blocked",
            ),
        ],
    );
}

#[test]
fn recursive_and_extern_types() {
    let tree = "T: { fields: { n: u8, more: list<T> } }";
    assert_types(
        "@",
        &[
            (tree, "T: { fields: { n: u16, more: list<T> } }", "n readers-first"),
            (
                tree,
                "T: { fields: { n: u8, more: list<U> } }, U: { fields: { n: u8, more: list<T> } }",
                "more[*] safe",
            ),
            ("T: { extern: crate::A }", "T: { extern: crate::A }", ""),
            ("T: { extern: crate::A }", "T: { extern: crate::B }", "breaking"),
            ("T: { extern: crate::A }", "T: { extern: crate::A, codec: crate::C }", "breaking"),
        ],
    );
}

/// A registry whose entry `e` has these `settings` and the value `T`.
pub fn holding(settings: &str, types: &str) -> String {
    let noun = if settings.contains("pubsub") { "channel" } else { "key" };
    format!(
        "entries: {{ e: {{ {noun}: e, value: T, source: A table, {settings} }} }}\ntypes: {{ {types} }}"
    )
}

pub const KV: &str = "role: kv, ttl: 1h";
pub const KV_HASH: &str = "role: kv, ttl: 1h, structure: hash";
pub const PERMANENT: &str = "role: kv, ttl: none";
pub const CACHE: &str = "role: cache, ttl: 1h";
pub const STREAM: &str = "role: stream, retain: { age: 1d }";
pub const CHANNEL: &str = "role: pubsub";

/// One change of `types`, in entries of several kinds.
#[track_caller]
pub fn assert_kinds(types: &str, [old, new]: [&str; 2], kinds: &[(&str, &str)]) {
    for (settings, expected) in kinds {
        assert_cases(&holding(settings, types), &[(old, new, expected)]);
    }
}

#[test]
fn a_stored_field_that_goes_is_lost_wherever_it_stood() {
    let record = "T: { fields: { @ } }";
    assert_kinds(
        record,
        ["a: u8, locale: 'string?'", "a: u8"],
        &[
            (KV, "locale lossy"),
            (KV_HASH, "locale lossy"),
            (STREAM, "locale lossy"),
            (CACHE, "locale readers-first blocked"),
            ("role: cache, ttl: 1h, structure: hash", "locale readers-first blocked"),
            (CHANNEL, "locale readers-first blocked"),
        ],
    );
    for renamed in
        ["lang: 'segment?', a: u8", "a: u8, lang: { type: 'string?', rust_name: locale }"]
    {
        assert_kinds(
            record,
            ["a: u8, locale: 'string?'", renamed],
            &[
                (KV, "locale lossy, lang readers-first"),
                (STREAM, "locale lossy, lang safe"),
                (CACHE, "locale breaking, lang writers-first"),
                (CHANNEL, "locale breaking, lang safe"),
            ],
        );
    }
}

#[test]
fn a_message_names_the_variant_unless_all_share_the_field() {
    for tagging in ["tag: t", "tagging: external"] {
        let changes = |old: &str, new: &str| {
            let [old, new] = [old, new].map(|body| {
                format!(
                    "version: 1\nname: t\n{}",
                    holding(STREAM, &format!("T: {{ {tagging}, {body} }}"))
                )
            });
            compare(&old, &new)["changes"].clone()
        };
        let moved = changes(
            "variants: { paid: { fields: { locale: 'string?' } }, sent: {} }",
            "variants: { paid: {}, sent: { fields: { locale: 'string?' } } }",
        );
        assert_eq!(
            (&moved[0]["id"], &moved[0]["verdict"]),
            (&"e.value(paid).locale".into(), &"lossy".into())
        );
        assert!(
            moved[0]["message"]
                .as_str()
                .unwrap()
                .contains("`locale` of the variant `paid` is removed")
        );

        let shared = changes(
            "fields: { locale: 'string?' }, variants: { paid: {}, sent: {} }",
            "variants: { paid: {}, sent: {} }",
        );
        assert_eq!((&shared[0]["id"], shared.get(1)), (&"e.value.locale".into(), None));
    }
}

#[test]
fn no_wait_helps_where_a_write_keeps_old_data_alive() {
    assert_kinds(
        "T: { fields: { a: u8, @ } }",
        ["", "b: u8"],
        &[
            (KV, "b writers-first blocked"),
            (KV_HASH, "b breaking"),
            ("role: kv, ttl: 1h, structure: hash, ttl_from: create", "b writers-first blocked"),
            ("role: kv, ttl: 1h, ttl_from: access", "b breaking"),
            ("role: kv, ttl: { max: none }", "b breaking"),
            ("role: cache, ttl: 1h, structure: list, partial: true", "b breaking"),
            ("role: cache, ttl: 1h, structure: list", "b writers-first"),
            (STREAM, "b breaking"),
            (CHANNEL, "b writers-first blocked"),
        ],
    );
    assert_kinds(
        "T: @",
        ["u16", "u8"],
        &[
            ("role: cache, ttl: 1h, structure: set, partial: true", "breaking"),
            (CACHE, "writers-first"),
        ],
    );
    assert_kinds(
        "T: { unknown_fields: reject, fields: { a: u8, @ } }",
        ["b: 'u8?'", ""],
        &[(KV_HASH, "b breaking")],
    );
    assert_cases(
        "entries: { e: { role: kv, key: e, ttl: 1h, @ } }",
        &[("value: u16", "value: u8, ttl_from: access", "breaking, ttl safe note")],
    );
}

#[test]
fn a_script_that_writes_a_key_may_keep_its_old_value_alive() {
    let script = "scripts: { s: { lua: 'return 1', keys: { k: e }, @ } }";
    for (writes, verdict) in [("writes: [k]", "breaking"), ("", "writers-first blocked")] {
        let template = format!("{}\n{}", script.replace('@', writes), holding(KV, "T: @"));
        assert_cases(&template, &[("u16", "u8", verdict)]);
    }
}

#[test]
fn values_of_earlier_releases_are_still_there() {
    assert_kinds(
        "T: { fields: { a: u8, b: @ } }",
        ["{ type: u8, default: 1 }", "u8"],
        &[
            (PERMANENT, "b breaking"),
            (STREAM, "b breaking"),
            (KV, "b writers-first blocked"),
            (CHANNEL, "b safe note"),
        ],
    );
    assert_kinds(
        "T: { fields: { a: u8 }, unknown_fields: @ }",
        ["ignore", "reject"],
        &[(PERMANENT, "breaking"), (KV, "writers-first blocked"), (CHANNEL, "safe")],
    );
}

#[test]
fn old_code_must_not_erase_a_new_field() {
    let added = ["", "b: 'u8?'"];
    assert_kinds(
        "T: { fields: { a: u8, @ } }",
        added,
        &[
            (KV, "b readers-first"),
            (KV_HASH, "b safe"),
            (CACHE, "b writers-first"),
            (STREAM, "b safe"),
            (CHANNEL, "b safe"),
        ],
    );
    assert_kinds("T: { unknown_fields: keep, fields: { a: u8, @ } }", added, &[(KV, "b safe")]);
    let nested = "T: { unknown_fields: keep, fields: { u: U } }, U: { fields: { a: u8, @ } }";
    assert_kinds(nested, added, &[(KV, "u.b readers-first"), (KV_HASH, "u.b readers-first")]);
    assert_kinds(
        "T: { @ }",
        ["fields: { a: u8 }", "unknown_fields: keep, fields: { a: u8, b: 'u8?' }"],
        &[(KV, "b readers-first, safe")],
    );
    assert_kinds(
        "T: { fields: { a: u8 }, unknown_fields: @ }",
        ["keep", "ignore"],
        &[(KV, "lossy"), (KV_HASH, "safe"), (CACHE, "safe")],
    );
}

#[test]
fn layouts() {
    assert_types(
        "T: { fields: { a: { type: @ } } }",
        &[
            ("u64", "u64, as: string", "a readers-first blocked"),
            ("u64, as: string", "u64", "a writers-first blocked"),
            ("u64, as: string", "f64", "a breaking"),
            ("timestamp", "timestamp, as: seconds", "a breaking"),
            ("i64", "timestamp, as: millis", "a writers-first blocked"),
        ],
    );
    let quoting = ["u64", "u64, as: string"];
    assert_kinds(
        "T: { fields: { a: { type: @ } } }",
        quoting,
        &[(KV_HASH, "a safe"), ("role: kv, ttl: 1h, structure: set", "a breaking")],
    );
    assert_types(
        "T: { @, variants: { a: { fields: { n: u8 } } } }",
        &[("tag: t", "tagging: external", "breaking")],
    );
    assert_types("T: { type: segment, @ }", &[("", "rust_type: crate::Id", "safe")]);
}
