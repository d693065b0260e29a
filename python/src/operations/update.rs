//! `update` of a string or a record.

use keyplan_runtime::Error;
use keyplan_runtime::v3::catalogue::Operation;
use keyplan_runtime::v3::engine::Update;
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::Arguments;
use crate::call::Call;
use crate::errors::OrRaise;
use crate::key::Key;
use crate::replies::Reader;

pub fn update(key: &Key, row: &'static Operation, change: Object) -> Call {
    let (key, reader, spec) = (key.clone(), Reader::new(key.entry, row), key.entry.spec);
    Call::new(row.name, Some(spec.name), async move |caller| {
        let (mut update, db) = (Update::new(key.untyped()), &mut caller.db());
        loop {
            let old = reader.found(update.read(db).await.or_raise()?.as_ref());
            let old = old.inspect_err(|error| caller.db().counters().add_error(spec, error));
            let old = old.map_err(|error| error.of(spec)).or_raise()?;
            let new = caller.call(&change, vec![old]).await?;
            let given = Python::attach(|py| Arguments::new(&key).one(row.params[0], new.bind(py)));
            let given = given.map_err(|invalid| Error::from(invalid).of(spec)).or_raise()?;
            if update.write(db, given.argument()).await.or_raise()? {
                return Ok(new);
            }
        }
    })
}
