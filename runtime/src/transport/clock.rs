//! A clock that is several times cheaper to read than `Instant`.

/// How many milliseconds it can be behind.
pub(crate) const TICK: u64 = 10;

/// In milliseconds. `Instant::now` of `coarsetime` would also write a global that all threads share.
#[inline]
pub(crate) fn now() -> u64 {
    let ticks = coarsetime::Instant::now_without_cache_update().as_ticks();
    coarsetime::Duration::from_ticks(ticks).as_millis()
}
