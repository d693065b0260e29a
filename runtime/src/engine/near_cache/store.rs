//! The copies, and the reservations that keep a late reply from becoming one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::OnceCell;

use super::copies::{Copies, Held};
use super::{Decoded, NearStats, Value};
use crate::stats::{Counter, Counters, EntryCounters};
use crate::transport::clock::{TICK, now};
use crate::wire::{Reply, reply};
use crate::{Error, ErrorKind, Spec, locked, log};

/// The result of one read, which concurrent reads share. Its address identifies a reservation.
type Token = OnceCell<Result<Option<Value>, Error>>;

pub(super) struct Store {
    copies: Copies,
    /// Every change to `copies` is made under this lock. Hits do not take it.
    state: Mutex<State>,
    /// Nothing is served from memory after this time. It is 0 while tracking is down.
    trusted_until: AtomicU64,
    max_age: u64,
    /// Its own hits and misses, and those of each entry.
    reads: EntryCounters,
    counters: Counters,
}

#[derive(Default)]
struct State {
    /// The number of the session whose tracking is confirmed.
    session: Option<u64>,
    /// The token of the one read or write in flight whose result may still be stored.
    tokens: HashMap<Box<str>, Arc<Token>>,
    /// How many writes of each key are in flight.
    writes: HashMap<Box<str>, usize>,
    /// By the key of each generation that copies depend on. They last no longer than this does.
    generations: HashMap<Box<str>, Arc<()>>,
    counts: NearStats,
}

impl Store {
    pub fn new(max_size: u64, max_age: Duration, counters: Counters) -> Self {
        Self {
            copies: Copies::new(max_size),
            state: Mutex::default(),
            trusted_until: AtomicU64::new(0),
            max_age: max_age.as_millis() as u64,
            reads: EntryCounters::default(),
            counters,
        }
    }

    #[inline]
    pub fn get(&self, key: &str, counts_a_miss: bool) -> Option<Option<Value>> {
        self.copies.with(key, |held| {
            if now() >= held.deadline.min(self.trusted_until.load(Ordering::Acquire))
                || held.generations.iter().any(|generation| generation.strong_count() == 0)
            {
                return None;
            }
            self.count(Counter::Hits);
            match (&held.counters, &held.value) {
                (Some(counters), Some(_)) => counters.add(Counter::Hits, 1),
                (Some(counters), None) => counters.add(Counter::Misses, counts_a_miss.into()),
                (None, _) => {}
            }
            Some(held.value.clone())
        })
    }

    #[inline]
    pub fn count(&self, counter: Counter) {
        self.reads.add(counter, 1);
    }

    /// Starts serving from memory, for a session whose tracking is confirmed.
    pub fn begin(&self, session: u64, until: u64) {
        let mut state = locked(&self.state);
        state.session = Some(session);
        self.trusted_until.store(until, Ordering::Release);
    }

    pub fn extend(&self, session: u64, until: u64) {
        let state = locked(&self.state);
        if state.session == Some(session) {
            self.trusted_until.store(until, Ordering::Release);
        }
    }

    /// Empties the store, and stores nothing more for `session`.
    pub fn end(&self, session: u64) {
        let mut state = locked(&self.state);
        if state.session.take_if(|current| *current == session).is_some() {
            self.trusted_until.store(0, Ordering::Release);
            self.clear(&mut state);
        }
    }

    fn clear(&self, state: &mut State) {
        state.tokens.clear();
        state.generations.clear();
        state.counts.flushes += 1;
        self.copies.clear();
    }

    /// Applies an invalidation. Anything but a list of keys means that the server was flushed.
    pub fn invalidate(&self, keys: &Reply) {
        let mut state = locked(&self.state);
        let Reply::Array(keys) = keys else { return self.clear(&mut state) };
        state.counts.invalidations += keys.len() as u64;
        for key in keys.iter().flat_map(reply::text) {
            state.counts.relevant_invalidations += u64::from(self.evict(&mut state, key));
        }
    }

    fn evict(&self, state: &mut State, key: &str) -> bool {
        state.tokens.remove(key);
        state.generations.remove(key).is_some() | self.copies.remove(key)
    }

    /// Evicts `key` when the result is dropped, so also if a write is cancelled.
    pub fn evict_after<'a>(&'a self, key: &'a str) -> impl Drop + Send + Sync + 'a {
        struct Evicts<'a>(&'a Store, &'a str);
        impl Drop for Evicts<'_> {
            fn drop(&mut self) {
                self.0.evict(&mut locked(&self.0.state), self.1);
            }
        }
        Evicts(self, key)
    }

    /// Holds the place of `key` while it is read or written on `session`. Concurrent reads share one
    /// token. Nothing else may be stored while a write is in flight, since the order of the two is
    /// unknown and NOLOOP hides the write.
    pub fn reserve<'a>(
        &'a self,
        session: u64,
        spec: &'static Spec,
        key: &'a str,
        is_write: bool,
    ) -> Option<Reservation<'a>> {
        let mut state = locked(&self.state);
        if state.session != Some(session) {
            return None;
        }
        let is_contended = state.writes.contains_key(key);
        if is_write {
            self.evict(&mut state, key);
            *state.writes.entry(key.into()).or_default() += 1;
        }
        let token = if is_contended {
            Arc::default()
        } else {
            Arc::clone(state.tokens.entry(key.into()).or_default())
        };
        Some(Reservation { store: self, spec, key, token, is_write })
    }

    pub fn stats(&self) -> NearStats {
        let (entries, bytes) = self.copies.usage();
        NearStats {
            hits: self.reads.get(Counter::Hits),
            misses: self.reads.get(Counter::Misses),
            entries,
            bytes,
            is_tracking: now() < self.trusted_until.load(Ordering::Acquire),
            ..locked(&self.state).counts
        }
    }
}

pub(super) struct Reservation<'a> {
    store: &'a Store,
    spec: &'static Spec,
    pub key: &'a str,
    token: Arc<Token>,
    is_write: bool,
}

impl Reservation<'_> {
    /// The result that concurrent reads share.
    pub fn result(&self) -> &Token {
        &self.token
    }

    /// Returns a handle for each generation, which dies at its next invalidation. Call it before the read.
    pub fn watch<'k>(&self, keys: impl Iterator<Item = &'k str>) -> Box<[Weak<()>]> {
        let watch = |key: &str| {
            let generations = &mut locked(&self.store.state).generations;
            if generations.len() == generations.capacity() {
                generations.retain(|_, generation| Arc::weak_count(generation) > 0);
                generations.reserve(generations.len());
            }
            Arc::downgrade(generations.entry(key.into()).or_default())
        };
        keys.map(watch).collect()
    }

    /// Stores a copy, unless the token has been removed. `life` is the key's TTL when it was `asked` for.
    pub fn fill(
        &self,
        Decoded { value, size }: Decoded,
        asked: u64,
        life: Option<u64>,
        generations: Box<[Weak<()>]>,
    ) {
        let life = life.unwrap_or(u64::MAX).saturating_sub(self.spec.grace());
        let life = life.min(self.store.max_age).saturating_sub(TICK);
        let counters = self.store.counters.entry(self.spec);
        let held = Held { value, deadline: asked + life, size, generations, counters };
        let mut state = locked(&self.store.state);
        if self.take_token(&mut state) && life > 0 && !self.store.copies.insert(self.key, held) {
            drop(state);
            let text = "the value takes more than half of the near cache's `max_size`";
            let error = Error::stated(ErrorKind::OutOfRange, text).of(self.spec);
            log::warn(&error, "a value is read from the server each time");
        }
    }

    fn take_token(&self, state: &mut State) -> bool {
        state.tokens.get(self.key).is_some_and(|token| Arc::ptr_eq(token, &self.token))
            && state.tokens.remove(self.key).is_some()
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut state = locked(&self.store.state);
        // A token whose read has failed or was cancelled must not be joined later.
        self.take_token(&mut state);
        if let Some(writes) = state.writes.get_mut(self.key).filter(|_| self.is_write) {
            *writes -= 1;
            if *writes == 0 {
                state.writes.remove(self.key);
            }
        }
    }
}
