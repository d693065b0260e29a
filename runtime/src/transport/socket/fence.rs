//! Notes a socket's unanswered writes in its `LateWrites`, and forgets them when one of these happens:
//!
//! - The connection answers, so the write has run.
//! - The server confirms that the connection is gone, or kills it. An ACL may forbid asking.
//! - The connection has closed, and the server cannot be asked.
//! - [`MAX_HOLD`] has passed since the connection was given up. It is reset then.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_ok;
use tokio::time::sleep;

use super::Socket;
use crate::Error;
use crate::transport::late_writes::written_slots;
use crate::transport::push::Pushes;
use crate::transport::task::URGENT_RETRY_INTERVAL;
use crate::wire::{Request, reply};

const MAX_HOLD: Duration = Duration::from_secs(30);
const FENCE_TIMEOUT: Duration = Duration::from_secs(2);

/// A request that is being sent. Unless it is dismissed, dropping it notes its writes as unanswered,
/// which also covers a caller that is cancelled.
pub(super) struct UnansweredGuard<'a> {
    pub socket: &'a Socket,
    pub request: Request<'a>,
}

impl UnansweredGuard<'_> {
    #[inline]
    pub fn dismiss(self) {
        std::mem::forget(self);
    }
}

impl Drop for UnansweredGuard<'_> {
    fn drop(&mut self) {
        let slots = written_slots(self.request);
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let socket = self.socket;
        if !slots.is_empty() && socket.address().late_writes.add(socket.origin(), slots) {
            runtime.spawn(Release { socket: socket.clone(), is_done: false }.run());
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
        while let Some(latest) = socket.address().late_writes.forget(&socket.greeting().name, last)
        {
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
            self.socket.address().late_writes.forget(&self.socket.greeting().name, u64::MAX);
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
