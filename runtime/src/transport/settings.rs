//! Where Redis is and how to log in, as plain values.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use redis::{ConnectionInfo, IntoConnectionInfo};

use super::address::Address;
use super::credentials::{AnyError, Credentials, CredentialsSource};
use super::dial::Dialer;
use super::tls::{Certificates, Tls};
use crate::Error;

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
    certificates: Certificates,
}

#[derive(Debug, Clone)]
pub(super) enum Layout {
    Server,
    Cluster,
    /// With the name of the primary.
    Sentinel(String),
}

impl Settings {
    fn new(urls: impl IntoIterator<Item: Into<String>>, layout: Layout) -> Self {
        Self {
            urls: urls.into_iter().map(Into::into).collect(),
            layout,
            credentials: None,
            sentinel_password: None,
            certificates: Certificates::default(),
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
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.certificates.authorities = Some(path.into());
        self
    }

    /// For TLS: presents this certificate. It and its private key are PEM files.
    #[must_use]
    pub fn client_certificate(mut self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.certificates.identity = Some((cert.into(), key.into()));
        self
    }

    /// Checks the settings, and reads their files. Returns an address whose peers log in as to a
    /// data node, and the address of each URL.
    pub(super) fn addresses(&self) -> Result<(Address, Vec<Address>), Error> {
        let urls = self.urls.iter().map(|url| parse(url)).collect::<Result<Vec<_>, _>>()?;
        let Some((first, is_tls)) = urls.first() else {
            return Err(Error::misconfigured("no URL is given"));
        };
        let (login, no_login) = (login_of(first), (None, None, 0));
        if urls
            .iter()
            .any(|(url, tls)| tls != is_tls || ![login, no_login].contains(&login_of(url)))
        {
            return Err(Error::misconfigured(
                "the URLs differ in their scheme, user, password or database",
            ));
        }
        let mut dialer = Dialer::for_url(first);
        dialer.credentials = self.credentials.clone().or(dialer.credentials);
        if *is_tls {
            dialer.tls = Some(Tls::new(&self.certificates, &Address::host_and_port(first).0)?);
        } else if self.certificates != Certificates::default() {
            return Err(Error::misconfigured(
                "certificates are only for TLS, so begin the URL with rediss://",
            ));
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
        Error::misconfigured(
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

#[cfg(test)]
mod tests {
    use keyplan_testkit::fuzz::{damage, rounds};

    use super::Settings;

    /// Nothing connects here.
    #[test]
    fn a_damaged_url_is_read_or_refused_without_its_password() {
        let samples = [
            "redis://user:hush%2F@host.invalid:6379/2?protocol=resp3",
            "redis://:hush@[::1]:1/0#part",
            "unix:///run/redis.sock?db=1&user=user&pass=hush",
        ];
        for mut random in rounds(2000) {
            let url = damage(random.choice(samples).unwrap(), &mut random);
            if let Err(error) = Settings::server(&url).addresses() {
                assert!(!format!("{error} {error:?}").contains("hush"), "{url}");
            }
        }
    }
}
