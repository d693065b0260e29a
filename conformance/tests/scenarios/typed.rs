//! Makes a call through generated code. `build/calls.rs` writes an arm for each entry and row.

use std::any::Any;
use std::borrow::Borrow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;
use std::vec;

use futures_util::future::LocalBoxFuture;
use keyplan_conformance::roles::*;
use keyplan_runtime::codec::Decode;
use keyplan_runtime::v3::engine::{Plan, Sent};
use keyplan_runtime::*;
use serde_json::{Value, json};

use crate::call::*;
use crate::play::Caller;
use crate::read::{items, millis, parse, text};

include!(concat!(env!("OUT_DIR"), "/calls.rs"));

thread_local! {
    static LAST_READ: RefCell<Box<dyn Any>> = RefCell::new(Box::new(()));
}

fn last_read<E: v3::Members<Member: Clone>>() -> E::Member {
    LAST_READ.with_borrow(|member| member.downcast_ref::<E::Member>().unwrap().clone())
}

/// No codec reads what is invalid, or tells JSON's `null` from `None`, so those are made by hand.
fn decode<V: 'static>(codec: impl Decode<Value = V>, given: &Value) -> V {
    let by_hand: Box<dyn Any> = match codec.decode_json(given.to_string().as_bytes()) {
        _ if given.get("json").is_some() => Box::new(text(&given["json"]).parse::<Json>().ok()),
        Ok(value) => return value,
        Err(_) => Box::new(Profile { name: text(&given["name"]), age: None, visits: 1 }),
    };
    *by_hand.downcast().unwrap()
}

fn value<E: Stored>(given: &Value) -> E::Value {
    decode(E::codec(), given)
}

fn record<E: Spread>(given: &Value) -> E::Value {
    decode(E::codec(), given)
}

fn values<E: Stored>(given: &Value) -> Vec<E::Value> {
    items(given).iter().map(value::<E>).collect()
}

fn scored<E: Stored>(given: &Value) -> Vec<(E::Value, f64)> {
    items(given).iter().map(|pair| (value::<E>(&pair[0]), parse(&pair[1]))).collect()
}

fn map<E: Stored>(given: &Value) -> BTreeMap<String, E::Value> {
    items(given).iter().map(|pair| (text(&pair[0]), value::<E>(&pair[1]))).collect()
}

fn field_value<E, V: serde::de::DeserializeOwned, I: ?Sized>(
    _: Field<E, V, I>,
    given: &Value,
) -> V {
    serde_json::from_value(if given == "none" { Value::Null } else { given.clone() }).unwrap()
}

/// A result as the scenarios write it.
pub trait Plain: Sized {
    fn plain(self) -> Value;

    /// The same where the value is known to be there, so that `None` is JSON's `null`.
    fn present(self) -> Value {
        self.plain()
    }
}

macro_rules! plain {
    ($([$($parameters:tt)*] $type:ty => |$own:ident| $value:expr;)*) => {$(
        impl<$($parameters)*> Plain for $type {
            fn plain(self) -> Value {
                let $own = self;
                $value
            }
        }
    )*};
}

macro_rules! as_json {
    ($($type:ty)*) => { plain! { $([] $type => |own| json!(own);)* } };
}

as_json!(Value bool u8 i8 u32 u64 i64 f64 String Profile Note Job Basket Json);

plain! {
    [] () => |_unit| none();
    [] Uuid => |id| id.to_string().into();
    [] StreamId => |id| id.to_string().into();
    [] Timestamp => |time| (time.as_millisecond() as f64 / 1000.0).into();
    [] Duration => |time| json!(time.as_millis());
    [] Error => |error| describe(error);
    [] Invalid => |invalid| describe_event(invalid);
    [] Backlog => |own| json!({
        "lag": own.lag, "pending": own.pending, "dead_letters": own.dead_letters, "oldest_age": own.oldest_age.plain(),
    });
    [] Taken => |own| json!({ "allowed": own.allowed, "remaining": own.remaining, "retry_after": own.retry_after.plain() });
    [] Failed => |own| own.0;
    [] Held<Result<Value, String>> => |held| match held {
        Held::Done(answer) => answer.unwrap_or(load_error()),
        Held::Busy => "busy".into(),
        Held::Lost => "lost".into(),
    };
    [] Added => |own| json!({ "total": own.total, "accepted": own.accepted, "replayed": own.replayed });
    [] Subtracted => |own| json!({ "total": own.total, "taken": own.taken, "replayed": own.replayed });
    [] Settled => |own| json!({ "units": own.units, "remainder": own.remainder, "replayed": own.replayed });
    [] Reset => |own| json!({ "previous": own.previous, "replayed": own.replayed });
    [E] LoadError<E> => |error| if let LoadError::Cache(error) = error { describe(error) } else { load_error() };
    [E] BillError<E> => |error| if let BillError::Redis(error) = error { describe(error) } else { load_error() };
    [E: ToString] Charge<E> => |own| json!({ "id": own.id, "key": own.key.to_string(), "units": own.units, "unit": own.unit });
    [V: Plain] DeadLetter<V> => |own| json!({
        "id": own.id.plain(), "group": own.group, "attempts": own.attempts, "reason": own.reason, "event": own.event.plain(),
    });
    [V: Plain + Clone] std::sync::Arc<V> => |held| V::clone(&held).plain();
    [V: Plain] Vec<V> => |all| all.into_iter().map(V::plain).collect();
    [V: Plain] BTreeMap<String, V> => |all| all.into_iter().map(Plain::plain).collect();
    [A: Plain, B: Plain] (A, B) => |pair| json!([pair.0.plain(), pair.1.plain()]);
    [V: Plain, E: Plain] Result<V, E> => |result| result.map_or_else(E::plain, V::plain);
    [V: Plain + Clone + 'static] Member<V> => |member| {
        LAST_READ.set(Box::new(member.clone()));
        member.into_inner().plain()
    };
}

impl<V: Plain> Plain for Option<V> {
    fn plain(self) -> Value {
        self.map_or(none(), V::present)
    }

    fn present(self) -> Value {
        self.map_or(Value::Null, V::present)
    }
}

/// The error of an `update`, whether that is keyplan's or the callback's.
struct Failed(Value);

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self(describe(error))
    }
}

/// An operation, with what turns its result into plain data.
struct Typed<O, T>(O, fn(Result<T, Error>) -> Value);

macro_rules! runnable {
    ($([$($parameters:tt)*] $type:ty;)*) => {$(
        impl<$($parameters)*> Runnable for Typed<$type, T> {
            fn run<'a>(&'a self, caller: &'a Caller) -> LocalBoxFuture<'a, Value> {
                Box::pin(async { self.1(self.0.run(&caller.client.redis).await) })
            }

            fn add_plan<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
                self.0.plans(plans);
            }

            fn result(&self, outcomes: &mut vec::IntoIter<Sent>) -> Value {
                self.1(self.0.results(outcomes))
            }
        }
    )*};
}

runnable! {
    [T] Op<T>;
    [E, T] MeterOp<E, T>;
}

fn one_shot<O: Operations<Values = T> + 'static, T: Plain + 'static>(operation: O) -> Prepared
where
    Typed<O, T>: Runnable,
{
    Prepared::OneShot(OneShot(Rc::new(Typed(operation, Plain::plain))))
}

/// A field that is `None` is one that the hash lacks.
fn field<V: Plain + 'static>(operation: Op<Option<V>>) -> Prepared {
    let plain =
        |result: Result<Option<V>, Error>| result.map(|own| own.map_or(none(), V::plain)).plain();
    Prepared::OneShot(OneShot(Rc::new(Typed(operation, plain))))
}

fn pages<T: Plain + 'static>(mut pages: Pages<T>, call: &Call, caller: Rc<Caller>) -> Prepared {
    let is_paged = call.setting("paged").is_some();
    long(async move {
        if !is_paged {
            return pages.run(&caller.client.redis).await.plain();
        }
        let mut all = Vec::new();
        while let Some(page) = pages.next(&caller.client.redis).await.unwrap().map(Plain::plain) {
            all.extend_from_slice(items(&page));
            let _ = caller.callback(page, None).await;
        }
        all.into()
    })
}

fn waiting<T: Plain + 'static>(pop: WaitingPop<T>, caller: Rc<Caller>) -> Prepared {
    long(async move {
        tokio::select! { item = pop.run(&caller.client.redis) => item.plain(), () = caller.stop.notified() => none() }
    })
}

fn add<E: 'static>(add: MeterOp<E, Added>, call: Rc<Call>, caller: Rc<Caller>) -> Prepared {
    let Some(given) = call.setting("or_load").cloned() else { return one_shot(add) };
    long(async move {
        let load =
            async || caller.callback(none(), given.get(0)).await.map(|start| parse::<u64>(&start));
        add.or_load(load).run(&caller.client.redis).await.plain()
    })
}

async fn consume<E: Spread<Value: Plain>>(consumer: Consumer<E>, caller: Rc<Caller>) -> Value {
    let handle = |_, event: E::Value| {
        let failure = |word: String| match &*word {
            "reject" => Failure::Reject("never".into()),
            "postpone" => Failure::RetryAfter(POSTPONEMENT, "later".into()),
            _ => Failure::Retry("later".into()),
        };
        let caller = &caller;
        async move { caller.callback(event.plain(), None).await.map(drop).map_err(failure) }
    };
    consumer.run(caller.stop.notified(), handle).await.map(drop).plain()
}

async fn listen<C>(mut subscriber: Subscriber<C>, caller: Rc<Caller>) -> Value
where
    C: v3::Channels<Message: Plain> + ToString,
{
    let mut event = "subscribed".into();
    loop {
        let _ = caller.callback(event, None).await;
        event = match tokio::select! { event = subscriber.recv() => event, () = caller.stop.notified() => break }
        {
            Event::Message { channel, message } => json!([channel.to_string(), message.plain()]),
            Event::Gap => "gap".into(),
        };
    }
    none()
}

async fn near(caller: &Caller) -> &PushCache {
    let connect =
        async || Box::new(PushCache::connect(&caller.client.db).await.unwrap()) as Box<dyn Any>;
    caller.client.near.get_or_init(connect).await.downcast_ref().unwrap()
}

fn keys<E: std::str::FromStr<Err = Invalid>>(call: &Call) -> Vec<E> {
    call.keys.iter().map(|key| key.parse().unwrap()).collect()
}

fn names(keys: &[impl ToString]) -> Value {
    keys.iter().map(ToString::to_string).collect()
}
