//! What a process that forks must do about the engine's global state.

use std::any::Any;
use std::mem;
use std::sync::{Mutex, MutexGuard};

use super::{cache_fill, waiting};
use crate::{locked, log};

/// Keeps other threads out of the global state, so that a fork copies none of it half changed.
/// The parent drops this afterwards, and the child calls [`reset`](Self::reset).
pub struct Forking([Box<dyn Reset>; 3]);

trait Reset {
    fn reset(&mut self);
}

impl<T: Default> Reset for MutexGuard<'static, T> {
    /// The old state belongs to threads that the child lacks, so it is not dropped.
    fn reset(&mut self) {
        mem::forget(mem::take(&mut **self));
    }
}

fn hold<T: Any + Default>(state: &'static Mutex<T>) -> Box<dyn Reset> {
    Box::new(locked(state))
}

impl Forking {
    /// Waits until no other thread uses the state.
    pub fn begin() -> Self {
        Self([hold(&cache_fill::FLIGHTS), hold(&waiting::ATTEMPTS), hold(&log::LOGGED)])
    }

    /// Forgets the parent's loads, waiting pops and warnings, and stops repeating its random numbers.
    pub fn reset(mut self) {
        self.0.iter_mut().for_each(|state| state.reset());
        fastrand::seed(fastrand::u64(..) ^ u64::from(std::process::id()));
    }
}
