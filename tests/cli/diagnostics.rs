//! The text of every diagnostic, and the three formats.

use serde_json::json;

use crate::support::{Project, Run, assert_matches_file, files_in, keyplan};

#[test]
fn each_case_prints_its_pinned_text() {
    let cases = files_in("tests/diagnostics", "yaml");
    assert!(cases.len() > 30);
    for case in cases {
        let run = Run::of(
            keyplan(case.parent().unwrap())
                .args(["check", "--deny-warnings", "--registry"])
                .arg(case.file_name().unwrap()),
        );
        assert_matches_file(run.exits(1).stderr, &case.with_extension("stderr"));
    }
}

const OVERLAP: &str = "version: 1
name: t
entries:
  job: { role: kv, key: 'bull:{queue}:{id}', value: u8, ttl: 1h }
  meta: { role: kv, key: 'bull:{queue}:meta', value: u8, ttl: 1h }
";

#[test]
fn json_has_the_place_and_the_witness() {
    let mut finding =
        Project::with(OVERLAP).run("check --format json").exits(1).json()["findings"][0].take();
    finding
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !["message", "help"].contains(&name.as_str()));
    let expected = json!({
        "rule": "overlap", "level": "error", "entry": "job", "witness": "bull:a:meta",
        "file": "schema/registry.yaml", "line": 5, "column": 26,
        "related": [{ "file": "schema/registry.yaml", "line": 4, "column": 25 }],
    });
    assert_eq!(finding, expected);
}

#[test]
fn github_gets_one_annotation_for_each_finding() {
    let run = Project::with(OVERLAP).run("check --format github").exits(1);
    assert!(run.stdout.starts_with(
        "::error file=schema/registry.yaml,line=5,col=26,title=overlap::`job` and `meta`"
    ));
    assert_eq!(run.stdout.lines().count(), 1);
}

#[test]
fn a_registry_cannot_steer_the_terminal_or_forge_an_annotation() {
    let project = Project::with(
        "version: 1\nname: t\n\"\\e[2J\\n::error::x%0A\\u202e\\x9b\": 1 # \u{202e}\n",
    );
    for format in ["human", "github", "json"] {
        let run = project.run(&format!("check --format {format}")).exits(1);
        let output = run.stdout + &run.stderr;
        assert!(
            !output.contains(['\x1b', '\u{202e}', '\u{9b}']) && !output.contains("\n::error::x"),
            "{output}"
        );
    }
}

#[test]
fn warnings_fail_only_when_denied() {
    let project = Project::with("version: 1\nname: t\ntypes: { Spare: u8 }\n");
    project.run("check").exits(0).says("found 1 warning");
    project.run("gen --deny-warnings").exits(1);
    assert!(!project.path("src").exists());
}

#[test]
fn a_command_that_cannot_run_exits_with_2() {
    let project = Project::empty();
    project.run("check").exits(2).says("keyplan init");
    assert_eq!(
        project.run("check --registry nothing.yaml --format json").exits(2).rules(),
        ["cannot-run"]
    );
}

#[test]
fn foreign_syntax_that_is_meant_can_be_waived() {
    let project = Project::with(
        "version: 1
name: t
prefix: '${env}:'
x-meant: &meant { allow: { foreign-syntax: It is meant. } }
types:
  User: { <<: *meant, fields: { admin?: bool, born: Date } }
  Event: { tag: type, variants: { joined: User } }
entries:
  a: { role: kv, key: 'a#{x}#{day}', params: { day: Date }, value: Event, ttl: 1h }
  b: { <<: *meant, role: kv, key: 'b:${x}', value: Date, ttl: 1h }
scripts:
  s: { lua: 'return ARGV[1]', allow: { undeclared-index: It is optional. } }
",
    );
    project.run("check --deny-warnings").exits(0);
}
