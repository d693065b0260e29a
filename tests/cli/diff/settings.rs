//! Adding, changing and removing single settings.

use super::values::{CACHE, KV, PERMANENT, assert_kinds, holding};
use super::{assert_cases, compare};

#[test]
fn dedupe_is_a_day_for_the_callers_ids_unless_it_is_stated() {
    assert_cases(
        "entries: { e: { role: meter, key: e, ttl: 30d, source: A ledger, @ } }",
        &[
            ("", "dedupe: 1h", "dedupe lossy"),
            ("", "dedupe: 24h", "dedupe safe"),
            ("", "dedupe: none", "dedupe lossy"),
            ("dedupe: 5m", "", "dedupe safe"),
            ("dedupe: 2d", "", "dedupe lossy"),
            ("dedupe: none", "", "dedupe safe"),
        ],
    );
}

#[test]
fn only_one_server_lets_a_call_span_slots() {
    assert_cases(
        "@\nentries: { e: { role: kv, key: e, value: u8, ttl: 1h } }",
        &[
            ("", "cluster: false", "cluster safe note"),
            ("cluster: false", "", "cluster breaking"),
            ("", "cluster: true", ""),
        ],
    );
}

#[test]
fn a_collection_is_whole_only_if_every_writer_keeps_it_so() {
    assert_cases(
        "entries: { e: { key: e, structure: set, value: u8, ttl: 1h, source: A table, role: @ } }",
        &[
            ("cache", "cache, partial: true", "partial readers-first blocked"),
            ("cache, partial: true", "cache", "partial breaking"),
            ("cache", "cache, partial: false", ""),
            ("kv", "cache", "partial breaking, role writers-first"),
        ],
    );
}

#[test]
fn whatever_is_no_longer_sensitive_gets_a_note() {
    let entry = "entries: { e: { role: kv, key: 'e:{id}', ttl: 1h, @ } }";
    let hiding = [
        "value: string, sensitive: true",
        "value: { type: string, sensitive: true }",
        "value: string, params: { id: { type: segment, sensitive: true } }",
    ];
    for hidden in hiding {
        assert_cases(
            entry,
            &[(hidden, "value: string", "sensitive safe note"), ("value: string", hidden, "")],
        );
    }
    let secret = ["sensitive: true", ""];
    assert_kinds("T: { type: string, @ }", secret, &[(KV, "sensitive safe note")]);
    assert_kinds(
        "S: { type: string, @ }, T: { fields: { a: list<S> } }",
        secret,
        &[(KV, "a safe note")],
    );
    // The flag may move between a field and its type.
    assert_kinds(
        "S: { type: string, sensitive: true }, T: { fields: { a: @ } }",
        ["S", "{ type: string, sensitive: true }"],
        &[(KV, "")],
    );
}

#[test]
fn a_script_that_keeps_a_ttl_lets_data_go_sooner() {
    let script = "\nscripts: { s: { lua: 'return 1', keys: { k: e }, writes: [k], @ } }";
    let kept = "keeps_ttl: [k]";
    assert_cases(
        &(holding(KV, "T: u8") + script),
        &[("", kept, "keeps_ttl lossy"), (kept, "", "keeps_ttl safe note")],
    );
    assert_cases(&(holding(CACHE, "T: u8") + script), &[("", kept, "keeps_ttl safe")]);
    let narrowed = holding(KV, "T: @") + &script.replace('@', kept);
    assert_cases(&narrowed, &[("u16", "u8", "writers-first blocked")]);
}

#[test]
fn int_inline_types_and_examples_are_judged_by_what_is_stored() {
    assert_cases(
        &holding(KV, "U: { fields: { n: u8 } }, T: { fields: { a: @ } }"),
        &[
            ("i32", "int", "a readers-first"),
            ("i64", "int", "a writers-first blocked"),
            ("int", "i64", "a readers-first"),
            ("u64", "int", "a breaking"),
            ("U", "{ fields: { n: u8 } }", "a safe"),
            ("{ fields: { n: u8 } }", "U", "a safe"),
            ("{ enum: [x] }", "{ enum: [x, y] }", "a readers-first"),
            ("u8", "{ type: u8, example: 1 }", ""),
            ("{ type: u8, example: 1 }", "{ type: u8, example: 2 }", ""),
        ],
    );
}

#[test]
fn a_pattern_that_becomes_ambiguous_gets_a_note() {
    let (plain, waived) =
        ("params: { a: u8 }", "allow: { ambiguous-pattern: It is never parsed. }");
    assert_cases(
        "entries: { e: { role: kv, key: 'e:{a}_{b}', value: u8, ttl: 1h, @ } }",
        &[(plain, waived, "allow safe note, {a} safe"), (waived, plain, "{a} breaking")],
    );
}

#[test]
fn a_schema_may_refuse_what_is_stored() {
    let [one, other] = ["typescript: './a.js#A'", "typescript: './a.js#B'"];
    let types = "T: { extern: crate::A, @ }";
    assert_kinds(
        types,
        ["", one],
        &[(KV, "writers-first blocked"), (PERMANENT, "breaking"), (CACHE, "writers-first")],
    );
    assert_kinds(types, [one, other], &[(KV, "breaking")]);
    assert_kinds(types, [one, ""], &[(KV, "safe note")]);
}

const TEXT_CACHE: &str = "role: cache, key: 'e:{org}', value: string, ttl: 5m, source: A table";

#[test]
fn a_stale_window_can_grow_and_cannot_simply_shrink() {
    let (minute, day) = ("stale: { while_loading: 1m }", "stale: { if_error: 1d }");
    assert_cases(
        &format!("entries: {{ e: {{ {TEXT_CACHE}, @ }} }}"),
        &[
            ("", day, "stale safe note"),
            (minute, day, "stale safe note"),
            (day, "stale: { while_loading: 1m, if_error: 1d }", "stale safe"),
            (day, minute, "stale breaking"),
            (day, "", "stale breaking"),
            ("", "single_flight: fleet", "single_flight safe"),
            ("single_flight: fleet", "", "single_flight safe"),
            ("", "single_flight: process", ""),
            ("", "source_lag: 2s", "source_lag safe"),
            ("source_lag: 2s", "source_lag: 1s", "source_lag safe note"),
            ("source_lag: 2s", "", "source_lag safe note"),
        ],
    );
}

#[test]
fn a_wait_for_old_values_includes_their_stale_window() {
    let [old, new] = ["u16", "u8"].map(|value| {
        let entry = TEXT_CACHE.replace("string", value);
        format!("version: 1\nname: t\nentries: {{ e: {{ {entry}, stale: {{ if_error: 1d }} }} }}")
    });
    assert_eq!(compare(&old, &new)["deploy_order"][0]["wait"], "1d5m");
}

#[test]
fn compression_is_read_before_it_is_written() {
    let (zstd, reading) = ("compression: zstd", "compression: { with: zstd, over: 32MiB }");
    let kv = "entries: { e: { role: kv, key: e, value: string, ttl: 1h, @ } }";
    assert_cases(
        kv,
        &[
            ("", zstd, "compression readers-first blocked"),
            ("", reading, "compression safe"),
            (reading, zstd, "compression safe"),
            (zstd, "compression: gzip", "compression safe"),
            (zstd, "", "compression writers-first blocked"),
            (reading, "", "compression writers-first blocked"),
        ],
    );
    for lasting in ["none", "1h, ttl_from: access"] {
        assert_cases(&kv.replace("1h", lasting), &[(zstd, "", "compression breaking")]);
    }
    assert_cases(
        &format!("entries: {{ e: {{ {TEXT_CACHE}, @ }} }}"),
        &[("", zstd, "compression safe note"), (zstd, "", "compression safe note")],
    );
}

#[test]
fn a_cache_joins_a_scope_at_once_and_leaves_it_after_its_ttl() {
    let other = TEXT_CACHE.replace("e:{org}", "f:{org}").replace("5m", "1h");
    let (one, both) = ("s: { entries: [e] }", "s: { entries: [e, f] }");
    assert_cases(
        &format!("entries: {{ e: {{ {TEXT_CACHE} }}, f: {{ {other} }} }}\nscopes: {{ @ }}"),
        &[
            ("", one, "scopes safe note, safe"),
            (one, both, "scopes safe note"),
            (both, one, "scopes writers-first blocked"),
            (one, "", "scopes writers-first blocked, safe"),
            (one, "s: { entries: [e], params: [org] }", "key breaking"),
            (
                one,
                "t: { entries: [e] }",
                "scopes writers-first blocked, scopes safe note, safe, safe",
            ),
            (
                "s: { entries: [e] }, t: { entries: [e] }",
                "t: { entries: [e] }, s: { entries: [e] }",
                "",
            ),
        ],
    );
}

#[test]
fn limits_and_locks_may_change_all_but_their_keys() {
    let limit = "a: { role: limit, key: 'a:{id}', rate: 10/1s }";
    let lock = "a: { role: lock, key: 'a:{id}', ttl: 30s }";
    assert_cases(
        "entries: { @ }",
        &[
            ("", limit, "safe"),
            (limit, &limit.replace("10/1s", "5/1m"), "rate safe"),
            (limit, &limit.replace("10/1s", "10/1s, burst: 50"), "rate safe"),
            (limit, &limit.replace("10/1s", "caller"), "rate safe"),
            (limit, &limit.replace("1s", "1s, if_down: allow"), "if_down safe note"),
            (limit, &limit.replace("1s", "1s, if_down: deny"), "if_down safe"),
            (limit, "", "safe"),
            (lock, &lock.replace("30s", "5s"), "ttl safe"),
            (lock, &lock.replace("'a:", "'b:"), "key breaking"),
            (lock, &lock.replace("a:", "b:"), "breaking, safe"),
            (lock, limit, "role breaking"),
            (&lock.replace("lock", "kv, value: uuid"), lock, "role breaking"),
            (lock, "", "safe"),
        ],
    );
}

#[test]
fn a_group_may_gain_an_order_and_not_lose_it() {
    assert_cases(
        "entries: { e: { role: stream, key: e, value: { fields: { a: u8, b: u8 } }, retain: all, \
         source: A table, groups: { @ } } }",
        &[
            ("g: {}", "g: { ordered_by: a }", "groups.g safe"),
            ("g: { ordered_by: a }", "g: { ordered_by: b }", "groups.g lossy"),
            ("g: { ordered_by: a }", "g: {}", "groups.g lossy"),
            ("g: {}", "g: { start: new }", "groups.g safe"),
            ("", "g: { start: new }", "groups.g safe note"),
        ],
    );
}
