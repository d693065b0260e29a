//! What a read builds and a write takes apart: Rust's own [`Value`], or another language's objects.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::schema::Schema;
use crate::schema::codec::{Json, UnknownFields, Wide};
use crate::{Date, Invalid, Timestamp, Uuid};

/// The outermost layer of a value, whose parts are each a `T`.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "a variant holds the type of its name")]
pub enum Node<T> {
    None,
    Text(String),
    Bool(bool),
    Int(Wide),
    Float(f64),
    Uuid(Uuid),
    Timestamp(Timestamp),
    Date(Date),
    Json(Json),
    Bytes(Vec<u8>),
    /// The index of an enum's value.
    Enum(usize),
    List(Vec<T>),
    Map(BTreeMap<String, T>),
    /// A record, whose `variant` is 0, or a union. It has all its `fields`, in declared order.
    Record {
        variant: usize,
        fields: Vec<T>,
        unknown: UnknownFields,
    },
}

/// Builds objects from what a read has validated, the innermost first.
pub trait Build {
    /// A value of any type.
    type Object;

    /// `definition` is the index of the declared type that `node` is, if it is one.
    fn build(
        &self,
        definition: Option<usize>,
        node: Node<Self::Object>,
    ) -> Result<Self::Object, Invalid>;
}

/// Also takes objects apart, for a write to validate them.
pub trait Inspect: Build<Object: Clone> {
    /// Whether `object` stands for `None`.
    fn is_none(&self, object: &Self::Object) -> bool;

    /// Returns `object` as the node that `schema` asks for. A write refuses any other node.
    fn inspect<'o>(
        &self,
        definition: Option<usize>,
        schema: &Schema,
        object: &'o Self::Object,
    ) -> Result<Cow<'o, Node<Self::Object>>, Invalid>;
}

/// A value of any type.
#[derive(Debug, Clone, PartialEq)]
pub struct Value(pub Node<Value>);

/// Builds and inspects a [`Value`].
#[derive(Debug, Clone, Copy)]
pub struct Values;

impl Build for Values {
    type Object = Value;

    fn build(&self, _: Option<usize>, node: Node<Value>) -> Result<Value, Invalid> {
        Ok(Value(node))
    }
}

impl Inspect for Values {
    fn is_none(&self, value: &Value) -> bool {
        matches!(value.0, Node::None)
    }

    fn inspect<'o>(
        &self,
        _: Option<usize>,
        _: &Schema,
        value: &'o Value,
    ) -> Result<Cow<'o, Node<Value>>, Invalid> {
        Ok(Cow::Borrowed(&value.0))
    }
}

/// Builds nothing, for a read that only validates.
#[derive(Debug, Clone, Copy)]
pub struct Discard;

impl Build for Discard {
    type Object = ();

    #[inline]
    fn build(&self, _: Option<usize>, _: Node<()>) -> Result<(), Invalid> {
        Ok(())
    }
}
