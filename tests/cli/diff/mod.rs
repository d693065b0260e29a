//! `keyplan diff`: one case for each kind of change.

mod accept;
mod entries;
mod formats;
mod git;
mod types_soundness;
mod values;

use serde_json::Value;

use crate::support::Project;

pub fn compare(old: &str, new: &str) -> Value {
    let project = Project::with(new);
    project.write("old.yaml", old);
    project.run("diff --against old.yaml --format json --fail-on never").exits(0).json()
}

/// Each change as `path verdict`.
fn summary(diff: &Value) -> String {
    let changes = diff["changes"].as_array().unwrap().iter();
    let lines = changes.map(|change| {
        let [path, verdict] = ["path", "verdict"].map(|name| change[name].as_str().unwrap_or(""));
        format!("{path} {verdict}").trim().to_owned()
    });
    lines.collect::<Vec<_>>().join(", ")
}

/// Puts the old and the new text of each case in the place of `@`.
#[track_caller]
fn assert_cases(template: &str, cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(old, new, expected)| {
        let [before, after] =
            [old, new].map(|text| format!("version: 1\nname: t\n{}", template.replace('@', text)));
        let found = summary(&compare(&before, &after));
        (found != *expected).then(|| format!("{old} -> {new}: `{found}`, not `{expected}`\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
