//! `gen` and `init`.

use std::fs;

use std::path::Path;

use crate::support::{FLUX, Project, ROOT, Run, assert_matches_file, keyplan};

const SMALL: &str =
    "version: 1\nname: t\nentries:\n  a: { role: kv, key: a, value: u8, ttl: 1h }\n";

fn outputs(registry: &str) -> [String; 2] {
    let project = Project::with(registry);
    project.run("gen --rust keys.rs --markdown keys.md").exits(0);
    [project.read("keys.rs"), project.read("keys.md")]
}

#[test]
fn the_committed_example_is_up_to_date() {
    Run::of(keyplan(ROOT).args(["gen", "--check", "--deny-warnings"])).exits(0);
}

#[test]
fn twenty_processes_give_the_same_bytes() {
    let registry = fs::read_to_string(format!("{ROOT}/tests/registries/celery.yaml")).unwrap();
    let first = outputs(&registry);
    assert!((1..20).all(|_| outputs(&registry) == first));
}

#[test]
fn a_registry_as_people_save_it_gives_the_same_bytes() {
    let clean = outputs(FLUX);
    for (how, saved) in [
        ("a byte order mark", format!("\u{feff}{FLUX}")),
        ("CRLF", FLUX.replace('\n', "\r\n")),
        ("document markers", format!("---\n{FLUX}...\n")),
        ("trailing spaces", FLUX.replace("60s\n", "60s  \t\n")),
        (
            "other letter cases",
            FLUX.replace("role: cache", "role: Cache")
                .replace("ttl: none", "ttl: NONE")
                .replace("60s", "60S")
                .replace(": u64", ": U64"),
        ),
        (
            "quoted numbers",
            FLUX.replace("version: 1", "version: \"1\"")
                .replace("max_len: 64", "max_len: '64'")
                .replace("default: 1000", "default: \"1000\""),
        ),
        (
            "other spellings",
            FLUX.replace("600s", "10 minutes")
                .replace("100000", "100_000")
                .replace("list<Voice>", "list< Voice >"),
        ),
    ] {
        assert!(outputs(&saved) == clean, "{how}");
    }
}

#[test]
fn an_invalid_registry_leaves_the_old_outputs() {
    let project = Project::with(SMALL);
    project.run("gen").exits(0);
    let before = [project.read("src/keys.rs"), project.read("schema/INVENTORY.md")];
    project.write("schema/registry.yaml", SMALL.replace("1h", "60")).run("gen").exits(1);
    assert_eq!([project.read("src/keys.rs"), project.read("schema/INVENTORY.md")], before);
}

#[test]
fn only_a_changed_output_is_written() {
    let project = Project::with(SMALL);
    assert_eq!(
        project.run("gen --format json").json()["written"],
        serde_json::json!(["src/keys.rs", "schema/INVENTORY.md"])
    );
    project.write("src/keys.rs", project.read("src/keys.rs").replace('\n', "\r\n"));
    project.write("schema/registry.yaml", SMALL.replace("name: t", "name: u"));
    assert_eq!(
        project.run("gen --format json").json()["written"],
        serde_json::json!(["schema/INVENTORY.md"])
    );
}

#[test]
fn a_file_without_the_header_is_never_overwritten() {
    let project = Project::with(SMALL);
    project.write("schema/INVENTORY.md", "My notes").run("gen").exits(2).says("@generated");
    assert_eq!(project.read("schema/INVENTORY.md"), "My notes");
    assert!(!project.path("src").exists());
    project.run("gen --rust same --markdown ./same").exits(2).says("one file");
}

#[test]
fn one_output_that_cannot_be_written_stops_both() {
    let project = Project::with(SMALL);
    project.write("plain", "").run("gen --rust keys.rs --markdown plain/keys.md").exits(2);
    assert!(!project.path("keys.rs").exists());
}

#[test]
fn check_shows_a_stale_output_as_a_diff() {
    let project = Project::with(SMALL);
    project.run("gen --check").exits(1).says("`src/keys.rs` is missing");
    project.run("gen").exits(0);
    project.write("schema/registry.yaml", SMALL.replace("1h", "2h"));
    project.run("gen --check").exits(1).says("+    /// - TTL: 2h from the last write");
    assert!(project.read("src/keys.rs").contains("TTL: 1h"));
}

#[test]
fn a_new_entry_only_adds_lines() {
    let [rust, markdown] = outputs(FLUX);
    let [new_rust, new_markdown] = outputs(&FLUX.replace(
        "entries:\n  user_flux:",
        "entries:\n  first: { role: kv, key: first, value: u8, ttl: 1h }\n  user_flux:",
    ));
    for (old, new) in [(rust, new_rust), (markdown, new_markdown)] {
        let mut lines = new.lines();
        assert_eq!(old.lines().find(|line| !lines.any(|found| found == *line)), None);
    }
}

#[test]
fn the_registry_is_found_from_a_folder_below() {
    let project = Project::with(SMALL);
    project.write("a/b/file", "");
    Run::of(keyplan(project.path("a/b")).arg("gen")).exits(0).says("../../src/keys.rs");
    assert!(project.path("src/keys.rs").exists());
}

#[test]
fn included_files_are_merged_in_order() {
    let project =
        Project::with("version: 1\nname: t\ninclude: ['*.yaml', 'more files/**/*.yaml', b.yaml]\n");
    project
        .write("schema/b.yaml", "entries: { b: { role: kv, key: 'b:{id}', value: Id, ttl: 1h } }");
    project.write("schema/more files/x/a.yaml", "params: { id: Id }\ntypes: { Id: u8 }");
    project.run("gen --deny-warnings").exits(0);
    assert!(project.read("src/keys.rs").contains("pub fn new(id: &Id) -> Self"));
}

#[test]
fn init_gives_a_clean_registry_and_never_overwrites() {
    let project = Project::empty();
    project.run("init").exits(0);
    let schema = "schema/registry.schema.json";
    assert_matches_file(project.read(schema), &Path::new(ROOT).join(schema));
    project.run("gen --deny-warnings").exits(0);
    project.write("schema/registry.yaml", "mine").run("init").exits(2);
    assert_eq!(project.read("schema/registry.yaml"), "mine");
}

#[test]
fn completions_name_the_commands() {
    Project::empty().run("completions bash").exits(0).says("explain");
}

/// A limit on file size kills the process in mid-write or, with its signal ignored, acts as a full disk.
#[test]
fn a_write_that_is_cut_short_leaves_the_old_outputs_and_nothing_else() {
    let project = Project::empty();
    project.run("init").exits(0);
    project.run("gen").exits(0);
    let state = || {
        let count = |folder| std::fs::read_dir(project.path(folder)).unwrap().count();
        (
            project.read("src/keys.rs"),
            project.read("schema/INVENTORY.md"),
            count("src"),
            count("schema"),
        )
    };
    let before = state();
    project
        .write("schema/registry.yaml", project.read("schema/registry.yaml").replace("10m", "20m"));
    for (signal, code) in [("-", -1), ("''", 2)] {
        let mut shell = std::process::Command::new("sh");
        shell
            .arg("-c")
            .arg(format!("trap {signal} XFSZ; ulimit -c 0; ulimit -f 2; exec \"$0\" gen"));
        crate::support::Run::of(
            shell.arg(env!("CARGO_BIN_EXE_keyplan")).current_dir(project.path("")),
        )
        .exits(code);
        assert!(state() == before);
    }
}

#[test]
fn a_newtype_may_come_before_the_type_that_it_narrows() {
    let registry = |types: [&str; 2]| {
        let entries = "entries: { e: { role: kv, key: e, value: A, ttl: 1h } }";
        Project::with(&format!("version: 1\nname: t\n{entries}\ntypes: {{ {} }}", types.join(", ")))
    };
    let (quoted, optional) = ("A: { type: list<B>, as: string }", "A: { type: 'B?', min: 1 }");
    for types in [[quoted, "B: u64"], ["B: u64", quoted]] {
        let project = registry(types);
        project.write("v", r#"["1"]"#).run("explain e --value v").exits(0).says("type         A");
    }
    registry([optional, "B: u64"]).run("check").exits(1).says("cannot be optional");
    registry([quoted, "B: A"]).run("check").exits(1).says("wraps itself");
}
