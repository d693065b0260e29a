//! Blocking connections to each primary.

use std::time::Duration;

use redis::{
    Client, Cmd, Connection, ConnectionAddr, ConnectionInfo, ConnectionLike, FromRedisValue,
    IntoConnectionInfo, ProtocolVersion, RedisError, Value,
};

use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(30);

/// One server, or each primary of a cluster.
pub(crate) struct Deployment {
    pub(crate) nodes: Vec<Node>,
}

pub(crate) struct Node {
    address: ConnectionAddr,
    connection: Connection,
    queued: Vec<u8>,
    count: usize,
    command: Cmd,
}

impl Deployment {
    pub fn connect(url: &str) -> Result<Self, Error> {
        // The parser's own message could repeat the password.
        let info = url.trim().into_connection_info().map_err(|_| {
            Error::failed(
                "this is not a Redis URL",
                "write redis://[user:password@]host[:port][/database], or rediss:// for TLS",
            )
        })?;
        // The other provider needs a long C build. This one lacks only post-quantum key exchange.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let info = info
            .clone()
            .set_redis_settings(info.redis_settings().clone().set_protocol(ProtocolVersion::RESP2));
        let mut first = Node::connect(info.clone())?;
        let is_cluster = first
            .ask::<Vec<Value>>(&["HELLO"])?
            .is_some_and(|hello| field::<String>(&hello, "mode").as_deref() == Some("cluster"));
        if !is_cluster {
            return Ok(Self { nodes: vec![first] });
        }
        let ranges = first.ask::<Vec<Vec<Value>>>(&["CLUSTER", "SLOTS"])?;
        let ranges = ranges.ok_or_else(|| {
            Error::failed(
                "this is a cluster, and its other nodes cannot be found",
                "allow this user `+cluster|slots`",
            )
        })?;
        let primary = |range: &Vec<Value>| match range.get(2)? {
            Value::Array(node) => Some((
                convert::<Option<String>>(node.first()?)?.unwrap_or_default(),
                convert::<u16>(node.get(1)?)?,
            )),
            _ => None,
        };
        let primaries: std::collections::BTreeSet<_> = ranges.iter().filter_map(primary).collect();
        let connect = |(new_host, new_port): (String, u16)| {
            let mut address = info.addr().clone();
            if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
                &mut address
            {
                // A node that gives no host is on the one that was asked.
                (*host, *port) =
                    (if new_host.is_empty() { host.clone() } else { new_host }, new_port);
            }
            Node::connect(info.clone().set_addr(address))
        };
        match primaries.into_iter().map(connect).collect::<Result<Vec<_>, _>>()? {
            nodes if nodes.is_empty() => Err(Error::failed(
                "no node of this cluster serves a slot",
                "wait until the cluster is up",
            )),
            nodes => Ok(Self { nodes }),
        }
    }
}

impl Node {
    fn connect(info: ConnectionInfo) -> Result<Self, Error> {
        let address = info.addr().clone();
        let open = || {
            let mut connection = Client::open(info)?.get_connection_with_timeout(TIMEOUT / 3)?;
            connection.set_read_timeout(Some(TIMEOUT))?;
            connection.set_write_timeout(Some(TIMEOUT))?;
            match redis::cmd("PING").exec(&mut connection) {
                Err(error) if error.code() != Some("NOPERM") => Err(error),
                _ => Ok(connection),
            }
        };
        let connection = open().map_err(|error| {
            let help = "check the URL, the user and the password; for a private certificate authority, set SSL_CERT_FILE";
            Error::failed(format!("cannot connect to {address}: {}", describe(&error)), help)
        })?;
        let mut node =
            Self { address, connection, queued: Vec::new(), count: 0, command: Cmd::new() };
        // Where the server has this, reading a key does not make it look recently used.
        node.ask::<Value>(&["CLIENT", "NO-TOUCH", "ON"])?;
        Ok(node)
    }

    /// Adds a command to the next exchange.
    pub fn queue(&mut self, arguments: &[&[u8]]) {
        self.command.clear();
        arguments.iter().fold(&mut self.command, |command, argument| command.arg(argument));
        self.command.write_packed_command(&mut self.queued);
        self.count += 1;
    }

    /// Sends what is queued. A refusal of one command is a [`Value::ServerError`] among the replies.
    pub fn exchange(&mut self) -> Result<std::vec::IntoIter<Value>, Error> {
        let replies = match std::mem::take(&mut self.count) {
            0 => Ok(Vec::new()),
            count => self.connection.req_packed_commands(&self.queued, 0, count),
        };
        self.queued.clear();
        replies.map(Vec::into_iter).map_err(|error| self.lost(&describe(&error)))
    }

    /// Runs one command. `None` if the server refuses it.
    pub fn ask<T: FromRedisValue>(&mut self, words: &[&str]) -> Result<Option<T>, Error> {
        self.queue(&words.iter().map(|word| word.as_bytes()).collect::<Vec<_>>());
        Ok(self.exchange()?.next().as_ref().and_then(convert))
    }

    pub fn lost(&self, why: &str) -> Error {
        Error::failed(
            format!("the scan of {} did not finish: {why}", self.address),
            "nothing is reported from a part of the keys; run it again",
        )
    }
}

/// A server's own text can repeat arguments, so only its code is shown.
fn describe(error: &RedisError) -> String {
    match error.code() {
        Some(code) => format!("the server answers {code}"),
        None if error.is_io_error() => error.to_string(),
        None => error.category().to_owned(),
    }
}

pub(crate) fn convert<T: FromRedisValue>(reply: &Value) -> Option<T> {
    if matches!(reply, Value::ServerError(_)) { None } else { T::from_redis_value_ref(reply).ok() }
}

/// One field of a reply that has names and values in turn.
pub(crate) fn field<T: FromRedisValue>(fields: &[Value], name: &str) -> Option<T> {
    let pair = fields
        .chunks_exact(2)
        .find(|pair| matches!(&pair[0], Value::BulkString(found) if found == name.as_bytes()))?;
    convert::<Option<T>>(&pair[1])?
}
