//! What `diff` prints.

use serde_json::json;

use super::compare;
use crate::support::{FLUX, Project, ROOT, Run, assert_matches_file, keyplan};

#[test]
fn the_deploy_order_names_services_and_the_wait() {
    let old = "version: 1\nname: t\nentries: { e: { role: kv, key: e, value: u16, ttl: 90s } }\n\
        services: { shop: { reads: [e] }, admin: { writes: [e] } }";
    let diff = compare(old, &old.replace("u16", "u8"));
    // Who writes a key also reads it.
    let order = json!([{
        "entry": "e", "verdict": "writers-first", "first": ["admin"], "wait": "1m30s", "then": ["admin", "shop"], "both": ["admin"]
    }]);
    assert_eq!(diff["deploy_order"], order);
    assert_eq!(diff["changes"][0]["example"]["rejected_by"], "new");

    let project = Project::with(&old.replace("u16", "u32"));
    project.write("old.yaml", old);
    project.run("diff --against old.yaml").exits(0).says("readers-first");
    project.run("diff --against old.yaml --fail-on ordered").exits(1);
}

#[test]
fn each_format_is_pinned() {
    let edits = [
        ("[draft, on_sale, retired]", "[draft, on_sale, sold_out, retired]"),
        ("      name: string\n", "      name: string\n      gender: string\n"),
        ("pattern: \"[a-z]{3}\"", "pattern: \"[A-Z]{3}\""),
        ("ttl: 60s", "ttl: 30s"),
        ("len: 100000", "len: 10"),
        ("ttl: 24h", "ttl: 12h"),
        (
            "\nservices:",
            "\naccept:\n  tts_debt.ttl: Half a day of debt is enough.\n  config.ttl: Nothing.\nservices:",
        ),
        ("  config:\n", "  config:\n    rust_name: Setting\n"),
    ];
    let project = Project::with(
        &edits.iter().fold(FLUX.to_owned(), |text, (old, new)| text.replace(old, new)),
    );
    project.write("old.yaml", FLUX);
    for (format, file) in
        [("human", "txt"), ("markdown", "md"), ("github", "log"), ("json", "json")]
    {
        let run = project.run(&format!("diff --against old.yaml --format {format}")).exits(1);
        let path = format!("{ROOT}/tests/snapshots/diff.{file}");
        assert_matches_file(run.stdout + &run.stderr, path.as_ref());
    }
}

#[test]
fn a_comment_hides_nothing_and_fits_githubs_limit() {
    let registry = |ttl: &str| {
        let entry = |n: usize| {
            format!(
                "  e{n}: {{ role: {}, key: e{n}, value: u8, ttl: {ttl}, source: A table }}\n",
                ["kv", "cache"][n % 2]
            )
        };
        format!("version: 1\nname: t\nentries:\n{}", (0..3000).map(entry).collect::<String>())
    };
    let project = Project::with(&registry("1m"));
    let comment = project
        .write("old.yaml", registry("1h"))
        .run("diff --against old.yaml --format markdown")
        .exits(1)
        .stdout;
    assert!(comment.chars().count() < 65_536 && !comment.contains("<details"));
    for part in ["more left out", "  e0.ttl: <why this is fine>", "### Safe\n\n- `e1.ttl`"] {
        assert!(comment.contains(part), "{part}");
    }
}

#[test]
fn annotations_name_files_from_the_workspace() {
    let project = Project::empty();
    project
        .write("api/old.yaml", FLUX)
        .write("api/schema/registry.yaml", FLUX.replace("ttl: 24h", "ttl: 1h"));
    project.write("api/src/lib.rs", r#"fn key() -> &'static str { "billing-events" }"#);
    let annotate = |arguments: &str, workspace: Option<&str>| {
        let mut command = keyplan(project.path("api/src"));
        command.envs(workspace.map(|folder| ("GITHUB_WORKSPACE", project.path(folder))));
        Run::of(command.args(arguments.split(' ')).args(["--format", "github"])).exits(1)
    };
    annotate("diff --against ../old.yaml", Some("")).says("::error file=api/schema/registry.yaml,");
    annotate("scan", Some("")).says("::error file=api/src/lib.rs,");
    annotate("gen --check --rust keys.rs", Some("")).says("::error file=api/src/keys.rs,");
    project.write(".git/HEAD", "");
    annotate("scan", None).says("::error file=api/src/lib.rs,");
}
