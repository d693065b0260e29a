//! The bounded queue between a subscriber's connection and its reader.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use crate::locked;

/// What a queued message costs besides its text.
const OVERHEAD: usize = 128;

#[derive(Debug)]
pub(super) enum Item {
    Message { channel: Vec<u8>, payload: Vec<u8>, by_pattern: bool },
    Gap,
}

#[derive(Debug)]
pub(super) struct Inbox {
    max_bytes: usize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    items: VecDeque<Item>,
    bytes: usize,
    dropped: u64,
    reader: Option<Waker>,
}

impl Item {
    fn size(&self) -> usize {
        match self {
            Self::Message { channel, payload, .. } => channel.len() + payload.len() + OVERHEAD,
            Self::Gap => 0,
        }
    }
}

impl Inbox {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, state: Mutex::default() }
    }

    /// Queues the item. A message that does not fit is dropped, and a gap stands in its place.
    pub fn push(&self, item: Item) {
        self.push_locked(locked(&self.state), item);
    }

    /// Turns `delivering` on and queues a gap in one step, so that the gap comes before every new
    /// message, and no message is dropped after the reader has seen it.
    pub fn resume(&self, after_gap: bool, delivering: &AtomicBool) {
        let state = locked(&self.state);
        delivering.store(true, Ordering::Release);
        if after_gap {
            self.push_locked(state, Item::Gap);
        }
    }

    fn push_locked(&self, mut state: MutexGuard<'_, State>, mut item: Item) {
        if state.bytes > 0 && item.size() > 0 && state.bytes + item.size() > self.max_bytes {
            state.dropped += 1;
            item = Item::Gap;
        }
        if !matches!((&item, state.items.back()), (Item::Gap, Some(Item::Gap))) {
            state.bytes += item.size();
            state.items.push_back(item);
        }
        let reader = state.reader.take();
        drop(state);
        reader.into_iter().for_each(Waker::wake);
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<Item> {
        let mut state = locked(&self.state);
        let Some(item) = state.items.pop_front() else {
            state.reader = Some(context.waker().clone());
            return Poll::Pending;
        };
        state.bytes -= item.size();
        Poll::Ready(item)
    }

    /// The bytes that are queued, and how many messages have been dropped.
    pub fn load(&self) -> (usize, u64) {
        let state = locked(&self.state);
        (state.bytes, state.dropped)
    }
}
