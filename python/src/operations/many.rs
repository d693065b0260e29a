//! Reads of many keys, and listings.

use keyplan_runtime::Reply;
use keyplan_runtime::v3::engine;
use pyo3::prelude::*;

use crate::call::Call;
use crate::errors::{OrRaise, guarded};
use crate::key::{Key, Selection};
use crate::library::object;
use crate::objects::items;
use crate::replies::Reader;

/// A call on no keys at all.
pub fn empty(name: &'static str) -> Call {
    Call::new(name, None, async |_| object(Vec::<bool>::new())).of_size(0)
}

#[pyfunction]
pub fn get_many(keys: &Bound<'_, PyAny>) -> PyResult<Call> {
    let keys = guarded(|| items(keys).and_then(|all| Key::all_of_one_entry(&all)).or_raise())?;
    let Some(&Key { entry, .. }) = keys.first() else { return Ok(empty("get_many")) };
    let (reader, size) = (Reader::new(entry, entry.row("get_many").or_raise()?), keys.len());
    let call = Call::new(reader.row.name, Some(entry.spec.name), async move |caller| {
        let keys = Vec::from_iter(keys.iter().map(Key::untyped));
        let (mut values, mut is_hit) = (Vec::with_capacity(size), true);
        let mut accept = |found: Option<Reply>| {
            is_hit &= found.is_some();
            reader.found(found.as_ref()).map(|value| values.push(value))
        };
        engine::get_many(&mut caller.db(), entry.spec, &keys, &mut accept).await.or_raise()?;
        caller.note_hit(is_hit);
        object(values)
    });
    Ok(call.of_size(size))
}

#[pyfunction]
pub fn keys(selection: &Selection) -> PyResult<Call> {
    let Selection { entry, untyped } = selection.clone();
    Ok(Call::new(entry.row("keys").or_raise()?.name, Some(entry.spec.name), async move |caller| {
        let names = engine::list_keys(&mut caller.db(), &untyped, None).await.or_raise()?;
        let keys = names.into_iter().map(|name| Key::of(entry, name).to_object());
        object(keys.collect::<PyResult<Vec<_>>>()?)
    }))
}
