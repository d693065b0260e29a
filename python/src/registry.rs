//! What a generated module declares. Like the constants of generated Rust, it is never freed.

use std::collections::HashMap;
use std::sync::OnceLock;

use keyplan_runtime::codec::dynamic::{Definition, Dynamic, EntryCodec, Field, Schema, Values};
use keyplan_runtime::codec::{Codec, Decode};
use keyplan_runtime::v3::catalogue::{self, Facts, Kind, Operation};
use keyplan_runtime::v3::engine::Rewrite;
use keyplan_runtime::v3::key::{Keyspace, Piece};
use keyplan_runtime::v3::portable::{EntryDeclaration, Portable};
use keyplan_runtime::{Invalid, Spec};
use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use crate::Object;
use crate::errors::{OrRaise, guarded};
use crate::key::Key;
use crate::library::Library;
use crate::objects::{self, Class, Objects, Types};
use crate::operations::near::NearCache;
use crate::operations::script::Script;

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Reads one declaration of a generated module.
pub fn read<T: Portable>(json: &str) -> PyResult<T> {
    let declaration = serde_json::from_str(json).ok().and_then(|json| T::from_json(&json));
    declaration.ok_or_else(|| {
        PyImportError::new_err(
            "this module does not match keyplan_runtime; run `keyplan gen` again",
        )
    })
}

/// An entry, or a scope.
pub struct Entry {
    pub declared: &'static EntryDeclaration,
    pub spec: &'static Spec,
    pub family: &'static Family,
    pub types: &'static Types,
    /// The class of its keys.
    pub class: Py<PyType>,
    pub pieces: Vec<Piece<'static>>,
    /// The codec of its value. In a map, `item` is that of one name's.
    pub whole: EntryCodec,
    pub item: EntryCodec,
    rows: OnceLock<Vec<&'static Operation>>,
}

/// All the keys, or all the channels, of a module.
pub struct Family {
    pub keyspace: Keyspace,
    /// In the keyspace's order.
    entries: OnceLock<Vec<&'static Entry>>,
}

impl Family {
    pub fn entries(&self) -> &[&'static Entry] {
        self.entries.get().map_or(&[], |entries| entries)
    }
}

impl Entry {
    #[inline]
    pub fn objects<'py>(&self, py: Python<'py>) -> Objects<'py> {
        Objects { py, types: self.types }
    }

    /// Its operation of this name.
    #[inline]
    pub fn row(&self, name: &str) -> Result<&'static Operation, Invalid> {
        let rows = self.rows.get_or_init(|| catalogue::operations(Facts::of(self.spec)).collect());
        let row = rows.iter().copied().find(|row| row.name == name);
        row.ok_or_else(|| Invalid::new(format!("an entry that has `{name}`")).of(self.spec.name))
    }

    /// What a read returns for a value that is not there: `None`, unless that can be stored.
    pub fn absent<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        let mut schema = &self.item.schema;
        while let Schema::OrDefault(inner, _) | Schema::AsJson(inner) = schema {
            schema = inner;
        }
        match schema {
            Schema::Optional(..) => self.types.library.missing.bind(py).clone(),
            _ => py.None().into_bound(py),
        }
    }

    pub fn has_default(&self) -> bool {
        matches!(self.item.schema, Schema::OrDefault(..))
    }
}

impl Rewrite for Entry {
    fn rewrite(&self, stored: &[u8]) -> Result<Vec<u8>, Invalid> {
        self.item.write(&Values, &self.item.read(&Values, stored)?)
    }

    fn default(&self) -> Option<Vec<u8>> {
        self.item.write(&Values, &self.item.with(&Values).absent().ok()?).ok()
    }
}

impl Types {
    /// The codec of a value of any size.
    pub fn codec(&self, schema: Schema) -> EntryCodec {
        let definitions = self.definitions.clone();
        EntryCodec { definitions, schema, max_size: usize::MAX, has_items: false }
    }
}

/// What the class of an entry's keys knows its entry by.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct EntryHandle(pub &'static Entry);

/// One generated module.
#[pyclass(frozen, module = "keyplan_runtime._native")]
pub struct Registry {
    types: &'static Types,
    /// The keys, and the channels.
    families: [&'static Family; 2],
    entries: HashMap<&'static str, &'static Entry>,
}

#[pymethods]
impl Registry {
    /// Each type and each entry is given as its class and its declaration.
    #[new]
    fn new(
        py: Python<'_>,
        types: Vec<(Bound<'_, PyAny>, String)>,
        entries: Vec<(Bound<'_, PyType>, String)>,
    ) -> PyResult<Self> {
        let (mut definitions, mut classes) = (Vec::new(), Vec::new());
        for (class, json) in types {
            let definition: Definition = read(&json)?;
            classes.push(Class::new(&definition.schema, &class)?);
            definitions.push(definition);
        }
        let library = Library::get(py)?;
        let types = leak(Types { definitions: definitions.into(), classes, library });
        let mut declared = Vec::<(_, &EntryDeclaration)>::new();
        for (class, json) in entries {
            declared.push((class, leak(read(&json)?)));
        }
        let [keys, channels] = [false, true].map(|is_channel| {
            let members = declared.iter().filter(|(_, own)| own.is_channel == is_channel);
            family(types, &Vec::from_iter(members))
        });
        let all = || keys.entries().iter().chain(channels.entries()).copied();
        for entry in all() {
            entry.class.bind(py).setattr("_entry", EntryHandle(entry))?;
        }
        let entries = all().map(|entry| (entry.spec.name, entry)).collect();
        Ok(Self { types, families: [keys, channels], entries })
    }

    /// Reads the JSON of the declared type at `index`.
    fn read_json<'py>(
        &self,
        index: usize,
        data: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.with_type(data.py(), index, |codec| match data.cast::<PyBytes>() {
            Ok(bytes) => codec.decode_json(bytes.as_bytes()),
            Err(_) => codec.decode_json(objects::text(data)?.as_bytes()),
        })
    }

    fn write_json<'py>(
        &self,
        index: usize,
        value: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let json = self.with_type(value.py(), index, |codec| codec.encode_json(value))?;
        Ok(PyBytes::new(value.py(), &json))
    }

    /// A new copy of a field's default.
    fn default<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        variant: usize,
        field: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let record = match self.types.definitions.get(index).map(|own| &own.schema) {
            Some(Schema::Record(record)) => Some(record),
            Some(Schema::Union(union)) => union.variants.get(variant),
            _ => None,
        };
        let field = record.and_then(|record| record.fields.get(field));
        let Field { schema, .. } = field.ok_or_else(|| Invalid::new("a field")).or_raise()?;
        let objects = Objects { py, types: self.types };
        guarded(|| self.types.codec(schema.clone()).with(&objects).absent().or_raise())
    }

    /// The key or the channel that `text` is.
    fn classify(&self, is_channel: bool, text: &str) -> PyResult<Object> {
        let family = self.families[usize::from(is_channel)];
        let entry = family.entries()[family.keyspace.classify(text).or_raise()?];
        Key::of(entry, text.to_owned()).to_object()
    }

    fn script(&self, json: &str) -> PyResult<Script> {
        Ok(Script::new(read(json)?, self.types))
    }

    /// `prefix` has the parts of the registry's prefix, if an entry that it holds takes that.
    fn near_cache(
        &self,
        json: &str,
        prefix: Vec<Bound<'_, PyAny>>,
        mode: Option<&str>,
        heartbeat: &Bound<'_, PyAny>,
    ) -> PyResult<NearCache> {
        NearCache::new(read(json)?, &self.entries, &prefix, mode, heartbeat).or_raise()
    }
}

impl Registry {
    fn with_type<'py, T>(
        &self,
        py: Python<'py>,
        index: usize,
        work: impl FnOnce(Dynamic<'_, Objects<'py>>) -> Result<T, Invalid>,
    ) -> PyResult<T> {
        let (objects, schema) = (Objects { py, types: self.types }, Schema::Named(index));
        let definitions = &self.types.definitions;
        guarded(|| {
            let codec = Dynamic::new(&objects, definitions, &schema);
            work(codec).map_err(|invalid| invalid.of(&definitions[index].name)).or_raise()
        })
    }
}

fn family(
    types: &'static Types,
    members: &[&(Bound<'_, PyType>, &'static EntryDeclaration)],
) -> &'static Family {
    let specs = Vec::from_iter(members.iter().map(|(_, declared)| &declared.spec));
    let family = leak(Family { keyspace: Keyspace::new(specs.leak()), entries: OnceLock::new() });
    let entry = |&&(ref class, declared): &&(Bound<'_, PyType>, &'static EntryDeclaration)| {
        let spec = &declared.spec;
        let whole = EntryCodec {
            max_size: spec.max_size,
            has_items: spec.kind == Kind::Map,
            ..types.codec(declared.value.clone().unwrap_or(Schema::Json))
        };
        let item = whole.field("").filter(|_| whole.has_items).unwrap_or_else(|| whole.clone());
        let (class, pieces, rows) =
            (class.clone().unbind(), spec.template.pieces(), OnceLock::new());
        leak(Entry { declared, spec, family, types, class, pieces, whole, item, rows })
    };
    family.entries.get_or_init(|| members.iter().map(entry).collect());
    family
}
