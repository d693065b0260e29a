//! Changes that both releases can parse, and changes that must wait for an earlier step.

use super::values::{CACHE, CHANNEL, KV, KV_HASH, PERMANENT, STREAM, assert_kinds, holding};
use super::{assert_cases, run};

const CACHED_HASH: &str = "role: cache, ttl: 1h, structure: hash";
const RECORD: &str = "T: { fields: { a: u8, @ } }";

#[test]
fn a_field_leaves_a_copy_only_after_its_readers() {
    for field in ["password: 'bool?'", "password: { type: bool, default: false }"] {
        let blocked = "password readers-first blocked";
        assert_kinds(
            RECORD,
            [field, ""],
            &[(CACHE, blocked), (CACHED_HASH, blocked), (CHANNEL, blocked)],
        );
    }
    // Old code misses on a value that lacks a required field, unless a hash keeps a stale one.
    assert_kinds(
        RECORD,
        ["b: u8", ""],
        &[
            (CACHE, "b readers-first"),
            (CACHED_HASH, "b readers-first blocked"),
            (CHANNEL, "b readers-first blocked"),
        ],
    );
    let nested = holding(CACHE, "T: list<U>, U: { fields: { a: u8, @ } }");
    run(&nested, "b: 'u8?'", "").exits(1).says("no longer reads the field");
    let apart = holding(CHANNEL, RECORD) + "\nservices: { p: { writes: [e] }, s: { reads: [e] } }";
    assert_cases(&apart, &[("b: 'u8?'", "", "b readers-first"), ("", "b: u8", "b writers-first")]);
}

#[test]
fn a_new_field_of_a_cache_is_trusted_only_after_a_wait() {
    for field in ["b: 'u8?'", "b: { type: u8, default: 0 }"] {
        run(&holding(CACHE, RECORD), "", field)
            .exits(0)
            .says("writers-first")
            .says("wait 1h before any code trusts");
        run(&holding(CACHED_HASH, RECORD), "", field).exits(0).says("wait 1h");
        let list = holding("role: cache, ttl: 1h, structure: list, partial: true", RECORD);
        run(&list, "", field).exits(0).says("so invalidate the keys that are still there");
    }
    let widened = holding(CACHE, "T: { fields: { @ } }");
    run(&widened, "a: u8", "a: u16, b: 'u8?'").exits(0).says("then wait 1h before trusting");
}

#[test]
fn another_default_changes_what_is_stored() {
    assert_kinds(
        "T: { fields: { a: u8, admin: { type: bool, default: @ } } }",
        ["false", "true"],
        &[
            (PERMANENT, "admin breaking"),
            (STREAM, "admin breaking"),
            (KV, "admin writers-first blocked"),
            (CACHE, "admin writers-first"),
            (CHANNEL, "admin safe note"),
        ],
    );
    assert_cases(
        "entries: { e: { role: kv, key: e, value: bool, ttl: 1h, @ } }",
        &[
            ("default: false", "default: true", "default breaking"),
            ("", "default: true", "default safe note"),
        ],
    );
    // A default that spells out a new field of its record means the same.
    let nested = "T: { fields: { u: { type: U, default: {} } } }, U: { fields: { a: 'u8?', @ } }";
    assert_kinds(nested, ["", "b: { type: u8, default: 1 }"], &[(PERMANENT, "u.b readers-first")]);
}

#[test]
fn what_would_fail_on_stored_data_fails_until_the_wait_is_accepted() {
    let template = holding(KV, RECORD);
    for (old, new) in [("", "b: u8"), ("b: 'u8?'", "b: u8"), ("b: u16", "b: u8")] {
        run(&template, old, new).exits(1).says("writers-first (blocked)").says("e.value.b: <why");
    }
    let accepting = holding(KV, "T: { fields: { a: u8, b: @");
    run(&accepting, "'u8?' } } ", "u8 } } }\naccept: { e.value.b: Filled in since Monday. ")
        .exits(0)
        .says("verdict: accepted");
    assert_kinds(
        RECORD,
        ["", "b: u8"],
        &[(CACHE, "b writers-first"), (CACHED_HASH, "b writers-first blocked")],
    );
}

#[test]
fn a_form_that_new_code_cannot_help_writing_is_blocked() {
    assert_kinds(
        "T: { unknown_fields: reject, fields: { a: u8, @ } }",
        ["", "b: { type: u8, default: 1 }"],
        &[
            (KV, "b readers-first blocked"),
            (CHANNEL, "b readers-first blocked"),
            (CACHE, "b writers-first, b readers-first"),
        ],
    );
}

#[test]
fn the_only_copy_does_not_become_a_cache() {
    let page = "page: { role: cache, key: 'p:{id}', value: u8, ttl: 1h, source: Pages";
    assert_cases(
        "entries: { e: { key: 'e:{id}', value: u8, ttl: 1h, @ } }",
        &[
            (
                &format!("role: kv, source: self }}, {page}"),
                &format!("role: cache, source: Pages }}, {page}, invalidates: [e]"),
                "source lossy, role writers-first, invalidates safe",
            ),
            ("role: kv, source: self", "role: kv, source: Pages", "source safe note"),
            ("role: kv, source: self", "role: kv, source: none", "source safe note"),
            ("role: kv, source: self", "role: kv", "source safe note"),
            ("role: kv, source: Pages", "role: kv, source: The pages", ""),
        ],
    );
}

const IDS: &str = "types: { UserId: segment, WorkspaceId: segment }\n";

#[test]
fn a_parameter_that_stands_for_something_else_needs_an_acceptance() {
    assert_cases(
        &format!("{IDS}entries: {{ e: {{ role: kv, value: u8, ttl: 1h, key: @ }} }}"),
        &[
            (
                "'s:{user}', params: { user: UserId }",
                "'s:{workspace}', params: { workspace: WorkspaceId }",
                "{workspace} breaking",
            ),
            (
                "'s:{id}', params: { id: UserId }",
                "'s:{id}', params: { id: WorkspaceId }",
                "{id} breaking",
            ),
            (
                "'s:{user}', params: { user: UserId }",
                "'s:{owner}', params: { owner: UserId }",
                "{owner} safe",
            ),
            ("'s:{customer}:{link}'", "'s:{link_id}:{customer_id}'", "key breaking"),
            ("'s:{organization}:{user}'", "'s:{userName}:{org}'", "key breaking"),
            (
                "'s:{customer}:{link}'",
                "'s:{customer_id}:{link_id}'",
                "{customer_id} safe, {link_id} safe",
            ),
            ("'s:{a}:{user_role}'", "'s:{user}:{user_role}'", "{user} safe"),
            (
                "'s:{a}:{b}', params: { a: UserId, b: WorkspaceId }",
                "'s:{a}:{b}', params: { a: WorkspaceId, b: UserId }",
                "key breaking",
            ),
        ],
    );
    assert_cases(
        &holding(KV, "UserId: segment, WorkspaceId: segment, T: { fields: { owner: @ } }"),
        &[("UserId", "WorkspaceId", "owner breaking"), ("UserId", "segment", "")],
    );
    assert_cases(
        &format!("{IDS}scripts: {{ s: {{ lua: 'return ARGV[1] .. ARGV[2]', args: {{ @ }} }} }}"),
        &[
            ("amount: u64, limit: u64", "max_limit: u64, amount_due: u64", "args breaking"),
            ("amount: u64, limit: u32", "limit: u32, amount: u64", "args breaking"),
            ("user: UserId, n: u8", "workspace: WorkspaceId, n: u8", "args breaking"),
            ("amount: u64, limit: u64", "cost: u64, most: u64", "args safe"),
        ],
    );
}

#[test]
fn what_a_reviewer_should_see_gets_a_note() {
    assert_kinds(RECORD, ["b: { type: u8, sensitive: true }", "b: u8"], &[(KV, "b safe note")]);
    assert_cases(
        "entries: { e: { role: kv, key: e, value: u8, source: A table, ttl: @ } }",
        &["none", "1y", "{ default: 1h, max: 1h, optional: true }", "1h, ttl_from: access"]
            .map(|ttl| ("1h", ttl, "ttl safe note")),
    );
    let channel = holding(CHANNEL, "T: u8") + "\nservices: { p: { writes: [e] }, @ }";
    assert_cases(&channel, &[("s: { reads: [e] }", "", "readers safe note, safe")]);
    let stream = "entries: { e: { role: stream, key: e, value: u8, retain: all, source: db, @ } }";
    run(stream, "", "groups: { g: {} }")
        .exits(0)
        .says("safe (note)")
        .says("replay the whole stream")
        .says("1 note");
}

#[test]
fn a_field_that_the_type_keeps_is_not_lost() {
    let keeping = "T: { unknown_fields: keep, fields: { a: u8, @ } }";
    let kept = "b safe note";
    assert_kinds(keeping, ["b: 'u8?'", ""], &[(PERMANENT, kept), (KV_HASH, kept), (STREAM, kept)]);
    run(&holding(KV, keeping), "b: u8", "").says("what is stored in it is kept, but old readers");
    assert_kinds(keeping, ["b: 'u8?'", "c: 'u8?'"], &[(KV, "b breaking, c safe")]);
}

#[test]
fn data_without_a_source_may_be_lost() {
    let kv = "e: { role: kv, key: e, value: u8, source: none, ttl: none }";
    let stream = "e: { role: stream, key: e, value: u8, source: none, retain: all }";
    let meter = "e: { role: meter, key: e, source: none, ttl: 1h, ttl_from: create }";
    let lock = kv.replace("e: {", "old: {").replace("key: e", "key: 'old:{job}'");
    let brief = kv.replace("ttl: none", "ttl: 1m");
    assert_cases(
        "entries: { @ }",
        &[
            (kv, "", "safe"),
            (stream, "", "safe"),
            (meter, "", "safe"),
            (&lock, &lock.replace("old", "new"), "breaking, safe"),
            (kv, &brief, "ttl safe"),
            (meter, &meter.replace("1h", "1m"), "ttl safe"),
            (stream, &stream.replace("all", "{ len: 9 }"), "retain safe"),
            // The registry cannot call a loss harmless in the change that causes it.
            (&kv.replace("source: none", "source: self"), &brief, "ttl lossy, source safe note"),
        ],
    );
}

#[test]
fn a_message_claims_no_more_than_its_example_shows() {
    let field = holding(KV, "T: { fields: { a: { type: @ } } }");
    run(&field, "u32", "timestamp, as: seconds")
        .exits(0)
        .says("readers-first")
        .says(r#"old code rejects: {"a":-"#);
    run(&field, "u32", "timestamp, as: millis").exits(1).says("would misread");
    run(&field, "u8", "i8").exits(1).says("would fail on some old values").says("new code rejects");

    let whole = holding(PERMANENT, "T: @");
    run(&whole, "map<string>", "{ fields: { a: string } }").exits(1).says("new code rejects: {}");
    run(&whole, "map<string>", "{ fields: { a: 'string?' } }")
        .exits(1)
        .says("no place for an item named `k1`");
    run(&whole, "{ extern: crate::A }", "{ extern: crate::B }").exits(1).says("might fail on some");
    assert_cases(&whole, &[("{ fields: { a: string } }", "map<string>", "readers-first")]);
}
