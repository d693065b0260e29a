//! Invalidations over RESP2, which come as messages on a second connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::watch;

use super::store::Store;
use crate::schema::pattern::heartbeat_channel;
use crate::transport::{Session, Socket};
use crate::wire::{Command, Reply, exchange, reply};
use crate::{Error, ErrorKind};

const INVALIDATIONS: &str = "__redis__:invalidate";

pub(super) struct Listener {
    pub client_id: u64,
    /// The source connection publishes numbers here. One that arrives shows that both connections
    /// live, and that every earlier invalidation has been applied.
    channel: String,
    sent: AtomicU64,
    heard: watch::Receiver<u64>,
    timeout: Duration,
}

/// The listening thread's side. It is dropped when that ends.
struct InvalidationHandler {
    store: Arc<Store>,
    session: u64,
    heard: watch::Sender<u64>,
}

impl Listener {
    pub async fn start(
        session: &Session,
        store: Arc<Store>,
        number: u64,
        heartbeat: Duration,
    ) -> Result<Self, Error> {
        let channel = heartbeat_channel(&uuid::Uuid::new_v4().simple().to_string());
        let (sender, heard) = watch::channel(0);
        let handler = InvalidationHandler { store, session: number, heard: sender };
        let channels = [INVALIDATIONS.into(), channel.clone()];
        let client_id =
            session.listen(channels, move |name, message| handler.handle(name, &message)).await?;
        Ok(Self { client_id, channel, sent: AtomicU64::new(0), heard, timeout: heartbeat * 2 })
    }

    pub async fn round_trip(&self, mut source: &Socket) -> Result<(), Error> {
        let number = self.sent.fetch_add(1, Ordering::SeqCst) + 1;
        exchange::command(&mut source, &Command::new("PUBLISH", &self.channel).arg(number)).await?;
        // A greater number was taken later than this one, so it proves as much.
        let mut heard = self.heard.clone();
        match tokio::time::timeout(self.timeout, heard.wait_for(|&heard| heard >= number)).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(Error::stated(ErrorKind::Timeout, "the invalidation connection is silent")),
        }
    }
}

impl InvalidationHandler {
    /// Returns whether the listener still exists.
    fn handle(&self, channel: &[u8], message: &Reply) -> bool {
        if channel == INVALIDATIONS.as_bytes() {
            self.store.invalidate(message);
        } else if let Ok(number) = reply::number::<u64>(message) {
            self.heard.send_modify(|heard| *heard = number.max(*heard));
        }
        !self.heard.is_closed()
    }
}

impl Drop for InvalidationHandler {
    fn drop(&mut self) {
        self.store.end(self.session);
    }
}
