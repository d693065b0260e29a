//! Declarations as JSON, for a language whose generated code runs on this engine.
//!
//! The generator writes them into the generated module, and the binding reads them back. Each list
//! of fields or variants below is complete, so the compiler names whatever is added to a type.
//! What is read is never freed, like the constants of generated Rust.

use std::time::Duration;

use serde_json::Value;

use super::codec::dynamic::{Definition, Field, Record, Schema, Union};
use super::codec::{Charset, Float, Int, Len, NoneAs, Text, UnixTime, Wide};
use super::group::GroupSpec;
use super::near::{NearSpec, TrackingMode};
use super::pattern::{Param, Rule, Template};
use super::regex::Regex;
use super::spec::*;

/// An entry, or a scope.
#[derive(Debug, Clone)]
pub struct EntryDeclaration {
    /// Its settings.
    pub spec: Spec,
    /// The name and the type of each parameter, once. Those of the registry's prefix come first.
    pub params: Vec<Field>,
    /// The type of its value, member, message, event or count.
    pub value: Option<Schema>,
    /// Whether members with different bytes can read as one value.
    pub has_spellings: bool,
    /// Whether its keys cannot be parsed or listed.
    pub is_ambiguous: bool,
    /// Whether it is one of the registry's channels, and not of its keys.
    pub is_channel: bool,
    /// A stream's groups.
    pub groups: Vec<GroupSpec>,
}

/// A script of the registry.
#[derive(Debug, Clone)]
pub struct ScriptDeclaration {
    /// Its name.
    pub name: String,
    /// What is sent.
    pub lua: String,
    /// Whether it is sent with `EVAL_RO`.
    pub is_read_only: bool,
    /// Its keys and then its arguments.
    pub inputs: Vec<(String, Input)>,
    /// The type of its result, unless that is ignored.
    pub returns: Option<Schema>,
}

/// What a caller passes to a script.
#[derive(Debug, Clone)]
pub enum Input {
    /// A key, or a list of keys.
    Key {
        /// The name of their entry.
        entry: String,
        /// Whether it is a list.
        is_list: bool,
        /// Whether the script may write them.
        is_written: bool,
    },
    /// One argument. If it is optional, `None` is the empty string.
    One(Schema),
    /// A list that is sent as one argument for each item.
    Each(Schema, Len),
}

/// A service's near cache.
#[derive(Debug, Clone)]
pub struct NearDeclaration {
    /// Its settings.
    pub spec: NearSpec,
    /// The names of the entries that it holds.
    pub entries: Vec<String>,
}

/// A declaration, or a part of one.
pub trait Portable: Sized {
    /// Writes it.
    fn to_json(&self) -> Value;

    /// Reads what [`to_json`](Self::to_json) of the same release wrote.
    fn from_json(json: &Value) -> Option<Self>;
}

/// A field that is empty, `false` or 0 is left out, and reads from `null`.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let blanks = [Value::Null, false.into(), 0.into(), "".into(), Value::Array(Vec::new())];
    fields.into_iter().filter(|(_, value)| !blanks.contains(value)).collect()
}

macro_rules! structs {
    ($($type:ty { $($field:ident)* })*) => {$(
        impl Portable for $type {
            fn to_json(&self) -> Value {
                let Self { $($field),* } = self;
                object([$((stringify!($field), $field.to_json())),*])
            }

            fn from_json(json: &Value) -> Option<Self> {
                Some(Self { $($field: Portable::from_json(&json[stringify!($field)])?),* })
            }
        }
    )*};
}

/// A variant is its name, or a list of its name and its parts.
macro_rules! enums {
    ($($type:ty { $($variant:ident $(($($item:ident)*))? $({ $($field:ident)* })?),* })*) => {$(
        impl Portable for $type {
            fn to_json(&self) -> Value {
                let mut parts: Vec<Value> = match self {
                    $(Self::$variant $(($($item),*))? $({ $($field),* })? => vec![
                        stringify!($variant).into()
                        $($(, $item.to_json())*)?
                        $($(, $field.to_json())*)?
                    ],)*
                };
                if parts.len() == 1 { parts.remove(0) } else { parts.into() }
            }

            fn from_json(json: &Value) -> Option<Self> {
                let mut parts = json.as_array().map_or(std::slice::from_ref(json), |all| all).iter();
                match parts.next()?.as_str()? {
                    $(stringify!($variant) => {
                        $($(let $item = Portable::from_json(parts.next()?)?;)*)?
                        $($(let $field = Portable::from_json(parts.next()?)?;)*)?
                        Some(Self::$variant $(($($item),*))? $({ $($field),* })?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

/// Each of these is a name for the value and its JSON, and then how the JSON is read.
macro_rules! leaves {
    ($($(for<$item:ident>)? [$type:ty] |$own:ident| $write:expr, |$json:ident| $read:expr;)*) => {$(
        impl<$($item: Portable + 'static)?> Portable for $type {
            fn to_json(&self) -> Value {
                let $own = self;
                $write.into()
            }

            fn from_json($json: &Value) -> Option<Self> {
                $read
            }
        }
    )*};
}

impl Portable for Field {
    fn to_json(&self) -> Value {
        object([("name", self.name.to_json()), ("schema", self.schema.to_json())])
    }

    fn from_json(json: &Value) -> Option<Self> {
        Some(Self::new(&String::from_json(&json["name"])?, Portable::from_json(&json["schema"])?))
    }
}

structs! {
    EntryDeclaration { spec params value has_spellings is_ambiguous is_channel groups }
    ScriptDeclaration { name lua is_read_only inputs returns }
    NearDeclaration { spec entries }
    Spec {
        name role kind template yields_to invalidates partial bounds ttl ttl_from jitter ttl_if_none
        max_size dedupe caller_dedupe sharded retain lossy single_server groups rate if_down stale
        single_flight source_lag compression scopes
    }
    Stale { while_loading if_error }
    Compression { with over }
    GroupSpec { name retry_after max_attempts timeout starts_at_new ordered_by }
    NearSpec { service mode redirect write_through max_size max_age prefixes prefixes_after }
    Template { prefix head params }
    Param { name rule then sensitive }
    Definition { name schema }
    Record { fields rejects_unknown keeps_unknown }
    Union { tag names variants }
    Text { charset len patterns }
    Len { min max }
    Int<Wide> { min max }
    Float { min max }
}

enums! {
    Input { Key { entry is_list is_written }, One(schema), Each(item len) }
    Role { Cache, Kv, Meter, Pubsub, Stream, Limit, Lock, External }
    Kind { String, Record, Map, Set, SortedSet, List, Meter, Stream, Channel, Limit, Lock, Scope, External }
    Ttl { None, Fixed(ttl), Caller { max optional default } }
    TtlFrom { Write, Create, Access }
    Retain { All, Len(len), Age(age) }
    Rate { Fixed { count per burst }, Caller }
    IfDown { Allow, Deny }
    SingleFlight { Process, Fleet }
    Compressor { Zstd, Gzip }
    TrackingMode { Broadcast, Keys, Unfiltered, Off }
    Rule { Text(text), Int(range), Uuid, Date, OneOf(values) }
    Charset { Any, NoBraces, Segment }
    NoneAs { Absent, Null, Empty }
    UnixTime { Seconds, Millis }
    Schema {
        Text(text), Bool, Int(range), Quoted(range), Float(range), Uuid, Timestamp, UnixTime(unit),
        Date, Json, Bytes(len), Enum(values), List(item len), Map(item len), Record(record),
        Union(variants), Optional(inner none_as), OrDefault(inner json), AsJson(inner),
        DigitsOnly(inner), Named(index)
    }
}

leaves! {
    [bool] |own| *own, |json| Some(json == true);
    [u64] |own| *own, |json| Some(json.as_u64().unwrap_or(0));
    [u8] |own| *own, |json| u64::from_json(json)?.try_into().ok();
    [u32] |own| *own, |json| u64::from_json(json)?.try_into().ok();
    [usize] |own| *own, |json| Some(u64::from_json(json)?.try_into().unwrap_or(usize::MAX));
    [i64] |own| *own, |json| Some(json.as_i64().unwrap_or(0));
    [f64] |own| format!("{own:?}"), |json| json.as_str()?.parse().ok();
    [Wide] |own| own.to_string(), |json| Wide::parse(json.as_str()?.as_bytes());
    [Duration] |own| own.as_millis() as u64, |json| u64::from_json(json).map(Duration::from_millis);
    [String] |own| own.as_str(), |json| Some(json.as_str().unwrap_or_default().to_owned());
    [&'static str] |own| *own, |json| Some(String::from_json(json)?.leak());
    [Regex] |own| own.as_str(), |json| Portable::from_json(json).map(Regex::new);
    for<T> [Box<T>] |own| T::to_json(own), |json| T::from_json(json).map(Box::new);
    for<T> [&'static T] |own| T::to_json(own), |json| Some(Box::leak(Portable::from_json(json)?));
    for<T> [Vec<T>] |own| list(own), |json| items(json).iter().map(T::from_json).collect();
    for<T> [&'static [T]] |own| list(own), |json| Some(Vec::from_json(json)?.leak());
    for<T> [Option<T>] |own| list(own.as_slice()), |json| Some(Vec::from_json(json)?.pop());
}

impl<A: Portable, B: Portable> Portable for (A, B) {
    fn to_json(&self) -> Value {
        [self.0.to_json(), self.1.to_json()].into()
    }

    fn from_json(json: &Value) -> Option<Self> {
        A::from_json(&json[0]).zip(B::from_json(&json[1]))
    }
}

fn list<T: Portable>(items: &[T]) -> Value {
    items.iter().map(T::to_json).collect()
}

fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], |items| items)
}
