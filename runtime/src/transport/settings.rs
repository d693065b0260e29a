//! Where Redis is and how to log in, as plain values.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use redis::{ConnectionInfo, IntoConnectionInfo};

use super::address::Address;
use super::dial::Dialer;
use super::tls::Tls;
use crate::{Error, ErrorKind};

/// Where Redis is and how to log in, for [`Db::open`](crate::Db::open), which checks them.
///
/// A URL is `redis://[user:password@]host[:port][/database]`, `rediss://…` for TLS, or
/// `unix:///path`. Of several URLs, the first gives the user, the password and the database.
#[derive(Clone)]
pub struct Settings {
    urls: Vec<String>,
    pub(super) layout: Layout,
    credentials: Option<CredentialsSource>,
    sentinel_password: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) client_certificate: Option<(PathBuf, PathBuf)>,
}

#[derive(Debug, Clone)]
pub(super) enum Layout {
    Server,
    Cluster,
    /// With the name of the primary.
    Sentinel(String),
}

/// A user and a password, or a token.
#[derive(Clone)]
pub struct Credentials {
    pub(super) user: Option<String>,
    pub(super) password: String,
    pub(super) valid_for: Option<Duration>,
}

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Is asked at each connection.
pub(super) type CredentialsSource =
    Arc<dyn Fn() -> BoxFuture<'static, Result<Credentials, AnyError>> + Send + Sync>;

impl Credentials {
    /// The user is `default` on a server that has only a password.
    pub fn new(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { user: Some(user.into()), password: password.into(), valid_for: None }
    }

    /// Says when a token expires. Each connection asks for a new one before then, and logs in again.
    #[must_use]
    pub fn valid_for(self, time: Duration) -> Self {
        Self { valid_for: Some(time), ..self }
    }

    pub(super) fn fixed(user: Option<&str>, password: &str) -> CredentialsSource {
        Self { user: user.map(str::to_owned), password: password.into(), valid_for: None }.source()
    }

    fn source(self) -> CredentialsSource {
        Arc::new(move || std::future::ready(Ok(self.clone())).boxed())
    }
}

impl Settings {
    fn new(urls: impl IntoIterator<Item: Into<String>>, layout: Layout) -> Self {
        Self {
            urls: urls.into_iter().map(Into::into).collect(),
            layout,
            credentials: None,
            sentinel_password: None,
            ca_file: None,
            client_certificate: None,
        }
    }

    /// One server.
    pub fn server(url: impl Into<String>) -> Self {
        Self::new([url], Layout::Server)
    }

    /// A cluster, from the URLs of some of its nodes.
    pub fn cluster(urls: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::new(urls, Layout::Cluster)
    }

    /// The primary that these Sentinels watch under `name`. The URL has the primary's user, password
    /// and database.
    pub fn sentinel(urls: impl IntoIterator<Item: Into<String>>, name: impl Into<String>) -> Self {
        Self::new(urls, Layout::Sentinel(name.into()))
    }

    /// Logs in with these, in place of any in the URL.
    #[must_use]
    pub fn credentials(self, credentials: Credentials) -> Self {
        Self { credentials: Some(credentials.source()), ..self }
    }

    /// Calls `fetch` at each new connection, for a password that rotates or a token that expires.
    /// While it fails, or takes over ten seconds, Redis counts as unreachable.
    #[must_use]
    pub fn credentials_from<F, E>(self, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credentials, E>> + Send + 'static,
        E: Into<AnyError> + 'static,
    {
        Self { credentials: Some(Arc::new(move || fetch().map_err(E::into).boxed())), ..self }
    }

    /// The password of the Sentinels themselves, if they have one that is not the primary's.
    #[must_use]
    pub fn sentinel_password(self, password: impl Into<String>) -> Self {
        Self { sentinel_password: Some(password.into()), ..self }
    }

    /// For TLS: trusts the authorities in this PEM file, in place of the system's.
    #[must_use]
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(path.into()), ..self }
    }

    /// For TLS: presents this certificate. It and its private key are PEM files.
    #[must_use]
    pub fn client_certificate(self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { client_certificate: Some((cert.into(), key.into())), ..self }
    }

    /// Checks the settings, and reads their files. Returns an address whose peers log in as to a
    /// data node, and the address of each URL.
    pub(super) fn addresses(&self) -> Result<(Address, Vec<Address>), Error> {
        let urls = self.urls.iter().map(|url| parse(url)).collect::<Result<Vec<_>, _>>()?;
        let Some((first, is_tls)) = urls.first() else { return Err(invalid("no URL is given")) };
        let (login, no_login) = (login_of(first), (None, None, 0));
        if urls
            .iter()
            .any(|(url, tls)| tls != is_tls || ![login, no_login].contains(&login_of(url)))
        {
            return Err(invalid("the URLs differ in their scheme, user, password or database"));
        }
        let mut dialer = Dialer::for_url(first);
        dialer.credentials = self.credentials.clone().or(dialer.credentials);
        if *is_tls {
            dialer.tls = Some(Tls::new(self, &Address::host_and_port(first).0)?);
        } else if self.ca_file.is_some() || self.client_certificate.is_some() {
            return Err(invalid("certificates are only for TLS, so begin the URL with rediss://"));
        }
        let data_node = Address::new(first, dialer.clone().into());
        let mut seed = data_node.clone();
        if let Some(password) = &self.sentinel_password {
            dialer.credentials = Some(Credentials::fixed(None, password));
            seed = Address::new(first, dialer.into());
        }
        Ok((data_node, urls.iter().map(|(url, _)| seed.peer_at(url)).collect()))
    }
}

/// Returns the URL's parts, and whether it asks for TLS.
fn parse(url: &str) -> Result<(ConnectionInfo, bool), Error> {
    let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
    let is_tls = ["rediss", "valkeys"].iter().any(|tls| scheme.eq_ignore_ascii_case(tls));
    // The `redis` crate reads a URL for TLS only if it is built to speak TLS itself.
    let plain = format!("{}:{rest}", if is_tls { "redis" } else { scheme });
    // Its own message could repeat the password.
    let info = plain.into_connection_info().map_err(|_| {
        invalid(
            "this is not a Redis URL; write redis://[user:password@]host[:port][/database], \
             or rediss:// for TLS",
        )
    })?;
    Ok((info, is_tls))
}

fn login_of(url: &ConnectionInfo) -> (Option<&str>, Option<&str>, i64) {
    let login = url.redis_settings();
    (login.username(), login.password(), login.db())
}

pub(super) fn invalid(text: impl Into<String>) -> Error {
    Error::stated(ErrorKind::InvalidInput, text.into())
}

/// One server, from its URL.
impl<T: AsRef<str>> From<T> for Settings {
    fn from(url: T) -> Self {
        Self::server(url.as_ref())
    }
}

/// Shows no URL, since one can hold a password.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("layout", &self.layout).finish_non_exhaustive()
    }
}

/// Shows no password.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("user", &self.user).finish_non_exhaustive()
    }
}
