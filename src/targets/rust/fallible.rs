//! Decides whether building a key can fail, and so whether its constructor returns a `Result`.

use keyplan_runtime::v3::key::{Piece, RESERVED, Rule};

use super::printer::{has_rust_type, primitive};
use crate::model::{Entry, Param, Registry, Type};
use crate::proof::{self, Outcome};

pub(super) fn is_fallible(registry: &Registry, entry: &Entry) -> bool {
    !entry.yields_to.is_empty()
        || entry.own_pattern.params.iter().any(|param| may_refuse(registry, param))
        || may_be_reserved(&entry.pattern.pieces())
            && (!entry.takes_prefix() || completes_reserved(registry, entry))
}

pub(super) fn is_prefix_fallible(registry: &Registry) -> bool {
    registry.prefix.params.iter().any(|param| may_refuse(registry, param))
        || may_be_reserved(&registry.prefix.pieces())
}

/// Whether some value of a parameter's Rust type does not fit in the key.
fn may_refuse(registry: &Registry, param: &Param) -> bool {
    match (&param.ty, registry.types.resolve(&param.ty)) {
        (ty, _) if has_rust_type(registry, ty) => true,
        (Type::Named(_), Type::Text(text)) => param.rule != Rule::Text(*text),
        (Type::Named(_) | Type::Uuid, _) => false,
        (Type::Int(int, range), _) => primitive(int).range != *range,
        _ => true,
    }
}

/// Whether a key can be reserved although its `Prefix`, which has been checked, is not.
fn completes_reserved(registry: &Registry, entry: &Entry) -> bool {
    let (prefix, own) = (registry.prefix.pieces(), entry.own_pattern.pieces());
    (0..RESERVED.len()).map(|at| RESERVED.split_at(at)).any(|(start, rest)| {
        !matches!(proof::shared_key(&prefix, &[Piece::Literal(start)], &[]), Outcome::Never)
            && proof::may_start_with(&own, &[Piece::Literal(rest)])
    })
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
