//! Calls of the scripts that a registry declares.

use std::borrow::Borrow;
use std::ops::Deref;
use std::{fmt, vec};

use super::batch::Operations;
use super::op::Op;
use crate::engine::{self, DeclaredScript, Plan, ScriptCall, Sent};
use crate::schema::codec::{Codec, Decode, List, Returned, Shape, Writer};
use crate::transport::BlockingConnection;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Connection, Reply};
use crate::{Entry, Error, Invalid, Key};

/// A call of a declared script, which returns a `T`.
///
/// It runs by itself, or in a [`batch`](crate::batch) or a [`transaction`](crate::transaction).
/// Nothing is sent if an argument is invalid, or if its keys are in different cluster slots and the
/// registry does not say `cluster: false`.
#[must_use = "nothing is sent until the operation is run"]
pub struct ScriptOp<T>(Op<T>);

impl<T> ScriptOp<T> {
    /// Runs the script on `&db`, or on an async connection.
    pub async fn run(&self, redis: impl Connection) -> Result<T, Error> {
        self.0.run(redis).await
    }

    /// Runs the script on a blocking connection.
    pub fn run_blocking(&self, redis: &mut impl BlockingConnection) -> Result<T, Error> {
        self.0.run_blocking(redis)
    }
}

impl<T> Operations for ScriptOp<T> {
    type Results = Result<T, Error>;
    type Values = T;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        self.0.plans(plans);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Self::Results {
        self.0.results(outcomes)
    }

    fn values(results: Self::Results) -> Self::Results {
        results
    }
}

impl<T> Clone for ScriptOp<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Shows neither a key nor an argument.
impl<T> fmt::Debug for ScriptOp<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScriptOp").field(&self.0.plan.spec.name).finish()
    }
}

/// A key of the entry `E` that a script may write: one whose TTL is settled.
#[diagnostic::on_unimplemented(
    message = "the script writes a key of `{E}`, and the caller sets that entry's TTL",
    label = "pass `&key.with_ttl(duration)`"
)]
pub trait WithTtl<E> {
    #[doc(hidden)]
    fn untyped_key(&self) -> engine::Key<'_>;
}

#[diagnostic::do_not_recommend]
impl<E: Entry, K: 'static, T: HasTtl> WithTtl<E> for Key<E, K, T> {
    fn untyped_key(&self) -> engine::Key<'_> {
        self.untyped()
    }
}

#[diagnostic::do_not_recommend]
impl<E: Entry + Deref<Target = Key<E, K, T>>, K: 'static, T: HasTtl> WithTtl<E> for E {
    fn untyped_key(&self) -> engine::Key<'_> {
        self.untyped()
    }
}

impl DeclaredScript {
    /// Starts a call from generated code.
    #[inline]
    pub fn keys<'a>(&'static self) -> ScriptKeys<'a> {
        ScriptKeys { declared: self, keys: Vec::new() }
    }
}

/// A call that is being given its keys.
#[derive(Debug)]
pub struct ScriptKeys<'a> {
    declared: &'static DeclaredScript,
    keys: Vec<(engine::Key<'a>, bool)>,
}

impl<'a> ScriptKeys<'a> {
    /// Adds keys that the script only reads.
    #[inline]
    pub fn read<E: Entry + Deref<Target = Key<E, K, T>>, K: 'a, T: TtlState>(
        mut self,
        keys: impl IntoIterator<Item = &'a E>,
    ) -> Self {
        self.keys.extend(keys.into_iter().map(|key| (key.untyped(), false)));
        self
    }

    /// Adds keys that it may write.
    #[inline]
    pub fn written<E, W: WithTtl<E> + 'a>(mut self, keys: impl IntoIterator<Item = &'a W>) -> Self {
        self.keys.extend(keys.into_iter().map(|key| (key.untyped_key(), true)));
        self
    }

    /// Goes on to the arguments.
    #[inline]
    pub fn args(self) -> ScriptArgs<'a> {
        ScriptArgs(self.declared.call(self.keys))
    }
}

/// A call that is being given its arguments.
#[derive(Debug)]
pub struct ScriptArgs<'a>(ScriptCall<'a>);

impl ScriptArgs<'_> {
    /// Adds one argument. `None` is the empty string.
    #[inline]
    pub fn one<C: Codec>(self, name: &str, codec: C, value: Option<&C::Input>) -> Self {
        match value {
            Some(value) => self.add(&codec, value, |error| error.in_field(name)),
            None => Self(self.0.arg(Ok(b""))),
        }
    }

    /// Adds an argument for each item of a list.
    pub fn each<C: Codec>(self, name: &str, codec: List<C>, items: &[C::Value]) -> Self {
        let codec = match codec.item_codec(items.len()) {
            Ok(codec) => codec,
            Err(error) => return Self(self.0.arg(Err(error.in_field(name)))),
        };
        items.iter().enumerate().fold(self, |call, (index, item)| {
            call.add(codec, item.borrow(), |error| error.at_index(index).in_field(name))
        })
    }

    #[inline]
    fn add<C: Codec>(
        self,
        codec: &C,
        value: &C::Input,
        at: impl FnOnce(Invalid) -> Invalid,
    ) -> Self {
        let mut out = Writer::new();
        let written = codec.write_plain(value, &mut out).map_err(at);
        Self(self.0.arg(written.map(|()| out.as_bytes())))
    }

    /// Finishes the call. `read` validates the result.
    #[inline]
    pub fn returns<T>(self, read: fn(Reply) -> Result<T, Error>) -> ScriptOp<T> {
        ScriptOp(Op::new(self.0.plan(), read))
    }
}

/// Validates a script's result.
#[inline]
pub fn returned<C: Decode>(codec: C, reply: &Reply) -> Result<C::Value, Error> {
    codec.read_returned(reply).map_err(Error::returned)
}

impl Returned for Reply {
    #[inline]
    fn shape(&self) -> Shape<'_, Self> {
        match self {
            Self::Nil => Shape::Nil,
            Self::Int(number) => Shape::Int(*number),
            Self::Bytes(bytes) => Shape::Text(bytes),
            Self::Array(items) => Shape::Array(items),
            Self::Error(_) => Shape::Error,
        }
    }
}
