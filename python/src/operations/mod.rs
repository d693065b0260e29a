//! The operations. Any row that takes one round trip is a [`one_shot`], and needs no code here.

pub mod batch;
pub mod bill;
pub mod consumer;
pub mod load;
pub mod lock;
pub mod many;
pub mod near;
pub mod one_shot;
pub mod pages;
pub mod script;
pub mod subscriber;
mod update;

use keyplan_runtime::v3::catalogue::{Change, Operation};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::Call;
use crate::key::Key;

/// Makes a call of one of the key's rows.
pub fn call(key: &Key, row: &'static Operation, arguments: &Bound<'_, PyTuple>) -> PyResult<Call> {
    match row.name {
        "bill" => bill::bill(key, arguments),
        "consumer" => consumer::connect(key, arguments),
        "hold" => lock::hold(key, arguments),
        "update" => Ok(update::update(key, row, arguments.get_item(0)?.unbind())),
        _ if row.change == Change::Fills => load::get_or_load(key, row, arguments),
        _ if row.waiting.is_some() => pages::waiting_pop(key, row, arguments),
        _ if row.is_paged => Ok(pages::read(key, row)),
        _ => one_shot::call(key, row, &Vec::from_iter(arguments)),
    }
}
