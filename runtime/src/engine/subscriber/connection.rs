//! One session of a subscriber, and the commands that it sends.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::Target;
use super::inbox::Inbox;
use super::router::Router;
use crate::schema::selection::Selection;
use crate::transport::{Reach, Session, Socket, TopologyWatcher};
use crate::wire::{Command, Connection as _, Request, exchange, reply};
use crate::{Error, locked};

/// How many subscriptions one request makes.
const CHUNK: usize = 1000;

#[derive(Clone)]
pub(super) struct Connector {
    pub watcher: TopologyWatcher,
    pub reach: Reach,
    pub heartbeat: Duration,
    pub inbox: Arc<Inbox>,
}

impl Connector {
    pub async fn connect(self) -> Result<Connection, Error> {
        let router = Arc::new(Mutex::new(Router::new(self.inbox)));
        let shared = Arc::clone(&router);
        let on_push = Arc::new(move |push| locked(&shared).receive(push));
        let open = Session::open(&self.watcher, self.reach, self.heartbeat, Some(on_push));
        Ok(Connection { session: Box::pin(open).await?, router })
    }
}

pub(super) struct Connection {
    pub session: Session,
    router: Arc<Mutex<Router>>,
}

/// A target that the server has refused, and why.
pub(super) type Refusal = (Target, Error);

/// A command that subscribes to one channel or glob, and so has exactly one reply.
struct Subscription {
    command: Command,
    /// `None` if it stands already, so that a refusal changes nothing.
    target: Option<Target>,
}

impl Connection {
    pub fn router(&self) -> MutexGuard<'_, Router> {
        locked(&self.router)
    }

    /// An ACL allows only a glob that equals its own, and a generated one has that of the whole entry.
    /// So a selection that is denied is tried again through that.
    pub async fn subscribe(&self, targets: Vec<Target>) -> Result<Vec<Refusal>, Error> {
        let mut refused = self.subscribe_through(targets, Selection::clone).await?;
        let denied = refused.extract_if(.., |(target, error)| {
            matches!(target, Target::Selection(_)) && error.code() == Some("NOPERM")
        });
        let denied = denied.map(|(target, _)| target).collect();
        refused.extend(self.subscribe_through(denied, Selection::only_prefix).await?);
        Ok(refused)
    }

    async fn subscribe_through(
        &self,
        targets: Vec<Target>,
        widen: fn(&Selection) -> Selection,
    ) -> Result<Vec<Refusal>, Error> {
        let mut shares: Vec<Vec<_>> = self.session.sockets.iter().map(|_| Vec::new()).collect();
        for target in targets {
            let (verb, name) = match &target {
                Target::Channel(spec, name) if spec.sharded => ("SSUBSCRIBE", name.clone()),
                Target::Channel(_, name) => ("SUBSCRIBE", name.clone()),
                Target::Selection(selection) => ("PSUBSCRIBE", widen(selection).glob()?),
            };
            let mut router = self.router();
            let share = &mut shares[self.index_for(&target)];
            if let Some(standing) = router.name_of(&target) {
                share.push(Subscription { command: Command::new(verb, standing), target: None });
            } else {
                let command = Command::new(verb, &name);
                router.add(&target, name);
                share.push(Subscription { command, target: Some(target) });
            }
        }
        let mut sends = Vec::new();
        for (socket, share) in self.session.sockets.iter().zip(shares) {
            sends.push(self.send(socket, share));
        }
        Ok(try_join_all(sends).await?.into_iter().flatten().collect())
    }

    async fn send(&self, mut to: &Socket, share: Vec<Subscription>) -> Result<Vec<Refusal>, Error> {
        let mut refused = Vec::new();
        for chunk in share.chunks(CHUNK) {
            let commands: Vec<_> = chunk.iter().map(|each| &each.command).collect();
            let replies = to.send_request(Request::pipeline(&commands)).await?;
            for (subscription, reply) in chunk.iter().zip(replies) {
                match (reply::unless_error(reply), &subscription.target) {
                    (Err(error), _) if error.is_outage() && !is_oom(&error) => return Err(error),
                    (Err(error), Some(target)) => {
                        self.router().remove(target);
                        refused.push((target.clone(), error.of(target.spec())));
                    }
                    _ => {}
                }
            }
        }
        Ok(refused)
    }

    pub async fn unsubscribe(&self, target: &Target) -> Result<(), Error> {
        let Some(name) = self.router().name_of(target).map(str::to_owned) else { return Ok(()) };
        let mut socket = &self.session.sockets[self.index_for(target)];
        if let Target::Channel(spec, _) = target {
            self.router().leaving = Some(name.clone());
            if spec.sharded {
                socket.leave_shard_channel(&name).await?;
            } else {
                exchange::command(&mut socket, &Command::new("UNSUBSCRIBE", &name)).await?;
            }
        } else if self.router().users_of(&name) == 1 {
            exchange::command(&mut socket, &Command::new("PUNSUBSCRIBE", &name)).await?;
        }
        self.router().remove(target);
        Ok(())
    }

    fn index_for(&self, target: &Target) -> usize {
        match target {
            Target::Channel(spec, name) if spec.sharded => self.session.index_for(name.as_bytes()),
            _ => 0,
        }
    }
}

/// Redis 8 takes no new subscription while it is out of memory, but those that stand go on.
pub(super) fn is_oom(error: &Error) -> bool {
    error.code() == Some("OOM")
}
