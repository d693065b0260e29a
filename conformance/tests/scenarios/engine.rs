//! Makes a call through the engine, for a registry that is read at run time.
//!
//! Arguments follow the row's parameters and results its shape, so no simple operation has code here.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::vec;

use futures_util::future::LocalBoxFuture;
use keyplan_runtime::codec::dynamic::{self, EntryCodec, Values};
use keyplan_runtime::codec::{Codec, Decode, Fields};
use keyplan_runtime::v2::catalogue::{Facts, Kind, Param, Shape};
use keyplan_runtime::v2::engine::cache_fill::{self, CacheFill, Loaded, Next, Sharing};
use keyplan_runtime::v2::engine::{
    self, Argument, Outcome, Plan, consumer, near_cache, subscriber,
};
use keyplan_runtime::v2::key::Companion;
use keyplan_runtime::{Error, Invalid, Reply};
use serde_json::{Value, json};
use tracing::Span;

use crate::call::*;
use crate::play::Caller;
use crate::read::{items, millis, parse, text};

/// An entry's codec. In a map, `item` is that of a value.
struct Entry {
    whole: EntryCodec,
    item: EntryCodec,
}

static ENTRIES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
    let entry = |spec: &&'static keyplan_runtime::Spec| {
        let whole = REGISTRY.codec(spec.name).unwrap();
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

    fn untyped(&self, key: &str) -> engine::Key<'static> {
        let (spec, keyspace, codec) = (self.spec, self.keyspace, Some(self.entry() as _));
        engine::Key { spec, keyspace, text: key.to_owned().into(), ttl: self.ttl(), codec }
    }

    fn selection(&self) -> Option<engine::Selection> {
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

    fn contents(&self, given: &Value) -> Result<Reply, Invalid> {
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

    fn argument(&self, param: Param, given: Option<&Value>) -> Result<Argument<'static>, Invalid> {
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
            Param::Increment => Argument::Increment(parse(given)),
            Param::OperationId => {
                self.setting("with_id").map_or(Argument::None, |id| word(text(&id[0]).into()))
            }
            Param::Start | Param::Timeout => Argument::None,
            _ => Argument::Count(parse(given)),
        })
    }

    /// `start` replaces the last argument.
    fn plan(&self, start: Option<Argument<'static>>) -> Plan {
        let argument = |(place, &param)| match start {
            Some(start) if param == Param::Start => Ok(start),
            _ => self.argument(param, self.arguments.get(place)),
        };
        let arguments: Result<Vec<_>, _> =
            self.row.params.iter().enumerate().map(argument).collect();
        Plan::new(self.row, &self.untyped(self.key()), arguments.as_deref().map_err(Clone::clone))
    }

    fn event(&self, fields: &[Reply]) -> Result<Value, Invalid> {
        let (codec, pairs) = (&self.entry().whole, fields.as_chunks().0.iter());
        let value =
            codec.read_fields(&Values, pairs.map(|[name, value]| (bytes(name), bytes(value))))?;
        Ok(to_json(codec, &value))
    }

    fn read(&self, shape: Shape, reply: &Reply) -> Result<Value, Error> {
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
                letters.into_iter().map(|letter| crate::typed::Plain::plain(letter)).collect()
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
                        &if size == 2 { Reply::Array(chunk.into()) } else { chunk[0].clone() },
                    )
                };
                let all = parts(reply).chunks(size).map(one);
                if let Shape::Each(_) = shape {
                    all.map(|item| item.unwrap_or_else(describe)).collect()
                } else {
                    all.collect::<Result<_, _>>()?
                }
            }
        })
    }

    /// Reads the checked reply of its row.
    fn decode(&self, reply: Reply) -> Result<Value, Error> {
        if !self.row.form(&Facts::of(self.spec)).reports_miss {
            return self.read(self.row.reply, &reply);
        }
        // Where `none` is a miss, `null` says that the collection lacks the item.
        let Some(inner) = parts(&reply).first() else { return Ok(none()) };
        self.read(self.row.reply, inner)
            .map(|value| if value == "none" { Value::Null } else { value })
    }
}

struct Planned(Plan, Rc<Call>);

impl Runnable for Planned {
    fn run<'a>(&'a self, caller: &'a Caller) -> LocalBoxFuture<'a, Value> {
        let (Self(plan, call), mut redis) = (self, &caller.client.redis);
        let call = &**call;
        Box::pin(async move {
            plan.run(&mut redis, &|reply| call.decode(reply)).await.unwrap_or_else(describe)
        })
    }

    fn add_plan<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        plans.push(&self.0);
    }

    fn result(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Value {
        let result =
            self.0.finish(outcomes.next().unwrap(), &Span::none(), &|reply| self.1.decode(reply));
        result.unwrap_or_else(describe)
    }
}

pub fn prepare(call: Rc<Call>, caller: Rc<Caller>) -> Prepared {
    let has_steps = ["near", "or_load"].iter().any(|setting| call.setting(setting).is_some())
        || ["get_", "subscribe", "keys", "bill", "consumer"]
            .iter()
            .any(|name| call.row.name.starts_with(name));
    if (has_steps && call.row.name != "get_field")
        || call.row.is_paged
        || call.row.waiting.is_some()
    {
        return long(async move { in_steps(&call, &caller).await.unwrap_or_else(describe) });
    }
    Prepared::OneShot(OneShot(Rc::new(Planned(call.plan(None), call))))
}

async fn in_steps(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let (redis, decode) = (&mut &caller.client.redis, &|reply| call.decode(reply));
    match call.row.name {
        _ if call.setting("near").is_some() => near(call, caller).await,
        "consumer" => consume(call, caller).await,
        "subscribe" | "subscribe_all" => subscribe(call, caller).await,
        "bill" => bill(call, caller).await,
        "keys" => {
            Ok(Value::from_iter(engine::list_keys(redis, &call.selection().unwrap(), None).await?))
        }
        "get_many" => {
            let (keys, mut values) =
                (Vec::from_iter(call.keys.iter().map(|key| call.untyped(key))), Vec::new());
            let mut accept = |found: Option<Reply>| {
                call.read(call.row.reply, &found.unwrap_or_default())
                    .map(|value| values.push(value))
            };
            engine::get_many(redis, call.spec, &keys, &mut accept).await?;
            Ok(values.into())
        }
        name if name.starts_with("get_or_load") => load(call, caller).await,
        _ if call.row.waiting.is_some() => {
            let pop = engine::WaitingPop::new(
                call.row,
                &call.untyped(call.key()),
                millis(&call.arguments[0]),
            );
            tokio::select! { item = pop.run(redis, decode) => item, () = caller.stop.notified() => Ok(none()) }
        }
        _ if call.setting("paged").is_some() => {
            let (mut pages, mut all) = (engine::Pages::new(call.plan(None)), Vec::new());
            while let Some(page) = pages.next(redis, decode).await? {
                all.extend_from_slice(items(&page));
                let _ = caller.callback(page, None).await;
            }
            Ok(all.into())
        }
        _ if call.row.is_paged => engine::Pages::new(call.plan(None)).run(redis, decode).await,
        _ => {
            let added = call.plan(Some(Argument::Unloaded)).run(redis, decode).await?;
            if added.get("total").is_some() {
                return Ok(added);
            }
            let answer = call.setting("or_load").and_then(|given| given.get(0));
            let Ok(start) = caller.callback(none(), answer).await else { return Ok(load_error()) };
            call.plan(Some(Argument::Count(parse(&start)))).run(redis, decode).await
        }
    }
}

async fn load(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let (redis, is_many) = (&mut &caller.client.redis, call.row.name == "get_or_load_many");
    let is_shared = call.setting("shared").is_some();
    let sharing = Sharing { absence: is_many, errors: is_shared.then(TypeId::of::<()>) };
    let keys = Vec::from_iter(call.keys.iter().map(|key| call.untyped(key)));
    let reads = cache_fill::read_many(redis, call.spec, &keys).await;
    let (mut fill, mut missing, mut values) =
        (CacheFill::new(call.spec, sharing), Vec::new(), HashMap::new());
    for ((key, name), read) in keys.into_iter().zip(&call.keys).zip(reads) {
        match read.and_then(|found| found.map(|own| call.read(Shape::Contents, &own)).transpose()) {
            Ok(Some(value)) => drop(values.insert(name, value)),
            _ if missing.contains(&name) => {}
            missed => {
                fill.add(redis, key, missed.err())?;
                missing.push(name);
            }
        }
    }
    let mut accept = |place: usize, contents: &Reply| {
        values.insert(missing[place], call.read(Shape::Contents, contents)?);
        Ok(())
    };
    match fill.wait(redis, &mut accept).await? {
        Next::Done => {}
        Next::Failed(_) => return Ok(load_error()),
        Next::Load(places) => {
            let wanted = places.iter().map(|&place| missing[place].as_str()).collect();
            let Ok(answer) =
                fill.while_loading(redis, caller.callback(wanted, call.arguments.first())).await
            else {
                fill.fail(is_shared.then(|| Arc::new(()) as _));
                return Ok(load_error());
            };
            let loaded = |place, value: &Value, ttl| {
                Ok(Loaded { place, contents: call.contents(value)?, ttl })
            };
            let of_key = |pair: &Value| {
                Some(loaded(missing.iter().position(|key| pair[0] == **key)?, &pair[1], None))
            };
            let all: Result<_, Invalid> = match call.row.name {
                "get_or_load" => [loaded(0, &answer, None)].into_iter().collect(),
                "get_or_load_many" => items(&answer).iter().filter_map(of_key).collect(),
                _ => [loaded(0, &answer[0], Some(millis(&answer[1])))].into_iter().collect(),
            };
            fill.store(redis, all?, &mut accept).await?;
        }
    }
    let mut results = call.keys.iter().map(|key| values.get(key).cloned().unwrap_or(none()));
    Ok(if is_many { results.collect() } else { results.next().unwrap() })
}

async fn bill(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let redis = &mut &caller.client.redis;
    let keys = match call.selection() {
        Some(all) => {
            Vec::from_iter(engine::list_keys(redis, &all, Some(Companion::Charges)).await?)
        }
        None => call.keys.clone(),
    };
    let mut charges = 0;
    for key in keys {
        let mut billing =
            engine::Billing::start(redis, &call.untyped(&key), parse(&call.arguments[0])).await?;
        while let Some(due) = billing.due() {
            let charge =
                json!({ "id": due.id(), "key": key, "units": due.units, "unit": due.unit });
            if caller.callback(charge, call.arguments.get(1)).await.is_err() {
                return Ok(load_error());
            }
            billing.confirm(redis).await?;
            charges += 1;
        }
    }
    Ok(charges.into())
}

async fn consume(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let group = REGISTRY.group(call.spec.name, &text(&call.arguments[0])).unwrap();
    let server = (&caller.client.db).into();
    let mut consumer =
        consumer::Consumer::connect(call.spec, call.key(), group, server, Default::default())
            .await?;
    loop {
        let delivery = tokio::select! { next = consumer.next() => next?, () = caller.stop.notified() => break };
        let outcome = match call.event(&delivery.fields) {
            Err(invalid) => consumer::Outcome::Invalid(invalid),
            Ok(event) => match caller.callback(event, None).await {
                Ok(_) => consumer::Outcome::Handled,
                Err(true) => consumer::Outcome::Reject("never".into()),
                Err(false) => consumer::Outcome::Retry("later".into()),
            },
        };
        consumer.finish(delivery.claim, outcome).await;
    }
    consumer.close().await.map(|_| none())
}

async fn subscribe(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let server = (&caller.client.db).into();
    let mut subscriber =
        subscriber::Subscriber::connect(&[call.spec], server, Default::default()).await?;
    let one = || subscriber::Target::Channel(call.spec, call.key().into());
    subscriber
        .subscriptions()
        .subscribe(call.selection().map_or_else(one, subscriber::Target::Selection))
        .await?;
    let mut event = Ok("subscribed".into());
    loop {
        if let Ok(event) = event {
            let _ = caller.callback(event, None).await;
        }
        event = match tokio::select! { event = subscriber.recv() => event, () = caller.stop.notified() => break }
        {
            subscriber::Event::Gap => Ok("gap".into()),
            subscriber::Event::Message { channel, payload, .. } => call
                .read(Shape::Value, &Reply::Bytes(payload))
                .map(|message| json!([channel, message])),
        };
    }
    Ok(none())
}

async fn near(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let connect = async || {
        let (spec, server) = (REGISTRY.near_spec("push").unwrap(), (&caller.client.db).into());
        near_cache::NearCache::connect(spec, "", server, Default::default())
            .await
            .map(|cache| Box::new(cache) as _)
    };
    let cache: &near_cache::NearCache =
        caller.client.near.get_or_try_init(connect).await?.downcast_ref().unwrap();
    let decode = |reply| {
        let value = Arc::new(call.decode(reply)?);
        Ok(near_cache::Decoded { value: Some(value), size: 100 })
    };
    let value = match cache.get(call.key()) {
        Some(held) => held,
        None => cache.fetch(call.spec, call.key(), &decode).await?,
    };
    Ok(value.unwrap().downcast_ref::<Value>().unwrap().clone())
}
