//! A counter that many threads can raise without fighting over one cache line.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const STRIPES: usize = 16;

#[derive(Default)]
#[repr(align(128))]
struct Stripe(AtomicU64);

#[derive(Default)]
pub(super) struct Counter([Stripe; STRIPES]);

impl Counter {
    #[inline]
    pub fn add(&self, amount: u64) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local! {
            static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % STRIPES;
        }
        self.0[STRIPE.with(|&stripe| stripe) % STRIPES].0.fetch_add(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.iter().map(|stripe| stripe.0.load(Relaxed)).sum()
    }
}
