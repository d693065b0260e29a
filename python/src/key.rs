//! The base class of all keys and channels, and selections of them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use keyplan_runtime::codec::dynamic::{Dynamic, Field};
use keyplan_runtime::codec::{Codec, Decode};
use keyplan_runtime::v3::engine;
use keyplan_runtime::v3::key::{Piece, RESERVED, slot, unfit_param};
use keyplan_runtime::{Invalid, Rate};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::arguments::natural;
use crate::call::Call;
use crate::errors::{OrRaise, guarded};
use crate::registry::{Entry, EntryHandle};
use crate::{Object, objects, operations, times};

#[pyclass(frozen, subclass, module = "keyplan_runtime._native")]
#[derive(Clone)]
pub struct Key {
    pub entry: &'static Entry,
    pub text: String,
    /// The TTL that the caller passed, if any. `Some(None)` asks for a key that never expires.
    ttl: Option<Option<Duration>>,
    /// The rate that the caller passed to a limit.
    pub rate: Option<Rate>,
}

/// Stands in for the parts of a key that has been checked already.
#[pyclass(frozen)]
struct Checked(Key);

impl Key {
    pub fn of(entry: &'static Entry, text: String) -> Self {
        Self { entry, text, ttl: None, rate: None }
    }

    /// An instance of its entry's class.
    pub fn to_object(&self) -> PyResult<Object> {
        Python::attach(|py| self.entry.class.call1(py, (Checked(self.clone()),)))
    }

    #[inline]
    pub fn untyped(&self) -> engine::Key<'_> {
        let Entry { spec, family, .. } = self.entry;
        let (keyspace, text) = (&family.keyspace, self.text.as_str().into());
        engine::Key { spec, keyspace, text, ttl: self.ttl, codec: Some(self.entry) }
    }

    /// Reads an argument that must be a key.
    pub fn from_object<'a>(object: &'a Bound<'_, PyAny>) -> Result<&'a Self, Invalid> {
        object.cast::<Self>().map(Bound::get).map_err(|_| Invalid::new("a key"))
    }

    /// Reads keys that must be of one entry.
    pub fn all_of_one_entry(objects: &[Bound<'_, PyAny>]) -> Result<Vec<Self>, Invalid> {
        let keys = objects.iter().map(|object| Self::from_object(object).cloned());
        let keys = keys.collect::<Result<Vec<_>, _>>()?;
        if keys.iter().any(|key| !std::ptr::eq(key.entry, keys[0].entry)) {
            return Err(Invalid::new("keys of one entry"));
        }
        Ok(keys)
    }

    fn build(entry: &'static Entry, parts: &[Bound<'_, PyAny>]) -> Result<Self, Invalid> {
        let text = fill(entry, &entry.pieces, &texts(entry, parts)?)?;
        if !entry.spec.yields_to.is_empty() || text.starts_with(RESERVED) {
            entry.family.keyspace.check(entry.spec, &text)?;
        }
        Ok(Self::of(entry, text))
    }
}

#[pymethods]
impl Key {
    #[new]
    #[classmethod]
    #[pyo3(signature = (*parts))]
    fn new(class: &Bound<'_, PyType>, parts: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let parts = Vec::from_iter(parts);
        if let Some(checked) = parts.first().and_then(|first| first.cast_exact::<Checked>().ok()) {
            return Ok(checked.get().0.clone());
        }
        let entry = entry_of(class)?;
        guarded(|| Self::build(entry, &parts).map_err(|own| own.of(entry.spec.name)).or_raise())
    }

    #[classmethod]
    fn _parse(class: &Bound<'_, PyType>, text: &Bound<'_, PyAny>) -> PyResult<Object> {
        let (entry, text) = (entry_of(class)?, objects::text(text).or_raise()?);
        entry.family.keyspace.check(entry.spec, text).or_raise()?;
        Self::of(entry, text.to_owned()).to_object()
    }

    #[getter]
    fn key(&self) -> &str {
        &self.text
    }

    #[getter]
    fn entry(&self) -> &str {
        self.entry.spec.name
    }

    #[getter]
    fn slot(&self) -> u16 {
        slot(self.text.as_bytes())
    }

    fn _parts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Entry { declared, spec, family, types, .. } = self.entry;
        let texts = family.keyspace.parts(spec, &self.text).filter(|_| !declared.is_ambiguous);
        let texts = texts.ok_or_else(|| Invalid::new("a key that splits in one way").of(spec.name));
        let objects = self.entry.objects(py);
        let part = |(text, param): (&str, &Field)| {
            Dynamic::new(&objects, &types.definitions, &param.schema).read_plain(text.as_bytes())
        };
        let parts = texts.or_raise()?.into_iter().zip(&declared.params).map(part);
        PyTuple::new(py, parts.collect::<Result<Vec<_>, _>>().or_raise()?)
    }

    /// `None` asks for no TTL.
    fn _with_ttl(&self, ttl: &Bound<'_, PyAny>) -> PyResult<Object> {
        let given = (!ttl.is_none()).then(|| times::duration(ttl)).transpose().or_raise()?;
        Self { ttl: Some(given), ..self.clone() }.to_object()
    }

    fn _with_rate(
        &self,
        count: &Bound<'_, PyAny>,
        per: &Bound<'_, PyAny>,
        burst: &Bound<'_, PyAny>,
    ) -> PyResult<Object> {
        let rate = Rate::Fixed {
            count: natural(count).or_raise()?,
            per: times::duration(per).or_raise()?,
            burst: (!burst.is_none()).then(|| natural(burst)).transpose().or_raise()?,
        };
        Self { rate: Some(rate), ..self.clone() }.to_object()
    }

    /// Makes a call of the entry's operation of this name.
    #[pyo3(signature = (name, *arguments))]
    fn _call(&self, name: &str, arguments: &Bound<'_, PyTuple>) -> PyResult<Call> {
        guarded(|| operations::call(self, self.entry.row(name).or_raise()?, arguments))
    }

    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        let Entry { spec, family, .. } = self.entry;
        format!("<{} {:?}>", spec.name, family.keyspace.redact(spec, &self.text))
    }

    fn __eq__(&self, other: &Self) -> bool {
        std::ptr::eq(self.entry, other.entry) && self.text == other.text
    }

    fn __hash__(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.text)
    }
}

fn entry_of(class: &Bound<'_, PyType>) -> PyResult<&'static Entry> {
    Ok(class.getattr(intern!(class.py(), "_entry"))?.cast::<EntryHandle>()?.get().0)
}

/// The text of each of an entry's first parameters.
fn texts(entry: &Entry, parts: &[Bound<'_, PyAny>]) -> Result<Vec<String>, Invalid> {
    let text = |(part, Field { name, schema, .. }): (&Bound<'_, PyAny>, &Field)| {
        let objects = entry.objects(part.py());
        let bytes = Dynamic::new(&objects, &entry.types.definitions, schema).encode_plain(part);
        Ok(String::from_utf8(bytes.map_err(|own| own.in_field(name))?).unwrap_or_default())
    };
    parts.iter().zip(&entry.declared.params).map(text).collect()
}

fn fill(entry: &Entry, pieces: &[Piece<'_>], texts: &[String]) -> Result<String, Invalid> {
    let mut key = String::with_capacity(64);
    for piece in pieces {
        key.push_str(match piece {
            Piece::Literal(text) => text,
            Piece::Param(name, rule) => {
                let place = entry.declared.params.iter().position(|param| param.name == *name);
                let text = place.and_then(|place| texts.get(place));
                let missing = || Invalid::new("this part").in_field(name);
                let text = text.ok_or_else(missing)?;
                if !rule.accepts(text) {
                    return Err(unfit_param(&[*piece], text).unwrap_or_else(missing));
                }
                text
            }
        });
    }
    Ok(key)
}

/// The text of the registry's prefix, from its parts.
pub fn prefix(entry: &Entry, parts: &[Bound<'_, PyAny>]) -> Result<String, Invalid> {
    let pieces = entry.spec.template.prefix.map(|prefix| prefix.pieces()).unwrap_or_default();
    fill(entry, &pieces, &texts(entry, parts)?)
}

/// The keys or channels of one entry that begin with the same parts.
#[pyclass(frozen, subclass, module = "keyplan_runtime._native")]
#[derive(Clone)]
pub struct Selection {
    pub entry: &'static Entry,
    pub untyped: engine::Selection,
}

#[pymethods]
impl Selection {
    /// A part that is `None` is open.
    #[new]
    fn new(class: &Bound<'_, PyType>, parts: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let entry = entry_of(class)?;
        guarded(|| Self::build(entry, &parts).map_err(|own| own.of(entry.spec.name)).or_raise())
    }

    #[getter]
    fn glob(&self) -> PyResult<String> {
        self.untyped.glob().or_raise()
    }
}

impl Selection {
    fn build(entry: &'static Entry, parts: &[Bound<'_, PyAny>]) -> Result<Self, Invalid> {
        let (fixed, open) = parts.split_at(parts.iter().take_while(|part| !part.is_none()).count());
        if open.iter().any(|part| !part.is_none()) {
            let first_open = entry.declared.params.get(fixed.len()).map_or("", |param| &param.name);
            return Err(Invalid::new("this part, since a later one is given").in_field(first_open));
        }
        let mut untyped = engine::Selection::all(entry.spec, &entry.family.keyspace);
        let mut texts = texts(entry, fixed)?;
        if let Some(shared) = entry.spec.template.prefix.filter(|_| !fixed.is_empty()) {
            untyped = untyped.with(&prefix(entry, fixed)?);
            texts.drain(..shared.arguments().count());
        }
        let untyped = texts.iter().fold(untyped, |selection, text| selection.with(text));
        untyped.glob().map(|_| Self { entry, untyped })
    }
}
