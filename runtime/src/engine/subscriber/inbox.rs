//! The bounded queue between a subscriber's connection and its reader.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::locked;

/// What a queued message costs besides its text.
pub(super) const OVERHEAD: usize = 128;

pub(super) enum Item<C> {
    Message { channel: C, payload: Vec<u8>, size: usize },
    Gap,
}

pub(super) struct Inbox<C> {
    max_bytes: usize,
    state: Mutex<State<C>>,
}

struct State<C> {
    items: VecDeque<Item<C>>,
    bytes: usize,
    dropped: u64,
    /// From an overflow until the reader has taken its gap, which is the last item. Letting messages
    /// in as room comes free would put a gap between every few of them.
    has_overflowed: bool,
    reader: Option<Waker>,
}

impl<C> Item<C> {
    fn size(&self) -> usize {
        if let Self::Message { size, .. } = self { *size } else { 0 }
    }
}

impl<C> Inbox<C> {
    pub fn new(max_bytes: usize) -> Self {
        let items = VecDeque::new();
        let state = State { items, bytes: 0, dropped: 0, has_overflowed: false, reader: None };
        Self { max_bytes, state: state.into() }
    }

    /// Queues the item. A message that does not fit is dropped, and a gap stands in its place.
    pub fn push(&self, mut item: Item<C>) {
        let mut state = locked(&self.state);
        let is_full = state.bytes > 0 && state.bytes + item.size() > self.max_bytes;
        if item.size() > 0 && (is_full || state.has_overflowed) {
            (state.dropped, state.has_overflowed, item) = (state.dropped + 1, true, Item::Gap);
        }
        if !matches!((&item, state.items.back()), (Item::Gap, Some(Item::Gap))) {
            state.bytes += item.size();
            state.items.push_back(item);
        }
        let reader = state.reader.take();
        drop(state);
        reader.into_iter().for_each(Waker::wake);
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<Item<C>> {
        let mut state = locked(&self.state);
        let Some(item) = state.items.pop_front() else {
            state.reader = Some(context.waker().clone());
            return Poll::Pending;
        };
        state.bytes -= item.size();
        state.has_overflowed &= !state.items.is_empty();
        Poll::Ready(item)
    }

    /// The bytes that are queued, and how many messages have been dropped.
    pub fn load(&self) -> (usize, u64) {
        let state = locked(&self.state);
        (state.bytes, state.dropped)
    }
}
