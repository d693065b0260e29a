//! Why keyplan stops.

use std::fmt;
use std::path::Path;

use crate::Report;
use crate::text::visible;

/// Why keyplan stopped. `Debug` shows the same text as `Display`, so that a build script can
/// return it from `main`.
#[non_exhaustive]
pub enum Error {
    /// The registry, or the code checked against it, has faults.
    Findings(Report),
    /// The work could not be done at all.
    Failed {
        /// What went wrong.
        message: String,
        /// What to do about it.
        help: Option<String>,
    },
}

impl Error {
    pub(crate) fn failed(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), help: Some(help.into()) }
    }

    pub(crate) fn io(verb: &str, path: &Path, error: &std::io::Error) -> Self {
        Self::Failed { message: format!("cannot {verb} `{}`: {error}", path.display()), help: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Findings(report) => {
                write!(f, "keyplan found faults\n\n{}", report.to_string().trim_end())
            }
            Self::Failed { message, help: None } => f.write_str(&visible(message)),
            Self::Failed { message, help: Some(help) } => {
                write!(f, "{}\n  = help: {}", visible(message), visible(help))
            }
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
