//! What a registry may say. `tests/diagnostics` has what it may not.

use crate::support::Project;

const LEGACY: &str = include_str!("../../conformance/registries/legacy.yaml");

#[test]
fn the_inventory_shows_inline_types_and_the_author_s_examples() {
    let project = Project::with(LEGACY);
    project.run("gen --deny-warnings").exits(0);
    let inventory = project.read("schema/INVENTORY.md");
    for text in [
        "| `cents` | `int`, at least 0 | For example, `4500`. |",
        "| `shipping` | [`OrderShipping`](#type-ordershipping) |",
        "\"cents\":4500",
        "\"city\":\"Lisbon\"",
        "| Example | `plan:acme` |",
        "```json\n\"team\"\n```",
        "`code`: `u32`, sensitive",
        "It is only built.",
    ] {
        assert!(inventory.contains(text), "no {text:?} in:\n{inventory}");
    }
}

#[test]
fn explain_hides_what_is_sensitive_and_does_not_split_what_is_ambiguous() {
    let project = Project::with(LEGACY);
    for key in
        ["login:acme:7357", "reset:acme:7357", "card:7357", "reset:acme:7357x", "lead:7357:b:c"]
    {
        for format in ["human", "json"] {
            let run = project.run(&format!("explain {key} --format {format}"));
            assert!(run.code < 2 && !format!("{run:?}").contains("7357"), "{run:?}");
        }
    }
    project.run("explain login:acme:7357").exits(0).says("org = acme").says("token = <hidden>");
}

#[test]
fn audit_shows_no_sensitive_key() {
    let server = keyplan_testkit::Redis::start();
    server.run("MSET login:acme:secret 1 plan:acme 1");
    let run = Project::with(LEGACY).run(&format!("audit --show-keys --url {}", server.url()));
    assert!(!run.exits(1).says("`login`").says("plan:acme").stderr.contains("secret"));
}

#[test]
fn a_type_named_int_keeps_its_meaning() {
    let entry = "e: { role: kv, key: e, value: int, ttl: 1h }";
    let project = Project::with(&format!(
        "version: 1\nname: t\ntypes: {{ int: u8 }}\nentries: {{ {entry} }}"
    ));
    project.write("v", "256").run("explain e --value v").exits(1).says("255");
}

#[test]
fn a_meter_must_remember_for_as_long_as_its_service_retries() {
    let check = |meter: &str, group: &str| {
        let registry = format!(
            "version: 1\nname: t\nentries:\n  m: {{ role: meter, key: m, source: none, {meter} }}\n  \
             s: {{ role: stream, key: s, value: u8, retain: all, source: none, groups: {{ g: {{ {group} }} }} }}\n\
             services: {{ a: {{ reads: [s], writes: [m] }}, b: {{}} }}"
        );
        Project::with(&registry).run("check")
    };
    check("ttl: none, dedupe: 5m", "").exits(1).says("dedupe-too-short").says("9h3m30s");
    check("ttl: none", "max_attempts: 4000000000, service: a").exits(1).says("for 1d");
    check("ttl: none, dedupe: 6s", "retry_after: 1s, max_attempts: 4").exits(1).says("for 7s");
    check("ttl: none, dedupe: 7s", "retry_after: 1s, max_attempts: 4").exits(0);
    check("ttl: none", "").exits(0);
    check("ttl: none, dedupe: 5m", "service: b").exits(0);
    check("ttl: 1m, ttl_from: create", "").exits(0);
}
