//! A member of a stream's group. Each of Python's workers runs one handler at a time.

use std::sync::Arc;

use keyplan_runtime::ConsumerOptions;
use keyplan_runtime::v3::engine::consumer::{self as engine, Delivery, Outcome};
use pyo3::exceptions::PyTimeoutError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tokio::sync::{Mutex, SetOnce};

use crate::arguments::group;
use crate::call::{Call, Caller, Deadline};
use crate::connection::Link;
use crate::errors::{OrRaise, guarded};
use crate::key::Key;
use crate::library::{make, named, none, object};
use crate::replies::Reader;
use crate::runtime::Owned;
use crate::{Object, times};

#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Consumer(Arc<Owned<Shared>>);

struct Shared {
    /// It is `None` once it is closed.
    engine: Mutex<Option<engine::Consumer>>,
    link: Arc<Link>,
    reader: Reader,
    stopping: SetOnce<()>,
}

pub fn connect(key: &Key, given: &Bound<'_, PyTuple>) -> PyResult<Call> {
    let (name, consumer, batch_size, concurrency): (_, Option<String>, _, _) = given.extract()?;
    let (key, group) = (key.clone(), group(key.entry, &name).or_raise()?);
    let mut options = ConsumerOptions { batch_size, concurrency, ..ConsumerOptions::default() };
    options.name = consumer.unwrap_or(options.name);
    let (spec, reader) =
        (key.entry.spec, Reader::new(key.entry, key.entry.row("consumer").or_raise()?));
    Ok(Call::new("consumer", Some(spec.name), async move |caller| {
        let engine = engine::Consumer::connect(spec, &key.text, group, caller.db().into(), options);
        let engine = Some(engine.await.or_raise()?).into();
        let shared =
            Shared { engine, link: Arc::clone(&caller.link), reader, stopping: SetOnce::new() };
        object(Consumer(Owned::new(caller.link.runtime, shared).into()))
    }))
}

#[pymethods]
impl Consumer {
    /// Handles one event after another, until the consumer stops.
    fn work(&self, handler: Object, stop: Object) -> PyResult<Call> {
        let shared = Arc::clone(&self.0);
        Ok(Call::on_link(&self.0.get()?.link, "consumer", async move |caller| {
            let shared = shared.get()?;
            while let Some(delivery) = shared.next(&caller, &stop).await? {
                shared.handle(&caller, &handler, delivery).await?;
            }
            Ok(none())
        }))
    }

    /// Lets each worker end after its current event.
    fn stop(&self) {
        self.0.ours().map(|shared| shared.stopping.set(()));
    }

    fn close(&self) -> PyResult<Call> {
        let shared = Arc::clone(&self.0);
        Ok(Call::on_link(&self.0.get()?.link, "consumer", async move |_| {
            let Some(engine) = shared.get()?.engine.lock().await.take() else { return Ok(none()) };
            let own = engine.close().await.or_raise()?;
            make("ConsumerStats", (own.handled, own.failed, own.dead_lettered, own.lost))
        }))
    }
}

impl Shared {
    async fn next(&self, caller: &Caller, stop: &Object) -> PyResult<Option<Delivery>> {
        let mut engine = self.engine.lock().await;
        let Some(engine) = engine.as_mut() else { return Ok(None) };
        tokio::select! {
            biased;
            _ = self.stopping.wait() => {}
            () = caller.stopped(stop) => {}
            next = engine.next() => return next.map(Some).or_raise(),
        }
        let _ = self.stopping.set(());
        engine.stop().await;
        Ok(None)
    }

    async fn handle(&self, caller: &Caller, handler: &Object, delivery: Delivery) -> PyResult<()> {
        let Delivery { fields, claim } = delivery;
        let outcome = match Python::attach(|py| self.reader.record(py, &fields).map(Bound::unbind))
        {
            Ok(event) => {
                let about = make("Delivery", (claim.id().to_string(), claim.attempt()))?;
                let deadline = claim.deadline().map(|end| Arc::new(move || end) as Deadline);
                match caller.call_until(deadline, handler, vec![event, about]).await {
                    Ok(_) => Outcome::Handled,
                    Err(error) => Python::attach(|py| failure(py, &error))?,
                }
            }
            Err(invalid) => {
                // Ctrl-C in a model's validator says nothing about the event.
                guarded(|| Ok(()))?;
                Outcome::Invalid(invalid)
            }
        };
        claim.finish(outcome);
        Ok(())
    }
}

fn failure(py: Python<'_>, error: &PyErr) -> PyResult<Outcome> {
    let reason = error.value(py).to_string();
    Ok(if error.is_instance(py, &named(py, "Rejection")?) {
        Outcome::Reject(reason)
    } else if error.is_instance(py, &named(py, "RetryAfter")?) {
        let delay = times::duration(&error.value(py).getattr("delay")?).or_raise()?;
        Outcome::RetryAfter(delay, reason)
    } else if error.is_instance_of::<PyTimeoutError>(py) && reason.is_empty() {
        Outcome::Retry("the handler timed out".into())
    } else {
        Outcome::Retry(error.to_string())
    })
}
