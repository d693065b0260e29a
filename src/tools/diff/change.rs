//! One change, and its verdict.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::{Both, Side};
use crate::diagnostic::Span;
use crate::text::list;

/// How a change can be deployed. Later ones are worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    /// Nothing is lost, rejected or misread.
    Safe,
    /// Only of a whole diff: each change that is not safe is accepted.
    Accepted,
    ReadersFirst,
    WritersFirst,
    /// It discards data or events.
    Lossy,
    Breaking,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Accepted => "accepted",
            Self::ReadersFirst => "readers-first",
            Self::WritersFirst => "writers-first",
            Self::Lossy => "lossy",
            Self::Breaking => "breaking",
        }
    }
}

/// What changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Subject {
    #[default]
    Entry,
    Script,
    Service,
    /// A setting of the registry as a whole.
    Registry,
}

impl Subject {
    /// The field that has its name in JSON.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Entry => "entry",
            Self::Script => "script",
            Self::Service => "service",
            Self::Registry => "registry",
        }
    }
}

/// One change. Its texts put what comes from the registry in backticks.
#[derive(Debug)]
pub(crate) struct Change {
    /// What `accept` calls it, such as `session.ttl`. It lacks the subject until [`Change::of`].
    pub id: String,
    pub subject: Subject,
    pub name: String,
    /// The place in the value, or the setting. It is empty for the subject or the value as a whole.
    pub path: String,
    pub verdict: Verdict,
    /// Set if only the callers in this language notice the change, and Redis does not.
    pub language: Option<&'static str>,
    /// The deploy order that it needs, which a lossy change can too.
    pub first: Option<First>,
    /// Whether this very registry would do harm if it were deployed now, since the first step of
    /// its order belongs to an earlier release. It fails until `accept` says that the step is done.
    pub is_blocked: bool,
    /// Whether a reviewer should look at it, though it is safe to deploy.
    pub is_note: bool,
    pub what: String,
    /// What would go wrong, and what to do.
    pub advice: String,
    /// For a change of the value: whether the readers of each side accept what the other stores.
    pub reads: Option<Reads>,
    pub example: Option<Example>,
    /// Where the new registry has it.
    pub span: Option<Span>,
    /// The reason under `accept`.
    pub accepted: Option<String>,
}

/// Who is deployed first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum First {
    Readers,
    /// With how long old data then needs to go away.
    Writers(Option<Duration>),
    /// Anyone, but no code may trust a field until this long after the last writer is deployed.
    Trust(Option<Duration>),
}

impl First {
    pub(super) fn wait(self) -> Option<Duration> {
        match self {
            Self::Readers => None,
            Self::Writers(wait) | Self::Trust(wait) => wait,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Reads {
    pub new_reads_old: bool,
    pub old_reads_new: bool,
}

/// What one side stores and the other refuses, checked by the real validators.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Example {
    /// A stored value or a key. The fields of a flat value are a JSON object of strings.
    pub value: String,
    pub rejected_by: Side,
}

/// The services to deploy for one entry, in order.
#[derive(Debug, Serialize)]
pub(crate) struct Order {
    pub entry: String,
    pub verdict: Verdict,
    pub first: Vec<String>,
    /// How long old data needs to go away, once the writers are deployed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<String>,
    pub then: Vec<String>,
    /// Services that read and write, and so need two releases.
    pub both: Vec<String>,
}

impl Change {
    pub(super) fn new(
        verdict: Verdict,
        path: &str,
        what: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self {
            id: path.to_owned(),
            subject: Subject::default(),
            name: String::new(),
            path: path.to_owned(),
            verdict,
            language: None,
            first: None,
            is_blocked: false,
            is_note: false,
            what: what.into(),
            advice: advice.into(),
            reads: None,
            example: None,
            span: None,
            accepted: None,
        }
    }

    pub(super) fn safe(path: &str, what: impl Into<String>, advice: &str) -> Self {
        Self::new(Verdict::Safe, path, what, advice)
    }

    /// A safe change that a reviewer should look at.
    pub(super) fn note(path: &str, what: impl Into<String>, advice: &str) -> Self {
        Self { is_note: true, ..Self::safe(path, what, advice) }
    }

    pub(super) fn blocked_if(self, is_blocked: bool) -> Self {
        Self { is_blocked, ..self }
    }

    /// A safe change of a set of names, such as "it now reads `a`, and no longer reads `b`".
    pub(super) fn of_names(
        path: &str,
        verb: &str,
        Both { old, new }: Both<BTreeSet<String>>,
        advice: &str,
    ) -> Option<Self> {
        let parts: Vec<_> = [("now", &new - &old), ("no longer", &old - &new)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(when, names)| format!("{when} {verb} {}", list(names, "and")))
            .collect();
        (!parts.is_empty())
            .then(|| Self::safe(path, format!("it {}", parts.join(", and ")), advice))
    }

    pub(super) fn ordered(
        first: First,
        path: &str,
        what: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        let verdict =
            if first == First::Readers { Verdict::ReadersFirst } else { Verdict::WritersFirst };
        Self { first: Some(first), ..Self::new(verdict, path, what, advice) }
    }

    /// Says whose change it is, which completes its id.
    pub(super) fn of(self, subject: Subject, name: &str) -> Self {
        let owner = match subject {
            Subject::Registry => String::new(),
            Subject::Entry => name.to_owned(),
            Subject::Script | Subject::Service => format!("{}s.{name}", subject.noun()),
        };
        let dot = if owner.is_empty() || self.id.is_empty() { "" } else { "." };
        Self { id: format!("{owner}{dot}{}", self.id), subject, name: name.to_owned(), ..self }
    }

    pub fn entry(&self) -> Option<&str> {
        (self.subject == Subject::Entry).then_some(&self.name)
    }

    /// Whether it is neither safe nor accepted.
    pub fn is_open(&self) -> bool {
        self.verdict != Verdict::Safe && self.accepted.is_none()
    }

    /// Whether it fails unless it is accepted.
    pub fn needs_acceptance(&self) -> bool {
        self.verdict >= Verdict::Lossy || self.is_blocked
    }

    /// Whether its deploy order still applies. An acceptance lifts only one whose first step it
    /// says is done, and only if old code can read all that new code writes.
    pub(super) fn needs_order(&self) -> bool {
        let is_done = self.is_blocked && self.accepted.is_some();
        self.first.is_some() && !(is_done && self.reads.is_none_or(|reads| reads.old_reads_new))
    }

    pub fn message(&self) -> String {
        format!("{}: {}", self.what, self.advice)
    }
}
