//! Why an operation failed.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::{Invalid, Spec};

const ACL_ADVICE: &str =
    "check the service's `reads`, `writes`, `lists` and `runs`, and apply `keyplan acl` again";

/// Why an operation failed. Its text never holds a key or a value, so it is safe to log.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    entry: Option<&'static str>,
    /// Whether `entry` names a declared script, whose errors say which line of it failed.
    is_of_script: bool,
    /// Whether the request certainly has not run: it never left this process, or was turned away.
    is_unsent: bool,
    cause: Cause,
    removed: Option<Arc<[u8]>>,
}

#[derive(Clone)]
enum Cause {
    Invalid(Invalid),
    /// A script's result.
    Returned(Invalid),
    /// The server's error line, without the data that it repeats.
    Server(String),
    Client(Arc<dyn std::error::Error + Send + Sync>),
    /// The client's settings cannot work, such as a wrong password.
    Settings(String),
    Stated(Cow<'static, str>),
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A key part, a value or a TTL does not fit its declaration. Nothing was sent.
    InvalidInput,
    /// What Redis holds, or what a script returned, does not fit its declaration.
    InvalidValue,
    /// The key holds another Redis structure.
    WrongStructure,
    /// The result would not fit its type. Nothing changed.
    OutOfRange,
    /// A meter's operation id was already used with other arguments. Nothing changed.
    IdReused,
    /// Others changed the key during each attempt of an `update`. Nothing was written.
    Conflict,
    /// A transaction or a script spans cluster slots. Nothing was sent.
    CrossSlot,
    /// No reply came in time. The command may or may not have run.
    Timeout,
    /// The connection failed, or the cluster is down. [`Error::is_outcome_unknown`] tells whether
    /// the command may have run.
    Connection,
    /// The server refused the command, or gave a reply that makes no sense.
    Server,
}

impl Error {
    #[cold]
    fn new(kind: ErrorKind, cause: Cause) -> Self {
        Self(Box::new(Details {
            kind,
            entry: None,
            is_of_script: false,
            is_unsent: false,
            cause,
            removed: None,
        }))
    }

    /// For a [`Transport`](crate::Transport) that has no connection, or has lost it.
    pub fn connection(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Connection, Cause::Client(cause.into().into()))
    }

    /// For a [`Transport`](crate::Transport) that got no reply in time.
    pub fn timeout() -> Self {
        Self::stated(ErrorKind::Timeout, "no reply came in time, so the outcome is unknown")
    }

    /// From the server's error line, such as `WRONGTYPE Operation against a key…`.
    pub fn server(line: &str) -> Self {
        // Inside a script, Redis reports a denial with the general code.
        if line.starts_with("ERR The user executing") || line.starts_with("ERR ACL failure") {
            return Self::server(&line.replacen("ERR", "NOPERM", 1));
        }
        let kind = match first_word(line) {
            "WRONGTYPE" => ErrorKind::WrongStructure,
            // A cluster client resends after a lost reply, and reports only the last attempt.
            "CLUSTERDOWN" | "TRYAGAIN" => ErrorKind::Connection,
            _ => ErrorKind::Server,
        };
        Self::new(kind, Cause::Server(without_data(line)))
    }

    /// The server's answer to the last of several attempts, of which an earlier one may have run.
    pub(crate) fn after_resends(line: &str) -> Self {
        Self::new(ErrorKind::Connection, Cause::Server(without_data(line)))
    }

    /// For a request that is not sent, because `failure` has shown that the server is down. A
    /// refusal, such as that of a wrong password, stays as it is.
    pub(crate) fn unreachable(server: impl fmt::Display, failure: &Self) -> Self {
        let text = match (&failure.0.cause, failure.kind()) {
            (Cause::Client(cause), _) => format!("Redis cannot be reached at {server}: {cause}"),
            (_, ErrorKind::Timeout) => format!("Redis does not answer at {server}"),
            (cause, _) if failure.is_outage() => {
                return Self::new(ErrorKind::Connection, cause.clone()).unsent();
            }
            _ => return failure.clone().unsent(),
        };
        Self::stated(ErrorKind::Connection, text).unsent()
    }

    /// Marks the request as one that certainly has not run.
    pub(crate) fn unsent(mut self) -> Self {
        self.0.is_unsent = true;
        self
    }

    pub(crate) fn is_unsent(&self) -> bool {
        self.0.is_unsent
    }

    /// For settings that cannot work, whatever the server says.
    pub(crate) fn misconfigured(text: impl Into<Cow<'static, str>>) -> Self {
        Self::stated(ErrorKind::InvalidInput, text)
    }

    pub(crate) fn settings(text: String) -> Self {
        Self::new(ErrorKind::Server, Cause::Settings(text))
    }

    pub(crate) fn stated(kind: ErrorKind, text: impl Into<Cow<'static, str>>) -> Self {
        Self::new(kind, Cause::Stated(text.into()))
    }

    pub(crate) fn refused(invalid: Invalid) -> Self {
        Self::new(ErrorKind::InvalidInput, Cause::Invalid(invalid))
    }

    /// The error for what a read has found invalid.
    #[doc(hidden)]
    pub fn stored(invalid: Invalid) -> Self {
        Self::new(ErrorKind::InvalidValue, Cause::Invalid(invalid))
    }

    pub(crate) fn returned(invalid: Invalid) -> Self {
        Self::new(ErrorKind::InvalidValue, Cause::Returned(invalid))
    }

    #[doc(hidden)]
    pub fn unexpected() -> Self {
        Self::stated(ErrorKind::Server, "the server's reply has an unexpected form")
    }

    pub(crate) fn disconnected(text: &'static str) -> Self {
        Self::stated(ErrorKind::Connection, text)
    }

    #[cold]
    #[doc(hidden)]
    pub fn of(mut self, spec: &Spec) -> Self {
        self.0.entry = Some(spec.name);
        // An external entry has no operations, so only a script's stand-in has this role.
        self.0.is_of_script = spec.role == crate::Role::External;
        self
    }

    /// Keeps the bytes of an invalid value that has left Redis.
    #[doc(hidden)]
    pub fn with_removed(mut self, bytes: &[u8]) -> Self {
        self.0.removed = Some(bytes.into());
        self
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The entry that the operation was on, or the script that it called.
    pub fn entry(&self) -> Option<&'static str> {
        self.0.entry
    }

    /// Whether Redis could not be reached or did not answer, so that a later attempt may succeed.
    pub fn is_unreachable(&self) -> bool {
        matches!(self.kind(), ErrorKind::Timeout | ErrorKind::Connection)
    }

    /// Whether the command may have run although it failed. One that was never sent has not.
    pub fn is_outcome_unknown(&self) -> bool {
        self.is_unreachable() && !self.0.is_unsent
    }

    /// The path and the expectation, if an input or a stored value was invalid.
    pub fn invalid(&self) -> Option<&Invalid> {
        if let Cause::Invalid(invalid) | Cause::Returned(invalid) = &self.0.cause {
            Some(invalid)
        } else {
            None
        }
    }

    /// The server's error code, such as `OOM` or `READONLY`.
    pub fn code(&self) -> Option<&str> {
        self.server_line().map(first_word)
    }

    pub(crate) fn server_line(&self) -> Option<&str> {
        if let Cause::Server(line) = &self.0.cause { Some(line) } else { None }
    }

    /// The invalid value that a `take` or a `pop` has removed from Redis, so that it is not lost.
    pub fn removed_value(&self) -> Option<&[u8]> {
        self.0.removed.as_deref()
    }

    /// Whether what Redis holds does not fit the registry.
    pub(crate) fn is_mismatch(&self) -> bool {
        matches!(self.kind(), ErrorKind::InvalidValue | ErrorKind::WrongStructure)
    }

    /// Whether the server cannot serve for now, as opposed to refusing what it was asked.
    pub(crate) fn is_outage(&self) -> bool {
        self.is_unreachable()
            || matches!(
                self.code(),
                Some("LOADING" | "BUSY" | "MASTERDOWN" | "OOM" | "MOVED" | "ASK")
            )
            || self.server_line().is_some_and(|line| line.starts_with("ERR max number of clients"))
    }

    /// Whether trying again cannot help until a person acts.
    pub(crate) fn is_permanent(&self) -> bool {
        match &self.0.cause {
            Cause::Settings(_) => true,
            Cause::Server(line) => {
                matches!(first_word(line), "NOPERM" | "NOAUTH" | "WRONGPASS" | "WRONGTYPE")
            }
            _ => self.kind() == ErrorKind::InvalidInput,
        }
    }
}

fn first_word(line: &str) -> &str {
    line.split(' ').next().unwrap_or_default()
}

/// Redis puts quotes around the keys and arguments that it repeats in an error. Those can hold
/// quotes themselves, so all from the first to the last one goes, unless it only names a command.
fn without_data(line: &str) -> String {
    const QUOTES: [char; 3] = ['\'', '"', '`'];
    let line = line.split(", with args beginning with").next().unwrap_or_default();
    let opening = line.match_indices(QUOTES).find(|&(at, _)| line[..at].ends_with([' ', '(']));
    let (Some((first, _)), Some(last)) = (opening, line.rfind(QUOTES)) else { return line.into() };
    let (before, after) = (&line[..first], &line[last + 1..]);
    let is_name = before.ends_with("command ") || after.starts_with(" command");
    let is_word = first < last && !line[first + 1..last].contains(QUOTES);
    match first_word(line) {
        "OOM" | "MISCONF" => line.into(),
        _ if is_name && is_word => line.into(),
        // A long line is cut short by the server, and then has no closing quote.
        _ if first == last => format!("{before}'…'"),
        _ => format!("{before}'…'{after}"),
    }
}

/// An invalid key part or newtype, so that `?` works on both kinds of error.
impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::refused(invalid)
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
            (Cause::Returned(invalid), _) => write!(f, "the script's result is invalid: {invalid}"),
            (Cause::Invalid(invalid), _) => write!(f, "Redis holds an invalid value: {invalid}"),
            (Cause::Server(line), ErrorKind::WrongStructure) if self.0.is_of_script => {
                write!(f, "Redis refused: {line}")
            }
            (_, ErrorKind::WrongStructure) => f.write_str("the key holds another Redis structure"),
            (Cause::Client(cause), _) => {
                write!(f, "the connection failed, so the outcome is unknown: {cause}")
            }
            (Cause::Server(line), ErrorKind::Connection) if !self.0.is_unsent => {
                write!(f, "the cluster cannot serve the key, and the outcome is unknown: {line}")
            }
            (Cause::Server(line), _) if first_word(line) == "NOPERM" => {
                write!(f, "Redis refused: {line}; {ACL_ADVICE}")
            }
            (Cause::Server(line), ErrorKind::Server) if first_word(line) == "MOVED" => {
                write!(f, "Redis refused: {line}; a cluster needs `Settings::cluster`")
            }
            (Cause::Server(line) | Cause::Settings(line), _) => write!(f, "Redis refused: {line}"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({self})", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.0.cause {
            Cause::Invalid(invalid) | Cause::Returned(invalid) => Some(invalid),
            Cause::Client(cause) => Some(&**cause),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::without_data;

    #[test]
    fn a_server_error_keeps_its_sentence_and_loses_its_data() {
        for line in [
            "OOM command not allowed when used memory > 'maxmemory'.",
            "READONLY You can't write against a read only replica.",
            "NOPERM User api has no permissions to run the 'set' command",
        ] {
            assert_eq!(without_data(line), line);
        }
        for (line, shown) in [
            (
                "NOPERM No permissions to access the 'o'brien:1' key",
                "NOPERM No permissions to access the '…' key",
            ),
            (
                "ERR unknown command 'GETEX', with args beginning with: 'secret' ",
                "ERR unknown command 'GETEX'",
            ),
            (
                "NOGROUP No such key 'secret' or consumer group 'g' in XREADGROUP",
                "NOGROUP No such key '…' in XREADGROUP",
            ),
            ("ERR bad 'secret", "ERR bad '…'"),
        ] {
            assert_eq!(without_data(line), shown);
        }
    }
}
