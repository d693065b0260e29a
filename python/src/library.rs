//! The Python classes and constants that the binding makes its results of.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::Object;
use crate::raw::Slots;
use crate::times::Times;

pub struct Library {
    pub times: Times,
    pub uuid: Slots,
    /// What `UUID.is_safe` is for one that was parsed.
    pub unknown_safety: Object,
    pub json: Slots,
    pub member: Slots,
    pub unknown_fields: Slots,
    pub missing: Object,
    pub not_cached: Object,
    values: Py<PyModule>,
}

impl Library {
    /// The package has imported all of these before it calls the binding.
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static LIBRARY: PyOnceLock<Library> = PyOnceLock::new();
        LIBRARY.get_or_try_init(py, || {
            let (values, uuid) = (py.import("keyplan_runtime._values")?, py.import("uuid")?);
            Ok(Self {
                times: Times::new(&values)?,
                uuid: Slots::of(&uuid.getattr("UUID")?)?,
                unknown_safety: uuid.getattr("SafeUUID")?.getattr("unknown")?.unbind(),
                json: Slots::of(&values.getattr("Json")?)?,
                member: Slots::of(&values.getattr("Member")?)?,
                unknown_fields: Slots::of(&values.getattr("UnknownFields")?)?,
                missing: values.getattr("MISSING")?.unbind(),
                not_cached: values.getattr("NOT_CACHED")?.unbind(),
                values: values.unbind(),
            })
        })
    }
}

/// A name of the module `_values`.
pub fn named<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    Library::get(py)?.values.bind(py).getattr(name)
}

/// An instance of one of its classes.
pub fn make(
    class: &str,
    arguments: impl for<'py> IntoPyObject<'py, Target = PyTuple>,
) -> PyResult<Object> {
    Python::attach(|py| {
        let arguments = pyo3::IntoPyObjectExt::into_bound_py_any(arguments, py)?;
        Ok(named(py, class)?.call1(arguments.cast_into::<PyTuple>()?)?.unbind())
    })
}

/// Any Rust value, as a call's result.
pub fn object(value: impl for<'py> IntoPyObject<'py>) -> PyResult<Object> {
    Python::attach(|py| pyo3::IntoPyObjectExt::into_py_any(value, py))
}

pub fn none() -> Object {
    Python::attach(|py| py.None())
}
