//! The bounded queue between a subscriber's connection and its reader.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use super::{Event, SubscriberStats};
use crate::locked;

/// What a queued message costs besides its text.
const OVERHEAD: usize = 128;

pub(super) struct Inbox {
    max_bytes: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    bytes: usize,
    dropped: u64,
    /// From an overflow until the reader has taken its gap, which is the last event. Letting messages
    /// in as room comes free would put a gap between every few of them.
    has_overflowed: bool,
    reader: Option<Waker>,
}

fn size(event: &Event) -> usize {
    match event {
        Event::Message { channel, payload, .. } => channel.len() + payload.len() + OVERHEAD,
        Event::Gap => 0,
    }
}

impl Inbox {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, state: Mutex::default() }
    }

    /// Queues the event. A message that does not fit is dropped, and a gap stands in its place.
    pub fn push(&self, mut event: Event) {
        let mut state = locked(&self.state);
        let is_full = state.bytes > 0 && state.bytes + size(&event) > self.max_bytes;
        if size(&event) > 0 && (is_full || state.has_overflowed) {
            state.dropped += 1;
            state.has_overflowed = true;
            event = Event::Gap;
        }
        if !matches!((&event, state.events.back()), (Event::Gap, Some(Event::Gap))) {
            state.bytes += size(&event);
            state.events.push_back(event);
        }
        if let Some(reader) = state.reader.take() {
            drop(state);
            reader.wake();
        }
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<Event> {
        let mut state = locked(&self.state);
        let Some(event) = state.events.pop_front() else {
            state.reader = Some(context.waker().clone());
            return Poll::Pending;
        };
        state.bytes -= size(&event);
        state.has_overflowed &= !state.events.is_empty();
        Poll::Ready(event)
    }

    /// Completes the reader's counts with those of the queue.
    pub fn add_to(&self, stats: SubscriberStats) -> SubscriberStats {
        let state = locked(&self.state);
        SubscriberStats { queued_bytes: state.bytes, overflowed: state.dropped, ..stats }
    }
}
