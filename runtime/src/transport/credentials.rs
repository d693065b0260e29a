//! What a connection logs in with.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

/// A user and a password, or a token.
#[derive(Clone)]
pub struct Credentials {
    pub(super) user: Option<String>,
    pub(super) password: String,
    pub(super) valid_for: Option<Duration>,
}

pub(super) type AnyError = Box<dyn std::error::Error + Send + Sync>;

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

    pub(super) fn source(self) -> CredentialsSource {
        Arc::new(move || std::future::ready(Ok(self.clone())).boxed())
    }
}

/// Shows no password.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("user", &self.user).finish_non_exhaustive()
    }
}
