//! `hold`. The lock is renewed in the background, whatever the caller's thread does meanwhile.

use std::sync::Arc;
use std::time::Instant;

use keyplan_runtime::v3::engine::HeldLock;
use pyo3::exceptions::PyTimeoutError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tokio::sync::oneshot;

use crate::call::{Call, Deadline};
use crate::errors::OrRaise;
use crate::key::Key;
use crate::library::{make, named, object};
use crate::runtime::Background;
use crate::{Object, times};

/// What the work is told of its lock.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Holding {
    #[pyo3(get)]
    fence: u64,
    deadline: Deadline,
}

#[pymethods]
impl Holding {
    #[getter]
    fn is_lost(&self) -> bool {
        (self.deadline)() <= Instant::now()
    }
}

pub fn hold(key: &Key, given: &Bound<'_, PyTuple>) -> PyResult<Call> {
    let (work, wait): (Object, Bound<'_, PyAny>) = given.extract()?;
    let (key, wait) = (key.clone(), times::duration(&wait).or_raise()?);
    let outcome = |name| Python::attach(|py| Ok(named(py, name)?.call0()?.unbind()));
    Ok(Call::new("hold", Some(key.entry.spec.name), async move |caller| {
        let lock = HeldLock::acquire(&mut caller.db(), &key.untyped(), wait).await.or_raise()?;
        let Some(lock) = lock.map(Arc::new) else { return outcome("Busy") };
        // The task drops the lock once that is lost.
        let (held, fence, acquired) = (Arc::downgrade(&lock), lock.fence(), Instant::now());
        let deadline: Deadline =
            Arc::new(move || held.upgrade().map_or(acquired, |own| own.deadline()));
        let (db, (has_ended, end)) = (caller.db().clone(), oneshot::channel::<()>());
        let mut keeping = Background::spawn(async move {
            let mut db = &db;
            let is_held =
                tokio::select! { biased; () = lock.keep(&mut db) => false, _ = end => true };
            is_held.then_some(lock)
        });
        let holding = object(Holding { fence, deadline: Arc::clone(&deadline) })?;
        let result = caller.call_until(Some(deadline), &work, vec![holding]).await;
        drop(has_ended);
        let was_held = match keeping.result().await.and_then(Arc::into_inner) {
            Some(lock) => lock.release(&mut caller.db()).await,
            None => false,
        };
        let is_timeout =
            |error: &PyErr| Python::attach(|py| error.is_instance_of::<PyTimeoutError>(py));
        match result {
            Ok(value) if was_held => make("Done", (value,)),
            // Work that is cancelled ends with a timeout.
            Err(error) if was_held || !is_timeout(&error) => Err(error),
            _ => outcome("Lost"),
        }
    }))
}
