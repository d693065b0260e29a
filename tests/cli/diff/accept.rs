//! Letting an intended change through.

use serde_json::json;

use crate::support::{Project, Run};

fn registry(entries: &str, accept: &str) -> String {
    format!("version: 1\nname: t\nentries: {{ {entries} }}\naccept:\n{accept}")
}

fn session(ttl: &str, accept: &str) -> String {
    registry(&format!("session: {{ role: kv, key: s, value: u8, ttl: {ttl} }}"), accept)
}

fn diff(old: &str, new: &str, options: &str) -> Run {
    Project::with(new)
        .write("old.yaml", old)
        .run(format!("diff --against old.yaml {options}").trim())
}

#[test]
fn the_offered_lines_let_any_change_through_once_they_have_reasons() {
    let cases = [
        ("e: { role: kv, key: e, value: u8, ttl: none }", ""),
        (
            "e: { role: kv, key: e, value: u8, ttl: none }",
            "e: { role: kv, key: e, value: u8, ttl: 1d }",
        ),
        (
            "e: { role: kv, key: e, value: json, ttl: none }",
            "e: { role: kv, key: e, value: map<u8>, ttl: none }",
        ),
        (
            "'a: #b': { role: kv, key: 'e:{n}', value: list<u16>, ttl: none }",
            "'a: #b': { role: kv, key: 'e:{n}', params: { n: u8 }, value: list<u8>, ttl: none }",
        ),
        (
            "e: { role: kv, key: e, value: 'u16?', ttl: none }",
            "e: { role: kv, key: e, value: u8, encoding: json, ttl: none }",
        ),
    ];
    for (old, new) in cases {
        let old = registry(old, "");
        let comment = diff(&old, &registry(new, ""), "--format markdown").exits(1).stdout;
        let lines = comment.split_once("accept:\n").unwrap().1.split_once("```").unwrap().0;
        diff(&old, &registry(new, lines), "").exits(1).says("has no reason");
        let reasoned = registry(new, &lines.replace("<why this is fine>", "Audit found none."));
        for format in ["human", "json", "github", "markdown"] {
            diff(&old, &reasoned, &format!("--deny-warnings --format {format}"))
                .exits(0)
                .says("accepted")
                .says("Audit found none.");
        }
    }
}

#[test]
fn an_acceptance_covers_one_change_and_no_later_one() {
    let accepted = "  session.ttl: Sessions end after one day.";
    let first =
        diff(&session("90d", ""), &session("1d", accepted), "--format json").exits(0).json();
    assert_eq!(
        (&first["verdict"], &first["changes"][0]["verdict"]),
        (&json!("accepted"), &json!("lossy"))
    );

    let rewrapped = "  session.ttl: |\n    Sessions end\n    after one day.";
    diff(&session("1d", accepted), &session("1h", rewrapped), "--format json")
        .exits(1)
        .says("needs a new reason");
    diff(&session("1d", accepted), &session("1h", "  session.ttl: And now after an hour."), "")
        .exits(0);

    let later =
        diff(&session("1d", accepted), &session("1d", accepted), "--deny-warnings").exits(0);
    later.says("can be deleted").says("`session.ttl`");
}

#[test]
fn an_acceptance_that_matches_nothing_is_reported() {
    let misspelled = session("1d", "  sesion.ttl: Shorter.");
    diff(&session("90d", ""), &misspelled, "--format markdown")
        .exits(1)
        .says("did you mean `session.ttl`?");
    diff(&session("1d", ""), &misspelled, "").exits(0).says("matches no change");
    let strict = diff(&session("1d", ""), &misspelled, "--deny-warnings --format json").exits(1);
    assert_eq!(
        (strict.rules(), &strict.json()["findings"][0]["line"]),
        (vec!["unused-acceptance".into()], &json!(5))
    );
}

#[test]
fn accepting_a_loss_does_not_lift_its_deploy_order() {
    let [old, new] = [("a: u8, b: u8", ""), ("a: u8", "  e.value.b: Nobody reads it.")].map(
        |(fields, accept)| {
            registry("e: { role: kv, key: e, value: T, ttl: 1h }", accept)
                + &format!("\ntypes: {{ T: {{ fields: {{ {fields} }} }} }}")
        },
    );
    let result = diff(&old, &new, "--format json").exits(0).json();
    assert_eq!(
        (&result["verdict"], &result["deploy_order"][0]["entry"]),
        (&json!("readers-first"), &json!("e"))
    );
}

#[test]
fn the_example_in_the_manual_is_what_it_prints() {
    let blocks: Vec<_> = include_str!("../../../docs/diff.md").split("```").collect();
    let block = |index: usize| blocks[2 * index + 1].split_once('\n').unwrap().1;
    assert_eq!(diff(block(1), block(2), "").exits(1).stdout, block(3));
    diff(block(1), &[block(2), block(4)].concat(), "").exits(0).says("verdict: readers-first");
}
