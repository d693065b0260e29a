//! What changes for the code that calls the generated helpers. Redis sees none of it.

use foldhash::HashSet;

use super::{Both, Change, Verdict};
use crate::model::{Declaration, Registry};
use crate::targets::{LANGUAGES, Language, languages_of};
use crate::text::quoted;

pub(super) const CALLERS: &str = "callers change, and Redis does not";

/// The identifiers of one scope in the new registry, in each language.
pub(super) struct Scope(Vec<(&'static dyn Language, HashSet<String>)>);

impl Scope {
    pub fn new<'a>(
        registry: &Registry,
        declared: impl Iterator<Item = &'a Declaration> + Clone,
    ) -> Self {
        let identifiers = |language: &'static dyn Language| {
            (language, declared.clone().map(|declared| language.identifier(declared)).collect())
        };
        Self(languages_of(registry).map(identifiers).collect())
    }

    /// How each language renames one declaration. Their ids are the field that sets such a name.
    pub fn renames(&self, declared: Both<&Declaration>) -> Vec<Change> {
        let rename = |(language, in_use): &(&'static dyn Language, HashSet<String>)| {
            let names = Some(declared.map(|declared| language.identifier(declared)))
                .filter(Both::differs)?;
            let (verdict, advice) = if in_use.contains(&names.old) {
                (
                    Verdict::Breaking,
                    "its old name now means something else, so callers would still compile and use the wrong data; rename in two releases",
                )
            } else {
                (Verdict::Safe, CALLERS)
            };
            let what = format!(
                "{} is now {} in {}",
                quoted(&names.old),
                quoted(&names.new),
                language.name()
            );
            let path = format!("{}_name", language.name().to_lowercase());
            Some(Change {
                language: Some(language.name()),
                ..Change::new(verdict, &path, what, advice)
            })
        };
        self.0.iter().filter_map(rename).collect()
    }
}

/// How each language's own type for a named type changes.
pub(super) fn retypings(declared: Both<&Declaration>) -> impl Iterator<Item = Change> {
    LANGUAGES.iter().filter_map(move |language| {
        let path = format!("{}_type", language.name().to_lowercase());
        let types = declared.map(|declared| {
            declared.hint(&path).map_or("its generated type".into(), |hint| quoted(&hint.text))
        });
        let what = format!(
            "{} changes from {} to {} in {}",
            quoted(&declared.new.name),
            types.old,
            types.new,
            language.name()
        );
        let advice =
            "callers change, and Redis does not, as long as both types write the same text";
        types.differs().then(|| Change {
            language: Some(language.name()),
            ..Change::safe(&path, what, advice)
        })
    })
}
