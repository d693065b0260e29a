//! Checks the parts of a draft against each other, and makes it a [`Registry`].

mod lint;
mod overlap;
mod types;

use crate::diagnostic::Report;
use crate::model::Registry;
use crate::syntax::Draft;
use crate::targets::languages_of;

/// Reports all that it can, and returns the registry only if `report` then has no errors.
pub(crate) fn run(mut draft: Draft, report: &mut Report) -> Option<Registry> {
    let contested = overlap::settle_yields(&mut draft, report);
    let registry = Registry {
        name: draft.name,
        description: draft.description,
        inputs: draft.inputs,
        outputs: draft.outputs,
        single_server: draft.single_server,
        prefix: draft.prefix,
        prefix_span: draft.prefix_span,
        types: draft.types,
        entries: draft.entries,
        scripts: draft.scripts,
        services: draft.services,
        acceptances: draft.acceptances,
        keyspaces: Default::default(),
    };
    languages_of(&registry).for_each(|language| language.check(&registry, report));
    types::check(&registry, report);
    overlap::check(&registry, contested, report);
    lint::run(&registry, &draft.unused_types, &draft.capital_dates, report);
    (!report.has_errors()).then_some(registry)
}
