//! A connection for ordinary commands that finds the primary again after a failure.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterConfig;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, Cmd, Pipeline, RedisError, RedisFuture, RedisResult, Value};

use super::server::{self, Kind, Server};
use crate::{Error, locked};

/// A connection that has been idle this long is tested before it is trusted with a command.
const IDLE: Duration = Duration::from_secs(2);

/// Connects when it is first used, and again after a failure. Clones share the connection.
#[derive(Clone)]
pub(crate) struct Link(Arc<Shared>);

struct Shared {
    server: Server,
    timeout: Duration,
    /// With the time of its last use.
    current: Mutex<Option<(Arc<Connection>, Instant)>>,
    /// Lets one caller connect at a time, and keeps its failure for those that were waiting.
    connecting: tokio::sync::Mutex<Option<(Instant, Error)>>,
}

#[derive(Clone)]
enum Connection {
    Node(MultiplexedConnection),
    Cluster(ClusterConnection),
}

enum Outgoing<'a> {
    Command(&'a Cmd),
    Pipeline(&'a Pipeline, usize, usize),
}

impl Link {
    pub fn new(server: Server, timeout: Duration) -> Self {
        Self(Arc::new(Shared {
            server,
            timeout,
            current: Mutex::default(),
            connecting: Default::default(),
        }))
    }

    /// Drops the connection, so that the next command finds the primary again.
    pub fn reset(&self) {
        *locked(&self.0.current) = None;
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let (asked, mut was_idle) = (Instant::now(), false);
        let current = locked(&self.0.current).as_mut().map(|(connection, used)| {
            was_idle = asked.duration_since(std::mem::replace(used, asked)) > IDLE;
            Arc::clone(connection)
        });
        match current {
            Some(connection) if !was_idle || self.answers(&connection).await => {
                return Ok(connection);
            }
            _ => {}
        }
        let mut last_failure = self.0.connecting.lock().await;
        if let Some((connection, _)) = &*locked(&self.0.current) {
            return Ok(Arc::clone(connection));
        }
        if let Some((_, error)) = last_failure.as_ref().filter(|(failed, _)| *failed > asked) {
            return Err(error.clone());
        }
        let connection = Arc::new(
            self.connect()
                .await
                .inspect_err(|error| *last_failure = Some((Instant::now(), error.clone())))?,
        );
        *locked(&self.0.current) = Some((Arc::clone(&connection), Instant::now()));
        Ok(connection)
    }

    async fn answers(&self, connection: &Arc<Connection>) -> bool {
        let Connection::Node(node) = &**connection else { return true };
        let answered = node.clone().send_packed_command(&redis::cmd("PING")).await.is_ok();
        if !answered {
            self.discard(connection);
        }
        answered
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let Shared { server, timeout, .. } = &*self.0;
        if let Kind::Cluster(client) = &server.0 {
            let config = ClusterConfig::new().set_response_timeout(*timeout);
            return Ok(Connection::Cluster(client.get_async_connection_with_config(config).await?));
        }
        let config = AsyncConnectionConfig::new().set_response_timeout(Some(*timeout));
        Ok(Connection::Node(server::connect(&server.locate().await?.nodes[0], config).await?))
    }

    fn discard(&self, broken: &Arc<Connection>) {
        locked(&self.0.current).take_if(|(current, _)| Arc::ptr_eq(current, broken));
    }

    async fn exchange(&self, outgoing: Outgoing<'_>) -> RedisResult<Vec<Value>> {
        let unreachable = |error: Error| match error.is_permanent() {
            true => RedisError::from((redis::ErrorKind::AuthenticationFailed, "access is denied")),
            false => RedisError::from(std::io::Error::other(error.to_string())),
        };
        let shared = self.connection().await.map_err(unreachable)?;
        let mut connection = (*shared).clone();
        let redis: &mut (dyn ConnectionLike + Send) = match &mut connection {
            Connection::Node(node) => node,
            Connection::Cluster(cluster) => cluster,
        };
        let replies = match outgoing {
            Outgoing::Command(command) => {
                redis.req_packed_command(command).await.map(|reply| vec![reply])
            }
            Outgoing::Pipeline(pipeline, skip, keep) => {
                redis.req_packed_commands(pipeline, skip, keep).await
            }
        };
        let is_demoted = |reply: &Value| matches!(reply, Value::ServerError(error) if error.code() == "READONLY");
        if replies
            .as_ref()
            .map_or_else(|error| error.code().is_none(), |replies| replies.iter().any(is_demoted))
        {
            self.discard(&shared);
        }
        replies
    }
}

impl ConnectionLike for Link {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async move {
            Ok(self.exchange(Outgoing::Command(command)).await?.pop().unwrap_or_default())
        })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        skip: usize,
        keep: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(self.exchange(Outgoing::Pipeline(pipeline, skip, keep)))
    }

    fn get_db(&self) -> i64 {
        0
    }
}
