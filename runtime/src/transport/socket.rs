//! One connection to one node. It never reconnects and never resends.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use redis::aio::MultiplexedConnection;
use redis::{Client, Pipeline, ProtocolVersion, PushInfo, PushKind};

use super::address::Address;
use super::cluster_settings::Settings;
use super::convert;
use crate::Error;
use crate::wire::{Command, Connection, Reply, Request, reply};

/// What the server says unasked, or a confirmation in its place among that.
pub(crate) enum Push {
    /// With the pattern that it matched, if it came by one.
    Message {
        pattern: Option<Vec<u8>>,
        channel: Vec<u8>,
        payload: Vec<u8>,
    },
    Subscribed(Vec<u8>),
    Unsubscribed(Vec<u8>),
    PatternUnsubscribed(Vec<u8>),
    /// A list of keys, or nothing after a flush.
    Invalidated(Reply),
    Closed,
}

/// The protocol of a connection.
#[derive(Clone)]
pub(super) enum Protocol {
    AsConfigured,
    Resp2,
    /// The function takes each push, in the order of the wire.
    Resp3(Arc<dyn Fn(Push) + Send + Sync>),
}

/// Clones share the connection, which closes with the last of them.
#[derive(Clone)]
pub(crate) struct Socket {
    connection: MultiplexedConnection,
    timeout: Duration,
}

impl Socket {
    /// `timeout` bounds this call, and each later one that goes through [`Connection`].
    pub(super) async fn open(
        address: &Address,
        protocol: Protocol,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let Settings { info, config } = address.settings().await?;
        let (mut config, mut redis) = (
            config.set_connection_timeout(None).set_response_timeout(None),
            info.redis_settings().clone(),
        );
        match protocol {
            Protocol::AsConfigured => {}
            Protocol::Resp2 => redis = redis.set_protocol(ProtocolVersion::RESP2),
            Protocol::Resp3(on_push) => {
                redis = redis.set_protocol(ProtocolVersion::RESP3);
                config = config.set_push_sender(move |info| {
                    push(info).into_iter().for_each(&*on_push);
                    Ok::<(), ()>(())
                });
            }
        }
        let tcp = info.tcp_settings().clone().set_nodelay(true);
        let client = Client::open(info.set_redis_settings(redis).set_tcp_settings(tcp))?;
        let connect = Box::pin(client.get_multiplexed_async_connection_with_config(&config));
        Ok(Self { connection: within(timeout, async { Ok(connect.await?) }).await?, timeout })
    }

    pub(super) fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs one command. Spaces separate its words.
    pub(crate) async fn ask(&self, line: &str) -> Result<Reply, Error> {
        crate::wire::exchange::command(&mut &*self, &Command::words(line)).await
    }

    /// Sends a request with no timeout, and with `ASKING` if the slot is being imported. A
    /// transaction has one reply: that of `EXEC`, or the error that prevented it.
    pub(super) async fn exchange(
        &self,
        request: Request<'_>,
        is_asking: bool,
    ) -> Result<Vec<Reply>, Error> {
        let Request { commands, is_transaction, .. } = request;
        let mut connection = self.connection.clone();
        if let ([command], false, false) = (commands, is_transaction, is_asking) {
            let reply = connection.send_packed_command(&convert::command(command)).await?;
            return Ok(vec![reply.into()]);
        }
        let mut pipeline = Pipeline::with_capacity(commands.len() + 3);
        for (place, command) in commands.iter().enumerate() {
            // Before `MULTI`, one `ASKING` lasts for the whole transaction.
            if is_asking && (place == 0 || !is_transaction) {
                pipeline.cmd("ASKING");
            }
            if is_transaction && place == 0 {
                pipeline.cmd("MULTI");
            }
            pipeline.add_command(convert::command(command));
        }
        if is_transaction {
            pipeline.cmd("EXEC");
        }
        let values = connection.send_packed_commands(&pipeline, 0, pipeline.len()).await?;
        let mut replies = values.into_iter().map(Reply::from);
        Ok(match (is_transaction, is_asking) {
            (true, _) => {
                let exec = replies.next_back().unwrap_or_default();
                vec![replies.find(|reply| matches!(reply, Reply::Error(_))).unwrap_or(exec)]
            }
            (false, true) => replies.skip(1).step_by(2).collect(),
            (false, false) => replies.collect(),
        })
    }

    /// The `redis` crate drops the confirmation of `SUNSUBSCRIBE`, so the reply to a `PING` stands in
    /// for it. After an error, replies are out of step and the connection must be given up.
    pub(crate) async fn leave_shard_channel(&self, channel: &str) -> Result<(), Error> {
        let (mut connection, mut pipeline) = (self.connection.clone(), Pipeline::new());
        pipeline.cmd("SUNSUBSCRIBE").arg(channel).cmd("PING");
        let send = async { Ok(connection.send_packed_commands(&pipeline, 0, 1).await?) };
        let answer = within(self.timeout, send).await?.pop().unwrap_or_default().into();
        (reply::text(&reply::unless_error(answer)?)? == "PONG")
            .then_some(())
            .ok_or_else(Error::unexpected)
    }

    /// Whether the close has been seen, which a RESP2 connection does not report. A request fails at
    /// once then. Otherwise it is dropped again, as a rule before it is written.
    pub(super) fn is_closed(&self) -> bool {
        let (mut connection, ping) = (self.connection.clone(), redis::cmd("PING"));
        let request = tokio::task::coop::unconstrained(connection.send_packed_command(&ping));
        matches!(request.now_or_never(), Some(Err(_)))
    }
}

impl Connection for &Socket {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let limit = self.timeout.saturating_add(extra_time(request));
        request.results(within(limit, Box::pin(self.exchange(request, false))).await?)
    }
}

/// What a request may take beyond the timeout: the time that it blocks, and a second for each megabyte.
#[inline]
pub(super) fn extra_time(request: Request<'_>) -> Duration {
    let bytes: usize = request.commands.iter().map(|command| command.size()).sum();
    Duration::from_millis(bytes as u64 / 1000).saturating_add(request.blocks.unwrap_or_default())
}

#[inline]
pub(super) fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> impl Future<Output = Result<T, Error>> {
    tokio::time::timeout(limit, work).map(|done| done.map_err(|_| Error::timeout())?)
}

fn push(PushInfo { kind, data }: PushInfo) -> Option<Push> {
    let mut data = data.into_iter().map(Reply::from);
    if kind == PushKind::Invalidate {
        return Some(Push::Invalidated(data.next().unwrap_or_default()));
    }
    let mut next = || if let Some(Reply::Bytes(bytes)) = data.next() { Some(bytes) } else { None };
    Some(match kind {
        PushKind::Message | PushKind::SMessage => {
            Push::Message { pattern: None, channel: next()?, payload: next()? }
        }
        PushKind::PMessage => {
            Push::Message { pattern: Some(next()?), channel: next()?, payload: next()? }
        }
        PushKind::Subscribe => Push::Subscribed(next()?),
        PushKind::Unsubscribe | PushKind::SUnsubscribe => Push::Unsubscribed(next()?),
        PushKind::PUnsubscribe => Push::PatternUnsubscribed(next()?),
        PushKind::Disconnection => Push::Closed,
        _ => return None,
    })
}
