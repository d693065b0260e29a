//! Many operations in one round trip.

use std::any::Any;
use std::collections::BTreeMap;
use std::vec;

use futures_util::future::join_all;
use redis::cluster_async::ClusterConnection;
use redis::{Pipeline, ServerErrorKind, Value};

use super::wire::{Async, Blocking, Wire, block_on};
use super::{Decoder, Error, ErrorKind, Op, Request, on_keys, reply, script};
use crate::Invalid;
use crate::key::slot;

type Reply = Result<Value, Error>;

/// What a [`batch`] or a [`transaction`] takes: an operation, or a `Vec` or a tuple of these.
pub trait Operations {
    /// The same shape, with a `Result` in place of each operation.
    type Results;
    #[doc(hidden)]
    type Decoders;

    #[doc(hidden)]
    fn split(self, requests: &mut Vec<Result<Request, Invalid>>) -> Self::Decoders;

    #[doc(hidden)]
    fn join(decoders: Self::Decoders, replies: &mut vec::IntoIter<Reply>) -> Self::Results;
}

impl<T> Operations for Op<T> {
    type Results = Result<T, Error>;
    type Decoders = Decoder<T>;

    fn split(self, requests: &mut Vec<Result<Request, Invalid>>) -> Decoder<T> {
        requests.push(self.request);
        self.decoder
    }

    fn join(decoder: Decoder<T>, replies: &mut vec::IntoIter<Reply>) -> Self::Results {
        decoder.finish(replies.next().unwrap_or_else(|| Err(Error::unexpected())))
    }
}

impl<O: Operations> Operations for Vec<O> {
    type Results = Vec<O::Results>;
    type Decoders = Vec<O::Decoders>;

    fn split(self, requests: &mut Vec<Result<Request, Invalid>>) -> Self::Decoders {
        requests.reserve(self.len());
        self.into_iter().map(|operation| operation.split(requests)).collect()
    }

    fn join(decoders: Self::Decoders, replies: &mut vec::IntoIter<Reply>) -> Self::Results {
        decoders.into_iter().map(|decoder| O::join(decoder, replies)).collect()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Operations, $($rest: Operations),*> Operations for ($first, $($rest),*) {
            type Results = ($first::Results, $($rest::Results),*);
            type Decoders = ($first::Decoders, $($rest::Decoders),*);

            fn split(self, requests: &mut Vec<Result<Request, Invalid>>) -> Self::Decoders {
                let ($first, $($rest),*) = self;
                ($first.split(requests), $($rest.split(requests)),*)
            }

            fn join(decoders: Self::Decoders, replies: &mut vec::IntoIter<Reply>) -> Self::Results {
                let ($first, $($rest),*) = decoders;
                ($first::join($first, replies), $($rest::join($rest, replies)),*)
            }
        }

        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);

/// Operations that are sent together, each with a result of its own.
#[must_use = "nothing is sent until the batch is run"]
#[derive(Debug, Clone)]
pub struct Batch<O>(O);

/// Sends a tuple or a `Vec` of operations together. They may be of any types and in any cluster
/// slots. Those in one slot run in order, and one that fails does not stop the others.
pub fn batch<O: Operations>(operations: O) -> Batch<O> {
    Batch(operations)
}

impl<O: Operations> Batch<O> {
    /// Runs the batch on an async connection.
    pub async fn run(self, redis: &mut (impl redis::aio::ConnectionLike + 'static)) -> O::Results {
        let (decoders, requests, refusals) = self.split();
        // Only the cluster connection itself can be cloned to serve all slots at once.
        let replies = match (redis as &mut dyn Any).downcast_ref::<ClusterConnection>().cloned() {
            Some(cluster) => {
                let send =
                    |requests| async { send_all(&mut Async(&mut cluster.clone()), requests).await };
                let (places, groups): (Vec<_>, Vec<_>) = by_slot(requests).unzip();
                in_order(
                    places.concat(),
                    join_all(groups.into_iter().map(send)).await.into_iter().flatten(),
                )
            }
            None => send_all(&mut Async(redis), requests).await,
        };
        Self::join(decoders, replies, refusals)
    }

    /// Runs the batch on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl redis::ConnectionLike) -> O::Results {
        block_on(self.run_on(&mut Blocking(redis)))
    }

    pub(crate) async fn run_on(self, wire: &mut impl Wire) -> O::Results {
        let (decoders, requests, refusals) = self.split();
        Self::join(decoders, send_all(wire, requests).await, refusals)
    }

    /// Gives the valid requests, and the place of each invalid one.
    fn split(self) -> (O::Decoders, Vec<Request>, Vec<(usize, Invalid)>) {
        let (mut requests, mut refusals) = (Vec::new(), Vec::new());
        let decoders = self.0.split(&mut requests);
        let valid = requests.into_iter().enumerate();
        let valid = valid.filter_map(|(place, request)| {
            request.map_err(|invalid| refusals.push((place, invalid))).ok()
        });
        (decoders, valid.collect(), refusals)
    }

    fn join(
        decoders: O::Decoders,
        mut replies: Vec<Reply>,
        refusals: Vec<(usize, Invalid)>,
    ) -> O::Results {
        if !refusals.is_empty() {
            let mut sent = replies.into_iter();
            replies = Vec::new();
            for (place, invalid) in refusals {
                replies.extend(sent.by_ref().take(place.saturating_sub(replies.len())));
                replies.push(Err(Error::refused(invalid)));
            }
            replies.extend(sent);
        }
        O::join(decoders, &mut replies.into_iter())
    }
}

/// Each slot's requests, with their places.
fn by_slot(requests: Vec<Request>) -> impl Iterator<Item = (Vec<usize>, Vec<Request>)> {
    let mut groups = BTreeMap::<u16, (Vec<usize>, Vec<Request>)>::new();
    for (place, request) in requests.into_iter().enumerate() {
        groups.entry(slot(request.key())).or_default().extend([(place, request)]);
    }
    groups.into_values()
}

fn in_order(places: Vec<usize>, replies: impl Iterator<Item = Reply>) -> Vec<Reply> {
    let mut placed: Vec<_> = places.into_iter().zip(replies).collect();
    placed.sort_unstable_by_key(|&(place, _)| place);
    placed.into_iter().map(|(_, reply)| reply).collect()
}

/// The first call of each script carries its source, so the later ones find it on the server.
fn pipeline_of(requests: Vec<Request>) -> (Pipeline, Vec<Option<&'static script::Script>>) {
    let mut pipeline = Pipeline::with_capacity(requests.len());
    let scripts: Vec<_> = requests.iter().map(|request| request.script).collect();
    let mut loaded = Vec::new();
    for request in requests {
        match request
            .script
            .filter(|&script| !loaded.iter().any(|&known| std::ptr::eq(known, script)))
        {
            Some(script) => {
                loaded.push(script);
                pipeline.add_command(request.with_source())
            }
            None => pipeline.add_command(request.command),
        };
    }
    (pipeline, scripts)
}

/// Reads of caches cost the server less as one `MGET`. If that is refused, each gets its own answer.
async fn as_one_read(wire: &mut impl Wire, requests: &[Request]) -> Option<Vec<Reply>> {
    if !requests.iter().all(|request| request.is_cache_get) {
        return None;
    }
    match wire.command(&on_keys("MGET", requests.iter().map(Request::key))).await {
        Ok(Value::Array(values)) if values.len() == requests.len() => {
            Some(values.into_iter().map(Ok).collect())
        }
        Err(error) if error.code().is_none() => Some(vec![Err(error.into()); requests.len()]),
        _ => None,
    }
}

async fn send_all(wire: &mut impl Wire, requests: Vec<Request>) -> Vec<Reply> {
    if requests.len() <= 1 || !wire.may_mix_slots() {
        return send_each(wire, requests).await;
    }
    if let Some(replies) = as_one_read(wire, &requests).await {
        return replies;
    }
    let (pipeline, scripts) = pipeline_of(requests);
    let commands: Vec<_> = pipeline.cmd_iter().collect();
    let request = |place: usize| Request {
        command: commands[place].clone(),
        script: scripts[place],
        is_cache_get: false,
    };
    let values = match wire.pipeline(&pipeline).await {
        Ok(values) if values.len() == scripts.len() => values,
        // A cluster connection behind a wrapper has refused before sending anything.
        Err(error) if error.kind() == redis::ErrorKind::Server(ServerErrorKind::CrossSlot) => {
            return send_each(wire, (0..scripts.len()).map(request).collect()).await;
        }
        failed => {
            return vec![
                Err(failed.err().map_or_else(Error::unexpected, Error::from));
                scripts.len()
            ];
        }
    };
    let mut replies = Vec::with_capacity(values.len());
    for (place, value) in values.into_iter().enumerate() {
        let reply = Ok(value);
        // Someone flushed the scripts in the middle of the pipeline.
        replies.push(match script::is_missing(&reply).then(|| request(place)) {
            Some(request) => request.send(wire).await,
            None => reply.map_err(Error::from),
        });
    }
    replies
}

async fn send_each(wire: &mut impl Wire, requests: Vec<Request>) -> Vec<Reply> {
    let mut replies = Vec::with_capacity(requests.len());
    for request in requests {
        replies.push(request.send(wire).await);
    }
    replies
}

/// Operations that run with nothing in between, as `MULTI` and `EXEC`.
#[must_use = "nothing is sent until the transaction is run"]
#[derive(Debug, Clone)]
pub struct Transaction<O> {
    operations: O,
    one_slot: bool,
}

/// Runs a tuple or a `Vec` of operations with nothing in between.
///
/// Nothing is sent if one has invalid input, or if their keys are in different cluster slots. Redis
/// does not roll back, so one that fails on the server does not undo the others.
pub fn transaction<O: Operations>(operations: O) -> Transaction<O> {
    Transaction { operations, one_slot: true }
}

impl<O: Operations> Transaction<O> {
    /// Allows keys in different slots, for a program that will never run on a cluster.
    pub fn on_one_server(self) -> Self {
        Self { one_slot: false, ..self }
    }

    /// Runs the transaction on an async connection.
    pub async fn run(
        self,
        redis: &mut impl redis::aio::ConnectionLike,
    ) -> Result<O::Results, Error> {
        self.run_on(&mut Async(redis)).await
    }

    /// Runs the transaction on a blocking connection.
    pub fn run_blocking(self, redis: &mut impl redis::ConnectionLike) -> Result<O::Results, Error> {
        block_on(self.run_on(&mut Blocking(redis)))
    }

    async fn run_on(self, wire: &mut impl Wire) -> Result<O::Results, Error> {
        let mut requests = Vec::new();
        let decoders = self.operations.split(&mut requests);
        let requests = requests.into_iter().collect::<Result<Vec<_>, _>>()?;
        let one_slot = self.one_slot || !wire.may_mix_slots();
        if one_slot && requests.windows(2).any(|pair| slot(pair[0].key()) != slot(pair[1].key())) {
            return Err(Error::stated(
                ErrorKind::CrossSlot,
                "a transaction's keys must share a cluster slot; give them one hash tag",
            ));
        }
        let mut replies = Vec::new();
        if !requests.is_empty() {
            let executed = wire
                .pipeline(pipeline_of(requests).0.atomic())
                .await?
                .pop()
                .ok_or_else(Error::unexpected)?;
            replies = reply::list(reply::unless_error(executed)?)?.into_iter().map(Ok).collect();
        }
        Ok(O::join(decoders, &mut replies.into_iter()))
    }
}
