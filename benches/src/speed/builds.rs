//! What keyplan adds to a user's `cargo build`, in the default debug profile.

use std::fs;
use std::path::Path;

use crate::commands::{WORKSPACE, folder_with, keyplan, measure, registry};
use crate::reviews::write_sources;
use crate::timing::{compare_runs, median, report, show};

const RUNTIME: &str = "[dependencies]\nkeyplan-runtime = { path = 'ROOT/runtime' }\n";
const BUILD: &str = "[build-dependencies]\nkeyplan = { path = 'ROOT', default-features = false }\n";
const SCRIPT: &str = "fn main() { keyplan::Build::new(\"schema/registry.yaml\").run().unwrap() }";

fn set_dependencies(folder: &Path, dependencies: &str) {
    let manifest = format!("[package]\nname = 'user'\nedition = '2024'\n{dependencies}");
    fs::write(folder.join("Cargo.toml"), manifest.replace("ROOT", WORKSPACE)).unwrap();
    fs::copy(format!("{WORKSPACE}/Cargo.lock"), folder.join("Cargo.lock")).unwrap();
}

fn cargo(folder: &Path, command: &str) -> f64 {
    let mut cargo = keyplan_testkit::cargo();
    cargo.current_dir(folder).args([command, "--offline"]).env_remove("CARGO_TARGET_DIR");
    measure(&mut cargo).0
}

pub fn run() {
    let folder = folder_with(&registry(100, 100));
    let folder = folder.path();
    let library = folder.join("src/lib.rs");
    write_sources(&folder.join("src"), 0);
    set_dependencies(folder, RUNTIME);
    report("cold build of the runtime", &show(cargo(folder, "build")), "with `redis` and `tokio`");
    set_dependencies(folder, &format!("{RUNTIME}{BUILD}"));
    fs::write(folder.join("build.rs"), SCRIPT).unwrap();
    report("cold build that `Build` adds", &show(cargo(folder, "build")), "");

    for lines in [10_000, 100_000] {
        write_sources(&folder.join("src"), lines);
        let [without, with] = ["fn main() {}", SCRIPT].map(|script| {
            fs::write(folder.join("build.rs"), script).unwrap();
            cargo(folder, "check");
            let edit = |n| {
                let text = fs::read_to_string(&library).unwrap();
                fs::write(&library, format!("{text}// {n}\n")).unwrap();
                cargo(folder, "check")
            };
            median((0..7).map(edit).collect())
        });
        let case = format!("an edit and `cargo check`, {lines} lines, 100 entries");
        report(&case, &show(with), &format!("{} without `Build`", show(without)));
    }

    fs::remove_file(folder.join("build.rs")).unwrap();
    fs::remove_file(&library).unwrap();
    set_dependencies(
        folder,
        &format!("{RUNTIME}serde = {{ version = '1', features = ['derive'] }}\n"),
    );
    let compile = |source: &str| {
        fs::write(&library, source).unwrap();
        let _ = fs::remove_dir_all(folder.join("target/debug/incremental"));
        cargo(folder, "build")
    };
    let generated = |size| {
        fs::write(folder.join("schema/registry.yaml"), registry(size, size)).unwrap();
        measure(&mut keyplan(folder, "gen --rust keys.rs"));
        fs::read_to_string(folder.join("keys.rs")).unwrap()
    };
    compile("");
    for size in [100, 1000] {
        let case = format!("compiling {size} entries and as many types");
        report(&case, &show(compile(&generated(size))), "");
    }
    let (ours, theirs): (_, String) = (generated(300), (0..300).map(with_derives).collect());
    let case = "compiling 300 entries and as many types";
    compare_runs(
        case,
        "the types with serde's derives",
        2.0,
        3,
        || compile(&ours),
        || compile(&theirs),
    );
}

/// A record of [`registry`], as people write it by hand.
fn with_derives(n: usize) -> String {
    format!(
        "#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]\n\
         pub struct Record{n} {{ pub id: u64, pub title: String, pub code: String, pub count: u32, \
         pub tags: Vec<String>, pub note: Option<String> }}\n"
    )
}
