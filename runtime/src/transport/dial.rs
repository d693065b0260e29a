//! Opens a byte stream to a node, and logs in on it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use redis::ConnectionInfo;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};

use super::credentials::{Credentials, CredentialsSource};
use super::multiplexer::Multiplexer;
use super::tls::Tls;
use crate::wire::{Command, reply};
use crate::{Error, ErrorKind, log};

const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(10);
const MIN_RENEWAL_INTERVAL: Duration = Duration::from_millis(500);

/// Probes of the system notice a dead peer while nothing is sent. They cost Redis no command.
pub(super) const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(15)).with_interval(Duration::from_secs(2));

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// All that keyplan needs to connect to a node by itself, apart from the host and the port.
#[derive(Clone)]
pub(super) struct Dialer {
    pub tls: Option<Tls>,
    pub credentials: Option<CredentialsSource>,
    pub database: i64,
    keepalive: TcpKeepalive,
}

impl Dialer {
    pub fn for_url(url: &ConnectionInfo) -> Self {
        let login = url.redis_settings();
        Self {
            tls: None,
            credentials: login.password().map(|word| Credentials::fixed(login.username(), word)),
            database: login.db(),
            keepalive: url.tcp_settings().keepalive().cloned().unwrap_or(KEEPALIVE),
        }
    }

    /// With port 0, the host is the path of a Unix socket.
    pub async fn connect(&self, host: &str, port: u16) -> io::Result<Box<dyn Stream>> {
        Ok(match &self.tls {
            #[cfg(unix)]
            _ if port == 0 => Box::new(tokio::net::UnixStream::connect(host).await?),
            #[cfg(feature = "tls")]
            Some(tls) => Box::new(tls.connect(host, || self.tcp(host, port)).await?),
            _ => Box::new(self.tcp(host, port).await?),
        })
    }

    async fn tcp(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let addresses = lookup_host((host, port)).await?;
        let attempts: Vec<_> = addresses.map(|at| Box::pin(TcpStream::connect(at))).collect();
        if attempts.is_empty() {
            return Err(io::Error::other("the host has no address"));
        }
        let stream = select_ok(attempts).await?.0;
        let options = SockRef::from(&stream);
        options.set_tcp_nodelay(true)?;
        options.set_tcp_keepalive(&self.keepalive)?;
        // Otherwise the system would go on sending a write after its connection was dropped.
        options.set_linger(Some(Duration::ZERO))?;
        // The less unsent data the system takes, the better a write shows that the peer is reading.
        // Some sandboxes lack this option.
        #[cfg(target_os = "linux")]
        let _ = options.set_tcp_notsent_lowat(256 << 10);
        Ok(stream)
    }

    /// Returns the `AUTH` command, and for how long its credentials are valid.
    pub async fn auth(&self) -> Result<Option<(Command, Option<Duration>)>, Error> {
        let Some(source) = &self.credentials else { return Ok(None) };
        let failure = match tokio::time::timeout(CREDENTIALS_TIMEOUT, source()).await {
            Ok(Ok(Credentials { user, password, valid_for })) => {
                return Ok(Some((Command::words("AUTH").arg(user).arg(password), valid_for)));
            }
            Ok(Err(error)) => format!("the credentials cannot be fetched: {error}"),
            Err(_) => "the credentials did not come in time".into(),
        };
        Err(Error::connection(failure))
    }

    /// Logs in again each time that half of the credentials' remaining life has passed.
    pub async fn renew(self: Arc<Self>, connection: Arc<Multiplexer>, mut valid_for: Duration) {
        loop {
            valid_for /= 2;
            tokio::time::sleep(valid_for.max(MIN_RENEWAL_INTERVAL)).await;
            let log_in = async {
                let Some((auth, valid_for)) = self.auth().await? else { return Ok(None) };
                reply::unless_error(connection.send(&[&auth], 1).await?.pop().unwrap_or_default())?;
                Ok(valid_for)
            };
            match log_in.await {
                Ok(Some(renewed)) => valid_for = renewed,
                Ok(None) => return,
                Err(error) => log::warn(&error, "a connection cannot renew its credentials"),
            }
        }
    }
}

/// Words a failure of one of the first commands on a connection.
pub(super) fn explain(command: &str, error: Error) -> Error {
    match error.server_line() {
        Some(line) if !error.is_outage() && matches!(error.code(), Some("ERR" | "NOPROTO")) => {
            Error::settings(format!("`{command}` while connecting: {line}"))
        }
        None if error.kind() == ErrorKind::Connection => {
            let cause =
                std::error::Error::source(&error).map_or("closed".into(), |e| e.to_string());
            Error::connection(format!(
                "{cause}, before any reply; it may be at its `maxclients`, or differ about TLS"
            ))
        }
        _ => error,
    }
}
