//! Warnings that cannot flood the log.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, locked};

const QUIET: Duration = Duration::from_secs(10);

/// The entry, the message, and the kind and the code of the error.
pub(crate) type Topic = (Option<&'static str>, &'static str, ErrorKind, Option<String>);

/// When each topic was last logged, and how often it has come up since.
pub(crate) static LOGGED: Mutex<BTreeMap<Topic, (Option<Instant>, u64)>> =
    Mutex::new(BTreeMap::new());

/// Logs a warning, unless one like it was logged for the same entry in the last ten seconds.
#[cold]
pub(crate) fn warn(error: &Error, message: &'static str) {
    if !tracing::enabled!(tracing::Level::WARN) {
        return;
    }
    let topic = (error.entry(), message, error.kind(), error.code().map(str::to_owned));
    let mut logged = locked(&LOGGED);
    let (last, count) = logged.entry(topic).or_default();
    *count += 1;
    if last.is_none_or(|last| last.elapsed() >= QUIET) {
        *last = Some(Instant::now());
        let times = std::mem::take(count);
        drop(logged);
        tracing::warn!(entry = error.entry(), %error, times, "{message}");
    }
}
