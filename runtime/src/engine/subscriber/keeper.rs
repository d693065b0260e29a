//! The task that keeps a session subscribed to what is wanted, across failures.
//!
//! It alone talks to the server, so a caller that is cancelled leaves nothing half done.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::channels::Messages;
use super::inbox::Inbox;
use super::open::{Open, Opener, Subscription, is_full, to_channel, to_pattern};
use super::receiver::Pattern;
use crate::transport::{Backoff, Task};
use crate::wire::{Command, exchange};
use crate::{Error, Server, Spec, locked, log};

const REFUSED: &str = "a subscription is refused, and is tried again until it stands";

pub(super) enum Change<C> {
    Subscribe(String, &'static Spec),
    Unsubscribe(String),
    Select(Pattern<C>),
}

/// With where to report a refusal. Dropping that says that the change is made, or noted.
pub(super) type Order<C> = (Change<C>, oneshot::Sender<Error>);

struct Keeper<C> {
    opener: Opener<C>,
    orders: mpsc::UnboundedReceiver<Order<C>>,
    channels: HashMap<String, &'static Spec>,
    /// At most one for each entry.
    patterns: Vec<Pattern<C>>,
    /// What is wanted, but does not stand in the present session.
    refused: Vec<(Subscription, Error)>,
}

pub(super) async fn start<C: Messages>(
    server: Server,
    heartbeat: Duration,
    inbox: Arc<Inbox<C>>,
) -> Result<(mpsc::UnboundedSender<Order<C>>, Task), Error> {
    let opener = Opener { watcher: server.watcher(), heartbeat, inbox };
    let first = match opener.open().await {
        Err(error) if server.starts_despite(&error) => None,
        open => Some(open.map_err(named::<C>)?),
    };
    let (sender, orders) = mpsc::unbounded_channel();
    let keeper = Keeper {
        opener,
        orders,
        channels: HashMap::new(),
        patterns: Vec::new(),
        refused: Vec::new(),
    };
    Ok((sender, Task::spawn(keeper.run(first))))
}

impl<C: Messages> Keeper<C> {
    async fn run(mut self, mut first: Option<Open<C>>) {
        let mut backoff = Backoff::default();
        loop {
            let (open, after_gap) = match first.take() {
                Some(open) => (open, false),
                None => (self.reopen(&mut backoff).await, true),
            };
            let error = tokio::select! {
                error = open.session.watch(|| async { Ok(()) }) => error,
                Err(error) = self.serve(&open, after_gap, &mut backoff) => error,
            };
            log::warn(&named::<C>(error), "the subscriber is reconnecting");
        }
    }

    /// Notes each change in the meantime.
    async fn reopen(&mut self, backoff: &mut Backoff) -> Open<C> {
        loop {
            let open = self.opener.open();
            let mut attempt = pin!(async {
                backoff.wait().await;
                open.await
            });
            let error = loop {
                tokio::select! {
                    open = &mut attempt => match open {
                        Ok(open) => return open,
                        Err(error) => break error,
                    },
                    Some((change, _)) = self.orders.recv() => drop(self.note(&change)),
                }
            };
            log::warn(&named::<C>(error), "the subscriber cannot reconnect yet");
        }
    }

    /// Subscribes to all that is wanted, and then makes each change, until the session fails.
    async fn serve(
        &mut self,
        open: &Open<C>,
        after_gap: bool,
        backoff: &mut Backoff,
    ) -> Result<(), Error> {
        locked(&open.receiver).patterns.clone_from(&self.patterns);
        let channels = self.channels.iter().map(|(name, spec)| to_channel(name, spec));
        let wanted: Vec<_> = channels.chain(self.patterns.iter().map(to_pattern)).collect();
        let count = wanted.len();
        self.refused = self.subscribe(open, wanted).await?;
        // If all are refused, the gap comes when the first one stands.
        locked(&open.receiver).deliver(after_gap && self.refused.len() < count.max(1));
        *backoff = Backoff::default();
        for ((_, spec), error) in self.refused.iter().take(10) {
            tracing::error!(entry = spec.name, %error, "{REFUSED}");
        }
        let mut retry = Instant::now() + self.opener.heartbeat;
        loop {
            tokio::select! {
                Some((change, refusal)) = self.orders.recv() => {
                    if let Some(error) = self.apply(open, change).await? {
                        let _ = refusal.send(error);
                    }
                }
                () = sleep_until(retry), if !self.refused.is_empty() => {
                    self.try_refused(open).await?;
                    retry = Instant::now() + self.opener.heartbeat;
                }
                else => std::future::pending().await,
            }
        }
    }

    async fn try_refused(&mut self, open: &Open<C>) -> Result<(), Error> {
        let (mut wanted, mut seen) = (Vec::new(), HashSet::new());
        for ((command, spec), _) in std::mem::take(&mut self.refused) {
            let id = (command.name().to_owned(), command.key().map(<[u8]>::to_vec));
            if self.wants(&command) && seen.insert(id) {
                wanted.push((command, spec));
            }
        }
        let count = wanted.len();
        self.refused = self.subscribe(open, wanted).await?;
        locked(&open.receiver).deliver(self.refused.len() < count);
        Ok(())
    }

    /// Returns those that the server refuses. For a pattern that an ACL refuses, its own is tried.
    async fn subscribe(
        &mut self,
        open: &Open<C>,
        wanted: Vec<Subscription>,
    ) -> Result<Vec<(Subscription, Error)>, Error> {
        let (mut refused, mut wider) = (Vec::new(), Vec::new());
        for ((command, spec), error) in open.subscribe(wanted).await? {
            let is_denied = command.name() == "PSUBSCRIBE" && error.code() == Some("NOPERM");
            let mut own =
                self.patterns.iter_mut().filter(|own| is_denied && own.spec.name == spec.name);
            match own.find(|own| own.glob != own.acl_glob) {
                Some(pattern) => {
                    pattern.glob.clone_from(&pattern.acl_glob);
                    let mut receiver = locked(&open.receiver);
                    receiver.patterns.retain(|other| !Arc::ptr_eq(&other.pick, &pattern.pick));
                    receiver.patterns.push(pattern.clone());
                    wider.push(to_pattern(pattern));
                }
                None => refused.push(((command, spec), error)),
            }
        }
        refused.extend(open.subscribe(wider).await?);
        Ok(refused)
    }

    async fn subscribe_to_one(
        &mut self,
        open: &Open<C>,
        subscription: Subscription,
    ) -> Result<Option<Error>, Error> {
        let mut refused = self.subscribe(open, vec![subscription]).await?.pop();
        if let Some(for_now) = refused.take_if(|(_, error)| is_full(error)) {
            log::warn(&for_now.1, REFUSED);
            self.refused.push(for_now);
        }
        Ok(refused.map(|(_, error)| error))
    }

    fn wants(&self, command: &Command) -> bool {
        let name = command.key().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default();
        match command.name() {
            "PSUBSCRIBE" => self.patterns.iter().any(|pattern| pattern.glob == name),
            _ => self.channels.contains_key(name),
        }
    }

    /// Changes what is wanted, and returns the subscription that this replaces or ends.
    fn note(&mut self, change: &Change<C>) -> Option<Change<C>> {
        match change {
            Change::Subscribe(name, spec) => self
                .channels
                .insert(name.clone(), spec)
                .map(|spec| Change::Subscribe(name.clone(), spec)),
            Change::Unsubscribe(name) => {
                self.channels.remove_entry(name).map(|(name, spec)| Change::Subscribe(name, spec))
            }
            Change::Select(new) => {
                let place = self.patterns.iter().position(|old| old.spec.name == new.spec.name);
                self.patterns.push(new.clone());
                place.map(|place| Change::Select(self.patterns.swap_remove(place)))
            }
        }
    }

    /// Returns the server's refusal, after which nothing has changed. The change is noted first, so
    /// that the next session makes it if this one fails.
    async fn apply(&mut self, open: &Open<C>, change: Change<C>) -> Result<Option<Error>, Error> {
        let earlier = self.note(&change);
        match (change, earlier) {
            (Change::Subscribe(name, spec), earlier) => {
                let refusal = self.subscribe_to_one(open, to_channel(&name, spec)).await?;
                if refusal.is_some() && earlier.is_none() {
                    self.channels.remove(&name);
                }
                Ok(refusal)
            }
            (Change::Unsubscribe(_), Some(Change::Subscribe(name, spec))) => {
                open.unsubscribe(name, spec).await.map(|()| None)
            }
            (Change::Unsubscribe(_), _) => Ok(None),
            (Change::Select(new), earlier) => {
                locked(&open.receiver).patterns.push(new.clone());
                let refusal = self.subscribe_to_one(open, to_pattern(&new)).await?;
                if refusal.is_some() {
                    self.patterns.retain(|pattern| pattern.spec.name != new.spec.name);
                    earlier.and_then(|earlier| self.note(&earlier));
                } else if let Some(Change::Select(old)) = earlier
                    && self.patterns.iter().all(|pattern| pattern.glob != old.glob)
                {
                    let leave = Command::new("PUNSUBSCRIBE", &old.glob);
                    exchange::command(&mut &open.session.sockets[0], &leave).await?;
                }
                locked(&open.receiver).patterns.clone_from(&self.patterns);
                Ok(refusal)
            }
        }
    }
}

fn named<C: Messages>(error: Error) -> Error {
    if let [spec] = C::SPECS { error.of(spec) } else { error }
}
