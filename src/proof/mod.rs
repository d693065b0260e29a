//! Proves facts about the sets of keys that patterns describe.
//!
//! Each parameter becomes an automaton over bytes. The first pass leaves out lengths and numeric
//! ranges, which keeps it small and can only find too many keys. A key that it finds is put to the
//! runtime's own checks, and only if they refuse it does a more exact pass follow.

mod automaton;
mod machine;
mod product;
mod repeats;
mod search;

use keyplan_runtime::v3::RegexError;
use keyplan_runtime::v3::codec::{self, Len};
use keyplan_runtime::v3::key::{Piece, Rule};

pub(crate) use product::meetings;
pub(crate) use repeats::{ambiguous_key, shared_key};
pub(crate) use search::{Outcome, Witness};

/// Any text at all, as the rest of a key.
pub(crate) const ANYTHING: Piece<'static> = Piece::Param("", Rule::Text(codec::STRING));

/// Refuses a text type whose patterns are too complex to reason about.
pub(crate) fn check_text(text: &codec::Text) -> Result<(), RegexError> {
    automaton::of(&Rule::Text(codec::Text { len: Len::ANY, ..*text })).map(drop)
}

/// Whether it is certain that no text fits.
pub(crate) fn is_empty(text: &codec::Text) -> bool {
    !text.patterns.is_empty() && matches!(search::any_text(text), Outcome::Never)
}

/// A short text that fits.
pub(crate) fn sample(text: &codec::Text) -> Option<String> {
    if text.patterns.is_empty() {
        return (text.len.min <= 1 << 20).then(|| "a".repeat(text.len.min));
    }
    search::any_text(text).witness().map(|witness| witness.key)
}

/// Whether a key of `pattern` may begin with `start`.
pub(crate) fn may_start_with(pattern: &[Piece<'_>], start: &[Piece<'_>]) -> bool {
    let open: Vec<_> = start.iter().copied().chain([ANYTHING]).collect();
    !matches!(shared_key(pattern, &open, &[]), Outcome::Never)
}

/// A text that `written` allows and `accepted` does not.
pub(crate) fn text_outside(written: Rule, accepted: Rule) -> Outcome {
    // Long bounds make large automata, and the usual change needs none.
    let is_within = match (written, accepted) {
        (Rule::Text(own), Rule::Text(theirs)) => {
            (own.charset == theirs.charset || theirs.charset == codec::Charset::Any)
                && theirs.patterns.iter().all(|pattern| own.patterns.contains(pattern))
                && theirs.len.min <= own.len.min
                && own.len.max <= theirs.len.max
        }
        _ => written == accepted,
    };
    if is_within {
        return Outcome::Never;
    }
    let written = [Piece::Param("", written)];
    shared_key(&written, &written, &[vec![Piece::Param("", accepted)]])
}
