//! The engine's errors, as Python's exceptions.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use keyplan_runtime::{Error, ErrorKind, Invalid};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::Object;
use crate::library::make;

thread_local! {
    /// An exception that must reach the caller, and came up where only an [`Invalid`] can be returned.
    static INTERRUPTION: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// An error of the engine.
pub trait Raise {
    /// The exception that stands for it.
    fn exception(&self) -> PyResult<Object>;

    fn raise(&self) -> PyErr {
        self.exception().map_or_else(|error| error, from_object)
    }
}

impl Raise for Invalid {
    fn exception(&self) -> PyResult<Object> {
        make("Invalid", (self.to_string(), self.path(), self.expected(), self.subject()))
    }
}

impl Raise for Error {
    fn exception(&self) -> PyResult<Object> {
        if let (ErrorKind::InvalidInput, Some(own)) = (self.kind(), self.invalid()) {
            return self.entry().map_or(own.clone(), |entry| own.clone().of(entry)).exception();
        }
        let (kind, path) = (format!("{:?}", self.kind()), self.invalid().map(Invalid::path));
        let (is_unknown, removed) = (self.is_outcome_unknown(), self.removed_value());
        let fields = (self.to_string(), kind, self.entry(), self.code(), path, is_unknown, removed);
        make("KeyplanError", fields)
    }
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Raise> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| error.raise())
    }
}

fn from_object(exception: Object) -> PyErr {
    Python::attach(|py| PyErr::from_value(exception.into_bound(py)))
}

/// A `KeyplanError` that does not come from the engine.
pub fn failure(kind: &str, message: &str) -> PyErr {
    make("KeyplanError", (message, kind)).map_or_else(|error| error, from_object)
}

/// Replaces an exception, whose text could quote a value, by what was expected.
pub fn expected(what: &'static str) -> impl Fn(PyErr) -> Invalid {
    move |error| {
        let is_ordinary = Python::attach(|py| error.is_instance_of::<PyException>(py));
        if is_ordinary { Invalid::new(what) } else { passing(error) }
    }
}

/// Ends the engine's work with an [`Invalid`], and then gives the caller `error` in its place.
pub fn passing(error: PyErr) -> Invalid {
    INTERRUPTION.set(Some(error));
    Invalid::new("no exception")
}

/// Runs the engine's code for Python. A panic becomes a `KeyplanError`.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let result = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(failure("Internal", "keyplan has a bug; see standard error")));
    INTERRUPTION.take().map_or(result, Err)
}
