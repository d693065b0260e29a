//! Globs.

use super::rule::Piece;

/// A glob that matches every key of a pattern, in `SCAN`, in `PSUBSCRIBE` and in an ACL rule.
pub fn glob(pieces: &[Piece<'_>]) -> String {
    let mut glob = String::new();
    let mut is_open = false;
    for piece in pieces {
        let Piece::Literal(text) = piece else {
            glob.extend((!std::mem::replace(&mut is_open, true)).then_some('*'));
            continue;
        };
        for c in text.chars() {
            is_open = false;
            match c {
                // An ACL rule cannot hold these. A quote in one makes a saved configuration unreadable.
                ' ' | '\0' | '\t'..='\r' | '\'' | '"' => glob.push('?'),
                '*' | '?' | '[' | ']' | '\\' => glob.extend(['\\', c]),
                c => glob.push(c),
            }
        }
    }
    glob
}
