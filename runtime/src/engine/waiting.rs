//! Pops that wait for an item.
//!
//! On a `Db`, each attempt runs in a task with a connection of its own, and outlives a caller that
//! times out or is cancelled. The next caller of the same pop takes over such an attempt, so
//! cancelling often opens no more connections. If its item comes while nobody waits, the task puts
//! that back where it was. Any other connection is polled.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tracing::Instrument;

use super::expiry::Expiry;
use super::key::Key;
use super::plan::{self, Plan};
use super::span;
use crate::catalogue::{Operation, TtlRule, scripts};
use crate::wire::exchange::{self, Outcome};
use crate::wire::{BlockingLink, Command, Connection, Reply, Request, reply};
use crate::{Error, Ttl, locked, log};

/// An attempt that nobody awaits ends no later than this.
const LONGEST_BLOCK: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// How often, a pause apart, an item is offered to a server that cannot take it back.
const PUT_BACK_TRIES: u32 = 600;

/// A row that [waits](Operation::waiting), with its key and its timeout.
#[derive(Debug, Clone)]
pub struct WaitingPop {
    pop: Plan,
    key: Key<'static>,
    timeout: Duration,
}

/// An attempt's outcome, and where the caller says that it has taken that.
type Delivery = (Outcome, oneshot::Sender<()>);

/// The connection's identity, the command and the key.
type PopId = (Option<usize>, &'static str, String);

/// The attempts in progress, each with its caller.
pub(super) static ATTEMPTS: Mutex<Vec<(PopId, Arc<Caller>)>> = Mutex::new(Vec::new());

type Caller = Mutex<Option<oneshot::Sender<Delivery>>>;

impl WaitingPop {
    /// Plans the pop.
    pub fn new(operation: &'static Operation, key: &Key<'_>, timeout: Duration) -> Self {
        Self { pop: Plan::new(operation, key, Ok(&[])), key: key.to_owned(), timeout }
    }

    /// Returns what `decode` makes of the item, or of a miss if none comes in time.
    pub async fn run<T>(
        &self,
        redis: &mut impl Connection,
        decode: &(dyn Fn(Reply) -> Result<T, Error> + Sync),
    ) -> Result<T, Error> {
        let span = span::open(self.pop.operation.name, Some(self.pop.spec.name));
        let outcome = Box::pin(self.wait(redis)).instrument(span.clone()).await;
        self.pop.conclude(outcome, &span, redis.counters(), decode)
    }

    async fn wait<C: Connection>(&self, redis: &mut C) -> Outcome {
        let (start, mut pause) = (Instant::now(), SHORTEST_PAUSE);
        let time_left = || self.timeout.saturating_sub(start.elapsed());
        loop {
            let item = match redis.blocking_link() {
                Some(link) => self.attempt(link, redis.identity(), time_left()).await?,
                None => self.pop.send(redis).await?,
            };
            if !item.is_empty() || time_left() < SHORTEST_PAUSE {
                return Ok(item);
            }
            if redis.blocking_link().is_none() {
                C::within(pause.min(time_left()), pending::<()>()).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }

    async fn attempt(
        &self,
        link: Arc<dyn BlockingLink>,
        identity: Option<usize>,
        time_left: Duration,
    ) -> Outcome {
        let (sender, receiver) = oneshot::channel();
        let id = (identity, self.pop.operation.command(), self.key.text.to_string());
        let block = time_left.min(LONGEST_BLOCK);
        let (limit, if_late) = match take_over(&id, sender) {
            Ok(()) => (block, Ok(Reply::Nil)),
            Err(sender) => {
                let caller = Arc::new(Mutex::new(Some(sender)));
                locked(&ATTEMPTS).push((id, Arc::clone(&caller)));
                let limit = block.saturating_add(link.timeout());
                tokio::spawn(self.clone().serve(Dedicated(link, block), Listed(caller)));
                (limit, Err(Error::timeout()))
            }
        };
        match tokio::time::timeout(limit, receiver).await {
            Ok(Ok((outcome, taken))) => {
                let _ = taken.send(());
                outcome
            }
            _ => if_late,
        }
    }

    /// Runs one attempt, and hands its item to whoever waits by then.
    async fn serve(self, mut link: Dedicated, listed: Listed) {
        let outcome = self.pop_or_block(&mut link).await;
        let item = outcome.as_ref().ok().filter(|item| !item.is_empty()).cloned();
        let (taken, is_taken) = oneshot::channel();
        let caller = locked(&listed.0).take();
        drop(listed);
        if let Some(caller) = caller {
            let _ = caller.send((outcome, taken));
            if is_taken.await.is_ok() {
                return;
            }
        }
        if let Some(item) = item
            && let Err(error) = self.put_back(&mut link, item).await
        {
            log::warn(&error.of(self.pop.spec), "an item that nobody awaited may be lost");
        }
    }

    /// Returns the reply that the pop would give without blocking.
    async fn pop_or_block(&self, link: &mut Dedicated) -> Outcome {
        // Only this pop restarts the TTL. A push that ends the wait has just done so.
        let item = self.pop.send(link).await?;
        let (Some(waiting), time) = (self.pop.operation.waiting, link.1) else { return Ok(item) };
        if !item.is_empty() || time < SHORTEST_PAUSE {
            return Ok(item);
        }
        let blocking = Command::new(waiting.blocking, &self.key.text).arg(time.as_secs_f64());
        let popped = reply::list(exchange::command(link, &blocking).await?)?;
        let mut parts: Vec<_> = popped.into_iter().skip(1).collect();
        Ok(if parts.len() > 1 { Reply::Array(parts) } else { parts.pop().unwrap_or_default() })
    }

    async fn put_back(&self, link: &mut Dedicated, item: Reply) -> Result<(), Error> {
        let Some(waiting) = self.pop.operation.waiting else { return Ok(()) };
        let (spec, key) = (self.key.spec, &*self.key.text);
        // The pop may have emptied the key, and so taken its TTL.
        let expiry = match spec.ttl {
            Ttl::Caller { optional: true, .. } => Expiry::Untouched,
            Ttl::Caller { default: None, max: Some(max), .. } => {
                Expiry::of(spec, self.key.ttl.or(Some(Some(max))))?
            }
            _ => Expiry::of(spec, self.key.ttl)?,
        };
        let mut words = waiting.put_back.split(' ');
        let command = match expiry {
            Expiry::Untouched => Command::new(words.next().unwrap_or_default(), key),
            _ => plan::call(&scripts::COMMAND, &[key], spec, expiry, TtlRule::Keep),
        };
        let parts = if let Reply::Array(_) = item { reply::alternating(item)? } else { vec![item] };
        let command = command.args(words).args(parts.iter().rev().flat_map(reply::bytes));
        for _ in 1..PUT_BACK_TRIES {
            match exchange::command(link, &command).await {
                Err(error) if !error.is_outcome_unknown() && !error.is_permanent() => {
                    tokio::time::sleep(LONGEST_PAUSE).await;
                }
                outcome => return outcome.map(drop),
            }
        }
        exchange::command(link, &command).await.map(drop)
    }
}

/// Makes `sender` the caller of an attempt whose own caller has gone. Hands it back if there is none.
fn take_over(
    id: &PopId,
    sender: oneshot::Sender<Delivery>,
) -> Result<(), oneshot::Sender<Delivery>> {
    for (_, caller) in locked(&ATTEMPTS).iter().filter(|(other, _)| other == id) {
        let mut caller = locked(caller);
        if caller.as_ref().is_some_and(oneshot::Sender::is_closed) {
            *caller = Some(sender);
            return Ok(());
        }
    }
    Err(sender)
}

/// An attempt's place among `ATTEMPTS`, which it gives up however its task ends.
struct Listed(Arc<Caller>);

impl Drop for Listed {
    fn drop(&mut self) {
        locked(&ATTEMPTS).retain(|(_, caller)| !Arc::ptr_eq(caller, &self.0));
    }
}

/// Sends each request on a connection that nobody shares, where its reply arrives however late.
/// The duration is the longest that the server may block.
struct Dedicated(Arc<dyn BlockingLink>, Duration);

impl Connection for Dedicated {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        self.0.send(Request { blocks: Some(self.1), ..request }).await
    }
}
