//! What the common cases leave out of the codec that is driven by data.

use keyplan::Registry;
use keyplan_conformance::scripts::{Event, Place, Verdict};
use keyplan_runtime::Reply;
use keyplan_runtime::codec::dynamic::{EntryCodec, Node, Value, Values};
use keyplan_runtime::v3::codec::{Codec, Decode, Wide, list, map, of};
use keyplan_runtime::v3::{BOOL, U8};

fn load(name: &str) -> Registry {
    Registry::load(format!("registries/{name}.yaml")).unwrap().0
}

fn parse(codec: &EntryCodec, json: &str) -> Value {
    codec.with(&Values).decode_json(json.as_bytes()).unwrap()
}

#[test]
fn a_single_field_has_the_form_that_it_has_in_its_hash() {
    let registry = load("cases");
    let row = registry.codec("flat_row").unwrap();
    for (name, json, stored) in [
        ("active", "true", Some("1")),
        ("quoted", r#""q""#, Some(r#""q""#)),
        ("blank", "null", Some("")),
        ("note", "null", None),
        ("point", r#"{"y":2,"x":1}"#, Some(r#"{"x":1,"y":2}"#)),
    ] {
        let field = row.field(name).unwrap();
        let value = parse(&field, json);
        assert_eq!(field.with(&Values).omits(&value, true), stored.is_none());
        let Some(stored) = stored.map(str::as_bytes) else { continue };
        assert_eq!(field.write(&Values, &value).unwrap(), stored);
        assert_eq!(field.read(&Values, stored).unwrap(), value);
    }
    assert!(row.field("other").is_none());
    let retries = registry.codec("flat_defaults").unwrap().field("retries").unwrap();
    assert_eq!(retries.with(&Values).absent().unwrap(), parse(&retries, "3"));
    assert_eq!(registry.codec("flat_shape").unwrap().field_names()[..3], ["kind", "name", "x"]);
}

#[test]
fn a_write_refuses_what_does_not_fit() {
    let registry = load("cases");
    let int = |number| Value(Node::Int(Wide::Natural(number)));
    let record = |variant, fields| Node::Record { variant, fields, unknown: Default::default() };
    for (entry, node, path) in [
        ("json_small", int(101).0, ""),
        ("text", int(1).0, ""),
        ("rank", Node::Enum(3), ""),
        ("point_at", record(0, vec![int(1)]), ""),
        ("point_at", record(0, vec![int(1), int(1 << 40)]), "y"),
        ("payment_at", record(9, Vec::new()), ""),
        ("items", Node::List(vec![int(1), Value(Node::Bool(true))]), "[1]"),
    ] {
        let written = registry.codec(entry).unwrap().write(&Values, &Value(node));
        assert_eq!(written.unwrap_err().path(), path, "{entry}");
    }
    let small = EntryCodec { max_size: 2, ..registry.codec("count").unwrap() };
    assert!(small.write(&Values, &int(100)).unwrap_err().expected().contains("max_size"));
}

#[test]
fn a_scripts_result_reads_as_generated_code_reads_it() {
    fn agrees<C: Codec>(codec: C, dynamic: EntryCodec, replies: &[Reply]) {
        let dynamic = dynamic.with(&Values);
        let mut valid = 0;
        for reply in replies {
            let expected = codec
                .read_returned(reply)
                .and_then(|value| codec.encode_json(std::borrow::Borrow::borrow(&value)));
            let found = dynamic.read_returned(reply).and_then(|value| dynamic.encode_json(&value));
            assert_eq!(found, expected, "{reply:?}");
            valid += usize::from(found.is_ok());
        }
        assert!(valid > 0);
    }
    let text = |text: &str| Reply::Bytes(text.as_bytes().to_vec());
    let place = Reply::Array(vec![text("a"), text("1.5"), text(r#"{"lon":1,"lat":2}"#)]);
    let replies = [
        Reply::Nil,
        Reply::Int(1),
        text("OK"),
        text(r#"{"kind":"ping"}"#),
        Reply::Array(vec![Reply::Nil, Reply::Int(7)]),
        Reply::Array(vec![text("a"), Reply::Int(7)]),
        Reply::Array(vec![Reply::Int(1); 9]),
        Reply::Array(vec![place]),
    ];
    let registry = load("scripts");
    let result = |script| registry.result_codec(script).unwrap();
    agrees(BOOL, result("take_quota"), &replies);
    agrees(map(U8), result("as_map"), &replies);
    agrees(of::<Verdict>(), result("as_verdict"), &replies);
    agrees(of::<Event>(), result("as_event"), &replies);
    agrees(list(of::<Place>()), result("shops_near"), &replies);
}
