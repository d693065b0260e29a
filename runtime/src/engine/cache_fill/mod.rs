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
//!                       └────────── the loader's error ──▶ fail ────▶ that error, or a stale value
//! ```
//!
//! `wait` takes the leases, and then waits for loads that this process already runs, as
//! `single_flight` decides. `while_loading` keeps the leases alive. Dropping a `CacheFill` cancels
//! its loads, and a waiting caller then takes over. Redis failing is never an error here: the
//! caller then loads without a lease, and nothing is stored.
//!
//! The first read takes a stale value for a miss. `turn.lua` then says, with the lease, whether the
//! caller gives that value, refreshes it, or waits for another process.

mod failure;
mod lease;
mod single_flight;
mod store;
mod turn;

use std::any::TypeId;
use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tracing::Span;

pub(super) use single_flight::FLIGHTS;
pub use single_flight::{SharedError, inside_loads};

use self::single_flight::{Answer, Caller, Load, Token};
use self::store::Fill;
use self::turn::Verdict;
use super::checks::Checks;
use super::expiry::Expiry;
use super::finish::miss;
use super::key::Key;
use super::{contents, many};
use crate::catalogue::Facts;
use crate::schema::pattern::Companion;
use crate::stats::{Counter, Counters};
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply, reply};
use crate::{Error, ErrorKind, Spec, log};

/// How long a caller waits for the cache before it turns to the source.
pub fn read_limit(keys: usize) -> Duration {
    Duration::from_secs(1) + Duration::from_micros(100) * keys as u32
}

/// Reads one key, and returns its [contents](super::contents) unless it is missing. The caller counts
/// a hit once it has decoded them.
pub async fn read_one<C: Connection>(redis: &mut C, key: &Key<'_>) -> Result<Option<Reply>, Error> {
    if Checks::are_needed(key.spec) {
        let read = Box::pin(read_many(redis, key.spec, std::slice::from_ref(key)));
        return read.await.pop().unwrap_or(Ok(None));
    }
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
    verdict: Verdict,
    /// The value that this caller refreshes.
    stale: Option<Reply>,
    lookup: Lookup,
}

impl Miss<'_> {
    fn is_missed(&self) -> bool {
        matches!(self.state, State::Missed)
    }

    fn is_found(&self) -> bool {
        matches!(self.state, State::Found)
    }
}

/// A read that is counted once. It is a miss, unless a stale value is given before it is dropped.
struct Lookup(&'static Spec, Counters);

impl Lookup {
    fn count(&mut self, counter: Counter) {
        std::mem::take(&mut self.1).add(self.0, counter, 1);
    }
}

impl Drop for Lookup {
    fn drop(&mut self) {
        self.count(Counter::Misses);
    }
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
        let is_invalidating = Checks::new(&key, true, false).is_invalidating(redis, &key.text);
        let state = match error.map_or(Ok(()), |error| miss(redis.counters(), self.spec, error)) {
            Ok(()) if !is_invalidating => State::Missed,
            Ok(()) => State::Waiting(Token::without_lease(redis)),
            Err(outage) => {
                tolerate(redis, self.spec, outage, "a cache read failed, so the loader is called")?;
                State::Waiting(Token::without_lease(redis))
            }
        };
        // Being known before the lease is taken means that a load which ends in between is not missed.
        let caller = Caller::new(Companion::Lease.key(&key.text));
        let (verdict, lookup) = (Verdict::Read, Lookup(self.spec, redis.counters().clone()));
        self.misses.push(Miss {
            key,
            caller,
            state,
            is_invalid: false,
            verdict,
            stale: None,
            lookup,
        });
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
        let (sharing, misses, mut failure) = (self.sharing, &mut self.misses, None);
        let is_usable = |place: usize, answer: &Answer| match answer {
            Answer::Value(contents) => accept(place, contents).is_ok(),
            Answer::Stale(contents) => accept(place, contents)
                .map(|()| misses[place].lookup.count(Counter::StaleHits))
                .is_ok(),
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
        redis.counters().add(self.spec, Counter::Loads, self.loads.len());
        Ok(Next::Load(self.loads.iter().map(|&(place, _)| place).collect()))
    }

    /// Accepts the stale value of each load, if all of them only refresh one. The caller may then
    /// return, and go on with the loads in the background.
    pub fn serve_stale(&self, accept: &mut Accept<'_>) -> bool {
        let stale = |&(place, _): &(usize, _)| Some((place, self.misses[place].stale.as_ref()?));
        let all: Option<Vec<_>> = self.loads.iter().map(stale).collect();
        all.is_some_and(|all| all.into_iter().all(|(place, old)| accept(place, old).is_ok()))
    }

    /// What tells this caller's load from all others of the process, for [`inside_loads`].
    pub fn load_id(&self) -> Option<u64> {
        self.loads.first().map(|(_, load)| load.started)
    }

    /// Runs the loader's future, and renews the leases for as long as that takes.
    pub async fn while_loading<C: Connection, T>(
        &self,
        redis: &mut C,
        load: impl Future<Output = T>,
    ) -> T {
        self.while_loading_in(redis, &Span::none(), pin!(load)).await
    }

    /// Like `while_loading`, within a span. It is compiled for each loader in a program, so it does
    /// little itself.
    pub fn while_loading_in<C: Connection, F: Future>(
        &self,
        redis: &mut C,
        span: &Span,
        mut load: Pin<&mut F>,
    ) -> impl Future<Output = F::Output> {
        let mut renewals = Box::pin(self.renew_leases(redis));
        poll_fn(move |context| {
            let mut output = Poll::Pending;
            self.inside_load(span, &mut || output = load.as_mut().poll(context));
            if output.is_pending() {
                let Poll::Pending = renewals.as_mut().poll(context);
            }
            output
        })
    }

    fn inside_load(&self, span: &Span, poll: &mut dyn FnMut()) {
        span.in_scope(|| single_flight::inside(self.loads.first().map(|(_, load)| load), poll));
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
        let mut reports = Vec::new();
        for (place, load) in &mut loads {
            load.succeed(Answer::Absent, false);
            let miss = &self.misses[*place];
            if let State::Waiting(Token::Lease(token)) = &miss.state
                && self.takes_turns()
                && !load.is_storing()
            {
                reports.push(turn::call("unstored", &miss.key, token, lease::life::<C>()));
            }
        }
        let stores = store::store(redis, self.spec, &fills);
        let outcomes = C::within(read_limit(fills.len()) / 2, stores).await;
        let stored = self.settle(redis, outcomes)?;
        redis.counters().add(self.spec, Counter::UnstoredLoads, loads.len().saturating_sub(stored));
        self.write(redis, &reports).await
    }

    /// Whether `turn.lua` gives out its leases.
    fn takes_turns(&self) -> bool {
        Facts::of(self.spec).has(Companion::Turn)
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
        self.write(redis, &removals).await
    }

    /// The caller needs no answer to these writes, so it does not wait long for one.
    async fn write<C: Connection>(&self, redis: &mut C, writes: &[Command]) -> Result<(), Error> {
        if writes.is_empty() {
            return Ok(());
        }
        let writes = Vec::from_iter(writes);
        let sent = exchange::pipeline(redis, &writes);
        let outcomes = C::within(read_limit(writes.len()) / 2, sent).await;
        self.settle(redis, outcomes).map(drop)
    }

    /// Takes the outcomes of writes, or `None` after a timeout. Returns the sum of their replies.
    fn settle(
        &self,
        redis: &impl Connection,
        outcomes: Option<Vec<Outcome>>,
    ) -> Result<usize, Error> {
        let mut sum = 0;
        for outcome in outcomes.unwrap_or_else(|| vec![Err(Error::timeout())]) {
            match outcome {
                Ok(count) => sum += reply::number(&count).unwrap_or(0),
                Err(error) => {
                    tolerate(redis, self.spec, error, "a loaded value could not be cached")?
                }
            }
        }
        Ok(sum)
    }
}

async fn sleep<C: Connection>(time: Duration) {
    C::within(time, pending::<()>()).await;
}

/// Counts and logs a failure of the cache. Only a mistake of the program stays an error.
fn tolerate(
    redis: &impl Connection,
    spec: &Spec,
    error: Error,
    message: &'static str,
) -> Result<(), Error> {
    redis.counters().add_error(spec, &error);
    let error = error.of(spec);
    if error.is_permanent() && error.kind() != ErrorKind::WrongStructure {
        return Err(error);
    }
    log::warn(&error, message);
    Ok(())
}
