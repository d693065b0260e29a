//! The binding between Python's `keyplan_runtime` and keyplan's engine.
//!
//! An operation is a [`call::Call`]: a future that the calling Python thread or task polls itself.
//! So values become Python objects in that thread, and a loader or a handler is handed back to it
//! as a [`call::Callback`]. A tokio [`runtime`] runs only the engine's own tasks, which touch no
//! Python object.
//!
//! | Module | Job |
//! |---|---|
//! | `objects`, `times`, `raw` | Python's values, for the engine's dynamic codec |
//! | `registry`, `key` | What a generated module declares |
//! | `arguments`, `replies` | Any row of the catalogue, by its parameters and the shape of its reply |
//! | `operations` | One-shot operations, and those of several steps |
//! | `call`, `wakeup`, `runtime`, `outbox` | Waiting, in a thread, an event loop or gevent, and across a fork |

mod arguments;
mod call;
mod connection;
mod errors;
mod key;
mod library;
mod objects;
mod operations;
mod outbox;
mod raw;
mod registry;
mod replies;
mod runtime;
mod testing;
mod times;
mod wakeup;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

/// A Python object that a future can keep.
type Object = Py<PyAny>;

/// No lock here is held while its data is half changed, so poisoning means nothing.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::{
        call::{Call, Callback},
        connection::{Connection, Settings},
        key::{Key, Selection},
        objects::Kept,
        operations::{
            batch::batch,
            bill::bill_all,
            consumer::Consumer,
            load::get_or_load_many,
            lock::Holding,
            many::{get_many, keys},
            near::NearCache,
            pages::Pages,
            script::Script,
            subscriber::{Subscriber, subscribe},
        },
        outbox::{CredentialsRequest, is_outbox_due, outbox_wakeup, take_logs, take_requests},
        registry::Registry,
        testing::Server,
        wakeup::Wakeup,
    };

    #[pymodule_init]
    fn init() {
        #[cfg(unix)]
        crate::runtime::watch_forks();
        crate::outbox::collect_logs();
    }
}
