//! Checks the parts of a registry against each other.

mod lint;
mod overlap;
mod sensitive;
mod types;

#[cfg(feature = "cli")]
pub(crate) use lint::lint_ids;

use crate::diagnostic::Report;
use crate::model::Registry;
use crate::syntax::Parsed;
use crate::targets::{LANGUAGES, languages_of};

/// Reports all that it can. If `report` then has errors, the registry holds stand-ins.
pub(crate) fn run(parsed: Parsed, report: &mut Report) -> Registry {
    let Parsed { mut registry, yields, unused_types, capital_dates } = parsed;
    let contested = overlap::resolve_yields(&mut registry.entries, &yields, report);
    LANGUAGES.iter().for_each(|language| language.rename_namesakes(&mut registry));
    languages_of(&registry).for_each(|language| language.check(&registry, report));
    types::check(&registry, report);
    overlap::check(&mut registry, contested, report);
    sensitive::spread(&mut registry);
    lint::run(&registry, &unused_types, &capital_dates, report);
    registry
}
