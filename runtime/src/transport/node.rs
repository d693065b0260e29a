//! Keeps one connection to one primary alive, and knows when there is none to be had.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Notify, SetOnce, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::address::Address;
use super::clock;
use super::socket::{Protocol, Socket, extra_time};
use super::task::{Backoff, Task};
use super::watcher::TopologyWatcher;
use crate::wire::{Command, Reply, Request};
use crate::{Error, log};

/// A connection that has been silent for this many milliseconds is sent a `PING`.
const QUIET: u64 = 500;
/// A connection that ends sooner than this is not replaced at once.
const STEADY: Duration = Duration::from_secs(1);
/// How long replies may still come from a primary that has been replaced, or that seems silent.
const GRACE: Duration = Duration::from_millis(200);

/// Nothing during the first attempt. A connection that has ended is about to be replaced.
type State = Option<Result<Arc<Live>, Error>>;

pub(super) struct Node {
    pub address: Address,
    state: watch::Receiver<State>,
    _task: Task,
}

struct Live {
    socket: Socket,
    /// When the last reply came, on the [`clock`].
    heard: AtomicU64,
    /// Until when a large or blocking request excuses silence.
    busy_until: AtomicU64,
    /// Why it was given up.
    ended: SetOnce<Error>,
    is_read_only: Notify,
}

impl Node {
    pub fn start(address: Address, watcher: TopologyWatcher, timeout: Duration) -> Self {
        let (sender, state) = watch::channel(None);
        let task = ReconnectTask { address: address.clone(), watcher, timeout, state: sender };
        Self { address, state, _task: Task::spawn(task.run()) }
    }

    /// Whether it has stopped being a primary.
    pub fn is_retired(&self) -> bool {
        self.state.has_changed().is_err()
    }

    /// Fails at once if the node is known to be down, or when it is found to be. The caller bounds it.
    #[inline]
    pub async fn exchange(
        &self,
        request: Request<'_>,
        is_asking: bool,
    ) -> Result<Vec<Reply>, Error> {
        let live = self.live().await?;
        if let millis @ 1.. = extra_time(request).as_millis() as u64 {
            live.busy_until.fetch_max(clock::now().saturating_add(millis), Relaxed);
        }
        let replies = tokio::select! {
            biased;
            replies = live.socket.exchange(request, is_asking) => replies,
            error = live.ended.wait() => return Err(error.clone()),
        };
        let replies = replies.inspect_err(|error| live.end(error.clone()))?;
        live.hear();
        if replies
            .iter()
            .any(|reply| matches!(reply, Reply::Error(error) if error.code() == Some("READONLY")))
        {
            live.is_read_only.notify_one();
        }
        Ok(replies)
    }

    #[inline]
    async fn live(&self) -> Result<Arc<Live>, Error> {
        let state = self.state.borrow().clone();
        match state {
            Some(Err(error)) => return Err(error),
            // Sending on a connection that closed while it was idle would leave the outcome unknown.
            Some(Ok(live))
                if live.heard.load(Relaxed) < clock::now() && live.socket.is_closed() =>
            {
                live.end(Error::disconnected("the server has closed the connection"));
            }
            Some(Ok(live)) if !live.ended.initialized() => return Ok(live),
            _ => {}
        }
        let is_settled = |state: &State| {
            state
                .as_ref()
                .is_some_and(|state| !state.as_ref().is_ok_and(|live| live.ended.initialized()))
        };
        let settled =
            self.state.clone().wait_for(is_settled).await.ok().and_then(|state| state.clone());
        settled.unwrap_or_else(|| Err(replaced()))
    }
}

impl Live {
    #[inline]
    fn hear(&self) {
        let now = clock::now();
        // A write for each reply would pass the cache line from thread to thread.
        if self.heard.load(Relaxed) < now {
            self.heard.store(now, Relaxed);
        }
    }

    fn end(&self, error: Error) {
        let _ = self.ended.set(error);
    }

    /// Ends when the server has not answered for `timeout`.
    async fn silence(&self, timeout: Duration) {
        loop {
            let heard = self.heard.load(Relaxed);
            if let wait @ 1.. = (heard + QUIET).saturating_sub(clock::now()) {
                sleep(Duration::from_millis(wait + clock::TICK)).await;
                continue;
            }
            let (command, mut wait) = (Command::words("PING"), timeout);
            let commands = [&command];
            let mut ping = pin!(self.socket.exchange(Request::pipeline(&commands), false));
            let answer = loop {
                // After this process has stalled, the reply may only be unread.
                if let Ok(answer) = tokio::time::timeout(wait, &mut ping).await {
                    break answer;
                } else if let Ok(answer) = tokio::time::timeout(GRACE, &mut ping).await {
                    break answer;
                } else if self.heard.load(Relaxed) > heard {
                    break Ok(Vec::new());
                }
                match self.busy_until.load(Relaxed).saturating_sub(clock::now()) {
                    0 => return,
                    millis => wait = Duration::from_millis(millis),
                }
            };
            if let Err(error) = answer {
                self.end(error);
            }
            self.hear();
        }
    }
}

struct ReconnectTask {
    address: Address,
    watcher: TopologyWatcher,
    timeout: Duration,
    state: watch::Sender<State>,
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
        let last = self.state.send_replace(Some(Err(replaced())));
        drop(self.state);
        if let Some(Ok(live)) = last {
            sleep(GRACE).await;
            live.end(replaced());
        }
    }

    async fn keep_connected(&self) {
        let mut backoff = Backoff::default();
        loop {
            let started = Instant::now();
            match self.connect().await {
                Ok(live) => self.serve(live).await,
                Err(error) => self.report_down(error),
            }
            self.watcher.request_refresh();
            if started.elapsed() < STEADY {
                backoff.wait().await;
            } else {
                backoff = Backoff::default();
            }
        }
    }

    async fn connect(&self) -> Result<Arc<Live>, Error> {
        let socket = Socket::open(&self.address, Protocol::AsConfigured, self.timeout).await?;
        match socket.ask("PING").await {
            // Any other refusal, such as `LOADING`, comes from a server that answers in good time.
            Err(error) if matches!(error.code(), None | Some("NOAUTH" | "DENIED" | "ERR")) => {
                Err(error)
            }
            _ => Ok(Arc::new(Live {
                socket,
                heard: clock::now().into(),
                busy_until: 0.into(),
                ended: SetOnce::new(),
                is_read_only: Notify::new(),
            })),
        }
    }

    async fn serve(&self, live: Arc<Live>) {
        if let Some(Err(_)) = self.state.send_replace(Some(Ok(Arc::clone(&live)))) {
            tracing::info!(server = %self.address, "Redis answers again");
        }
        let steady = Instant::now() + STEADY;
        // The server's name may lead to the new primary by now. Requests in flight keep this connection.
        let is_demoted = async {
            live.is_read_only.notified().await;
            self.watcher.request_refresh();
            sleep_until(steady).await;
        };
        tokio::select! {
            _ = live.ended.wait() => {}
            () = is_demoted => {}
            () = live.silence(self.timeout) => {
                self.report_down(Error::timeout());
                live.end(Error::timeout());
            }
        }
    }

    fn report_down(&self, error: Error) {
        let error = match error.is_unreachable() {
            true => Error::unreachable(&self.address, &error),
            false => error,
        };
        log::warn(&error, "requests fail at once until Redis answers again");
        self.state.send_replace(Some(Err(error)));
    }
}

fn replaced() -> Error {
    Error::disconnected("the primary has been replaced, so the outcome is unknown")
}
