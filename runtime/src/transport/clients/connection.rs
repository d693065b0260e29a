//! Connections that a client of the `redis` crate makes, because its settings cannot be read.
//!
//! That crate shows nothing of a reply until all of it has come, so here a slow transfer looks like
//! silence.

use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::{ConnectionInfo, Pipeline, ProtocolVersion, PushInfo, PushKind, RedisResult};
use tokio::sync::oneshot;

use super::{NodeSettings, cluster, convert};
use crate::Error;
use crate::transport::dial::{KEEPALIVE, explain};
use crate::transport::multiplexer::{Status, closed};
use crate::transport::push::{Push, Pushes};
use crate::wire::{Command, Reply, reply};

#[derive(Clone)]
pub(in crate::transport) enum Client {
    Node(Arc<NodeSettings>),
    Cluster(Arc<ClusterClient>),
}

impl Client {
    async fn settings(&self, node: (&str, u16)) -> Result<NodeSettings, Error> {
        let (url, config) = match self {
            Self::Node(settings) => NodeSettings::clone(settings),
            Self::Cluster(client) => cluster::settings_of(client, node).await?,
        };
        let mut tcp = url.tcp_settings().clone().set_nodelay(true);
        if tcp.keepalive().is_none() {
            tcp = tcp.set_keepalive(KEEPALIVE);
        }
        Ok((
            url.set_tcp_settings(tcp),
            config.set_connection_timeout(None).set_response_timeout(None),
        ))
    }

    /// It speaks RESP3 where the server can, since only then does the crate report a close.
    pub async fn connect(
        &self,
        node: (&str, u16),
        status: &Arc<Status>,
        pushes: Pushes,
    ) -> Result<ClientConnection, Error> {
        let (url, config) = self.settings(node).await?;
        let needs_resp3 = matches!(pushes, Pushes::Resp3(_));
        let shared = Arc::clone(status);
        let on_push = move |PushInfo { kind, data }| {
            shared.note_activity(Duration::ZERO);
            let items = data.into_iter().map(Reply::from);
            if kind == PushKind::Disconnection {
                let _ = shared.closed.set(closed());
                pushes.deliver(Push::Closed);
            } else if let Some(push) = Push::parse(kind.to_string().as_bytes(), items) {
                pushes.deliver(push);
            }
            Ok::<(), ()>(())
        };
        let with_pushes = config.clone().set_push_sender(on_push);
        let resp3 = speaking(&url, ProtocolVersion::RESP3)?;
        let mut connection = resp3.get_multiplexed_async_connection_with_config(&with_pushes).await;
        let is_resp3 = needs_resp3 || !connection.as_ref().is_err_and(|error| !error.is_io_error());
        if !is_resp3 {
            let resp2 = speaking(&url, ProtocolVersion::RESP2)?;
            connection = resp2.get_multiplexed_async_connection_with_config(&config).await;
        }
        let connection = connection.map_err(|error| match error.code() {
            Some(_) => convert::refusal(&error),
            None if error.is_connection_refusal() => error.into(),
            None if error.is_connection_dropped() => explain("HELLO", error.into()),
            None => error.into(),
        })?;
        Ok(ClientConnection { connection, is_resp3, status: Arc::clone(status) })
    }

    /// Subscribes to `channels` in RESP2, and returns the connection's id. `on_push` is called until
    /// it returns `false`, the connection closes, or `timeout` passes in silence.
    ///
    /// The crate's async connections cannot tell their id once they can subscribe, so this one
    /// blocks, on a thread of its own.
    pub async fn listen(
        &self,
        node: (&str, u16),
        channels: [String; 2],
        timeout: Duration,
        mut on_push: impl FnMut(Push) -> bool + Send + 'static,
    ) -> Result<u64, Error> {
        let client = speaking(&self.settings(node).await?.0, ProtocolVersion::RESP2)?;
        let subscribe = move || {
            let mut connection = client.get_connection_with_timeout(timeout)?;
            connection.set_read_timeout(Some(timeout))?;
            let id = redis::cmd("CLIENT").arg("ID").query(&mut connection)?;
            for channel in channels {
                redis::cmd("SUBSCRIBE").arg(channel).exec(&mut connection)?;
            }
            Ok((connection, id))
        };
        let (id_sender, id) = oneshot::channel();
        let listen = move || match subscribe() {
            Ok((mut connection, id)) => {
                let _ = id_sender.send(Ok(id));
                while let Ok(value) = connection.recv_response()
                    && let Ok(items) = reply::list(value.into())
                    && let Some(push) = Push::parse(b"message", items.into_iter().skip(1))
                    && on_push(push)
                {}
                on_push(Push::Closed);
            }
            Err(error) => drop(id_sender.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name("keyplan-invalidations".into());
        thread.spawn(listen).map_err(Error::connection)?;
        id.await.map_err(Error::connection)?
    }
}

fn speaking(url: &ConnectionInfo, protocol: ProtocolVersion) -> RedisResult<redis::Client> {
    let login = url.redis_settings().clone().set_protocol(protocol);
    redis::Client::open(url.clone().set_redis_settings(login))
}

pub(in crate::transport) struct ClientConnection {
    connection: MultiplexedConnection,
    pub is_resp3: bool,
    status: Arc<Status>,
}

impl ClientConnection {
    /// Sends the commands, and waits for `expected` replies.
    pub async fn send(&self, commands: &[&Command], expected: usize) -> Result<Vec<Reply>, Error> {
        let mut connection = self.connection.clone();
        let replies = if let [command] = commands {
            let value = connection.send_packed_command(&convert::command(command)).await;
            value.map(|value| vec![value.into()])
        } else {
            let mut pipeline = Pipeline::with_capacity(commands.len());
            for command in commands {
                pipeline.add_command(convert::command(command));
            }
            let values = connection.send_packed_commands(&pipeline, 0, expected).await;
            values.map(|values| values.into_iter().map(Reply::from).collect())
        };
        match &replies {
            Ok(_) => self.status.note_activity(Duration::ZERO),
            Err(_) => drop(self.status.closed.set(closed())),
        }
        Ok(replies?)
    }
}
