//! An editor, as far as the server can tell.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};
use url::Url;

use crate::support::{Project, keyplan};

pub struct Editor<'a> {
    project: &'a Project,
    pub server: Child,
    output: BufReader<ChildStdout>,
    /// The text of each open file.
    buffers: BTreeMap<String, String>,
    /// The last diagnostics of each file.
    published: BTreeMap<String, Vec<Value>>,
    pub shown: Vec<String>,
}

/// The place of the byte `offset`, in lines and UTF-16 units.
pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

fn offset(text: &str, place: &Value) -> usize {
    let mut offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    offsets.find(|&at| position(text, at) == *place).unwrap()
}

impl<'a> Editor<'a> {
    pub fn start(project: &'a Project) -> Self {
        let mut command = keyplan(std::env::temp_dir());
        let mut server =
            command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self {
            project,
            server,
            output,
            buffers: BTreeMap::new(),
            published: BTreeMap::new(),
            shown: Vec::new(),
        };
        editor
            .request("initialize", json!({ "rootUri": editor.uri(""), "capabilities": {} }))
            .unwrap();
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        Url::from_file_path(self.project.path(file)).unwrap().into()
    }

    fn file(&self, uri: &str) -> String {
        let path = Url::parse(uri).unwrap().to_file_path().unwrap();
        path.strip_prefix(self.project.path("")).unwrap().to_str().unwrap().into()
    }

    pub fn text(&self, file: &str) -> String {
        self.buffers.get(file).cloned().unwrap_or_else(|| self.project.read(file))
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Takes one message, and returns it if it is a response.
    fn receive(&mut self) -> Option<Result<Value, ResponseError>> {
        match Message::read(&mut self.output).unwrap().expect("the server has died") {
            Message::Response(response) => return Some(response.response_result),
            Message::Notification(Notification { params, method })
                if method == "window/showMessage" =>
            {
                self.shown.push(params["message"].as_str().unwrap().into());
            }
            Message::Notification(Notification { params, .. }) => {
                let file = self.file(params["uri"].as_str().unwrap());
                self.published.insert(file, params["diagnostics"].as_array().unwrap().clone());
            }
            Message::Request(request) => panic!("{request:?}"),
        }
        None
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.send(Request::new(1.into(), method.into(), params).into());
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    pub fn open(&mut self, file: &str) {
        self.open_with(file, &self.project.read(file));
    }

    pub fn open_with(&mut self, file: &str, text: &str) {
        self.buffers.insert(file.into(), text.into());
        let document = json!({ "uri": self.uri(file), "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, file: &str) {
        self.buffers.remove(file);
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    pub fn save(&mut self, file: &str) {
        self.project.write(file, self.text(file));
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    pub fn splice(&mut self, file: &str, bytes: std::ops::Range<usize>, new: &str) {
        let text = self.buffers.get_mut(file).unwrap();
        let range =
            json!({ "start": position(text, bytes.start), "end": position(text, bytes.end) });
        text.replace_range(bytes, new);
        let (document, change) =
            (json!({ "uri": self.uri(file) }), json!({ "range": range, "text": new }));
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
    }

    pub fn replace(&mut self, file: &str, old: &str, new: &str) {
        let start = self.text(file).find(old).unwrap();
        self.splice(file, start..start + old.len(), new);
    }

    pub fn apply(&mut self, edit: &Value) {
        for (uri, edits) in edit["changes"].as_object().unwrap() {
            let file = self.file(uri);
            if !self.buffers.contains_key(&file) {
                self.open(&file);
            }
            let text = self.text(&file);
            let bytes = |edit: &Value| {
                offset(&text, &edit["range"]["start"])..offset(&text, &edit["range"]["end"])
            };
            let mut edits = edits.as_array().unwrap().clone();
            edits.sort_by_key(|edit| bytes(edit).start);
            for edit in edits.iter().rev() {
                self.splice(&file, bytes(edit), edit["newText"].as_str().unwrap());
            }
        }
    }

    /// Asks for a feature at a byte of an open file. A rename is to `name`.
    pub fn ask_at(
        &mut self,
        feature: &str,
        file: &str,
        at: usize,
        name: &str,
    ) -> Result<Value, ResponseError> {
        let place = position(&self.text(file), at);
        let params = json!({
            "textDocument": { "uri": self.uri(file) },
            "position": place,
            "range": { "start": place, "end": place },
            "context": { "includeDeclaration": true },
            "newName": name,
        });
        self.request(&format!("textDocument/{feature}"), params)
    }

    /// The byte at the `|` of `marked`, which is a stretch of the file but for that sign.
    pub fn find(&self, file: &str, marked: &str) -> usize {
        self.text(file).find(&marked.replace('|', "")).unwrap() + marked.find('|').unwrap()
    }

    pub fn ask(&mut self, feature: &str, file: &str, marked: &str) -> Value {
        self.ask_at(feature, file, self.find(file, marked), "").unwrap()
    }

    /// The text that `range` covers.
    pub fn covered(&self, file: &str, range: &Value) -> String {
        let text = self.text(file);
        text[offset(&text, &range["start"])..offset(&text, &range["end"])].into()
    }

    /// Each location as `file:line text`.
    pub fn places(&self, locations: &Value) -> Vec<String> {
        let place = |location: &Value| {
            let (file, range) = (self.file(location["uri"].as_str().unwrap()), &location["range"]);
            format!(
                "{file}:{} {}",
                range["start"]["line"].as_u64().unwrap() + 1,
                self.covered(&file, range)
            )
        };
        locations.as_array().unwrap_or(&vec![locations.clone()]).iter().map(place).collect()
    }

    /// Each finding of `file` as its rule and the text that it marks, once all edits are checked.
    pub fn findings(&mut self, file: &str) -> Vec<String> {
        self.request("anything", Value::Null).unwrap_err();
        let finding = |it: &Value| {
            format!("{} {}", it["code"].as_str().unwrap(), self.covered(file, &it["range"]))
        };
        self.published.get(file).into_iter().flatten().map(finding).collect()
    }

    /// Like `findings`, once a scan that `start` brings about has changed them.
    pub fn scanned(&mut self, file: &str, start: impl FnOnce(&mut Self)) -> Vec<String> {
        self.published.remove(file);
        start(self);
        while !self.published.contains_key(file) {
            self.receive();
        }
        self.findings(file)
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
