//! Makes a call through the engine, for a registry that is read at run time.
//!
//! Only an operation of several steps has code here.

use std::any::TypeId;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::vec;

use futures_util::future::LocalBoxFuture;
use keyplan_runtime::v3::catalogue::{Param, Shape};
use keyplan_runtime::v3::engine::cache_fill::{self, CacheFill, Loaded, Next, Sharing};
use keyplan_runtime::v3::engine::{
    self, Argument, Counter, Plan, Sent, consumer, near_cache, subscriber,
};
use keyplan_runtime::v3::key::Companion;
use keyplan_runtime::{Connection, Error, Invalid, Reply};
use serde_json::{Value, json};

use crate::call::*;
use crate::play::Caller;
use crate::read::{items, millis, parse, text};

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

    fn result(&self, outcomes: &mut vec::IntoIter<Sent>) -> Value {
        let result = self.0.finish(outcomes.next().unwrap(), &|reply| self.1.decode(reply));
        result.unwrap_or_else(describe)
    }
}

pub fn prepare(call: Rc<Call>, caller: Rc<Caller>) -> Prepared {
    let has_steps = ["near", "or_load"].iter().any(|setting| call.setting(setting).is_some())
        || ["get_", "subscribe", "keys", "bill", "consumer", "hold", "update"]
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
        "hold" => hold(call, caller).await,
        "update" => update(call, caller).await,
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
            Ok(Some(value)) => {
                redis.counters().add(call.spec, Counter::Hits, 1);
                values.insert(name, value);
            }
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
            let answer =
                fill.while_loading(redis, caller.callback(wanted, call.arguments.first())).await;
            if let Ok(answer) = answer {
                fill.store(redis, loaded(call, &missing, &answer)?, &mut accept).await?;
            } else if !fill.fail(redis, is_shared.then(|| Arc::new(()) as _), &mut accept).await {
                return Ok(load_error());
            }
        }
    }
    let mut results = call.keys.iter().map(|key| values.get(key).cloned().unwrap_or(none()));
    Ok(if is_many { results.collect() } else { results.next().unwrap() })
}

/// What a loader's answer has for the missing keys.
fn loaded(call: &Call, missing: &[&String], answer: &Value) -> Result<Vec<Loaded>, Invalid> {
    let one =
        |place, value: &Value, ttl| Ok(Loaded { place, contents: call.contents(value)?, ttl });
    let of_key =
        |pair: &Value| Some(one(missing.iter().position(|key| pair[0] == **key)?, &pair[1], None));
    match call.row.name {
        "get_or_load" => [one(0, answer, None)].into_iter().collect(),
        "get_or_load_many" => items(answer).iter().filter_map(of_key).collect(),
        _ => [one(0, &answer[0], Some(millis(&answer[1])))].into_iter().collect(),
    }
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

async fn hold(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let (redis, wait) = (&mut &caller.client.redis, millis(&call.arguments[0]));
    let Some(lock) = engine::HeldLock::acquire(redis, &call.untyped(call.key()), wait).await?
    else {
        return Ok("busy".into());
    };
    let answer = tokio::select! {
        () = lock.keep(redis) => return Ok("lost".into()),
        answer = caller.callback(lock.fence().into(), call.arguments.get(1)) => answer,
    };
    Ok(if lock.release(redis).await { answer.unwrap_or(load_error()) } else { "lost".into() })
}

async fn update(call: &Call, caller: &Caller) -> Result<Value, Error> {
    let redis = &mut &caller.client.redis;
    let mut update = engine::Update::new(call.untyped(call.key()));
    let shape = match call.row.params[0] {
        Param::Record => Shape::Optional(&Shape::Record),
        _ => Shape::Optional(&Shape::Value),
    };
    loop {
        let old = call.read(shape, &update.read(redis).await?.unwrap_or_default())?;
        let Ok(new) = caller.callback(old, call.arguments.first()).await else {
            return Ok(load_error());
        };
        if update.write(redis, call.argument(call.row.params[0], Some(&new))?).await? {
            return Ok(new);
        }
    }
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
                Err(word) if word == "reject" => consumer::Outcome::Reject("never".into()),
                Err(word) if word == "postpone" => {
                    consumer::Outcome::RetryAfter(POSTPONEMENT, "later".into())
                }
                Err(_) => consumer::Outcome::Retry("later".into()),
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
        None => cache.fetch(call.untyped(call.key()), &decode).await?,
    };
    Ok(value.unwrap().downcast_ref::<Value>().unwrap().clone())
}
