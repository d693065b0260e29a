//! Rows that send their plan more than once: reads in pages, and pops that wait.

use std::sync::Arc;

use keyplan_runtime::Reply;
use keyplan_runtime::v3::catalogue::Operation;
use keyplan_runtime::v3::engine::{self, Plan};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use tokio::sync::Mutex;

use crate::call::Call;
use crate::errors::OrRaise;
use crate::key::Key;
use crate::library::object;
use crate::replies::Reader;
use crate::{Object, times};

fn start(key: &Key, row: &'static Operation) -> engine::Pages {
    engine::Pages::new(Plan::new(row, &key.untyped(), Ok(&[])))
}

/// Reads all pages.
pub fn read(key: &Key, row: &'static Operation) -> Call {
    let (pages, reader) = (start(key, row), Reader::new(key.entry, row));
    Call::new(row.name, Some(key.entry.spec.name), async move |caller| {
        pages.run(&mut caller.db(), &|reply| reader.result(&reply)).await.or_raise()
    })
}

#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Pages(Arc<(Mutex<engine::Pages>, Reader)>);

#[pymethods]
impl Pages {
    #[new]
    fn new(key: &Key, name: &str) -> PyResult<Self> {
        let row = key.entry.row(name).or_raise()?;
        Ok(Self(Arc::new((start(key, row).into(), Reader::new(key.entry, row)))))
    }

    /// The result is `None` after the last page.
    fn next(&self) -> Call {
        let shared = Arc::clone(&self.0);
        Call::new(shared.1.row.name, Some(shared.1.entry.spec.name), async move |caller| {
            let (mut pages, reader) = (shared.0.lock().await, &shared.1);
            object(pages.next(&mut caller.db(), &|reply| reader.result(&reply)).await.or_raise()?)
        })
    }
}

pub fn waiting_pop(
    key: &Key,
    row: &'static Operation,
    given: &Bound<'_, PyTuple>,
) -> PyResult<Call> {
    let (timeout, stop): (Bound<'_, PyAny>, Object) = given.extract()?;
    let pop = engine::WaitingPop::new(row, &key.untyped(), times::duration(&timeout).or_raise()?);
    let reader = Reader::new(key.entry, row);
    Ok(Call::new(row.name, Some(key.entry.spec.name), async move |caller| {
        let (mut db, decode) = (caller.db(), |reply| reader.result(&reply));
        let item = tokio::select! {
            biased;
            () = caller.stopped(&stop) => decode(Reply::Nil),
            item = pop.run(&mut db, &decode) => item,
        };
        item.or_raise()
    }))
}
