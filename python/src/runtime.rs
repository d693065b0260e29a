//! The tokio runtimes that run the engine's own tasks, and what becomes of them in a fork.
//!
//! A blocking call *drives* its runtime while it waits, which saves two switches between threads.
//! When no call has done so for a moment, the runtime's *keeper* thread takes over, so that leases
//! are renewed and invalidations arrive while Python is busy. Calls under asyncio or gevent never
//! drive. Those of an `AsyncDb` have a runtime of their own, whose keeper is therefore never away.
//!
//! The child of a fork has none of the parent's threads, and shares its sockets. It starts afresh,
//! and leaks whatever the parent made.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;
use std::{io, mem, thread};

use pyo3::prelude::*;
use tokio::runtime::{Builder, EnterGuard};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use crate::errors::failure;
use crate::locked;
use crate::outbox::Outbox;

/// The keeper takes over between one and two of these after the last blocking call.
const KEEPER_DELAY: Duration = Duration::from_millis(5);

/// All that belongs to one process.
#[derive(Default)]
pub struct Process {
    /// For blocking calls, and for those of asyncio.
    runtimes: [Option<&'static Runtime>; 2],
    pub outbox: Outbox,
}

pub static PROCESS: Mutex<Option<Process>> = Mutex::new(None);
static FORKS: AtomicU64 = AtomicU64::new(0);

/// Tells a process from its parent.
#[derive(Clone, Copy, PartialEq)]
pub struct Generation(u64);

impl Generation {
    #[inline]
    pub fn now() -> Self {
        Self(FORKS.load(Relaxed))
    }
}

#[cfg(unix)]
pub fn watch_forks() {
    use std::cell::RefCell;
    use std::sync::MutexGuard;

    use keyplan_runtime::v3::engine::Forking;

    type Held = (Forking, MutexGuard<'static, Option<Process>>);
    thread_local! {
        static HELD: RefCell<Option<Held>> = const { RefCell::new(None) };
    }
    extern "C" fn before() {
        HELD.set(Some((Forking::begin(), locked(&PROCESS))));
    }
    extern "C" fn in_parent() {
        HELD.take();
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        if let Some((engine, mut process)) = HELD.take() {
            engine.reset();
            mem::forget(process.take());
            Outbox::reset();
        }
    }
    crate::raw::at_fork(before, in_parent, in_child);
}

pub struct Runtime {
    tokio: tokio::runtime::Runtime,
    generation: Generation,
    drives: AtomicU64,
    is_kept: AtomicBool,
    is_wanted: Notify,
}

impl Runtime {
    pub fn get(is_async: bool) -> io::Result<&'static Self> {
        let mut process = locked(&PROCESS);
        let place = &mut process.get_or_insert_default().runtimes[usize::from(is_async)];
        if let Some(runtime) = place {
            return Ok(runtime);
        }
        let runtime: &Self = Box::leak(Box::new(Self {
            tokio: Builder::new_current_thread().enable_all().build()?,
            generation: Generation::now(),
            drives: AtomicU64::new(0),
            is_kept: AtomicBool::new(true),
            is_wanted: Notify::new(),
        }));
        thread::Builder::new().name("keyplan".into()).spawn(|| runtime.keep())?;
        Ok(*place.insert(runtime))
    }

    fn keep(&self) {
        loop {
            self.tokio.block_on(self.is_wanted.notified());
            let mut seen = u64::MAX;
            while mem::replace(&mut seen, self.drives.load(Relaxed)) != seen {
                thread::sleep(KEEPER_DELAY);
            }
            self.is_kept.store(true, Relaxed);
        }
    }

    /// Runs the engine's tasks in this thread until `event`, or for at most `limit`.
    pub fn drive(&self, event: &Notify, limit: Duration) {
        self.drives.fetch_add(1, Relaxed);
        if self.is_kept.swap(false, Relaxed) {
            self.is_wanted.notify_one();
        }
        let _ = self.tokio.block_on(async { tokio::time::timeout(limit, event.notified()).await });
    }

    #[inline]
    pub fn enter(&self) -> EnterGuard<'_> {
        self.tokio.enter()
    }

    #[inline]
    fn is_ours(&self) -> bool {
        self.generation == Generation::now()
    }
}

/// Something of the engine's, which only the process that made it may use or drop.
pub struct Owned<T> {
    value: Option<T>,
    pub runtime: &'static Runtime,
}

impl<T> Owned<T> {
    pub fn new(runtime: &'static Runtime, value: T) -> Self {
        Self { value: Some(value), runtime }
    }

    #[inline]
    pub fn ours(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.runtime.is_ours())
    }

    pub fn get(&self) -> PyResult<&T> {
        self.ours().ok_or_else(inherited)
    }

    #[inline]
    pub fn get_mut(&mut self) -> PyResult<&mut T> {
        self.value.as_mut().filter(|_| self.runtime.is_ours()).ok_or_else(inherited)
    }
}

fn inherited() -> PyErr {
    failure("Connection", "this was started before a fork, and belongs to the parent process")
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.runtime.is_ours() {
            // A write that is cancelled starts a task.
            let _runtime = self.runtime.enter();
            self.value = None;
        } else {
            mem::forget(self.value.take());
        }
    }
}

/// Work that goes on while the caller runs Python code. It must touch no Python object.
pub struct Background<T>(JoinHandle<T>);

impl<T: Send + 'static> Background<T> {
    pub fn spawn(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }

    pub async fn result(&mut self) -> T {
        (&mut self.0).await.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
