//! The copies, within one budget of memory.
//!
//! Hits on many cores need many shards, and a shard holds nothing larger than its share of the
//! budget. So large values have one shard of their own, whose use the others make room for.

use std::any::Any;
use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::codec::allocation;

/// What a copy costs besides its key and its value: its slot, with room to grow, and its index.
const OVERHEAD: usize = 160;
const SHARDS: u64 = 32;

pub(super) type Shared = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub(super) struct Held {
    /// `None` is a missing key.
    pub value: Option<Shared>,
    pub deadline: u64,
    pub size: usize,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Box<str>, Held> for BySize {
    fn weight(&self, key: &Box<str>, held: &Held) -> u64 {
        (OVERHEAD + allocation(key.len()) + held.size) as u64
    }
}

type Shards = Cache<Box<str>, Held, BySize>;

/// Only one thread at a time may change it.
pub(super) struct Copies {
    small: Shards,
    /// They take up to three quarters of the budget.
    large: Shards,
    max_size: u64,
    shards: u64,
}

impl Copies {
    pub fn new(max_size: u64) -> Self {
        let shards = (max_size >> 18).next_power_of_two().min(SHARDS);
        let (small, large) = (cache(shards, max_size), cache(1, max_size / 4 * 3));
        let copies = Self { small, large, max_size, shards };
        copies.make_room();
        copies
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<Held> {
        self.small.get(key).or_else(|| self.large.get(key))
    }

    /// Gives `false` for a value of more than half the budget, which is not held.
    pub fn insert(&self, key: &str, held: Held) -> bool {
        let key = Box::from(key);
        let weight = BySize.weight(&key, &held);
        if weight <= self.max_size / self.shards / 8 {
            self.remove_large(&key);
            self.small.insert(key, held);
        } else if weight <= self.max_size / 2 {
            self.small.remove(&key);
            self.large.insert(key, held);
            self.make_room();
        }
        weight <= self.max_size / 2
    }

    /// Gives whether there was a copy.
    pub fn remove(&self, key: &str) -> bool {
        self.small.remove(key).is_some() || self.remove_large(key)
    }

    fn remove_large(&self, key: &str) -> bool {
        self.large.remove(key).inspect(|_| self.make_room()).is_some()
    }

    pub fn clear(&self) {
        self.small.clear();
        self.large.clear();
        self.make_room();
    }

    fn make_room(&self) {
        let room = self.max_size.saturating_sub(self.large.weight());
        self.small.set_capacity(room - room % self.shards);
    }

    /// How many there are, and their memory.
    pub fn load(&self) -> (u64, u64) {
        ((self.small.len() + self.large.len()) as u64, self.small.weight() + self.large.weight())
    }
}

fn cache(shards: u64, capacity: u64) -> Shards {
    let expected = (capacity / 1024).clamp(32 * shards, 1 << 20) as usize;
    let mut options = OptionsBuilder::new();
    options.shards(shards as usize).estimated_items_capacity(expected).weight_capacity(capacity);
    let options = options.build().expect("the capacity is given");
    Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default())
}
