//! `explain`.

use serde_json::json;

use crate::support::{FLUX, Project};

#[test]
fn a_key_is_explained() {
    let project = Project::with(FLUX);
    let expected = "\
entry        user_flux
description  A user's Flux balance, for reads that can be a minute old.
role         cache
pattern      user:{user_id}:flux
             user_id = u_42
structure    string
type         i64
ttl          1m from the last write
source       Postgres, table user_flux
owner        billing
rust         UserFlux
slot         ";
    assert_eq!(
        project.run("explain user:u_42:flux").exits(0).stdout,
        format!("{expected}{}\n", keyplan_runtime::v3::key::slot(b"user:u_42:flux"))
    );
    let json = project.run("explain --channel chat:u:broadcast --format json").exits(0).json();
    assert_eq!(
        (&json["entry"], &json["params"], &json["findings"]),
        (&json!("chat_broadcast"), &json!({ "user_id": "u" }), &json!([]))
    );
}

#[test]
fn yields_and_companions_are_known() {
    let project = Project::with(FLUX);
    assert_eq!(
        project.run("explain config:TTS_CHARS_PER_FLUX --format json").json()["entry"],
        "chars_per_flux"
    );
    let json = project.run("explain keyplan:{billing-events}:dead --format json").exits(0).json();
    assert_eq!((&json["entry"], &json["companion"]), (&json!("billing_events"), &json!("dead")));
    project.run("explain keyplan:{billing-events}:lease").exits(1);
}

#[test]
fn no_owner_is_a_finding_with_a_hint() {
    let project = Project::with(FLUX);
    project.run("explain product:007").exits(1).says("at `id`: expected an integer");
    project.run("explain chat:u:broadcast").exits(1).says("add `--channel`");
}

#[test]
fn a_value_is_validated() {
    let project = Project::with(FLUX);
    project
        .write("v", r#"{"id":7,"title":"t","priceCents":1,"state":"draft"}"#)
        .run("explain product:7 --value v")
        .exits(0)
        .says("valid");
    let run = project
        .write("v", r#"{"id":7,"title":"t","priceCents":"secret"}"#)
        .run("explain product:7 --value v")
        .exits(1)
        .says("at `priceCents`");
    assert!(!run.stderr.contains("secret"));
    project
        .write("v", "120\n")
        .run("explain user:u:flux --value v")
        .exits(1)
        .says("final line break");
    project
        .write("v", "-1")
        .run("explain user:u:flux-meter:tts:debt --value v")
        .exits(1)
        .says("an integer from 0");
    project.run("explain user:u:flux --value missing").exits(2);
}

#[test]
fn a_flat_value_is_given_as_an_object() {
    let project = Project::with(FLUX);
    let event = r#"{"event_type":"flux.debited","event_id":"0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f","user_id":"u","occurred_at":"2030-01-31T12:00:00Z","payload":PAYLOAD}"#;
    for payload in [r#"{"amount":1}"#, r#""{\"amount\":1}""#] {
        project
            .write("v", event.replace("PAYLOAD", payload))
            .run("explain billing-events --value v")
            .exits(0);
    }
    project
        .write("v", event.replace("PAYLOAD", "{}"))
        .run("explain billing-events --value v")
        .exits(1)
        .says("payload.amount");
    for text in ["text".into(), event.replace("PAYLOAD", r#"{"amount":1}"#) + "{}"] {
        project
            .write("v", text)
            .run("explain billing-events --value v")
            .exits(2)
            .says("one JSON object")
            .says("line 1, column");
    }
}
