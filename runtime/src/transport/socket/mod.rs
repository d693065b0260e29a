//! One connection to one node. It never reconnects and never resends.

mod fence;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep};

use self::fence::UnansweredGuard;
use super::address::{Address, Connector};
use super::clients::ClientConnection;
use super::dial::explain;
use super::late_writes::Origin;
use super::multiplexer::{Multiplexer, Status, transfer_time};
use super::push::Pushes;
use super::task::{Task, within};
use crate::Error;
use crate::wire::{Command, Connection, Reply, Request, reply};

/// While bytes keep moving, a request may take this many times its timeout.
const MAX_TIMEOUTS: u32 = 30;

/// Clones share the connection, which closes with the last of them.
#[derive(Clone)]
pub(crate) struct Socket {
    shared: Arc<Shared>,
    timeout: Duration,
    keeps_order: bool,
}

struct Shared {
    address: Address,
    carrier: Carrier,
    greeting: Greeting,
    status: Arc<Status>,
    /// Whether a request was sent after the last one that was answered.
    is_awaiting: AtomicBool,
    /// Why its owner has given it up.
    abandoned: SetOnce<Error>,
    _tasks: Vec<Task>,
}

enum Carrier {
    Own(Arc<Multiplexer>),
    Client(ClientConnection),
}

/// What `HELLO` has settled. It needs no permission, but a proxy may lack it.
pub(super) struct Greeting {
    /// A name that no other connection has.
    pub name: String,
    pub client_id: Option<u64>,
    /// `standalone`, `cluster` or `sentinel`.
    pub mode: String,
}

impl Socket {
    /// `timeout` bounds connecting, logging in, and the silence that a request waits through.
    pub(super) async fn open(
        address: &Address,
        pushes: Pushes,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let status = Arc::<Status>::default();
        let needs_resp3 = matches!(pushes, Pushes::Resp3(_));
        let (mut login, mut tasks) = (Vec::new(), Vec::new());
        let carrier = match &address.connector {
            Connector::Client(client) => {
                let connect =
                    Box::pin(client.connect((&address.host, address.port), &status, pushes));
                Carrier::Client(within(timeout, connect).await?)
            }
            Connector::Own(dialer) => {
                let auth = dialer.auth().await?;
                let connect = Box::pin(dialer.connect(&address.host, address.port));
                let stream = within(timeout, async { connect.await.map_err(Error::connection) });
                let (own, task) = Multiplexer::start(stream.await?, Arc::clone(&status), pushes);
                tasks.push(task);
                if let Some((_, Some(valid_for))) = auth {
                    tasks.push(Task::spawn(Arc::clone(dialer).renew(Arc::clone(&own), valid_for)));
                }
                login.extend(auth.map(|(command, _)| command));
                if dialer.database != 0 {
                    login.push(Command::words("SELECT").arg(dialer.database));
                }
                Carrier::Own(own)
            }
        };
        let shared = Shared {
            address: address.clone(),
            greeting: within(timeout, carrier.greet(&login, needs_resp3)).await?,
            carrier,
            status,
            is_awaiting: false.into(),
            abandoned: SetOnce::new(),
            _tasks: tasks,
        };
        Ok(Self { shared: shared.into(), timeout, keeps_order: false })
    }

    pub(super) fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// A handle whose writes keep their order with those on other connections, even if they time out.
    pub(crate) fn keeping_order(&self) -> Self {
        Self { keeps_order: true, ..self.clone() }
    }

    pub(super) fn address(&self) -> &Address {
        &self.shared.address
    }

    pub(super) fn greeting(&self) -> &Greeting {
        &self.shared.greeting
    }

    fn origin(&self) -> Origin {
        Origin { name: self.greeting().name.clone(), node: self.address().to_string() }
    }

    /// Runs one command. Spaces separate its words.
    pub(crate) async fn ask(&self, line: &str) -> Result<Reply, Error> {
        crate::wire::exchange::command(&mut &*self, &Command::words(line)).await
    }

    /// Sends a request, with `ASKING` if its slot is being imported. A transaction has one reply:
    /// that of `EXEC`, or the error that prevented it.
    #[inline]
    pub(super) async fn exchange(
        &self,
        request: Request<'_>,
        is_asking: bool,
    ) -> Result<Vec<Reply>, Error> {
        let Shared { address, carrier, status, is_awaiting, abandoned, .. } = &*self.shared;
        if self.keeps_order && !address.late_writes.is_empty() {
            Box::pin(address.late_writes.hold_back(self.origin(), request, self.timeout)).await?;
        }
        if let Some(error) = abandoned.get() {
            return Err(error.clone().unsent());
        }
        let allowance = extra_time(request);
        if !allowance.is_zero() {
            status.note_activity(allowance);
        }
        set_if_changed(is_awaiting, true);
        let unanswered = self.keeps_order.then(|| UnansweredGuard { socket: self, request });
        let replies = tokio::select! {
            biased;
            replies = carrier.exchange(request, is_asking) => replies,
            error = abandoned.wait() => Err(error.clone()),
            () = self.silence(allowance) => Err(Error::timeout()),
        };
        if replies.is_ok() {
            set_if_changed(is_awaiting, false);
        }
        if let Some(unanswered) = unanswered
            && !replies.as_ref().is_err_and(Error::is_outcome_unknown)
        {
            unanswered.dismiss();
        }
        replies
    }

    /// Ends when no byte has moved for the timeout, or when a request has taken too long in all.
    async fn silence(&self, allowance: Duration) {
        sleep(self.timeout.saturating_add(allowance)).await;
        let (overdue, limit) = (Instant::now(), self.timeout.saturating_mul(MAX_TIMEOUTS - 1));
        loop {
            // After this process has stalled, the reply may only be unread.
            tokio::task::yield_now().await;
            let left = self.shared.status.until_quiet_for(self.timeout);
            match left.min(limit.saturating_sub(overdue.elapsed())) {
                Duration::ZERO => return,
                left => sleep(left).await,
            }
        }
    }

    /// Whether a reply is due, and no byte has moved for `time`.
    pub(super) fn is_silent_for(&self, time: Duration) -> bool {
        self.shared.is_awaiting.load(Relaxed) && self.shared.status.until_quiet_for(time).is_zero()
    }

    /// Waits, however long, until all that was sent so far has been answered.
    async fn drain(&self) -> Result<(), Error> {
        self.shared.carrier.send(&[&Command::words("PING")], 1).await.map(drop)
    }

    /// The confirmation of `SUNSUBSCRIBE` is not counted as a reply, so this waits for a `PING`.
    /// After an error, replies are out of step and the connection must be given up.
    pub(crate) async fn leave_shard_channel(&self, channel: &str) -> Result<(), Error> {
        let commands = [&Command::new("SUNSUBSCRIBE", channel), &Command::words("PING")];
        let mut replies = within(self.timeout, self.shared.carrier.send(&commands, 1)).await?;
        reply::unless_error(replies.pop().unwrap_or_default()).map(drop)
    }

    /// Fails the requests in flight, and all later ones. The connection stays open for [`Self::drain`].
    pub(super) fn abandon(&self, error: Error) {
        let _ = self.shared.abandoned.set(error);
    }

    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.shared.status.closed.initialized() || self.shared.abandoned.initialized()
    }

    /// Waits until it is closed or abandoned, and returns why.
    pub(super) async fn ended(&self) -> Error {
        tokio::select! {
            error = self.shared.status.closed.wait() => error.clone(),
            error = self.shared.abandoned.wait() => error.clone(),
        }
    }
}

impl Carrier {
    #[inline]
    async fn send(&self, commands: &[&Command], expected: usize) -> Result<Vec<Reply>, Error> {
        match self {
            Self::Own(own) => own.send(commands, expected).await,
            Self::Client(client) => Box::pin(client.send(commands, expected)).await,
        }
    }

    #[inline]
    async fn exchange(&self, request: Request<'_>, is_asking: bool) -> Result<Vec<Reply>, Error> {
        if !request.is_transaction && !is_asking {
            return self.send(request.commands, request.commands.len()).await;
        }
        let asking = Command::words("ASKING");
        if !request.is_transaction {
            let commands: Vec<_> = request.commands.iter().flat_map(|own| [&asking, own]).collect();
            let replies = self.send(&commands, commands.len()).await?;
            return Ok(replies.into_iter().skip(1).step_by(2).collect());
        }
        // Before `MULTI`, one `ASKING` lasts for the whole transaction.
        let (multi, exec) = (Command::words("MULTI"), Command::words("EXEC"));
        let opening: &[_] = if is_asking { &[&asking, &multi] } else { &[&multi] };
        let commands = [opening, request.commands, &[&exec]].concat();
        let mut replies = self.send(&commands, commands.len()).await?.into_iter();
        let last = replies.next_back().unwrap_or_default();
        Ok(vec![replies.find(|reply| matches!(reply, Reply::Error(_))).unwrap_or(last)])
    }

    /// Sends `login` and `HELLO` in one round trip.
    async fn greet(&self, login: &[Command], needs_resp3: bool) -> Result<Greeting, Error> {
        let is_resp3 = needs_resp3 || matches!(self, Self::Client(client) if client.is_resp3);
        let name = format!("keyplan-{}", uuid::Uuid::new_v4().simple());
        let version = if is_resp3 { 3 } else { 2 };
        let hello = Command::words("HELLO").arg(version).arg("SETNAME").arg(&name);
        // Each is a request of its own, so that a refusal is not lost in the close that follows it.
        let mut requests = Vec::new();
        for command in login.iter().chain([&hello]) {
            requests.push(async move {
                reply::unless_error(self.send(&[command], 1).await?.pop().unwrap_or_default())
            });
        }
        let mut outcomes = join_all(requests).await;
        let hello = outcomes.pop().unwrap_or_else(|| Err(Error::unexpected()));
        let fields = hello.clone().and_then(reply::list).unwrap_or_default();
        let field = |name| reply::field(&fields, name).unwrap_or(&Reply::Nil);
        let mode = reply::text(field("mode")).unwrap_or_default().to_owned();
        let greeting = Greeting { name, client_id: reply::number(field("id")).ok(), mode };
        // A Sentinel has no databases, and often no password where its primary has one.
        if greeting.mode == "sentinel" {
            return Ok(greeting);
        }
        for (command, outcome) in login.iter().zip(outcomes) {
            outcome.map_err(|error| explain(command.name(), error))?;
        }
        match hello {
            Err(error) if needs_resp3 || !is_unsupported(&error) => Err(explain("HELLO", error)),
            _ => Ok(greeting),
        }
    }
}

/// Whether a server that answers `HELLO` with this error can still be used.
fn is_unsupported(error: &Error) -> bool {
    !error.is_outage() && !matches!(error.code(), None | Some("NOAUTH" | "DENIED"))
}

/// A write for each request would pass the cache line from thread to thread.
#[inline]
fn set_if_changed(flag: &AtomicBool, value: bool) {
    if flag.load(Relaxed) != value {
        flag.store(value, Relaxed);
    }
}

impl Connection for &Socket {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        request.results(Box::pin(self.exchange(request, false)).await?)
    }
}

/// What a request may take beyond the timeout, to reach the server and to block there.
#[inline]
pub(super) fn extra_time(request: Request<'_>) -> Duration {
    let bytes = request.commands.iter().map(|command| command.size()).sum();
    transfer_time(bytes).saturating_add(request.blocks.unwrap_or_default())
}
