//! `bill`, of one meter or of a selection.

use keyplan_runtime::Error;
use keyplan_runtime::v3::engine::{self, Billing};
use keyplan_runtime::v3::key::Companion;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::Object;
use crate::arguments::natural;
use crate::call::{Call, Caller};
use crate::errors::{OrRaise, Raise};
use crate::key::{Key, Selection};
use crate::library::{make, object};

pub fn bill(key: &Key, given: &Bound<'_, PyTuple>) -> PyResult<Call> {
    let (debit, unit): (Object, Bound<'_, PyAny>) = given.extract()?;
    let (key, unit) = (key.clone(), natural(&unit).or_raise()?);
    Ok(Call::new("bill", Some(key.entry.spec.name), async move |caller| {
        object(offer_charges(&caller, &key, unit, &debit).await?)
    }))
}

#[pyfunction]
pub fn bill_all(selection: &Selection, debit: Object, unit: &Bound<'_, PyAny>) -> PyResult<Call> {
    let (Selection { entry, untyped }, unit) = (selection.clone(), natural(unit).or_raise()?);
    Ok(Call::new(entry.row("bill").or_raise()?.name, Some(entry.spec.name), async move |caller| {
        let names = engine::list_keys(&mut caller.db(), &untyped, Some(Companion::Charges)).await;
        let (mut charges, mut first_error) = (0, None);
        for name in names.or_raise()? {
            match offer_charges(&caller, &Key::of(entry, name), unit, &debit).await {
                Ok(own) => charges += own,
                Err(Failure::Redis(error)) if error.is_unreachable() => return Err(error.raise()),
                Err(failure) => first_error = first_error.or(Some(failure.into())),
            }
        }
        first_error.map_or_else(|| object(charges), Err)
    }))
}

enum Failure {
    Redis(Error),
    Ledger(PyErr),
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Redis(error) => error.raise(),
            Failure::Ledger(error) => error,
        }
    }
}

/// Returns how many charges the ledger has taken.
async fn offer_charges(
    caller: &Caller,
    key: &Key,
    unit: u64,
    debit: &Object,
) -> Result<u64, Failure> {
    let mut billing =
        Billing::start(&mut caller.db(), &key.untyped(), unit).await.map_err(Failure::Redis)?;
    let mut charges = 0;
    while let Some(due) = billing.due() {
        let offer = async {
            let charge = make("Charge", (due.id(), key.to_object()?, due.units, due.unit.get()))?;
            caller.call(debit, vec![charge]).await
        };
        offer.await.map_err(Failure::Ledger)?;
        billing.confirm(&mut caller.db()).await.map_err(Failure::Redis)?;
        charges += 1;
    }
    Ok(charges)
}
