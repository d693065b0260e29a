//! Calls of the scripts that a registry declares.

use std::borrow::Borrow;
use std::ops::Deref;
use std::{fmt, vec};

use super::batch::Operations;
use super::expiry::Expiry;
use super::op::Op;
use super::plan::Plan;
use crate::catalogue::table::SCRIPT;
use crate::schema::codec::{Codec, Decode, Returned, Shape, Writer};
use crate::transport::BlockingConnection;
use crate::typed::key::slot;
use crate::typed::kind::Kind;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::exchange::Outcome;
use crate::wire::script::Script;
use crate::wire::{Command, Connection, Reply};
use crate::{Entry, Error, Invalid, Key, Role, Spec};

/// A call of a declared script, which returns a `T`.
///
/// It runs by itself, or in a [`batch`](crate::batch) or a [`transaction`](crate::transaction).
/// Nothing is sent if an argument is invalid, or if its keys are in different cluster slots.
#[must_use = "nothing is sent until the operation is run"]
pub struct ScriptOp<T>(Op<T>);

impl<T> ScriptOp<T> {
    /// Allows keys in different slots, for a program that will never run on a cluster.
    pub fn on_one_server(mut self) -> Self {
        self.0.plan.spans_slots = false;
        self
    }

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

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        self.0.plans(plans);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Outcome>) -> Self::Results {
        self.0.results(outcomes)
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
    fn add_to<'a>(&'a self, keys: ScriptKeys<'a>) -> ScriptKeys<'a>;
}

#[diagnostic::do_not_recommend]
impl<E: Entry, K: Kind, T: HasTtl> WithTtl<E> for Key<E, K, T> {
    fn add_to<'a>(&'a self, keys: ScriptKeys<'a>) -> ScriptKeys<'a> {
        keys.write(self)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Entry + Deref<Target = Key<E, K, T>>, K: Kind, T: HasTtl> WithTtl<E> for E {
    fn add_to<'a>(&'a self, keys: ScriptKeys<'a>) -> ScriptKeys<'a> {
        keys.write(self.deref())
    }
}

/// A script as generated code declares it.
#[derive(Debug)]
pub struct DeclaredScript {
    /// It only names the script in errors and spans.
    spec: Spec,
    script: Script,
}

impl DeclaredScript {
    /// `lua` takes a TTL, after its arguments, for each written key whose entry has one.
    pub const fn new(name: &'static str, is_read_only: bool, lua: &'static str) -> Self {
        Self { spec: Spec::new(name, Role::External), script: Script::new(lua, is_read_only) }
    }

    /// Starts a call.
    #[inline]
    pub fn keys<'a>(&'static self) -> ScriptKeys<'a> {
        ScriptKeys { declared: self, keys: Vec::new(), ttls: Vec::new(), deletions: Vec::new() }
    }
}

/// A call that is being given its keys.
#[derive(Debug)]
pub struct ScriptKeys<'a> {
    declared: &'static DeclaredScript,
    keys: Vec<&'a str>,
    ttls: Vec<Result<Expiry, Invalid>>,
    deletions: Vec<Command>,
}

impl<'a> ScriptKeys<'a> {
    /// Adds keys that the script only reads.
    #[inline]
    pub fn read<E: Deref<Target = Key<E, K, T>> + 'a, K: 'a, T: 'a>(
        mut self,
        keys: impl IntoIterator<Item = &'a E>,
    ) -> Self {
        self.keys.extend(keys.into_iter().map(|key| key.as_str()));
        self
    }

    /// Adds keys that it may write.
    #[inline]
    pub fn written<E, W: WithTtl<E> + 'a>(self, keys: impl IntoIterator<Item = &'a W>) -> Self {
        keys.into_iter().fold(self, |call, key| key.add_to(call))
    }

    #[inline]
    fn write<E: Entry, K: Kind, T: TtlState>(mut self, key: &'a Key<E, K, T>) -> Self {
        self.keys.push(key.as_str());
        self.ttls.push(key.expiry());
        self.deletions.append(&mut key.deletions());
        self
    }

    /// Goes on to the arguments.
    #[inline]
    pub fn args(self) -> ScriptArgs<'a> {
        ScriptArgs { command: Ok(Command::script(&self.declared.script, &self.keys)), keys: self }
    }
}

/// A call that is being given its arguments.
#[derive(Debug)]
pub struct ScriptArgs<'a> {
    keys: ScriptKeys<'a>,
    command: Result<Command, Invalid>,
}

impl ScriptArgs<'_> {
    /// Adds one argument. `None` is the empty string.
    #[inline]
    pub fn one<C: Codec>(mut self, name: &str, codec: C, value: Option<&C::Input>) -> Self {
        self.command = self.command.and_then(|command| match value {
            Some(value) => add(command, &codec, value).map_err(|error| error.in_field(name)),
            None => Ok(command.arg("")),
        });
        self
    }

    /// Adds an argument for each item of a list.
    pub fn each<C: Codec>(
        mut self,
        name: &str,
        codec: crate::schema::codec::List<C>,
        items: &[C::Value],
    ) -> Self {
        self.command = self.command.and_then(|command| {
            let spread = |item_codec| {
                items.iter().enumerate().try_fold(command, |command, (index, item)| {
                    add(command, item_codec, item.borrow()).map_err(|error| error.at_index(index))
                })
            };
            codec.item_codec(items.len()).and_then(spread).map_err(|error| error.in_field(name))
        });
        self
    }

    /// Finishes the call. `read` validates the result.
    #[inline]
    pub fn returns<T>(self, read: fn(Reply) -> Result<T, Error>) -> ScriptOp<T> {
        let ScriptKeys { declared, keys, ttls, deletions } = self.keys;
        let command = ttls.into_iter().fold(self.command, |command, ttl| {
            Ok(match ttl? {
                Expiry::Untouched => command?,
                expiry => command?.arg(expiry),
            })
        });
        let slot_of = |key: &str| slot(key.as_bytes());
        let plan = Plan {
            spec: &declared.spec,
            operation: SCRIPT,
            deletions,
            command: command.map(|command| command.idempotent(declared.script.is_read_only)),
            spans_slots: keys.windows(2).any(|pair| slot_of(pair[0]) != slot_of(pair[1])),
        };
        ScriptOp(Op::new(plan, read))
    }
}

#[inline]
fn add<C: Codec>(command: Command, codec: &C, value: &C::Input) -> Result<Command, Invalid> {
    let mut out = Writer::new();
    codec.write_plain(value, &mut out)?;
    Ok(command.arg(out.as_bytes()))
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
