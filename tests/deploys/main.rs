//! Holds `keyplan diff` to what old and new generated code really do to each other on a server.

mod chains;
mod meaning;
mod moving;
mod releases;
mod settings;

use std::process::Command;

use serde_json::Value;

/// What `diff` says of going from one registry in `conformance/registries/releases` to another.
fn diff(old: &str, new: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_keyplan"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/conformance/registries/releases"));
    command.args([
        "diff",
        "--format=json",
        &format!("--registry={new}.yaml"),
        &format!("--against={old}.yaml"),
    ]);
    serde_json::from_slice(&command.output().unwrap().stdout).unwrap()
}

/// A value without its quotes, since a number means the same in them.
fn text(value: &Value) -> String {
    value.to_string().replace('"', "")
}
