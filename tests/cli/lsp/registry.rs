//! The features in a registry's own files.

use serde_json::{Value, json};

use super::editor::Editor;
use crate::support::Project;

const MAIN: &str = "schema/registry.yaml";
const TYPES: &str = "schema/pärts/types.yaml";
pub const SHOP: &str = r#"version: 1
name: shop
include: [pärts/*.yaml]
params:
  tenant: TenantId
entries:
  account:
    description: Wer zahlt 💶
    role: cache
    key: "account:{tenant}"
    value: Account
    ttl: 5m
    source: Postgres
  seats: { description: "席 💺", role: cache, key: "seats:{{{tenant}}}:{id}", params: { id: u64 }, value: "list<Account>?", ttl: 1m, source: Postgres }
  calls: { role: limit, key: "calls:{id}", rate: 100/1m }
scopes:
  tenant_data: { params: [tenant], entries: [account, seats] }
services:
  api:
    writes:
    - account
    - seats
    - calls
    - tenant_data
"#;
pub const SHOP_TYPES: &str = r#"types:
  TenantId: { type: segment, pattern: 't_\d+', example: t_7 }
  Account:
    description: A customer.
    fields:
      id: TenantId
      plan: { enum: [free, team] }
"#;
const NONE: [&str; 0] = [];

/// Runs `test` with each kind of line ending.
fn in_shop(test: impl Fn(&Project, &mut Editor<'_>)) {
    for newline in ["\n", "\r\n"] {
        let project = Project::with(&SHOP.replace('\n', newline));
        project.write(TYPES, SHOP_TYPES.replace('\n', newline));
        let mut editor = Editor::start(&project);
        editor.open(MAIN);
        assert_eq!(editor.findings(MAIN), NONE);
        test(&project, &mut editor);
    }
}

#[test]
fn findings_follow_unsaved_text_and_mark_their_exact_place() {
    in_shop(|_, editor| {
        editor.replace(MAIN, "ttl: 1m", "ttl: soon");
        assert_eq!(editor.findings(MAIN), ["invalid-value soon"]);
        editor.replace(MAIN, "soon", "1m");
        editor.open(TYPES);
        editor.replace(TYPES, "Account", "Acount");
        assert_eq!(editor.findings(MAIN), ["unknown-type Account", "unknown-type Account"]);
        editor.close(TYPES);
        assert_eq!(editor.findings(MAIN), NONE);
        editor.open_with("schema/pärts/new.yaml", "types: { Spare: u8 }");
        assert_eq!(editor.findings("schema/pärts/new.yaml"), ["unused-type Spare"]);
    });
}

#[test]
fn broken_yaml_hides_no_other_finding_and_no_feature() {
    for (sound, broken) in [
        ("\"account:{tenant}\"", "\"account:{tenant}"),
        ("    ttl: 5m", "    tt"),
        ("    ttl: 5m", "\tttl: 5m"),
        ("    ttl: 5m", "   ttl: 5m"),
        ("ttl: 5m", "ttl: { max: 5m"),
        ("  calls:", "  half\n  calls:"),
        ("scopes:", "sco\nscopes:"),
    ] {
        in_shop(|_, editor| {
            editor.replace(MAIN, sound, broken);
            editor.replace(MAIN, "100/1m", "100");
            let findings = editor.findings(MAIN);
            let (yaml, others): (Vec<_>, Vec<_>) =
                findings.iter().partition(|it| it.starts_with("yaml"));
            assert!(yaml.len() == 1 && others == ["invalid-value 100"], "{broken}: {findings:?}");
            let found = editor.ask("definition", MAIN, "list<Acc|ount");
            assert_eq!(editor.places(&found), [format!("{TYPES}:3 Account")]);
        });
    }
}

#[test]
fn completion_offers_what_fits_the_place() {
    let cases: [(&str, &[&str], &[&str]); 15] = [
        ("  new:\n    ro|", &["role", "key"], &["version"]),
        ("  new:\n    role: |", &["cache", "lock"], &["key"]),
        ("  new:\n    role: limit # why\n    |", &["rate", "burst"], &["role", "ttl"]),
        ("  new: { description: \"a, b: 💺\", role: lock, |", &["ttl"], &["rate", "description"]),
        ("  new: { role: kv, value: list<A|", &["Account", "TenantId", "u64"], &["A", "account"]),
        ("  new: { role: kv, value: { type: | } }", &["Account"], &["type"]),
        ("  new:\n    stale: { |", &["if_error"], &["ttl"]),
        ("  new:\n    compression: |", &["zstd"], &["over"]),
        ("  new:\n    key: \"new:{|", &["tenant", "id"], &["Account"]),
        ("  new:\n    invalidates: [account, s|]", &["seats"], &["Account", "s"]),
        ("  new:\n    yields_to:\n    - |", &["calls"], &["role"]),
        ("  new:\n    groups:\n      g: { service: |", &["api"], &["account"]),
        ("  new:\n    allow: { |", &["missing-source"], &["role"]),
        ("  new:\n    # |", &[], &["role"]),
        ("|", &["scripts"], &["role", "name"]),
    ];
    in_shop(|_, editor| {
        for (typed, offered, withheld) in cases {
            let (at, text) = (editor.find(MAIN, "|scopes:"), typed.replace('|', "") + "\n");
            editor.splice(MAIN, at..at, &text);
            let items =
                editor.ask_at("completion", MAIN, at + typed.find('|').unwrap(), "").unwrap();
            let has = |label: &&str| {
                items.as_array().into_iter().flatten().any(|it| it["label"] == *label)
            };
            assert!(offered.iter().all(has) && !withheld.iter().any(has), "{typed}: {items}");
            editor.splice(MAIN, at..at + text.len(), "");
        }
    });
}

#[test]
fn hover_explains_fields_types_parameters_and_entries() {
    in_shop(|_, editor| {
        for (place, texts) in [
            ("💺\", ro|le", &["What the entry is for"][..]),
            ("value: Acc|ount", &["A customer.", "  id: TenantId\n  plan: AccountPlan"]),
            (
                "- acc|ount",
                &["💶", "`account:t_7`", "5m from the last write", "`AccountKey` in Rust"],
            ),
            ("}:{i|d}", &["`u64`"]),
            ("calls:{i|d}", &["`segment`"]),
        ] {
            let hover = editor.ask("hover", MAIN, place);
            let shown = hover["contents"]["value"].as_str().unwrap_or_default();
            assert!(texts.iter().all(|text| shown.contains(text)), "{place}: {shown}");
        }
    });
}

#[test]
fn references_and_the_outline_know_what_each_name_means() {
    in_shop(|_, editor| {
        let mut lines = |place| {
            let found = editor.ask("references", MAIN, place);
            editor.places(&found).join(", ").replace(MAIN, "").replace(TYPES, "types")
        };
        assert_eq!(lines("{{{ten|ant"), ":5 tenant, :10 tenant, :14 tenant, :17 tenant");
        assert_eq!(lines("}:{i|d}"), ":14 id, :14 id");
        assert_eq!(lines("- sea|ts"), ":14 seats, :17 seats, :22 seats");
        assert_eq!(lines("Ten|antId"), ":5 TenantId, types:2 TenantId, types:6 TenantId");

        fn names(symbols: &Value) -> String {
            let name = |it: &Value| {
                format!("{}({})", it["name"].as_str().unwrap(), names(&it["children"]))
            };
            symbols
                .as_array()
                .unwrap()
                .iter()
                .map(name)
                .collect::<Vec<_>>()
                .join(" ")
                .replace("()", "")
        }
        assert_eq!(
            names(&editor.ask("documentSymbol", MAIN, "|")),
            "tenant account seats(id) calls tenant_data api"
        );
        editor.open(TYPES);
        assert_eq!(
            names(&editor.ask("documentSymbol", TYPES, "|")),
            "TenantId Account(id plan(free team))"
        );
    });
}

fn rename(editor: &mut Editor<'_>, file: &str, place: &str, name: &str) -> Result<(), String> {
    let edit = editor.ask_at("rename", file, editor.find(file, place), name);
    edit.map(|edit| editor.apply(&edit)).map_err(|error| error.message)
}

#[test]
fn a_rename_reaches_every_file_and_changes_nothing_in_redis() {
    in_shop(|project, editor| {
        project.write("old/registry.yaml", SHOP).write("old/pärts/types.yaml", SHOP_TYPES);
        for (place, name) in [
            ("value: Acc|ount", "Kunde"),
            ("- sea|ts", "plätze"),
            ("[ten|ant]", "org"),
            ("  ap|i:", "web"),
        ] {
            rename(editor, MAIN, place, name).unwrap();
        }
        assert!(editor.shown[0].contains("keyplan acl"));
        assert!(editor.text(MAIN).contains(
            r#"key: "seats:{{{org}}}:{id}", params: { id: u64 }, value: "list<Kunde>?""#
        ));
        editor.save(MAIN);
        editor.save(TYPES);
        assert_eq!(
            project.run("diff --against old/registry.yaml --format json").exits(0).json()["verdict"],
            "safe"
        );
    });
}

#[test]
fn a_rename_that_would_do_harm_is_refused_with_its_reason() {
    in_shop(|_, editor| {
        editor.open(TYPES);
        for (file, place, name, reason) in [
            (TYPES, "pl|an:", "tier", "stored in Redis"),
            (TYPES, "fr|ee", "gratis", "stored in Redis"),
            (MAIN, "- tenant_d|ata", "all", "stored in Redis"),
            (MAIN, "- sea|ts", "account", "written twice"),
            (MAIN, "- sea|ts", "a: b", "only letters"),
            (MAIN, "}:{i|d}", "tenant", "already"),
            (MAIN, "calls:{i|d}", "tenant", "already"),
            (MAIN, "id: u6|4", "Big", "does not declare"),
        ] {
            let why = rename(editor, file, place, name).unwrap_err();
            assert!(why.contains(reason), "{place}: {why}");
        }
        editor.replace(MAIN, "\"account:{tenant}\"", "\"account");
        assert!(rename(editor, TYPES, "Acc|ount", "Kunde").unwrap_err().contains("cannot be read"));
    });
}

#[test]
fn a_quick_fix_mends_its_mistake_and_check_has_the_same() {
    in_shop(|project, editor| {
        for (sound, mistake, mended) in [
            ("💺\", role: cache", "💺\", role: cahce", "cache"),
            ("ttl: 1m", "tll: 1m", "ttl"),
            ("list<Account>", "list<Acount>", "Account"),
            ("list<Account>", "Account[]", "list<Account>"),
            ("- seats", "- seets", "seats"),
            ("calls:{id}", "calls:${id}", "{id}"),
            ("\"calls:{id}\"", "calls:{id}", "key: 'calls:{id}'"),
        ] {
            editor.replace(MAIN, sound, mistake);
            editor.save(MAIN);
            let whole = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } });
            let params = json!({ "textDocument": { "uri": editor.uri(MAIN) }, "range": whole });
            let actions = editor.request("textDocument/codeAction", params).unwrap();
            assert_eq!(actions.as_array().unwrap().len(), 1, "{mistake}");

            let fix = project.run("check --format json").json()["findings"][0]["fix"].take();
            let [line, start, end] =
                ["line", "column", "end_column"].map(|it| fix[it].as_u64().unwrap() as usize - 1);
            let mut chars: Vec<_> = editor.text(MAIN).lines().nth(line).unwrap().chars().collect();
            chars.splice(start..end, fix["text"].as_str().unwrap().chars());
            editor.apply(&actions[0]["edit"]);
            assert_eq!(fix["text"], mended);
            assert_eq!(editor.text(MAIN).lines().nth(line), Some(&*String::from_iter(chars)));
            assert_eq!(editor.findings(MAIN), NONE, "{mistake}");
        }
    });
}

#[test]
fn two_registries_keep_apart_and_other_yaml_is_left_alone() {
    let registry = |ty| {
        format!(
            "version: 1\nname: t\ntypes: {{ {ty}: u8 }}\nentries:\n  e: {{ role: kv, key: e, value: Own, ttl: 1h }}\n"
        )
    };
    let (project, other) = (Project::with(&registry("Own")), "billing/keys.yml");
    project.write(other, registry("Different")).write("compose.yaml", "version: 1\nservices: [");
    let mut editor = Editor::start(&project);
    assert_eq!(editor.findings(other), ["unknown-type Own"]);
    for file in [MAIN, other, "compose.yaml"] {
        editor.open(file);
    }
    assert_eq!((editor.findings(MAIN), editor.findings("compose.yaml")), (vec![], vec![]));
    assert_eq!(editor.ask("definition", other, "O|wn"), json!([]));
    assert_eq!(editor.ask("completion", "compose.yaml", "|version"), Value::Null);

    editor.close(other);
    std::fs::remove_file(project.path(other)).unwrap();
    editor.notify(
        "workspace/didChangeWatchedFiles",
        json!({ "changes": [{ "uri": editor.uri(other), "type": 3 }] }),
    );
    assert_eq!(editor.findings(other), NONE);
}

#[test]
fn odd_messages_get_errors_and_the_server_ends_when_it_is_told() {
    in_shop(|_, editor| {
        assert_eq!(
            editor.request("textDocument/hover", json!({ "position": 7 })).unwrap_err().code,
            -32602
        );
        let far = json!({ "line": 999, "character": 999 });
        for uri in [editor.uri(MAIN), "untitled:1".into()] {
            let params = json!({ "textDocument": { "uri": uri }, "position": far });
            assert_eq!(editor.request("textDocument/hover", params).unwrap(), Value::Null);
        }
        editor.request("shutdown", Value::Null).unwrap();
        editor.notify("exit", Value::Null);
        assert!(editor.server.wait().unwrap().success());
    });
}
