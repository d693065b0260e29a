//! Batches and transactions.

use keyplan_runtime::v3::engine;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::call::Call;
use crate::errors::OrRaise;
use crate::library::object;

/// The result has, for each call, its value or its exception.
#[pyfunction]
pub fn batch(calls: Vec<PyRefMut<'_, Call>>, is_transaction: bool) -> PyResult<Call> {
    let operations = calls.into_iter().map(|mut call| call.take_one_shot());
    let operations = operations.collect::<Option<Vec<_>>>().ok_or_else(|| {
        PyTypeError::new_err("an operation of several steps cannot be in a batch or a transaction")
    })?;
    let (name, size) = (if is_transaction { "transaction" } else { "batch" }, operations.len());
    let call = Call::new(name, None, async move |caller| {
        let plans = Vec::from_iter(operations.iter().map(|own| &own.plan));
        let outcomes = if is_transaction {
            engine::transaction(&mut caller.db(), &plans).await.or_raise()?
        } else {
            engine::batch(&mut caller.db(), &plans).await
        };
        let results = operations.iter().zip(outcomes).map(|(own, outcome)| {
            let result = own.plan.finish(outcome, &own.decode);
            result.unwrap_or_else(|error| {
                Python::attach(|py| own.raise(&error).into_value(py).into_any())
            })
        });
        object(Vec::from_iter(results))
    });
    Ok(call.of_size(size))
}
