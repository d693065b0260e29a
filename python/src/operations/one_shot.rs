//! Any operation that takes one round trip, and so can be part of a batch.

use keyplan_runtime::v3::catalogue::{Operation, Param};
use keyplan_runtime::v3::engine::{Argument, Plan};
use keyplan_runtime::{Error, Invalid, Reply};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{Arguments, Given, natural};
use crate::call::{Call, Caller};
use crate::errors::{OrRaise, Raise};
use crate::key::Key;
use crate::replies::{Reader, is_missing};

type Decode = Box<dyn Fn(Reply) -> Result<Object, Error> + Send + Sync>;

pub struct OneShot {
    pub plan: Plan,
    pub decode: Decode,
    is_lookup: bool,
    /// The id with which a meter's operation can be repeated, if the caller passed none.
    random_id: Option<String>,
}

impl OneShot {
    pub fn new(plan: Plan, decode: Decode) -> Self {
        Self { plan, decode, is_lookup: false, random_id: None }
    }

    fn of_row(key: &Key, reader: Reader, given: &Result<Vec<Given>, Invalid>) -> Self {
        let random_id = given.iter().flatten().find_map(|own| match own {
            Given::RandomId(id) if !id.is_empty() => Some(id.clone()),
            _ => None,
        });
        let (plan, is_lookup) = (plan(key, reader.row, given), reader.row.is_lookup);
        Self { plan, decode: Box::new(move |reply| reader.result(&reply)), is_lookup, random_id }
    }

    pub async fn run(self: Box<Self>, caller: Caller) -> PyResult<Object> {
        let decode = |reply| {
            if self.is_lookup {
                caller.note_hit(!is_missing(&reply));
            }
            (self.decode)(reply)
        };
        self.plan.run(&mut caller.db(), &decode).await.map_err(|error| self.raise(&error))
    }

    pub fn raise(&self, error: &Error) -> PyErr {
        let raised = error.raise();
        if let Some(id) = &self.random_id {
            let _ = Python::attach(|py| raised.value(py).setattr("operation_id", id));
        }
        raised
    }
}

pub fn plan(key: &Key, row: &'static Operation, given: &Result<Vec<Given>, Invalid>) -> Plan {
    let arguments = Vec::from_iter(given.iter().flatten().map(Given::argument));
    Plan::new(row, &key.untyped(), given.as_ref().map(|_| &arguments[..]).map_err(Clone::clone))
}

pub fn call(key: &Key, row: &'static Operation, objects: &[Bound<'_, PyAny>]) -> PyResult<Call> {
    let mut arguments = Arguments::new(key);
    let given = arguments.all(row, objects);
    let reader = Reader { field: arguments.field, ..Reader::new(key.entry, row) };
    let mut given_objects = row.params.iter().zip(objects);
    Ok(match given_objects.rfind(|(param, own)| **param == Param::Start && !own.is_none()) {
        Some((_, load)) => or_load(key.clone(), reader, given, load.clone().unbind()),
        None => Call::one_shot(row.name, key.entry.spec.name, OneShot::of_row(key, reader, &given)),
    })
}

/// An addition to a meter whose missing count starts from what `load` returns.
fn or_load(key: Key, reader: Reader, mut given: Result<Vec<Given>, Invalid>, load: Object) -> Call {
    let (entry, row) = (reader.entry, reader.row);
    Call::new(row.name, Some(entry.spec.name), async move |caller| {
        let mut starting_from = |start| {
            if let Some(last) = given.iter_mut().flatten().last() {
                *last = Given::Plain(start);
            }
            Box::new(OneShot::of_row(&key, Reader::new(entry, row), &given))
        };
        let first = starting_from(Argument::Unloaded);
        let unless_missing =
            |reply| (!is_missing(&reply)).then(|| (first.decode)(reply)).transpose();
        let added = first.plan.run(&mut caller.db(), &unless_missing).await;
        if let Some(added) = added.map_err(|error| first.raise(&error))? {
            return Ok(added);
        }
        let start = caller.call(&load, Vec::new()).await?;
        let start = Python::attach(|py| natural(start.bind(py))).or_raise()?;
        starting_from(Argument::Count(start)).run(caller).await
    })
}
