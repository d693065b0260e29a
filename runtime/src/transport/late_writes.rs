//! Keeps a write that got no reply from landing after a later one.
//!
//! Such a write may still be on its way, for example in a proxy's buffer. Later writes on the same
//! connection queue behind it. On another connection, writes to its hash slot are held back until
//! its socket finds that it cannot land any more.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::watch;

use crate::schema::pattern::slot;
use crate::wire::{Command, Request};
use crate::{Error, ErrorKind};

/// The connection that a write is sent on.
pub(super) struct Origin {
    /// A name that no other connection has.
    pub name: String,
    /// The host and the port of its node.
    pub node: String,
}

/// The unanswered writes of all connections to one deployment.
#[derive(Default)]
pub(super) struct LateWrites {
    sockets: watch::Sender<Vec<Unanswered>>,
    /// Whether `sockets` has any, for a check that takes no lock.
    has_any: AtomicBool,
}

struct Unanswered {
    origin: Origin,
    /// Each slot, with the number of the latest write to it.
    slots: HashMap<u16, u64>,
    latest: u64,
}

impl LateWrites {
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.has_any.load(Ordering::Acquire)
    }

    /// Waits until no write on another connection to the same node can land after `request`.
    pub async fn hold_back(
        &self,
        origin: Origin,
        request: Request<'_>,
        timeout: Duration,
    ) -> Result<(), Error> {
        let slots = written_slots(request);
        let conflicts = |late: &Unanswered| {
            late.origin.name != origin.name
                && late.origin.node == origin.node
                && slots.iter().any(|slot| late.slots.contains_key(slot))
        };
        let mut sockets = self.sockets.subscribe();
        let is_clear = sockets.wait_for(|all| !all.iter().any(conflicts)).map(drop);
        tokio::time::timeout(timeout, is_clear).await.map_err(|_| {
            let text = "not sent, because an earlier write to the key may still be on its way";
            Error::stated(ErrorKind::Timeout, text).unsent()
        })
    }

    /// Returns whether these are the connection's only unanswered writes.
    pub fn add(&self, origin: Origin, slots: Vec<u16>) -> bool {
        let mut is_first = false;
        self.change(|all| {
            let index = all.iter().position(|late| late.origin.name == origin.name);
            is_first = index.is_none();
            let late = match index {
                Some(index) => &mut all[index],
                None => all.push_mut(Unanswered { origin, slots: HashMap::new(), latest: 0 }),
            };
            late.latest += 1;
            late.slots.extend(slots.iter().map(|&slot| (slot, late.latest)));
        });
        is_first
    }

    /// Forgets a socket's writes up to the one numbered `last`. Returns the number of its latest
    /// write, if any is left.
    pub fn forget(&self, name: &str, last: u64) -> Option<u64> {
        let mut left = None;
        self.change(|all| {
            all.retain_mut(|late| {
                if late.origin.name == name {
                    late.slots.retain(|_, number| *number > last);
                    left = (!late.slots.is_empty()).then_some(late.latest);
                }
                !late.slots.is_empty()
            });
        });
        left
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Unanswered>)) {
        self.sockets.send_modify(|all| {
            change(all);
            self.has_any.store(!all.is_empty(), Ordering::Release);
        });
    }
}

/// An optional command is left out, since it fills a cache under a lease and may land at any time.
pub(super) fn written_slots(request: Request<'_>) -> Vec<u16> {
    let writes = request.commands.iter().filter(|own| !own.is_read_only && !own.is_optional);
    writes.flat_map(|command| keys(command)).map(slot).collect()
}

fn keys(command: &Command) -> Vec<&[u8]> {
    let mut arguments = command.arguments();
    match command.name() {
        "DEL" | "UNLINK" => arguments.collect(),
        "EVAL" | "EVALSHA" => {
            let count = arguments.nth(1).and_then(|count| str::from_utf8(count).ok()?.parse().ok());
            arguments.take(count.unwrap_or(0)).collect()
        }
        _ => command.key().into_iter().collect(),
    }
}
