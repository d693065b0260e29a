//! The engine's private Redis server, for Python's tests.

use std::panic::{AssertUnwindSafe, catch_unwind};

use keyplan_runtime::testing;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

#[pyclass(subclass, module = "keyplan_runtime._native")]
pub struct Server(Option<testing::Server>);

/// The server reports each failure with a panic, as suits Rust's tests.
fn or_fail<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    py.detach(|| {
        catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
            PyRuntimeError::new_err(panic.downcast_ref::<String>().cloned().unwrap_or_default())
        })
    })
}

impl Server {
    fn with<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut testing::Server) -> T + Send,
    ) -> PyResult<T> {
        let server = self.0.as_mut().ok_or(PyRuntimeError::new_err("the server has stopped"))?;
        or_fail(py, || work(server))
    }
}

#[pymethods]
impl Server {
    #[new]
    #[pyo3(signature = (config = ""))]
    fn new(py: Python<'_>, config: &str) -> PyResult<Self> {
        or_fail(py, || Self(Some(testing::Server::with_config(config))))
    }

    #[getter]
    fn url(&mut self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |server| server.url())
    }

    #[getter]
    fn port(&mut self, py: Python<'_>) -> PyResult<u16> {
        self.with(py, |server| server.port())
    }

    fn kill(&mut self, py: Python<'_>) -> PyResult<()> {
        self.with(py, testing::Server::kill)
    }

    fn resume(&mut self, py: Python<'_>) -> PyResult<()> {
        self.with(py, testing::Server::resume)
    }

    fn freeze(&mut self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |server| server.freeze())
    }

    fn thaw(&mut self, py: Python<'_>) -> PyResult<()> {
        self.with(py, |server| server.thaw())
    }

    fn stop(&mut self, py: Python<'_>) -> PyResult<()> {
        let server = self.0.take();
        or_fail(py, || drop(server))
    }
}
