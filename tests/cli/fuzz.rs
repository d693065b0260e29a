//! Damaged files get an answer, and never a crash.

use std::fs;

use keyplan_testkit::fuzz::{damage, rounds};

use crate::scan::{SHOP, files};
use crate::support::{Project, Run, files_in, real_registries};

const GENERATE: &str = "gen --rust a.rs --typescript a.ts --python a.py --markdown a.md";

/// Registries that are valid, and one for each kind of error.
pub fn registries() -> Vec<String> {
    let folders = ["tests/diagnostics", "conformance/registries"];
    let paths = folders.iter().flat_map(|it| files_in(it, "yaml")).chain(real_registries());
    // Expanding the aliases takes most of a second.
    let paths = paths.filter(|path| !path.ends_with("limit-alias-bomb.yaml"));
    paths.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()).collect()
}

/// Returns whether the command succeeded.
#[track_caller]
fn answers(run: &Run, input: &str) -> bool {
    let is_answer = (0..=2).contains(&run.code) && !run.stderr.contains("panicked");
    assert!(is_answer, "{}\nfor:\n{input}", run.stderr);
    run.code == 0
}

#[test]
fn a_damaged_registry_is_refused_or_generated() {
    let (project, samples) = (Project::empty(), registries());
    for mut random in rounds(60) {
        let registry = damage(random.choice(&samples).unwrap(), &mut random);
        project.write("schema/registry.yaml", &registry);
        if answers(&project.run("check"), &registry) {
            answers(&project.run(GENERATE), &registry);
        }
    }
}

#[test]
fn a_damaged_json_schema_is_refused_or_gives_valid_types() {
    let project = Project::with("version: 1\nname: t\ninclude: [types.yaml]");
    let samples = files_in("tests/schemas", "json");
    for mut random in rounds(40) {
        let sample = fs::read_to_string(random.choice(&samples).unwrap()).unwrap();
        let schema = damage(&sample, &mut random);
        let run = project.write("a.json", &schema).run("import a.json");
        if answers(&run, &schema) {
            project.write("schema/types.yaml", run.stdout).run(GENERATE).exits(0);
        }
    }
}

#[test]
fn damaged_source_is_scanned_in_each_language() {
    let fixtures = [
        include_str!("../sources/flows.txt"),
        include_str!("../sources/javascript.txt"),
        include_str!("../sources/programs.txt"),
        include_str!("../sources/python.txt"),
        include_str!("../sources/typescript.txt"),
    ];
    let project = Project::with(SHOP);
    for mut random in rounds(10) {
        for (index, (path, text)) in fixtures.into_iter().flat_map(files).enumerate() {
            // The lines after a program's last file describe the next program.
            let text = text.split("==== ").next().unwrap();
            let folder = if path.contains('/') { 0 } else { index };
            project.write(&format!("p{folder}/{path}"), damage(text, &mut random));
        }
        project.run("scan").exits(1).says("stray-key");
    }
}

#[test]
fn a_damaged_baseline_is_refused_or_can_be_rewritten() {
    let project = Project::with(SHOP);
    project.write("a.ts", "import 'ioredis';\nredis.get(`cart:${id}`);\nredis.del(`users:${id}`);");
    project.run("scan --write-baseline").exits(0);
    let sample = project.read("schema/scan-baseline.json");
    let huge = sample.replace(": 1", &format!(": {}", u32::MAX));
    for mut random in rounds(40) {
        let baseline = damage(random.choice([&sample, &huge]).unwrap(), &mut random);
        let run = project.write("schema/scan-baseline.json", &baseline).run("scan");
        answers(&run, &baseline);
        if run.code == 2 {
            run.says("is not a baseline");
        } else {
            project.run("scan --write-baseline").exits(0);
            project.run("scan").exits(0);
        }
    }
}
