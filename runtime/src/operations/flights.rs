//! Lets the callers of one process share their loads.
//!
//! A flight is the loads of one key under one lease, and any of them gives its result to all who
//! wait. It begins with one load. Another starts only if that one fails, is cancelled or is slow.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::locked;
use crate::wire::{Connection, Reply};

/// After this many failed loads, a caller stops waiting for others.
const FAILURES: u32 = 2;
/// How long a cancelled load is kept for a new caller. One that has waited is likely to be
/// cancelled next, so it would be a poor choice.
const HANDOVER: Duration = Duration::from_millis(100);

/// How long callers wait before one of them starts another load.
fn patience(running: u32) -> Duration {
    Duration::from_secs((1 + running).min(5).into())
}

/// What tells a flight from the others of its key.
#[derive(Clone, PartialEq)]
pub(super) enum Token {
    /// No write has come since this lease was taken.
    Lease(Vec<u8>),
    /// The server with this identity cannot be reached, and this process has not written since.
    Offline(usize),
    /// Nothing shows that another's load is current.
    Private,
}

type Flight = Arc<watch::Sender<State>>;

#[derive(Default)]
struct State {
    /// The encoded value, or `Nil` if the source has none.
    result: Option<Arc<Reply>>,
    running: u32,
    failures: u32,
    /// When the next load may start. `None` before the first.
    due: Option<Instant>,
    /// Whether the next new caller loads at once.
    wants_newcomer: bool,
}

#[derive(Default)]
struct Flights {
    callers: usize,
    by_token: Vec<(Token, Flight)>,
}

/// By the name of the lease.
static FLIGHTS: Mutex<BTreeMap<Vec<u8>, Flights>> = Mutex::new(BTreeMap::new());

/// Keeps later callers from joining a load that no server could stop.
pub(super) fn revoke(lease: &[u8]) {
    if let Some(flights) = locked(&FLIGHTS).get_mut(lease) {
        flights.by_token.retain(|(token, _)| matches!(token, Token::Lease(_)));
    }
}

/// A caller of one key. While it lives, a load that ends keeps its result for it.
pub(super) struct Caller {
    pub lease: String,
}

impl Caller {
    pub fn new(lease: String) -> Self {
        locked(&FLIGHTS).entry(lease.as_bytes().to_vec()).or_default().callers += 1;
        Self { lease }
    }

    pub fn join(&self, token: &Token) -> Seat {
        let mut flight = Flight::default();
        if let Some(Flights { by_token, .. }) = locked(&FLIGHTS).get_mut(self.lease.as_bytes()) {
            by_token.retain(|(other, flight)| match flight.borrow().result {
                Some(_) => other == token && matches!(token, Token::Lease(_)),
                None => other == token || Arc::strong_count(flight) > 1,
            });
            match by_token.iter().find(|(other, _)| other == token) {
                Some((_, known)) => flight = Arc::clone(known),
                None if *token == Token::Private => {}
                None => by_token.push((token.clone(), Arc::clone(&flight))),
            }
        }
        Seat::on(flight)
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

/// A caller's place in a flight.
pub(super) struct Seat {
    flight: Flight,
    earlier_failures: u32,
    is_new: bool,
    may_load: bool,
}

impl Seat {
    fn on(flight: Flight) -> Self {
        let earlier_failures = flight.borrow().failures;
        Self { flight, earlier_failures, is_new: true, may_load: false }
    }

    /// Until when the caller must wait for the loads of others, if at all.
    fn wait_until(&mut self, now: Instant) -> Option<Instant> {
        let mut until = None;
        self.flight.send_if_modified(|state| {
            let is_wanted =
                std::mem::take(&mut self.is_new) && std::mem::take(&mut state.wants_newcomer);
            match state.due {
                _ if state.result.is_some() => until = Some(now),
                Some(_) if self.may_load => {}
                Some(due)
                    if is_wanted
                        || due <= now
                        || state.failures - self.earlier_failures >= FAILURES =>
                {
                    self.may_load = true;
                    state.due = Some(now + patience(state.running + 1));
                }
                due => until = due,
            }
            false
        });
        until
    }
}

/// Waits until each seat has a result that `accept` takes, or may load. Returns those that must load.
///
/// They all start at one moment, so two callers with several keys never wait for each other.
pub(super) async fn wait<C: Connection>(
    mut seats: Vec<(usize, Seat)>,
    mut accept: impl FnMut(usize, &Arc<Reply>) -> bool,
) -> Vec<(usize, Load)> {
    loop {
        seats.retain_mut(|(place, seat)| {
            let Some(result) = seat.flight.borrow().result.clone() else { return true };
            *seat = Seat::on(Flight::default());
            !accept(*place, &result)
        });
        let (until, mut changes) = {
            let (_one_at_a_time, now) = (locked(&FLIGHTS), Instant::now());
            let waits = seats.iter_mut().filter_map(|(_, seat)| {
                let changes = seat.flight.subscribe();
                Some((seat.wait_until(now)?, changes))
            });
            match waits.min_by_key(|(until, _)| *until) {
                Some(wait) => wait,
                None => {
                    return seats
                        .into_iter()
                        .map(|(place, seat)| (place, Load::start(seat.flight, now)))
                        .collect();
                }
            }
        };
        C::within(until.saturating_duration_since(Instant::now()), changes.changed()).await;
    }
}

/// A load in progress. Dropping it unfinished counts as a cancellation.
pub(super) struct Load(Option<Flight>);

impl Load {
    fn start(flight: Flight, now: Instant) -> Self {
        flight.send_if_modified(|state| {
            state.running += 1;
            state.due = Some(now + patience(state.running));
            false
        });
        Self(Some(flight))
    }

    pub fn succeed(mut self, result: Arc<Reply>) {
        self.end(|state| state.result = Some(result));
    }

    pub fn fail(mut self) {
        self.end(|state| (state.failures, state.due) = (state.failures + 1, Some(Instant::now())));
    }

    fn end(&mut self, change: impl FnOnce(&mut State)) {
        let Some(flight) = self.0.take() else { return };
        flight.send_modify(|state| {
            state.running -= 1;
            change(state);
        });
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.end(|state| {
            state.wants_newcomer = true;
            state.due = state.due.min(Some(Instant::now() + HANDOVER));
        });
    }
}
