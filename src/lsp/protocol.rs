//! The protocol's places and messages, as far as they are used.

use std::io;
use std::path::{Path, PathBuf};

use lsp_server::{Message, Notification};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::diagnostic::{Edit, Span};
use crate::syntax::normalize;

/// Both count from 0, and `character` counts UTF-16 units.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Range {
    pub start: Position,
    pub end: Position,
}

/// The parameters of each message about one document. Those that it lacks are empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Params {
    pub text_document: Document,
    pub position: Position,
    pub range: Range,
    pub content_changes: Vec<Change>,
    pub new_name: String,
    pub context: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Document {
    pub uri: String,
    pub version: Option<i64>,
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct Change {
    /// Without it, `text` is the whole document.
    pub range: Option<Range>,
    pub text: String,
}

impl Position {
    fn of(span: &Span) -> Self {
        let line = span.line();
        let before = &span.source.text[span.source.line_range(line).start..span.range().start];
        Self { line: line - 1, character: before.encode_utf16().count() }
    }

    /// Its byte in `text`. A place past the end of its line, or of the text, is that end.
    pub fn offset(self, text: &str) -> usize {
        let ends =
            text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        let mut starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1));
        let start = starts.nth(self.line).unwrap_or(text.len());
        let mut units = 0;
        let is_reached = |c: char| {
            units += c.len_utf16();
            units > self.character || matches!(c, '\n' | '\r')
        };
        text[start..].find(is_reached).map_or(text.len(), |at| start + at)
    }
}

impl Range {
    pub fn of(span: &Span) -> Self {
        Self { start: Position::of(span), end: Position::of(&span.end()) }
    }

    pub fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// `None` for a document that is no file.
pub(super) fn path(uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    Some(normalize(&url.to_file_path().ok()?))
}

pub(super) fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub(super) fn file_of(span: &Span) -> &Path {
    Path::new(&span.source.name)
}

pub(super) fn location(span: &Span) -> Value {
    json!({ "uri": uri(file_of(span)), "range": Range::of(span) })
}

pub(super) fn workspace_edit(edits: &[Edit]) -> Value {
    let mut changes = std::collections::BTreeMap::<_, Vec<_>>::new();
    for Edit { span, text } in edits {
        let edit = json!({ "range": Range::of(span), "newText": text });
        changes.entry(uri(file_of(span))).or_default().push(edit);
    }
    json!({ "changes": changes })
}

pub(super) fn send(message: impl Into<Message>) {
    // An editor that has gone also ends the input, and that ends the server.
    _ = message.into().write(&mut io::stdout().lock());
}

pub(super) fn notify(method: &str, params: Value) {
    send(Notification { method: method.into(), params });
}

/// Shows `message` to the user, as a warning.
pub(super) fn warn(message: &str) {
    notify("window/showMessage", json!({ "type": 2, "message": message }));
}
