//! Builds Python's objects from what the codec has read, and takes them apart for it to write.

use std::borrow::Cow;
use std::sync::Arc;

use keyplan_runtime::codec::dynamic::{Build, Definition, Inspect, Node, Record, Schema};
use keyplan_runtime::v3::codec::Wide;
use keyplan_runtime::{Invalid, UnknownFields, Uuid};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::Object;
use crate::errors::{expected, passing};
use crate::library::Library;
use crate::raw::Slots;

/// The types of one generated module.
pub struct Types {
    pub definitions: Arc<[Definition]>,
    /// One for each definition.
    pub classes: Vec<Class>,
    pub library: &'static Library,
}

/// What a declared type is in Python.
pub enum Class {
    /// A newtype, or an `extern` type without a model.
    Plain,
    /// The members of an enum.
    Enum(Vec<Object>),
    /// A record, or each variant of a union.
    Records(Vec<RecordClass>),
    /// What reads and writes the JSON of a pydantic model.
    Model(Object),
}

/// A dataclass. Its slots are its fields, then any tag, and then any unknown fields.
pub struct RecordClass {
    slots: Slots,
    tag: Option<Object>,
    keeps_unknown: bool,
}

/// The fields that a stored record has and its type does not declare.
#[pyclass(frozen, eq, module = "keyplan_runtime._native")]
#[derive(PartialEq)]
pub struct Kept(UnknownFields);

#[pymethods]
impl Kept {
    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }
}

impl Class {
    /// `given` is what the generated module names for the type.
    pub fn new(schema: &Schema, given: &Bound<'_, PyAny>) -> PyResult<Self> {
        let record = |class: &Bound<'_, PyAny>, record: &Record, tag: Option<&str>| {
            let tag = tag.map(|tag| PyString::intern(given.py(), tag).into_any().unbind());
            Ok(RecordClass { slots: Slots::of(class)?, tag, keeps_unknown: record.keeps_unknown })
        };
        Ok(match schema {
            _ if given.is_none() => Self::Plain,
            Schema::Enum(_) => {
                Self::Enum(given.try_iter()?.map(|own| Ok(own?.unbind())).collect::<PyResult<_>>()?)
            }
            Schema::Record(own) => Self::Records(vec![record(given, own, None)?]),
            Schema::Union(union) => {
                let variants = given.try_iter()?.zip(&union.variants).zip(union.names);
                let classes = variants.map(|((class, own), name)| {
                    record(&class?, own, union.tag.as_ref().map(|_| *name))
                });
                Self::Records(classes.collect::<PyResult<_>>()?)
            }
            _ => Self::Model(given.clone().unbind()),
        })
    }
}

/// A module's types, while the thread is attached to Python.
#[derive(Clone, Copy)]
pub struct Objects<'py> {
    pub py: Python<'py>,
    pub types: &'static Types,
}

type Any<'py> = Bound<'py, PyAny>;

impl<'py> Objects<'py> {
    #[inline]
    fn class(&self, definition: Option<usize>) -> &'static Class {
        definition.map_or(&Class::Plain, |index| &self.types.classes[index])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn make(&self, class: &Class, node: Node<Any<'py>>) -> PyResult<Any<'py>> {
        let (py, library) = (self.py, self.types.library);
        match node {
            Node::Text(text) => Ok(PyString::new(py, &text).into_any()),
            Node::Bool(value) => value.into_bound_py_any(py),
            Node::Int(value) => integer(py, value),
            Node::Float(value) => value.into_bound_py_any(py),
            Node::Uuid(id) => {
                let safety = library.unknown_safety.bind(py).clone();
                library.uuid.build(py, [id.as_u128().into_bound_py_any(py)?, safety])
            }
            Node::Timestamp(time) => library.times.datetime(py, time),
            Node::Date(date) => library.times.python_date(py, date),
            Node::Json(json) if let Class::Model(model) = class => {
                model.bind(py).call_method1("read", (json.as_str(),))
            }
            Node::Json(json) => library.json.build(py, [json.as_str().into_bound_py_any(py)?]),
            Node::Bytes(bytes) => Ok(PyBytes::new(py, &bytes).into_any()),
            Node::Enum(index) if let Class::Enum(members) = class => {
                Ok(members[index].bind(py).clone())
            }
            Node::List(items) => Ok(PyList::new(py, items)?.into_any()),
            Node::Map(items) => items.into_bound_py_any(py),
            Node::Record { variant, mut fields, unknown }
                if let Class::Records(variants) = class =>
            {
                let class = &variants[variant];
                fields.extend(class.tag.as_ref().map(|tag| tag.bind(py).clone()));
                if class.keeps_unknown {
                    fields.push(self.unknown_fields(unknown)?);
                }
                class.slots.build(py, fields)
            }
            _ => Ok(py.None().into_bound(py)),
        }
    }

    fn unknown_fields(&self, unknown: UnknownFields) -> PyResult<Any<'py>> {
        if unknown.is_empty() {
            return Ok(self.py.None().into_bound(self.py));
        }
        let kept = Kept(unknown).into_bound_py_any(self.py)?;
        self.types.library.unknown_fields.build(self.py, [kept])
    }

    fn record(
        &self,
        index: usize,
        records: &[Record],
        object: &Any<'py>,
    ) -> Result<Node<Any<'py>>, Invalid> {
        let mismatch = || Invalid::new(format!("a `{}`", self.types.definitions[index].name));
        let Class::Records(classes) = &self.types.classes[index] else { return Err(mismatch()) };
        let variant = (classes.iter().position(|class| class.slots.is_class_of(object)))
            .or_else(|| classes.iter().position(|class| class.slots.has_instance(object)))
            .ok_or_else(mismatch)?;
        let (class, declared) = (&classes[variant], &records[variant].fields);
        let mut fields = Vec::with_capacity(declared.len());
        for (place, field) in declared.iter().enumerate() {
            let missing = || Invalid::new("this field, but it is missing").in_field(&field.name);
            fields.push(class.slots.get(object, place).ok_or_else(missing)?);
        }
        let mut unknown = UnknownFields::default();
        let last = fields.len() + usize::from(class.tag.is_some());
        if let Some(given) = class.slots.get(object, last).filter(|given| !given.is_none()) {
            let kept = self.types.library.unknown_fields.get(&given, 0);
            let kept = kept.and_then(|kept| kept.cast_into::<Kept>().ok());
            unknown =
                kept.ok_or_else(|| Invalid::new("`unknown_fields` from a read"))?.get().0.clone();
        }
        Ok(Node::Record { variant, fields, unknown })
    }

    fn json(&self, class: &Class, object: &Any<'py>) -> Result<Node<Any<'py>>, Invalid> {
        let json = &self.types.library.json;
        let given = match class {
            Class::Model(model) => (model.bind(self.py).call_method1("write", (object,)))
                .map_err(expected("a value that its model accepts"))?,
            _ => (json.has_instance(object).then(|| json.get(object, 0)).flatten())
                .ok_or_else(|| Invalid::new("a `Json`"))?,
        };
        Ok(Node::Json(text(&given)?.parse()?))
    }
}

impl<'py> Build for Objects<'py> {
    type Object = Any<'py>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn build(&self, definition: Option<usize>, node: Node<Any<'py>>) -> Result<Any<'py>, Invalid> {
        self.make(self.class(definition), node).map_err(expected("a value that its model accepts"))
    }
}

impl<'py> Inspect for Objects<'py> {
    #[inline]
    fn is_none(&self, object: &Any<'py>) -> bool {
        object.is_none()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn inspect<'o>(
        &self,
        definition: Option<usize>,
        schema: &Schema,
        object: &'o Any<'py>,
    ) -> Result<Cow<'o, Node<Any<'py>>>, Invalid> {
        let (library, index) = (self.types.library, definition.unwrap_or_default());
        let not = |what: &'static str| move || Invalid::new(what);
        Ok(Cow::Owned(match schema {
            Schema::Text(_) => Node::Text(text(object)?.to_owned()),
            Schema::Bool => {
                Node::Bool(object.cast::<PyBool>().ok().ok_or_else(not("a `bool`"))?.is_true())
            }
            Schema::Int(range) | Schema::Quoted(range) => {
                Node::Int(wide(object).ok_or_else(|| Invalid::new(range.to_string()))?)
            }
            Schema::Float(_) => Node::Float(float(object)?),
            Schema::Uuid => {
                let bits = library.uuid.has_instance(object).then(|| library.uuid.get(object, 0));
                let bits = bits.flatten().and_then(|bits| bits.extract().ok());
                Node::Uuid(Uuid::from_u128(bits.ok_or_else(not("a `UUID`"))?))
            }
            Schema::Timestamp | Schema::UnixTime(_) => {
                Node::Timestamp(library.times.timestamp(object)?)
            }
            Schema::Date => Node::Date(library.times.date(object)?),
            Schema::Bytes(_) => {
                let bytes = object.cast::<PyBytes>().ok().ok_or_else(not("`bytes`"))?;
                Node::Bytes(bytes.as_bytes().into())
            }
            Schema::Enum(values) => {
                let place =
                    text(object).ok().and_then(|own| values.iter().position(|&it| it == own));
                let name = &self.types.definitions[index].name;
                Node::Enum(place.ok_or_else(|| Invalid::new(format!("a value of `{name}`")))?)
            }
            Schema::List(..) => Node::List(match object.cast::<PyList>() {
                Ok(items) => items.iter().collect(),
                Err(_) => {
                    object.cast::<PyTuple>().ok().ok_or_else(not("a `list`"))?.iter().collect()
                }
            }),
            Schema::Map(..) => {
                let items = object.cast::<PyDict>().ok().ok_or_else(not("a `dict`"))?;
                let item = |(name, item): (Any<'py>, _)| Ok((text(&name)?.to_owned(), item));
                Node::Map(
                    items.iter().map(item).collect::<Result<_, _>>().map_err(Invalid::in_map)?,
                )
            }
            Schema::Record(record) => self.record(index, std::slice::from_ref(record), object)?,
            Schema::Union(union) => self.record(index, &union.variants, object)?,
            // The codec has looked through every other schema.
            _ => self.json(self.class(definition), object)?,
        }))
    }
}

#[inline]
fn integer(py: Python<'_>, value: Wide) -> PyResult<Any<'_>> {
    match value {
        Wide::Natural(value) => match u64::try_from(value) {
            Ok(small) => small.into_bound_py_any(py),
            Err(_) => value.into_bound_py_any(py),
        },
        Wide::Negative(value) => match i64::try_from(value) {
            Ok(small) => small.into_bound_py_any(py),
            Err(_) => value.into_bound_py_any(py),
        },
    }
}

/// Reads an `int` that is no `bool`.
#[inline(always)]
pub fn wide(object: &Any<'_>) -> Option<Wide> {
    if !object.is_instance_of::<PyInt>() || object.is_instance_of::<PyBool>() {
        return None;
    }
    let small = object.extract::<i64>().map(|value| Wide::signed(value.into()));
    let large =
        |_| object.extract().map(Wide::Natural).or_else(|_| object.extract().map(Wide::signed));
    small.or_else(large).ok()
}

pub fn float(object: &Any<'_>) -> Result<f64, Invalid> {
    let is_number = object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>() && !object.is_instance_of::<PyBool>();
    is_number.then(|| object.extract().ok()).flatten().ok_or_else(|| Invalid::new("a `float`"))
}

#[inline]
pub fn text<'a>(object: &'a Any<'_>) -> Result<&'a str, Invalid> {
    let text = object.cast::<PyString>().map_err(|_| Invalid::new("a `str`"))?;
    text.to_str().map_err(expected("text without a lone surrogate"))
}

/// The items of any iterable but text, whose characters nobody means.
pub fn items<'py>(object: &Any<'py>) -> Result<Vec<Any<'py>>, Invalid> {
    const EXPECTED: &str = "a list, or another iterable of items";
    if object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>() {
        return Err(Invalid::new(EXPECTED));
    }
    object.try_iter().map_err(expected(EXPECTED))?.collect::<PyResult<_>>().map_err(passing)
}

/// The items of a mapping, or of an iterable of pairs.
pub fn pairs<'py>(object: &Any<'py>) -> Result<Vec<(Any<'py>, Any<'py>)>, Invalid> {
    let all = object.call_method0("items").unwrap_or_else(|_| object.clone());
    let pair = |pair| <[_; 2]>::try_from(items(&pair)?).map_err(|_| Invalid::new("a pair"));
    items(&all)?.into_iter().map(|own| pair(own).map(Into::into)).collect()
}
