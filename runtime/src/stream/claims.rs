//! The entries that one consumer holds, and what it tells the server about them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::StreamId;
use crate::key::Companion;
use crate::transport::Link;
use crate::wire::{Command, Reply, exchange, reply, script};
use crate::{Error, Spec, locked};

/// An acknowledgement waits at most this long for a read to carry it.
const ACK_DELAY: Duration = Duration::from_millis(100);
const MAX_REASON_CHARS: usize = 500;

/// What a [`Consumer`](crate::Consumer) has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsumerStats {
    /// Entries that were acknowledged.
    pub handled: u64,
    /// Attempts that failed and will be repeated.
    pub failed: u64,
    /// Entries that were moved to the dead letters.
    pub dead_lettered: u64,
    /// Entries that were trimmed or deleted while they were pending.
    pub lost: u64,
}

/// Which of the two streams an entry is pending in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Stream,
    /// A dead letter that is being retried.
    Dead,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place(pub Origin, pub StreamId);

pub(super) struct Claims {
    pub spec: &'static Spec,
    pub link: Link,
    pub stream: String,
    pub dead: String,
    pub group: &'static str,
    pub consumer: String,
    pub retry_after: Duration,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Delivered and not yet settled. These are renewed.
    pub held: BTreeSet<Place>,
    /// Handled, and not yet acknowledged on the server.
    pub acks: Vec<StreamId>,
    pub stats: ConsumerStats,
}

/// Keeps one entry renewed for as long as it lives.
pub(super) struct Claim {
    pub claims: Arc<Claims>,
    pub place: Place,
    pub is_handled: bool,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = locked(&self.claims.state);
        state.held.remove(&self.place);
        if self.is_handled {
            state.stats.handled += 1;
            state.acks.extend((self.place.0 == Origin::Stream).then_some(self.place.1));
        }
    }
}

/// What `settle.lua` can do to an entry.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action<'a> {
    Renew,
    Release,
    Finish,
    Fail { attempts: u32 },
    Bury { attempts: u32, reason: &'a str },
}

impl Claims {
    pub fn new(
        spec: &'static Spec,
        link: Link,
        stream: &str,
        group: &'static str,
        consumer: String,
        retry_after: Duration,
    ) -> Self {
        let (stream, dead) = (stream.to_owned(), Companion::Dead.key(stream));
        Self { spec, link, stream, dead, group, consumer, retry_after, state: Mutex::default() }
    }

    pub fn key_of(&self, origin: Origin) -> &str {
        if origin == Origin::Dead { &self.dead } else { &self.stream }
    }

    pub async fn send(&self, request: Command) -> Result<Reply, Error> {
        exchange::command(&mut &self.link, &request).await.map_err(|error| error.of(self.spec))
    }

    /// Takes the acknowledgements that wait. They go back unless they are [`sent`](Acks::sent).
    pub fn take_acks(&self) -> Acks<'_> {
        Acks { claims: self, ids: std::mem::take(&mut locked(&self.state).acks) }
    }

    pub async fn flush(&self) -> Result<(), Error> {
        let acks = self.take_acks();
        if let Some(request) = acks.request() {
            self.send(request).await?;
        }
        acks.sent();
        Ok(())
    }

    /// Acts on those of `ids` that this consumer still holds, and gives them.
    pub async fn settle(
        &self,
        origin: Origin,
        action: Action<'_>,
        ids: &[StreamId],
    ) -> Result<Vec<StreamId>, Error> {
        let (name, attempts, reason) = match action {
            Action::Renew => ("renew", 0, ""),
            Action::Release => ("release", 0, ""),
            Action::Finish => ("finish", 0, ""),
            Action::Fail { attempts } => ("fail", attempts, ""),
            Action::Bury { attempts, reason } => ("bury", attempts, reason),
        };
        // Only a burial names the dead letters, which may not exist, and a migrating slot minds that.
        let keys = [self.key_of(origin), &self.dead];
        let keys = if origin == Origin::Dead || matches!(action, Action::Bury { .. }) {
            &keys[..]
        } else {
            &keys[..1]
        };
        let reason: String = reason.chars().take(MAX_REASON_CHARS).collect();
        let request = Command::script(&script::SETTLE, keys)
            .arg(self.group)
            .arg(&self.consumer)
            .arg(name)
            .arg(attempts)
            .arg(reason)
            .args(ids);
        let ids = |reply| {
            reply::list(reply)?.iter().map(StreamId::from_reply).collect::<Result<Vec<_>, _>>()
        };
        let [settled, lost] = reply::tuple(self.send(request).await?)?;
        ids(lost)?.into_iter().for_each(|id| self.report_lost(id));
        ids(settled)
    }

    pub fn report_lost(&self, id: StreamId) {
        locked(&self.state).stats.lost += 1;
        tracing::error!(entry = self.spec.name, group = self.group, %id, "a pending entry was trimmed or deleted, and is lost");
    }

    /// Acts on every entry that is held, and stops holding those that another consumer has taken.
    pub async fn settle_held(&self, action: Action<'_>) -> Result<(), Error> {
        let held: Vec<_> = locked(&self.state).held.iter().copied().collect();
        for places in held
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|places| places.chunks(1000))
            .collect::<Vec<_>>()
        {
            let ids: Vec<_> = places.iter().map(|place| place.1).collect();
            let kept = self.settle(places[0].0, action, &ids).await?;
            let mut state = locked(&self.state);
            for place in places.iter().filter(|place| kept.binary_search(&place.1).is_err()) {
                state.held.remove(place);
            }
        }
        Ok(())
    }

    /// Sends acknowledgements and renews claims, however long handlers take.
    pub async fn keep(self: Arc<Self>) {
        let period = self.retry_after / 4;
        let mut renewed = Instant::now();
        loop {
            tokio::time::sleep(period.min(ACK_DELAY)).await;
            let mut result = self.flush().await;
            if renewed.elapsed() >= period {
                let started = Instant::now();
                result =
                    result.and(self.settle_held(Action::Renew).await.map(|()| renewed = started));
            }
            if let Err(error) = result {
                tracing::debug!(entry = self.spec.name, group = self.group, %error, "claims could not be kept up");
            }
        }
    }
}

pub(super) struct Acks<'a> {
    claims: &'a Claims,
    ids: Vec<StreamId>,
}

impl Acks<'_> {
    pub fn request(&self) -> Option<Command> {
        let Claims { stream, group, .. } = self.claims;
        (!self.ids.is_empty()).then(|| {
            Command::with_room("XACK", stream, self.ids.len() * 20).arg(group).args(&self.ids)
        })
    }

    pub fn sent(mut self) {
        self.ids.clear();
    }
}

impl Drop for Acks<'_> {
    fn drop(&mut self) {
        locked(&self.claims.state).acks.append(&mut self.ids);
    }
}
