//! The copies, within one budget of memory.

use std::sync::{Arc, PoisonError, Weak};

use crossbeam_utils::sync::ShardedLock;
use quick_cache::unsync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, Weighter};

use super::Value;
use crate::schema::codec::allocation;
use crate::stats::EntryCounters;

/// What a copy costs besides its key and its value: its slot, with room to grow, and its index.
const OVERHEAD: usize = 208;

#[derive(Clone)]
pub(super) struct Held {
    /// `None` is a missing key.
    pub value: Option<Value>,
    pub deadline: u64,
    pub size: usize,
    /// Those of its scopes. It is out of date once any of them has died.
    pub generations: Box<[Weak<()>]>,
    pub counters: Option<Arc<EntryCounters>>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Box<str>, Held> for BySize {
    fn weight(&self, key: &Box<str>, held: &Held) -> u64 {
        (OVERHEAD + allocation(key.len()) + held.size) as u64
    }
}

type Table = Cache<Box<str>, Held, BySize>;

pub(super) struct Copies {
    /// Each thread reads under a lock of its own, so hits on different cores do not slow each other.
    table: ShardedLock<Table>,
    max_size: u64,
}

impl Copies {
    pub fn new(max_size: u64) -> Self {
        Self { table: ShardedLock::new(table(max_size)), max_size }
    }

    #[inline]
    pub fn with<T>(&self, key: &str, read: impl FnOnce(&Held) -> Option<T>) -> Option<T> {
        self.read(|table| table.get(key).and_then(read))
    }

    /// Returns `false` for a value of more than half the budget, which is not held.
    pub fn insert(&self, key: &str, held: Held) -> bool {
        let key = Box::from(key);
        let fits = BySize.weight(&key, &held) <= self.max_size / 2;
        if fits {
            self.write(|table| table.insert(key, held));
        }
        fits
    }

    /// Returns whether there was a copy. Most invalidations name none, and must not hold up hits.
    pub fn remove(&self, key: &str) -> bool {
        self.read(|table| table.contains_key(key))
            && self.write(|table| table.remove(key)).is_some()
    }

    pub fn clear(&self) {
        drop(self.write(|full| std::mem::replace(full, table(self.max_size))));
    }

    /// How many there are, and their memory.
    pub fn usage(&self) -> (u64, u64) {
        self.read(|table| (table.len() as u64, table.weight()))
    }

    #[inline]
    fn read<T>(&self, read: impl FnOnce(&Table) -> T) -> T {
        read(&self.table.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn write<T>(&self, write: impl FnOnce(&mut Table) -> T) -> T {
        write(&mut self.table.write().unwrap_or_else(PoisonError::into_inner))
    }
}

fn table(capacity: u64) -> Table {
    Cache::with(capacity, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default())
}
