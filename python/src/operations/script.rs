//! Calls of the scripts that a registry declares.

use keyplan_runtime::Invalid;
use keyplan_runtime::codec::Codec;
use keyplan_runtime::codec::dynamic::{Dynamic, Schema};
use keyplan_runtime::v3::codec::{STRING, list};
use keyplan_runtime::v3::portable::{Input, ScriptDeclaration};
use keyplan_runtime::v3::{DeclaredScript, returned};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::one_shot::OneShot;
use crate::call::Call;
use crate::errors::{OrRaise, guarded};
use crate::key::Key;
use crate::objects::{Objects, Types, items};
use crate::registry::leak;

#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Script {
    declared: &'static ScriptDeclaration,
    script: &'static DeclaredScript,
    types: &'static Types,
}

/// The keys of a call, each with whether it may be written, and its arguments.
type Inputs = (Vec<(Key, bool)>, Vec<Result<Vec<u8>, Invalid>>);

impl Script {
    pub fn new(declared: ScriptDeclaration, types: &'static Types) -> Self {
        let declared = leak(declared);
        let script =
            leak(DeclaredScript::new(&declared.name, declared.is_read_only, &declared.lua));
        Self { declared, script, types }
    }

    fn inputs(&self, given: &Bound<'_, PyTuple>) -> Result<Inputs, Invalid> {
        let objects = Objects { py: given.py(), types: self.types };
        let encode = |schema: &Schema, value: &Bound<'_, PyAny>| {
            let objects = Objects { py: value.py(), ..objects };
            Dynamic::new(&objects, &self.types.definitions, schema).encode_plain(value)
        };
        let (mut keys, mut arguments) = (Vec::new(), Vec::new());
        for ((name, input), value) in self.declared.inputs.iter().zip(given) {
            let named = |invalid: Invalid| invalid.in_field(name);
            match input {
                Input::Key { entry, is_list, is_written } => {
                    for object in if *is_list { items(&value).map_err(named)? } else { vec![value] }
                    {
                        let key = Key::from_object(&object)
                            .ok()
                            .filter(|key| key.entry.spec.name == entry);
                        let other = || named(Invalid::new(format!("a key of `{entry}`")));
                        keys.push((key.ok_or_else(other)?.clone(), *is_written));
                    }
                }
                Input::One(Schema::Optional(..)) if value.is_none() => {
                    arguments.push(Ok(Vec::new()))
                }
                Input::One(schema) => arguments.push(encode(schema, &value).map_err(named)),
                Input::Each(schema, len) => {
                    let all = items(&value).map_err(named)?;
                    list(STRING).within(*len).item_codec(all.len()).map_err(named)?;
                    arguments.extend(all.iter().enumerate().map(|(index, item)| {
                        encode(schema, item).map_err(|invalid| named(invalid.at_index(index)))
                    }));
                }
            }
        }
        Ok((keys, arguments))
    }
}

#[pymethods]
impl Script {
    #[pyo3(signature = (*inputs))]
    fn call(&self, inputs: &Bound<'_, PyTuple>) -> PyResult<Call> {
        let (declared, types) = (self.declared, self.types);
        let (keys, arguments) =
            guarded(|| self.inputs(inputs).map_err(|own| own.of(&declared.name)).or_raise())?;
        let call = self.script.call(keys.iter().map(|(key, is)| (key.untyped(), *is)).collect());
        let call =
            arguments.iter().fold(call, |call, own| call.arg(own.as_deref().map_err(Clone::clone)));
        let decode = move |reply| {
            Python::attach(|py| {
                let Some(schema) = &declared.returns else { return Ok(py.None()) };
                let objects = Objects { py, types };
                returned(Dynamic::new(&objects, &types.definitions, schema), &reply)
                    .map(Bound::unbind)
            })
        };
        Ok(Call::one_shot("script", &declared.name, OneShot::new(call.plan(), Box::new(decode))))
    }
}
