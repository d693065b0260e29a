//! The codec of a type that is known only at run time.
//!
//! A [`Schema`] is a value. Each of its parts is read and written by the static codec that
//! generated code would use, so the two cannot disagree. The caller chooses what a read builds:
//! [`Values`] for a tree, [`Discard`] only to validate, or its own [`Build`] for the objects of
//! another language.

mod objects;
mod read;
mod schema;
mod write;

use std::sync::Arc;

pub use objects::{Build, Discard, Inspect, Node, Value, Values};
pub use schema::{Definition, Field, Record, Schema, Union};

use super::{Codec, Decode, Fields, FlatDecode, Pair, check_size};
use crate::Invalid;

/// A [`Codec`] for a [`Schema`], whose values are the objects of `B`.
#[derive(Debug)]
pub struct Dynamic<'a, B> {
    objects: &'a B,
    definitions: &'a [Definition],
    /// It is never [`Schema::Named`].
    schema: &'a Schema,
    /// The index of the declared type that `schema` is.
    definition: Option<usize>,
}

impl<B> Clone for Dynamic<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for Dynamic<'_, B> {}

impl<'a, B> Dynamic<'a, B> {
    /// `definitions` must have every type that `schema` names, directly or not.
    #[inline]
    pub fn new(objects: &'a B, definitions: &'a [Definition], mut schema: &'a Schema) -> Self {
        let mut definition = None;
        while let Schema::Named(index) = *schema {
            definition = Some(index);
            schema = &definitions[index].schema;
        }
        Self { objects, definitions, schema, definition }
    }

    #[inline]
    fn of(&self, part: &'a Schema) -> Self {
        Self::new(self.objects, self.definitions, part)
    }
}

/// Reads and writes what an entry stores, within its `max_size`.
#[derive(Debug, Clone)]
pub struct EntryCodec {
    /// The types that `schema` names.
    pub definitions: Arc<[Definition]>,
    /// The type of a value, a member, a message or an event.
    pub schema: Schema,
    /// The most bytes that a stored value may have.
    pub max_size: usize,
    /// Whether it is a hash of a map, where `max_size` holds for each item and not for their sum.
    pub has_items: bool,
}

impl EntryCodec {
    /// The codec without `max_size`, for JSON, for a missing value and for a script's result.
    pub fn with<'a, B>(&'a self, objects: &'a B) -> Dynamic<'a, B> {
        Dynamic::new(objects, &self.definitions, &self.schema)
    }

    /// Reads one Redis string: a value, a member, a message or a single field.
    pub fn read<B: Build>(&self, objects: &B, bytes: &[u8]) -> Result<B::Object, Invalid> {
        check_size(bytes.len(), self.max_size)?;
        self.with(objects).read_plain(bytes)
    }

    /// Writes one Redis string.
    pub fn write<I: Inspect>(&self, objects: &I, object: &I::Object) -> Result<Vec<u8>, Invalid> {
        let bytes = self.with(objects).encode_plain(object)?;
        check_size(bytes.len(), self.max_size)?;
        Ok(bytes)
    }

    /// Reads the fields of a hash or of a stream entry.
    pub fn read_fields<'a, B: Build>(
        &self,
        objects: &B,
        pairs: impl Iterator<Item = Pair<'a>> + Clone,
    ) -> Result<B::Object, Invalid> {
        self.check_sizes(pairs.clone())?;
        self.with(objects).read_flat(pairs)
    }

    /// Writes the fields of a hash or of a stream entry.
    pub fn write_fields<I: Inspect>(
        &self,
        objects: &I,
        object: &I::Object,
    ) -> Result<Fields, Invalid> {
        let fields = self.with(objects).encode_flat(object)?;
        self.check_sizes(fields.iter())?;
        Ok(fields)
    }

    /// The codec of one field of a hash: a record's field, or a map's item of any name.
    ///
    /// [`Decode::absent`] reads a missing field, and [`Codec::omits`] says when a write removes it.
    pub fn field(&self, name: &str) -> Option<Self> {
        let schema = match self.with(&Discard).schema {
            Schema::Map(item, _) => item,
            schema => &schema.records().first()?.fields.iter().find(|it| it.name == name)?.schema,
        };
        Some(Self {
            definitions: self.definitions.clone(),
            schema: schema.clone(),
            max_size: self.max_size,
            has_items: false,
        })
    }

    /// Every field name that a record or a union may write. A map has none.
    pub fn field_names(&self) -> Vec<&str> {
        self.with(&Discard).schema.field_names()
    }

    fn check_sizes<'a>(&self, pairs: impl Iterator<Item = Pair<'a>>) -> Result<(), Invalid> {
        let size = if self.has_items {
            pairs.map(|(_, value)| value.len()).max().unwrap_or(0)
        } else {
            pairs.map(|(name, value)| name.len() + value.len()).sum()
        };
        check_size(size, self.max_size)
    }
}
