//! The task that keeps a connection subscribed to what is wanted, across failures.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::Target;
use super::connection::{Connection, Connector, is_oom};
use super::inbox::Inbox;
use crate::transport::{Backoff, Reach, Task};
use crate::{Error, Server, Spec, log};

const REFUSED: &str = "a subscription is refused, and is tried again until it stands";

pub(super) enum Change {
    Subscribe(Target),
    Unsubscribe(Target),
}

/// With where to report a refusal. Dropping that says that the change is made, or noted.
pub(super) type Order = (Change, oneshot::Sender<Error>);

struct SubscriptionTask {
    connector: Connector,
    /// The entry that a connection's errors name, if the subscriber has only one.
    entry: Option<&'static Spec>,
    orders: mpsc::UnboundedReceiver<Order>,
    wanted: HashSet<Target>,
    /// What is wanted, but does not stand on the present connection.
    refused: HashSet<Target>,
    backoff: Backoff,
}

pub(super) async fn start(
    entries: &[&'static Spec],
    server: Server,
    heartbeat: Duration,
    inbox: Arc<Inbox>,
) -> Result<(mpsc::UnboundedSender<Order>, Task), Error> {
    let reach = if entries.iter().any(|spec| spec.sharded) { Reach::All } else { Reach::Any };
    let watcher = server.watcher();
    watcher.check_layout(entries.iter().any(|spec| spec.single_server))?;
    let (sender, orders) = mpsc::unbounded_channel();
    let task = SubscriptionTask {
        connector: Connector { watcher, reach, heartbeat, inbox },
        entry: if let [only] = entries { Some(only) } else { None },
        orders,
        wanted: HashSet::new(),
        refused: HashSet::new(),
        backoff: Backoff::default(),
    };
    let first = match task.connector.clone().connect().await {
        Err(error) if server.starts_despite(&error) => None,
        Err(error) => return Err(task.named(error)),
        Ok(connection) => Some(connection),
    };
    Ok((sender, Task::spawn(task.run(first))))
}

impl SubscriptionTask {
    async fn run(mut self, mut first: Option<Connection>) {
        loop {
            let after_gap = first.is_none();
            let connection = match first.take() {
                Some(connection) => connection,
                None => self.reconnect().await,
            };
            let error = tokio::select! {
                error = connection.session.watch(|| async { Ok(()) }) => error,
                Err(error) = self.serve(&connection, after_gap) => error,
            };
            log::warn(&self.named(error), "the subscriber is reconnecting");
        }
    }

    /// Notes each change in the meantime.
    async fn reconnect(&mut self) -> Connection {
        loop {
            let error = {
                let mut attempt = pin!(async {
                    self.backoff.wait().await;
                    self.connector.clone().connect().await
                });
                loop {
                    tokio::select! {
                        connected = &mut attempt => match connected {
                            Ok(connection) => return connection,
                            Err(error) => break error,
                        },
                        Some((change, _)) = self.orders.recv() => match change {
                            Change::Subscribe(target) => drop(self.wanted.insert(target)),
                            Change::Unsubscribe(target) => drop(self.wanted.remove(&target)),
                        },
                    }
                }
            };
            log::warn(&self.named(error), "the subscriber cannot reconnect yet");
        }
    }

    /// Subscribes to all that is wanted, and then makes each change, until the connection fails.
    async fn serve(&mut self, connection: &Connection, after_gap: bool) -> Result<(), Error> {
        let refused = connection.subscribe(self.wanted.iter().cloned().collect()).await?;
        // If all are refused, the gap comes when the first one stands.
        connection.router().deliver(after_gap && refused.len() < self.wanted.len().max(1));
        self.backoff = Backoff::default();
        for (target, error) in refused.iter().take(10) {
            tracing::error!(entry = target.spec().name, %error, "{REFUSED}");
        }
        self.refused = refused.into_iter().map(|(target, _)| target).collect();
        let mut retry = Instant::now() + self.connector.heartbeat;
        loop {
            tokio::select! {
                Some((change, refusal)) = self.orders.recv() => match change {
                    Change::Subscribe(target) => self.subscribe(connection, target, refusal).await?,
                    Change::Unsubscribe(target) => {
                        self.wanted.remove(&target);
                        self.refused.remove(&target);
                        connection.unsubscribe(&target).await?;
                    }
                },
                () = sleep_until(retry), if !self.refused.is_empty() => {
                    let refused = connection.subscribe(self.refused.iter().cloned().collect()).await?;
                    connection.router().deliver(refused.len() < self.refused.len());
                    self.refused = refused.into_iter().map(|(target, _)| target).collect();
                    retry = Instant::now() + self.connector.heartbeat;
                }
                else => std::future::pending().await,
            }
        }
    }

    /// The target is noted first, so that the next connection subscribes if this one fails.
    async fn subscribe(
        &mut self,
        connection: &Connection,
        target: Target,
        refusal: oneshot::Sender<Error>,
    ) -> Result<(), Error> {
        let is_new = self.wanted.insert(target.clone());
        match connection.subscribe(vec![target]).await?.pop() {
            Some((target, error)) if is_oom(&error) => {
                log::warn(&error, REFUSED);
                self.refused.insert(target);
            }
            Some((target, error)) => {
                if is_new {
                    self.wanted.remove(&target);
                }
                let _ = refusal.send(error);
            }
            None => {}
        }
        Ok(())
    }

    fn named(&self, error: Error) -> Error {
        if let Some(spec) = self.entry { error.of(spec) } else { error }
    }
}
