//! `keyplan scan`, and the scan in `Build`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use crate::compiles::{BUILD, Crate};
use crate::support::{FLUX, Project, ROOT, Run, keyplan, real_registries};

/// In the fixture, a line that ends in `//~ rule` has those findings, and no other line has any.
#[test]
fn each_marked_line_is_found_and_no_other() {
    let source = include_str!("../sources/marked.txt");
    let marks = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, text.split_once("//~ ")?.1)));
    let expected: BTreeSet<_> = marks
        .flat_map(|(line, rules)| rules.split(' ').map(move |rule| format!("{line} {rule}")))
        .collect();
    for saved in [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        let project = Project::with(FLUX);
        let report = project.write("src/lib.rs", saved).run("scan --format json").exits(1).json();
        let found: BTreeSet<_> = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| format!("{} {}", finding["line"], finding["rule"].as_str().unwrap()))
            .collect();
        let (missed, false_alarms) = (&expected - &found, &found - &expected);
        assert!(missed.is_empty() && false_alarms.is_empty(), "{missed:?} {false_alarms:?}");
    }
}

const STRAY: &str = "pub fn key(id: u8) -> String {\n    format!(\"user:{id}:flux\")\n}\n";

#[test]
fn generated_and_ignored_files_are_skipped_and_a_broken_one_is_named() {
    let project = Project::with(FLUX);
    project.write(".git/HEAD", "").write(".gitignore", "/vendor\n").write("vendor/a.rs", STRAY);
    project.write("src/made.rs", format!("// @generated\n{STRAY}"));
    project.write("src/broken.rs", "fn f( {").write("src/latin.rs", b"// \xe9\n");
    let run = project.run("scan --format json").exits(0).says("broken.rs").says("latin.rs");
    assert_eq!(run.rules(), ["unreadable-source"; 2]);
    project.write("src/ok.rs", STRAY).run("scan").exits(1).says("src/ok.rs:2:").says("broken.rs");
    project.run("scan missing").exits(2).says("missing");
}

#[test]
fn no_nesting_exhausts_the_stack() {
    let project = Project::with(FLUX);
    let links = [
        "-",
        "(",
        "{",
        "|x| ",
        "a = ",
        "a + ",
        "a as A<",
        "&",
        "if a {} else ",
        "for S {} in ",
        "a.b().",
        "return ",
    ];
    for (n, link) in links.iter().enumerate() {
        for count in [100, 190, 250, 390, 20_000] {
            let closing = link.replace('(', ")").replace('{', "}").repeat(if link.len() == 1 {
                count
            } else {
                0
            });
            project.write(
                &format!("f{n}_{count}.rs"),
                format!("fn f() {{ {} a {closing} }}", link.repeat(count)),
            );
        }
    }
    project.run("scan").exits(0);
}

#[test]
fn a_pattern_that_is_nearly_all_parameter_flags_no_ordinary_string() {
    let project = Project::with(include_str!("../registries/celery.yaml"));
    let calm =
        r#"fn f() { g("queue", "unacked", format!("/{a}.{b}"), format!("{a}"), map.get("x")); }"#;
    project.write("src/lib.rs", calm).run("scan").exits(0);
    let stray = r#"fn f() { g(format!("celery-task-meta-{id}")); }"#;
    project.write("src/lib.rs", stray).run("scan").exits(1).says("TaskResult::new");
}

#[test]
fn dependencies_that_do_not_use_redis_raise_no_alarm() {
    let home = env::var_os("CARGO_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let indexes = fs::read_dir(home.join("registry/src")).unwrap();
    let packages = indexes.flat_map(|index| fs::read_dir(index.unwrap().path()).unwrap());
    // These are rich in paths, URLs, messages and format strings.
    let is_chosen = |name: &str| {
        ["url-", "ignore-", "tera-", "humantime-"].iter().any(|start| name.starts_with(start))
    };
    let folders: Vec<_> = packages
        .map(Result::unwrap)
        .filter(|package| is_chosen(&package.file_name().to_string_lossy()))
        .map(|package| package.path())
        .collect();
    assert!(folders.len() >= 4);
    let project = Project::empty();
    for registry in real_registries() {
        let mut scan = keyplan(project.path(""));
        Run::of(scan.args(["scan", "--registry"]).arg(registry).args(&folders)).exits(0);
    }
}

#[test]
fn the_example_crate_is_clean() {
    Run::of(keyplan(ROOT).args(["scan", "generated-example", "--deny-warnings"])).exits(0);
}

#[test]
fn a_stray_key_fails_the_build_unless_that_is_lowered() {
    let this = Crate::new("scanned", "2024", BUILD);
    let script = |option| {
        format!(
            "fn main() -> Result<(), keyplan::Error> {{ keyplan::Build::new(\"registry.yaml\"){option}.run() }}"
        )
    };
    this.write("build.rs", &script(""));
    this.write("registry.yaml", FLUX);
    this.write("src/lib.rs", "");
    this.cargo("check").exits(0);
    this.write("src/lib.rs", STRAY);
    this.cargo("check")
        .exits(101)
        .says("--> src/lib.rs:2:")
        .says("format!(\"user:{id}:flux\")")
        .says("UserFlux::new(&user_id)");
    this.write("build.rs", &script(".scan(keyplan::Scan::Warn)"));
    this.cargo("check").exits(0).says("[stray-key]");
}
