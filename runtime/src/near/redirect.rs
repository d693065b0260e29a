//! Invalidations over RESP2, which come as messages on a second connection.
//!
//! The `redis` crate's async connections cannot tell their client id once they can subscribe, so
//! this one blocks, on a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{Client, Connection};
use tokio::sync::{oneshot, watch};

use super::store::Store;
use crate::key::heartbeat_channel;
use crate::transport::Session;
use crate::wire::{Reply, reply};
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

impl Listener {
    pub async fn start(
        session: &Session,
        store: Arc<Store>,
        number: u64,
        heartbeat: Duration,
    ) -> Result<Self, Error> {
        let client = Client::open(session.node().clone())?;
        let channel = heartbeat_channel(&uuid::Uuid::new_v4().simple().to_string());
        let (tell_id, client_id) = oneshot::channel();
        let (tell_heard, heard) = watch::channel(0);
        let (own_channel, alarm) = (channel.clone(), session.alarm());
        let listen = move || match subscribe(&client, &own_channel, heartbeat * 4) {
            Ok((connection, id)) => {
                let _ = tell_id.send(Ok(id));
                // The thread ends when the heartbeats stop, so it needs no other signal.
                let _ = listen(connection, &store, &tell_heard);
                store.end(number);
                alarm.notify_one();
            }
            Err(error) => drop(tell_id.send(Err(error))),
        };
        std::thread::Builder::new()
            .name("keyplan-invalidations".into())
            .spawn(listen)
            .map_err(redis::RedisError::from)?;
        let client_id = client_id.await.map_err(|_| Error::unexpected())??;
        Ok(Self { client_id, channel, sent: AtomicU64::new(0), heard, timeout: heartbeat * 2 })
    }

    pub async fn round_trip(&self, mut source: MultiplexedConnection) -> Result<(), Error> {
        let number = self.sent.fetch_add(1, Ordering::SeqCst) + 1;
        redis::cmd("PUBLISH").arg(&self.channel).arg(number).exec_async(&mut source).await?;
        // A greater number was taken later than this one, so it proves as much.
        match tokio::time::timeout(
            self.timeout,
            self.heard.clone().wait_for(|&heard| heard >= number),
        )
        .await
        {
            Ok(Ok(_)) => Ok(()),
            _ => Err(Error::stated(ErrorKind::Timeout, "the invalidation connection is silent")),
        }
    }
}

fn subscribe(
    client: &Client,
    channel: &str,
    timeout: Duration,
) -> Result<(Connection, u64), Error> {
    let mut connection = client.get_connection_with_timeout(timeout)?;
    connection.set_read_timeout(Some(timeout))?;
    let id = redis::cmd("CLIENT").arg("ID").query(&mut connection)?;
    for channel in [INVALIDATIONS, channel] {
        redis::cmd("SUBSCRIBE").arg(channel).exec(&mut connection)?;
    }
    Ok((connection, id))
}

fn listen(
    mut connection: Connection,
    store: &Store,
    heard: &watch::Sender<u64>,
) -> Result<(), Error> {
    while !heard.is_closed() {
        let [_, channel, payload]: [Reply; 3] = reply::tuple(connection.recv_response()?.into())?;
        if reply::bytes(&channel)? == INVALIDATIONS.as_bytes() {
            store.invalidate(Some(&payload));
        } else {
            let number: u64 = reply::number(&payload)?;
            heard.send_modify(|heard| *heard = number.max(*heard));
        }
    }
    Ok(())
}
