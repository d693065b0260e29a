//! What a `Db` or an `AsyncDb` has of the engine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use keyplan_runtime::{self as engine, Db, DbOptions};
use pyo3::prelude::*;
use tokio::sync::SetOnce;

use crate::call::Call;
use crate::errors::{OrRaise, failure};
use crate::library::none;
use crate::outbox::{CredentialsRequest, credentials};
use crate::runtime::{Owned, Runtime};
use crate::{locked, times};

/// Where Redis is, and how to log in. Each method returns new settings.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Settings(engine::Settings);

#[pymethods]
impl Settings {
    #[staticmethod]
    fn server(url: String) -> Self {
        Self(engine::Settings::server(url))
    }

    #[staticmethod]
    fn cluster(urls: Vec<String>) -> Self {
        Self(engine::Settings::cluster(urls))
    }

    #[staticmethod]
    #[pyo3(signature = (urls, name, password))]
    fn sentinel(urls: Vec<String>, name: String, password: Option<String>) -> Self {
        let settings = engine::Settings::sentinel(urls, name);
        Self(password.into_iter().fold(settings, engine::Settings::sentinel_password))
    }

    fn credentials(&self, given: Bound<'_, PyAny>) -> PyResult<Self> {
        if !given.is_callable() {
            return Ok(Self(self.0.clone().credentials(credentials(&given)?)));
        }
        let function = Arc::new(given.unbind());
        Ok(Self(
            self.0.clone().credentials_from(move || CredentialsRequest::send(function.clone())),
        ))
    }

    fn ca_file(&self, path: PathBuf) -> Self {
        Self(self.0.clone().ca_file(path))
    }

    fn client_certificate(&self, certificate: PathBuf, key: PathBuf) -> Self {
        Self(self.0.clone().client_certificate(certificate, key))
    }
}

/// One process's way to Redis.
pub struct Link {
    pub db: Db,
    pub is_async: bool,
    pub runtime: &'static Runtime,
    /// Ends subscribers, consumers and waiting pops.
    pub closed: SetOnce<()>,
}

/// Opens a link in each process that uses it.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Connection {
    settings: engine::Settings,
    options: DbOptions,
    is_async: bool,
    state: Mutex<State>,
}

enum State {
    Unused,
    Open(Owned<Arc<Link>>),
    Closed,
}

#[pymethods]
impl Connection {
    /// Only checks the settings, so it starts no thread.
    #[new]
    fn new(settings: &Settings, timeout: &Bound<'_, PyAny>, is_async: bool) -> PyResult<Self> {
        let mut options = DbOptions::default();
        if !timeout.is_none() {
            options.timeout = times::duration(timeout).or_raise()?;
        }
        Db::open(settings.0.clone()).or_raise()?;
        Ok(Self { settings: settings.0.clone(), options, is_async, state: State::Unused.into() })
    }

    fn ping(&self) -> Call {
        Call::new("ping", None, async |caller| caller.db().ping().await.or_raise().map(|()| none()))
    }

    fn state(&self) -> String {
        match &*locked(&self.state) {
            State::Closed => "closed".into(),
            State::Open(link) if let Some(link) = link.ours() => {
                format!("{:?}", link.db.state()).to_lowercase()
            }
            _ => "connecting".into(),
        }
    }

    /// The counts of each entry that has any, in this process.
    fn stats(&self) -> BTreeMap<&'static str, BTreeMap<&'static str, u64>> {
        let State::Open(link) = &*locked(&self.state) else { return BTreeMap::new() };
        let all = link.ours().into_iter().flat_map(|link| link.db.stats());
        all.map(|(entry, stats)| (entry, stats.counts().collect())).collect()
    }

    /// Calls in progress keep the link until they end.
    fn close(&self) {
        let state = std::mem::replace(&mut *locked(&self.state), State::Closed);
        if let State::Open(link) = state {
            link.ours().map(|link| link.closed.set(()));
        }
    }
}

impl Connection {
    #[inline]
    pub fn link(&self) -> PyResult<Arc<Link>> {
        let mut state = locked(&self.state);
        if let State::Open(link) = &*state
            && let Some(link) = link.ours()
        {
            return Ok(Arc::clone(link));
        }
        // An exception is made by Python code, which lets other threads run and wait for the lock.
        if let State::Closed = *state {
            drop(state);
            return Err(failure("Connection", "the `db` has been closed"));
        }
        let runtime = Runtime::get(self.is_async)?;
        let db = match Db::open_with(self.settings.clone(), self.options.clone()) {
            Ok(db) => db,
            Err(error) => {
                drop(state);
                return Err(error).or_raise();
            }
        };
        let link = Arc::new(Link { db, is_async: self.is_async, runtime, closed: SetOnce::new() });
        *state = State::Open(Owned::new(runtime, Arc::clone(&link)));
        Ok(link)
    }
}
