//! Lets the callers of one process share their loads.
//!
//! A *flight* is the loads of one key under one token. It begins with one load. Another starts only
//! if that one fails, is cancelled or is slow, or if its answer is too old for a caller.
//!
//! An answer goes only to the callers that arrived before its *cutoff*:
//!
//! | The answer | Its cutoff | Why |
//! |---|---|---|
//! | A value under a lease | When it has been stored, or else when its load ended | The same token proves that no write has come. Later callers read Redis, or load again. |
//! | A value without a lease | When its load started | Nothing shows that no write has come since. |
//! | An error | When its load ended | Later callers try again. |

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::locked;
use crate::wire::{Connection, Reply};

/// After this many failed loads whose errors it cannot use, a caller stops waiting for others.
const MOST_FAILURES: u32 = 2;
/// After a load is cancelled, waiting callers hold back this long, so that a new caller can take
/// over. They are nearer their own timeouts, and would likely be cancelled too.
const HANDOVER: Duration = Duration::from_millis(100);

/// How long callers wait for so many running loads, before one of them starts another.
fn slow_after(running: usize) -> Duration {
    Duration::from_secs((1 + running).min(5) as u64)
}

/// A place in the order of this process's events.
type Tick = u64;

fn tick() -> Tick {
    static CLOCK: AtomicU64 = AtomicU64::new(1);
    CLOCK.fetch_add(1, Ordering::SeqCst)
}

/// A loader's error that several callers can have.
pub type SharedError = Arc<dyn Any + Send + Sync>;

/// What tells a flight from the others of its key.
#[derive(Clone, PartialEq)]
pub(super) enum Token {
    /// No write has come since this lease was taken.
    Lease(Vec<u8>),
    /// The server with this identity gave no lease.
    NoLease(usize),
    /// Nothing shows that another caller uses the same server.
    Private,
}

impl Token {
    pub fn without_lease(redis: &impl Connection) -> Self {
        redis.identity().map_or(Self::Private, Self::NoLease)
    }
}

/// How a load ended.
#[derive(Clone)]
pub(super) enum Answer {
    Value(Arc<Reply>),
    /// It failed, and this is the value from before.
    Stale(Arc<Reply>),
    Absent,
    Failed(SharedError),
}

type Flight = Arc<watch::Sender<State>>;

#[derive(Default)]
struct State {
    /// The answer with the latest cutoff, and when it came.
    answer: Option<(Answer, Tick)>,
    cutoff: Tick,
    /// When each running load started.
    running: Vec<Tick>,
    failures: u32,
    /// When the next load may start, unless it may start at once.
    due: Option<Instant>,
    /// Whether the next new caller loads at once.
    wants_newcomer: bool,
}

#[derive(Default)]
pub(in crate::engine) struct Flights {
    callers: usize,
    by_token: Vec<(Token, Flight)>,
}

/// By the name of the lease.
pub(in crate::engine) static FLIGHTS: Mutex<BTreeMap<Vec<u8>, Flights>> =
    Mutex::new(BTreeMap::new());

tokio::task_local! {
    /// When each load started whose loader has made the current call.
    static ENCLOSING: Vec<Tick>;
}

fn enclosing() -> Vec<Tick> {
    ENCLOSING.try_with(Vec::clone).unwrap_or_default()
}

/// Marks `call` as made by the loaders of these [loads](super::CacheFill::load_id). It is for a
/// language whose loaders do not run within `while_loading`.
pub fn inside_loads<F: Future>(loads: Vec<u64>, call: F) -> impl Future<Output = F::Output> {
    ENCLOSING.scope(loads, call)
}

/// Polls the loader of `load`, so that a call from inside it never waits for that load.
pub(super) fn inside(load: Option<&Load>, poll: &mut dyn FnMut()) {
    let mut loads = enclosing();
    loads.extend(load.map(|load| load.started));
    ENCLOSING.sync_scope(loads, poll);
}

/// A caller of one key. While it lives, a load that ends keeps its answer for it.
pub(super) struct Caller {
    pub lease: String,
    arrived: Tick,
}

impl Caller {
    pub fn new(lease: String) -> Self {
        locked(&FLIGHTS).entry(lease.as_bytes().to_vec()).or_default().callers += 1;
        Self { lease, arrived: tick() }
    }

    pub fn join(&self, token: &Token) -> Waiter {
        let mut flight = Flight::default();
        if let Some(Flights { by_token, .. }) = locked(&FLIGHTS).get_mut(self.lease.as_bytes()) {
            by_token.retain(|(other, flight)| other == token || Arc::strong_count(flight) > 1);
            match by_token.iter().find(|(other, _)| other == token) {
                Some((_, known)) => flight = Arc::clone(known),
                None if *token == Token::Private => {}
                None => by_token.push((token.clone(), Arc::clone(&flight))),
            }
        }
        let earlier_failures = flight.borrow().failures;
        Waiter {
            flight,
            has_lease: matches!(token, Token::Lease(_)),
            arrived: self.arrived,
            last_seen: 0,
            earlier_failures,
            is_new: true,
            may_load: false,
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        let mut all = locked(&FLIGHTS);
        if let Some(flights) = all.get_mut(self.lease.as_bytes()) {
            flights.callers -= 1;
            if flights.callers == 0 {
                all.remove(self.lease.as_bytes());
            }
        }
    }
}

/// A caller that has joined a flight.
pub(super) struct Waiter {
    flight: Flight,
    has_lease: bool,
    arrived: Tick,
    /// When the last answer came that it has looked at.
    last_seen: Tick,
    earlier_failures: u32,
    is_new: bool,
    may_load: bool,
}

impl Waiter {
    fn has_answer(&self, state: &State) -> bool {
        self.arrived < state.cutoff
            && state.answer.as_ref().is_some_and(|&(_, came)| came > self.last_seen)
    }

    /// The answer for this caller, unless it has seen that already.
    fn take_answer(&mut self) -> Option<Answer> {
        let state = self.flight.borrow();
        let (answer, came) = state.answer.clone().filter(|_| self.has_answer(&state))?;
        self.last_seen = came;
        Some(answer)
    }

    /// Until when the caller must wait for the loads of others, if at all.
    fn wait_until(&mut self, now: Instant, enclosing: &[Tick]) -> Option<Instant> {
        let mut until = None;
        Arc::clone(&self.flight).send_if_modified(|state| {
            let is_wanted =
                std::mem::take(&mut self.is_new) && std::mem::take(&mut state.wants_newcomer);
            let is_own_loader = state.running.iter().any(|load| enclosing.contains(load));
            let has_failed_enough = state.failures - self.earlier_failures >= MOST_FAILURES;
            match state.due {
                _ if self.has_answer(state) => until = Some(now),
                Some(_) if self.may_load || is_own_loader => {}
                Some(due) if is_wanted || due <= now || has_failed_enough => {
                    self.may_load = true;
                    state.due = Some(now + slow_after(state.running.len() + 1));
                }
                due => until = due,
            }
            false
        });
        until
    }
}

/// Waits until each waiter has an answer that it can use, or may load. Returns those that must load.
///
/// They all start at one moment, so two callers with several keys never wait for each other.
pub(super) async fn wait<C: Connection>(
    mut waiters: Vec<(usize, Waiter)>,
    mut is_usable: impl FnMut(usize, &Answer) -> bool,
) -> Vec<(usize, Load)> {
    let enclosing = enclosing();
    loop {
        waiters.retain_mut(|(place, waiter)| {
            !waiter.take_answer().is_some_and(|answer| is_usable(*place, &answer))
        });
        let (until, mut changes) = {
            // Under this lock, two callers cannot both decide to start a load.
            let (_one_at_a_time, now) = (locked(&FLIGHTS), Instant::now());
            let waits = waiters.iter_mut().filter_map(|(_, waiter)| {
                let changes = waiter.flight.subscribe();
                Some((waiter.wait_until(now, &enclosing)?, changes))
            });
            let Some(first) = waits.min_by_key(|(until, _)| *until) else {
                let started = tick();
                let start = |(place, waiter)| (place, Load::start(waiter, now, started));
                return waiters.into_iter().map(start).collect();
            };
            first
        };
        C::within(until.saturating_duration_since(Instant::now()), changes.changed()).await;
    }
}

/// A load. Dropping it before it has ended counts as a cancellation.
pub(super) struct Load {
    flight: Flight,
    has_lease: bool,
    pub started: Tick,
    has_ended: bool,
    /// Whether its answer has no cutoff yet, because it is being stored.
    is_storing: bool,
}

impl Load {
    fn start(Waiter { flight, has_lease, .. }: Waiter, now: Instant, started: Tick) -> Self {
        flight.send_if_modified(|state| {
            state.running.push(started);
            state.due = Some(now + slow_after(state.running.len()));
            false
        });
        Self { flight, has_lease, started, has_ended: false, is_storing: false }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn is_storing(&self) -> bool {
        self.is_storing
    }

    /// Does nothing if it has ended. An answer that is being stored stands until the load is dropped.
    pub fn succeed(&mut self, answer: Answer, is_storing: bool) {
        self.is_storing |= is_storing;
        let cutoff = match (self.has_lease, is_storing) {
            (true, true) => Tick::MAX,
            (true, false) => tick(),
            (false, _) => self.started,
        };
        self.end(|state| {
            state.offer(answer, cutoff);
            if state.running.is_empty() {
                state.due = None;
            }
        });
    }

    pub fn fail(&mut self, error: Option<SharedError>) {
        self.end(|state| {
            state.failures += 1;
            state.due = Some(Instant::now());
            if let Some(error) = error {
                state.offer(Answer::Failed(error), tick());
            }
        });
    }

    fn end(&mut self, change: impl FnOnce(&mut State)) {
        if std::mem::replace(&mut self.has_ended, true) {
            return;
        }
        self.flight.send_modify(|state| {
            state.running.retain(|&load| load != self.started);
            change(state);
        });
    }
}

impl State {
    fn offer(&mut self, answer: Answer, cutoff: Tick) {
        if cutoff > self.cutoff {
            self.answer = Some((answer, tick()));
            self.cutoff = cutoff;
        }
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.end(|state| {
            state.wants_newcomer = true;
            state.due = state.due.min(Some(Instant::now() + HANDOVER));
        });
        if self.is_storing {
            self.flight.send_modify(|state| state.cutoff = state.cutoff.min(tick()));
        }
    }
}
