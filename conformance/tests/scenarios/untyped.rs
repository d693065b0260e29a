//! Turns a scenario's arguments into the engine's, by the row's parameters, and reads each shape of reply.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use keyplan_runtime::codec::dynamic::{self, EntryCodec, Values};
use keyplan_runtime::codec::{Codec, Decode, Fields};
use keyplan_runtime::v3::catalogue::{Facts, Kind, Param, Shape};
use keyplan_runtime::v3::engine::{self, Argument, Plan};
use keyplan_runtime::{Error, Invalid, Reply};
use serde_json::{Value, json};

use crate::call::*;
use crate::read::{items, parse, text};

/// An entry's codec. In a map, `item` is that of a value.
struct Entry {
    whole: EntryCodec,
    item: EntryCodec,
}

static ENTRIES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
    let entry = |spec: &&'static keyplan_runtime::Spec| {
        // An entry without values never uses its codec, so any will do.
        let whole = REGISTRY.codec(spec.name).or(REGISTRY.codec("balance")).unwrap();
        let item = if spec.kind == Kind::Map { whole.field("").unwrap() } else { whole.clone() };
        (spec.name, Entry { whole, item })
    };
    REGISTRY.specs().entries.iter().map(entry).collect()
});

thread_local! {
    /// The entry and the bytes of the member that was read last.
    static LAST_READ: RefCell<(&'static str, Vec<u8>)> = RefCell::default();
}

impl engine::Rewrite for Entry {
    fn rewrite(&self, stored: &[u8]) -> Result<Vec<u8>, Invalid> {
        self.item.write(&Values, &self.item.read(&Values, stored)?)
    }

    fn default(&self) -> Option<Vec<u8>> {
        self.item.write(&Values, &self.item.with(&Values).absent().ok()?).ok()
    }
}

fn from_json(codec: &EntryCodec, given: &Value) -> Result<dynamic::Value, Invalid> {
    codec.with(&Values).decode_json(given.to_string().as_bytes())
}

fn to_json(codec: &EntryCodec, value: &dynamic::Value) -> Value {
    serde_json::from_slice(&codec.with(&Values).encode_json(value).unwrap()).unwrap()
}

fn encode(codec: &EntryCodec, given: &Value) -> Result<Vec<u8>, Invalid> {
    match given.get("json") {
        Some(json) => Ok(text(json).into()),
        None => codec.with(&Values).encode_plain(&from_json(codec, given)?),
    }
}

fn bytes(reply: &Reply) -> &[u8] {
    if let Reply::Bytes(bytes) = reply { bytes } else { &[] }
}

fn parts(reply: &Reply) -> &[Reply] {
    if let Reply::Array(parts) = reply { parts } else { &[] }
}

fn word(reply: &Reply) -> Value {
    if let Reply::Int(number) = reply {
        json!(number)
    } else {
        String::from_utf8_lossy(bytes(reply)).into()
    }
}

/// Tests may leak, and an argument only borrows.
fn keep<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Call {
    fn entry(&self) -> &'static Entry {
        &ENTRIES[self.spec.name]
    }

    pub fn untyped(&self, key: &str) -> engine::Key<'static> {
        let (spec, keyspace) = (self.spec, self.keyspace);
        let codec = ENTRIES.get(spec.name).map(|entry| entry as _);
        engine::Key { spec, keyspace, text: key.to_owned().into(), ttl: self.ttl(), codec }
    }

    pub fn selection(&self) -> Option<engine::Selection> {
        let all = engine::Selection::all(self.spec, self.keyspace);
        Some(self.parts.as_ref()?.iter().fold(all, |selection, part| selection.with(part)))
    }

    fn field(&self) -> EntryCodec {
        self.entry().whole.field(&text(&self.arguments[0])).unwrap()
    }

    fn fields(&self, given: &Value) -> Result<Fields, Invalid> {
        let codec = &self.entry().whole;
        codec.write_fields(&Values, &from_json(codec, given)?)
    }

    /// A member that was read keeps its bytes, if they mean the same in this entry.
    fn member(&self, given: &Value) -> Result<Vec<u8>, Invalid> {
        if given != "last_read" {
            return encode(&self.entry().item, given);
        }
        let (entry, stored) = LAST_READ.with_borrow(Clone::clone);
        let own = self.entry().item.write(&Values, &ENTRIES[entry].item.read(&Values, &stored)?)?;
        let is_same = engine::Rewrite::rewrite(self.entry(), &stored) == Ok(own.clone());
        Ok(if is_same { stored } else { own })
    }

    pub fn contents(&self, given: &Value) -> Result<Reply, Invalid> {
        let item = |given: &Value| encode(&self.entry().item, given);
        let mut parts = Vec::new();
        match self.spec.kind {
            Kind::String => return item(given).map(Reply::Bytes),
            Kind::Record => {
                parts.extend(self.fields(given)?.iter().flat_map(<[_; 2]>::from).map(Vec::from))
            }
            kind => {
                for given in items(given) {
                    match kind {
                        Kind::Map => parts.extend([text(&given[0]).into(), item(&given[1])?]),
                        Kind::SortedSet => parts.extend([item(&given[0])?, text(&given[1]).into()]),
                        _ => parts.push(item(given)?),
                    }
                }
            }
        }
        Ok(Reply::Array(parts.into_iter().map(Reply::Bytes).collect()))
    }

    pub fn argument(
        &self,
        param: Param,
        given: Option<&Value>,
    ) -> Result<Argument<'static>, Invalid> {
        let given = given.unwrap_or(&Value::Null);
        let each = || items(given).iter();
        let word = |bytes: Vec<u8>| Argument::Bytes(keep(bytes));
        Ok(match param {
            Param::Value | Param::Member => word(self.member(given)?),
            Param::Values | Param::Members => Argument::List(keep(
                each().map(|own| self.member(own)).collect::<Result<Vec<_>, _>>()?,
            )),
            Param::ScoredMembers => {
                let scored = each().map(|pair| Ok((self.member(&pair[0])?, parse(&pair[1]))));
                Argument::Scored(keep(scored.collect::<Result<Vec<_>, Invalid>>()?))
            }
            Param::Name | Param::Field | Param::Group => word(text(given).into()),
            Param::Names => {
                Argument::List(keep(Vec::from_iter(each().map(|name| text(name).into()))))
            }
            Param::Items => {
                let all = self.contents(given)?;
                Argument::List(keep(Vec::from_iter(
                    parts(&all).iter().map(|part| bytes(part).into()),
                )))
            }
            Param::Record | Param::Event => {
                Argument::Fields(keep(self.fields(given)?), keep(self.entry().whole.field_names()))
            }
            Param::FieldValue if given == "none" => Argument::None,
            Param::FieldValue => word(encode(&self.field(), given)?),
            Param::Contents => Argument::Contents(keep(self.contents(given)?)),
            Param::Score => Argument::Score(parse(given)),
            Param::Scores => Argument::Scores(range(given).0, range(given).1),
            Param::Ranks => Argument::Ranks(range(given).0, range(given).1),
            Param::Id => Argument::Id(parse(given)),
            Param::Ids | Param::IdsBackwards => Argument::Ids(range(given).0, range(given).1),
            Param::Cost => Argument::Cost(parse(given), self.rate()),
            Param::Increment => Argument::Increment(parse(given)),
            Param::OperationId => {
                self.setting("with_id").map_or(Argument::None, |id| word(text(&id[0]).into()))
            }
            Param::Start | Param::Timeout => Argument::None,
            _ => Argument::Count(parse(given)),
        })
    }

    /// `start` replaces the last argument.
    pub fn plan(&self, start: Option<Argument<'static>>) -> Plan {
        let argument = |(place, &param)| match start {
            Some(start) if param == Param::Start => Ok(start),
            _ => self.argument(param, self.arguments.get(place)),
        };
        let arguments: Result<Vec<_>, _> =
            self.row.params.iter().enumerate().map(argument).collect();
        Plan::new(self.row, &self.untyped(self.key()), arguments.as_deref().map_err(Clone::clone))
    }

    pub fn event(&self, fields: &[Reply]) -> Result<Value, Invalid> {
        let (codec, pairs) = (&self.entry().whole, fields.as_chunks().0.iter());
        let value =
            codec.read_fields(&Values, pairs.map(|[name, value]| (bytes(name), bytes(value))))?;
        Ok(to_json(codec, &value))
    }

    pub fn read(&self, shape: Shape, reply: &Reply) -> Result<Value, Error> {
        if shape == Shape::Nothing {
            return Ok(none());
        }
        let item = &self.entry().item;
        let is_nil = matches!(reply, Reply::Nil);
        Ok(match shape {
            Shape::Nothing => none(),
            Shape::Flag | Shape::Matched => {
                (!is_nil && word(reply) != 0 && word(reply) != "0").into()
            }
            Shape::Count | Shape::Tally | Shape::Millis if is_nil => 0.into(),
            Shape::Count | Shape::Tally | Shape::Millis | Shape::Id | Shape::Text => word(reply),
            Shape::Score => parse::<f64>(&word(reply)).into(),
            Shape::Member => {
                LAST_READ.set((self.spec.name, bytes(reply).into()));
                self.read(Shape::Value, reply)?
            }
            Shape::Value | Shape::Sum => {
                // A loaded value may be too large to store, and the engine bounds what it reads.
                let unbounded = self.row.reply == Shape::Contents;
                let value = if unbounded {
                    item.with(&Values).read_plain(bytes(reply))
                } else {
                    item.read(&Values, bytes(reply))
                };
                to_json(item, &value.map_err(Error::stored)?)
            }
            Shape::Removed => {
                self.read(Shape::Value, reply).map_err(|error| error.with_removed(bytes(reply)))?
            }
            Shape::Record => self.event(parts(reply)).map_err(Error::stored)?,
            Shape::Field => {
                let (codec, name) = (self.field(), text(&self.arguments[0]));
                let value = match &parts(reply)[0] {
                    Reply::Nil => codec.with(&Values).absent(),
                    stored => codec.read(&Values, bytes(stored)),
                };
                let value = to_json(
                    &codec,
                    &value.map_err(|invalid| Error::stored(invalid.in_field(&name)))?,
                );
                if value.is_null() { none() } else { value }
            }
            Shape::Contents => self.read(Shape::contents(self.spec.kind), reply)?,
            Shape::Metered(names) | Shape::Struct(names) => {
                let names = names.iter().chain([&("replayed", Shape::Flag)]).zip(parts(reply));
                let named = names.filter(|((name, _), _)| !name.is_empty());
                named
                    .map(|(&(name, shape), part)| Ok((name, self.read(shape, part)?)))
                    .collect::<Result<_, Error>>()?
            }
            Shape::Entries => {
                let entries = engine::raw_entries(reply.clone())?.into_iter();
                let event = |fields: Vec<Reply>| self.event(&fields).unwrap_or_else(describe_event);
                entries.map(|(id, fields)| json!([id.to_string(), event(fields)])).collect()
            }
            Shape::DeadLetters => {
                let letters = engine::dead_letters(reply.clone(), &|fields| self.event(fields))?;
                letters.into_iter().map(crate::typed::Plain::plain).collect()
            }
            Shape::Pair(&first, &second) => {
                let second = self.read(second, &parts(reply)[1]);
                let in_map = |error: Error| {
                    error.invalid().cloned().map_or(error, |own| Error::stored(own.in_map()))
                };
                json!([self.read(first, &parts(reply)[0])?, second.map_err(in_map)?])
            }
            Shape::Optional(&inner)
                if !is_nil && !matches!(reply, Reply::Array(all) if all.is_empty()) =>
            {
                self.read(inner, reply)?
            }
            Shape::Optional(Shape::Value) if self.spec.kind == Kind::String => {
                item.with(&Values).absent().map_or(none(), |value| {
                    Some(to_json(item, &value)).filter(|it| !it.is_null()).unwrap_or(none())
                })
            }
            Shape::Optional(_) => none(),
            Shape::List(&inner) | Shape::Each(&inner) | Shape::PerItem(&inner) => {
                let size = if matches!(inner, Shape::Pair(..)) { 2 } else { 1 };
                let one = |chunk: &[Reply]| {
                    self.read(
                        inner,
                        &if chunk.len() == 2 {
                            Reply::Array(chunk.into())
                        } else {
                            chunk[0].clone()
                        },
                    )
                };
                // RESP3 nests each pair, and RESP2 lets them follow each other.
                let is_nested = matches!(parts(reply), [Reply::Array(_), ..]);
                let all = parts(reply).chunks(if is_nested { 1 } else { size }).map(one);
                if let Shape::Each(_) = shape {
                    all.map(|item| item.unwrap_or_else(describe)).collect()
                } else {
                    all.collect::<Result<_, _>>()?
                }
            }
        })
    }

    /// Reads the checked reply of its row.
    pub fn decode(&self, reply: Reply) -> Result<Value, Error> {
        if !self.row.form(&Facts::of(self.spec)).reports_miss {
            return self.read(self.row.reply, &reply);
        }
        // Where `none` is a miss, `null` says that the collection lacks the item.
        let Some(inner) = parts(&reply).first() else { return Ok(none()) };
        self.read(self.row.reply, inner)
            .map(|value| if value == "none" { Value::Null } else { value })
    }
}
