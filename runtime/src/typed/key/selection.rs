//! All the keys of a generated entry, with any leading parts fixed.

use std::fmt;
use std::marker::PhantomData;

use crate::schema::keyspace::Any;
use crate::schema::pattern::{Part, Shift, Text, unfit};
use crate::schema::selection;
use crate::{Entry, Invalid};

/// The keys or channels of the entry `E`. `Open` is the tuple of the parts that are not fixed yet.
#[must_use = "a selection does nothing until it is run or subscribed to"]
pub struct Selection<E, Open> {
    pub(crate) untyped: selection::Selection,
    entry: PhantomData<fn(Open) -> E>,
}

impl<E: Entry, Open> Selection<E, Open> {
    #[doc(hidden)]
    pub fn all() -> Self {
        Self { untyped: selection::Selection::all(E::SPEC, E::Any::keyspace()), entry: PhantomData }
    }

    /// Fixes the next part.
    pub fn with(self, part: Open::First) -> Selection<E, Open::Rest>
    where
        Open: Shift,
    {
        let param = self.untyped.next_param();
        let fixed = self.untyped.fixed.and_then(|mut fixed| {
            let part = Open::part(part)?;
            if let Some(param) = param.filter(|param| !part.fits(&param.rule)) {
                return Err(unfit(param.name, &param.rule));
            }
            let mut text = Text::new();
            part.write(&mut text);
            fixed.push(text.as_str().to_owned());
            Ok(fixed)
        });
        Selection { untyped: selection::Selection { fixed, ..self.untyped }, entry: PhantomData }
    }

    /// A glob for `SCAN` or `PSUBSCRIBE`. It can match more than the selection.
    pub fn glob(&self) -> Result<String, Invalid> {
        self.untyped.glob()
    }

    /// The key that `name` is, if it is selected.
    pub fn pick(&self, name: &[u8]) -> Option<E> {
        let name = str::from_utf8(name).ok().filter(|name| self.untyped.selects(name))?;
        Some(E::from_text(name.into()))
    }
}

impl<E, Open> fmt::Debug for Selection<E, Open> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}
