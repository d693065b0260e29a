//! Reads users' Rust for `scan`.
//!
//! It works on tokens, not on a syntax tree, because keys hide in macro bodies and because a build
//! script runs it unoptimised after every edit.

pub(crate) mod commands;
pub(crate) mod lexer;
pub(crate) mod observer;
pub(crate) mod strings;
pub(crate) mod waivers;

use foldhash::{HashMap, HashSet};

use super::names::Named;
use crate::model::{EntryId, Registry};

/// What to look out for in source code.
pub(crate) struct Vocabulary<'a> {
    entries: HashMap<String, EntryId>,
    types: HashSet<String>,
    has_key_word: &'a (dyn Fn(&str) -> bool + Sync),
}

impl<'a> Vocabulary<'a> {
    /// `has_key_word` says whether a text holds a word of some entry's pattern.
    pub fn new(registry: &Registry, has_key_word: &'a (dyn Fn(&str) -> bool + Sync)) -> Self {
        let entry = |id: EntryId| (registry[id].declared.rust().bare().to_owned(), id);
        Self {
            entries: registry.entry_ids().map(entry).collect(),
            types: registry
                .types
                .iter()
                .map(|named| named.declared.rust().bare().to_owned())
                .collect(),
            has_key_word,
        }
    }

    fn entry_named(&self, rust_name: &str) -> Option<EntryId> {
        rust_name.starts_with(char::is_uppercase).then(|| self.entries.get(rust_name).copied())?
    }

    fn is_declared_type(&self, rust_name: &str) -> bool {
        self.types.contains(rust_name)
    }

    /// A quick test that most strings fail, so that they need not be kept.
    fn may_spell_key(&self, text: &str) -> bool {
        strings::names_constant(text) && !strings::is_bare_constant(text)
            || (self.has_key_word)(text)
    }
}

/// The offset and the text of a syntax error. A build script leaves this to the compiler.
#[cfg(feature = "cli")]
pub(crate) fn syntax_error(text: &str) -> Option<(usize, String)> {
    // A file for `include!` may be one expression.
    let error = syn::parse_file(text).err().filter(|_| syn::parse_str::<syn::Expr>(text).is_err());
    let error = error.map(|error| (error.span().byte_range().start, error.to_string()));
    // The spans keep each parsed text in memory.
    proc_macro2::extra::invalidate_current_thread_spans();
    error
}
