//! Operations: one command or one script, with the decoder of its reply.

mod batch;
mod error;
mod expiry;
mod listing;
mod pages;
pub(crate) mod reply;
pub(crate) mod script;
pub(crate) mod wire;

use std::fmt;
use std::sync::Arc;

use redis::{Arg, Cmd, RedisWrite, Value};

pub use batch::{Batch, Operations, Transaction, batch, transaction};
pub use error::{Error, ErrorKind};
pub(crate) use expiry::Expiry;
pub use expiry::{HasTtl, TtlState};
pub use pages::Pages;
pub(crate) use pages::Paging;
use script::Script;
use wire::{Async, Blocking, Wire, block_on};

use crate::{Invalid, Role, Spec};

/// One command or one script, with the decoder of its reply.
///
/// Nothing is sent until it is run: by itself, or in a [`batch`] or a [`transaction`]. It can be
/// run more than once. An operation whose input is invalid fails without sending anything.
#[must_use = "nothing is sent until the operation is run"]
pub struct Op<T> {
    pub(crate) request: Result<Request, Invalid>,
    pub(crate) decoder: Decoder<T>,
}

#[doc(hidden)]
#[derive(Clone)]
pub struct Request {
    pub(crate) command: Cmd,
    /// Set if the command is an `EVALSHA` of this script.
    pub(crate) script: Option<&'static Script>,
    /// A `GET` for which a key of another structure is as good as missing.
    pub(crate) is_cache_get: bool,
}

#[doc(hidden)]
pub struct Decoder<T> {
    spec: &'static Spec,
    decode: Decode<T>,
}

type Decoded<T> = Result<T, Error>;

enum Decode<T> {
    Plain(fn(Value) -> Decoded<T>),
    /// What a cache gives in place of an invalid value.
    OrMiss(fn(Value) -> Decoded<T>, fn() -> T),
    /// It is given a failure too, which it may turn into a miss.
    Closure(Arc<dyn Fn(Decoded<Value>) -> Decoded<T> + Send + Sync>),
}

impl<T> Op<T> {
    #[inline]
    pub(crate) fn new(
        spec: &'static Spec,
        request: Result<Request, Invalid>,
        decode: fn(Value) -> Decoded<T>,
    ) -> Self {
        Self { request, decoder: Decoder { spec, decode: Decode::Plain(decode) } }
    }

    /// A read. For a cache, what is invalid is logged and reads as nothing.
    #[inline]
    pub(crate) fn read(
        spec: &'static Spec,
        request: Result<Request, Invalid>,
        decode: fn(Value) -> Decoded<T>,
    ) -> Self
    where
        T: Default,
    {
        Self { request, decoder: Decoder { spec, decode: Decode::OrMiss(decode, T::default) } }
    }

    pub(crate) fn with(
        spec: &'static Spec,
        request: Result<Request, Invalid>,
        decode: impl Fn(Decoded<Value>) -> Decoded<T> + Send + Sync + 'static,
    ) -> Self {
        Self { request, decoder: Decoder { spec, decode: Decode::Closure(Arc::new(decode)) } }
    }

    /// Runs the operation on any async connection of the `redis` crate.
    pub async fn run(&self, redis: &mut impl redis::aio::ConnectionLike) -> Result<T, Error> {
        self.run_on(&mut Async(redis)).await
    }

    /// Runs the operation on any blocking connection of the `redis` crate.
    pub fn run_blocking(&self, redis: &mut impl redis::ConnectionLike) -> Result<T, Error> {
        block_on(self.run_on(&mut Blocking(redis)))
    }

    pub(crate) async fn run_on(&self, wire: &mut impl Wire) -> Result<T, Error> {
        let reply = match &self.request {
            Ok(request) => request.send(wire).await,
            Err(invalid) => Err(Error::refused(invalid.clone())),
        };
        self.decoder.finish(reply)
    }
}

impl<T> Decoder<T> {
    #[inline]
    pub(crate) fn finish(&self, reply: Result<Value, Error>) -> Result<T, Error> {
        let reply = reply.and_then(reply::unless_error);
        let named = |error: Error| error.of(self.spec);
        match &self.decode {
            Decode::Plain(decode) => reply.and_then(decode).map_err(named),
            Decode::Closure(decode) => decode(reply).map_err(named),
            Decode::OrMiss(decode, nothing) => {
                reply.and_then(decode).or_else(|error| miss(self.spec, error).map(|()| nothing()))
            }
        }
    }
}

/// Passes an error on, unless it is about what a cache holds. That is only logged.
#[cold]
pub(crate) fn miss(spec: &'static Spec, error: Error) -> Result<(), Error> {
    let error = error.of(spec);
    if spec.role != Role::Cache
        || !matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::WrongStructure)
    {
        return Err(error);
    }
    tracing::warn!(entry = spec.name, %error, "an invalid cached value counts as a miss");
    Ok(())
}

/// A command whose arguments are all keys.
pub(crate) fn on_keys<'a>(name: &str, keys: impl Iterator<Item = &'a [u8]>) -> Cmd {
    let count = keys.size_hint().0 + 1;
    let mut command = Cmd::with_capacity(count, count * 32);
    command.arg(name);
    keys.for_each(|key| command.write_arg(key));
    command
}

impl Request {
    /// A command on one key, with room for `more` bytes of further arguments.
    #[inline]
    pub(crate) fn new(name: &str, key: &str, more: usize) -> Self {
        let mut command = Cmd::with_capacity(6, name.len() + key.len() + more + 24);
        command.arg(name).arg(key);
        Self { command, script: None, is_cache_get: false }
    }

    #[inline]
    pub(crate) fn arg(mut self, argument: impl redis::ToRedisArgs) -> Self {
        self.command.arg(argument);
        self
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &[u8]> {
        self.command.args_iter().filter_map(|argument| {
            if let Arg::Simple(bytes) = argument { Some(bytes) } else { None }
        })
    }

    /// The key that decides the cluster slot.
    pub(crate) fn key(&self) -> &[u8] {
        self.arguments().nth(if self.script.is_some() { 3 } else { 1 }).unwrap_or_default()
    }

    /// The same request, for a server that may not have the script.
    pub(crate) fn with_source(&self) -> Cmd {
        let Some(script) = self.script else { return self.command.clone() };
        let mut command = redis::cmd(if script.is_read_only { "EVAL_RO" } else { "EVAL" });
        command.arg(script.source);
        for argument in self.arguments().skip(2) {
            command.arg(argument);
        }
        command
    }

    pub(crate) async fn send(&self, wire: &mut impl Wire) -> Result<Value, Error> {
        let reply = wire.command(&self.command).await;
        if self.script.is_some() && script::is_missing(&reply) {
            return Ok(wire.command(&self.with_source()).await?);
        }
        Ok(reply?)
    }
}

impl<T> Clone for Op<T> {
    fn clone(&self) -> Self {
        let decode = match &self.decoder.decode {
            Decode::Plain(decode) => Decode::Plain(*decode),
            Decode::OrMiss(decode, nothing) => Decode::OrMiss(*decode, *nothing),
            Decode::Closure(decode) => Decode::Closure(Arc::clone(decode)),
        };
        Self { request: self.request.clone(), decoder: Decoder { spec: self.decoder.spec, decode } }
    }
}

/// Shows neither the key nor the value.
impl<T> fmt::Debug for Op<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Op").field("entry", &self.decoder.spec.name).finish_non_exhaustive()
    }
}
