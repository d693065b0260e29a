//! Finishes the invalidations that have failed.
//!
//! A key is forgotten only after a deletion that began after the key was last added. A timed-out write
//! cannot land after that deletion, since `LateWrites` holds the deletion back.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::task::{Backoff, Task};
use crate::schema::pattern::slot;
use crate::wire::Command;
use crate::wire::exchange::Outcome;
use crate::{Error, ErrorKind, locked, log};

/// A cached value has two keys, its own and its lease.
const MAX_KEYS: usize = 200_000;
const CHUNK: usize = 500;

/// The keys that must still be deleted.
#[derive(Default)]
pub(super) struct Invalidations {
    state: Mutex<State>,
    /// Whether there is any key, for a check that takes no lock.
    has_any: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Each key, with a number that grows in the order of adding, and the command that deletes it.
    keys: HashMap<Arc<str>, (u64, Arc<Command>)>,
    added: u64,
    task: Option<Task>,
}

/// A connection that keeps [`Invalidations`].
pub(super) trait Invalidator: Send + Sync + Sized + 'static {
    fn invalidations(&self) -> &Invalidations;

    fn run(self: Arc<Self>, commands: &[&Command]) -> impl Future<Output = Vec<Outcome>> + Send;

    /// Sends `deletions`, in this order, as soon as Redis allows.
    fn invalidate_later(self: &Arc<Self>, deletions: &mut dyn Iterator<Item = Command>) {
        let Invalidations { state, has_any } = self.invalidations();
        let mut state = locked(state);
        for deletion in deletions {
            let key: Arc<str> = deletion.key_text().unwrap_or_default().into();
            if state.keys.len() >= MAX_KEYS && !state.keys.contains_key(&key) {
                let error = Error::stated(ErrorKind::Connection, "too many have failed");
                log::warn(&error, "an invalidation is dropped, so a cache may be stale");
                continue;
            }
            state.added += 1;
            let number = state.added;
            state.keys.insert(key, (number, deletion.into()));
        }
        has_any.store(!state.keys.is_empty(), Ordering::Release);
        state.keep_deleting(self);
    }

    #[inline]
    fn is_invalidating(self: &Arc<Self>, key: &str) -> bool {
        let Invalidations { state, has_any } = self.invalidations();
        has_any.load(Ordering::Acquire) && {
            let mut state = locked(state);
            state.keep_deleting(self);
            state.keys.contains_key(key)
        }
    }
}

impl State {
    /// Starts the task, unless it runs. A caller may be outside any runtime, or on a new one.
    fn keep_deleting(&mut self, owner: &Arc<impl Invalidator>) {
        let is_running = self.task.as_ref().is_some_and(|task| !task.0.is_finished());
        if !is_running && tokio::runtime::Handle::try_current().is_ok() {
            self.task = Some(Task::spawn(delete_all(Arc::downgrade(owner))));
        }
    }
}

async fn delete_all(owner: Weak<impl Invalidator>) {
    let mut backoff = Backoff::default();
    while let Some(owner) = owner.upgrade() {
        let Invalidations { state, has_any } = owner.invalidations();
        let mut keys: Vec<_> = locked(state).keys.clone().into_iter().collect();
        keys.sort_unstable_by_key(|&(_, (number, _))| number);
        // A value is not done while its lease, which is earlier in the same slot, may still be there.
        let mut failed_slots = HashSet::new();
        for chunk in keys.chunks(CHUNK) {
            let commands: Vec<_> = chunk.iter().map(|(_, (_, deletion))| &**deletion).collect();
            let outcomes = Arc::clone(&owner).run(&commands).await;
            let mut state = locked(state);
            for ((key, (number, _)), outcome) in chunk.iter().zip(outcomes) {
                let slot = slot(key.as_bytes());
                let is_latest = state.keys.get(key).is_some_and(|(latest, _)| latest == number);
                // A user who may not delete the key never will, so that one is given up.
                if outcome.is_err_and(|error| error.code() != Some("NOPERM")) {
                    failed_slots.insert(slot);
                } else if !failed_slots.contains(&slot) && is_latest {
                    state.keys.remove(key);
                }
            }
        }
        {
            let mut state = locked(state);
            if state.keys.is_empty() {
                has_any.store(false, Ordering::Release);
                *state = State::default();
                return;
            }
        }
        drop(owner);
        backoff.wait().await;
    }
}
