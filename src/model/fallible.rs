//! Decides whether building a key can fail, and so whether its constructor gives a `Result`.

use keyplan_runtime::key::{Piece, RESERVED, Rule};

use super::{Entry, Param, Registry, Type};
use crate::proof::{self, Outcome};

impl Registry {
    pub(crate) fn is_fallible(&self, entry: &Entry) -> bool {
        !entry.yields_to.is_empty()
            || self.own_pattern(entry).1.iter().any(|param| self.may_refuse(param))
            || may_be_reserved(&entry.pattern.pieces())
                && (!self.takes_prefix(entry) || self.completes_reserved(entry))
    }

    pub(crate) fn is_prefix_fallible(&self) -> bool {
        self.prefix.params.iter().any(|param| self.may_refuse(param))
            || may_be_reserved(&self.prefix.pieces())
    }

    /// Whether some value of a parameter's Rust type does not fit in the key.
    fn may_refuse(&self, param: &Param) -> bool {
        match (&param.ty, self.resolve(&param.ty)) {
            (Type::Named(_), Type::Text(text)) => param.rule != Rule::Text(*text),
            (Type::Named(_) | Type::Uuid, _) => false,
            (Type::Int(int, range), _) => int.range != *range,
            _ => true,
        }
    }

    /// Whether a key can be reserved although its `Prefix`, which has been checked, is not.
    fn completes_reserved(&self, entry: &Entry) -> bool {
        let (prefix, own) = (self.prefix.pieces(), self.own_pieces(entry));
        (0..RESERVED.len()).map(|at| RESERVED.split_at(at)).any(|(start, rest)| {
            !matches!(proof::shared_key(&prefix, &[Piece::Literal(start)], &[]), Outcome::Never)
                && proof::may_start_with(&own, &[Piece::Literal(rest)])
        })
    }
}

fn may_be_reserved(pieces: &[Piece<'_>]) -> bool {
    // The reserved text has a brace, which most patterns can never hold.
    let may_hold_brace = |piece: &Piece<'_>| match piece {
        Piece::Literal(text) => text.contains('{'),
        Piece::Param(_, Rule::Text(text)) => text.charset.allows(b"{"),
        Piece::Param(_, rule) => matches!(rule, Rule::OneOf(_)),
    };
    matches!(pieces[0], Piece::Literal(head) if RESERVED.starts_with(head))
        && pieces.iter().any(may_hold_brace)
        && proof::may_start_with(pieces, &[Piece::Literal(RESERVED)])
}
