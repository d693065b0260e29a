//! Fills the misses of a cache, and never with a stale value.
//!
//! A load may read the source just before it changes, and end just after the cache was invalidated.
//! So before a load, the caller takes the key's *lease*, a random token in a companion key, or shares
//! the token that stands. Every write deletes the lease, and a result is stored only if its token
//! is still there.
//!
//! The engine never calls a loader. It says which keys to load, and is resumed with the results:
//!
//! ```text
//! read ── hit ────────────────────────────────────────────────────▶ done
//!   │ miss
//!   ▼
//! add, for each key ─▶ wait ── Done: the value came in the meantime ─▶ done
//!                       │  └── Failed: another's load failed ───────▶ its error
//!                       │ Load
//!                       ▼
//!                  while_loading ── the loader's values ─▶ store ───▶ done
//!                       └────────── the loader's error ──▶ fail ────▶ that error
//! ```
//!
//! `wait` takes the leases, and then waits for loads that this process already runs, as
//! [`single_flight`] decides. `while_loading` keeps the leases alive. Dropping a `CacheFill` cancels
//! its loads, and a waiting caller then takes over. Redis failing is never an error here: the
//! caller then loads without a lease, and nothing is stored.

mod lease;
mod single_flight;
mod store;

use std::any::TypeId;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};

pub use single_flight::SharedError;

use self::single_flight::{Answer, Caller, Load, Token};
use self::store::Fill;
use super::expiry::Expiry;
use super::finish::miss;
use super::key::Key;
use super::{contents, many};
use crate::schema::pattern::Companion;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};
use crate::{Error, ErrorKind, Spec, log};

/// How long a caller waits for the cache before it turns to the source.
pub fn read_limit(keys: usize) -> Duration {
    Duration::from_secs(1) + Duration::from_micros(100) * keys as u32
}

/// Reads one key, and returns its [contents](super::contents) unless it is missing.
pub async fn read_one<C: Connection>(redis: &mut C, key: &Key<'_>) -> Result<Option<Reply>, Error> {
    if redis.is_invalidating(&key.text) {
        return Ok(None);
    }
    let read = contents::read(key.spec, &key.text).optional();
    let outcome = C::within(read_limit(1), pin!(exchange::command(redis, &read))).await;
    contents::found(key.spec, outcome.ok_or_else(Error::timeout)??)
}

/// Like [`read_one`], for many keys of one entry.
pub async fn read_many<C: Connection>(
    redis: &mut C,
    spec: &'static Spec,
    keys: &[Key<'_>],
) -> Vec<Result<Option<Reply>, Error>> {
    let outcomes = C::within(read_limit(keys.len()), many::read(redis, spec, keys, true)).await;
    let outcomes = outcomes.unwrap_or_else(|| vec![Err(Error::timeout()); keys.len()]);
    outcomes.into_iter().map(|outcome| contents::found(spec, outcome?)).collect()
}

/// Decodes the contents of the miss at a place, and keeps them as its result.
pub type Accept<'a> = dyn FnMut(usize, &Reply) -> Result<(), Error> + Send + 'a;

/// What the caller must do after [`CacheFill::wait`].
pub enum Next {
    /// Nothing. Each miss has been accepted, unless the source lacks it.
    Done,
    /// Load the misses at these places.
    Load(Vec<usize>),
    /// Fail with the error of another caller's load.
    Failed(SharedError),
}

/// What the loader returned for one miss.
#[derive(Debug)]
pub struct Loaded {
    /// The miss, by the order in which it was added.
    pub place: usize,
    /// The value, validated and encoded as [contents](super::contents).
    pub contents: Reply,
    /// How long the value is good, if the loader says so.
    pub ttl: Option<Duration>,
}

/// Which results of other callers' loads a caller can use, besides their values.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sharing {
    /// Whether "the source has no such key" is an answer.
    pub absence: bool,
    /// The type of the errors that it takes as its own.
    pub errors: Option<TypeId>,
}

/// Keys of one entry that a read has not found.
pub struct CacheFill<'a> {
    spec: &'static Spec,
    sharing: Sharing,
    misses: Vec<Miss<'a>>,
    /// The places that this caller must load, in order.
    loads: Vec<(usize, Load)>,
    /// Whether another caller took one of their leases, which may then be about to expire.
    shares_a_lease: bool,
}

struct Miss<'a> {
    key: Key<'a>,
    caller: Caller,
    state: State,
    /// Whether Redis holds a value that must go before the loaded one can be stored.
    is_invalid: bool,
}

enum State {
    /// Its read found nothing valid, and its lease has not been asked for.
    Missed,
    /// It needs a load, which may be shared among callers with the same token.
    Waiting(Token),
    /// Redis had its value after all.
    Found,
}

impl<'a> CacheFill<'a> {
    /// Starts with no misses.
    pub fn new(spec: &'static Spec, sharing: Sharing) -> Self {
        Self { spec, sharing, misses: Vec::new(), loads: Vec::new(), shares_a_lease: false }
    }

    /// Adds a key, with the error of its read if there was one. It fails only for a mistake of the
    /// program, such as a missing permission.
    pub fn add(
        &mut self,
        redis: &impl Connection,
        key: Key<'a>,
        error: Option<Error>,
    ) -> Result<(), Error> {
        let state = match error.map_or(Ok(()), |error| miss(self.spec, error)) {
            Ok(()) if !redis.is_invalidating(&key.text) => State::Missed,
            Ok(()) => State::Waiting(Token::without_lease(redis)),
            Err(outage) => {
                tolerate(self.spec, outage, "a cache read failed, so the loader is called")?;
                State::Waiting(Token::without_lease(redis))
            }
        };
        // Being known before the lease is taken means that a load which ends in between is not missed.
        let caller = Caller::new(Companion::Lease.key(&key.text));
        self.misses.push(Miss { key, caller, state, is_invalid: false });
        Ok(())
    }

    /// Takes the leases, and waits until each miss has a result or is this caller's to load.
    pub async fn wait<C: Connection>(
        &mut self,
        redis: &mut C,
        accept: &mut Accept<'_>,
    ) -> Result<Next, Error> {
        self.take_leases(redis, accept).await?;
        let mut waiters = Vec::new();
        for (place, miss) in self.misses.iter().enumerate() {
            if let State::Waiting(token) = &miss.state {
                waiters.push((place, miss.caller.join(token)));
            }
        }
        let (sharing, mut failure) = (self.sharing, None);
        let is_usable = |place, answer: &Answer| match answer {
            Answer::Value(contents) => accept(place, contents).is_ok(),
            Answer::Absent => sharing.absence,
            Answer::Failed(error) if Some((**error).type_id()) == sharing.errors => {
                failure = Some(Arc::clone(error));
                true
            }
            Answer::Failed(_) => false,
        };
        self.loads = single_flight::wait::<C>(waiters, is_usable).await;
        if let Some(error) = failure {
            return Ok(Next::Failed(error));
        }
        if self.loads.is_empty() {
            return Ok(Next::Done);
        }
        self.remove_invalid(redis).await?;
        Ok(Next::Load(self.loads.iter().map(|&(place, _)| place).collect()))
    }

    /// Runs the loader's future, and renews the leases for as long as that takes.
    pub async fn while_loading<C: Connection, T>(
        &self,
        redis: &mut C,
        load: impl Future<Output = T>,
    ) -> T {
        let load = single_flight::inside(self.loads.first().map(|(_, load)| load), load);
        match select(pin!(load), pin!(self.renew_leases(redis))).await {
            Either::Left((output, _)) => output,
            Either::Right((never, _)) => match never {},
        }
    }

    /// Takes the loader's values, hands them to waiting callers, and stores those that may be
    /// stored. The source lacks any miss that is left out.
    pub async fn store<C: Connection>(
        mut self,
        redis: &mut C,
        loaded: Vec<Loaded>,
        accept: &mut Accept<'_>,
    ) -> Result<(), Error> {
        let mut loads = std::mem::take(&mut self.loads);
        let mut fills = Vec::with_capacity(loaded.len());
        for Loaded { place, mut contents, ttl } in loaded {
            let index = loads.binary_search_by_key(&place, |&(place, _)| place);
            let Some((_, load)) = index.ok().map(|index| &mut loads[index]) else { continue };
            if load.has_ended() {
                continue;
            }
            if self.spec.kind.is_collection() {
                contents = contents::in_order(self.spec.kind, contents)?;
            }
            accept(place, &contents).map_err(|error| error.of(self.spec))?;
            let contents = Arc::new(contents);
            let fill = self.fill(&self.misses[place], &contents, ttl)?;
            load.succeed(Answer::Value(contents), fill.is_some());
            fills.extend(fill);
        }
        for (_, load) in &mut loads {
            load.succeed(Answer::Absent, false);
        }
        let stores = store::store(redis, self.spec, &fills);
        write::<C>(self.spec, fills.len(), stores).await
    }

    /// Ends the loads with the loader's error. Waiting callers that can use that get it, and the
    /// others load by themselves.
    pub fn fail(mut self, error: Option<SharedError>) {
        for (_, load) in &mut self.loads {
            load.fail(error.clone());
        }
    }

    /// What stores the contents, unless they must not be stored.
    fn fill<'m>(
        &self,
        miss: &'m Miss<'_>,
        contents: &Arc<Reply>,
        ttl: Option<Duration>,
    ) -> Result<Option<Fill<'m>>, Error> {
        let (spec, refused) = (self.spec, |invalid| Error::refused(invalid).of(self.spec));
        let expiry = match ttl {
            Some(ttl) => Expiry::at_most(spec, ttl),
            None => Some(Expiry::required(spec, miss.key.ttl).map_err(refused)?),
        };
        if let Err(invalid) = contents::check_size(spec, contents) {
            log::warn(&refused(invalid), "a loaded value is too large to be cached");
            return Ok(None);
        }
        let is_empty_record = contents.is_empty() && !spec.kind.is_collection();
        let (State::Waiting(Token::Lease(token)), Some(expiry), false) =
            (&miss.state, expiry, is_empty_record)
        else {
            return Ok(None);
        };
        Ok(Some(Fill {
            key: &miss.key.text,
            lease: &miss.caller.lease,
            token,
            expiry: expiry.for_value(spec, reply::bytes(contents).unwrap_or_default()),
            contents: Arc::clone(contents),
        }))
    }

    /// The misses that this caller loads under a lease, each with its token.
    fn leased(&self) -> impl Iterator<Item = (&Miss<'a>, &[u8])> {
        self.loads.iter().filter_map(|&(place, _)| match &self.misses[place].state {
            State::Waiting(Token::Lease(token)) => Some((&self.misses[place], &token[..])),
            _ => None,
        })
    }

    /// An invalid value goes before the load, so that a fill never has to replace anything.
    async fn remove_invalid<C: Connection>(&self, redis: &mut C) -> Result<(), Error> {
        let mut removals = Vec::new();
        for (miss, _) in self.leased().filter(|(miss, _)| miss.is_invalid) {
            removals.push(Command::new("UNLINK", &miss.key.text).idempotent(true).optional());
        }
        if removals.is_empty() {
            return Ok(());
        }
        let removals = Vec::from_iter(&removals);
        write::<C>(self.spec, removals.len(), exchange::pipeline(redis, &removals)).await
    }
}

async fn sleep<C: Connection>(time: Duration) {
    C::within(time, pending::<()>()).await;
}

/// The caller needs no answer to these `count` writes, so it does not wait long for one.
async fn write<C: Connection>(
    spec: &Spec,
    count: usize,
    writes: impl Future<Output = Vec<Outcome>>,
) -> Result<(), Error> {
    let outcomes = C::within(read_limit(count) / 2, writes).await;
    let outcomes = outcomes.unwrap_or_else(|| vec![Err(Error::timeout())]);
    let mut errors = outcomes.into_iter().filter_map(Result::err);
    errors.try_for_each(|error| tolerate(spec, error, "a loaded value could not be cached"))
}

/// Logs a failure of the cache. Only a mistake of the program stays an error.
fn tolerate(spec: &Spec, error: Error, message: &'static str) -> Result<(), Error> {
    let error = error.of(spec);
    if error.is_permanent() && error.kind() != ErrorKind::WrongStructure {
        return Err(error);
    }
    log::warn(&error, message);
    Ok(())
}
