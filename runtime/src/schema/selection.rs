//! All the keys or channels of an entry, with any leading parts fixed.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::schema::keyspace::Keyspace;
use crate::schema::pattern::{Param, Piece, glob};
use crate::{Invalid, Spec};

/// The keys or channels of one entry that begin with the same parts.
#[derive(Clone)]
pub struct Selection {
    /// The entry's declaration.
    pub spec: &'static Spec,
    /// The keys, or the channels, of its registry.
    pub keyspace: &'static Keyspace,
    /// The text of each leading part, or why one was refused. A `Prefix` is one part.
    pub fixed: Result<Vec<String>, Invalid>,
}

impl Selection {
    /// Selects every key of the entry.
    pub fn all(spec: &'static Spec, keyspace: &'static Keyspace) -> Self {
        Self { spec, keyspace, fixed: Ok(Vec::new()) }
    }

    /// Fixes the next part, from its text.
    #[cfg(feature = "redis")]
    pub fn with(self, part: &str) -> Self {
        let unfit_param = self.next_param().filter(|param| !param.rule.accepts(part));
        let fixed = self.fixed.and_then(|fixed| match unfit_param {
            Some(param) => Err(crate::schema::pattern::unfit(param.name, &param.rule)),
            None => Ok([fixed, vec![part.to_owned()]].concat()),
        });
        Self { fixed, ..self }
    }

    /// The parameter that the next fixed part must fit. A `Prefix` has none.
    pub fn next_param(&self) -> Option<&'static Param> {
        let index = self.fixed.as_ref().ok()?.len().checked_sub(self.prefix_parts())?;
        self.spec.template.arguments().nth(index).map(|(_, param)| param)
    }

    /// A glob for `SCAN` or `PSUBSCRIBE`. It can match more than the selection.
    pub fn glob(&self) -> Result<String, Invalid> {
        let template = &self.spec.template;
        let mut fixed =
            self.fixed.as_ref().map_err(Clone::clone)?.iter().map(|text| Piece::Literal(text));
        let mut pieces = template.prefix.map_or(Vec::new(), |prefix| {
            fixed.next().map_or_else(|| prefix.pieces(), |text| vec![text])
        });
        pieces.push(Piece::Literal(template.head));
        for param in template.params {
            let text = template.argument(param.name).and_then(|index| fixed.clone().nth(index));
            pieces.push(text.unwrap_or(Piece::Param(param.name, param.rule)));
            pieces.push(Piece::Literal(param.then));
        }
        Ok(glob(&pieces))
    }

    /// Whether `name` is one of the entry's own, and has the fixed parts.
    pub fn selects(&self, name: &str) -> bool {
        let Ok(fixed) = &self.fixed else { return false };
        let has_fixed_parts = || {
            let parts = self.keyspace.captures(self.spec, name);
            parts.is_some_and(|parts| parts.iter().zip(fixed).all(|(part, fixed)| part == fixed))
        };
        self.keyspace.check(self.spec, name).is_ok() && (fixed.is_empty() || has_fixed_parts())
    }

    /// The selection in which only the registry's `Prefix` stays fixed.
    #[cfg(feature = "redis")]
    pub fn only_prefix(&self) -> Self {
        let kept = self.prefix_parts();
        let fixed = self.fixed.clone().map(|fixed| fixed.into_iter().take(kept).collect());
        Self { fixed, ..*self }
    }

    fn prefix_parts(&self) -> usize {
        usize::from(self.spec.template.prefix.is_some())
    }

    fn identity(&self) -> (&str, Option<&Vec<String>>) {
        (self.spec.name, self.fixed.as_ref().ok())
    }
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Selection {}

impl Hash for Selection {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// Shows only the entry.
impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection").field("entry", &self.spec.name).finish_non_exhaustive()
    }
}
