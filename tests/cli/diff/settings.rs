//! Adding, changing and removing single settings.

use super::assert_cases;
use super::values::{CACHE, KV, PERMANENT, assert_kinds, holding};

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
