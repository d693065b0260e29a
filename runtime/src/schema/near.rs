//! The declaration of a near cache.

use std::time::Duration;

/// How a near cache learns of changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrackingMode {
    /// The server reports every write under the tracking prefixes.
    Broadcast,
    /// The server remembers each key that was read, and reports its next change.
    Keys,
    /// The server reports every write to any key. This is only for measuring what the prefixes save.
    Unfiltered,
    /// Nothing is held, and every read goes to the server.
    Off,
}

/// A service's `near_cache`, as the registry declares it.
#[derive(Debug, Clone, Copy)]
pub struct NearSpec {
    /// The service's name.
    pub service: &'static str,
    /// How it learns of changes, unless an option says otherwise.
    pub mode: TrackingMode,
    /// Whether invalidations come over RESP2, on a second connection.
    pub redirect: bool,
    /// Whether its own `set` of a string goes straight into memory.
    pub write_through: bool,
    /// How many bytes the copies may take.
    pub max_size: u64,
    /// How long a copy is kept at most.
    pub max_age: Duration,
    /// The key prefixes that a broadcast covers.
    pub prefixes: &'static [&'static str],
    /// More of them, which follow the registry's `Prefix`.
    pub prefixes_after: &'static [&'static str],
}
