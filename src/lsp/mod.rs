//! The language server. It has no rule of its own: it shows what the front end and `scan` find.
//!
//! One thread answers everything in order. It first takes all the edits that are waiting, so a slow
//! check never falls behind the typing. Only `scan` runs beside it.

mod completion;
mod cursor;
mod declare;
mod diagnostics;
mod hover;
mod navigation;
mod project;
mod protocol;
mod rename;
mod server;
mod sources;
mod workspace;

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc;

use lsp_server::Message;

use crate::Error;
use server::{Event, Server};

/// Serves one editor on standard input and output. `registry` is one that need not be searched for.
pub(crate) fn run(registry: Option<&Path>) -> Result<(), Error> {
    let (sender, events) = mpsc::channel();
    let messages = sender.clone();
    std::thread::spawn(move || {
        let end = loop {
            match Message::read(&mut io::stdin().lock()) {
                Ok(Some(message)) => _ = messages.send(Event::Message(message)),
                end => break end.map(drop),
            }
        };
        _ = messages.send(Event::End(end));
    });
    let mut server = Server::new(registry, sender);
    let failed = |error| {
        Error::failed(
            format!("cannot talk to the editor: {error}"),
            "let an editor start `keyplan lsp`",
        )
    };
    while let Ok(first) = events.recv() {
        for event in std::iter::once(first).chain(events.try_iter()) {
            if let ControlFlow::Break(end) = server.handle(event) {
                return end.map_err(failed);
            }
        }
        server.catch_up();
    }
    Ok(())
}
