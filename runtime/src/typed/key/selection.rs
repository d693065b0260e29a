//! All the keys of an entry, with any leading parts fixed.

use std::fmt;
use std::marker::PhantomData;

use crate::schema::keyspace::Any;
use crate::schema::pattern::{Part, Piece, Shift, Text, glob, unfit};
use crate::{Entry, Invalid};

/// The keys or channels of the entry `E`. `Open` is the tuple of the parts that are not fixed yet.
#[must_use = "a selection does nothing until it is run or subscribed to"]
pub struct Selection<E, Open> {
    /// The text of each leading part. A `Prefix` is one part.
    fixed: Result<Vec<String>, Invalid>,
    entry: PhantomData<fn(Open) -> E>,
}

impl<E: Entry, Open> Selection<E, Open> {
    #[doc(hidden)]
    pub fn all() -> Self {
        Self { fixed: Ok(Vec::new()), entry: PhantomData }
    }

    /// Fixes the next part.
    pub fn with(self, part: Open::First) -> Selection<E, Open::Rest>
    where
        Open: Shift,
    {
        let template = &E::SPEC.template;
        let fixed = self.fixed.and_then(|mut fixed| {
            let part = Open::part(part)?;
            let param = fixed
                .len()
                .checked_sub(usize::from(template.prefix.is_some()))
                .and_then(|index| template.arguments().nth(index))
                .map(|(_, param)| param);
            if let Some(param) = param.filter(|param| !part.fits(&param.rule)) {
                return Err(unfit(param.name, &param.rule));
            }
            let mut text = Text::new();
            part.write(&mut text);
            fixed.push(text.as_str().to_owned());
            Ok(fixed)
        });
        Selection { fixed, entry: PhantomData }
    }

    /// A glob for `SCAN` or `PSUBSCRIBE`. It can match more than the selection.
    pub fn glob(&self) -> Result<String, Invalid> {
        let template = &E::SPEC.template;
        let mut fixed =
            self.fixed.as_ref().map_err(Clone::clone)?.iter().map(|text| Piece::Literal(text));
        let mut pieces = template.prefix.map_or(Vec::new(), |prefix| {
            fixed.next().map_or_else(|| prefix.pieces(), |text| vec![text])
        });
        pieces.push(Piece::Literal(template.head));
        for param in template.params {
            let text = template.argument(param.name).and_then(|index| fixed.clone().nth(index));
            pieces.extend([
                text.unwrap_or(Piece::Param(param.name, param.rule)),
                Piece::Literal(param.then),
            ]);
        }
        Ok(glob(&pieces))
    }

    /// The key that `name` is, if it is selected.
    pub fn pick(&self, name: &[u8]) -> Option<E> {
        let (name, fixed) = (str::from_utf8(name).ok()?, self.fixed.as_ref().ok()?);
        let key = super::parse(name).ok()?;
        let has_fixed_parts = || {
            E::Any::keyspace()
                .captures(E::SPEC, name)
                .is_some_and(|parts| parts.iter().zip(fixed).all(|(a, b)| a == b))
        };
        (fixed.is_empty() || has_fixed_parts()).then_some(key)
    }

    /// The selection in which only the registry's `Prefix` stays fixed.
    #[cfg(feature = "redis")]
    pub(crate) fn only_prefix(&self) -> Self {
        let kept = usize::from(E::SPEC.template.prefix.is_some());
        let fixed = self.fixed.clone().map(|fixed| fixed.into_iter().take(kept).collect());
        Self { fixed, entry: PhantomData }
    }

    #[cfg(feature = "redis")]
    pub(crate) fn close(self) -> Selection<E, ()> {
        Selection { fixed: self.fixed, entry: PhantomData }
    }
}

impl<E: Entry, Open> fmt::Debug for Selection<E, Open> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection").field("entry", &E::SPEC.name).finish_non_exhaustive()
    }
}
