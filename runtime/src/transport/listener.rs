//! A RESP2 connection that only listens, and whose client id is known.
//!
//! The `redis` crate's async connections cannot tell their id once they can subscribe, so this one
//! blocks, on a thread of its own.

use redis::{Client, Connection, ProtocolVersion};
use tokio::sync::oneshot;

use super::session::Session;
use super::socket::within;
use crate::Error;
use crate::wire::{Reply, reply};

impl Session {
    /// Subscribes to `channels` on the first primary, and returns the connection's id.
    ///
    /// `hear` takes each channel and message until it returns `false`, the connection closes or four
    /// heartbeats pass in silence. Then `hear` is dropped, and the session is given up.
    pub async fn listen(
        &self,
        channels: [String; 2],
        mut hear: impl FnMut(&[u8], Reply) -> bool + Send + 'static,
    ) -> Result<u64, Error> {
        let info = self.address.settings().await?.info;
        let redis = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP2);
        let (client, timeout) = (Client::open(info.set_redis_settings(redis))?, self.heartbeat * 4);
        let subscribe = move || {
            let mut connection = client.get_connection_with_timeout(timeout)?;
            connection.set_read_timeout(Some(timeout))?;
            let id = redis::cmd("CLIENT").arg("ID").query(&mut connection)?;
            for channel in channels {
                redis::cmd("SUBSCRIBE").arg(channel).exec(&mut connection)?;
            }
            Ok((connection, id))
        };
        let ((tell_id, id), broken) = (oneshot::channel(), self.broken.clone());
        let listen = move || match subscribe() {
            Ok((mut connection, id)) => {
                let _ = tell_id.send(Ok(id));
                while let Ok([_, Reply::Bytes(channel), message]) = receive(&mut connection)
                    && hear(&channel, message)
                {}
                drop(hear);
                broken.notify_one();
            }
            Err(error) => drop(tell_id.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name("keyplan-invalidations".into());
        thread.spawn(listen).map_err(Error::connection)?;
        within(timeout, async { id.await.map_err(Error::connection)? }).await
    }
}

fn receive(connection: &mut Connection) -> Result<[Reply; 3], Error> {
    reply::tuple(connection.recv_response()?.into())
}
