//! Turns a checked reply into Python's objects, by the shape that its row states.

use std::time::Duration;

use keyplan_runtime::codec::{Decode, FlatDecode};
use keyplan_runtime::v3::catalogue::{Change, Facts, Kind, Operation, Shape};
use keyplan_runtime::v3::engine;
use keyplan_runtime::{DeadLetter, Error, Invalid, Reply};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::Object;
use crate::arguments::NamedField;
use crate::errors::{Raise, passing};
use crate::library::named;
use crate::registry::Entry;

type Any<'py> = Bound<'py, PyAny>;

/// Reads the replies of one row.
pub struct Reader {
    pub entry: &'static Entry,
    pub row: &'static Operation,
    pub field: Option<NamedField>,
}

impl Reader {
    pub fn new(entry: &'static Entry, row: &'static Operation) -> Self {
        Self { entry, row, field: None }
    }

    /// Reads the row's own reply.
    pub fn result(&self, reply: &Reply) -> Result<Object, Error> {
        let is_wrapped = self.entry.spec.kind.is_collection()
            && self.row.form(&Facts::of(self.entry.spec)).reports_miss;
        match parts(reply).first() {
            _ if !is_wrapped => self.object(self.row.reply, reply),
            Some(inner) => self.object(self.row.reply, inner),
            None => Ok(Python::attach(|py| self.entry.types.library.not_cached.clone_ref(py))),
        }
    }

    /// Reads all that a key holds, or what stands for a missing one.
    pub fn found(&self, contents: Option<&Reply>) -> Result<Object, Error> {
        match contents {
            Some(contents) => self.object(Shape::Contents, contents),
            None => self.object(Shape::Optional(&Shape::Contents), &Reply::Nil),
        }
    }

    fn object(&self, shape: Shape, reply: &Reply) -> Result<Object, Error> {
        Python::attach(|py| self.read(py, shape, reply).map(Bound::unbind))
    }

    /// Reads the fields of a record or of an event.
    pub fn record<'py>(&self, py: Python<'py>, fields: &[Reply]) -> Result<Any<'py>, Invalid> {
        let pairs = fields.as_chunks().0.iter().map(|[name, value]| (bytes(name), bytes(value)));
        let (codec, objects) = (&self.entry.whole, self.entry.objects(py));
        if self.is_bounded_by_engine() {
            return codec.with(&objects).read_flat(pairs);
        }
        codec.read_fields(&objects, pairs)
    }

    /// Reads a value, a member or a message.
    pub fn value<'py>(&self, py: Python<'py>, stored: &[u8]) -> Result<Any<'py>, Invalid> {
        let (codec, objects) = (&self.entry.item, self.entry.objects(py));
        if self.is_bounded_by_engine() {
            return codec.with(&objects).read_plain(stored);
        }
        codec.read(&objects, stored)
    }

    /// A loaded value may be too large to store, and is returned all the same.
    fn is_bounded_by_engine(&self) -> bool {
        self.row.change == Change::Fills
    }

    fn read<'py>(&self, py: Python<'py>, shape: Shape, reply: &Reply) -> Result<Any<'py>, Error> {
        let is_nil = matches!(reply, Reply::Nil);
        match shape {
            Shape::Nothing => to(py, py.None()),
            Shape::Flag | Shape::Matched => {
                to(py, !is_nil && !matches!(reply, Reply::Int(0)) && bytes(reply) != b"0")
            }
            Shape::Count | Shape::Tally => to(py, count(reply)?),
            Shape::Millis => to(py, Duration::from_millis(count(reply)?)),
            Shape::Score => to(py, number::<f64>(reply)?),
            Shape::Id | Shape::Text => to(py, text(reply)?),
            Shape::Value | Shape::Sum => self.value(py, bytes(reply)).map_err(Error::stored),
            Shape::Member if self.entry.declared.has_spellings => {
                let (value, stored) = (self.read(py, Shape::Value, reply)?, bytes(reply));
                let stored = PyBytes::new(py, stored).into_any();
                or_pass(self.entry.types.library.member.build(py, [value, stored]))
            }
            Shape::Member => self.read(py, Shape::Value, reply),
            Shape::Removed => {
                self.read(py, Shape::Value, reply).map_err(|error| error.with_removed(bytes(reply)))
            }
            Shape::Record => self.record(py, parts(reply)).map_err(Error::stored),
            Shape::Field => self.field(py, parts(reply).first()).map_err(Error::stored),
            Shape::Contents => self.read(py, Shape::contents(self.entry.spec.kind), reply),
            Shape::Metered(names) | Shape::Struct(names) => {
                let all = names.iter().chain([&("replayed", Shape::Flag)]).zip(parts(reply));
                let named = all.filter(|((name, _), _)| !name.is_empty());
                let fields = named.map(|(&(_, shape), part)| self.read(py, shape, part));
                or_pass(self.result_of(py, fields.collect::<Result<_, _>>()?))
            }
            Shape::Entries => {
                let entry = |(id, fields): (engine::StreamId, Vec<Reply>)| {
                    Ok((id.to_string(), or_exception(py, self.record(py, &fields))?))
                };
                let entries = engine::raw_entries(reply.clone())?.into_iter().map(entry);
                to(py, entries.collect::<Result<Vec<_>, Error>>()?)
            }
            Shape::DeadLetters => {
                let letters = engine::dead_letters(reply.clone(), &|own| self.record(py, own))?;
                to(
                    py,
                    letters
                        .into_iter()
                        .map(|own| letter(py, own))
                        .collect::<Result<Vec<_>, _>>()?,
                )
            }
            Shape::Pair(first, second) => to(py, self.pair(py, [*first, *second], parts(reply))?),
            Shape::Optional(&inner) if !is_missing(reply) => self.read(py, inner, reply),
            Shape::Optional(Shape::Value | Shape::Contents) if self.entry.has_default() => {
                self.entry.item.with(&self.entry.objects(py)).absent().map_err(Error::stored)
            }
            Shape::Optional(Shape::Value | Shape::Removed) => Ok(self.entry.absent(py)),
            Shape::Optional(Shape::Contents) if self.entry.spec.kind == Kind::String => {
                Ok(self.entry.absent(py))
            }
            Shape::Optional(_) => to(py, py.None()),
            Shape::List(Shape::Pair(Shape::Text, value)) => {
                let map = PyDict::new(py);
                for pair in pairs(reply) {
                    let (name, value) = self.pair(py, [Shape::Text, **value], pair)?;
                    or_pass(map.set_item(name, value))?;
                }
                Ok(map.into_any())
            }
            Shape::List(&inner) | Shape::PerItem(&inner) | Shape::Each(&inner) => {
                let list = PyList::empty(py);
                for item in self.each(py, inner, reply) {
                    let item = match shape {
                        Shape::Each(_) => {
                            or_exception(py, item.map_err(|own| own.of(self.entry.spec)))?
                        }
                        _ => item?,
                    };
                    or_pass(list.append(item))?;
                }
                Ok(list.into_any())
            }
        }
    }

    fn each<'py>(
        &self,
        py: Python<'py>,
        shape: Shape,
        reply: &Reply,
    ) -> Vec<Result<Any<'py>, Error>> {
        match shape {
            Shape::Pair(first, second) => {
                pairs(reply).map(|pair| to(py, self.pair(py, [*first, *second], pair)?)).collect()
            }
            _ => parts(reply).iter().map(|part| self.read(py, shape, part)).collect(),
        }
    }

    fn pair<'py>(
        &self,
        py: Python<'py>,
        shapes: [Shape; 2],
        pair: &[Reply],
    ) -> Result<(Any<'py>, Any<'py>), Error> {
        let [first, second] = pair else { return Err(Error::unexpected()) };
        let in_map = |error: Error| match error.invalid() {
            Some(invalid) if shapes[0] == Shape::Text => Error::stored(invalid.clone().in_map()),
            _ => error,
        };
        let first = self.read(py, shapes[0], first).map_err(in_map)?;
        Ok((first, self.read(py, shapes[1], second).map_err(in_map)?))
    }

    fn field<'py>(&self, py: Python<'py>, stored: Option<&Reply>) -> Result<Any<'py>, Invalid> {
        let NamedField { name, codec } = self.field.as_ref().ok_or(Invalid::new("a field"))?;
        let objects = self.entry.objects(py);
        let value = match stored {
            Some(Reply::Bytes(stored)) => codec.read(&objects, stored),
            _ => codec.with(&objects).absent(),
        };
        value.map_err(|invalid| invalid.in_field(name))
    }

    /// An instance of the class that the package has generated for the row's result.
    fn result_of<'py>(&self, py: Python<'py>, fields: Vec<Any<'py>>) -> PyResult<Any<'py>> {
        named(py, "RESULTS")?.get_item(self.row.name)?.call1(PyTuple::new(py, fields)?)
    }
}

fn letter<'py>(py: Python<'py>, own: DeadLetter<Any<'py>>) -> Result<Any<'py>, Error> {
    let (id, original_id) = (own.id.to_string(), own.original_id.to_string());
    let event = or_exception(py, own.event)?;
    let fields = (id, original_id, own.group, own.attempts, own.reason, event, own.fields);
    or_pass(named(py, "DeadLetter").and_then(|class| class.call1(fields)))
}

fn to<'py>(py: Python<'py>, value: impl IntoPyObject<'py>) -> Result<Any<'py>, Error> {
    or_pass(value.into_bound_py_any(py))
}

/// Python has failed to make an object. That is no fault of what Redis holds.
fn or_pass<T>(made: PyResult<T>) -> Result<T, Error> {
    made.map_err(|error| passing(error).into())
}

/// For an item that has a result of its own.
fn or_exception<'py>(
    py: Python<'py>,
    item: Result<Any<'py>, impl Raise>,
) -> Result<Any<'py>, Error> {
    item.or_else(|error| or_pass(error.exception()).map(|own| own.into_bound(py)))
}

pub fn is_missing(reply: &Reply) -> bool {
    matches!(reply, Reply::Nil) || matches!(reply, Reply::Array(all) if all.is_empty())
}

fn bytes(reply: &Reply) -> &[u8] {
    if let Reply::Bytes(bytes) = reply { bytes } else { &[] }
}

fn parts(reply: &Reply) -> &[Reply] {
    if let Reply::Array(parts) = reply { parts } else { &[] }
}

/// RESP3 nests each pair, and RESP2 lets them follow each other.
fn pairs(reply: &Reply) -> impl Iterator<Item = &[Reply]> {
    let is_nested = matches!(parts(reply), [Reply::Array(_), ..]);
    let chunks = parts(reply).chunks(if is_nested { 1 } else { 2 });
    chunks.map(move |chunk| if is_nested { parts(&chunk[0]) } else { chunk })
}

fn text(reply: &Reply) -> Result<&str, Error> {
    str::from_utf8(bytes(reply)).map_err(|_| Error::stored(Invalid::new("UTF-8 text")))
}

fn number<T: std::str::FromStr>(reply: &Reply) -> Result<T, Error> {
    text(reply)?.parse().map_err(|_| Error::unexpected())
}

fn count(reply: &Reply) -> Result<u64, Error> {
    match reply {
        Reply::Nil => Ok(0),
        Reply::Int(count) => u64::try_from(*count).map_err(|_| Error::unexpected()),
        _ => number(reply),
    }
}
