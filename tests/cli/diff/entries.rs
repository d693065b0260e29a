//! Changes of keys, roles, settings and services.

use super::{assert_cases, compare, summary};
use crate::support::{FLUX, Project, real_registries};

#[test]
fn patterns_and_parameters() {
    assert_cases(
        "entries: { e: { role: kv, value: u8, ttl: 1h, key: @ } }",
        &[
            ("'a:{x}'", "'b:{x}'", "key breaking"),
            ("'a:{x}'", "'a:{y}'", "{y} safe"),
            ("'a:{x}:{y}'", "'a:{x}:{x}'", "key breaking, {x} safe"),
            ("'a:{x}:{x}'", "'a:{y}:{y}'", "{y} safe"),
            ("'a:{x}:{x}'", "'a:{x}:{x}', params: { x: u8 }", "{x} breaking"),
            (
                "'a:{x}', params: { x: { type: string, min_len: 0 } }",
                "'a:{x}', params: { x: string }",
                "{x} breaking",
            ),
            ("'a:{x}:{y}'", "'a:{y}:{z}'", "key breaking, {z} safe"),
            ("'a:{x}'", "'a:{x}', params: { x: u64 }", "{x} breaking"),
            ("'a:{x}', params: { x: u64 }", "'a:{x}'", "{x} safe"),
            ("a", "a, rust_name: Other", "rust_name safe"),
        ],
    );
    let plain = "e: { role: kv, value: u8, ttl: 1h, key: 'a:{x}' }";
    let yielding = "e: { role: kv, value: u8, ttl: 1h, key: 'a:{x}', yields_to: [f] }, \
        f: { role: kv, value: u8, ttl: 1h, key: 'a:b' }";
    assert_cases("entries: { @ }", &[(plain, yielding, "key safe")]);
    assert_cases(
        &format!("@\nentries: {{ {plain} }}"),
        &[("", "prefix: 'v2:'", "prefix breaking")],
    );
}

#[test]
fn roles_structures_encodings_and_ttls() {
    assert_cases(
        "entries: { e: { key: e, source: A table, role: @ } }",
        &[
            ("kv, value: u8, ttl: 1h", "cache, value: u8, ttl: 1h", "role writers-first"),
            ("cache, value: u8, ttl: 1h", "kv, value: u8, ttl: 1h", "role readers-first"),
            (
                "kv, value: u8, ttl: 1h, structure: set",
                "cache, value: u8, ttl: 1h, structure: set, partial: true",
                "role safe",
            ),
            (
                "kv, value: u8, ttl: 1h",
                "cache, value: u8, ttl: 1m",
                "ttl lossy, role writers-first",
            ),
            ("kv, value: u8, ttl: 1h", "cache, value: i8, ttl: 1h", "breaking, role writers-first"),
            ("kv, value: u64, ttl: 1h", "meter, ttl: 1h", "role breaking"),
            (
                "kv, value: u8, ttl: 1h",
                "kv, value: u8, ttl: 1h, structure: set",
                "structure breaking",
            ),
            (
                "kv, value: string, ttl: 1h",
                "kv, value: string, ttl: 1h, encoding: json",
                "breaking",
            ),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: 2h", "ttl safe note"),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: 60m", ""),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: none", "ttl safe note"),
            ("kv, value: u8, ttl: none", "kv, value: u8, ttl: 1h", "ttl lossy"),
            ("kv, value: u8, ttl: 1h", "kv, value: u8, ttl: 1h, default: 1", "default safe note"),
            ("kv, value: u16, ttl: none", "kv, value: u8, ttl: none", "breaking"),
            ("cache, value: u16, ttl: 1h", "cache, value: u8, ttl: 1h", "writers-first"),
        ],
    );
    let kept = "kept: { role: kv, key: kept, value: u8, ttl: none }";
    assert_cases(
        "entries: { a: { role: kv, key: a, value: u8, ttl: 1h }, @ }",
        &[
            ("", kept, "safe"),
            (kept, "", "lossy"),
            ("brief: { role: kv, key: brief, value: u8, ttl: 1h }", "", "lossy"),
        ],
    );
}

#[test]
fn retention_and_groups() {
    assert_cases(
        "entries: { e: { role: stream, key: e, value: u8, source: A table, retain: @ } }",
        &[
            ("{ len: 10 }", "{ len: 20 }", "retain safe"),
            ("{ len: 10 }", "all", "retain safe"),
            ("all", "{ age: 1d }", "retain lossy"),
            ("{ len: 10 }", "{ len: 10, lossy: true }", "retain lossy"),
            ("all", "all, groups: { g: {} }", "groups.g safe note"),
            ("all, groups: { g: {} }", "all", "groups.g lossy"),
            ("all, groups: { g: {} }", "all, groups: { g: { max_attempts: 1 } }", "groups.g lossy"),
            ("all, groups: { g: {} }", "all, groups: { g: { max_attempts: 20 } }", "groups.g safe"),
            ("all, groups: { g: {} }", "all, groups: { g: { retry_after: 1s } }", "groups.g lossy"),
            (
                "all, groups: { g: {} }",
                "all, groups: { g: { retry_after: 1s, max_attempts: 99 } }",
                "groups.g safe",
            ),
            ("all, groups: { g: {} }", "all, groups: { g: { timeout: 1s } }", "groups.g lossy"),
            ("all, groups: { g: {} }", "all, groups: { g: { timeout: none } }", "groups.g safe"),
            (
                "all, groups: { g: {} }",
                "all, groups: { h: {} }",
                "groups.g lossy, groups.h safe note",
            ),
            ("{ len: 1000000 }", "{ len: 10 }", "retain lossy"),
            ("{ age: 30d }", "{ age: 30s }", "retain lossy"),
            ("{ age: 30d }", "{ len: 1000000 }", "retain lossy"),
            ("{ len: 10, lossy: true }", "{ len: 10 }", "retain safe"),
            ("all, ttl: 1d", "all, ttl: 1h", "ttl lossy"),
        ],
    );
}

#[test]
fn services_and_tracking_prefixes() {
    assert_cases(
        "entries:\n  a: { role: kv, key: 'a:{x}', value: u8, ttl: 1h }\n  \
         b: { role: kv, key: 'b:{x}', value: u8, ttl: 1h }\nservices: { @ }",
        &[
            ("s: { reads: [a] }", "s: { reads: [a, b] }", "reads safe"),
            ("s: { reads: [a] }", "s: { reads: [a], lists: [a] }", "lists safe"),
            ("s: { reads: [a] }", "s: { reads: [a], writes: [b] }", "writes safe"),
            ("s: { reads: [a] }", "s: { reads: [a] }, t: { reads: [b] }", "safe"),
            (
                "s: { reads: [a, b], near_cache: { entries: [a] } }",
                "s: { reads: [a, b], near_cache: { entries: [a, b] } }",
                "near_cache.entries safe, near_cache.prefixes safe",
            ),
        ],
    );
}

#[test]
fn order_files_and_descriptions_are_not_on_the_wire() {
    for path in real_registries() {
        let text = std::fs::read_to_string(path).unwrap();
        assert_eq!(
            summary(&compare(&text, &text.replace("description: A ", "description: One "))),
            ""
        );
    }
    let (head, rest) = FLUX.split_once("entries:\n").unwrap();
    let (entries, services) = rest.split_once("services:\n").unwrap();
    let reversed: Vec<_> = entries.rsplit("\n\n").collect();
    let project = Project::with(&format!("{head}include: [moved.yaml]\nservices:\n{services}"));
    project.write("schema/moved.yaml", format!("entries:\n{}", reversed.join("\n\n")));
    project.write("old.yaml", FLUX);
    project
        .run("diff --against old.yaml --fail-on ordered")
        .exits(0)
        .says("nothing changes on the wire");
    project
        .run("diff --against old.yaml --format markdown")
        .says("\nNothing changes on the wire.\n");
}

#[test]
fn whatever_lets_data_expire_sooner_is_lossy_except_in_a_cache() {
    let shorter = [
        ("90d", "90m"),
        ("{ max: 2h }", "{ max: 1h }"),
        ("{ max: none }", "1d"),
        ("1h", "{ max: 1d }"),
        ("{ default: 1h, max: 1d }", "{ default: 1m, max: 1d }"),
        ("1h", "1h, ttl_from: create"),
    ];
    for (kind, verdict) in
        [("kv, value: u8", "ttl lossy"), ("meter", "ttl lossy"), ("cache, value: u8", "ttl safe")]
    {
        let template =
            format!("entries: {{ e: {{ key: e, source: A table, role: {kind}, ttl: @ }} }}");
        let longer = if verdict == "ttl safe" { "ttl safe" } else { "ttl safe note" };
        assert_cases(&template, &shorter.map(|(old, new)| (old, new, verdict)));
        assert_cases(
            &template,
            &[("1h", "{ default: 1h, max: 1d }", longer), ("{ max: 1h }", "1h", longer)],
        );
    }
    assert_cases(
        "entries: { e: { key: e, source: A table, role: @ } }",
        &[
            ("kv, value: u8, ttl: 1h, ttl_from: access", "kv, value: u8, ttl: 1d", "ttl lossy"),
            (
                "kv, value: u8, ttl: { max: 1h, optional: true }",
                "kv, value: u8, ttl: { max: 1h }",
                "ttl lossy",
            ),
            ("meter, ttl: 1h, dedupe: 24h", "meter, ttl: 1h, dedupe: none", "dedupe lossy"),
            ("meter, ttl: 1h, dedupe: 24h", "meter, ttl: 1h", "dedupe lossy"),
            (
                "cache, value: 'u8?', ttl: 1h",
                "cache, value: 'u8?', ttl: 1h, jitter: 10%, ttl_if_none: 1m",
                "ttl safe",
            ),
        ],
    );
}

#[test]
fn an_entry_that_goes_is_lossy_unless_it_is_a_copy() {
    let kinds = [
        ("role: kv, value: u8, ttl: 1s, key", "lossy"),
        ("role: meter, ttl: 1s, key", "lossy"),
        ("role: pubsub, value: u8, channel", "lossy"),
        ("role: stream, value: u8, retain: all, key", "lossy"),
    ];
    for (kind, verdict) in kinds {
        let [old, moved] = ["a", "b"].map(|name| format!("{name}: {{ {kind}: {name} }}"));
        assert_cases("entries: { @ }", &[(&old, "", verdict), (&old, &moved, "lossy, safe")]);
    }
    let cache = "a: { role: cache, key: a, value: u8, ttl: 1h, source: A table }";
    assert_cases(
        "entries: { @ }",
        &[(cache, "", "safe"), ("a: { role: external, key: a }", "", "safe")],
    );
}

#[test]
fn the_proof_finds_keys_that_change_hands() {
    let any = "any: { <<: *kv, key: 'config:{name}', value: string }";
    let limit = |value: &str| format!("limit: {{ <<: *kv, key: 'config:limit', value: {value} }}");
    let yielding = format!(
        "any: {{ <<: *kv, key: 'config:{{name}}', value: string, yields_to: [limit] }}, {}",
        limit("u8")
    );
    assert_cases(
        "x-: &kv { role: kv, ttl: none, source: A table }\nentries: { @ }",
        &[
            (any, &limit("u8"), "breaking, lossy, key safe"),
            (any, &limit("string"), "lossy, key safe"),
            (&limit("u8"), any, "readers-first blocked, key safe"),
            (&yielding, any, "readers-first blocked, key safe"),
            (any, "other: { <<: *kv, key: 'config:a:{n}', value: u8 }", "lossy, safe"),
            (
                "lib: { role: external, key: 'config:{name}' }",
                &limit("u8"),
                "role breaking, key safe, safe",
            ),
            (&limit("u8"), "lib: { role: external, key: 'config:{name}' }", "lossy, safe"),
            ("lib: { role: external, key: a }", "lib: { role: external, key: b }", "key safe"),
        ],
    );
}

#[test]
fn a_cache_moves_only_through_invalidates() {
    let template = "x-: &c { role: cache, value: u8, ttl: 1h, source: Users }\nentries: { @ }";
    let [old, new] = [("old", "v1"), ("new", "v2")]
        .map(|(name, version)| format!("{name}: {{ <<: *c, key: 'u:{version}:{{id}}' }}"));
    let naming =
        |entry: &str, other: &str| entry.replace(" }", &format!(", invalidates: [{other}] }}"));
    let both = format!("{}, {}", naming(&old, "new"), naming(&new, "old"));
    assert_cases(
        template,
        &[
            (&old, &new, "breaking, safe"),
            (&old, &new.replace("new", "old"), "key breaking"),
            (&old, &both, "invalidates safe, safe"),
            (&both, &new, "safe"),
            (&both, &format!("{old}, {}", naming(&new, "old")), "invalidates breaking"),
            (&old, "rates: { <<: *c, key: 'rate:{day}', source: The bank }", "safe, safe"),
        ],
    );
    let [before, after] =
        [old, new].map(|entry| format!("version: 1\nname: t\n{}", template.replace('@', &entry)));
    assert!(
        compare(&before, &after)["changes"][0]["message"]
            .as_str()
            .unwrap()
            .contains("under `invalidates`")
    );
}
