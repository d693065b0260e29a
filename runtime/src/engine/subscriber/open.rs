//! One session of a subscriber, and the commands that it sends.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::channels::Messages;
use super::inbox::Inbox;
use super::receiver::{Pattern, Receiver};
use crate::transport::{Reach, Session, Socket, TopologyWatcher};
use crate::wire::{Command, Connection, Request, exchange, reply};
use crate::{Error, Spec, locked};

/// How many subscriptions one request renews.
const CHUNK: usize = 1000;

pub(super) struct Opener<C> {
    pub watcher: TopologyWatcher,
    pub heartbeat: Duration,
    pub inbox: Arc<Inbox<C>>,
}

pub(super) struct Open<C> {
    pub session: Session,
    pub receiver: Arc<Mutex<Receiver<C>>>,
}

/// A command that subscribes to one channel or pattern, and so has exactly one reply.
pub(super) type Subscription = (Command, &'static Spec);

impl<C: Messages> Opener<C> {
    pub fn open(&self) -> impl Future<Output = Result<Open<C>, Error>> + Send + use<C> {
        let receiver = Arc::new(Mutex::new(Receiver::new(Arc::clone(&self.inbox))));
        let reach = if C::SPECS.iter().any(|spec| spec.sharded) { Reach::All } else { Reach::Any };
        let (watcher, heartbeat, shared) = (self.watcher.clone(), self.heartbeat, receiver.clone());
        Box::pin(async move {
            let on_push = Arc::new(move |push| locked(&shared).receive(push));
            let session = Session::open(&watcher, reach, heartbeat, Some(on_push)).await?;
            Ok(Open { session, receiver })
        })
    }
}

impl<C: Messages> Open<C> {
    fn index_for(&self, name: &[u8], spec: &Spec) -> usize {
        if spec.sharded { self.session.index_for(name) } else { 0 }
    }

    /// Returns those that the server refuses.
    pub async fn subscribe(
        &self,
        wanted: Vec<Subscription>,
    ) -> Result<Vec<(Subscription, Error)>, Error> {
        let mut shares = vec![Vec::new(); self.session.sockets.len()];
        for (command, spec) in wanted {
            shares[self.index_for(command.key().unwrap_or_default(), spec)].push((command, spec));
        }
        let mut sends = Vec::new();
        for (socket, share) in self.session.sockets.iter().zip(shares) {
            sends.push(subscribe_on(socket, share));
        }
        Ok(try_join_all(sends).await?.into_iter().flatten().collect())
    }

    pub async fn unsubscribe(&self, name: String, spec: &Spec) -> Result<(), Error> {
        let mut socket = &self.session.sockets[self.index_for(name.as_bytes(), spec)];
        locked(&self.receiver).leaving = Some(name.clone());
        match spec.sharded {
            true => socket.leave_shard_channel(&name).await,
            false => {
                exchange::command(&mut socket, &Command::new("UNSUBSCRIBE", &name)).await.map(drop)
            }
        }
    }
}

async fn subscribe_on(
    mut socket: &Socket,
    wanted: Vec<Subscription>,
) -> Result<Vec<(Subscription, Error)>, Error> {
    let mut refused = Vec::new();
    for chunk in wanted.chunks(CHUNK) {
        let commands: Vec<_> = chunk.iter().map(|(command, _)| command).collect();
        let replies = socket.send_request(Request::pipeline(&commands)).await?;
        for (subscription, reply) in chunk.iter().zip(replies) {
            match reply::unless_error(reply) {
                Err(error) if error.is_outage() && !is_full(&error) => return Err(error),
                Err(error) => refused.push((subscription.clone(), error.of(subscription.1))),
                Ok(_) => {}
            }
        }
    }
    Ok(refused)
}

/// Redis 8 takes no new subscription while it is full, but those that stand go on.
pub(super) fn is_full(error: &Error) -> bool {
    error.code() == Some("OOM")
}

pub(super) fn to_channel(name: &str, spec: &'static Spec) -> Subscription {
    (Command::new(if spec.sharded { "SSUBSCRIBE" } else { "SUBSCRIBE" }, name), spec)
}

pub(super) fn to_pattern<C>(pattern: &Pattern<C>) -> Subscription {
    (Command::new("PSUBSCRIBE", &pattern.glob), pattern.spec)
}
