//! Answers the editor's messages.

use std::collections::BTreeSet;
use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use super::diagnostics::{self, Published};
use super::protocol::{self, Change, Params};
use super::workspace::Workspace;
use super::{completion, declare, hover, navigation, rename, sources};
use crate::Error;
use crate::scan::{Scanned, language_of};
use crate::syntax::normalize;

pub(super) enum Event {
    Message(Message),
    /// A scan for the registry at this path has ended.
    Scanned(PathBuf, Result<Scanned, Error>),
    /// The input has ended.
    End(io::Result<()>),
}

type Answer = Result<Value, (ErrorCode, String)>;

pub(super) struct Server {
    workspace: Workspace,
    published: Published,
    /// Whether the findings may differ from those that were published.
    has_news: bool,
    events: Sender<Event>,
    /// The files whose saving, or opening, has not led to a scan yet.
    unscanned: BTreeSet<PathBuf>,
    /// The registries whose source has been scanned, and those for which that is in progress.
    scanned: BTreeSet<PathBuf>,
    scanning: BTreeSet<PathBuf>,
    can_watch: bool,
    is_shut_down: bool,
}

impl Server {
    pub fn new(registry: Option<&Path>, events: Sender<Event>) -> Self {
        let mut workspace = Workspace::default();
        if let Some(path) = registry.and_then(|path| std::path::absolute(path).ok()) {
            workspace.add_registry(normalize(&path));
        }
        Self {
            workspace,
            published: Published::default(),
            has_news: false,
            events,
            unscanned: BTreeSet::new(),
            scanned: BTreeSet::new(),
            scanning: BTreeSet::new(),
            can_watch: false,
            is_shut_down: false,
        }
    }

    pub fn handle(&mut self, event: Event) -> ControlFlow<io::Result<()>> {
        match event {
            Event::End(end) => return ControlFlow::Break(end),
            Event::Message(Message::Notification(Notification { method, .. }))
                if method == "exit" =>
            {
                let early = io::Error::other("it sent `exit` before `shutdown`");
                return ControlFlow::Break(if self.is_shut_down { Ok(()) } else { Err(early) });
            }
            Event::Message(Message::Notification(Notification { method, params })) => {
                self.notified(&method, params);
            }
            Event::Message(Message::Request(Request { id, method, params })) => {
                self.catch_up();
                // A fault in one answer must not end the editing.
                let answer = catch_unwind(AssertUnwindSafe(|| self.answer(&method, params)));
                let answer = answer
                    .unwrap_or_else(|_| Err((ErrorCode::InternalError, "keyplan failed".into())));
                protocol::send(match answer {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                });
            }
            Event::Message(Message::Response(_)) => {}
            Event::Scanned(path, result) => {
                self.scanning.remove(&path);
                match (result, self.workspace.projects.get_mut(&path)) {
                    (Ok(scanned), Some(project)) => project.scanned = scanned,
                    (Err(error), _) => protocol::warn(&error.to_string()),
                    (Ok(_), None) => {}
                }
                self.has_news = true;
            }
        }
        ControlFlow::Continue(())
    }

    /// Checks what has changed, and tells the editor.
    pub fn catch_up(&mut self) {
        let replaced = self.workspace.refresh();
        if std::mem::take(&mut self.has_news) || replaced.is_some() {
            self.published.update(&self.workspace);
        }
        let mut started = BTreeSet::new();
        // A file stays for later while its registry is invalid, or is being scanned for.
        self.unscanned.retain(|file| {
            let workspace = &self.workspace;
            let Some(project) = workspace.reader_of(file).or(workspace.owner_of(file)) else {
                return false;
            };
            let path = project.path.clone();
            let is_ready = !project.report.has_errors() && !self.scanning.contains(&path);
            if is_ready && started.insert(path.clone()) {
                let events = self.events.clone();
                sources::scan(project, move |result| _ = events.send(Event::Scanned(path, result)));
            }
            !is_ready
        });
        self.scanning.extend(started.iter().cloned());
        self.scanned.extend(started);
    }

    fn notified(&mut self, method: &str, params: Value) {
        let each = |list: &Value| -> Vec<PathBuf> {
            let items = list.as_array().into_iter().flatten();
            items.filter_map(|item| protocol::path(item["uri"].as_str()?)).collect()
        };
        match method {
            "initialized" if self.can_watch => watch_files(),
            "workspace/didChangeWatchedFiles" => {
                each(&params["changes"]).iter().for_each(|file| self.workspace.touch(file));
            }
            "workspace/didChangeWorkspaceFolders" => {
                each(&params["event"]["added"]).iter().for_each(|it| self.workspace.search(it));
            }
            _ => {
                if let Ok(params) = serde_json::from_value::<Params>(params)
                    && let Some(file) = protocol::path(&params.text_document.uri)
                {
                    self.edited(method, file, params);
                }
            }
        }
    }

    fn edited(&mut self, method: &str, file: PathBuf, params: Params) {
        let (workspace, document) = (&mut self.workspace, params.text_document);
        match method {
            "textDocument/didOpen" => {
                let text = document.text.trim_start_matches('\u{feff}');
                workspace.buffers.0.insert(file.clone(), text.to_owned());
                workspace.search_above(&file);
                let is_scanned =
                    workspace.owner_of(&file).is_some_and(|it| self.scanned.contains(&it.path));
                if language_of(&file).is_some() && !is_scanned {
                    self.unscanned.insert(file.clone());
                }
            }
            "textDocument/didChange" => {
                let Some(buffer) = workspace.buffers.0.get_mut(&file) else { return };
                params.content_changes.into_iter().for_each(|change| apply(buffer, change));
            }
            "textDocument/didSave" => {
                let is_scanned =
                    workspace.reader_of(&file).is_some_and(|it| self.scanned.contains(&it.path));
                if language_of(&file).is_some() || is_scanned {
                    self.unscanned.insert(file);
                }
                return;
            }
            "textDocument/didClose" => _ = workspace.buffers.0.remove(&file),
            _ => return,
        }
        workspace.touch(&file);
        workspace.consider(&file);
        if language_of(&file).is_none() {
            self.published.expect(file, document.version);
        }
    }

    fn answer(&mut self, method: &str, params: Value) -> Answer {
        match method {
            "initialize" => return Ok(self.initialize(&params)),
            "shutdown" => {
                self.is_shut_down = true;
                return Ok(Value::Null);
            }
            _ => {}
        }
        let unknown =
            || Err((ErrorCode::MethodNotFound, format!("keyplan does not serve `{method}`")));
        let Some(feature) = method.strip_prefix("textDocument/") else { return unknown() };
        let params: Params = serde_json::from_value(params)
            .map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
        let workspace = &self.workspace;
        let Some(file) = &protocol::path(&params.text_document.uri) else { return Ok(Value::Null) };
        let Some(text) = workspace.buffers.0.get(file) else { return Ok(Value::Null) };
        let offset = params.position.offset(text);

        let Some(project) =
            workspace.reader_of(file).filter(|_| file.extension().is_none_or(|it| it != "lua"))
        else {
            let project = workspace.owner_of(file);
            return Ok(json!(project.and_then(|project| match feature {
                "definition" => sources::definition(project, file, text, offset),
                "codeAction" =>
                    Some(declare::actions(project, &workspace.buffers, file, params.range)),
                _ => None,
            })));
        };
        let symbol = project.symbol_at(file, offset);
        let refused = |why| (ErrorCode::RequestFailed, why);
        Ok(match (feature, symbol) {
            ("completion", _) => completion::items(project, file, text, offset, params.position),
            ("hover", _) => json!(hover::at(project, symbol, text, offset)),
            ("codeAction", _) => diagnostics::fixes(project, file, params.range),
            ("documentSymbol", _) => navigation::outline(project, file),
            ("definition" | "references" | "prepareRename" | "rename", None) => Value::Null,
            ("definition", Some(symbol)) => navigation::definitions(project, symbol),
            ("references", Some(symbol)) => navigation::references(
                project,
                symbol,
                params.context["includeDeclaration"] == true,
            ),
            ("prepareRename", Some(symbol)) => rename::prepare(project, symbol).map_err(refused)?,
            ("rename", Some(symbol)) => {
                rename::edits(project, &workspace.buffers, symbol, &params.new_name)
                    .map_err(refused)?
            }
            _ => return unknown(),
        })
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let folders = params["workspaceFolders"].as_array().into_iter().flatten();
        let uris = folders.map(|folder| &folder["uri"]).chain([&params["rootUri"]]);
        let folders: BTreeSet<_> = uris.filter_map(|uri| protocol::path(uri.as_str()?)).collect();
        folders.iter().for_each(|folder| self.workspace.search(folder));
        let watching = &params["capabilities"]["workspace"]["didChangeWatchedFiles"];
        self.can_watch = watching["dynamicRegistration"] == true;
        json!({
            "serverInfo": { "name": "keyplan", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
                "completionProvider": { "triggerCharacters": ["{", "[", "<"] },
                "hoverProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "documentSymbolProvider": true,
                "renameProvider": { "prepareProvider": true },
                "codeActionProvider": { "codeActionKinds": ["quickfix"] },
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        })
    }
}

/// The editor sends only what has changed in a document.
const INCREMENTAL: u8 = 2;

fn apply(buffer: &mut String, Change { range, text }: Change) {
    let start = range.map_or(0, |range| range.start.offset(buffer));
    let end = range.map_or(buffer.len(), |range| range.end.offset(buffer));
    buffer.replace_range(start..end.max(start), &text);
}

/// Asks to be told when another program, such as git, changes a registry.
fn watch_files() {
    let registration = json!({
        "id": "files",
        "method": "workspace/didChangeWatchedFiles",
        "registerOptions": { "watchers": [{ "globPattern": "**/*.{yaml,yml,lua}" }] },
    });
    let params = json!({ "registrations": [registration] });
    protocol::send(Request::new(0.into(), "client/registerCapability".into(), params));
}
