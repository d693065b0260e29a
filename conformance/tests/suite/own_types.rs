//! `rust_type` and `extern`: the application's own types.

use std::collections::BTreeMap;

use keyplan_conformance::members::{Bill, BillAt, FlatBill, Owner, ProjectId, Uses};
use keyplan_conformance::{cases, models};
use keyplan_runtime::v3::codec::{Codec, Decode, Flat, FlatDecode, external};
use keyplan_runtime::{Json, Spread, Stored};
use serde::Deserialize;

use crate::support::{SERVER, connect, fresh};

const BILL: &str = r#"{"project":"p7","amount":12345678901234567.890,"tier":"pro","port":"80","at":1772600760,"others":["p8"]}"#;

#[test]
fn a_rust_type_is_a_field_a_flat_field_and_a_whole_value() {
    let bill = Bill::from_json(BILL).unwrap();
    assert_eq!((&bill.project, &*bill.amount), (&models::ProjectId(7), "12345678901234567.890"));
    assert_eq!(bill.at.unwrap().to_string(), "2026-03-04T05:06:00Z");
    assert_eq!(bill.to_json().unwrap(), BILL.as_bytes());
    assert_eq!(serde_json::to_string(&bill).unwrap(), BILL);

    let fields = FlatBill::codec().encode_flat(&bill).unwrap();
    let values: Vec<_> = fields.iter().map(|(_, value)| str::from_utf8(value).unwrap()).collect();
    assert_eq!(values, ["p7", "12345678901234567.890", "pro", "80", "1772600760", r#"["p8"]"#]);
    assert_eq!(FlatBill::codec().read_flat(fields.iter()), Ok(bill));

    assert_eq!(Owner::codec().encode_plain(&models::ProjectId(7)).unwrap(), b"p7");
    assert_eq!(Owner::codec().read_plain(b"p7"), Ok(models::ProjectId(7)));
}

#[test]
fn the_declared_rule_and_the_type_both_check_the_text() {
    let read = |from, to| Bill::from_json(BILL.replace(from, to)).unwrap_err().to_string();
    assert!(read("p7", "p123456789").contains("at `project`: expected text of 1 to 8 characters"));
    assert!(read("\"80\"", "\"0\"").contains("at `port`: expected text that `core::num"));
    assert_eq!(
        read("p8", "secret"),
        "Bill: at `others[0]`: expected text that `keyplan_conformance::models::ProjectId` can be parsed from"
    );

    let bill = || Bill::from_json(BILL).unwrap();
    let path = |bill: Bill| bill.to_json().unwrap_err().path();
    assert_eq!(path(Bill { project: models::ProjectId(u64::MAX), ..bill() }), "project");
    assert_eq!(path(Bill { tier: "gold".into(), ..bill() }), "tier");
    for amount in ["-1", "1,5", "1}", "NaN"] {
        assert_eq!(path(Bill { amount: amount.into(), ..bill() }), "amount");
    }
}

#[test]
fn a_rust_type_is_a_parameter() {
    let (project, tier): (ProjectId, _) = (models::ProjectId(7), "pro".to_owned());
    let key = BillAt::new(&project, &tier).unwrap();
    assert_eq!(
        (key.as_str(), key.params()),
        ("bill:p7:pro", (Ok(project.clone()), Ok(tier.clone())))
    );
    assert_eq!(BillAt::new(&models::ProjectId(u64::MAX), &tier).unwrap_err().path(), "project");
    assert_eq!(BillAt::new(&project, &"a:b".into()).unwrap_err().path(), "tier");
    assert!(BillAt::parse("bill:other:pro").unwrap().params().0.is_err());
    assert_eq!(BillAt::keys().with(&project).glob().unwrap(), "bill:p7:*");
}

#[test]
fn one_argument_fills_every_place_of_its_parameter() {
    let project = models::ProjectId(7);
    let key = Owner::new(&project, 1).unwrap();
    assert_eq!((key.as_str(), key.params()), ("owner:{p7}:1:p7", (Ok(project.clone()), 1)));
    assert!(Owner::parse("owner:{p7}:1:p8").is_err());
    let selection = Owner::keys().with(&project);
    assert_eq!(selection.glob().unwrap(), "owner:{p7}:*:p7");
    assert_eq!(selection.with(1).pick(b"owner:{p7}:1:p7"), Some(key));
    assert_eq!(cases::Doubled::new("a-b").unwrap().params(), "a-b");
}

#[tokio::test]
async fn redis_can_count_a_rust_type() {
    let (redis, uses) = (connect(&SERVER.client()).await, fresh!(Uses));
    assert_eq!(uses.increment("a", 2).run(&redis).await.unwrap().get(), 2);
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Account {
    name: String,
    #[serde(default)]
    limits: BTreeMap<u8, Vec<u32>>,
    #[serde(default)]
    labels: BTreeMap<String, bool>,
    plan: Option<Plan>,
    host: Option<std::net::Ipv4Addr>,
    pair: Option<(u8, f64)>,
    raw: Option<Json>,
}

#[derive(Debug, PartialEq, Deserialize)]
enum Plan {
    Free,
    Paid { seats: u8 },
}

#[test]
fn an_extern_error_names_the_field_and_the_cause_and_no_value() {
    for (fields, path, cause) in [
        (r#""name":"a","name":"secret""#, "name", "repeated"),
        (r#""raw":{"a":1}"#, "name", "missing"),
        (r#""name":["secret"]"#, "name", "a string, not an array"),
        (r#""secret":1"#, "", "only the declared fields"),
        (r#""limits":{"115":[1,"secret"]}"#, "limits[*][1]", "u32, not a string"),
        (r#""limits":{"1":[1.115]}"#, "limits[*][0]", "u32, but it has a fraction"),
        (r#""limits":{"secret":[]}"#, "limits", "u8, not a string"),
        (r#""labels":{"secret":null}"#, "labels[*]", "a boolean, not `null`"),
        (r#""plan":"secret""#, "plan", "one of `Free`, `Paid`"),
        (r#""plan":{"secret":{}}"#, "plan", "one of `Free`, `Paid`"),
        (r#""plan":{"Paid":{"seats":1150}}"#, "plan.Paid.seats", "u8, but found an integer"),
        (r#""host":"secret""#, "host", "IPv4 address"),
        (r#""pair":[1,2,115]"#, "pair", "fewer items"),
    ] {
        let error =
            external::<Account>().read_plain(format!("{{{fields}}}").as_bytes()).unwrap_err();
        let text = error.to_string();
        assert!(error.path() == path && text.contains(cause), "{fields}: {text}");
        assert!(!text.contains("secret") && !text.contains("115"), "{text}");
    }
}

#[test]
fn an_extern_type_takes_the_spellings_that_declared_types_take() {
    let read = |json: &str| external::<Account>().read_plain(json.as_bytes()).unwrap();
    let rest = r#""host":"10.0.0.1","pair":[1,-2],"raw":[1.10, 2]}"#;
    assert_eq!(
        read(&format!(
            r#"{{"name":"a\ud83d","limits":{{"1":{{}},"2":[1e3]}},"labels":[],"plan":{{"Paid":{{"seats":3.0}}}},{rest}"#
        )),
        read(&format!(
            r#"{{"name":"a\ufffd","limits":{{"1":[],"2":[1000]}},"plan":{{"Paid":{{"seats":3}}}},{rest}"#
        ))
    );
    assert_eq!(read(r#"{"name":"\ud83d","plan":"Free"}"#).plan, Some(Plan::Free));
}

#[test]
fn an_external_tag_is_serdes_default_form() {
    #[derive(Debug, PartialEq, serde::Serialize, Deserialize)]
    enum Theirs {
        Paid { cents: u64 },
        Moved(cases::Point),
        Refunded,
    }
    for theirs in
        [Theirs::Paid { cents: 5 }, Theirs::Moved(cases::Point { x: 1, y: 2 }), Theirs::Refunded]
    {
        let json = serde_json::to_string(&theirs).unwrap();
        let ours = cases::Payment::from_json(&json).unwrap();
        assert!(json.contains(ours.tag()));
        assert_eq!(ours.to_json().unwrap(), json.as_bytes());
        assert_eq!(serde_json::to_string(&ours).unwrap(), json);
    }
}

#[test]
fn unknown_fields_can_move_to_another_variant_or_form() {
    let read = cases::OpenShape::from_json(r#"{"kind":"nothing","x":"old","z":"a b","n":[1]}"#);
    let Ok(cases::OpenShape::Nothing { unknown_fields }) = read else { panic!("{read:?}") };
    let moved = cases::OpenShape::Point { x: 1, y: 2, unknown_fields: unknown_fields.clone() };
    assert_eq!(moved.to_json().unwrap(), br#"{"kind":"point","x":1,"y":2,"z":"a b","n":[1]}"#);

    let open = cases::Open { id: 1, note: None, unknown_fields };
    let fields = cases::FlatOpen::codec().encode_flat(&open).unwrap();
    let flat = cases::FlatOpen::codec().read_flat(fields.iter()).unwrap();
    assert_eq!(flat.to_json().unwrap(), br#"{"id":1,"x":"old","z":"a b","n":"[1]"}"#);
}
