//! `keyplan diff`: one case for each kind of change.

mod accept;
mod entries;
mod formats;
mod git;
mod meaning;
mod refactors;
mod settings;
mod types_soundness;
mod values;

use serde_json::Value;

use crate::support::{Project, Run};

pub fn compare(old: &str, new: &str) -> Value {
    let project = Project::with(new);
    project.write("old.yaml", old);
    project.run("diff --against old.yaml --format json --fail-on never").exits(0).json()
}

/// Puts `old` and `new` in the place of `@`, and returns what people see, on one line.
fn run(template: &str, old: &str, new: &str) -> Run {
    let project = Project::with(&fill(template, new));
    let run = project.write("old.yaml", fill(template, old)).run("diff --against old.yaml");
    Run { stdout: run.stdout.split_whitespace().collect::<Vec<_>>().join(" "), ..run }
}

fn fill(template: &str, text: &str) -> String {
    format!("version: 1\nname: t\n{}", template.replace('@', text))
}

/// Each change as `path verdict`, and then `blocked` or `note` if it is one.
fn summary(diff: &Value) -> String {
    let changes = diff["changes"].as_array().unwrap().iter();
    let lines = changes.map(|change| {
        let [path, verdict] = ["path", "verdict"].map(|name| change[name].as_str().unwrap_or(""));
        let mark = ["blocked", "note"].into_iter().find(|&mark| change[mark] == true);
        format!("{path} {verdict} {}", mark.unwrap_or_default()).trim().to_owned()
    });
    lines.collect::<Vec<_>>().join(", ")
}

/// Puts the old and the new text of each case in the place of `@`.
#[track_caller]
fn assert_cases(template: &str, cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(old, new, expected)| {
        let found = summary(&compare(&fill(template, old), &fill(template, new)));
        (found != *expected).then(|| format!("{old} -> {new}: `{found}`, not `{expected}`\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn advice_says_what_goes_in_each_release() {
    let cache = "{ role: cache, key: e, value: V, ttl: 10m, source: db }";
    let stream = "{ role: stream, key: e, value: V, retain: all, source: db }";
    let channel = "{ role: pubsub, channel: e, value: V, source: db }";
    let (one, two) = ("api: { writes: [e] }", "api: { writes: [e] }, web: { reads: [e] }");
    for (entry, services, fields, advice) in [
        (cache, one, "a: u16, b: u8", "as optional and have `api` fill it in, wait 10m"),
        (cache, "", "a: u16, b: u8", "then require it in a second release"),
        (cache, one, "a: u8", "keep the old type and have `api` write only what the new one"),
        (channel, two, "a: u16, b: u8", "have `api` write the new form, then deploy `web`"),
        (stream, two, "a: u16, b: u8", "make the field optional or give it a `default`"),
        (stream, two, "a: u8", "keep accepting them"),
    ] {
        let [old, new] = ["a: u16", fields].map(|fields| {
            format!(
                "version: 1\nname: t\ntypes: {{ V: {{ fields: {{ {fields} }} }} }}\n\
                entries: {{ e: {entry} }}\nservices: {{ {services} }}"
            )
        });
        let message = compare(&old, &new)["changes"][0]["message"].to_string();
        assert!(message.contains(advice), "{message}");
    }
}
