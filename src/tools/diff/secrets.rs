//! Says what is hidden wherever it is printed.

use crate::model::{Definition, Type, Types};

/// The advice for anything that is no longer `sensitive`.
pub(super) const SHOWN: &str = "it can now appear in logs and in debug output";
/// Ends the walk through a newtype that holds itself.
const MAX_DEPTH: usize = 32;

/// Whether `ty` is a `sensitive` newtype, or a list or a map of one.
pub(super) fn is_secret(types: &Types, ty: &Type) -> bool {
    let wrapped = |ty: &&Type| match &types[ty.declared()?].definition {
        Definition::Newtype(inner) => Some(inner),
        _ => None,
    };
    let mut layers = std::iter::successors(Some(ty), wrapped).take(MAX_DEPTH);
    layers.any(|ty| wrapped(&ty).and(ty.declared()).is_some_and(|id| types[id].declared.sensitive))
}
