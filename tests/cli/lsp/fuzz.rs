//! Damaged registries and damaged messages never end the server with a crash.

use std::fs::File;

use keyplan_testkit::fuzz::{damage, rounds};
use serde_json::{Value, json};

use super::editor::{Editor, position};
use super::typing::{FEATURES, FILE, ask_anything};
use crate::fuzz::registries;
use crate::support::{FLUX, Project, Run, keyplan};

/// The protocol's code for a failure of the server itself.
const INTERNAL_ERROR: i32 = -32603;

fn params(editor: &Editor<'_>, start: usize, end: usize) -> Value {
    let text = editor.text(FILE);
    let [start, end] = [start, end].map(|at| position(&text, text.floor_char_boundary(at)));
    let range = json!({ "start": start, "end": end });
    json!({
        "position": start,
        "range": range,
        "contentChanges": [{ "range": range, "text": "a: b" }],
        "newName": "other",
    })
}

#[test]
fn each_fix_of_a_damaged_registry_can_be_applied() {
    let (project, samples) = (Project::with(""), registries());
    let mut editor = Editor::start(&project);
    for mut random in rounds(40) {
        // `position` counts only line feeds, and an editor never sends a byte order mark.
        let registry = damage(random.choice(&samples).unwrap(), &mut random);
        editor.open_with(FILE, &registry.replace(['\r', '\u{feff}'], ""));
        let mut everywhere = params(&editor, 0, usize::MAX);
        everywhere["textDocument"] = json!({ "uri": editor.uri(FILE) });
        let fixes = editor.request("textDocument/codeAction", everywhere).unwrap();
        if let Some(fix) = fixes.as_array().and_then(|fixes| random.choice(fixes)) {
            editor.apply(&fix["edit"]);
        }
        for _ in 0..10 {
            ask_anything(&mut editor, 0, &mut random);
        }
    }
}

#[test]
fn damaged_parameters_get_an_answer() {
    let project = Project::with(FLUX);
    let mut editor = Editor::start(&project);
    for mut random in rounds(100) {
        editor.open(FILE);
        let sample = params(&editor, random.usize(..FLUX.len()), random.usize(..FLUX.len()));
        let Ok(Value::Object(mut params)) =
            serde_json::from_str(&damage(&sample.to_string(), &mut random))
        else {
            continue;
        };
        params.insert("textDocument".into(), json!({ "uri": editor.uri(FILE) }));
        if random.bool() {
            editor.notify("textDocument/didChange", params.clone().into());
        }
        for feature in FEATURES {
            let answer = editor.request(&format!("textDocument/{feature}"), params.clone().into());
            assert!(!answer.is_err_and(|it| it.code == INTERNAL_ERROR), "{feature}: {params:?}");
        }
    }
}

#[test]
fn a_damaged_stream_ends_the_server_with_a_message() {
    let project = Project::empty();
    let serve = |input: &str| {
        let input = File::open(project.write("input", input).path("input")).unwrap();
        Run::of(keyplan(project.path("")).arg("lsp").stdin(input))
    };
    let sample = ["initialize", "textDocument/hover", "shutdown"].map(|method| {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": {} }).to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    });
    for mut random in rounds(40) {
        let run = serve(&damage(&sample.concat(), &mut random));
        if run.code != 0 {
            run.exits(2).says("cannot talk to the editor");
        }
    }
}
