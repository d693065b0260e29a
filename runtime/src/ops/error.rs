//! Why an operation failed.

use std::fmt;
use std::sync::Arc;

use redis::RedisError;

use crate::{Invalid, Spec};

/// Why an operation failed. Its text never holds a key or a value, so it is safe to log.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    entry: Option<&'static str>,
    cause: Cause,
    removed: Option<Arc<[u8]>>,
}

#[derive(Clone)]
enum Cause {
    Invalid(Invalid),
    Redis(RedisError),
    Stated(&'static str),
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A key part, a value or a TTL does not fit its declaration. Nothing was sent.
    InvalidInput,
    /// What Redis holds does not fit its declaration.
    InvalidValue,
    /// The key holds another Redis structure.
    WrongStructure,
    /// The result would not fit its type. Nothing changed.
    OutOfRange,
    /// A meter's operation id was already used with other arguments. Nothing changed.
    IdReused,
    /// A transaction spans cluster slots. Nothing was sent.
    CrossSlot,
    /// No reply came in time. The command may or may not have run.
    Timeout,
    /// The connection failed. The command may or may not have run.
    Connection,
    /// The server refused the command, or gave a reply that makes no sense.
    Server,
}

impl Error {
    #[cold]
    fn new(kind: ErrorKind, cause: Cause) -> Self {
        Self(Box::new(Details { kind, entry: None, cause, removed: None }))
    }

    pub(crate) fn stated(kind: ErrorKind, text: &'static str) -> Self {
        Self::new(kind, Cause::Stated(text))
    }

    pub(crate) fn refused(invalid: Invalid) -> Self {
        Self::new(ErrorKind::InvalidInput, Cause::Invalid(invalid))
    }

    pub(crate) fn stored(invalid: Invalid) -> Self {
        Self::new(ErrorKind::InvalidValue, Cause::Invalid(invalid))
    }

    pub(crate) fn unexpected() -> Self {
        Self::stated(ErrorKind::Server, "the server's reply has an unexpected form")
    }

    pub(crate) fn disconnected(text: &'static str) -> Self {
        Self::stated(ErrorKind::Connection, text)
    }

    #[cold]
    pub(crate) fn of(mut self, spec: &Spec) -> Self {
        self.0.entry = Some(spec.name);
        self
    }

    pub(crate) fn with_removed(mut self, bytes: &[u8]) -> Self {
        self.0.removed = Some(bytes.into());
        self
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The entry that the operation was on.
    pub fn entry(&self) -> Option<&'static str> {
        self.0.entry
    }

    /// Whether the server could not be reached, so that the command may or may not have run.
    pub fn is_outcome_unknown(&self) -> bool {
        matches!(self.kind(), ErrorKind::Timeout | ErrorKind::Connection)
    }

    /// The path and the expectation, if an input or a stored value was invalid.
    pub fn invalid(&self) -> Option<&Invalid> {
        if let Cause::Invalid(invalid) = &self.0.cause { Some(invalid) } else { None }
    }

    /// The `redis` crate's own error. Its text can hold a key or a value.
    pub fn redis_error(&self) -> Option<&RedisError> {
        if let Cause::Redis(error) = &self.0.cause { Some(error) } else { None }
    }

    /// The invalid value that a `take` or a `pop` has removed from Redis, so that it is not lost.
    pub fn removed_value(&self) -> Option<&[u8]> {
        self.0.removed.as_deref()
    }

    /// The server's error code, such as `NOGROUP`.
    pub(crate) fn code(&self) -> &str {
        self.redis_error().and_then(RedisError::code).unwrap_or_default()
    }

    /// Whether trying again cannot help until a person acts.
    pub(crate) fn is_permanent(&self) -> bool {
        use redis::ErrorKind::{AuthenticationFailed, InvalidClientConfig, RESP3NotSupported};
        let kind = self.redis_error().map(RedisError::kind);
        matches!(self.kind(), ErrorKind::WrongStructure | ErrorKind::InvalidInput)
            || matches!(kind, Some(AuthenticationFailed | InvalidClientConfig | RESP3NotSupported))
            || matches!(self.code(), "NOPERM" | "NOAUTH" | "WRONGPASS")
            || self.code() == "ERR"
                && self.redis_error().and_then(RedisError::detail).is_some_and(|detail| {
                    detail.contains("ACL") || detail.contains("user executing")
                })
    }
}

/// An invalid key part or newtype, so that `?` works on both kinds of error.
impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::refused(invalid)
    }
}

impl From<RedisError> for Error {
    fn from(error: RedisError) -> Self {
        use redis::ErrorKind::{ClusterConnectionNotFound, Io, MasterNameNotFoundBySentinel};
        let kind = match error.code() {
            _ if error.is_timeout() => ErrorKind::Timeout,
            _ if matches!(
                error.kind(),
                Io | ClusterConnectionNotFound | MasterNameNotFoundBySentinel
            ) =>
            {
                ErrorKind::Connection
            }
            Some("WRONGTYPE") => ErrorKind::WrongStructure,
            _ => ErrorKind::Server,
        };
        Self::new(kind, Cause::Redis(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(entry) = self.0.entry {
            write!(f, "{entry}: ")?;
        }
        match (&self.0.cause, self.kind()) {
            (Cause::Stated(text), _) => f.write_str(text),
            (Cause::Invalid(invalid), ErrorKind::InvalidInput) => {
                write!(f, "refused before sending: {invalid}")
            }
            (Cause::Invalid(invalid), _) => write!(f, "Redis holds an invalid value: {invalid}"),
            (_, ErrorKind::WrongStructure) => f.write_str("the key holds another Redis structure"),
            (_, ErrorKind::Timeout) => {
                f.write_str("no reply came in time, so the outcome is unknown")
            }
            (Cause::Redis(error), ErrorKind::Connection) => {
                write!(f, "the connection failed, so the outcome is unknown: {error}")
            }
            (Cause::Redis(error), _) => {
                // Redis puts quotes around the keys and arguments that it repeats in an error.
                let detail = error.detail().filter(|_| error.code().is_some()).unwrap_or_default();
                let unquoted = detail.split(['\'', '"', '`']).next().unwrap_or_default().trim_end();
                let cut = if unquoted.len() < detail.len() { " …" } else { "" };
                let text = format!(
                    "Redis refused: {} {unquoted}{cut}",
                    error.code().unwrap_or(error.category())
                );
                f.write_str(text.trim_end())
            }
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({self})", self.kind())
    }
}

impl std::error::Error for Error {}
