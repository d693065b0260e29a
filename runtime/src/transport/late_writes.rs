//! Keeps a write that got no reply from landing after a later one.
//!
//! Such a write may still be on its way, for example in a proxy's buffer. Later writes on the same
//! connection queue behind it. On another connection, writes to its hash slot are held back until
//! one of these happens:
//!
//! - The old connection answers, so the write has run.
//! - The server confirms that the old connection is gone, or kills it. An ACL may forbid asking.
//! - The old connection has closed, and the server cannot be asked.
//! - [`MAX_HOLD`] has passed since the old connection was given up. It is reset then.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_ok;
use tokio::sync::watch;
use tokio::time::sleep;

use super::push::Pushes;
use super::socket::Socket;
use super::task::URGENT_RETRY_INTERVAL;
use crate::schema::pattern::slot;
use crate::wire::{Command, Request, reply};
use crate::{Error, ErrorKind};

const MAX_HOLD: Duration = Duration::from_secs(30);
const FENCE_TIMEOUT: Duration = Duration::from_secs(2);

/// The unanswered writes of all connections to one deployment.
#[derive(Default)]
pub(super) struct LateWrites {
    sockets: watch::Sender<Vec<Unanswered>>,
    /// Whether `sockets` has any, for a check that takes no lock.
    has_any: AtomicBool,
}

struct Unanswered {
    socket: Socket,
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
        socket: &Socket,
        request: Request<'_>,
        timeout: Duration,
    ) -> Result<(), Error> {
        let slots = written_slots(request);
        let conflicts = |late: &Unanswered| {
            !late.socket.is_same(socket)
                && late.socket.address() == socket.address()
                && slots.iter().any(|slot| late.slots.contains_key(slot))
        };
        let mut sockets = self.sockets.subscribe();
        let is_clear = sockets.wait_for(|all| !all.iter().any(conflicts)).map(drop);
        tokio::time::timeout(timeout, is_clear).await.map_err(|_| {
            let text = "not sent, because an earlier write to the key may still be on its way";
            Error::stated(ErrorKind::Timeout, text).unsent()
        })
    }

    fn add(self: &Arc<Self>, socket: &Socket, slots: Vec<u16>) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let mut is_first = false;
        self.change(|all| {
            let index = all.iter().position(|late| late.socket.is_same(socket));
            is_first = index.is_none();
            let late = match index {
                Some(index) => &mut all[index],
                None => all.push_mut(Unanswered {
                    socket: socket.clone(),
                    slots: HashMap::new(),
                    latest: 0,
                }),
            };
            late.latest += 1;
            late.slots.extend(slots.iter().map(|&slot| (slot, late.latest)));
        });
        if is_first {
            runtime.spawn(Release { socket: socket.clone(), is_done: false }.run());
        }
    }

    /// Forgets a socket's writes up to the one numbered `last`. Returns the number of its latest
    /// write, if any is left.
    fn forget(&self, socket: &Socket, last: u64) -> Option<u64> {
        let mut left = None;
        self.change(|all| {
            all.retain_mut(|late| {
                if late.socket.is_same(socket) {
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

/// A request that is being sent. Unless it is dismissed, dropping it notes its writes as unanswered,
/// which also covers a caller that is cancelled.
pub(super) struct InFlight<'a> {
    pub socket: &'a Socket,
    pub request: Request<'a>,
}

impl InFlight<'_> {
    #[inline]
    pub fn dismiss(self) {
        std::mem::forget(self);
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let slots = written_slots(self.request);
        if !slots.is_empty() {
            self.socket.address().late_writes.add(self.socket, slots);
        }
    }
}

/// The task that forgets a socket's writes once they cannot land any more.
struct Release {
    socket: Socket,
    is_done: bool,
}

impl Release {
    async fn run(mut self) {
        let (socket, mut last) = (&self.socket, 0);
        while let Some(latest) = socket.address().late_writes.forget(socket, last) {
            tokio::select! {
                _ = select_ok([socket.drain().boxed(), fence(socket).boxed()]) => {}
                () = socket.ended().then(|_| sleep(MAX_HOLD)) => {}
            }
            last = latest;
        }
        self.is_done = true;
    }
}

/// The task also ends when its runtime shuts down, which closes the socket.
impl Drop for Release {
    fn drop(&mut self) {
        if !self.is_done {
            self.socket.address().late_writes.forget(&self.socket, u64::MAX);
        }
    }
}

/// Once `old` is given up, makes sure that the server runs nothing more from it. Fails if the server
/// does not allow that.
async fn fence(old: &Socket) -> Result<(), Error> {
    old.ended().await;
    let id = old.greeting().client_id.ok_or_else(Error::unexpected)?;
    let attempt = async || {
        let new = Socket::open(old.address(), Pushes::None, FENCE_TIMEOUT).await?;
        // Ids only grow. So the server has restarted, or the address now leads to another.
        if new.greeting().client_id.is_some_and(|new| new <= id) {
            return Ok(());
        }
        // On another server, the id may belong to someone else.
        let listed = new.ask(&format!("CLIENT LIST ID {id}")).await?;
        if reply::text(&listed)?.contains(&old.greeting().name) {
            new.ask(&format!("CLIENT KILL ID {id}")).await?;
        }
        Ok::<_, Error>(())
    };
    loop {
        match attempt().await {
            Err(error) if error.is_outage() => sleep(URGENT_RETRY_INTERVAL).await,
            outcome => return outcome,
        }
    }
}

/// An optional command is left out, since it fills a cache under a lease and may land at any time.
fn written_slots(request: Request<'_>) -> Vec<u16> {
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
