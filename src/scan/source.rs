//! What `scan` learns from source code, in terms that fit every language.
//!
//! A language's [`Reader`] only observes. The rules, the waivers and the matching of keys against
//! the registry are beside this file.

use std::ops::Range;
use std::sync::Arc;

pub(crate) use super::commands::{Command, Effect, Positions};

use crate::diagnostic::{Source, Span};
use crate::model::{Entry, EntryId, Registry};

/// Stands for text that is only known at run time.
pub(crate) const HOLE: char = '\u{e000}';

/// An offset and a reason.
pub(crate) type SyntaxError = (usize, String);

/// Reads the source code of one language.
pub(crate) trait Reader: Sync {
    /// Of its files, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether its files are read even where nothing but their presence says that they use Redis.
    fn is_required(&self, _registry: &Registry) -> bool {
        true
    }

    /// One result for each source, in order. They come together, since a key can be built in one
    /// file and sent in another.
    fn read(
        &self,
        registry: &Registry,
        sources: &[Arc<Source>],
        patterns: &dyn Patterns,
    ) -> Vec<Result<Observed, SyntaxError>>;

    /// The code that builds one of the entry's keys.
    fn constructor_call(&self, registry: &Registry, entry: &Entry) -> String;

    /// What code calls the catalogue's operation of this name.
    fn operation(&self, name: &str) -> String;
}

/// What a reader may ask about the registry's patterns, to save itself work.
pub(crate) trait Patterns: Sync {
    /// Whether `text` holds a word of some pattern. A string without one spells no declared key.
    fn share_a_word_with(&self, text: &str) -> bool;

    /// Whether `text`, with its holes, spells a declared key or channel.
    fn declare(&self, text: &str) -> bool;
}

/// What one file does.
#[derive(Default)]
pub(crate) struct Observed {
    pub directives: Vec<Directive>,
    /// Strings that may spell a key, wherever they go.
    pub strings: Vec<Spelling>,
    pub calls: Vec<Call>,
    /// Places where a reply goes straight to a JSON parser, with the keys that it may be from.
    pub unchecked: Vec<(Span, Vec<Key>)>,
    /// Places that name a client's way of sending commands, each with that name.
    pub raw_clients: Vec<(Span, String)>,
}

/// A comment that begins with `// keyplan:`.
pub(crate) struct Directive {
    pub span: Span,
    /// The bytes of the next line of code, to the end of its statement.
    pub next: Range<usize>,
}

/// A Redis command that is sent by hand.
pub(crate) struct Call {
    pub span: Span,
    pub command: Command,
    /// Every key or channel that it may be given. Spellings at one place are readings of one key.
    pub keys: Vec<Key>,
    /// If it only looks like a Redis call, nothing is reported but a declared key.
    pub is_certain: bool,
}

pub(crate) enum Key {
    Spelled(Spelling),
    Generated(EntryId),
}

/// A string, as far as the source shows it.
pub(crate) struct Spelling {
    /// Where it is put together, which may be in another file than its call.
    pub span: Span,
    /// With a [`HOLE`] for each unknown part.
    pub text: String,
    pub extent: Extent,
    /// The literals that went into it.
    pub literals: Vec<Span>,
    /// Whether the code gives it a name such as `cart_key`.
    pub is_called_key: bool,
}

/// How much of a key a spelling gives.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Extent {
    #[default]
    Whole,
    /// The text is the whole key, but its place holds only the start.
    Start,
    /// The text may go on in ways that the source does not show.
    Open,
}
