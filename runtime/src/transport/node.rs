//! Keeps one connection to one primary alive, and knows when there is none to be had.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::address::Address;
use super::push::Pushes;
use super::socket::Socket;
use super::task::{Backoff, Task};
use super::watcher::TopologyWatcher;
use crate::wire::{Reply, Request};
use crate::{Error, ErrorKind, log};

/// A connection that owes a reply, and has been silent for this long, is tested with a `PING`.
const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// A connection that ends sooner than this is not replaced at once.
const MIN_LIFETIME: Duration = Duration::from_secs(1);
/// How long replies may still come from a primary that has been replaced, or that seems silent.
const GRACE_PERIOD: Duration = Duration::from_millis(200);

/// What a node's connection is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Requests wait for a reconnect, and writes keep their order across it.
    Operations,
    /// A request has no timeout, so that an item which the server has popped is never thrown away.
    WaitingPop,
    /// A request does not wait for a reconnect, since its owner retries by itself.
    Consumer,
}

/// Whether a [`Db`](crate::Db) can reach Redis, as far as it knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConnectionState {
    /// Each primary that it has used is connected.
    Up,
    /// It has not been used yet, or an attempt to connect is under way.
    Connecting,
    /// A primary could not be reached. It keeps trying.
    Down,
}

pub(super) struct Node {
    pub address: Address,
    purpose: Purpose,
    timeout: Duration,
    state: watch::Receiver<State>,
    is_read_only: Arc<Notify>,
    _task: Task,
}

#[derive(Clone)]
enum State {
    /// The first attempt is under way, since the node was started or its connection ended.
    Connecting {
        since: Instant,
    },
    Up(Socket),
    /// `since` is when the outage began, or `None` if waiting for its end has no point.
    Down {
        error: Error,
        since: Option<Instant>,
    },
}

impl Node {
    pub fn start(
        address: Address,
        watcher: TopologyWatcher,
        timeout: Duration,
        purpose: Purpose,
    ) -> Self {
        let (sender, state) = watch::channel(State::Connecting { since: Instant::now() });
        let is_read_only = Arc::<Notify>::default();
        let task = ReconnectTask {
            address: address.clone(),
            watcher,
            timeout,
            purpose,
            state: sender,
            is_read_only: Arc::clone(&is_read_only),
        };
        Self { address, purpose, timeout, state, is_read_only, _task: Task::spawn(task.run()) }
    }

    pub fn state(&self) -> ConnectionState {
        match &*self.state.borrow() {
            State::Up(socket) if !socket.has_ended() => ConnectionState::Up,
            State::Up(_) | State::Connecting { .. } => ConnectionState::Connecting,
            State::Down { .. } => ConnectionState::Down,
        }
    }

    /// Whether it has stopped being a primary.
    pub fn is_retired(&self) -> bool {
        self.state.has_changed().is_err()
    }

    #[inline]
    pub async fn exchange(
        &self,
        request: Request<'_>,
        is_asking: bool,
    ) -> Result<Vec<Reply>, Error> {
        let replies = loop {
            let open = self.state.borrow().open_socket();
            let socket = match open {
                Some(socket) => socket,
                None => Box::pin(self.next_socket(self.purpose.may_wait(request))).await?,
            };
            match socket.exchange(request, is_asking).await {
                Err(error) if error.is_unsent() && socket.has_ended() => {}
                replies => break replies?,
            }
        };
        let is_refused = |reply: &Reply| matches!(reply, Reply::Error(error) if error.code() == Some("READONLY"));
        if replies.iter().any(is_refused) {
            self.is_read_only.notify_waiters();
        }
        Ok(replies)
    }

    /// Waits for the first attempt to connect and, if `may_wait`, for later ones early in an outage.
    async fn next_socket(&self, may_wait: bool) -> Result<Socket, Error> {
        // Without this, a caller that retries at once could keep the node's task from running.
        tokio::task::yield_now().await;
        let mut states = self.state.clone();
        loop {
            let (error, since) = match states.borrow_and_update().clone() {
                State::Up(socket) if !socket.has_ended() => return Ok(socket),
                // The task is about to notice.
                State::Up(_) => (Error::timeout(), Instant::now()),
                State::Connecting { since } => (Error::timeout(), since),
                State::Down { error, since: Some(since) } if may_wait => (error, since),
                State::Down { error, .. } => return Err(error),
            };
            let left = self.timeout.saturating_sub(since.elapsed());
            match tokio::time::timeout(left, states.changed()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return Err(replaced().unsent()),
                Err(_) => return Err(Error::unreachable(&self.address, &error)),
            }
        }
    }
}

impl Purpose {
    /// Whether `request` waits for a server that is down.
    pub fn may_wait(self, request: Request<'_>) -> bool {
        self != Self::Consumer && !request.commands.iter().all(|command| command.is_optional)
    }
}

impl State {
    #[inline]
    fn open_socket(&self) -> Option<Socket> {
        match self {
            Self::Up(socket) if !socket.has_ended() => Some(socket.clone()),
            _ => None,
        }
    }
}

struct ReconnectTask {
    address: Address,
    watcher: TopologyWatcher,
    timeout: Duration,
    purpose: Purpose,
    state: watch::Sender<State>,
    is_read_only: Arc<Notify>,
}

impl ReconnectTask {
    async fn run(self) {
        // A redirect can name a node before the topology does, so only a later topology counts.
        let first = self.watcher.known().and_then(Result::ok);
        let is_replaced = self.watcher.until(|now| {
            !first.as_ref().is_some_and(|first| Arc::ptr_eq(first, now))
                && !now.primaries.contains(&self.address)
        });
        tokio::select! {
            () = self.keep_connected() => {}
            () = is_replaced => {}
        }
        let last = self.state.borrow().clone();
        drop(self.state);
        if let State::Up(socket) = last {
            sleep(GRACE_PERIOD).await;
            socket.abandon(replaced());
        }
    }

    async fn keep_connected(&self) {
        let mut backoff = Backoff::default();
        let mut outage = Some(Instant::now());
        loop {
            let attempted = Instant::now();
            let error = match self.connect().await {
                Ok(socket) => {
                    let error = self.serve(socket).await;
                    // Silence has lasted a whole timeout by the time that it is certain.
                    outage = (error.kind() != ErrorKind::Timeout).then(Instant::now);
                    error
                }
                Err(error) => {
                    log::warn(
                        &Error::unreachable(&self.address, &error),
                        "cannot connect to Redis",
                    );
                    error
                }
            };
            self.watcher.request_refresh();
            let was_steady = attempted.elapsed() >= MIN_LIFETIME;
            let was_up = matches!(*self.state.borrow(), State::Up(_));
            self.state.send_replace(match outage {
                Some(since) if was_up && was_steady => State::Connecting { since },
                _ => State::Down {
                    since: outage.filter(|_| error.is_outage()),
                    error: Error::unreachable(&self.address, &error),
                },
            });
            if was_steady {
                backoff = Backoff::default();
            } else {
                let is_awaited = outage.is_some_and(|since| since.elapsed() < self.timeout);
                backoff.wait_in_outage(is_awaited).await;
            }
        }
    }

    async fn connect(&self) -> Result<Socket, Error> {
        let socket = Socket::open(&self.address, Pushes::None, self.timeout).await?;
        // Any other refusal, such as `MISCONF`, comes from a server that still serves some commands.
        if let Err(error) = socket.ask("PING").await
            && matches!(error.code(), None | Some("NOAUTH" | "DENIED" | "ERR" | "LOADING"))
        {
            return Err(error);
        }
        Ok(match self.purpose {
            Purpose::Operations => socket.keeping_order(),
            Purpose::WaitingPop => socket.with_timeout(Duration::MAX),
            Purpose::Consumer => socket,
        })
    }

    /// Offers the socket to requests until it must be replaced, and returns why.
    async fn serve(&self, socket: Socket) -> Error {
        let read_only = self.is_read_only.notified();
        if let State::Down { .. } = self.state.send_replace(State::Up(socket.clone())) {
            tracing::info!(server = %self.address, "Redis answers again");
        }
        let steady = Instant::now() + MIN_LIFETIME;
        // The server's name may lead to the new primary by now. Requests in flight keep this socket.
        let is_demoted = async {
            read_only.await;
            self.watcher.request_refresh();
            sleep_until(steady).await;
        };
        tokio::select! {
            error = socket.ended() => error,
            () = is_demoted => Error::connection("it has become a replica"),
            () = self.silence(&socket) => {
                log::warn(&Error::unreachable(&self.address, &Error::timeout()), "reconnecting");
                socket.abandon(Error::timeout());
                Error::timeout()
            }
        }
    }

    /// Ends when the server has not answered for the timeout. An idle connection is sent nothing.
    async fn silence(&self, socket: &Socket) {
        loop {
            sleep(PROBE_INTERVAL).await;
            if socket.is_silent_for(PROBE_INTERVAL) && socket.ask("PING").await.is_err() {
                sleep(GRACE_PERIOD).await;
                if socket.is_silent_for(self.timeout) {
                    return;
                }
            }
        }
    }
}

fn replaced() -> Error {
    Error::disconnected("the primary has been replaced")
}
