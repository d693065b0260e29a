//! What the engine's tasks need from Python: lines for the log, and credentials.
//!
//! They are queued here. The package's own Python thread fetches them when it is woken.

use std::fmt::Debug;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use keyplan_runtime::Credentials;
use pyo3::prelude::*;
use tokio::sync::oneshot;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::errors::OrRaise;
use crate::runtime::PROCESS;
use crate::wakeup::Wakeup;
use crate::{Object, locked, times};

/// More lines than this are dropped, if Python does not fetch them.
const MOST_LINES: usize = 10_000;

/// Whether there are lines to log, or the process has no thread for the outbox yet.
static IS_DUE: AtomicBool = AtomicBool::new(true);

/// A level of `logging`, and the fields, among which is the `message`.
type Line = (u8, Vec<(&'static str, String)>);

#[derive(Default)]
pub struct Outbox {
    lines: Vec<Line>,
    requests: Vec<CredentialsRequest>,
    wakeup: Option<Wakeup>,
}

impl Outbox {
    #[cfg(unix)]
    pub fn reset() {
        IS_DUE.store(true, Relaxed);
    }

    fn add(change: impl FnOnce(&mut Self)) {
        with(|outbox| {
            change(outbox);
            outbox.wakeup.iter().for_each(|wakeup| wakeup.notify(0));
        });
    }
}

fn with<T>(work: impl FnOnce(&mut Outbox) -> T) -> T {
    work(&mut locked(&PROCESS).get_or_insert_default().outbox)
}

#[pyfunction]
pub fn is_outbox_due() -> bool {
    IS_DUE.load(Relaxed)
}

/// Gives the wakeup to the first caller in each process, who must then wait for it.
#[pyfunction]
pub fn outbox_wakeup() -> std::io::Result<Option<Wakeup>> {
    with(|outbox| match outbox.wakeup {
        Some(_) => Ok(None),
        None => Ok(Some(outbox.wakeup.insert(Wakeup::new()?).clone())),
    })
}

#[pyfunction]
pub fn take_logs() -> Vec<Line> {
    with(|outbox| {
        IS_DUE.store(outbox.wakeup.is_none(), Relaxed);
        std::mem::take(&mut outbox.lines)
    })
}

#[pyfunction]
pub fn take_requests() -> Vec<CredentialsRequest> {
    with(|outbox| std::mem::take(&mut outbox.requests))
}

/// A connection that waits for the user's function.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct CredentialsRequest {
    function: Arc<Object>,
    answer: Mutex<Option<oneshot::Sender<Result<Credentials, String>>>>,
}

impl CredentialsRequest {
    pub async fn send(function: Arc<Object>) -> Result<Credentials, String> {
        let (sender, answer) = oneshot::channel();
        Outbox::add(|outbox| outbox.requests.push(Self { function, answer: Some(sender).into() }));
        answer.await.unwrap_or_else(|_| Err("the `credentials` function gave no answer".into()))
    }

    fn reply(&self, answer: Result<Credentials, String>) {
        locked(&self.answer).take().map(|sender| sender.send(answer));
    }
}

#[pymethods]
impl CredentialsRequest {
    #[getter]
    fn function(&self) -> &Object {
        &self.function
    }

    fn succeed(&self, given: &Bound<'_, PyAny>) -> PyResult<()> {
        self.reply(Ok(credentials(given)?));
        Ok(())
    }

    fn fail(&self, reason: String) {
        self.reply(Err(reason));
    }
}

/// Reads the package's `Credentials`.
pub fn credentials(given: &Bound<'_, PyAny>) -> PyResult<Credentials> {
    let text = |name| given.getattr(name)?.extract::<String>();
    let credentials = Credentials::new(text("username")?, text("password")?);
    Ok(match given.getattr("valid_for")? {
        time if time.is_none() => credentials,
        time => credentials.valid_for(times::duration(&time).or_raise()?),
    })
}

/// Only this library's own copy of `tracing` is affected.
pub fn collect_logs() {
    let _ = tracing::subscriber::set_global_default(Logs);
}

struct Logs;

impl Subscriber for Logs {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span() && *metadata.level() <= Level::INFO
    }

    fn event(&self, event: &Event<'_>) {
        let level = match *event.metadata().level() {
            Level::ERROR => 40,
            Level::WARN => 30,
            _ => 20,
        };
        let mut fields = Fields::default();
        event.record(&mut fields);
        Outbox::add(|outbox| {
            if outbox.lines.len() < MOST_LINES {
                outbox.lines.push((level, fields.0));
            }
            IS_DUE.store(true, Relaxed);
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

#[derive(Default)]
struct Fields(Vec<(&'static str, String)>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.push((field.name(), value.to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0.push((field.name(), format!("{value:?}")));
    }
}
