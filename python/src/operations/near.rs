//! A service's near cache.
//!
//! It holds validated replies, and decodes one at each hit. So no caller can change what another
//! reads, and the engine's tasks never drop a Python object.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::join_all;
use keyplan_runtime::v3::catalogue::table::GET_OR_LOAD;
use keyplan_runtime::v3::engine::cache_fill::read_limit;
use keyplan_runtime::v3::engine::contents;
use keyplan_runtime::v3::engine::near_cache::{self as engine, Decoded, Value};
use keyplan_runtime::v3::portable::NearDeclaration;
use keyplan_runtime::{Error, Invalid, NearOptions, Reply, TrackingMode};
use pyo3::prelude::*;
use tokio::sync::OnceCell;

use super::load::{Found, Load};
use super::many::empty;
use super::one_shot;
use crate::arguments::Arguments;
use crate::call::{Call, Caller};
use crate::errors::{OrRaise, failure, guarded};
use crate::key::{self, Key};
use crate::library::{make, none};
use crate::registry::{Entry, leak};
use crate::replies::Reader;
use crate::runtime::Owned;
use crate::{Object, locked, times};

#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct NearCache(Arc<Shared>);

struct Shared {
    declared: &'static NearDeclaration,
    entries: Vec<&'static Entry>,
    prefix: String,
    options: NearOptions,
    /// Each process connects by itself.
    engine: Mutex<Option<Arc<Owned<OnceCell<engine::NearCache>>>>>,
}

impl NearCache {
    pub fn new(
        declared: NearDeclaration,
        all: &HashMap<&'static str, &'static Entry>,
        prefix: &[Bound<'_, PyAny>],
        mode: Option<&str>,
        heartbeat: &Bound<'_, PyAny>,
    ) -> Result<Self, Invalid> {
        let entries =
            Vec::from_iter(declared.entries.iter().filter_map(|name| all.get(&**name)).copied());
        let prefixed = entries.iter().find(|entry| entry.spec.template.prefix.is_some());
        let prefix =
            prefixed.map(|entry| key::prefix(entry, prefix)).transpose()?.unwrap_or_default();
        let mode = mode.map(|mode| match mode {
            "broadcast" => Ok(TrackingMode::Broadcast),
            "keys" => Ok(TrackingMode::Keys),
            "off" => Ok(TrackingMode::Off),
            _ => Err(Invalid::new("the mode `broadcast`, `keys` or `off`")),
        });
        let mut options = NearOptions { mode: mode.transpose()?, ..NearOptions::default() };
        if !heartbeat.is_none() {
            options.heartbeat = times::duration(heartbeat)?;
        }
        let (declared, engine) = (leak(declared), Mutex::default());
        Ok(Self(Arc::new(Shared { declared, entries, prefix, options, engine })))
    }

    /// Makes a call that has the engine's cache, on an entry that it holds.
    fn call<F: Future<Output = PyResult<Object>> + Send + 'static>(
        &self,
        name: &'static str,
        entry: Option<&'static Entry>,
        work: impl FnOnce(Caller, engine::NearCache) -> F + Send + 'static,
    ) -> PyResult<Call> {
        let shared = Arc::clone(&self.0);
        if let Some(entry) =
            entry.filter(|&entry| !shared.entries.iter().any(|&own| std::ptr::eq(own, entry)))
        {
            return Err(Invalid::new("a key that the near cache holds").of(entry.spec.name))
                .or_raise();
        }
        Ok(Call::new(name, entry.map(|own| own.spec.name), async move |caller| {
            let cache = shared.connected(&caller).await?;
            work(caller, cache).await
        }))
    }

    fn load(&self, load: Load) -> PyResult<Call> {
        self.call(load.reader.row.name, Some(load.reader.entry), async move |caller, cache| {
            let (keys, reader) = (load.keys.clone(), &load.reader);
            let deadline = Instant::now() + read_limit(keys.len());
            let read = async |key: &Key| -> Found {
                let value = match cache.get_before_load(&key.text) {
                    Some(held) => held,
                    None => {
                        cache
                            .fetch_before_load(key.untyped(), deadline, &|own| hold(reader, own))
                            .await?
                    }
                };
                value.map(|value| reader.found(value.downcast_ref())).transpose()
            };
            let found = join_all(Vec::from_iter(keys.iter().map(read))).await;
            let missed = keys.iter().zip(&found).filter(|(_, own)| !matches!(own, Ok(Some(_))));
            let _evicts = Vec::from_iter(missed.map(|(key, _)| cache.evict_after(&key.text)));
            load.finish(&caller, found).await
        })
    }
}

impl Shared {
    async fn connected(&self, caller: &Caller) -> PyResult<engine::NearCache> {
        let cell = {
            let mut engine = locked(&self.engine);
            engine.take_if(|own| own.ours().is_none());
            Arc::clone(
                engine
                    .get_or_insert_with(|| Owned::new(caller.link.runtime, OnceCell::new()).into()),
            )
        };
        let (spec, options) = (&self.declared.spec, &self.options);
        let connect =
            || engine::NearCache::connect(spec, &self.prefix, caller.db().into(), options.clone());
        cell.get()?.get_or_try_init(connect).await.cloned().or_raise()
    }
}

/// Validates a key's reply, and returns what the cache keeps of it.
fn hold(reader: &Reader, reply: Reply) -> Result<Decoded, Error> {
    let contents = contents::found(reader.entry.spec, reply)?;
    reader.found(contents.as_ref())?;
    let size = contents.as_ref().map_or(0, memory);
    Ok(Decoded { value: contents.map(|own| Arc::new(own) as Value), size })
}

fn memory(reply: &Reply) -> usize {
    size_of::<Reply>()
        + match reply {
            Reply::Bytes(bytes) => bytes.capacity(),
            Reply::Array(parts) => parts.iter().map(memory).sum(),
            _ => 0,
        }
}

#[pymethods]
impl NearCache {
    /// Also connects, if this process has not yet.
    fn sync(&self) -> PyResult<Call> {
        self.call("sync", None, async |_, cache| {
            cache.sync().await;
            Ok(none())
        })
    }

    fn get(&self, key: &Key) -> PyResult<Call> {
        let (key, reader) = (key.clone(), Reader::new(key.entry, GET_OR_LOAD));
        self.call("get", Some(key.entry), async move |caller, cache| {
            let value = match cache.get(&key.text) {
                Some(held) => held,
                None => {
                    cache.fetch(key.untyped(), &|reply| hold(&reader, reply)).await.or_raise()?
                }
            };
            caller.note_hit(value.is_some());
            reader.found(value.as_ref().and_then(|value| value.downcast_ref())).or_raise()
        })
    }

    fn get_or_load(&self, key: &Key, loader: Object) -> PyResult<Call> {
        self.load(Load::one(key, key.entry.row(GET_OR_LOAD.name).or_raise()?, loader, false))
    }

    fn get_or_load_many(&self, keys: &Bound<'_, PyAny>, loader: Object) -> PyResult<Call> {
        Load::many(keys, loader)?.map_or(Ok(empty("get_or_load_many")), |load| self.load(load))
    }

    fn set(&self, key: &Key, value: Bound<'_, PyAny>) -> PyResult<Call> {
        let (row, reader) = (key.entry.row("set").or_raise()?, Reader::new(key.entry, GET_OR_LOAD));
        let plan =
            guarded(|| Ok(one_shot::plan(key, row, &Arguments::new(key).all(row, &[value]))))?;
        self.call("set", Some(key.entry), async move |_, cache| {
            cache.set(&plan, &|reply| hold(&reader, reply)).await.or_raise().map(|()| none())
        })
    }

    /// Runs an operation of one round trip, and then drops the copy of its key.
    fn run(&self, mut call: PyRefMut<'_, Call>) -> PyResult<Call> {
        let several = || failure("InvalidInput", "a near cache runs only operations of one step");
        let (name, operation) = (call.name, call.take_one_shot().ok_or_else(several)?);
        self.call(name, None, async move |_, cache| {
            cache.run(&operation.plan, &operation.decode).await.map_err(|own| operation.raise(&own))
        })
    }

    fn stats(&self) -> PyResult<Object> {
        let cell = locked(&self.0.engine).clone();
        let own =
            cell.as_ref().and_then(|cell| Some(cell.ours()?.get()?.stats())).unwrap_or_default();
        let (changes, relevant) = (own.invalidations, own.relevant_invalidations);
        make(
            "NearStats",
            (
                own.hits,
                own.misses,
                changes,
                relevant,
                own.flushes,
                own.entries,
                own.bytes,
                own.is_tracking,
            ),
        )
    }

    /// Closes its connections. A later call opens them again.
    fn close(&self) {
        let engine = locked(&self.0.engine).take();
        drop(engine);
    }
}
