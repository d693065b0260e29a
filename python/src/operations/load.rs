//! `get_or_load` in all its forms. It takes the engine's cache fill through its steps.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::Arc;

use keyplan_runtime::v3::catalogue::Operation;
use keyplan_runtime::v3::catalogue::table::{GET_OR_LOAD_MANY, GET_OR_LOAD_WITH_TTL};
use keyplan_runtime::v3::engine::Counter;
use keyplan_runtime::v3::engine::cache_fill::{self, Accept, CacheFill, Loaded, Next, Sharing};
use keyplan_runtime::{Error, Invalid, Reply};
use pyo3::exceptions::PyTimeoutError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tokio::sync::oneshot;

use super::many::empty;
use crate::arguments::Arguments;
use crate::call::{Call, Caller};
use crate::errors::{OrRaise, guarded};
use crate::key::Key;
use crate::library::{named, none, object};
use crate::objects::{items, pairs};
use crate::replies::Reader;
use crate::runtime::Background;
use crate::{Object, times};

/// What a first read has made of a key.
pub type Found = Result<Option<Object>, Error>;

/// One call's keys, all of one entry, and its loader.
pub struct Load {
    pub keys: Vec<Key>,
    pub reader: Reader,
    loader: Object,
    /// Whether the loader may find nothing.
    is_optional: bool,
}

pub fn get_or_load(
    key: &Key,
    row: &'static Operation,
    given: &Bound<'_, PyTuple>,
) -> PyResult<Call> {
    let (loader, is_optional) = given.extract()?;
    Ok(Load::one(key, row, loader, is_optional).call())
}

#[pyfunction]
pub fn get_or_load_many(keys: &Bound<'_, PyAny>, loader: Object) -> PyResult<Call> {
    Ok(match Load::many(keys, loader)? {
        Some(load) => {
            let size = load.keys.len();
            load.call().of_size(size)
        }
        None => empty(GET_OR_LOAD_MANY.name),
    })
}

impl Load {
    pub fn one(key: &Key, row: &'static Operation, loader: Object, is_optional: bool) -> Self {
        Self { keys: vec![key.clone()], reader: Reader::new(key.entry, row), loader, is_optional }
    }

    /// Returns `None` if there are no keys.
    pub fn many(keys: &Bound<'_, PyAny>, loader: Object) -> PyResult<Option<Self>> {
        let keys = guarded(|| items(keys).and_then(|all| Key::all_of_one_entry(&all)).or_raise())?;
        let Some(&Key { entry, .. }) = keys.first() else { return Ok(None) };
        let reader = Reader::new(entry, entry.row(GET_OR_LOAD_MANY.name).or_raise()?);
        Ok(Some(Self { keys, reader, loader, is_optional: true }))
    }

    fn is(&self, row: &Operation) -> bool {
        self.reader.row.name == row.name
    }

    fn call(self) -> Call {
        let spec = self.reader.entry.spec;
        Call::new(self.reader.row.name, Some(spec.name), async move |caller| {
            let (keys, db) = (Vec::from_iter(self.keys.iter().map(Key::untyped)), &mut caller.db());
            let reads = match &keys[..] {
                [key] => vec![cache_fill::read_one(db, key).await],
                _ => cache_fill::read_many(db, spec, &keys).await,
            };
            let decode = |contents: Reply| self.reader.found(Some(&contents));
            let found = Vec::from_iter(reads.into_iter().map(|read| read?.map(decode).transpose()));
            let hits = found.iter().filter(|own| matches!(own, Ok(Some(_)))).count();
            caller.db().counters().add(spec, Counter::Hits, hits);
            drop(keys);
            self.finish(&caller, found).await
        })
    }

    /// Goes on from what a read of each key has `found`.
    pub async fn finish(self, caller: &Caller, found: Vec<Found>) -> PyResult<Object> {
        let (entry, is_many) = (self.reader.entry, self.is(GET_OR_LOAD_MANY));
        let is_hit = found.iter().all(|own| matches!(own, Ok(Some(_))));
        caller.note_hit(is_hit);
        let values = if is_hit {
            found.into_iter().map(|own| own.ok().flatten()).collect()
        } else {
            Box::pin(self.fill(caller, found)).await?
        };
        let or_absent = |value: Option<Object>| {
            value.unwrap_or_else(|| Python::attach(|py| entry.absent(py).unbind()))
        };
        let mut values = values.into_iter().map(or_absent);
        if is_many {
            object(Vec::from_iter(values))
        } else {
            Ok(values.next().unwrap_or_else(none))
        }
    }

    async fn fill(self, caller: &Caller, found: Vec<Found>) -> PyResult<Vec<Option<Object>>> {
        let (entry, db) = (self.reader.entry, &mut caller.db());
        let sharing = Sharing { absence: self.is_optional, errors: Some(TypeId::of::<PyErr>()) };
        let (mut fill, mut values) = (CacheFill::new(entry.spec, sharing), Vec::new());
        // A key may be asked for more than once, so each miss has a list of places.
        let (mut by_name, mut places, mut misses) =
            (HashMap::new(), Vec::<Vec<_>>::new(), Vec::new());
        for (key, found) in self.keys.iter().zip(found) {
            if let Ok(Some(value)) = found {
                values.push(Some(value));
                continue;
            }
            let miss = *by_name.entry(key.text.clone()).or_insert(places.len());
            if miss == places.len() {
                fill.add(db, key.untyped().to_owned(), found.err()).or_raise()?;
                misses.push(key.clone());
                places.push(Vec::new());
            }
            places[miss].push(values.len());
            values.push(None);
        }
        let reader = Reader::new(entry, self.reader.row);
        let mut accept = |miss: usize, contents: &Reply| {
            for &place in &places[miss] {
                values[place] = Some(reader.found(Some(contents))?);
            }
            Ok(())
        };
        let enclosing = enclosing_loads()?;
        let next = cache_fill::inside_loads(enclosing, fill.wait(db, &mut accept)).await;
        let misses = Self { keys: misses, ..self };
        match next.or_raise()? {
            Next::Done => {}
            Next::Failed(error) => {
                let copy = |own: &PyErr| Python::attach(|py| own.clone_ref(py));
                return error
                    .downcast_ref()
                    .map(copy)
                    .map_or(Err(Error::unexpected()).or_raise(), Err);
            }
            Next::Load(wanted) if caller.link.is_async && fill.serve_stale(&mut accept) => {
                let refresh = Call::new("refresh", Some(entry.spec.name), async move |caller| {
                    let reader = Reader::new(entry, misses.reader.row);
                    let mut check = |_, contents: &Reply| reader.found(Some(contents)).map(drop);
                    misses.load(&caller, fill, &wanted, &mut check).await.map(|()| none())
                });
                caller.start(refresh).await?;
            }
            Next::Load(wanted) => misses.load(caller, fill, &wanted, &mut accept).await?,
        }
        Ok(values)
    }

    /// Has the caller load the keys at the `wanted` places, while a task renews their leases.
    async fn load(
        &self,
        caller: &Caller,
        fill: CacheFill<'static>,
        wanted: &[usize],
        accept: &mut Accept<'_>,
    ) -> PyResult<()> {
        let mut arguments = Vec::new();
        if self.is(GET_OR_LOAD_MANY) {
            let keys = wanted.iter().map(|&place| self.keys[place].to_object());
            arguments.push(object(keys.collect::<PyResult<Vec<_>>>()?)?);
        }
        let outer = enclosing_loads()?;
        set_enclosing_loads(outer.iter().copied().chain(fill.load_id()).collect())?;
        let (db, (has_ended, end)) = (caller.db().clone(), oneshot::channel::<()>());
        let mut renewing = Background::spawn(async move {
            let _ = fill.while_loading(&mut &db, end).await;
            fill
        });
        let answer = caller.call(&self.loader, arguments).await;
        set_enclosing_loads(outer)?;
        drop(has_ended);
        let fill = renewing.result().await;
        let loaded = answer.and_then(|answer| {
            let loaded = Python::attach(|py| self.encode(answer.bind(py), wanted));
            guarded(|| loaded.map_err(|invalid| invalid.of(self.reader.entry.spec.name)).or_raise())
        });
        match loaded {
            Ok(loaded) => fill.store(&mut caller.db(), loaded, accept).await.or_raise(),
            Err(error) => {
                // One caller's timeout says nothing about how long another may wait.
                let shared = Python::attach(|py| {
                    (!error.is_instance_of::<PyTimeoutError>(py))
                        .then(|| Arc::new(error.clone_ref(py)) as _)
                });
                if fill.fail(&mut caller.db(), shared, accept).await { Ok(()) } else { Err(error) }
            }
        }
    }

    fn encode(&self, answer: &Bound<'_, PyAny>, wanted: &[usize]) -> Result<Vec<Loaded>, Invalid> {
        let arguments = Arguments::new(&self.keys[0]);
        let one = |place, value: &Bound<'_, PyAny>, ttl| {
            Ok(Loaded { place, contents: arguments.contents(value)?, ttl })
        };
        if self.is(GET_OR_LOAD_WITH_TTL) {
            let [value, ttl] = &items(answer)?[..] else {
                return Err(Invalid::new("a value and a TTL"));
            };
            return Ok(vec![one(0, value, Some(times::duration(ttl)?))?]);
        }
        if !self.is(GET_OR_LOAD_MANY) {
            let is_absent = self.is_optional && answer.is(self.reader.entry.absent(answer.py()));
            return (!is_absent).then(|| one(0, answer, None)).into_iter().collect();
        }
        let places: HashMap<_, _> =
            wanted.iter().map(|&place| (&self.keys[place].text, place)).collect();
        let mut loaded = Vec::new();
        for (key, value) in pairs(answer)? {
            if let Some(&place) = places.get(&Key::from_object(&key)?.text) {
                loaded.push(one(place, &value, None)?);
            }
        }
        Ok(loaded)
    }
}

/// The loads whose loaders have made the current call, which must not wait for them. A context
/// variable has them, so that they follow the caller's thread, task or greenlet.
fn enclosing_loads() -> PyResult<Vec<u64>> {
    Python::attach(|py| named(py, "ENCLOSING_LOADS")?.call_method0("get")?.extract())
}

fn set_enclosing_loads(loads: Vec<u64>) -> PyResult<()> {
    Python::attach(|py| named(py, "ENCLOSING_LOADS")?.call_method1("set", (loads,)).map(drop))
}
