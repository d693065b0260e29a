//! The error for a key part or a value that does not fit its declaration.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// A key part or a value that does not fit its declaration.
///
/// It says where and what was expected. It never holds the offending text, nor a map's key,
/// so it is safe to log.
#[derive(Clone, PartialEq, Eq)]
pub struct Invalid(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    subject: Option<&'static str>,
    /// Innermost first, because steps are added while the error travels outwards.
    steps: Vec<Step>,
    expected: Cow<'static, str>,
}

#[derive(Clone, PartialEq, Eq)]
enum Step {
    Field(String),
    Index(usize),
    MapValue,
}

impl Invalid {
    #[cold]
    #[doc(hidden)]
    pub fn new(expected: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details { subject: None, steps: Vec::new(), expected: expected.into() }))
    }

    #[cold]
    pub(crate) fn missing() -> Self {
        Self::new("this field, but it is missing")
    }

    #[cold]
    pub(crate) fn repeated() -> Self {
        Self::new("this field once, but it is repeated")
    }

    #[cold]
    #[doc(hidden)]
    pub fn in_field(self, name: &str) -> Self {
        self.within(Step::Field(name.to_owned()))
    }

    #[cold]
    #[doc(hidden)]
    pub fn at_index(self, index: usize) -> Self {
        self.within(Step::Index(index))
    }

    #[cold]
    #[doc(hidden)]
    pub fn in_map(self) -> Self {
        self.within(Step::MapValue)
    }

    fn within(mut self, step: Step) -> Self {
        self.0.steps.push(step);
        self
    }

    /// Names the entry or type that was being read or written.
    #[cold]
    #[doc(hidden)]
    pub fn of(mut self, subject: &'static str) -> Self {
        self.0.subject = Some(subject);
        self
    }

    /// The entry or type that was being read or written.
    pub fn subject(&self) -> Option<&'static str> {
        self.0.subject
    }

    /// Where the fault is, such as `payload.messages[3].id`. A map's key shows as `[*]`.
    /// It is empty when the value as a whole is at fault.
    pub fn path(&self) -> String {
        let mut path = String::new();
        for step in self.0.steps.iter().rev() {
            let _ = match step {
                Step::Field(name) if path.is_empty() => write!(path, "{name}"),
                Step::Field(name) => write!(path, ".{name}"),
                Step::Index(index) => write!(path, "[{index}]"),
                Step::MapValue => write!(path, "[*]"),
            };
        }
        path
    }

    /// What should have been there, such as `an integer from 0 to 255`.
    pub fn expected(&self) -> &str {
        &self.0.expected
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(subject) = self.0.subject {
            write!(f, "{subject}: ")?;
        }
        if !self.0.steps.is_empty() {
            write!(f, "at `{}`: ", self.path())?;
        }
        write!(f, "expected {}", self.0.expected)
    }
}

impl fmt::Debug for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Invalid({self})")
    }
}

impl std::error::Error for Invalid {}
