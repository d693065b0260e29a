//! Listens to channels.

use std::sync::Arc;

use keyplan_runtime::v3::engine::subscriber::{self as engine, Event, Subscriptions, Target};
use keyplan_runtime::{Invalid, SubscriberOptions};
use pyo3::prelude::*;
use tokio::sync::{Mutex, SetOnce};

use crate::call::Call;
use crate::connection::Link;
use crate::errors::OrRaise;
use crate::key::{Key, Selection};
use crate::library::{make, named, none, object};
use crate::registry::Entry;
use crate::runtime::Owned;
use crate::{Object, locked, times};

#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Subscriber(Arc<Owned<Shared>>);

struct Shared {
    /// It is `None` once it is closed.
    engine: Mutex<Option<engine::Subscriber>>,
    link: Arc<Link>,
    subscriptions: Subscriptions,
    entries: std::sync::Mutex<Vec<&'static Entry>>,
    stats: std::sync::Mutex<keyplan_runtime::SubscriberStats>,
    stop: Object,
    closed: SetOnce<()>,
}

fn target(given: &Bound<'_, PyAny>) -> PyResult<(&'static Entry, Target)> {
    if let Ok(selection) = given.cast::<Selection>() {
        let Selection { entry, untyped } = selection.get().clone();
        return Ok((entry, Target::Selection(untyped)));
    }
    let Key { entry, text, .. } = Key::from_object(given).or_raise()?.clone();
    Ok((entry, Target::Channel(entry.spec, text)))
}

#[pyfunction]
pub fn subscribe(
    targets: Vec<Bound<'_, PyAny>>,
    stop: Object,
    max_queued_bytes: Option<usize>,
    heartbeat: &Bound<'_, PyAny>,
) -> PyResult<Call> {
    let targets = targets.iter().map(target).collect::<PyResult<Vec<_>>>()?;
    let mut options = SubscriberOptions::default();
    options.max_queued_bytes = max_queued_bytes.unwrap_or(options.max_queued_bytes);
    if !heartbeat.is_none() {
        options.heartbeat = times::duration(heartbeat).or_raise()?;
    }
    let first = targets.first().ok_or(Invalid::new("a channel, or a selection")).or_raise()?;
    Ok(Call::new("subscribe", Some(first.0.spec.name), async move |caller| {
        let (entries, targets): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        let specs = Vec::from_iter(entries.iter().map(|entry| entry.spec));
        let engine =
            engine::Subscriber::connect(&specs, caller.db().into(), options).await.or_raise()?;
        let subscriptions = engine.subscriptions().clone();
        for target in targets {
            subscriptions.subscribe(target).await.or_raise()?;
        }
        let (engine, entries) = (Some(engine).into(), entries.into());
        let (stats, closed) = Default::default();
        let link = Arc::clone(&caller.link);
        let shared = Shared { engine, link, subscriptions, entries, stats, stop, closed };
        object(Subscriber(Owned::new(caller.link.runtime, shared).into()))
    }))
}

#[pymethods]
impl Subscriber {
    /// The result is a `Message` or a `Gap`, and `None` once it has ended.
    fn next(&self) -> PyResult<Call> {
        let shared = Arc::clone(&self.0);
        Ok(Call::on_link(&self.0.get()?.link, "subscribe", async move |caller| {
            let shared = shared.get()?;
            let mut guard = shared.engine.lock().await;
            let Some(engine) = guard.as_mut() else { return Ok(none()) };
            tokio::select! {
                biased;
                _ = shared.closed.wait() => {}
                () = caller.stopped(&shared.stop) => {}
                event = shared.next_valid(engine) => return event,
            }
            *guard = None;
            Ok(none())
        }))
    }

    fn change(&self, given: &Bound<'_, PyAny>, is_wanted: bool) -> PyResult<Call> {
        let (shared, (entry, target)) = (Arc::clone(&self.0), target(given)?);
        Ok(Call::new("subscribe", Some(entry.spec.name), async move |_| {
            let shared = shared.get()?;
            if !is_wanted {
                return shared.subscriptions.unsubscribe(target).await.or_raise().map(|()| none());
            }
            if shared.entry(entry.spec.name).is_none() {
                locked(&shared.entries).push(entry);
            }
            shared.subscriptions.subscribe(target).await.or_raise().map(|()| none())
        }))
    }

    fn stats(&self) -> PyResult<Object> {
        let shared = self.0.get()?;
        let now = shared.engine.try_lock().ok().and_then(|own| own.as_ref().map(|own| own.stats()));
        let own = now.unwrap_or(*locked(&shared.stats));
        make(
            "SubscriberStats",
            (own.messages, own.invalid, own.gaps, own.overflowed, own.queued_bytes),
        )
    }

    fn close(&self) {
        if let Some(shared) = self.0.ours() {
            let _ = shared.closed.set(());
            // Otherwise a reader has it, and closes it.
            let _ = shared.engine.try_lock().map(|mut engine| engine.take());
        }
    }
}

impl Shared {
    fn entry(&self, name: &str) -> Option<&'static Entry> {
        locked(&self.entries).iter().copied().find(|entry| entry.spec.name == name)
    }

    async fn next_valid(&self, engine: &mut engine::Subscriber) -> PyResult<Object> {
        loop {
            *locked(&self.stats) = engine.stats();
            let event = engine.recv().await;
            *locked(&self.stats) = engine.stats();
            let Event::Message { spec, channel, payload } = event else {
                return Python::attach(|py| Ok(named(py, "Gap")?.call0()?.unbind()));
            };
            let Some(entry) = self.entry(spec.name) else { continue };
            let message = Python::attach(|py| {
                entry.item.read(&entry.objects(py), &payload).map(Bound::unbind)
            });
            match message {
                Ok(message) => {
                    return make("Message", (Key::of(entry, channel).to_object()?, message));
                }
                Err(invalid) => engine.reject(spec, invalid),
            }
        }
    }
}
