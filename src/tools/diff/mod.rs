//! What a change of the registry does to a system in which old and new code share one Redis.

mod entries;
mod example;
pub(crate) mod git;
mod leaves;
mod pairing;
mod services;
mod settings;
mod values;

use serde::Serialize;

use crate::diagnostic::Span;
use crate::model::Registry;

const REASSIGNED: &str = "its old name now means something else, so callers would still compile and use the wrong data; rename in two releases";

/// How a change can be deployed. Later ones are worse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Safe,
    ReadersFirst,
    WritersFirst,
    Breaking,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::ReadersFirst => "readers-first",
            Self::WritersFirst => "writers-first",
            Self::Breaking => "breaking",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Old,
    New,
}

impl Side {
    pub fn name(self) -> &'static str {
        if self == Self::Old { "old" } else { "new" }
    }

    fn other(self) -> Self {
        if self == Self::Old { Self::New } else { Self::Old }
    }
}

/// The same thing on both sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Both<T> {
    old: T,
    new: T,
}

impl<T> Both<T> {
    fn map<U>(self, mut change: impl FnMut(T) -> U) -> Both<U> {
        Both { old: change(self.old), new: change(self.new) }
    }

    fn zip<U>(self, other: Both<U>) -> Both<(T, U)> {
        Both { old: (self.old, other.old), new: (self.new, other.new) }
    }

    fn each(make: impl FnMut(Side) -> T) -> Self {
        Both { old: Side::Old, new: Side::New }.map(make)
    }

    fn differs(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
    }
}

impl<T> std::ops::Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::Old { &self.old } else { &self.new }
    }
}

/// One change. Its texts put what comes from the registry in backticks.
#[derive(Debug)]
pub(crate) struct Change {
    /// The entry, or for a change of a service, `None`.
    pub entry: Option<String>,
    pub service: Option<String>,
    /// The place in the value, or the setting. It is empty for the entry or the value as a whole.
    pub path: String,
    pub verdict: Verdict,
    pub what: String,
    /// What would go wrong, and what to do.
    pub advice: String,
    /// For a change of the value: whether the readers of each side accept what the other writes.
    pub reads: Option<Reads>,
    pub example: Option<Example>,
    /// Where the new registry has it.
    pub span: Option<Span>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Reads {
    pub new_reads_old: bool,
    pub old_reads_new: bool,
}

/// What one side writes and the other refuses, checked by the real validators.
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
    pub first: Vec<String>,
    /// How long old data needs to go away in between.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<String>,
    pub then: Vec<String>,
    /// Services that read and write, and so need two releases.
    pub both: Vec<String>,
    #[serde(skip)]
    pub verdict: Verdict,
}

#[derive(Debug, Default)]
pub(crate) struct Diff {
    /// The worst first.
    pub changes: Vec<Change>,
    pub orders: Vec<Order>,
}

impl Diff {
    pub fn of(old: &Registry, new: &Registry) -> Self {
        let registries = Both { old, new };
        let mut diff = Self::default();
        let pairs = pairing::pair(registries);
        entries::compare(registries, &pairs, &mut diff);
        services::compare(registries, &pairs, &mut diff);
        diff.changes.sort_by_key(|change| std::cmp::Reverse(change.verdict));
        diff
    }

    pub fn verdict(&self) -> Verdict {
        self.changes.first().map_or(Verdict::Safe, |change| change.verdict)
    }
}

impl Change {
    fn new(
        verdict: Verdict,
        path: &str,
        what: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        let (path, what, advice) = (path.to_owned(), what.into(), advice.into());
        Self {
            entry: None,
            service: None,
            path,
            verdict,
            what,
            advice,
            reads: None,
            example: None,
            span: None,
        }
    }

    pub fn subject(&self) -> &str {
        self.entry.as_ref().or(self.service.as_ref()).map_or("", String::as_str)
    }

    pub fn message(&self) -> String {
        format!("{}: {}", self.what, self.advice)
    }
}
