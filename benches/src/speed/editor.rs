//! The language server, from an edit to its diagnostics.

use std::io::BufReader;
use std::process::Stdio;
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::json;

use crate::commands::{folder_with, keyplan, measure, registry};
use crate::timing::compare_runs;

pub fn run() {
    for size in [100, 1000, 10_000] {
        let text = registry(size, size);
        let folder = folder_with(&text);
        let mut command = keyplan(folder.path(), "lsp");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = server.stdin.take().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());

        let start = Request::new(1.into(), "initialize".into(), json!({ "capabilities": {} }));
        Message::from(start).write(&mut input).unwrap();
        let mut notify = |method: &str, params| {
            Message::from(Notification::new(method.into(), params)).write(&mut input).unwrap();
        };
        let mut await_diagnostics = || loop {
            let message = Message::read(&mut output).unwrap().unwrap();
            if matches!(message, Message::Notification(it) if it.method.ends_with("Diagnostics")) {
                break;
            }
        };
        notify("initialized", json!({}));
        let uri = format!("file://{}/schema/registry.yaml", folder.path().display());
        let text = text + "x0: 1\n";
        let document = json!({ "uri": uri, "languageId": "yaml", "version": 0, "text": text });
        notify("textDocument/didOpen", json!({ "textDocument": document }));
        await_diagnostics();

        // Each edit renames the unknown field in the last line, so each has a new finding.
        let at = json!({ "line": text.lines().count() - 1, "character": 1 });
        let mut version = 0;
        let edit = || {
            version += 1;
            let changes = json!([{ "range": { "start": at, "end": at }, "text": "x" }]);
            let document = json!({ "uri": uri, "version": version });
            let started = Instant::now();
            let params = json!({ "textDocument": document, "contentChanges": changes });
            notify("textDocument/didChange", params);
            await_diagnostics();
            started.elapsed().as_secs_f64()
        };
        let check = || measure(&mut keyplan(folder.path(), "check")).0;
        compare_runs(&format!("an edit, {size} entries"), "`check`", 1.0, 15, edit, check);
        server.kill().unwrap();
        server.wait().unwrap();
    }
}
