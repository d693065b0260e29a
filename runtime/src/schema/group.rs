//! The declaration of a consumer group.

use std::time::Duration;

/// A consumer group, as the registry declares it.
#[derive(Debug, Clone, Copy)]
pub struct GroupSpec {
    /// Its name in Redis.
    pub name: &'static str,
    /// The wait before the first retry, and before the entries of a crashed consumer are taken over.
    pub retry_after: Duration,
    /// How many attempts an entry gets before it becomes a dead letter.
    pub max_attempts: u32,
    /// How long one attempt may take.
    pub timeout: Option<Duration>,
    /// Whether a new group skips the entries that are already there.
    pub starts_at_new: bool,
    /// The field whose equal values are handled one at a time, and in order.
    pub ordered_by: Option<&'static str>,
}
